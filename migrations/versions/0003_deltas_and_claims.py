"""Contents as deltas, whose bases outlive their versions, and claims on names."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Name = sa.String(128).with_variant(sa.String(128, collation="C"), "postgresql")
KEPT = "name, version, format, structure, arrays"


def upgrade() -> None:
    op.add_column("models", sa.Column("claimed_until", sa.BigInteger))
    added = [
        sa.Column("base", sa.BigInteger),
        sa.Column("depth", sa.Integer, nullable=False, server_default="0"),
    ]
    if op.get_bind().dialect.name != "sqlite":
        op.drop_constraint("contents_name_version_fkey", "contents")
        for column in added:
            op.add_column("contents", column)
        return
    # SQLite cannot drop a constraint, and reaches a column only by reading through the large ones before it.
    op.rename_table("contents", "whole_contents")
    op.create_table(
        "contents",
        sa.Column("name", Name, primary_key=True),
        sa.Column("version", sa.BigInteger, primary_key=True),
        sa.Column("format", sa.Integer, nullable=False),
        *added,
        sa.Column("structure", sa.LargeBinary, nullable=False),
        sa.Column("arrays", sa.LargeBinary, nullable=False),
    )
    # A row at a time, so that each takes the pages that the last one freed. Otherwise the file would double.
    run = op.get_bind().exec_driver_sql
    for (rowid,) in run("SELECT rowid FROM whole_contents").all():
        run(f"INSERT INTO contents ({KEPT}) SELECT {KEPT} FROM whole_contents WHERE rowid = ?", (rowid,))
        run("DELETE FROM whole_contents WHERE rowid = ?", (rowid,))
    op.drop_table("whole_contents")
