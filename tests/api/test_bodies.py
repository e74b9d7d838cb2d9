import gc
import gzip
import io
import json
import tracemalloc

import pytest

from beliefd.budget import Part, Share
from tests.support.samples import coin, refusal

URL = "/v1/models/coin"
DOCUMENT = json.dumps(coin(0.25)).encode()


def form(*files, **fields):
    return {"data": {**{f"file{n}": (io.BytesIO(data), "f") for n, data in enumerate(files)}, **fields}}


def test_a_model_is_the_same_however_it_is_wrapped(client):
    assert client.put(URL, data=DOCUMENT).status_code == 201
    wrappings = [
        {"data": DOCUMENT, "content_type": "application/x-www-form-urlencoded"},
        {"data": DOCUMENT, "content_type": "text/csv"},
        {"data": gzip.compress(DOCUMENT)},
        {"data": gzip.compress(DOCUMENT), "headers": {"Content-Encoding": "gzip"}},
        {"data": gzip.compress(DOCUMENT[:20]) + gzip.compress(DOCUMENT[20:])},
        form(DOCUMENT),
        form(gzip.compress(DOCUMENT)),
    ]
    assert [client.put(URL, **wrapping).status_code for wrapping in wrappings] == [200] * len(wrappings)


CUT_OFF_FORM = b'--x\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n\r\n' + DOCUMENT


@pytest.mark.parametrize(
    "wrapping",
    [
        {"data": b""},
        {"data": gzip.compress(DOCUMENT, mtime=0)[:-4]},
        {"data": b"\x1f\x8bnot gzip at all"},
        {"data": DOCUMENT, "headers": {"Content-Encoding": "br"}},
        {"data": CUT_OFF_FORM, "content_type": "multipart/form-data; boundary=x"},
        {"data": CUT_OFF_FORM, "content_type": "multipart/form-data"},
        {"data": DOCUMENT, "environ_overrides": {"CONTENT_LENGTH": str(len(DOCUMENT) + 1)}},
    ],
)
def test_a_damaged_body_stores_nothing(client, wrapping):
    assert refusal(client.put(URL, **wrapping)) == (400, "malformed_body")
    assert client.get(URL).status_code == 404


def test_other_parts_of_a_form_are_refused_rather_than_ignored(client):
    assert refusal(client.put(URL, **form(DOCUMENT, DOCUMENT))) == (422, "invalid_request")
    assert "query string" in client.put(URL, **form(DOCUMENT, normalize="true")).json["detail"]


def test_the_limit_holds_to_the_byte_before_and_after_gunzip(make_client):
    client = make_client(body_bytes=1000)
    for pack in (bytes, gzip.compress):
        assert client.put(URL, data=pack(DOCUMENT.ljust(1000))).status_code in (200, 201)
        assert refusal(client.put(URL, data=pack(DOCUMENT.ljust(1001)))) == (413, "too_large")


def test_large_bodies_wait_their_turn_and_give_their_memory_back(make_client):
    client = make_client(body_bytes=1 << 20)
    large = DOCUMENT.ljust(1 << 20)
    assert {client.put(URL, data=large).status_code for _ in range(70)} == {200, 201}
    budget = client.application.services.budget
    assert budget.nbytes == 0
    Share(budget).hold(Part.BODY, budget.limits.memory_bytes // 2)
    answer = client.put(URL, data=large)
    assert refusal(answer) == (503, "unavailable")
    assert answer.headers["Retry-After"] == "1"
    assert client.put(URL, data=DOCUMENT).status_code == 200


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_saves_it_is_read(client, encoding):
    client.put(URL, data=DOCUMENT)
    assert client.put(f"{URL}/aliases/live", data='{"version": 1}'.encode(encoding)).status_code == 200


def test_bad_json_is_refused_with_its_place(client):
    answer = client.put(f"{URL}/aliases/live", data='{\n"version": }')
    assert refusal(answer) == (400, "malformed_body")
    assert "line 2" in answer.json["detail"]
    assert refusal(client.put(f"{URL}/aliases/live", data="[1]")) == (422, "invalid_request")
    assert refusal(client.put(f"{URL}/aliases/live", data="[" * 100_000)) == (400, "malformed_body")


@pytest.mark.parametrize(
    ("method", "path", "opening", "status"),
    [
        ("PUT", URL, b"network x { } variable", 422),
        ("PUT", URL, b'{"kind": "network", "variables": 3}', 422),
        ("POST", "/v1/models/absent/posterior", b"{}", 404),
        ("POST", f"{URL}/posterior", b'{"unknown": 1}', 422),
        ("POST", f"{URL}/posterior", b'{"cases": [{}, {"unknown": 1}, {"evidence": {"unknown": 1}}]}', 200),
    ],
)
def test_a_faulty_body_is_freed_without_waiting_for_a_collection(client, method, path, opening, status):
    body = opening.ljust(400_000)
    client.put(URL, data=DOCUMENT)
    assert client.open(path, method=method, data=body).status_code == status
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(5):
            # Gzipped, so that the test client's own copies are small.
            client.open(path, method=method, data=gzip.compress(body))
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert held < len(body)


def test_an_empty_file_of_cases_is_called_empty(client):
    client.put("/v1/models/coin", json=coin(0.25))
    answer = client.post("/v1/models/coin/posterior?targets=Coin", data=b"")
    assert refusal(answer) == (422, "invalid_request")
    assert "body is empty" in answer.json["detail"]


def test_a_query_with_more_values_than_fit_in_memory_is_refused_unread(make_client):
    client = make_client(memory_bytes=64 << 20, cases=10_000_000)
    client.put(URL, data=DOCUMENT)
    answer = client.post(f"{URL}/posterior", data=b'{"cases": [' + b"[]," * 2_000_000 + b"[]]}")
    assert answer.status_code == 413 and "memory" in answer.json["detail"]
