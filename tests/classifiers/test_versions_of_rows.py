import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from beliefd.data import chunks
from tests.formats.support import cells_of
from tests.support.http import Client

TYPES = {"numeric": ["size", "when"], "text": ["note"], "ignore": ["id"], "categorical": ["sky", "doors"]}


def mixed_rows(count, seed=0):
    rng = np.random.default_rng(seed)

    def maybe(value):
        return None if rng.random() < 0.1 else value

    return [
        {
            "id": f"row-{number}",
            "sky": maybe(f"s{rng.integers(2 + number // 20)}"),
            "doors": str(rng.choice(["2", "4", "NA", "more"][: 3 + (number > count / 2)])),
            "size": maybe(rng.normal()),
            "when": 1_700_000_000_000 + int(rng.integers(10**6)),
            "note": maybe(" ".join(f"w{word}" for word in rng.integers(5 + number, size=4))),
            "class": "c0" if not number else maybe(f"c{rng.integers(2 + number // 70)}"),
        }
        for number in range(count)
    ]


def as_csv(rows, names=None):
    output = io.StringIO()
    writer = csv.DictWriter(output, names or rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return output.getvalue()


def test_one_upload_and_ten_appends_give_the_same_model(each_api):
    rows = mixed_rows(330)
    whole = each_api.train(rows, **TYPES)
    expected = each_api.classify_all(rows[:20])
    each_api.train(rows[:30], **TYPES)
    for start in range(30, 330, 30):
        some = rows[start : start + 30]
        last = each_api.append(some if start % 60 else as_csv(some, list(reversed(rows[0]))))
    assert (last["digest"], last["version"]) == (whole["digest"], 12)
    assert each_api.classify_all(rows[:20]) == expected
    assert each_api.get("/rows")["rows"] == rows
    assert each_api.get("@3/rows")["rows"] == rows[:60]


def test_the_digest_covers_rows_that_no_count_shows(api):
    rows = mixed_rows(200)
    changed = [rows, [rows[0] | {"id": "other"}, *rows[1:]], [*rows[:-2], rows[-1], rows[-2]]]
    assert len({api.train(each, **TYPES)["digest"] for each in changed}) == 3


def test_exports_upload_again_as_the_same_model(api):
    rows = mixed_rows(60)
    rows[1] |= {"id": "=1+1", "note": 'say "hi",\nthen go', "sky": "@s"}
    rows[2] |= {"id": "'=kept"}
    digest = api.train(rows, **TYPES)["digest"]
    exported = api.get("/export", format="csv")
    assert [row["id"] for row in csv.DictReader(io.StringIO(exported))][1:3] == ["'=1+1", "''=kept"]
    assert api.put(exported, 200, target="class", **TYPES)["digest"] == digest
    attributes = {"doors": {"prior": {"more": 0.1, "4": 0.2, "2": 0.3, "NA": 0.4}}}
    api.train(rows, ignore=["id"], attributes=attributes, m=0.5, title="Mixed", description="All types")
    digest = api.append([{"sky": "S0", "class": "new"}], case="fold")["digest"]
    assert api.put(json.dumps(api.get("/export"), sort_keys=True), 200)["digest"] == digest


def test_rows_come_back_in_pages_across_chunks(api, monkeypatch):
    monkeypatch.setattr(chunks, "MAX_ROWS", 70)
    rows = mixed_rows(400)
    api.train(rows, **TYPES)
    page = api.get("/rows", limit=90)
    api.append(rows[:1])
    found = page["rows"]
    while page["next"]:
        page = api.client.get(page["next"]).json
        found += page["rows"]
    assert (found, page["total"]) == (rows, 400)
    assert api.get("/rows", offset=1000)["rows"] == []
    assert api.get("/rows", format="csv", offset=65, limit=10) == as_csv(rows[65:75]).replace("\r", "")
    assert api.get("@1/rows", headers={"Accept": "text/csv"}).count("\n") == 401


def test_a_chunk_of_the_first_storage_format_still_opens():
    chunk = (Path(__file__).parent / "chunk-format-1.arrow").read_bytes()
    table = chunks.unpack([chunk], ["sky", "size"])
    assert cells_of(table) == [(["sun", "rain", None][n % 3], f"{n}.5") for n in range(300)]


def test_a_bad_append_is_undone_by_building_on_its_base(each_api):
    rows = mixed_rows(50)
    each_api.train(rows[:30], **TYPES)
    each_api.append(rows[30:40])
    each_api.append(rows[40:], base=1)
    each_api.call("DELETE", "@1", "", 204)
    assert each_api.get("@2/rows")["rows"] == rows[:40]
    each_api.call("DELETE", "@2", "", 204)
    assert each_api.get("/rows")["rows"] == rows[:30] + rows[40:]


def test_a_row_can_be_erased_for_good(make_api, tmp_path):
    api = make_api(database=f"sqlite:///{tmp_path}/erase.db")
    rows = mixed_rows(30)
    secret = {"id": "zzsecret", "sky": "zzsecret", "note": "zzsecret", "class": "zzsecret"}
    expected = api.train(rows, **TYPES)["digest"]
    api.train([*rows[:9], secret, *rows[9:]], **TYPES)
    assert api.retrain(drop={"id": "zzsecret"})["digest"] == expected
    assert any(b"zzsecret" in path.read_bytes() for path in tmp_path.glob("erase.db*"))
    api.call("DELETE", "@2", "", 204)
    assert not any(b"zzsecret" in path.read_bytes() for path in tmp_path.glob("erase.db*"))


@pytest.mark.parametrize(
    ("drop", "left"),
    [
        ({"X": "U"}, [2, 4]),
        ({"x": "u", "class": "a"}, [2, 3, 4]),
        ({"n": [1.5, "3.50"]}, [2, 4]),
        ([{"x": None}, {"id": 1}], [2, 3]),
    ],
)
def test_drop_matches_values_as_evidence_does(api, drop, left):
    api.put("id,x,n,class\n1,u,1.5,a\n2,v,2.5,b\n3,u,3.5,b\n4,,,a\n", target="class", ignore="id")
    api.retrain(drop=drop)
    assert [int(row["id"]) for row in api.get("/rows")["rows"]] == left


@pytest.mark.parametrize("drop", [{}, "x", {"x": "w"}, {"y": "u"}, {"x": ["u", "v"]}, {"x": {"a": 1}}])
def test_a_drop_that_cannot_be_meant_changes_nothing(api, drop):
    api.put("x,class\nu,a\nv,b\n", target="class")
    api.retrain(422, drop=drop)
    assert api.get("")["version"] == 1


def test_retraining_equals_uploading_with_those_settings(api):
    rows = mixed_rows(60)
    changed = {"m": 3, "target": "sky", **TYPES, "numeric": ["size"], "ignore": ["id", "when"]}
    changed["categorical"] = ["doors", "class"]
    expected = api.train(rows, **changed)["digest"]
    api.train(rows, **TYPES)
    api.call("POST", "/retrain", "", 201, m=3)
    assert api.retrain(target="sky", ignore=["when"])["digest"] == expected
    assert api.retrain(200)["version"] == 4


def test_an_ignored_column_of_decimal_commas_can_become_numeric(api):
    api.put("x;class\n1,5;a\n2,25;b\n", target="class", ignore="x")
    api.retrain(numeric=["x"])
    assert [row["x"] for row in api.get("/rows")["rows"]] == [1.5, 2.25]


@pytest.mark.parametrize(
    ("values", "more", "setting"),
    [
        ([1, 2, 1], [2.5], "numeric"),
        ([1, 2, 1], list(range(30)), "numeric"),
        ([None, None], [0.5], "numeric"),
        (["ok", "ok"], [f"a longer remark number {n}" for n in range(9)], "text"),
        ([1.5, 2.5], ["tall"], "categorical"),
    ],
)
def test_an_append_that_outgrows_a_type_points_to_retrain(api, values, more, setting):
    api.train([{"x": value, "class": "a"} for value in values])
    rows = [{"x": value, "class": "b"} for value in more]
    detail = api.append(rows, 422)["detail"]
    assert "retrain" in detail
    assert f"{setting}=x" in detail
    api.retrain(**{setting: ["x"]})
    assert api.append(rows)["version"] == 3


def test_appended_booleans_are_the_states_yes_and_no(api):
    api.put("x,class\nYes,no\nNo,yes\n", target="class")
    api.append([{"x": True, "class": False}])
    assert api.get("/rows")["rows"][2] == {"x": "Yes", "class": "no"}
    assert api.evaluate({"rows": [{"x": False, "class": True}]})["accuracy"] == 1


def test_an_append_passes_over_an_unknown_column_only_when_told(api):
    api.put("x,class\nu,a\n", target="class")
    assert "ignore=note" in api.append("x,note,class\nv,hi,b\n", 422)["detail"]
    api.append("x,note,class\nv,hi,b\n", ignore="note")
    assert api.get("/rows")["rows"][1] == {"x": "v", "class": "b"}


def test_an_append_extends_declared_states_unless_they_have_a_prior(api):
    rows = [{"x": "u", "class": "a"}]
    api.train(rows, attributes={"x": {"states": ["u", "v"]}})
    [warning] = api.append([{"x": "w", "class": "b"}])["warnings"]
    assert "'w'" in warning
    assert api.states("x") == ["u", "v", "w"]
    api.train(rows, attributes={"x": {"prior": {"u": 0.5, "v": 0.5}}})
    assert "prior" in api.append([{"x": "w", "class": "b"}], 422)["detail"]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("", "empty"),
        ([], "no rows"),
        ("x,class", "curl -d"),
        ("x,classu,av,b", "curl -d"),
        ("class\na\n", "no column 'x'"),
        ("x\nu\n", "target"),
        ("x,class,extra\nu,a,1\n", "no column 'extra'"),
        ([{"x": "U", "class": "a"}], "case=fold"),
        ({"rows": [{"x": "u", "class": "a"}], "m": 3}, "unknown field 'm'"),
    ],
)
def test_a_bad_append_is_refused_by_cause(api, body, named):
    api.put("x,class\nu,a\nv,b\n", target="class")
    assert named in api.append(body, 422)["detail"]
    assert api.get("")["version"] == 1


