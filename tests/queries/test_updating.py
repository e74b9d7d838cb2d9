"""Networks that keep their rows, take more, and take their states from them."""

import json
import math
import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.queries.test_fit import PAIR, exported, fit, flat, tables
from tests.support.random_models import random_network

URL = "/v1/models/m"
RAIN = {
    "kind": "network",
    "variables": [
        {"name": "A", "table": [0.2, 0.8]},
        {"name": "B", "parents": ["A"], "table": [[0.9, 0.1], [0.1, 0.9]]},
    ],
}
ROWS = "A,B\n" + "true,true\n" * 6 + "true,false\n" * 2 + "false,true\n" + "false,false\n" * 3


def made(response, status=201):
    assert response.status_code == status, response.text
    return response.json


def add(service, data, parameters=""):
    return made(service.send(f"rows?{parameters}", data))


def edit(service, status=201, **fields):
    return made(service.client.patch(URL, json=fields), status)


def stored(service, ref=""):
    return made(service.client.get(f"{URL}{ref}/rows"), 200)["rows"]


def states(answer):
    return [each["states"] for each in answer["variables"]]


def test_ten_rows_join_a_thousand(service):
    fit(service.store(RAIN), "A,B\n" + "true,true\n" * 900 + "false,false\n" * 100)
    answer = add(service, "A,B\n" + "false,false\n" * 10)
    assert tables(service)["A"][0][0] == pytest.approx(900.5 / 1011)
    assert (answer["rows"], answer["fit"]["rows"], answer["warnings"]) == (1010, 1010, [])
    assert len(stored(service, "@2")) == 1000
    assert "1,010 rows" in fit(service, ROWS)["warnings"][-1]
    assert len(stored(service)) == 12


@pytest.mark.parametrize("seed", range(24))
def test_added_rows_give_the_fit_of_all_of_them(service, seed):
    rng = random.Random(seed)
    oracle = random_network(rng, most=5)
    rows = service.store(oracle.document).ask("sample", count=24, seed=seed)["samples"]
    lacking = rng.choice(list(oracle.states))
    if seed % 4 == 1:  # gaps in the second part alone
        rows[8:16] = [
            {name: state for name, state in row.items() if rng.random() < 0.7} for row in rows[8:16]
        ]
    if seed % 4 > 1 and len(oracle.states) > 1:  # hidden throughout, or at first
        for row in rows[: 24 if seed % 4 == 2 else 8]:
            del row[lacking]
    settings = rng.choice([{}, {"prior": "current", "strength": 5}, {"strength": 0, "seed": 3}])
    if seed % 3 == 0:
        rows, settings = [row | {"n": rng.choice([0, 1, 2.5, 7])} for row in rows], settings | {"weight": "n"}
    whole = made(service.send("fit", rows=rows, **settings))
    expected = tables(service)
    made(service.send("fit?base=1", rows=rows[:8], **settings))
    made(service.send("rows", rows=rows[8:16]))
    last = made(service.send("rows", rows=rows[16:]))
    assert tables(service) == expected
    assert last["log_likelihood"] == pytest.approx(whole["log_likelihood"])
    assert all(last[key] == whole[key] for key in ("digest", "rows", "method", "kept"))


@pytest.mark.parametrize("gap", ["", "true,,3\n"])
def test_counts_are_rows_repeated(service, gap):
    counted = "A,B,n\ntrue,true,6\ntrue,false,2\nfalse,true,1\nfalse,false,3\ntrue,no such state,0\n" + gap
    repeated = ROWS + "true,\n" * 3 * bool(gap)
    answer = fit(service.store(RAIN), counted, "weight=n")
    assert answer["digest"] == fit(service, repeated, "base=1")["digest"]
    own, other = (
        service.send(*each).json for each in (("evaluate?weight=n", counted), ("evaluate", repeated))
    )
    assert (own["rows"], own["log_likelihood"]) == (other["rows"], pytest.approx(other["log_likelihood"]))
    assert "line 2" in service.refusal("fit?weight=n", "invalid_request", "A,B,n\ntrue,true,-1\n")["detail"]
    service.refusal("fit?weight=A", "invalid_request", ROWS)


def test_complete_rows_do_not_read_the_stored_ones(service, monkeypatch):
    fit(service.store(RAIN), ROWS, "strength=0")
    monkeypatch.setattr("beliefd.store.chunks.Chunks.of", None)
    answer = add(service, ROWS)
    assert answer["fit"]["rows"] == 24  # though the tables, and so the digest, are as they were
    assert answer["log_likelihood"] == pytest.approx(
        2 * sum(count * math.log(count / 12) for count in (6, 2, 1, 3))
    )


