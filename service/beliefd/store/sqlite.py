"""SQLite connections, and the lock that keeps writes apart from checkpoints."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Engine, event
from sqlalchemy.pool import ConnectionPoolEntry

from beliefd.errors import Unavailable
from beliefd.store.lookups import Lookup, Reader

# The first with RETURNING.
OLDEST_VERSION = (3, 35)
PRAGMAS = ("foreign_keys = ON", "synchronous = FULL", "secure_delete = ON", "journal_size_limit = 67108864")
RETRY_SECONDS = 0.002


def set_up(engine: Engine) -> None:
    event.listen(engine, "connect", _prepare)


def _prepare(connection: sqlite3.Connection, record: ConnectionPoolEntry) -> None:
    for pragma in PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    # As SQLite has it, with any link followed.
    record.info["path"] = connection.execute("PRAGMA database_list").fetchone()[2]


def is_stall(_error: BaseException) -> bool:
    """There is no server to go silent, and readers wait for no one."""
    return False


@contextmanager
def sole_writer(connection: Connection, patience: float) -> Iterator[None]:
    """To be held, in any process, by whoever commits or checkpoints.

    Before 3.51.3, a commit that lands while another connection starts a checkpoint can corrupt the file
    (sqlite.org/wal.html, "The WAL-Reset Bug"). SQLite's own write lock does not keep the two apart: the
    automatic checkpoint runs after a commit has let go of it, and a forced one may go ahead without it.
    """
    path, deadline = connection.info["path"], time.monotonic() + patience
    # A file of its own, since closing a descriptor of the database would drop SQLite's locks on it.
    try:
        descriptor = os.open(f"{path}-lock", os.O_RDONLY | os.O_CREAT, 0o644)
    except OSError as error:
        raise Unavailable(f"The database's lock file cannot be opened: {error.strerror}.") from error
    try:
        while not _try_to_lock(descriptor):
            if time.monotonic() > deadline:
                raise Unavailable("The database is busy with another write. Try again shortly.")
            time.sleep(RETRY_SECONDS)
        yield
    finally:
        os.close(descriptor)


def _try_to_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def reader_on(connection: sqlite3.Connection) -> Reader:
    return _Reader(connection)


class _Reader:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._cursor = connection.cursor()
        self.close = connection.close

    def first(self, lookup: Lookup, parameters: dict[str, Any]) -> tuple | None:
        return self._cursor.execute(lookup.for_sqlite, parameters).fetchone()
