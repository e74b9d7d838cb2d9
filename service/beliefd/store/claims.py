"""Claims on a name, so that a slow build is not overtaken for ever by quick ones.

A build that finds its base replaced claims the name for long enough to build again, and other builds store
nothing meanwhile. A claim is a time in the model's row and holds no transaction open, so it lapses if its
worker dies. Only fairness rests on it: a version is stored only if its base still stands.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from weakref import WeakValueDictionary

from sqlalchemy import Connection, select, update

from beliefd.caller import wait_while_wanted
from beliefd.errors import Unavailable
from beliefd.model.names import quoted
from beliefd.store.catalog import lock
from beliefd.store.database import Database
from beliefd.store.tables import models

# One worker's builds go in line, which spares repeating them, but none waits long behind a slow one.
SECONDS_IN_LINE = 2.0
# A claim lasts this many times as long as the build took before, and this much more.
CLAIMED_BUILDS, SPARE_SECONDS = 2, 2.0
POLL_SECONDS = 0.02
LONGEST_WAIT_SECONDS = 120.0
MAX_CLAIMS = 10


class Builder:
    """One write that builds on a version. Its claim is known by when it ends, in microseconds."""

    def __init__(self, database: Database, name: str) -> None:
        self._database, self._name = database, name
        self._began, self._claims = time.monotonic(), 0
        self._until: int | None = None

    def may_write(self, connection: Connection) -> bool:
        until = connection.scalar(select(models.c.claimed_until).filter_by(name=self._name))
        return until is None or until == self._until or until < time.time_ns() // 1000

    def claim(self) -> None:
        seconds = CLAIMED_BUILDS * (time.monotonic() - self._began) + SPARE_SECONDS
        self._claims += 1
        if self._claims > MAX_CLAIMS or not wait_while_wanted(
            partial(self._try, seconds), LONGEST_WAIT_SECONDS
        ):
            raise Unavailable(
                f"Other writes keep changing {quoted(self._name)}, so nothing was stored. Try again shortly."
            )
        self._began = time.monotonic()

    def _try(self, seconds: float, _patience: float) -> bool:
        with self._database.reading() as connection:
            is_free = self.may_write(connection)
        if is_free:
            with self._database.writing() as connection:
                lock(connection, self._name)
                if self.may_write(connection):
                    self._until = time.time_ns() // 1000 + int(seconds * 1e6)
                    connection.execute(
                        update(models).filter_by(name=self._name).values(claimed_until=self._until)
                    )
                    return True
        time.sleep(POLL_SECONDS)
        return False

    def give_up(self) -> None:
        if self._until is not None:
            own = update(models).filter_by(name=self._name, claimed_until=self._until)
            with suppress(Unavailable), self._database.writing() as connection:
                connection.execute(own.values(claimed_until=None))


class Builders:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lines: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._lock = threading.Lock()

    @contextmanager
    def of(self, name: str) -> Iterator[Builder]:
        with self._lock:
            line = self._lines.setdefault(name, threading.Semaphore())
        is_first = wait_while_wanted(partial(line.acquire, True), SECONDS_IN_LINE)
        builder = Builder(self._database, name)
        try:
            yield builder
        finally:
            builder.give_up()
            if is_first:
                line.release()
