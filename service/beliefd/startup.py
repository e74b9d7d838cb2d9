"""What is done before the first request: migrating, warming the kernels, and loading folders."""

import logging
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from subprocess import DEVNULL

from numba.core import event

from beliefd.caller import as_program
from beliefd.data import kernels as tables
from beliefd.data.csv.writing import write_csv
from beliefd.data.options import TableOptions
from beliefd.data.reading import read_table
from beliefd.engine import warm_up as engine
from beliefd.errors import Problem
from beliefd.formats.networks import kernels as readers
from beliefd.learning import kernels as learning
from beliefd.learning import tree_kernels as trees
from beliefd.learning import tuning_kernels as tuning
from beliefd.learning.structure import search as structure
from beliefd.limits import Limits
from beliefd.logs import hiding
from beliefd.model import classifier_kernels as ratios
from beliefd.settings import Settings, SetupError
from beliefd.store.database import Database
from beliefd.store.schema import migrate
from beliefd.store.urls import UnusableDatabase, passwords_in
from beliefd.store.versions import erase_left_behind

log = logging.getLogger(__name__)
# Alembic keeps the migration under way in a global.
_migrating = threading.Lock()


@contextmanager
def failures_explained(settings: Settings) -> Iterator[None]:
    """Turns what an operator can fix into a SetupError, with no secret in it."""
    hide = hiding([*settings.keys, *passwords_in(settings.database)])
    try:
        yield
    except (UnusableDatabase, OSError) as error:
        raise SetupError(hide(str(error))) from None
    except Problem as problem:
        cause = f"Cannot use the database: {problem.__cause__ or problem}"
        raise SetupError(hide(cause)) from None


def migrate_database(settings: Settings) -> None:
    with _migrating, closing(Database(settings.database)) as database:
        database.check_can_serve()
        if migrate(database):
            log.info("Migrated the database %s", database)
        erase_left_behind(database)


def warm_kernels() -> None:
    """Numba compiles on one core, so a second process takes the kernels that plain queries do not need."""
    started = time.monotonic()
    with ExitStack() as helping:
        notice = _CompileNotice(lambda: helping.enter_context(_others_compiling()))
        with event.install_listener("numba:compile", notice):
            engine.warm_up()
            helping.close()
            notice.on_first = lambda: None
            _warm_others()
    if notice.given:
        log.info("Compiled the kernels in %.0f s", time.monotonic() - started)


def _warm_others() -> None:
    for module in (readers, tables, learning, ratios, trees, tuning, structure):
        module.warm_up()
    engine.warm_up_series()


@contextmanager
def _others_compiling() -> Iterator[None]:
    """Waits for the process at the end. Whatever it fails to leave in the cache is compiled here."""
    with subprocess.Popen(**as_program(__name__), stdin=DEVNULL, stderr=DEVNULL) as process:
        try:
            yield
            process.wait()
        finally:
            process.kill()


def warm_polars() -> None:
    """Its first read and write are slow. They start its threads, so no fork may follow."""
    table = read_table(b"a,b\nx,1\n", "csv", TableOptions(Limits()))
    write_csv([("a", table.columns["a"].raw()), ("b", table.numbers("b")[0])])


class _CompileNotice(event.Listener):
    """Only Numba knows whether its cache fits these files, this Python and this processor."""

    def __init__(self, on_first: Callable[[], object]) -> None:
        self.given, self.on_first = False, on_first

    def on_start(self, _event: event.Event) -> None:
        if not self.given:
            self.given = True
            log.info("Compiling the engine's kernels. This happens once, and may take a minute.")
            self.on_first()

    def on_end(self, _event: event.Event) -> None:
        pass


if __name__ == "__main__":
    _warm_others()
