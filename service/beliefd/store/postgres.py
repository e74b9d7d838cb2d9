"""Postgres connections that give up on a silent server, work through a pooler, and read large values."""

import select
import time
from collections.abc import Callable, Generator
from typing import Any

import psycopg
from psycopg import adapt, errors, pq
from sqlalchemy import Engine, LargeBinary, event

from beliefd.store.lookups import LOCK_TIMEOUT, Lookup, Reader

# A frozen server's kernel still acknowledges packets, so no TCP option would notice it.
SILENT_SECONDS = 3
# For a statement on a server that answers others, such as the delete of a very large model.
LONGEST_STATEMENT_SECONDS = 600
TICK_SECONDS = 0.1


class Connection(psycopg.Connection):
    # While this is set, a statement may stay silent for as long as it returns true.
    server_answers_others: Callable[[], bool] | None = None
    # Each transaction may then get another server process, so nothing can be prepared or set for longer.
    is_pooled = False

    def wait(self, gen: Any, interval: float = TICK_SECONDS, *arguments: Any, **options: Any) -> Any:
        """All of psycopg's waiting passes through here, and it has no time limit of its own to set."""
        return super().wait(self._until_silent(gen, interval), interval, *arguments, **options)

    def _until_silent(self, exchange: Any, interval: float) -> Generator[Any, Any, Any]:
        # Empty waits are counted, since by the clock a stall of our own would pass for the server's.
        silent = excused = 0.0
        try:
            awaited = next(exchange)
            while True:
                ready = yield awaited
                silent = 0 if ready else silent + interval
                if silent >= SILENT_SECONDS:
                    silent, excused, check = 0, excused + silent, self.server_answers_others
                    if not (check and excused < LONGEST_STATEMENT_SECONDS and check()):
                        raise self.abandon()
                awaited = exchange.send(ready)
        except StopIteration as finished:
            return finished.value

    def abandon(self) -> errors.ConnectionTimeout:
        # With no request to cancel: one that is itself given up on brings PgBouncer 1.18 down.
        self.close()
        return errors.ConnectionTimeout(f"The server has not answered for {SILENT_SECONDS} s.")


def set_up(engine: Engine) -> None:
    event.listen(engine, "do_connect", _connect)
    event.listen(engine, "before_cursor_execute", _read_bytes_in_binary)


def is_stall(error: BaseException) -> bool:
    return isinstance(error, errors.ConnectionTimeout | errors.LockNotAvailable)


def _connect(_dialect: object, _record: object, arguments: list[Any], options: dict[str, Any]) -> Connection:
    started = time.monotonic()
    try:
        connection = Connection.connect(*arguments, **options)
    except psycopg.OperationalError as error:
        # Of several hosts, only the last gives the error its type.
        if time.monotonic() - started >= SILENT_SECONDS:
            raise errors.ConnectionTimeout(str(error)) from None
        raise
    process = connection.execute("SELECT pg_backend_pid()").fetchone()
    connection.rollback()
    # A pooler has to make up the process id that it tells.
    if process != (connection.info.backend_pid,):
        connection.is_pooled, connection.prepare_threshold = True, None
    return connection


def _read_bytes_in_binary(
    _: object, cursor: Any, _sql: str, _values: object, context: Any, _many: bool
) -> None:
    """As text they are twice as long, and Postgres cannot send a row of over 1 GiB."""
    columns = getattr(context.invoked_statement, "selected_columns", ())
    if any(isinstance(column.type, LargeBinary) for column in columns):
        cursor.format = pq.Format.BINARY


def reader_on(connection: Connection) -> Reader:
    connection.autocommit = True
    return _PooledReader(connection) if connection.is_pooled else _DirectReader(connection)


class _PooledReader:
    def __init__(self, connection: Connection) -> None:
        # It fills in the parameters itself, which lets two statements be one transaction and one round trip.
        self._cursor = psycopg.ClientCursor(connection)
        self.close = connection.close

    def first(self, lookup: Lookup, parameters: dict[str, Any]) -> tuple | None:
        self._cursor.execute(f"SET LOCAL {LOCK_TIMEOUT}; {lookup.for_psycopg}", parameters).nextset()
        return self._cursor.fetchone()


class _DirectReader:
    """Calls libpq itself, since psycopg's cursor takes longer than the server does."""

    def __init__(self, connection: Connection) -> None:
        connection.execute(f"SET {LOCK_TIMEOUT}")
        self._connection, self._libpq = connection, connection.pgconn
        self._arrivals = select.poll()
        self._arrivals.register(connection.fileno(), select.POLLIN)
        # So that sending is one call. A lookup is far smaller than the socket's buffer.
        self._libpq.nonblocking = 0
        # Each statement's name on the server, and what turns its rows into Python values.
        self._prepared: dict[Lookup, tuple[bytes, Any]] = {}
        self.close = connection.close

    def first(self, lookup: Lookup, parameters: dict[str, Any]) -> tuple | None:
        name, rows = self._prepared.get(lookup) or self._prepare(lookup)
        values = [str(parameters[parameter]).encode() for parameter in lookup.parameter_order]
        self._libpq.send_query_prepared(name, values)
        if not (result := self._result()).ntuples:
            return None
        rows.set_pgresult(result, set_loaders=False)
        return rows.load_row(0, tuple)

    def _prepare(self, lookup: Lookup) -> tuple[bytes, Any]:
        name, rows = b"beliefd_%d" % len(self._prepared), adapt.Transformer(self._connection)
        self._libpq.send_prepare(name, lookup.for_libpq)
        self._result()
        self._libpq.send_describe_prepared(name)
        rows.set_pgresult(self._result())
        self._prepared[lookup] = name, rows
        return name, rows

    def _result(self) -> Any:
        libpq, result = self._libpq, None
        while True:
            if not self._arrivals.poll(SILENT_SECONDS * 1000):
                raise self._connection.abandon()
            libpq.consume_input()
            while not libpq.is_busy():
                if (part := libpq.get_result()) is None:
                    return result
                if part.status not in (pq.ExecStatus.TUPLES_OK, pq.ExecStatus.COMMAND_OK):
                    raise errors.error_from_result(part)
                result = part