def test_weights_may_come_later_and_ignored_columns_stay_out(service):
    fit(service.store(RAIN), "id,A,B\n1,true,true\n", "ignore=id&strength=0")
    add(service, "id,A,B,n\n2,false,true,3\n", "weight=n")
    assert "counts once" in add(service, "A,B\nfalse,true\n")["warnings"][0]
    assert [list(row.values()) for row in stored(service)] == [
        ["true", "true", 1],
        ["false", "true", 3],
        ["false", "true", 1],
    ]
    assert tables(service)["A"] == [[0.2, 0.8]]


def test_numbers_are_stored_raw_and_binned_again(service):
    def level(cut):
        return {"states": ["low", "high"], "intervals": [None, cut, None]}

    service.store(PAIR | {"variables": [{"name": "X", **level(2)}, {"name": "Y"}]})
    fit(service, "X;Y\n1,5;true\n1,250;true\n2,75;true\nhigh;true\n", "strength=0&decimal=comma")
    assert [row["X"] for row in stored(service)] == [1.5, 1.25, 2.75, "high"]
    edit(service, variables={"X": level(1.3)})
    add(service, "X,Y\n7,true\n")
    assert tables(service)["X"] == [[0.2, 0.8]]


def test_a_network_that_was_never_fitted(service):
    assert "prior=current" in service.store(RAIN).refusal("rows", "invalid_request", ROWS)["detail"]
    assert service.client.get(f"{URL}/rows").status_code == 422
    assert "fit" not in fit(service, ROWS, "keep_rows=false")
    service.refusal("rows", "invalid_request", ROWS)
    assert add(service.store(PAIR), ROWS)["fit"]["rows"] == 12


def test_an_export_has_the_digest_but_not_the_rows(service):
    answer, document = fit(service.store(RAIN), ROWS), exported(service)
    assert made(service.client.put(URL, json=document), 200)["fit"]["rows"] == 12
    copy = made(service.client.put("/v1/models/copy", json=document))
    assert (copy["digest"], "fit" in copy) == (answer["digest"], False)
    made(service.client.post("/v1/models/copy/posterior", json={}), 200)
    assert add(service, ROWS)["rows"] == 24
    assert "m@3" in made(service.client.put(URL, json=document))["warnings"][0]


@pytest.mark.parametrize("more", ["", "true,\n"])
def test_an_edited_row_is_left_alone_until_it_is_relearned(service, more):
    fit(service.store(PAIR), ROWS, "strength=0&tolerance=1e-14")
    row = {"given": {"A": False}, "probabilities": {"true": 0.05}}
    assert "will stay" in edit(service, variables={"B": {"rows": [row]}})["warnings"][0]
    assert edit(service, title="Lawn")["fit"]["edited"] == {"B": 1}
    answer = add(service, "A,B\ntrue,false\ntrue,false\nfalse,true\n" + more)
    assert "'B'" in answer["warnings"][0]
    assert (answer["title"], flat(tables(service)["B"])) == ("Lawn", pytest.approx([0.6, 0.4, 0.05, 0.95]))
    made(service.send("retrain", relearn=["b"]))
    assert flat(tables(service)["B"]) == pytest.approx([0.6, 0.4, 0.4, 0.6])


def test_rows_that_an_edit_rules_out_are_named(service):
    fit(service.store(PAIR), ROWS)
    edit(service, variables={"B": {"rows": [{"given": {"A": False}, "probabilities": {"true": 0}}]}})
    assert "stored row 9" in service.refusal("rows", "impossible_evidence", "A,B\ntrue,true\n")["detail"]
    made(service.send("retrain", drop={"A": False, "B": True}))
    assert (
        "line 3" in service.refusal("rows", "impossible_evidence", "A,B\ntrue,true\nfalse,true\n")["detail"]
    )
    edit(service, variables={"B": {"states": ["true", "dry"], "table": [[0.5, 0.5]] * 2}})
    assert "stored row 7" in service.refusal("rows", "unknown_state", "A,B\ntrue,true\n")["detail"]