def test_other_kinds_of_model_have_no_rows(api):
    api.put({"kind": "joint", "variables": [{"name": "A"}], "table": [0.5, 0.5]})
    problems = [api.get("/rows", 422), api.get("/counts", 422), api.retrain(422), api.append([{"A": 1}], 422)]
    assert all("not naive_bayes" in problem["detail"] for problem in problems)


def test_concurrent_appends_all_land_and_retries_land_once(server, database_url):
    running = server(workers=2, database=database_url)
    running.put("/v1/models/m?target=class&ignore=n", data=b"n,x,class\nfirst,u,a\n")

    def append(number):
        body = json.dumps({"rows": [{"n": number, "x": f"v{number % 3}", "class": "b"}]}).encode()
        return (
            Client(running.url)
            .post("/v1/models/m/rows", data=body, headers={"Idempotency-Key": f"k{number}"})
            .status_code
        )

    with ThreadPoolExecutor(8) as threads:
        statuses = list(threads.map(append, [number // 2 for number in range(40)]))
    assert sorted(statuses) == [200] * 20 + [201] * 20
    assert sorted(int(row["n"]) for row in running.get("/v1/models/m/rows").json["rows"][1:]) == list(
        range(20)
    )
    assert running.get("/v1/models/m/counts").json["classes"] == {"a": 1, "b": 20}


def test_null_puts_a_setting_back_to_its_default(api):
    rows = mixed_rows(30)
    plain = api.train(rows, **TYPES)["digest"]
    changed = api.retrain(m=7, case="fold", title="Days")["digest"]
    assert api.retrain(200)["digest"] == changed != plain
    assert api.retrain(m=None, case=None, title=None)["digest"] == plain


@pytest.mark.parametrize("structure", ["naive", "auto"])
def test_an_appended_number_joins_the_range_that_holds_it(api, structure):
    api.put("age,class\n" + "<30,a\n30-39,b\n40-49,a\n" * 4, target="class", structure=structure)
    answer = api.append("age;class\n37;b\n29,5;a\n40-49;b\n;b\n")
    assert "in line 2, '37' as '30-39'" in answer["warnings"][0]
    counts = api.get("/counts")["attributes"]["age"]["counts"]
    assert counts == {"a": {"<30": 5, "30-39": 0, "40-49": 4}, "b": {"<30": 0, "30-39": 5, "40-49": 1}}
    assert api.classify(age=35) == api.classify(age="30-39")
    assert api.put(api.get("/export"), 200)["digest"] == answer["digest"]
    assert api.append([{"age": 50, "class": "a"}])["variables"][0]["states"][-1] == "50"


def test_appended_numbers_may_come_with_a_new_range_and_with_gaps(api):
    api.put("age,class\n" + "20-29,a\n30-39,b\n" * 4, target="class")
    api.append("age,class\n45,a\n40-49,a\n37,b\nNA,b\n")
    counts = api.get("/counts")["attributes"]["age"]["counts"]
    assert counts == {"a": {"20-29": 4, "30-39": 0, "40-49": 2}, "b": {"20-29": 0, "30-39": 5, "40-49": 0}}
    assert api.classify(age=41) == api.classify(age="40-49")
