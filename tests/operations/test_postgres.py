"""Postgres as operators run it: frozen, locked, behind a pooler, on several hosts, and with huge rows."""

import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, nullcontext

import numpy as np
import psycopg
import pytest

from beliefd.errors import TooLarge, Unavailable
from beliefd.model.joint import JointTable
from beliefd.model.variable import Variable
from beliefd.store.backup import back_up, restore
from beliefd.store.database import Database
from beliefd.store.postgres import SILENT_SECONDS
from beliefd.store.replays import Safeguards
from beliefd.store.schema import migrate
from beliefd.store.versions import Change
from tests.support.needs import eventually, free_port
from tests.support.postgres import Cluster
from tests.support.samples import (
    ask_coin,
    coin,
    heads_of,
    in_parallel,
    refusal,
    tagged_classifier,
    tagged_rows,
    tags_in,
)

# Not a speed to keep up, but short of every wait that these tests are about.
HUNG_SECONDS = 25
REQUESTS = [
    lambda client: client.get("/readyz"),
    lambda client: ask_coin(client, "coin"),
    lambda client: client.get("/v1/models"),
    lambda client: client.put("/v1/models/coin", json=coin(0.25)),
]


@pytest.fixture(params=["direct", "pgbouncer"])
def url(request, postgres):
    direct = postgres.new_database()
    with postgres.pooled(direct) if request.param == "pgbouncer" else nullcontext(direct) as url:
        yield url


def crowd(client):
    """Many more of each kind of request than there are connections for."""
    threads = ThreadPoolExecutor(30 * len(REQUESTS))
    asked = [threads.submit(ask, client.application.test_client()) for ask in REQUESTS * 30]
    threads.shutdown(wait=False)
    assert not wait(asked, HUNG_SECONDS).not_done
    return [each.result() for each in asked]


@pytest.fixture
def busy_client(url, make_client):
    client = make_client(url)
    client.put("/v1/models/coin", json=coin(0.25))
    assert {answer.status_code for answer in crowd(client)} == {200}
    return client


def test_a_frozen_server_gives_503s_and_then_heals(postgres, busy_client):
    with postgres.frozen():
        assert {refusal(answer) for answer in crowd(busy_client)} == {(503, "unavailable")}
        assert busy_client.get("/healthz").status_code == 200
    assert {answer.status_code for answer in crowd(busy_client)} == {200}


def test_a_locked_table_gives_503s_and_leaves_no_process_waiting(postgres, url, busy_client):
    with psycopg.connect(postgres.url(url.rpartition("/")[2])) as other:
        other.execute("LOCK TABLE versions")
        assert {refusal(answer) for answer in crowd(busy_client)} == {(503, "unavailable")}
        eventually(lambda: not other.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchall())
    assert {answer.status_code for answer in crowd(busy_client)} == {200}


def test_a_slow_statement_is_waited_for_until_the_server_freezes(postgres):
    with closing(Database(postgres.new_database())) as database, ThreadPoolExecutor(1) as thread:
        migrate(database)
        with pytest.raises(Unavailable), database.writing() as connection:
            slow = f"SELECT 7 FROM pg_sleep({SILENT_SECONDS + 1})"
            assert connection.exec_driver_sql(slow).scalar() == 7
            with postgres.frozen():
                thread.submit(connection.exec_driver_sql, "SELECT 1").result(HUNG_SECONDS)


def test_a_write_outwaits_another_of_its_name(postgres, make_client):
    client = make_client(url := postgres.new_database())
    client.put("/v1/models/coin", json=coin(0.25))
    with ThreadPoolExecutor(1) as thread, psycopg.connect(url) as other:
        other.execute("SELECT * FROM models FOR UPDATE")
        put = thread.submit(client.put, "/v1/models/coin", json=coin(0.5))
        time.sleep(SILENT_SECONDS + 1)
        assert not put.done()
    assert put.result().status_code == 201