def test_an_edited_structure_is_learned_from_the_stored_rows(service):
    fit(service.store(PAIR | {"variables": [{"name": "A"}, {"name": "B"}]}), ROWS, "strength=0")
    edit(
        service,
        structure_only=True,
        variables={"B": {"parents": ["A"], "table": None}, "C": {"parents": ["B"]}},
    )
    made(service.send("retrain"))
    assert tables(service)["B"] == [[0.75, 0.25], [0.25, 0.75]]
    edit(service, variables={"C": {"title": "Colour"}})
    assert states(add(service, "A,B,C\ntrue,true,red\ntrue,false,blue\n"))[2] == ["red", "blue"]
    edit(service, variables={"C": None})
    assert add(service, "A,B,C\ntrue,true,green\n")["method"] == "counting"
    assert stored(service)[-1]["C"] == "green"


def test_states_come_from_the_rows_and_grow(service):
    first, second = "A,B\nsun,1\nrain,2\nsun,NA\n", "A,B\nsnow,2.0\nsun,3\n"
    for opening in (first, first.replace("NA", "1")):
        whole = fit(service.store(PAIR), opening + second[4:])
        assert states(whole) == [["sun", "rain", "snow"], ["1", "2", "3"]]
        fit(service.store(PAIR), opening)
        grown = add(service, second)
        assert grown["digest"] == whole["digest"]
        assert "'snow'" in grown["warnings"][0]
    assert "swapped" in service.refusal("rows", "ambiguous_input", "A,B\n1,sun\n")["detail"]
    assert states(made(service.send("retrain", drop={"A": "snow"})))[0] == ["sun", "rain"]


def test_the_default_states_and_declared_ones_stay(service):
    assert service.store(PAIR).client.get(URL).json["variables"][0]["states_from_data"]
    made(service.client.put(URL, json=exported(service)), 200)
    fitted = fit(service, "A,B\nFALSE,true\nfalse,unknown\n")
    assert states(fitted) == [["true", "false"], ["true", "false", "unknown"]]
    assert "'unknown', first in line 3" in fitted["warnings"][0]
    service.refusal("rows", "unknown_state", "A,B\nflase,true\n")
    service.refusal("fit?base=1", "unknown_state", "A,B\nture,true\ntrue,true\n")
    for closed in (
        [{"name": "A", "states": ["true", "false"]}, {"name": "B"}],
        [{"name": "A"}, RAIN["variables"][1]],
    ):
        service.store(PAIR | {"variables": closed}).refusal("fit", "unknown_state", "A,B\nsun,true\n")


def test_doubtful_states_are_refused(service):
    service.store(PAIR)
    for cells, word in (("{}.5", "intervals"), ("p{}", "ids")):
        rows = "A\n" + "\n".join(map(cells.format, range(30)))
        assert word in service.refusal("fit", "ambiguous_input", rows)["detail"]
    service.refusal("fit", "ambiguous_input", "A\nAa\nAA\n")
    assert states(fit(service, "A\nAa\nAA\n", "case=fold"))[0] == ["Aa"]
    fit(service, "A\nAa\nAA\n", "case=keep&base=1")
    assert states(add(service, "A\naa\n"))[0] == ["Aa", "AA", "aa"]


def test_safeguards_and_concurrent_appends(each_client):
    client = each_client
    client.put(URL, json=RAIN)
    made(client.post(f"{URL}/fit?strength=0", data=ROWS))

    def append(key, path="rows", **headers):
        sender = client.application.test_client()
        return sender.post(
            f"{URL}/{path}", data="A,B\nfalse,false\n", headers={"Idempotency-Key": key, **headers}
        )

    with ThreadPoolExecutor(4) as pool:
        assert sorted(each.status_code for each in pool.map(append, "abcdabcd")) == [200] * 4 + [201] * 4
    assert json.loads(client.get(f"{URL}/export").text)["variables"][0]["table"] == [0.5, 0.5]
    assert append("e", **{"If-Match": '"2"'}).status_code == 412
    assert made(append("f", "rows?base=2", **{"If-Match": '"2"'}))["rows"] == 13


def test_deleting_versions_erases_their_rows(make_service, tmp_path):
    service = make_service(database=f"sqlite:///{tmp_path}/own.db").store(RAIN)
    fit(service, ROWS)
    add(service, ROWS)
    for version, rows in ((2, 24), (3, None)):
        service.client.delete(f"{URL}@{version}")
        with sqlite3.connect(tmp_path / "own.db") as database:
            assert database.execute("select sum(row_count) from chunks").fetchone() == (rows,)


