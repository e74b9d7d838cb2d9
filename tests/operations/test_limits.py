"""What a real worker takes under load: its peak memory, the store's growth, and its statements.

Each size is about the least that shows the fault. BELIEFD_TEST_LONG=1 gives those of the manual's Sizing
section, and `-s` shows what was measured.
"""

import json
import random
import re
import socket
import sqlite3
import sys
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPResponse
from pathlib import Path

import pytest

from beliefd.budget import SPARE_BYTES
from beliefd.limits import MEBIBYTE
from tests.support.needs import eventually, missing
from tests.support.samples import LONG, ask_coin, coin, grid, grid_cases, heads_of, in_parallel, refusal
from tests.support.server import Server

BUDGET = (256 if LONG else 64) * MEBIBYTE
LOGGING_STATEMENTS = """
import os, runpy, sqlalchemy
sqlalchemy.event.listen(sqlalchemy.Engine, "before_execute", lambda *_: os.write(2, b"statement\\n") and None)
runpy.run_module("beliefd", run_name="__main__")
"""


class Measured(Server):
    def command(self):
        return [sys.executable, "-c", LOGGING_STATEMENTS, "serve"]

    def statements_for(self, path):
        before = self.log.count("statement\n")
        answer = self.get(path)
        return self.log.count("statement\n") - before, answer

    def database(self):
        return closing(sqlite3.connect(self.folder / "beliefd.db", isolation_level=None))

    def stored_bytes(self):
        with self.database() as database:
            return database.execute(
                "SELECT (page_count - freelist_count) * page_size "
                "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
            ).fetchone()[0]

    @contextmanager
    def growing_less_than(self, most, what):
        """The worker's peak of resident memory meanwhile, over what it began with."""
        if sys.platform != "linux":
            missing("Linux, to read a process's peak memory")
        process = Path("/proc", str(*self.worker_ids()))

        def peak():
            return 1024 * int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1])

        (process / "clear_refs").write_text("5")
        before = peak()
        yield
        print(f"\n{what}: from {before / MEBIBYTE:.0f} to {peak() / MEBIBYTE:.0f} MiB")
        assert peak() - before < most

    def sent(self, method, path, body=b""):
        """A connection whose request has gone, and which takes in little until it is read."""
        client, body = socket.socket(), body if isinstance(body, bytes) else json.dumps(body).encode()
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
        client.settimeout(120)
        client.connect(("127.0.0.1", self.port))
        head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        client.sendall(head.encode() + body)
        return client

    def store(self, name, body):
        answer = self.put(f"/v1/models/{name}", **{"json" if isinstance(body, dict) else "data": body})
        assert answer.status_code in (200, 201), answer.text

    def restart(self):
        """Memory that an upload has freed would hide what the next request takes."""
        self.stop()
        return self.start()

    def abandoned(self):
        return self.log.count('"client_gone"')


def head_of(client):
    answer = HTTPResponse(client)
    answer.begin()
    return answer


@pytest.fixture(scope="module")
def shared(module_server):
    running = module_server(kind=Measured, max_query_seconds=3600)
    running.store("coin", coin(0.25))
    return running


def texts(words, classes):
    """Each word is seen three times, in any classes."""
    rng, tokens = random.Random(0), [f"w{number}" for number in range(words)] * 3
    rng.shuffle(tokens)
    rows = [f"{' '.join(tokens[at : at + 20])},c{at // 20 % classes}" for at in range(0, len(tokens), 20)]
    return "\n".join(["note,label", *rows])


def append_text(running, name, number, words):
    rng = random.Random(number)
    note = " ".join([f"w{rng.randrange(words)}" for _ in range(10)] + [f"w{number}new"])
    answer = running.post(
        f"/v1/models/{name}/rows", json={"rows": [{"note": note, "label": f"c{number % 9}"}]}
    )
    assert answer.status_code == 201, answer.text


def test_an_append_stores_little_more_than_its_rows(shared):
    words, appends = (50_000, 100) if LONG else (3000, 12)
    shared.store("mail?target=label&text=note", texts(words, 20))
    before = shared.stored_bytes()
    for number in range(appends):
        append_text(shared, "mail", number, words)
    each = (shared.stored_bytes() - before) / appends
    print(f"\nOne row for {words:,} words: {each:,.0f} bytes")
    assert each < 12_000


