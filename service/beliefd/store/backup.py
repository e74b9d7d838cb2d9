"""Backups. One is a SQLite store in a single file, so the migrations keep old ones readable."""

import hashlib
import os
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, Connection, MetaData, func, insert, select

from beliefd.errors import Unavailable
from beliefd.store import tables
from beliefd.store.database import Database
from beliefd.store.schema import is_current, migrate, revision_of
from beliefd.store.tables import BACKUP_CHECKSUM
from beliefd.store.urls import UnusableDatabase

# Rows of these can be as large as an upload, so they move one at a time.
BULKY = ("contents", "chunks")
BATCH_ROWS = 1000


def back_up(source: Database, path: Path) -> int:
    """Copies one moment of a store that may be in use, and returns the number of versions."""
    if source.is_sqlite and not Path(source.url.database or "").is_file():
        raise UnusableDatabase(f"There is no database at {source}. Name yours with --database.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".backup-") as folder:
        draft = Path(folder) / "store.db"
        with closing(_database_at(draft)) as copy:
            migrate(copy)
            with source.reading() as reading, copy.writing() as writing:
                if not is_current(reading):
                    raise UnusableDatabase(
                        f"{source} holds no store of this release. Back it up with the one that serves it."
                    )
                count = _copy(reading, writing)
                checksum = _checksum(writing)
                writing.exec_driver_sql(f"CREATE TABLE {BACKUP_CHECKSUM} AS SELECT '{checksum}' AS sha256")
            with copy.outages_reported(), copy.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = DELETE").all()
        # The name appears only once the backup is whole.
        draft.chmod(0o600)
        draft.replace(path)
    _sync_folder(path.parent)
    return count


def restore(path: Path, target: Database) -> int:
    """Fills an empty database, wholly or not at all, and returns the number of versions."""
    with tempfile.TemporaryDirectory(prefix="beliefd-restore-") as folder:
        # An older release's backup needs migrating, and the original must stay as it is.
        draft = shutil.copyfile(path, Path(folder) / "store.db")
        with closing(_database_at(draft)) as copy:
            _check_whole(copy, path)
            migrate(copy)
            migrate(target)
            with copy.reading() as reading, target.writing() as writing:
                if not target.is_sqlite:
                    writing.exec_driver_sql("LOCK TABLE models IN EXCLUSIVE MODE")
                if writing.scalar(select(tables.models.c.name).limit(1)) is not None:
                    raise UnusableDatabase(
                        f"{target} already holds models, and was not changed. Restore into a new database."
                    )
                return _copy(reading, writing)


def _database_at(path: Path) -> Database:
    return Database(URL.create("sqlite", database=str(path)))


def _check_whole(copy: Database, path: Path) -> None:
    try:
        with copy.reading() as connection:
            recorded = connection.exec_driver_sql(f"SELECT sha256 FROM {BACKUP_CHECKSUM}").scalar()
            whole = revision_of(connection) is not None and recorded == _checksum(connection)
    except Unavailable:
        whole = False
    if not whole:
        raise UnusableDatabase(f"{path} is damaged, or was not made by beliefd backup. Nothing was restored.")


def _copy(source: Connection, target: Connection) -> int:
    for table in tables.metadata.sorted_tables:
        rows = source.execute(
            select(table).execution_options(yield_per=1 if table.name in BULKY else BATCH_ROWS)
        )
        for batch in rows.mappings().partitions():
            target.execute(insert(table), [dict(row) for row in batch])
    return target.execute(select(func.count()).select_from(tables.versions)).scalar_one()


def _checksum(connection: Connection) -> str:
    """Of every row of whatever tables the file has, which may be an older release's."""
    found = MetaData()
    found.reflect(connection, only=lambda name, _: name != BACKUP_CHECKSUM)
    checksum = hashlib.sha256()
    for _, table in sorted(found.tables.items()):
        for row in connection.execute(select(table).order_by(*table.primary_key)):
            for value in row:
                data = value if isinstance(value, bytes) else ascii(value).encode()
                checksum.update(len(data).to_bytes(8))
                checksum.update(data)
    return checksum.hexdigest()


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
