import gzip
import socket

import pytest
from flask_compress import Compress

from tests.support.samples import ask_coin, coin

try:
    from compression import zstd
except ImportError:
    from backports import zstd

URL = "/v1/models/coin"
GZIP = {"Accept-Encoding": "gzip"}
LARGE = [
    ("POST", f"{URL}/posterior", {"targets": ["Coin"], "cases": [{"evidence": {}}] * 2000}),
    ("POST", f"{URL}/sample?format=csv", {"count": 3000, "seed": 1}),
    ("GET", f"{URL}/export", None),
    ("GET", f"{URL}/export?format=bif", None),
    ("GET", "/openapi.yaml", None),
]


@pytest.fixture
def client(client):
    client.put(URL, json=coin(0.25, padding=300))
    return client


@pytest.mark.parametrize(("method", "path", "body"), LARGE)
def test_a_large_answer_is_the_same_but_far_smaller(client, method, path, body):
    plain = client.open(path, method=method, json=body, buffered=True)
    assert (plain.status_code, plain.content_encoding) == (200, None)
    for asked, coding in (("gzip, deflate, br", gzip), ("gzip, deflate, br, zstd", zstd)):
        packed = client.open(
            path, method=method, json=body, headers={"Accept-Encoding": asked}, buffered=True
        )
        assert coding.__name__.endswith(packed.content_encoding)
        assert coding.decompress(packed.data) == plain.data
        assert len(packed.data) < len(plain.data) / 4
        assert packed.headers["Vary"] == plain.headers["Vary"] == "Accept-Encoding"


@pytest.mark.parametrize("asked", ["identity", "gzip;q=0", "br", "identity, gzip;q=0.5", "?;q=x"])
def test_it_is_left_plain_for_a_client_that_does_not_want_it(client, asked):
    answer = client.get(f"{URL}/export", headers={"Accept-Encoding": asked})
    assert answer.content_encoding is None and answer.json["kind"] == "network"


@pytest.mark.parametrize(
    ("asked", "coding"),
    [("gzip;q=0, *", "zstd"), ("zstd;q=0, *", "gzip"), ("gzip; q=1, zstd;q=0", "gzip")],
)
def test_a_coding_that_is_refused_is_not_used(client, asked, coding):
    assert client.get(f"{URL}/export", headers={"Accept-Encoding": asked}).content_encoding == coding


def test_small_answers_and_files_are_left_alone(client):
    small = client.post(f"{URL}/posterior", json={"targets": ["Coin"]}, headers=GZIP)
    assert not {"Content-Encoding", "Vary"} & {*small.headers.keys()}
    with client.get("/docs/swagger-ui.css", headers=GZIP | {"Range": "bytes=0-99999"}) as part:
        assert (part.status_code, len(part.data)) == (206, 100_000)


def test_the_tag_of_a_compressed_answer_still_guards_a_write(client):
    exported = client.get(f"{URL}/export", headers=GZIP, buffered=True)
    assert exported.content_encoding == "gzip"
    guard = {"If-Match": exported.headers["ETag"]}
    assert [client.put(URL, json=coin(p), headers=guard).status_code for p in (0.5, 0.75)] == [201, 412]


def test_a_host_programs_own_flask_compress_works_and_nothing_is_compressed_twice(make_client):
    client = make_client()
    Compress(client.application)
    client.put(URL, json=coin(0.25, padding=300))
    answer = client.get(URL, headers=GZIP)
    assert gzip.decompress(answer.data) == client.get(URL).data
    assert client.post(f"{URL}/posterior", headers={"Accept-Encoding": "br"}).content_encoding == "br"


def test_readers_that_leave_a_compressed_stream_hold_nothing(server):
    running = server(max_memory_bytes=256 * 2**20)
    running.put(URL, json=coin(0.25, padding=30))
    path, body = f"{URL}/sample?format=csv", b'{"count": 200000, "seed": 1}'
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAccept-Encoding: gzip\r\nContent-Length: {len(body)}"
    # More than there are slots for queries, or room for streams.
    for _ in range(20):
        with socket.create_connection(("127.0.0.1", running.port)) as leaver:
            leaver.sendall(f"{head}\r\n\r\n".encode() + body)
            assert b" 200 " in leaver.makefile("rb").readline()
    whole = running.post(path, data=body, headers=GZIP)
    assert gzip.decompress(whole.data).count(b"\n") == 200_001
    assert ask_coin(running, "coin").status_code == 200
    assert "Traceback" not in running.log
