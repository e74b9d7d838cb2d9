"""Appends are stored as deltas, and their chunks merged. Each version must still be just what it was."""

import random
from collections import Counter
from math import log

import pytest
from sqlalchemy import func, select

from beliefd.model import classifier_attributes
from beliefd.settings import Settings
from beliefd.startup import migrate_database
from beliefd.store.codecs import FORMAT
from beliefd.store.tables import chunks, contents, versions

URL = "/v1/models/m"
CLASSES = [f"c{number}" for number in range(12)]


def row(number):
    rng = random.Random(number)
    note = " ".join([f"w{rng.randrange(1500)}" for _ in range(30)] + [f"only{number}"])
    side = rng.choice(["left", "?", None, "=x", "é"])
    return {
        "note": note,
        "side": side,
        "size": rng.choice([None, rng.random()]),
        "label": CLASSES[number % 12],
    }


def upload(client, url, rows, **settings):
    attributes = {
        "note": {"type": "text"},
        "side": {"states": ["left", "?", "=x", "é"]},
        "size": {"type": "numeric"},
    }
    document = {"kind": "naive_bayes", "target": "label", "attributes": attributes, "rows": rows}
    answer = client.put(url, json=document | settings)
    assert answer.status_code in (200, 201), answer.text
    return answer.json["digest"]


def append(client, rows, query=""):
    answer = client.post(f"{URL}/rows{query}", json={"rows": rows})
    assert answer.status_code == 201, answer.text
    return answer.json["digest"]


def count_of(client, *conditions):
    with client.application.services.store.database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(contents).where(*conditions))


ROWS = [row(number) for number in range(130)]


def test_a_version_stays_whole_whichever_others_are_deleted(each_client, database_url, make_client):
    upload(each_client, URL, ROWS[:100])
    for each in ROWS[100:]:
        append(each_client, [each])
    append(each_client, ROWS[110:113], "?base=7")
    assert count_of(each_client, contents.c.base.is_(None)) == 1
    kept = {12: ROWS[:111], 31: ROWS, 32: ROWS[:106] + ROWS[110:113]}
    for number in random.Random(0).sample(range(1, 33), 32):
        if number not in kept:
            assert each_client.delete(f"{URL}@{number}").status_code == 204
    fresh = make_client(database_url)
    for number, rows in kept.items():
        counts = fresh.get(f"{URL}@{number}/counts").json
        assert fresh.get(f"{URL}@{number}/rows").json["rows"] == rows
        assert counts["model"]["digest"] == upload(each_client, "/v1/models/whole", rows)
        assert counts["attributes"] == each_client.get("/v1/models/whole/counts").json["attributes"]
    fresh.delete(f"{URL}?all=true")
    assert count_of(fresh, contents.c.name == "m") == 0


def test_no_delta_or_merged_chunk_outlives_the_versions_that_hold_an_erased_row(client):
    upload(client, URL, ROWS[:100])
    for each in ROWS[100:108]:
        append(client, [each])
    assert client.post(f"{URL}/retrain", json={"drop": {"note": ROWS[101]["note"]}}).json["version"] == 10
    append(client, [ROWS[120]], "?base=2")
    for number in range(1, 10):
        client.delete(f"{URL}@{number}")
    with client.application.services.store.database.reading() as connection:
        for column in (contents.c.version, chunks.c.added_by):
            assert set(connection.scalars(select(column))) <= {1, 2, 10, 11}


def test_a_start_erases_what_a_delete_through_the_first_release_left(each_client, database_url, make_client):
    def delete_as_it_did_and_start(*numbers):
        with each_client.application.services.store.database.writing() as connection:
            connection.execute(versions.delete().where(versions.c.version.in_(numbers)))
        migrate_database(Settings(database=database_url))

    upload(each_client, URL, ROWS[:100])
    for each in ROWS[100:103]:
        append(each_client, [each])
    # The second append is a delta against the upload, and the others are the base of nothing.
    delete_as_it_did_and_start(1, 2, 4)
    assert count_of(each_client) == count_of(each_client, contents.c.version.in_([1, 3])) == 2
    assert make_client(database_url).get(f"{URL}/rows").json["rows"] == ROWS[:102]
    delete_as_it_did_and_start(3)
    assert count_of(each_client) == 0


def test_a_delta_of_a_newer_format_is_refused_rather_than_misread(client, make_client):
    upload(client, URL, ROWS[:100])
    append(client, [ROWS[100]])
    database = client.application.services.store.database
    with database.writing() as connection:
        connection.execute(contents.update().filter_by(version=2).values(format=FORMAT + 1, arrays=b"new"))
    refused = make_client(str(database.url)).get(URL)
    assert refused.status_code == 503 and "newer release" in refused.json["detail"]


@pytest.mark.parametrize("shares_at_once", [1 << 20, 100])
@pytest.mark.parametrize("weights", [None, [1, 0, 3], [0.1, 2.5, 0]])
def test_words_held_without_zeros_score_as_plain_counting_does(client, monkeypatch, weights, shares_at_once):
    monkeypatch.setattr(classifier_attributes, "WORD_SHARES_AT_ONCE", shares_at_once)
    rows = [
        each | ({"n": weights[number % 5 % 3]} if weights else {}) for number, each in enumerate(ROWS * 2)
    ]
    settings = {"weight": "n"} if weights else {}
    upload(client, URL, rows[:200], **settings)
    assert append(client, rows[200:]) == upload(client, "/v1/models/whole", rows, **settings)
    bags, sizes = {label: Counter() for label in CLASSES}, Counter()
    for each in rows:
        sizes[each["label"]] += each.get("n", 1)
        for word in each["note"].split():
            bags[each["label"]][word] += each.get("n", 1)
    vocabulary = {word for bag in bags.values() for word in +bag}
    asked = [word for word in ROWS[5]["note"].split() * 2 if word in vocabulary]
    logs = {
        label: log(sizes[label])
        + sum(log((bag[word] + 1) / (bag.total() + len(vocabulary))) for word in asked)
        for label, bag in bags.items()
    }
    found = client.post(
        f"{URL}/posterior", json={"targets": ["label"], "evidence": {"note": " ".join(asked)}}
    ).json["posteriors"]["label"]
    for label in CLASSES:
        assert log(found[label] / found["c0"]) == pytest.approx(logs[label] - logs["c0"], abs=1e-9)
