"""Apps, servers and databases. Every store is made by the real migrations."""

import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

from beliefd.app import build_app
from beliefd.limits import Limits
from beliefd.settings import Settings
from beliefd.store.database import Database
from beliefd.store.schema import migrate
from beliefd.warming import warm_kernels
from tests.support.needs import missing
from tests.support.postgres import Cluster
from tests.support.server import Server
from tests.support.service import Service

SLOW_FIXTURES = {"server", "module_server", "postgres", "data_folder"}
QUICK_CASES = 2


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Before the workers start, or each would compile the kernels for itself."""
    warm_kernels()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that stays in this process is quick, in its first few cases, unless it is marked slow."""
    cases = Counter()
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        needs = {*item.fixturenames, parameters.get("database_url")}
        if not needs & SLOW_FIXTURES and not item.get_closest_marker("slow"):
            cases[item.path, item.originalname] += 1
            if cases[item.path, item.originalname] <= QUICK_CASES:
                item.add_marker(pytest.mark.quick)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("BELIEFD_TEST_STRICT") and reporter.stats.get("skipped"):
        reporter.write_line("\nBELIEFD_TEST_STRICT is set, so skipped tests fail the run.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def _migrated(url):
    database = Database(url)
    migrate(database)
    database.close()
    return url


@pytest.fixture(scope="session")
def data_folder():
    """Public networks and files, which belong to others and so are not in the repository."""
    folder = os.environ.get("BELIEFD_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        missing("BELIEFD_TEST_DATA to name the folder of public networks and files")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def postgres():
    cluster = Cluster()
    yield cluster
    cluster.remove()


@pytest.fixture(scope="session")
def empty_store_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("store") / "empty.db"
    _migrated(f"sqlite:///{path}")
    return path


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    """A database with no tables yet, of each kind in turn."""
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path}/beliefd.db"
        return
    cluster = request.getfixturevalue("postgres")
    url = cluster.new_database()
    yield url
    cluster.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


@pytest.fixture(scope="session")
def kernels():
    """Compiled first, or compiling would count against a query's time limit."""
    warm_kernels()


@pytest.fixture
def make_client(kernels, empty_store_file, tmp_path_factory):
    """Makes Flask test clients. Keywords are fields of Settings or of Limits."""
    apps = []

    def make(database=None, **options):
        if database is None:
            database = f"sqlite:///{shutil.copy(empty_store_file, tmp_path_factory.mktemp('store'))}"
        else:
            _migrated(database)
        limits = Limits(**{name: options.pop(name) for name in list(options) if name in Limits.__slots__})
        apps.append(build_app(Settings(**{"database": database, "limits": limits, **options})))
        return apps[-1].test_client()

    yield make
    for app in apps:
        app.services.store.database.close()


@pytest.fixture
def client(make_client):
    return make_client()


@pytest.fixture
def each_client(database_url, make_client):
    """Like `client`, on SQLite and then on Postgres."""
    return make_client(database_url)


@pytest.fixture(scope="module")
def module_server(kernels, tmp_path_factory):
    """Like `server`, for servers that a module's tests share."""
    yield from _servers(tmp_path_factory.mktemp("servers"))


@pytest.fixture
def server(kernels, tmp_path):
    """Starts `beliefd serve`. Arguments are flags, and keywords BELIEFD_* variables."""
    yield from _servers(tmp_path)


def _servers(folder):
    started = []

    def start(*arguments, wait=True, kind=Server, **settings):
        started.append(kind(folder, *arguments, **settings).launch())
        return started[-1].wait_until_ready() if wait else started[-1]

    yield start
    for running in started:
        running.kill()
        running.close()


@pytest.fixture
def make_service(make_client):
    return lambda **options: Service(make_client(**options))


@pytest.fixture
def service(make_service):
    return make_service()
