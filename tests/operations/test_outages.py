"""The database goes away, its disk fills up, or a replica dies."""

import itertools
import shutil
import socket
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.http import Client
from tests.support.needs import eventually, missing
from tests.support.postgres import OWNER, Cluster
from tests.support.samples import ask_coin, coin, heads_of, refusal
from tests.support.topology import nginx_before


@pytest.fixture(scope="module")
def own_cluster():
    cluster = Cluster()
    yield cluster
    cluster.remove()


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_postgres_restart_under_load_gives_503s_and_then_heals(server, own_cluster, mode):
    running = server(database=own_cluster.new_database(), workers=2)
    running.put("/v1/models/coin", json=coin(0.25))
    serial, written, done = itertools.count(1), {}, threading.Event()
    statuses = [[] for _ in range(6)]

    def load(number):
        while not done.is_set():
            heads = next(serial) / 2**20
            answer = (
                ask_coin(running, "coin") if number > 1 else running.put("/v1/models/w", json=coin(heads))
            )
            if answer.status_code == 200:
                assert heads_of(answer) == pytest.approx(0.25)
            elif answer.status_code == 201:
                written[answer.json["version"]] = heads
            else:
                assert refusal(answer) == (503, "unavailable")
                assert answer.headers["Retry-After"]
                assert str(own_cluster.port) not in answer.text
            statuses[number].append(answer.status_code)

    def everyone_sees(*wanted):
        eventually(lambda: all(len(seen) > 5 and {*seen[-5:]} <= {*wanted} for seen in statuses))

    with ThreadPoolExecutor(6) as threads:
        clients = [threads.submit(load, number) for number in range(6)]
        try:
            everyone_sees(200, 201)
            own_cluster.stop(mode)
            everyone_sees(503)
            assert [running.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
            own_cluster.start()
            everyone_sees(200, 201)
        finally:
            done.set()
            for client in clients:
                client.result()
    assert running.get("/readyz").status_code == 200
    for version, heads in written.items():
        assert heads_of(ask_coin(running, f"w@{version}")) == pytest.approx(heads)
    assert own_cluster.password[:16] not in running.log


def test_a_restart_while_idle_costs_no_request(make_client, own_cluster):
    client = make_client(own_cluster.new_database())
    client.put("/v1/models/coin", json=coin(0.25))
    assert {ask_coin(client, "coin").status_code for _ in range(8)} == {200}
    own_cluster.stop()
    own_cluster.start()
    assert {ask_coin(client, "coin").status_code for _ in range(8)} == {200}
    assert client.put("/v1/models/coin", json=coin(0.5)).status_code == 201


@pytest.fixture
def small_disk():
    folder = Path(tempfile.mkdtemp(prefix="beliefd-disk-"))
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder], capture_output=True
    ).returncode:
        folder.rmdir()
        missing("the right to mount a small tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)
    folder.rmdir()


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_full_disk_gives_a_clear_error_and_an_intact_store(request, small_disk, server, kind):
    url = f"sqlite:///{small_disk}/beliefd.db"
    if kind == "postgres":
        cluster = request.getfixturevalue("own_cluster")
        (space := small_disk / "tables").mkdir()
        if OWNER:
            shutil.chown(space, OWNER)
        cluster.execute(f"CREATE TABLESPACE small LOCATION '{space}'")
        url = cluster.new_database("TABLESPACE small")
        request.addfinalizer(lambda: cluster.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)"))
    running = server(database=url)
    (filler := small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - 1_000_000))

    for number in range(1, 100):
        answer = running.put("/v1/models/coin", json=coin(number / 128, padding=2000))
        if answer.status_code != 201:
            break
    assert refusal(answer) == (503, "unavailable")
    assert "disk is full" in answer.json["detail"]
    assert number > 1

    def stored():
        versions = running.get("/v1/models/coin/versions").json["versions"]
        return [heads_of(ask_coin(running, f"coin@{entry['version']}")) * 128 for entry in versions[::-1]]

    assert stored() == pytest.approx(list(range(1, number)))
    filler.unlink()
    assert running.put("/v1/models/coin", json=coin(number / 128, padding=2000)).json["version"] == number
    running.kill()
    running.close()
    running.start()
    assert stored() == pytest.approx(list(range(1, number + 1)))


def test_nginx_passes_over_a_dead_replica_and_says_503_when_both_are(server, postgres):
    url = postgres.new_database()
    replicas = [server(database=url, wait=False) for _ in range(2)]
    with nginx_before(*(replica.wait_until_ready() for replica in replicas)) as front:
        client = Client(front)
        client.put("/v1/models/coin", json=coin(0.25))
        assert {ask_coin(client, "coin").status_code for _ in range(10)} == {200}
        replicas[0].stop()
        assert {ask_coin(client, "coin").status_code for _ in range(10)} == {200}
        replicas[1].kill()
        answer = eventually(lambda: (answer := ask_coin(client, "coin")).status_code != 200 and answer)
        assert refusal(answer) == (503, "unavailable")
        assert answer.headers["Retry-After"] == "1"
        client.close()


def test_nginx_passes_over_a_replica_whose_host_drops_packets(server):
    running = server()
    running.put("/v1/models/coin", json=coin(0.25))
    # Once a listener's backlog is full, Linux ignores whoever else tries to connect.
    with socket.create_server(("127.0.0.1", 0), backlog=0) as deaf:
        address = deaf.getsockname()
        with socket.create_connection(address):
            with pytest.raises(TimeoutError):
                socket.create_connection(address, timeout=0.2)
            with nginx_before(SimpleNamespace(port=address[1]), running) as front:
                client = Client(front)
                assert [heads_of(ask_coin(client, "coin")) for _ in range(4)] == pytest.approx([0.25] * 4)
                client.close()
