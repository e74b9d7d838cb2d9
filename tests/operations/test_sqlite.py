"""SQLite's own limits: old versions, and checkpoints that meet a commit."""

import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

import pytest

from beliefd.store.database import Database
from beliefd.store.schema import migrate
from tests.support.needs import missing
from tests.support.server import environment

# Python was built for a newer library, and would miss functions that it never gets to call.
ON_AN_OLD_LIBRARY = """
import os, sys
usual = sys.getdlopenflags()
sys.setdlopenflags(os.RTLD_LAZY)
import sqlite3
sys.setdlopenflags(usual)
from beliefd.cli import main
main()
"""


@pytest.mark.slow
def test_sqlite_3_34_is_refused_at_the_start_by_name(tmp_path):
    folder = os.environ.get("BELIEFD_TEST_OLD_SQLITE") or missing(
        "BELIEFD_TEST_OLD_SQLITE to name a folder with SQLite 3.34's shared library"
    )
    ran = subprocess.run(
        [sys.executable, "-c", ON_AN_OLD_LIBRARY, "serve"],
        env={**environment(port=0), "LD_LIBRARY_PATH": folder},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert ran.returncode == 1
    assert "has SQLite 3.34.0, and beliefd needs 3.35 or newer" in ran.stderr
    assert not list(tmp_path.iterdir())


@pytest.fixture
def workers(tmp_path):
    """Two that share nothing but the file, which one reaches by a link."""
    (tmp_path / "link.db").symlink_to(tmp_path / "store.db")
    first, second = (Database(f"sqlite:///{tmp_path}/{name}.db") for name in ("store", "link"))
    with closing(first), closing(second):
        migrate(first)
        with first.writing() as connection:
            connection.exec_driver_sql("CREATE TABLE filler (data BLOB)")
        yield first, second


def test_the_checkpoint_after_a_delete_never_runs_beside_a_write(workers):
    """Left to itself it would, after its short wait for SQLite's write lock."""
    first, second = workers
    with ThreadPoolExecutor(1) as thread, first.writing() as connection:
        connection.exec_driver_sql("INSERT INTO filler VALUES ('x')")
        assert wait([thread.submit(second.erase_deleted)], 0.6).not_done
    assert Path(f"{first.url.database}-wal").stat().st_size == 0


def test_no_write_starts_before_a_commits_own_checkpoint_can_have_ended(workers):
    """That checkpoint runs with SQLite's write lock already free, as it is here after the COMMIT."""
    first, second = workers

    def write():
        with second.writing() as connection:
            connection.exec_driver_sql("INSERT INTO filler VALUES ('x')")

    with ThreadPoolExecutor(1) as thread, first.writing() as connection:
        connection.exec_driver_sql("COMMIT")
        later = thread.submit(write)
        assert wait([later], 0.3).not_done
    later.result()
    with closing(sqlite3.connect(first.url.database)) as plain:
        assert plain.execute("SELECT count(*) FROM filler").fetchone() == (1,)
