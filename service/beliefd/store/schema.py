"""Brings a database up to this release's tables."""

import logging
import sqlite3
import time

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, column, delete, exc, func, inspect, select, table

from beliefd.resources import MIGRATIONS
from beliefd.store.database import WAIT_SECONDS, Database
from beliefd.store.tables import BACKUP_CHECKSUM, metadata
from beliefd.store.urls import UnusableDatabase

MIGRATION_LOCK = int.from_bytes(b"beliefd")
REVISION_TABLE = "beliefd_schema"
# Where release 0.1.0 kept its revision, as does any other program that leaves Alembic at its default.
SHARED_TABLE = table("alembic_version", column("version_num"))
FIRST_TABLES = {"models", "versions", "contents", "chunks", "aliases", "alias_moves", "idempotency_keys"}

log = logging.getLogger(__name__)


def migrate(database: Database) -> bool:
    """Whether there was anything to do. Of replicas that start together, one migrates and the rest wait."""
    with database.reading() as connection:
        current = is_current(connection)
    if database.is_sqlite:
        _use_write_ahead_log(database)
    if current:
        return False
    with database.altering() as connection:
        if not database.is_sqlite:
            connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        if is_current(connection):
            return False
        config = Config(attributes={"connection": connection, "version_table": REVISION_TABLE})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        if not _recorded_revision(connection) and (revision := revision_of(connection)):
            command.stamp(config, revision)
            _leave_shared_table(connection, revision)
        command.upgrade(config, "head")
    return True


def revision_of(connection: Connection) -> str | None:
    """A store of release 0.1.0 is told by its tables, since the shared record may be another program's."""
    if recorded := _recorded_revision(connection):
        return recorded
    return "0001" if FIRST_TABLES.issubset(inspect(connection).get_table_names()) else None


def _recorded_revision(connection: Connection) -> str | None:
    context = MigrationContext.configure(connection, opts={"version_table": REVISION_TABLE})
    return context.get_current_revision()


def is_current(connection: Connection) -> bool:
    """Refuses a database that this release must not touch."""
    revision = revision_of(connection)
    known = [script.revision for script in ScriptDirectory(MIGRATIONS).walk_revisions()]
    if revision is None:
        if taken := sorted(metadata.tables.keys() & inspect(connection).get_table_names()):
            raise UnusableDatabase(
                f"The database already has another program's table {taken[0]!r}. Give beliefd its own."
            )
    elif revision not in known:
        raise UnusableDatabase(
            f"The database has schema {revision}, from a newer release of beliefd; this one knows up to "
            f"{known[0]}. Nothing was changed. Upgrade beliefd, or restore a backup into a new database."
        )
    return _recorded_revision(connection) == known[0]


def _leave_shared_table(connection: Connection, revision: str) -> None:
    """Takes our row out, because another program's Alembic stops at a revision that it does not know."""
    tables = set(inspect(connection).get_table_names())
    rows = connection.scalars(select(SHARED_TABLE)).all() if SHARED_TABLE.name in tables else []
    if rows != [revision]:
        if revision in rows:
            connection.execute(delete(SHARED_TABLE).filter_by(version_num=revision))
    elif tables <= {*metadata.tables, REVISION_TABLE, SHARED_TABLE.name, BACKUP_CHECKSUM}:
        connection.exec_driver_sql(f"DROP TABLE {SHARED_TABLE.name}")
    else:
        log.warning(
            "beliefd no longer uses the row %s in alembic_version. It was left, as the database has other "
            "programs' tables. Delete it unless one of them has a revision of that name.",
            revision,
        )


def _use_write_ahead_log(database: Database) -> None:
    """Readers then never wait for a writer. This one statement ignores the busy timeout, so we repeat it."""
    deadline = time.monotonic() + WAIT_SECONDS
    with database.outages_reported(), database.engine.connect() as connection:
        while True:
            try:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
                return
            except exc.OperationalError as error:
                busy = getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
                if not busy or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)
