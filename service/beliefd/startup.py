"""What is done before the first request: migrating, and starting polars. See also `warming` and `loading`."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from beliefd.data.csv.writing import write_csv
from beliefd.data.options import TableOptions
from beliefd.data.reading import read_table
from beliefd.errors import Problem
from beliefd.limits import Limits
from beliefd.logs import hiding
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


def warm_polars() -> None:
    """Its first read and write are slow. They start its threads, so no fork may follow."""
    table = read_table(b"a,b\nx,1\n", "csv", TableOptions(Limits()))
    write_csv([("a", table.columns["a"].raw()), ("b", table.numbers("b")[0])])
