"""The tables as they stand after the last migration."""

from sqlalchemy import (
    BigInteger,
    Column,
    ForeignKey,
    ForeignKeyConstraint,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
)

metadata = MetaData()
# The one more table that a backup has.
BACKUP_CHECKSUM = "backup_checksum"

# Byte order, so that both databases list names alike.
Name = String(128).with_variant(String(128, collation="C"), "postgresql")
Hash = String(64)
Timestamp = String(32)

# A name's row outlives its versions, so no number is used twice. Writers lock it to take turns.
models = Table(
    "models",
    metadata,
    Column("name", Name, primary_key=True),
    Column("last_version", BigInteger, nullable=False),
    # What `beliefd serve --load` last found in this model's file, and a hash of that file and its options.
    Column("loaded_digest", Hash),
    Column("loaded_file", Hash),
    # See `claims`.
    Column("claimed_until", BigInteger),
)

# Narrow, because every query reads it.
versions = Table(
    "versions",
    metadata,
    Column("name", Name, ForeignKey("models.name"), primary_key=True),
    Column("version", BigInteger, primary_key=True),
    Column("digest", Hash, nullable=False),
    Column("kind", String(32), nullable=False),
    Column("created_at", Timestamp, nullable=False),
    # The `added_by` of the last chunks of this version's training set.
    Column("last_chunks", BigInteger),
    sqlite_with_rowid=False,
)

# Whole, or a delta against `base`: see `contents`. It outlives its version while a later one builds on it.
contents = Table(
    "contents",
    metadata,
    Column("name", Name, primary_key=True),
    Column("version", BigInteger, primary_key=True),
    Column("format", Integer, nullable=False),
    Column("base", BigInteger),
    Column("depth", Integer, nullable=False, server_default="0"),
    Column("structure", LargeBinary, nullable=False),
    Column("arrays", LargeBinary, nullable=False),
)

# The chunks that one version added point back at those they follow, so an append copies nothing.
# They outlive that version for as long as a later one builds on them.
chunks = Table(
    "chunks",
    metadata,
    Column("name", Name, ForeignKey("models.name"), primary_key=True),
    Column("added_by", BigInteger, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("follows", BigInteger),
    Column("row_count", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

aliases = Table(
    "aliases",
    metadata,
    Column("name", Name, primary_key=True),
    Column("alias", Name, primary_key=True),
    Column("version", BigInteger, nullable=False),
    ForeignKeyConstraint(["name", "version"], ["versions.name", "versions.version"]),
    sqlite_with_rowid=False,
)

alias_moves = Table(
    "alias_moves",
    metadata,
    Column("name", Name, primary_key=True),
    Column("alias", Name, primary_key=True),
    Column("move", BigInteger, primary_key=True),
    Column("version", BigInteger, nullable=False),
    Column("moved_at", Timestamp, nullable=False),
    ForeignKeyConstraint(["name", "alias"], ["aliases.name", "aliases.alias"], ondelete="CASCADE"),
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("name", Name, ForeignKey("models.name"), primary_key=True),
    Column("key", Hash, primary_key=True),
    Column("request", Hash, nullable=False),
    # What the request made or pointed at, or 0 if it was a delete.
    Column("version", BigInteger, nullable=False),
)

# What a keyed request was told beside its version, as JSON. Warnings quote rows, so it goes with the version.
first_answers = Table(
    "first_answers",
    metadata,
    Column("name", Name, primary_key=True),
    Column("version", BigInteger, primary_key=True),
    Column("key", Hash, primary_key=True),
    Column("answer", LargeBinary, nullable=False),
    ForeignKeyConstraint(["name", "version"], ["versions.name", "versions.version"], ondelete="CASCADE"),
)