def test_folds_of_a_network_leave_each_row_out(service):
    """With as many folds as cases, each is predicted by the counts of all the others."""
    counts = {(True, True): 6, (True, False): 2, (False, True): 1, (False, False): 3}

    def left_out(held, a, b):
        own = {key: count - (key == held) for key, count in counts.items()}
        with_a = own[a, True] + own[a, False]
        return (with_a + 0.5) / 12 * (own[a, b] + 0.25) / (with_a + 0.5)

    joint = sum(count * math.log(left_out(key, *key)) for key, count in counts.items())
    marginal = sum(
        count * math.log(left_out(key, True, key[1]) + left_out(key, False, key[1]))
        for key, count in counts.items()
    )
    frequencies = "id,A,B,n\n" + "".join(f"x,{a},{b},{count}\n" for (a, b), count in counts.items())
    for rows, parameters in ((ROWS, ""), (frequencies, "weight=n&ignore=id")):
        fit(service.store(PAIR), rows, parameters)
        assert service.ask("evaluate", folds=12)["log_likelihood"] == pytest.approx(joint)
        assert service.ask("evaluate", folds=12, target="A")["log_loss"] == pytest.approx(
            (marginal - joint) / 12
        )
        assert made(service.send("evaluate", rows), 200)["rows"] == 12


def test_folds_compare_two_structures(service):
    fit(service.store(PAIR), ROWS + ROWS[4:] * 9 + ",true\n")
    edit(service, structure_only=True, variables={"B": {"parents": [], "table": None}})
    made(service.send("retrain"))
    assert service.ask("evaluate", folds=4, against="2")["difference"]["log_likelihood"] < -5
    report = service.ask("evaluate", folds=4, against="2", target="A")
    assert (report["rows"], report["against"]["accuracy"]) == (120, 0.75)
    add(service, ROWS)
    assert "other rows" in service.refusal("evaluate", "invalid_request", folds=4, against="2")["detail"]
    assert "no stored rows" in service.store(RAIN).refusal("evaluate", "invalid_request", folds=2)["detail"]


def test_slow_folds_are_refused_by_their_pace_and_only_early(service, monkeypatch):
    fit(service.store(PAIR), ROWS)
    for ticks, status in (([0, 4, 4], 422), ([0, 2, 2, 9, 9, *[29] * 20], 200)):
        monkeypatch.setattr("beliefd.learning.evaluation.clock", iter(ticks).__next__)
        answer = made(service.send("evaluate", folds=10 if status == 422 else 3), status)
        assert status == 200 or (answer["estimate"], answer["budget"]["seconds"]) == ({"seconds": 40}, 30)


def test_a_row_of_totals_is_no_state(service):
    rows = "A,B,n\nsun,dry,8\nrain,wet,5\nsun,wet,2\nTotal,,15\n"
    assert "totals" in service.store(PAIR).refusal("fit?weight=n", "ambiguous_input", rows)["detail"]
    assert fit(service, rows, "weight=n&totals=drop")["rows"] == 15
    service.refusal("rows", "ambiguous_input", rows)
    assert made(service.send("evaluate?totals=drop", rows), 200)["rows"] == 15


def test_what_an_earlier_fit_learned_is_owned_up_to(service):
    def warnings():
        scored = service.ask("evaluate", folds=3)
        return scored["warnings"], made(service.send("retrain", drop={"A": False, "B": True}))["warnings"]

    fit(service.store(RAIN), ROWS)
    assert made(service.send("fit", ROWS), 200)["version"] == 2
    assert "already learned" not in str(warnings())
    fit(service, ROWS, "base=2&prior=current&strength=100")
    add(service, "A,B\ntrue,true\n")
    assert all("already learned" in str(each) for each in warnings())
    fit(service, ROWS, "base=1&strength=2")
    assert "already learned" not in str(warnings())


def test_dropping_rows_of_an_edited_network_says_that_its_arcs_stay(service):
    made(service.client.put(f"{URL}?kind=network", data=ROWS + ROWS[4:] * 5))
    edit(service, variables={"A": {"parents": [], "table": [0.5, 0.5]}})
    assert "keeps its arcs" in str(made(service.send("retrain", drop={"A": False, "B": True}))["warnings"])
    assert "afresh" in str(made(service.send("retrain", max_parents=2))["warnings"])


def test_an_append_whose_em_is_too_slow_blames_the_stored_rows(make_service, tmp_path):
    database = f"sqlite:///{tmp_path / 'shared.db'}"
    patient = make_service(database=database)
    fit(patient.store(RAIN), ROWS)
    hurried = make_service(database=database, query_seconds=1e-9)
    problem = hurried.refusal("rows", "too_complex", "A,B\n,true\n")
    assert "the 12 stored ones again" in problem["detail"]
    assert len(stored(patient)) == 12
