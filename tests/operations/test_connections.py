"""What happens on the wire, between real sockets and the real worker."""

import http.client
import json
import socket
import time
from contextlib import ExitStack, suppress

import pytest

from tests.support.http import Answer
from tests.support.needs import eventually
from tests.support.samples import ask_coin, coin, heads_of, refusal
from tests.support.server import PlainGunicorn

DOCUMENT = json.dumps(coin(0.25)).encode()
BODY_BYTES = 4 << 20


@pytest.fixture(scope="module")
def running(module_server):
    running = module_server(max_body_bytes=BODY_BYTES)
    running.put("/v1/models/coin", data=DOCUMENT)
    return running


@pytest.fixture
def connect():
    with ExitStack() as sockets:

        def open_and_send(server, data):
            client = sockets.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=15))
            client.sendall(data)
            return client

        yield open_and_send


def head(line, *fields):
    return "\r\n".join([f"{line} HTTP/1.1", "Host: localhost", *fields, "", ""]).encode()


def answer_on(client):
    response = http.client.HTTPResponse(client)
    response.begin()
    return Answer(response.status, response.headers, response.read())


def all_from(client):
    return b"".join(iter(lambda: client.recv(65536), b""))


def is_refusing(server):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", server.port)) != 0


def test_a_client_that_asks_first_is_told_to_go_on_at_once(running, connect):
    client = connect(
        running, head("PUT /v1/models/asked", f"Content-Length: {len(DOCUMENT)}", "Expect: 100-continue")
    )
    assert client.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    client.sendall(DOCUMENT)
    assert answer_on(client).status_code == 201


def test_a_client_that_asks_first_is_refused_before_it_has_sent_a_body_that_is_too_large(running, connect):
    client = connect(
        running, head("PUT /v1/models/x", f"Content-Length: {BODY_BYTES + 1}", "Expect: 100-continue")
    )
    answer = answer_on(client)
    assert (*refusal(answer), answer.headers["Connection"]) == (413, "too_large", "close")


def test_a_client_that_just_sends_too_much_still_gets_the_reason(running):
    padded = DOCUMENT.ljust(5 * BODY_BYTES)
    assert refusal(running.put("/v1/models/x", data=padded)) == (413, "too_large")
    assert refusal(running.put("/v1/models/x", data=iter([padded]))) == (413, "too_large")
    assert running.put("/v1/models/chunked", data=iter([DOCUMENT, b" " * 200_000])).status_code == 201


@pytest.fixture(scope="module", params=["beliefd serve", "sync", "gthread"])
def any_worker(request, running, module_server):
    if request.param == "beliefd serve":
        return running
    return module_server("--worker-class", request.param, kind=PlainGunicorn)


@pytest.mark.parametrize(
    ("framing", "body"),
    [
        (f"Content-Length: {len(DOCUMENT) + 10}", DOCUMENT),
        ("Content-Length: 1000000", DOCUMENT),
        ("Transfer-Encoding: chunked", b"%X\r\n%b\r\n" % (len(DOCUMENT), DOCUMENT)),
        ("Transfer-Encoding: chunked", b"%X\r\n%b\r\nnonsense\r\n" % (len(DOCUMENT), DOCUMENT)),
    ],
)
def test_an_upload_cut_off_stores_nothing_even_if_what_came_would_parse(any_worker, connect, framing, body):
    client = connect(any_worker, head("PUT /v1/models/cut", framing) + body)
    client.shutdown(socket.SHUT_WR)
    assert refusal(answer_on(client)) == (400, "malformed_body")
    assert any_worker.get("/v1/models/cut").status_code == 404


def test_pipelined_requests_are_answered_in_order_and_an_unread_body_is_no_request(running, connect):
    inner = head("DELETE /v1/models/coin?all=true")
    requests = [
        head("POST /nowhere", f"Content-Length: {len(inner)}") + inner,
        head("HEAD /v1/models/coin"),
        head("OPTIONS /v1/models/coin"),
        head("GET /healthz", "Connection: close"),
    ]
    answers = all_from(connect(running, b"".join(requests))).split(b"HTTP/1.1 ")[1:]
    assert [answer[:3] for answer in answers] == [b"404", b"200", b"204", b"200"]
    assert answers[1].endswith(b"\r\n\r\n")