def test_replicas_migrate_write_query_and_back_up_through_pgbouncer(postgres, make_client, tmp_path):
    with postgres.pooled(postgres.new_database()) as url:
        apps = [make_client(url).application for _ in range(2)]
        apps[0].test_client().put("/v1/models/tags", json=tagged_classifier())

        def work(number):
            client, name = apps[number % 2].test_client(), f"coin{number}"
            # More often than psycopg runs a statement before it prepares it.
            for turn in range(1, 8):
                assert client.put(f"/v1/models/{name}", json=coin(turn / 8)).status_code == 201
                client.put(f"/v1/models/{name}/aliases/live", json={"version": turn})
                for ref in (name, f"{name}@{turn}", f"{name}@live"):
                    assert heads_of(ask_coin(client, ref)) == pytest.approx(turn / 8)
            assert client.post("/v1/models/tags/rows", json={"rows": tagged_rows(name)}).status_code == 201

        in_parallel(work, range(4))
        with closing(Database(url)) as database:
            assert back_up(database, tmp_path / "backup") == 4 * 7 + 5
        # Nothing of ours stays behind for the pooler's other clients.
        with psycopg.connect(url, autocommit=True, prepare_threshold=None) as other:
            left = "SELECT current_setting('lock_timeout'), count(*) FROM pg_prepared_statements"
            assert {other.execute(left).fetchone() for _ in range(10)} == {("0", 0)}
    with postgres.pooled(postgres.new_database()) as url, closing(Database(url)) as database:
        restore(tmp_path / "backup", database)
        assert sorted(tags_in(make_client(url), "tags")[2:]) == [f"coin{number}" for number in range(4)]


def test_of_several_hosts_the_one_that_takes_writes_is_used_even_after_a_failover(postgres, make_client):
    second = Cluster()
    try:
        # Its copy of the database differs, so that an answer shows which host gave it.
        name = (first_url := postgres.new_database()).rpartition("/")[2]
        second.execute(f"ALTER USER beliefd PASSWORD '{postgres.password}'")
        second.password = postgres.password
        second.execute(f"CREATE DATABASE {name}")
        for url, heads in ((first_url, 0.25), (second.url(name), 0.75)):
            make_client(url).put("/v1/models/coin", json=coin(heads))
        postgres.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")

        hosts = ",".join(f"127.0.0.1:{port}" for port in (free_port(), postgres.port, second.port))
        client = make_client(first_url.replace(f"127.0.0.1:{postgres.port}", hosts))
        assert heads_of(ask_coin(client, "coin")) == pytest.approx(0.75)
        second.stop()
        postgres.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")
        assert heads_of(ask_coin(client, "coin")) == pytest.approx(0.25)
        assert client.put("/v1/models/coin", json=coin(0.5)).status_code == 201
    finally:
        second.remove()


def test_a_model_of_over_512_mib_reads_back_and_is_backed_up(postgres, make_client, tmp_path):
    """A short file, whose one `default` line stands for 8,200 rows of 8,200 numbers."""
    count = 8200
    assert count * count * 8 > 512 * 2**20
    states = ", ".join(f"s{number}" for number in range(count))
    row = ", ".join(str(2 * number / (count * (count - 1))) for number in range(count))
    declared = "".join(f"variable {name} {{ type discrete [{count}] {{ {states} }}; }}\n" for name in "AB")
    tables = f"probability (A) {{ table {row}; }}\nprobability (B | A) {{ default {row}; }}\n"
    url, backup = postgres.new_database(), tmp_path / "backup"
    put = make_client(url, table_cells=10**8, memory_bytes=4 << 30).put(
        "/v1/models/huge", data=f"network n {{}}\n{declared}{tables}"
    )
    assert put.status_code == 201, put.text
    last = f"s{count - 1}"
    answer = make_client(url, table_cells=10**8).post(
        "/v1/models/huge/probability", json={"event": {"B": last}, "evidence": {"A": last}}
    )
    assert answer.json["probability"] == pytest.approx(2 / count)
    with closing(Database(url)) as database:
        assert back_up(database, backup) == 1
    assert backup.stat().st_size > 512 * 2**20
    backup.unlink()
    postgres.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


def test_what_no_database_could_read_back_is_refused(each_client):
    small = JointTable((Variable("A"),), np.array([0.5, 0.5]))
    with pytest.raises(TooLarge, match="1,000,000,000 bytes"):
        each_client.application.services.store.versions.put(
            "huge", Change(small, [(bytes(10**9), 1)]), Safeguards()
        )
    assert each_client.get("/v1/models").json["models"] == []
