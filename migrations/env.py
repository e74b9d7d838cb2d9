"""Runs the migrations on the connection, and in the transaction, that `beliefd.store.schema` supplies."""

from alembic import context

given = context.config.attributes
context.configure(
    connection=given["connection"], version_table=given["version_table"], transactional_ddl=True
)
context.run_migrations()
