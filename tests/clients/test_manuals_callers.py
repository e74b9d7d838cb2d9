"""The TypeScript and the pytest of docs/clients.md, run as they stand there."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.http import Client
from tests.support.needs import program
from tests.support.samples import coin
from tests.support.server import ROOT, environment

MANUAL = (ROOT / "docs/clients.md").read_text()


def block(opening):
    return re.search(rf"^```\w+\n({re.escape(opening)}.*?)^```", MANUAL, re.DOTALL | re.MULTILINE)[1]


def run(*command, status=0, **options):
    ran = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert ran.returncode == status, ran.stdout + ran.stderr
    return ran.stdout


def test_a_typed_typescript_call_compiles_and_handles_its_errors(server, tmp_path):
    npm, running = program("npm"), server("--examples")
    folder = shutil.copytree(
        Path(__file__).parent / "typescript", tmp_path / "app", ignore=shutil.ignore_patterns("node_modules")
    )
    assert '"resolved"' not in (folder / "package-lock.json").read_text()
    (folder / "manual.ts").write_text(
        block("import createClient").replace("http://localhost:8000", running.url)
    )
    run(npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline", cwd=folder)
    tools = folder / "node_modules/.bin"
    run(tools / "openapi-typescript", f"{running.url}/openapi.yaml", "--output", "beliefd.d.ts", cwd=folder)
    run(tools / "tsc", cwd=folder)
    printed = json.loads(run("node", "check.js", cwd=folder))
    misspelt, unknown = printed.pop("refusals")
    assert misspelt.startswith("Did you mean JohnCalls") and unknown.startswith("unknown_variable: ")
    assert printed == {
        # Russell and Norvig's answer.
        "chance": pytest.approx(0.284172, abs=1e-6),
        "cases": ["false", ["true"]],
        "prior": pytest.approx(0.001),
        "version": 1,
        "kind": "network",
        "header": "Burglary",
    }


@pytest.fixture(scope="module")
def entry_points(tmp_path_factory):
    """A folder with the wheel's metadata alone. The code stays the checkout's, whose kernels are compiled."""
    folder = tmp_path_factory.mktemp("installed")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        assert "beliefd/testing.py" in wheel.namelist()
        wheel.extractall(folder, [name for name in wheel.namelist() if ".dist-info/" in name])
    return folder


@pytest.fixture
def users_pytest(entry_points, tmp_path):
    def start(status=0, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(text)
        variables = environment(database=f"sqlite:///{tmp_path}/precious.db", write_keys="of-production")
        variables["PYTHONPATH"] += f"{os.pathsep}{entry_points}"
        return run(sys.executable, "-m", "pytest", "-s", status=status, cwd=tmp_path, env=variables)

    return start


LOADED_MODEL = """
from urllib.request import urlopen
def test_it(beliefd_url):
    assert urlopen(f"{beliefd_url}/v1/models/coin").status == 200
    print(f"at {beliefd_url} ")
"""


@pytest.mark.slow
def test_the_fixture_serves_a_store_of_its_own_and_then_stops(users_pytest, kernels, tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models/coin.json").write_text(json.dumps(coin(0.25)))
    printed = users_pytest(
        conftest=block("# conftest.py"), test_alarm=block("# test_alarm.py"), test_coin=LOADED_MODEL
    )
    assert "2 passed" in printed
    assert not list(tmp_path.glob("*.db"))
    with pytest.raises(ConnectionRefusedError):
        Client(re.search(r"at (\S+) ", printed)[1]).get("/healthz")


@pytest.mark.slow
def test_a_service_that_cannot_start_fails_with_its_log(users_pytest):
    printed = users_pytest(status=1, conftest=block("# conftest.py"), test_alarm=block("# test_alarm.py"))
    assert "beliefd did not start" in printed and "models is not a folder" in printed


UNRELATED = """
import sys
def test_it(pytestconfig):
    assert pytestconfig.pluginmanager.has_plugin("beliefd")
    assert {name for name in sys.modules if name.startswith("beliefd")} == {"beliefd", "beliefd.testing"}
"""
IMPORTS = """
import sys, pytest
before = set(sys.modules)
import beliefd.testing
print(*sorted(sys.modules.keys() - before))
"""


@pytest.mark.slow
def test_the_plugin_costs_other_tests_nothing(users_pytest):
    assert "1 passed" in users_pytest(test_unrelated=UNRELATED)
    assert run(sys.executable, "-c", IMPORTS, env=environment()).split() == ["beliefd", "beliefd.testing"]