def test_a_small_answer_arrives_in_one_piece_and_a_head_alone_is_not_held_back(running, connect):
    client = connect(running, b"")
    for line, ending in [("GET /healthz", b'{"status":"ok"}\n'), ("HEAD /healthz", b"\r\n\r\n")] * 20:
        client.sendall(head(line))
        assert client.recv(65536).endswith(ending)


def test_what_is_not_http_gets_a_problem_that_quotes_none_of_it(running, connect):
    answer = answer_on(connect(running, head("GET /", "Authorization Bearer my-own-key")))
    assert refusal(answer) == (400, "malformed_body")
    assert "my-own-key" not in answer.text + running.log


@pytest.mark.parametrize(
    "fields",
    [
        ("Content-Length: 2", "Content-Length: 3"),
        ("Content-Length: 2", "Transfer-Encoding: chunked"),
        ("Content-Length: -2",),
        ("Content-Length: +2",),
        ("Content-Length: " + "0" * 5000,),
        ("Transfer-Encoding: gzip",),
        ("Host: localhost",),
        ("Accept: a,", " b"),
    ],
    ids=lambda fields: " ".join(fields)[:50],
)
def test_a_request_that_could_be_read_two_ways_is_refused_and_ends_the_connection(running, connect, fields):
    client = connect(running, head("POST /v1/models/coin/posterior", *fields) + b"{}" + head("GET /healthz"))
    answers = all_from(client)
    assert answers.startswith(b"HTTP/1.1 400 ") and answers.count(b"HTTP/1.1 ") == 1


def test_a_length_beyond_all_reason_is_too_large_and_ends_the_connection(running, connect):
    asking = head("POST /v1/models/coin/posterior", "Content-Length: " + "9" * 30)
    answers = all_from(connect(running, asking + b"{}" + head("GET /healthz")))
    assert answers.startswith(b"HTTP/1.1 413 ") and answers.count(b"HTTP/1.1 ") == 1


@pytest.mark.parametrize(
    "opening",
    [head("GET /" + "x" * 9000), head("GET /", "X: " + "x" * 9000), head("GET /", *["X: x"] * 101)],
    ids=["URL", "header", "headers"],
)
def test_an_oversized_head_is_too_large(running, connect, opening):
    assert refusal(answer_on(connect(running, opening))) == (413, "too_large")


def test_a_head_that_never_ends_is_refused(running, connect):
    client = connect(running, b"GET / HTTP/1.1\r\nX: " + b"x" * 1_000_000)
    assert refusal(answer_on(client)) == (413, "too_large")


def test_chunks_with_a_trailer_may_come_a_byte_at_a_time_and_keep_the_connection(running, connect):
    client = connect(running, b"")
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    asking = head("POST /v1/models/coin/posterior", "Transfer-Encoding: chunked")
    for byte in asking + b"1\r\n{\r\n1\r\n}\r\n0\r\nChecksum: none\r\n\r":
        client.sendall(bytes([byte]))
        time.sleep(0.001)
    client.sendall(b"\n" + head("GET /healthz", "Connection: close"))
    assert all_from(client).count(b"HTTP/1.1 200 ") == 2


@pytest.mark.parametrize("target", ["/v1/models/coin%401", "http://localhost/v1/models/coin@1"])
def test_a_target_may_be_percent_encoded_or_a_whole_url(running, connect, target):
    assert answer_on(connect(running, head(f"GET {target}"))).json["version"] == 1


def test_a_query_string_may_hold_letters_as_curl_sends_them(running, connect):
    rows = "größe,x\na,b\n".encode()
    asking = head("PUT /v1/models/typed?target=größe", f"Content-Length: {len(rows)}") + rows
    assert answer_on(connect(running, asking)).json["target"] == "größe"
    assert answer_on(connect(running, asking.replace("ö".encode(), b"\xf6", 1))).status_code == 422


def test_http_1_0_keeps_its_connection_only_if_it_asks_to(running, connect):
    old = b"GET /healthz HTTP/1.0\r\n"
    client = connect(running, old + b"Connection: Keep-Alive\r\n\r\n" + (old + b"\r\n") * 2)
    assert all_from(client).count(b" 200 OK") == 2


STALLS = (b"", b"GET /healthz HT", head("POST /v1/models/coin/posterior", "Content-Length: 100") + b"{")


