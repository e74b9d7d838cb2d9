import sqlite3
from contextlib import closing

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import inspect

from beliefd.store.database import Database
from beliefd.store.schema import REVISION_TABLE, migrate, revision_of
from beliefd.store.tables import metadata
from beliefd.store.urls import UnusableDatabase, parse_url, passwords_in
from tests.support.released_stores import thaw
from tests.support.samples import coin


def test_the_migrations_make_the_tables_that_the_code_uses(store):
    with store.database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": REVISION_TABLE})
        assert compare_metadata(context, metadata) == []
    assert not migrate(store.database)


def test_migrating_sqlite_takes_disk_for_one_copy_and_only_meanwhile(tmp_path):
    path, log = tmp_path / "store.db", tmp_path / "store.db-wal"
    thaw("format-1", url := f"sqlite:///{path}")
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE contents SET arrays = zeroblob(200000)")
    before = path.stat().st_size
    # An open reader keeps the log from being removed before it is measured.
    with closing(sqlite3.connect(path)) as reader, closing(Database(url)) as database:
        reader.execute("PRAGMA journal_mode = WAL").execute("SELECT count(*) FROM models").fetchall()
        migrate(database)
        assert 0 < log.stat().st_size < 1.2 * before
    assert path.stat().st_size < 1.2 * before


def test_a_newer_releases_database_is_refused_untouched(store):
    with store.database.writing() as connection:
        connection.exec_driver_sql("UPDATE beliefd_schema SET version_num = '9999'")
    with pytest.raises(UnusableDatabase, match=r"9999, from a newer release"):
        migrate(store.database)
    with store.database.reading() as connection:
        assert revision_of(connection) == "9999"


def test_another_programs_tables_are_left_alone(database_url):
    database = Database(database_url)
    with database.altering() as connection:
        connection.exec_driver_sql("CREATE TABLE versions (x INTEGER)")
    with pytest.raises(UnusableDatabase, match="another program's table 'versions'"):
        migrate(database)
    with database.reading() as connection:
        assert inspect(connection).get_table_names() == ["versions"]
    database.close()


NEIGHBOURS_ENV = """
from alembic import context
context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
"""
NEIGHBOURS_STEP = """
from alembic import op
revision, down_revision = {!r}, {!r}
def upgrade():
    op.execute("CREATE TABLE shop_" + revision + " (id INTEGER)")
"""


class Neighbour:
    """Another program with migrations of its own, which leaves Alembic at its defaults."""

    def __init__(self, url, folder):
        self.database, self.folder, self.revisions = Database(url), folder, []
        (folder / "versions").mkdir(parents=True)
        (folder / "env.py").write_text(NEIGHBOURS_ENV)

    def release(self, revision):
        step = NEIGHBOURS_STEP.format(revision, self.revisions[-1] if self.revisions else None)
        (self.folder / f"versions/{revision}.py").write_text(step)
        self.revisions.append(revision)
        with self.database.altering() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(self.folder))
            command.upgrade(config, "head")
            assert MigrationContext.configure(connection).get_current_heads() == (revision,)
            assert {f"shop_{each}" for each in self.revisions} <= {*inspect(connection).get_table_names()}

    def execute(self, statement):
        with self.database.altering() as connection:
            connection.exec_driver_sql(statement)


@pytest.fixture
def neighbour(database_url, tmp_path):
    neighbour = Neighbour(database_url, tmp_path / "neighbour")
    with closing(neighbour.database):
        yield neighbour


@pytest.mark.parametrize("theirs", ["ae1027a6acf", "0001", "0002"])
def test_another_programs_revision_is_not_taken_for_ours(neighbour, database_url, make_client, theirs):
    neighbour.release(theirs)
    assert make_client(database_url).put("/v1/models/coin", json=coin(0.25)).status_code == 201
    neighbour.release("later")
    assert make_client(database_url).get("/v1/models/coin").status_code == 200


def test_another_program_can_move_in_once_the_first_releases_store_is_migrated(
    neighbour, database_url, make_client
):
    thaw("format-1", database_url)
    make_client(database_url)
    neighbour.release("0001")
    assert make_client(database_url).get("/v1/models/mixed@3").status_code == 200


@pytest.mark.parametrize(
    ("theirs", "rows"),
    [("ae10", ["0001", "ae10"]), ("ae10", ["ae10"]), ("0002", ["0002"]), ("0001", ["0001"])],
    ids=["a row each", "ours overwritten", "theirs like our next", "one row for both"],
)
def test_the_first_releases_store_opens_beside_another_program(
    neighbour, database_url, make_client, theirs, rows
):
    thaw("format-1", database_url)
    neighbour.execute("DELETE FROM alembic_version")
    neighbour.release(theirs)
    for row in {*rows} - {theirs}:
        neighbour.execute(f"INSERT INTO alembic_version VALUES ('{row}')")
    client = make_client(database_url)
    assert client.get("/v1/models/mixed@3").status_code == 200
    assert client.put("/v1/models/coin", json=coin(0.25), headers={"Idempotency-Key": "k"}).status_code == 201
    neighbour.release("later")
    assert make_client(database_url).get("/v1/models/coin").status_code == 200


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@h1:5432,h2:5433/d",
        "postgres://me:hunter2%40%2C@h1,h2/d?sslmode=require",
        "postgresql://me:hunter2@[::1]:1,h2,127.0.0.1:3/d?target_session_attrs=any",
        "postgresql://me:hunter2@%2Frun%2Fpostgresql:5433/d",
        "postgresql://h1:1,h2:2?password=hunter2",
        "postgresql://me:hunter2,%25@h:1/d",
    ],
)
def test_hosts_are_read_as_libpq_reads_them(url):
    database, expected = Database(url), conninfo_to_dict(url)
    _, options = database.engine.dialect.create_connect_args(database.url)
    assert {name: str(options[name]) for name in expected} == expected
    assert passwords_in(url) == [expected["password"]]
    assert expected["host"] in str(database) and "hunter2" not in str(database)


@pytest.mark.parametrize(
    "url",
    [
        "beliefd.db",
        "sqlite://",
        "sqlite:///:memory:",
        "mysql://me:hunter2@h/d",
        "postgres://me:a@hunter2@h/d",
        "postgres://me:a@hunter2@h1:1,h2:2/d",
        "postgres://me:hunter2,x/d",
        "postgres://me:hunter2@h1:1,h2:port/d",
    ],
)
def test_an_unusable_url_is_refused_without_being_quoted(url):
    with pytest.raises(UnusableDatabase, match="sqlite:///FILE") as refused:
        parse_url(url)
    assert "hunter2" not in str(refused.value)
