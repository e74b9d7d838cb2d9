"""POST /v1/columns tells what an upload of the same table would find."""

import gzip
import io

import polars as pl
import pytest

FRAME = pl.DataFrame(
    {
        "R&D, net": [966.38, 1800.5, None],
        "zip": ["01234", "99999", "01234"],
        "note": ["came back twice today", "never seen here before", "a very " + "long " * 20],
        "sold": ["yes", "no", "yes"],
    }
)


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        FRAME.write_csv().encode("utf-16"),
        gzip.compress(FRAME.write_csv(separator=";", decimal_comma=True).encode()),
        FRAME.write_ndjson().encode(),
        pytest.param(written(FRAME.write_parquet), marks=pytest.mark.slow),
    ],
    ids=["utf-16", "decimal commas", "jsonl", "parquet"],
)
def test_the_columns_are_those_that_training_finds(client, data):
    answer = client.post("/v1/columns", data=data).json
    amount, code, note, _ = answer["columns"]
    assert (answer["rows"], amount["range"], amount["missing"]) == (3, [966.38, 1800.5], 1)
    assert (code["examples"], code["distinct"]) == (["01234", "99999"], 2)
    assert len(note["examples"][-1]) == 60
    assert client.get("/v1/models").json["models"] == []
    expected = list(zip(FRAME.columns, ["numeric", "categorical", "text", "categorical"], strict=True))
    for columns in (answer["columns"], client.put("/v1/models/m?target=sold", data=data).json["variables"]):
        assert [(each["name"], each["type"]) for each in columns] == expected


def test_a_decimal_mark_in_doubt_gives_no_range_until_it_is_named(client):
    data = "x\ty\n1,200\ta\n3,4\tb\n5.6\ta\n"
    assert "range" not in client.post("/v1/columns", data=data).json["columns"][0]
    assert client.post("/v1/columns?decimal=comma", data=data).json["columns"][0]["range"] == [1.2, 3.4]


def test_an_arff_file_keeps_its_own_types(client):
    data = "@relation r\n@attribute n numeric\n@attribute c {1.5,2.5}\n@data\n1,1.5\n?,2.5\n"
    columns = client.post("/v1/columns", data=data).json["columns"]
    assert [(each["type"], each["missing"]) for each in columns] == [("numeric", 1), ("categorical", 0)]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("network x {}", "BIF"),
        ('{"kind": "network"}', "kind"),
        ("{}", "rows"),
    ],
)
def test_what_is_no_table_is_refused(client, data, words):
    answer = client.post("/v1/columns", data=data)
    assert answer.status_code in (400, 422) and words in answer.json["detail"]