def test_queries_are_answered_while_slow_clients_hold_connections(running, connect):
    running.put("/v1/models/wide", json=coin(0.5, padding=200))
    unread = b'{"count": 20000}'
    for _ in range(20):
        asking = head("POST /v1/models/wide/sample?format=csv", f"Content-Length: {len(unread)}")
        connect(running, asking + unread).recv(1)
    stalled = [connect(running, opening) for opening in STALLS * 100]
    running.close()
    assert [heads_of(ask_coin(running, "coin")) for _ in range(50)] == pytest.approx([0.25] * 50)
    # They are all still waiting, so the answers did not depend on their being timed out.
    for client in stalled:
        client.setblocking(False)
        with pytest.raises(BlockingIOError):
            client.recv(1)


def test_stalled_and_trickling_clients_are_dropped_and_steady_ones_are_not(server, connect):
    running = server(client_seconds=1)
    half_head, half_body = (connect(running, opening) for opening in STALLS[1:])
    trickle = connect(running, b"GET /healthz HTTP/1.1\r\nX: ")
    steady = connect(
        running, head("PUT /v1/models/a", f"Content-Length: {len(DOCUMENT) + 25_000}") + DOCUMENT
    )
    for _ in range(25):
        time.sleep(0.1)
        steady.sendall(b" " * 1000)
        with suppress(OSError):
            trickle.sendall(b"x")
    assert answer_on(steady).status_code == 201
    assert all_from(half_head) == b""
    assert "stopped arriving" in answer_on(half_body).json["detail"]
    with pytest.raises(ConnectionError):
        trickle.sendall(b"x")


def test_clients_that_never_hang_up_and_never_read_are_dropped_and_delay_no_one(server, connect):
    running = server(client_seconds=1)
    running.put("/v1/models/wide", json=coin(0.5, padding=200))
    body = b'{"count": 20000}'
    deaf = connect(
        running, head("POST /v1/models/wide/sample?format=csv", f"Content-Length: {len(body)}") + body
    )
    # Gunicorn's own worker would wait 2 s for each of these, longer in all than a client here waits.
    for _ in range(20):
        assert answer_on(connect(running, head("GET /healthz", "Connection: close"))).status_code == 200
    assert running.stop() == 0
    assert not all_from(deaf).endswith(b"\r\n0\r\n\r\n")
    assert "traceback" not in running.log


def test_a_worker_with_no_connection_to_spare_drops_the_idle_ones(server, connect):
    running = server(connections=20)
    for opening in STALLS[:2] * 20:
        connect(running, opening)
    assert answer_on(connect(running, head("GET /healthz"))).status_code == 200


def test_sigterm_finishes_what_is_under_way_and_takes_nothing_new(server, connect):
    running = server(workers=2)
    idle = connect(running, head("GET /healthz"))
    assert answer_on(idle).status_code == 200
    busy = connect(running, head("PUT /v1/models/a", f"Content-Length: {len(DOCUMENT)}") + DOCUMENT[:9])
    running.process.terminate()

    eventually(lambda: is_refusing(running))
    busy.sendall(DOCUMENT[9:])
    answer = answer_on(busy)
    assert (answer.status_code, all_from(busy)) == (201, b"")
    assert running.process.wait(15) == 0
    assert '"status":201' in running.log and "Traceback" not in running.log
    assert not list(running.folder.glob("beliefd-metrics-*"))


def test_workers_do_not_outlive_a_killed_master(server, connect):
    running = server()
    idle = connect(running, head("GET /healthz"))
    assert answer_on(idle).status_code == 200
    running.process.kill()
    assert all_from(idle) == b""
    assert is_refusing(running)


@pytest.mark.slow
def test_a_stream_that_is_cut_does_not_pass_for_a_whole_one_in_http_1_0(server):
    """There an answer ends with its connection. It is what a plain nginx `proxy_pass` speaks."""
    running = server()
    table = b"a,b\n" + b"%s,p\n%s,q\n" % (b"x" * 150, b"y" * 150) * 35_000
    assert running.put("/v1/models/m?target=b", data=table).status_code == 201

    def read_rows(meanwhile):
        with socket.create_connection(("127.0.0.1", running.port), 30) as reader:
            reader.sendall(b"GET /v1/models/m/rows?format=csv HTTP/1.0\r\n\r\n")
            with reader.makefile("rb") as answer:
                assert b" 200 " in answer.readline()
                meanwhile()
                return answer.read().partition(b"\r\n\r\n")[2]

    assert read_rows(lambda: None).count(b"\n") == 70_001
    with pytest.raises(ConnectionResetError):
        read_rows(lambda: running.delete("/v1/models/m?all=true"))
    assert running.get("/readyz").status_code == 200
