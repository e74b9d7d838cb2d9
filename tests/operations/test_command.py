import gzip
import json
import re
import sqlite3
from contextlib import closing

import pytest

from beliefd.cli import serve
from beliefd.settings import SETTINGS, variable_of
from tests.support.needs import free_port
from tests.support.samples import ask_coin, coin, heads_of, refusal
from tests.support.server import ROOT, PlainGunicorn, beliefd

# These run the command, which takes seconds to start.
pytestmark = pytest.mark.slow


def failure(result):
    assert result.returncode != 0
    assert "Traceback" not in result.stderr
    return result.stderr


@pytest.mark.quick
def test_every_setting_is_a_variable_too_and_is_documented():
    page = (ROOT / "docs/operations.md").read_text()
    documented = set(re.findall(r"^\| `(BELIEFD_\w+)`", page, re.MULTILINE))
    variables = {option.envvar for option in serve.params}
    assert (
        documented
        == variables | {"BELIEFD_WRITE_KEYS", "BELIEFD_READ_KEYS"}
        == set(map(variable_of, SETTINGS))
    )
    assert all(option.help for option in serve.params)


@pytest.mark.quick
def test_it_will_not_listen_beyond_loopback_without_keys(tmp_path):
    result = beliefd("serve", "--host", "0.0.0.0", database=f"sqlite:///{tmp_path}/a.db", write_keys=" , ")
    assert "Set BELIEFD_WRITE_KEYS" in failure(result)
    assert not list(tmp_path.iterdir())


def test_flags_and_variables_set_limits_and_a_taken_port_is_not_shared(server, tmp_path):
    running = server("--max-variables", 3, max_body_bytes=500, workers=2)
    assert running.put("/v1/models/a", json=coin(0.5, padding=2)).status_code == 201
    assert "limit is 3" in running.put("/v1/models/a", json=coin(0.5, padding=3)).json["detail"]
    assert refusal(running.put("/v1/models/a", data=" " * 501)) == (413, "too_large")
    second = beliefd("serve", port=running.port, database=f"sqlite:///{tmp_path}/a.db")
    assert "already in use" in failure(second)


def test_a_database_that_cannot_be_used_is_explained_without_its_password(postgres):
    wrong = f"postgresql://beliefd:not-the-one@127.0.0.1:{postgres.port}/postgres"
    absent = f"postgresql://beliefd@127.0.0.1:{free_port()}/postgres?password=not-the-one"
    for url, cause in ((wrong, "authentication failed"), (absent, "refused")):
        message = failure(beliefd("serve", port=0, database=url))
        assert cause in message
        assert "not-the-one" not in message


def test_a_newer_releases_file_is_refused_and_not_one_byte_changes(tmp_path):
    path = tmp_path / "newer.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE beliefd_schema AS SELECT '9999' AS version_num")
    before = path.read_bytes()
    assert "newer release" in failure(beliefd("serve", port=0, database=f"sqlite:///{path}"))
    assert path.read_bytes() == before


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "models"
    folder.mkdir()
    (folder / "fair.v2.json.gz").write_bytes(gzip.compress(json.dumps(coin(0.5)).encode()))
    (folder / "play.csv").write_text("sky,play\nsun,yes\nrain,no\n")
    (folder / "play.options").write_text("target=play\nm=0\n")
    (folder / "cases.csv").write_text("sky\nsun\n")
    (folder / "README.md").write_text("Our models.")
    return folder


def test_replicas_that_start_together_migrate_once_and_load_once(server, database_url, folder):
    replicas = [server("--load", folder, database=database_url, wait=False) for _ in range(3)]
    logs = "".join(replica.wait_until_ready().log for replica in replicas)
    assert (logs.count("Migrated"), logs.count("Stored")) == (1, 2)
    listed = replicas[0].get("/v1/models").json["models"]
    assert [(model["name"], model["version"]) for model in listed] == [("fair.v2", 1), ("play", 1)]
    assert replicas[1].post("/v1/models/play/classify", json={"evidence": {"sky": "sun"}}).json[
        "probabilities"
    ] == pytest.approx({"yes": 1, "no": 0})


def test_a_restart_loads_only_the_files_that_changed(server, folder):
    running = server(load=folder)
    running.put("/v1/models/fair.v2", json=coin(0.75))
    assert running.stop() == 0
    (folder / "play.options").write_text("target=sky")
    running.start()
    assert heads_of(ask_coin(running, "fair.v2")) == pytest.approx(0.75)
    assert [model["version"] for model in running.get("/v1/models").json["models"]] == [2, 2]
    running.stop()
    (folder / "play.options").write_text("target=play\nm=0")
    reverted = running.start().get("/v1/models/play").json
    assert (reverted["version"], reverted["target"]) == (3, "play")


def test_a_bad_file_stops_the_start_and_is_named(folder, tmp_path):
    (folder / "bent.json").write_text(json.dumps(coin(1.5)))
    message = failure(beliefd("serve", "--load", folder, port=0, database=f"sqlite:///{tmp_path}/a.db"))
    assert "bent.json" in message
    assert "'Coin'" in message


def test_workers_forked_from_an_app_that_loaded_tables_can_read_tables(server, folder):
    running = server("--preload", "--workers", 2, kind=PlainGunicorn, load=folder, examples=True)
    for number in range(4):
        assert (
            running.put(f"/v1/models/m{number}?target=y", data="x,y\n" + "a,b\nc,d\n" * 5000).status_code
            == 201
        )
        assert "yes" in running.post("/v1/models/play/classify", data="sky\nsun\n").text
