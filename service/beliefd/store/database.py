"""Connections and transactions, on SQLite or Postgres, and how long anyone waits for them."""

import logging
import queue
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from importlib import import_module
from typing import Any

from sqlalchemy import URL, Connection, Table, create_engine, event, exc, literal_column, select
from sqlalchemy.dialects import postgresql, sqlite

from beliefd.errors import TooLarge, Unavailable
from beliefd.store.lookups import LOCK_TIMEOUT, Lookup, Reader
from beliefd.store.sqlite import OLDEST_VERSION, sole_writer
from beliefd.store.tables import metadata
from beliefd.store.urls import UnusableDatabase, parse_url, without_secrets

WAIT_SECONDS = 30
LOOKUP_CONNECTIONS = 4
POOLED_CONNECTIONS = 6
# Fewer than the pool holds, since a writer may read on a second connection.
POSTGRES_WRITERS = 3
# Just under SQLite's limit, which is a little below Postgres's. A backup of either is a SQLite file.
LARGEST_ROW_BYTES = 999_000_000

POSTGRES_READ = f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; SET LOCAL {LOCK_TIMEOUT}"
POSTGRES_CHANGE = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"
# Once it has the tables, a write may wait long for another of the same name.
POSTGRES_WRITE = (
    f"{POSTGRES_CHANGE}; SET LOCAL {LOCK_TIMEOUT}; "
    f"LOCK TABLE {', '.join(metadata.tables)} IN ROW EXCLUSIVE MODE; "
    f"SET LOCAL lock_timeout = '{WAIT_SECONDS}s'"
)
ANYTHING = Lookup(select(literal_column("1")))

log = logging.getLogger(__name__)


class Stalled(Unavailable):
    """The database kept a request waiting until it gave up."""


class Turns:
    """A semaphore, quicker than the standard one, whose whole queue gives up once a holder has stalled."""

    def __init__(self, count: int) -> None:
        self._free: queue.SimpleQueue[None] = queue.SimpleQueue()
        for _ in range(count):
            self._free.put(None)
        self._stalls = 0

    def __enter__(self) -> None:
        stalls = self._stalls
        try:
            self._free.get(timeout=WAIT_SECONDS)
        except queue.Empty:
            raise Unavailable("Too many requests are waiting for the database. Try again shortly.") from None
        if self._stalls != stalls:
            self._free.put(None)
            raise Stalled("The database is not answering. Try again shortly.")

    def __exit__(self, kind: type[BaseException] | None, _error: object, _traceback: object) -> None:
        if kind is Stalled:
            self._stalls += 1
        self._free.put(None)


