"""The Dockerfile, replayed. This needs root and takes minutes, so only `make test-image` runs it."""

import os
import re
import secrets
import shutil
import signal
import subprocess
from contextlib import contextmanager
from xml.etree import ElementTree

import pytest

from tests.image import debian, replay
from tests.support.http import Client
from tests.support.needs import eventually, free_port, missing
from tests.support.server import FIRST_START_SECONDS, ROOT

WRITE_KEY, READ_KEY = secrets.token_hex(16), secrets.token_hex(16)
CALLS = {"evidence": {"JohnCalls": True, "MaryCalls": True}}
BURGLARY_GIVEN_CALLS = pytest.approx(0.284172, abs=1e-6)


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    if os.geteuid() != 0:
        missing("root")
    folder = tmp_path_factory.mktemp("image")
    try:
        yield replay.build(folder)
    finally:
        shutil.rmtree(folder)


@contextmanager
def serving(stage, command, log):
    """Yields a client, the process, and the variables that it was given."""
    port = free_port()
    given = {"BELIEFD_PORT": str(port), "BELIEFD_WRITE_KEYS": WRITE_KEY, "BELIEFD_READ_KEYS": READ_KEY}
    with log.open("w") as file, stage.start(command, given, stdout=file, stderr=file) as process:
        eventually(lambda: "Listening" in log.read_text() or process.poll() is not None, FIRST_START_SECONDS)
        assert process.poll() is None, log.read_text()
        client = Client(f"http://127.0.0.1:{port}", WRITE_KEY)
        yield client, process, given
        client.close()


def check_the_readmes_answer(api):
    assert (
        api.put("/v1/models/burglary", data=(ROOT / "examples/burglary.json").read_bytes()).status_code == 201
    )
    answer = api.post("/v1/models/burglary/posterior", json={"targets": ["Burglary"], **CALLS})
    assert answer.json["posteriors"]["Burglary"]["true"] == BURGLARY_GIVEN_CALLS


def test_no_stage_has_a_compiler(stages):
    for stage in stages.values():
        assert stage.run(["sh", "-c", "for name in cc gcc c++ clang; do command -v $name; done; true"]) == ""


def test_the_service_starts_compiled_answers_draws_and_stops(stages, tmp_path):
    image, log = stages["service"], tmp_path / "log"
    with serving(image, [*image.entrypoint, *image.command], log) as (api, process, given):
        image.run(image.health_check, given)
        check_the_readmes_answer(api)
        picture = ElementTree.fromstring(api.post("/v1/models/burglary/graph.svg", json=CALLS).text)
        row = picture.find("*[@data-variable='Burglary']/*[@data-state='true']")
        assert float(row.get("data-probability")) == BURGLARY_GIVEN_CALLS
        assert image.path("beliefd.db").stat().st_uid == 10001
        assert "Compiling" not in log.read_text()
        api.close()
        debian.send_signal(process, signal.SIGTERM)
        assert process.wait(60) == 0
    with image.start(image.health_check, given, stderr=subprocess.DEVNULL) as check:
        assert check.wait() == 1


def test_the_tests_stage_passes_against_the_service(stages, tmp_path):
    image, tests = stages["service"], stages["tests"]
    # As under a read-only root.
    image.path(image.variables["NUMBA_CACHE_DIR"]).chmod(0o555)
    with serving(image, [*image.entrypoint, *image.command], tmp_path / "log") as (api, _, _):
        deployment = {
            "BELIEFD_TEST_URL": api.url,
            "BELIEFD_TEST_WRITE_KEY": WRITE_KEY,
            "BELIEFD_TEST_READ_KEY": READ_KEY,
            "BELIEFD_TEST_STRICT": "1",
        }
        assert re.search(r"\d+ passed", tests.run([*tests.entrypoint, *tests.command], deployment))
    assert "Compiling" not in (tmp_path / "log").read_text()


def test_the_build_stage_lacks_the_drawing_libraries_and_names_what_the_image_installs(stages, tmp_path):
    bare, image = stages["build"], stages["service"]
    # Saves compiling them again.
    shutil.copytree(image.path(image.variables["NUMBA_CACHE_DIR"]), bare.path("/root/.cache/beliefd"))
    with serving(bare, ["beliefd", "serve"], tmp_path / "log") as (api, _, _):
        check_the_readmes_answer(api)
        problem = api.get("/v1/models/burglary/graph.svg").json
    assert problem["code"] == "not_installed"
    assert problem["detail"].split("apt-get install ")[1] in (ROOT / "Dockerfile").read_text()
