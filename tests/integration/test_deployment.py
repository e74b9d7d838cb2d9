import gzip
import json
import threading
import time
from dataclasses import dataclass

import pytest

from beliefd.resources import EXAMPLES
from tests.support.http import Client
from tests.support.samples import (
    LONG,
    ask_coin,
    coin,
    heads_of,
    in_parallel,
    refusal,
    tagged_classifier,
    tagged_rows,
    tags_in,
)


def test_it_is_ready_and_gives_the_textbook_answer(api, new_name):
    assert [api.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]
    url = f"/v1/models/{new_name()}"
    assert api.put(url, data=gzip.compress((EXAMPLES / "burglary.json").read_bytes())).status_code == 201
    answer = api.post(f"{url}/posterior", json={"evidence": {"JohnCalls": True, "MaryCalls": True}})
    assert answer.json["posteriors"]["Burglary"]["true"] == pytest.approx(0.284172, abs=1e-6)
    assert api.get(url, headers={"X-Request-Id": "mine-1"}).headers["X-Request-Id"] == "mine-1"


def test_keys_are_enforced(deployment, api, new_name):
    if not deployment.read_key:
        pytest.skip("needs BELIEFD_TEST_READ_KEY")
    name, reader, stranger = new_name(), Client(deployment.url, deployment.read_key), Client(deployment.url)
    api.put(f"/v1/models/{name}", json=coin(0.25))
    assert heads_of(ask_coin(reader, name)) == pytest.approx(0.25)
    assert refusal(reader.delete(f"/v1/models/{name}@1")) == (403, "forbidden")
    assert refusal(ask_coin(stranger, name)) == (401, "unauthorized")
    reader.close()
    stranger.close()


def test_whatever_stands_in_front_has_our_limits(deployment, api, new_name):
    url = f"/v1/models/{new_name()}"
    size = deployment.body_bytes if LONG else min(deployment.body_bytes, 20 << 20)
    assert api.put(url, data=json.dumps(coin(0.5)).ljust(size)).status_code == 201
    announced = {"Content-Length": str(deployment.body_bytes + 1), "Expect": "100-continue"}
    assert refusal(api.put(url, headers=announced)) == (413, "too_large")
    api.close()  # What it sent next would be taken for the body that it announced.
    long_url = api.get(f"{url}?{'x' * 9000}")
    is_gunicorns = deployment.may_be_plain_gunicorn and long_url.status_code == 414
    assert is_gunicorns or refusal(long_url) == (413, "too_large")


def test_a_query_right_after_a_write_sees_it(api, new_name):
    name = new_name()
    for number in range(1, 11):
        api.put(f"/v1/models/{name}", json=coin(number / 16))
        api.put(f"/v1/models/{name}/aliases/live", json={"version": number})
        for answer in in_parallel(lambda ref: ask_coin(api, ref), [name, f"{name}@live"] * 3):
            assert (answer.json["model"]["version"], heads_of(answer)) == (number, pytest.approx(number / 16))


def test_twenty_uploads_at_once_get_twenty_versions(api, new_name):
    name = new_name()
    answers = in_parallel(lambda number: api.put(f"/v1/models/{name}", json=coin(number / 32)), range(20))
    versions = [answer.json["version"] for answer in answers]
    assert sorted(versions) == list(range(1, 21))
    stored = [heads_of(ask_coin(api, f"{name}@{version}")) for version in versions]
    assert stored == pytest.approx([number / 32 for number in range(20)])


def test_of_writers_that_saw_the_same_version_one_wins(api, new_name):
    url = f"/v1/models/{new_name()}"

    def race(headers, start):
        answers = in_parallel(
            lambda n: api.put(url, json=coin(n / 32), headers=headers), range(start, start + 8)
        )
        return sorted(answer.status_code for answer in answers)

    assert race({"If-None-Match": "*"}, 0) == [201] + [412] * 7
    assert race({"If-Match": api.get(url).headers["ETag"]}, 8) == [201] + [412] * 7


def test_concurrent_appends_each_land_once_even_when_sent_twice(api, new_name):
    name, tags = new_name(), [f"tag{number}" for number in range(10)]
    assert api.put(f"/v1/models/{name}", json=tagged_classifier()).status_code == 201

    def append(tag):
        body = {"rows": tagged_rows(tag)}
        return api.post(f"/v1/models/{name}/rows", json=body, headers={"Idempotency-Key": tag}).status_code

    assert sorted(in_parallel(append, tags * 2)) == [200] * 10 + [201] * 10
    assert sorted(tags_in(api, name)[2:]) == tags


@dataclass
class Acknowledged:
    """What the one writer of a model has been told so far. Each number only grows."""

    name: str
    latest: int = 0
    live: int = 0
    deleted: int = 0


def heads_at(version):
    return version % 997 / 997


def test_under_mixed_load_every_answer_is_right_and_none_is_stale(api, new_name):
    deadline, failed = time.monotonic() + (120 if LONG else 3), threading.Event()
    models = [Acknowledged(new_name()) for _ in range(2)]

    def write(model):
        url, number = f"/v1/models/{model.name}", model.latest + 1
        assert api.put(url, json=coin(heads_at(number))).json["version"] == number
        model.latest = number
        assert api.put(f"{url}/aliases/live", json={"version": number}).status_code == 200
        model.live = number
        if number > 1:
            assert api.delete(f"{url}@{number - 1}").status_code == 204
            model.deleted = number - 1

    def read(model):
        for suffix, floor in (("", model.latest), ("@live", model.live)):
            answer = ask_coin(api, model.name + suffix)
            assert answer.status_code == 200, answer.text
            assert answer.json["model"]["version"] >= floor
            assert heads_of(answer) == pytest.approx(heads_at(answer.json["model"]["version"]), abs=1e-12)
            assert api.get(f"/v1/models/{model.name}{suffix}").json["version"] >= floor
        assert refusal(ask_coin(api, f"{model.name}@{model.deleted}")) == (404, "not_found")

    def keep_doing(job):
        (step, model), rounds = job, 0
        try:
            while time.monotonic() < deadline and not failed.is_set():
                step(model)
                rounds += 1
        finally:
            failed.set()
        return rounds

    in_parallel(write, models)
    rounds = in_parallel(
        keep_doing, [(step, model) for model in models for step in (write, read, read, read)]
    )
    print("rounds of write, read, read, read:", rounds)
    assert min(rounds) > 1
