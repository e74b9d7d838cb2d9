"""`beliefd serve` with a cache that lacks kernels. Each test takes out a few that are quick to compile."""

import fcntl
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import pytest

from beliefd.api.context import QUERIES_AT_ONCE
from beliefd.jit import cache_root
from beliefd.resources import EXAMPLES
from tests.support.needs import children_of, eventually
from tests.support.server import environment

pytestmark = pytest.mark.slow

ASIA = (EXAMPLES / "asia.bif").read_bytes()
PLAY = "sky,play\nsun,yes\nsun,yes\nrain,no\n"
INDEPENDENCE = {"x": ["smoke"], "y": ["asia"]}


@pytest.fixture
def cache_without(kernels, tmp_path, monkeypatch):
    def link_all_but(*names):
        (cache := tmp_path / "kernels").mkdir()
        lacking = {index.parents[1] for name in names for index in cache_root().glob(f"*/*/*.{name}-*.nbi")}
        assert lacking
        for folder in set(cache_root().iterdir()) - lacking:
            (cache / folder.name).symlink_to(folder)
        monkeypatch.setenv("NUMBA_CACHE_DIR", str(cache))
        return cache

    return link_all_but


@contextmanager
def another_server_compiling(cache):
    folder = os.open(cache, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def compilers_of(running):
    """Whether it is listening yet or not, they are its grandchildren."""

    def both():
        found = [each for child in children_of(running.process.pid) for each in children_of(child)]
        return len(found) == 2 and found

    return eventually(both, 120)


def is_running(process_id):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(process_id)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def test_early_requests_wait_past_the_time_limit_and_hold_up_no_others(server, cache_without):
    cache = cache_without("open_path", "count_pairs")
    with ThreadPoolExecutor(3 * QUERIES_AT_ONCE) as clients:
        with another_server_compiling(cache):
            running = server(workers=2, max_query_seconds=1)
            assert running.put("/v1/models/asia", data=ASIA).status_code == 201
            training = clients.submit(running.put, "/v1/models/play?target=play&m=0", data=PLAY)
            queries = [
                clients.submit(running.post, "/v1/models/asia/independence", json=INDEPENDENCE)
                for _ in range(3 * QUERIES_AT_ONCE - 1)
            ]
            assert not wait([training, *queries], 2).done
            answer = running.post("/v1/models/asia/posterior", json={"targets": ["smoke"]})
            assert answer.json["posteriors"]["smoke"]["yes"] == pytest.approx(0.5)
        assert all(query.result().json["independent"] for query in queries)
        assert (training.result().status_code, training.result().json["version"]) == (201, 1)
    answer = running.post("/v1/models/play/classify", json={})
    assert answer.json["label"] == "yes"
    eventually(lambda: "Compiled the remaining" in running.log, 120)
    assert running.log.count("Compiling") == 1
    running.stop()
    assert "Compiling" not in running.start().log


def test_a_loaded_table_gets_the_kernels_that_it_needs(server, cache_without, tmp_path):
    cache_without("count_pairs")
    (folder := tmp_path / "models").mkdir()
    (folder / "play.csv").write_text(PLAY)
    (folder / "play.options").write_text("target=play")
    running = server("--load", folder)
    assert running.log.count("Stored") == 1
    assert running.post("/v1/models/play/classify", json={}).json["label"] == "yes"


def test_a_worker_compiles_what_killed_processes_did_not(server, cache_without):
    cache_without("open_path")
    running = server(wait=False)
    for compiler in compilers_of(running):
        os.kill(compiler, signal.SIGKILL)
    running.wait_until_ready().put("/v1/models/asia", data=ASIA)
    assert running.post("/v1/models/asia/independence", json=INDEPENDENCE).json["independent"]


@pytest.mark.parametrize("kernel", ["make_plan", "sweep_slices"], ids=["before listening", "after"])
def test_a_server_that_is_stopped_leaves_nothing_compiling(server, cache_without, kernel):
    cache = cache_without(kernel)
    running = server(wait=kernel == "sweep_slices")
    compilers = compilers_of(running)
    assert running.stop() == 0
    eventually(lambda: not any(map(is_running, compilers)))
    assert not list(cache.glob(f"*/*/*.{kernel}-*.nbi"))
    assert "Traceback" not in running.log


def test_the_pytest_fixture_leaves_no_kernel_for_a_users_client_to_wait_for(cache_without, tmp_path):
    cache = cache_without("open_path")
    (tmp_path / "test_theirs.py").write_text(
        f"import glob\ndef test_it(beliefd_url):\n    assert glob.glob('{cache}/*/*/*.open_path-*.nbc')\n"
    )
    ran = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "beliefd.testing"],
        cwd=tmp_path,
        env=environment() | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert "1 passed" in ran.stdout, ran.stdout + ran.stderr


def test_a_cache_that_cannot_be_written_leaves_no_copy_behind(tmp_path):
    (tmp_path / "file").touch()
    script = (
        "import os, sys; from beliefd.jit import cache_root; copy = cache_root()\n"
        "if not os.fork(): sys.exit()\n"
        "os.wait(); print(copy.is_dir())"
    )
    variables = {"NUMBA_CACHE_DIR": str(tmp_path / "file" / "kernels"), "TMPDIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment() | variables) == b"True\n"
    assert not list(tmp_path.glob("beliefd-kernels-*"))