def test_appends_and_queries_take_no_memory_for_every_word_in_every_class(shared):
    words, classes = (100_000, 400) if LONG else (15_000, 400)
    shared.store("wide?target=label&text=note", texts(words, classes))
    # The libraries' own first use is no part of it.
    shared.restart().store("tiny?target=label&text=note", texts(100, 9))
    append_text(shared, "tiny", 0, 100)
    before = shared.stored_bytes()
    with shared.growing_less_than(8 * words * classes * 3 // 4, "Four appends at once, and a query"):
        in_parallel(lambda number: append_text(shared, "wide", number, words), range(4))
        assert shared.post("/v1/models/wide/classify", json={"evidence": {"note": "w1"}}).status_code == 200
    print(f"One row for {words:,} words: {(shared.stored_bytes() - before) / 4:,.0f} bytes")
    assert shared.stored_bytes() - before < 4 * 12_000


def test_many_appends_are_opened_and_paged_in_a_few_statements(shared):
    appends = 2000 if LONG else 63
    shared.store("log?target=label&text=note", texts(500, 9))
    for number in range(appends):
        append_text(shared, "log", number, 500)
    shared.store("whole", shared.get("/v1/models/log/export").data)
    shared.store("coin", coin(0.25, padding=1))  # so that neither is the upload that the worker keeps
    (many, page), (few, expected) = (
        shared.statements_for(f"/v1/models/{name}/rows") for name in ("log", "whole")
    )
    print(f"\nA page: {many} statements and {page.headers['Server-Timing']} after {appends:,} appends")
    print(f"A page: {few} statements and {expected.headers['Server-Timing']} after one upload")
    assert page.json["rows"] == expected.json["rows"]
    assert page.json["model"]["digest"] == expected.json["model"]["digest"]
    assert many < few + 4 * appends.bit_length()


def test_a_huge_batch_is_refused_unparsed(shared):
    cases = 8_000_000 if LONG else 300_000
    body = b'{"cases":[' + b'{"evidence":{"pad0":true}},' * cases + b"{}]}"
    with shared.growing_less_than(3 * len(body), f"A batch of {len(body) / 1e6:.0f} MB"):
        answer = shared.post("/v1/models/coin/posterior", data=body)
    assert refusal(answer) == (413, "too_large")
    assert f"{cases + 1:,} cases" in answer.json["detail"]


def training_set(rows):
    rng = random.Random(0)
    lines = [",".join(rng.choices(["low", "mid", "top"], k=20)) + "\n" for _ in range(1000)]
    return ",".join(f"column{number}" for number in range(20)) + "\n" + "".join(lines) * (rows // 1000)


@pytest.fixture(scope="module")
def tight(module_server):
    running = module_server(
        kind=Measured, max_memory_bytes=BUDGET, client_seconds=120, max_query_seconds=30 if LONG else 4
    )
    running.store("coin", coin(0.25, padding=200))
    running.store("rows?target=column0", training_set(250_000 if LONG else 50_000))
    return running


SAMPLE = ("POST", "/v1/models/coin/sample?format=csv", {"count": 500_000 if LONG else 100_000})
EXPORT = ("GET", "/v1/models/rows/export")
SAMPLE_AS_JSON = ("POST", "/v1/models/coin/sample", {"count": 8000 if LONG else 3500})


@pytest.mark.parametrize(
    ("asked", "readers"), [(SAMPLE, 8), (EXPORT, 6 if LONG else 8), (SAMPLE_AS_JSON, 16)]
)
def test_slow_readers_stay_within_the_budget_or_are_refused(tight, asked, readers):
    tight.restart()
    with tight.growing_less_than(BUDGET + SPARE_BYTES, f"{readers} of {asked[1]}"), ExitStack() as held:
        clients = (held.enter_context(tight.sent(*asked)) for _ in range(readers))
        answers = []
        # In a burst, some are refused for want of a slot. One by one, only those already reading can be why.
        for client in list(clients) if LONG else clients:
            answers.append(held.enter_context(head_of(client)))
            if answers[-1].status != 200 and not LONG:
                break
        print("\n", statuses := [answer.status for answer in answers])
        assert 200 in statuses and set(statuses) <= {200, 503}
        assert heads_of(ask_coin(tight, "coin")) == pytest.approx(0.25)
        assert answers[statuses.index(200)].read().endswith(b"\n")
    # What they held is given back.
    with tight.sent(*asked) as client, head_of(client) as answer:
        assert answer.status == 200


def test_bodies_and_what_they_become_stay_within_the_budget(tight):
    tight.restart()
    # Each is too small to wait for a turn, and is some twenty times larger once it is parsed.
    body = b'{"evidence":{"Coin":[' + b'{"a":[]},' * (BUDGET // 400) + b"{}]}}"
    with tight.growing_less_than(BUDGET + SPARE_BYTES, "16 bodies of JSON"):
        answers = in_parallel(lambda _: tight.post("/v1/models/coin/sample", data=body), range(16))
    assert {answer.status_code for answer in answers} - {503} == {422}
    assert refusal(tight.put("/v1/models/big?target=column0", data=training_set(BUDGET // 400))) == (
        413,
        "too_large",
    )


def wide_network(causes):
    names = [f"C{number}" for number in range(causes)]
    blocks = [f"variable {name} {{ type discrete [2] {{ true, false }}; }}" for name in [*names, "E"]]
    blocks += [f"probability ({name}) {{ table 0.5, 0.5; }}" for name in names]
    return "\n".join(
        ["network wide {}", *blocks, f"probability (E | {', '.join(names)}) {{ default 0.5, 0.5; }}"]
    )


def test_a_small_file_that_would_make_a_large_model_is_refused(tight):
    uploads = {
        "": wide_network(23),
        "?target=y&categorical=x": "x,y\n"
        + "".join(f"s{row % 9000},c{row % 2000}\n" for row in range(18_000)),
    }
    with tight.growing_less_than(BUDGET, "Small files"):
        for query, data in uploads.items():
            assert refusal(tight.put(f"/v1/models/large{query}", data=data)) == (413, "too_large")


def endless_fit():
    rng = random.Random(0)
    rows = [{f"g{row}_{row}": rng.random() < 0.5 for row in range(8)} for _ in range(200)]
    return {"rows": rows, "starts": 1000, "max_iterations": 100_000, "tolerance": 0}


@pytest.mark.parametrize(
    ("path", "body"),
    [("small/fit", endless_fit()), ("large/posterior", grid_cases(20, 3000))],
    ids=["fit", "kernel"],
)
def test_work_stops_when_its_client_goes_and_stores_nothing(shared, path, body):
    shared.store("small", grid(8))
    shared.store("large", grid(20))
    before = shared.abandoned()
    for client in [shared.sent("POST", f"/v1/models/{path}", body) for _ in range(2)]:
        client.close()
    eventually(lambda: shared.abandoned() == before + 2)
    assert len(shared.get("/v1/models/small/versions").json["versions"]) == 1
    assert (
        shared.post(
            "/v1/models/small/fit", json=endless_fit() | {"starts": 1, "max_iterations": 1}
        ).status_code
        == 201
    )
    shared.delete("/v1/models/small?all=true")


def test_a_client_that_only_closes_its_own_side_is_served(shared):
    with shared.database() as database:
        database.execute("BEGIN IMMEDIATE")
        client = shared.sent("PUT", "/v1/models/patient", coin(0.5))
        client.shutdown(socket.SHUT_WR)
        # The worker has seen the end, and asks whether anyone is there.
        assert client.recv(1, socket.MSG_PEEK) == b"H"
    with client, head_of(client) as answer:
        assert (answer.status, json.load(answer)["name"]) == (201, "patient")


def test_other_writes_go_on_while_two_fits_of_one_name_overlap(server):
    # Each runs to the time limit, so the one that ends last has to be made again on top of the other.
    running = server(kind=Measured, max_query_seconds=10 if LONG else 1.5)
    running.store("coin", coin(0.5))
    running.store("grid", grid(8))
    moves_between = 0
    with ThreadPoolExecutor(2) as threads:
        bodies = [endless_fit() | {"seed": seed} for seed in (1, 2)]
        fits = [threads.submit(running.post, "/v1/models/grid/fit", json=body) for body in bodies]
        wait(fits, return_when=FIRST_COMPLETED)
        while wait(fits, 0.05).not_done:
            assert running.put("/v1/models/coin/aliases/live", json={"version": 1}).status_code == 200
            moves_between += 1
    print(f"\n{moves_between} alias moves between the two answers")
    assert sorted(fit.result().json["version"] for fit in fits) == [2, 3]
    assert moves_between > 4