class Database:
    def __init__(self, url: str | URL) -> None:
        self.url = parse_url(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        try:
            self.engine = create_engine(
                self.url,
                hide_parameters=True,
                pool_size=POOLED_CONNECTIONS,
                # For a moment, while a connection for lookups is made.
                max_overflow=LOOKUP_CONNECTIONS,
                pool_timeout=WAIT_SECONDS,
                pool_use_lifo=True,
                pool_pre_ping=not self.is_sqlite,
                # We say BEGIN ourselves, because the sqlite3 module leaves reads and DDL outside.
                connect_args={"timeout": WAIT_SECONDS, "isolation_level": None} if self.is_sqlite else {},
            )
        except exc.ArgumentError as error:
            raise UnusableDatabase(f"The database's URL cannot be used: {error}") from None
        # By name, so that a start on SQLite does not wait for psycopg.
        self._driver = import_module("beliefd.store.sqlite" if self.is_sqlite else "beliefd.store.postgres")
        self._driver.set_up(self.engine)
        event.listen(self.engine, "before_execute", _refuse_huge_rows)
        self._driver_error = self.engine.dialect.loaded_dbapi.Error
        self._writers = Turns(1 if self.is_sqlite else POSTGRES_WRITERS)
        self._pooled = Turns(POOLED_CONNECTIONS)
        self._lookups = Turns(LOOKUP_CONNECTIONS)
        # A stack, since the connection used last has the warmest caches, here and in its server process.
        self._idle_readers: list[Reader | None] = [None] * LOOKUP_CONNECTIONS

    def __str__(self) -> str:
        return without_secrets(self.url)

    def check_can_serve(self) -> None:
        if self.is_sqlite and sqlite3.sqlite_version_info < OLDEST_VERSION:
            raise UnusableDatabase(
                f"This Python has SQLite {sqlite3.sqlite_version}, and beliefd needs "
                f"{'.'.join(map(str, OLDEST_VERSION))} or newer. Use a Python with a newer one, or Postgres."
            )

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One snapshot, however many statements read it."""
        with self._connection() as connection, self._begun(connection, "BEGIN", POSTGRES_READ):
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends, or is undone."""
        with self._to_write() as connection, self._begun(connection, "BEGIN IMMEDIATE", POSTGRES_WRITE):
            yield connection
            connection.commit()

    @contextmanager
    def altering(self) -> Iterator[Connection]:
        """Like `writing`, for changes to the tables themselves, which need not exist yet."""
        with self._to_write() as connection:
            if self.is_sqlite:
                # Rebuilding a table would otherwise cascade into those that refer to it.
                connection.detach()
                connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            with self._begun(connection, "BEGIN IMMEDIATE", POSTGRES_CHANGE):
                yield connection
                connection.commit()

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        with self._pooled, self.outages_reported(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def _to_write(self) -> Iterator[Connection]:
        with (
            self._writers,
            self._connection() as connection,
            sole_writer(connection, WAIT_SECONDS) if self.is_sqlite else nullcontext(),
        ):
            yield connection

    def _begun(self, connection: Connection, on_sqlite: str, on_postgres: str) -> AbstractContextManager:
        connection.exec_driver_sql(on_sqlite if self.is_sqlite else on_postgres)
        return nullcontext() if self.is_sqlite else self._patiently(connection.connection.driver_connection)

    @contextmanager
    def _patiently(self, connection: Any) -> Iterator[None]:
        """For a connection that has just answered, whose silence is then more likely work than failure."""
        connection.server_answers_others = self._answers
        try:
            yield
        finally:
            connection.server_answers_others = None

    def _answers(self) -> bool:
        try:
            self.lookup(ANYTHING, {})
        except Unavailable as problem:
            # To refuse one more connection is to answer.
            return not isinstance(problem, Stalled)
        return True

    def upsert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def lookup(self, lookup: Lookup, parameters: dict[str, Any]) -> tuple | None:
        """The one row that the statement finds, on a connection kept for such reads."""
        with self._lookups:
            reader = self._idle_readers.pop()
            try:
                if reader is not None:
                    try:
                        return reader.first(lookup, parameters)
                    except self._driver_error as error:
                        reader.close()
                        reader = None
                        # Otherwise the server may have restarted since this connection was last used.
                        if self._driver.is_stall(error):
                            raise self._outage(error) from error
                with self.outages_reported(), ExitStack() as on_error:
                    on_error.callback((fresh := self._new_reader()).close)
                    row, reader = fresh.first(lookup, parameters), fresh
                    on_error.pop_all()
                    return row
            finally:
                self._idle_readers.append(reader)

    def _new_reader(self) -> Reader:
        pooled = self.engine.raw_connection()
        connection = pooled.driver_connection
        pooled.detach()
        return self._driver.reader_on(connection)

    def erase_deleted(self) -> None:
        """Empties SQLite's log, which still holds copies of deleted rows, unless a reader is using it."""
        if not self.is_sqlite:
            return
        with suppress(Unavailable), self._to_write() as connection:
            connection.detach()
            connection.exec_driver_sql("PRAGMA busy_timeout = 200")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        """Drops every connection, as must happen before a fork. New ones are made on demand."""
        for place, reader in enumerate(self._idle_readers):
            self._idle_readers[place] = None
            if reader is not None:
                reader.close()
        self.engine.dispose()

    @contextmanager
    def outages_reported(self) -> Iterator[None]:
        try:
            yield
        except (exc.IntegrityError, exc.DataError):
            raise
        except (exc.DBAPIError, exc.TimeoutError, self._driver_error) as error:
            cause = getattr(error, "orig", error)
            raise self._outage(cause) from cause

    def _outage(self, error: BaseException) -> Unavailable:
        log.warning("Database error: %s", error)
        return (Stalled if self._driver.is_stall(error) else Unavailable)(_outage_detail(error))


def _outage_detail(error: BaseException) -> str:
    """The driver's own words name hosts and users, so they go only to the log."""
    code = getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None) or ""
    if code in ("SQLITE_FULL", "53100"):
        return "The database's disk is full, so nothing was stored. Free some space and try again."
    if code.startswith(("SQLITE_IOERR", "58")):
        return "The database could not use its disk, which may be full. Check the disk and try again."
    if code.startswith(("SQLITE_BUSY", "55P03")):
        return "The database is locked by another write, so nothing was done. Try again shortly."
    return "The database is unavailable. Try again shortly."


def _refuse_huge_rows(
    _connection: object, _statement: object, rows: Sequence[Mapping], row: Mapping, _options: object
) -> None:
    for each in rows or [row]:
        nbytes = sum(len(value) for value in each.values() if isinstance(value, bytes))
        if nbytes > LARGEST_ROW_BYTES:
            raise TooLarge(
                f"This would store {nbytes:,} bytes in one piece, and a database holds at most "
                f"{LARGEST_ROW_BYTES:,}. Nothing was stored. Make the model smaller."
            )
