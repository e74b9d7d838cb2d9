"""What is shipped: the wheel, the pins and the compose file."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
from packaging.requirements import Requirement

from beliefd.limits import Limits
from tests.support.needs import eventually, missing
from tests.support.server import FIRST_START_SECONDS, ROOT, Server
from tests.support.topology import TEMPLATE

STATIC = ROOT / "service/beliefd/explorer/static"


@pytest.mark.slow
def test_the_wheel_serves_an_answer_with_no_checkout(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
        assert {re.split("[/-]", name)[0] for name in wheel.namelist()} == {"beliefd"}
    running = Server(tmp_path, "--examples")
    # It starts in a project that has folders of the same names as the checkout's.
    for name in ("service/__init__.py", "migrations/__init__.py", "migrations/env.py", "examples/die.json"):
        (running.folder / name).parent.mkdir(exist_ok=True)
        (running.folder / name).write_text("raise SystemExit('not ours')")
    running.package_folder = tmp_path / "installed"
    try:
        running.start()
        assert f"Stored {tmp_path}/installed/" in running.log
        answer = running.post("/v1/models/burglary/probability", json={"event": "Burglary and Earthquake"})
        assert answer.json["probability"] == pytest.approx(0.001 * 0.002)
        assert running.get("/openapi.yaml").data == (ROOT / "openapi.yaml").read_bytes()
        assert running.get("/").data == (STATIC / "index.html").read_bytes()
        for path in STATIC.iterdir():
            assert running.get(f"/explorer/{path.name}").data == path.read_bytes()
        assert running.get("/docs").status_code == 200
        eventually(lambda: "Compiled the remaining" in running.log, FIRST_START_SECONDS)
        running.stop()
        assert "Compiling" not in running.start().log
    finally:
        running.close()
        running.kill()


def test_the_pins_are_exact_agree_with_each_other_and_satisfy_the_project():
    serve, bench, dev = (
        {line.partition(" ;")[0] for line in (ROOT / f"requirements/{name}.txt").read_text().splitlines()}
        for name in ("serve", "bench", "dev")
    )
    assert serve < bench < dev
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+", line) for line in dev)
    pins = dict(line.split("==") for line in serve)
    for text in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
        assert pins[Requirement(text).name] in Requirement(text).specifier


@pytest.fixture
def compose(tmp_path):
    command = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(command[0]) or subprocess.run([*command, "version"], capture_output=True).returncode:
        missing("docker-compose")
    for name in ("docker-compose.yml", "Makefile"):
        shutil.copy(ROOT / name, tmp_path)
    return lambda: subprocess.run(
        [*command, "--profile", "tests", "config", "--format", "json"],
        cwd=tmp_path,
        env={name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ},
        capture_output=True,
        text=True,
    )


@pytest.mark.slow
def test_compose_has_no_secret_until_make_writes_fresh_ones(compose, tmp_path):
    assert "make up" in compose().stderr
    subprocess.run(["make", ".env"], cwd=tmp_path, check=True)
    assert (tmp_path / ".env").stat().st_mode & 0o077 == 0
    secrets = dict(line.split("=") for line in (tmp_path / ".env").read_text().splitlines())
    assert len({secret for secret in secrets.values() if len(secret) == 48}) == 3

    checked = compose()
    assert checked.returncode == 0, checked.stderr
    services = json.loads(checked.stdout)["services"]
    assert services.keys() == {"postgres", "replica-1", "replica-2", "nginx", "tests"}
    assert [port["host_ip"] for each in services.values() for port in each.get("ports", ())] == ["127.0.0.1"]
    nginx, replica = services["nginx"]["environment"], services["replica-2"]["environment"]
    assert secrets["POSTGRES_PASSWORD"] in replica["BELIEFD_DATABASE"]
    assert nginx.keys() == set(re.findall(r"\$\{(\w+)}", TEMPLATE.read_text()))
    assert nginx["BELIEFD_MAX_BODY_BYTES"] == replica["BELIEFD_MAX_BODY_BYTES"] == str(Limits().body_bytes)
