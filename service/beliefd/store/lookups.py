"""One-row reads straight from each driver. SQLAlchemy's pool and Core would cost more than a small query."""

from collections.abc import Callable
from typing import Any, Protocol

from sqlalchemy import Select
from sqlalchemy.dialects import postgresql, sqlite

# No one waits long for a table. Postgres must end that wait itself: it would not notice us leaving.
LOCK_TIMEOUT = "lock_timeout = '2s'"


class Lookup:
    """A statement, compiled for each driver."""

    def __init__(self, statement: Select) -> None:
        self.for_sqlite = str(statement.compile(dialect=sqlite.dialect(paramstyle="named")))
        self.for_psycopg = str(statement.compile(dialect=postgresql.base.PGDialect(paramstyle="pyformat")))
        compiled = statement.compile(dialect=postgresql.base.PGDialect(paramstyle="numeric_dollar"))
        self.for_libpq = str(compiled).encode()
        self.parameter_order = compiled.positiontup or []


class Reader(Protocol):
    """A connection that is kept for lookups. After an error it is only fit to be closed."""

    close: Callable[[], None]

    def first(self, lookup: Lookup, parameters: dict[str, Any]) -> tuple | None: ...
