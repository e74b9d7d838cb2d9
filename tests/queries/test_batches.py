"""Cases in a list, and cases as the rows of a CSV."""

import csv
import io
import json
import math
import random
from unittest.mock import Mock
from urllib.parse import urlencode

import pytest

from beliefd.engine import requisite
from tests.support.enumeration import Situation, distribution
from tests.support.random_models import random_gates, random_network, random_situation

# P(Burglary | …), from the textbook.
JOHN, BOTH, NEITHER_KNOWN = 0.016283729946769937, 0.28417183536439294, 0.001
CALLS = "JohnCalls,MaryCalls\ntrue,\ntrue,true\n?,?\n"
FRUIT = "id,colour,weight,fruit\n1,red,1.0,apple\n2,red,3.0,apple\n3,yellow,4.0,pear\n4,red,8.0,pear\n"


def table(service, query, body):
    response = service.send(query, body)
    assert (response.status_code, response.mimetype) == (200, "text/csv"), response.text
    assert response.headers["Model-Version"] == "m@1"
    return list(csv.DictReader(io.StringIO(response.text)))


def numbers(rows, column):
    return [float(row[column]) for row in rows]


def test_a_bad_case_is_an_error_in_its_place(service):
    cases = [{}, {"evidence": {"MaryCalls": True}}, {"evidence": {"Mary": True}}, 7, {"targets": []}]
    cases += [{"evidence": {"JohnCalls": False}}, {"evidence": {"JohnCalls": True}}]
    service.example("burglary")
    results = service.ask("classify", target="Burglary", evidence={"JohnCalls": True}, cases=cases)["results"]
    assert [
        each["probabilities"]["true"] if "label" in each else each["error"]["code"] for each in results
    ] == [
        pytest.approx(JOHN),
        pytest.approx(BOTH),
        "unknown_variable",
        "invalid_request",
        "invalid_request",
        "impossible_evidence",
        pytest.approx(JOHN),
    ]


def test_too_many_cases_are_refused(make_service):
    make_service(cases=2).example("burglary").refusal("posterior", "too_large", cases=[{}] * 3)


def test_each_query_answers_a_csv_with_its_own_columns(service):
    service.example("burglary")
    rows = table(service, "posterior?targets=Burglary,Alarm", CALLS)
    assert list(rows[0]) == [
        "Burglary=true",
        "Burglary=false",
        "Alarm=true",
        "Alarm=false",
        "warnings",
        "error",
    ]
    assert numbers(rows, "Burglary=true") == pytest.approx([JOHN, BOTH, NEITHER_KNOWN])
    assert numbers(table(service, "probability?event=Burglary", CALLS), "probability") == pytest.approx(
        [JOHN, BOTH, NEITHER_KNOWN]
    )
    rows = table(service, "classify?target=Alarm&keep=MaryCalls", CALLS)
    assert [(row["MaryCalls"], row["label"]) for row in rows] == [
        ("", "false"),
        ("true", "true"),
        ("?", "false"),
    ]


@pytest.mark.parametrize("shared", ["given=JohnCalls", 'evidence={"JohnCalls":true}'])
def test_conditions_in_the_query_string_apply_to_every_row(service, shared):
    rows = table(
        service.example("burglary"), f"posterior?{shared}", "JohnCalls,MaryCalls\n?,true\ntrue,?\nfalse,?\n"
    )
    assert numbers(rows[:2], "Burglary=true") == pytest.approx([BOTH, JOHN])
    assert rows[2]["error"].startswith("impossible_evidence")


def test_a_bad_row_gets_an_error_and_no_numbers(service):
    body = "either,lung,tub\nyes,no,no\nyes,maybe,no\n" + "yes,yes,no\n" * 5 + "yes,no,no\n"
    rows = table(service.example("asia"), "classify?target=xray", body)
    assert [row["error"].partition(":")[0] for row in rows] == [
        "impossible_evidence",
        "unknown_state",
        *[""] * 5,
        "impossible_evidence",
    ]
    assert [(row["label"], row["xray=yes"]) for row in rows[:3]] == [("", ""), ("", ""), ("yes", "0.98")]


def test_a_column_that_names_no_variable_is_refused_unless_kept(service):
    body = "label,JohnCalls\n=cmd(),true\n"
    assert (
        "keep="
        in service.example("burglary").refusal("classify?target=Alarm", "unknown_variable", body)["detail"]
    )
    (row,) = table(service, "classify?target=Alarm&keep=label", body)
    assert (row["input_label"], row["label"]) == ("'=cmd()", "false")


@pytest.mark.parametrize(
    "body", ["JohnCalls,MaryCallstrue,true", "JohnCalls\n", "evidence=1", '{"evidence":']
)
def test_a_body_with_no_cases_is_refused(service, body):
    service.example("burglary").refusal("posterior", "malformed_body", body)


def test_a_classifier_takes_measurements_labels_ignored_columns_and_unseen_values(service):
    assert (
        service.client.put("/v1/models/m?target=fruit&ignore=id&numeric=weight", data=FRUIT).status_code
        == 201
    )
    apple = math.exp(-0.5 * (3.5 - 2) ** 2) / math.sqrt(2 * math.pi)
    pear = math.exp(-0.5 * (3.5 - 6) ** 2 / 4) / math.sqrt(8 * math.pi)
    expected = [0.75 * apple / (0.75 * apple + 0.5 * pear), apple / (apple + pear), 0.6]
    records = [
        {"id": 9, "colour": "red", "weight": 3.5, "fruit": "plum"},
        {"colour": "blue", "weight": "3.5"},
        {"colour": "red", "weight": "NA"},
        {"weight": "heavy"},
    ]
    results = service.ask("classify", cases=[{"evidence": record} for record in records])["results"]
    assert [each["probabilities"]["apple"] for each in results[:3]] == pytest.approx(expected)
    assert ["warnings" in each for each in results] == [False, True, False, False]
    assert results[3]["error"]["code"] == "invalid_request"

    rows = table(
        service, "classify", "ID;Colour;weight;fruit\n9;red;3,5;plum\n8;blue;3,5;\n7;red;NA;\n6;;heavy;\n"
    )
    assert numbers(rows[:3], "fruit=apple") == pytest.approx(expected)
    assert [(row["ID"], bool(row["warnings"]), bool(row["error"])) for row in rows] == [
        ("9", False, False),
        ("8", True, False),
        ("7", False, False),
        ("6", False, True),
    ]

    answer = service.ask("posterior", evidence={"weight": 3.5})
    assert (answer["evidence_probability"], answer["log_evidence_probability"]) == (
        None,
        pytest.approx(math.log((apple + pear) / 2)),
    )
    steps = service.ask("classify", evidence=records[0], steps=True)["steps"]["apple"]
    assert steps["likelihoods"] == pytest.approx({"colour": 0.75, "weight": apple})
    assert steps["score"] == pytest.approx(0.5 * 0.75 * apple)
    findings = service.ask(
        "explain", event="fruit = apple", evidence={"id": 1, "colour": "red", "weight": 3.5}
    )["findings"]
    assert {each["variable"]: each["probability_without"] for each in findings} == pytest.approx(
        {"colour": expected[1], "weight": 0.6}
    )
    assert "numeric" in service.refusal("posterior", "invalid_request", targets=["weight"])["detail"]


def test_a_large_batch_that_leaves_nothing_to_eliminate(service):
    body = "Burglary,Earthquake\n" + "true,false\n" * 5000
    rows = table(service.example("burglary"), "probability?event=Alarm", body)
    assert numbers(rows, "probability") == pytest.approx([0.94] * 5000)


def test_an_empty_row_cannot_shift_the_answers_below_it(service):
    service.example("burglary")
    body = "JohnCalls,MaryCalls\ntrue,\n{}\ntrue,true\n,\n"
    assert "Line 3" in service.refusal("posterior", "ambiguous_input", body.format(","))["detail"]
    for query, gap in (("posterior", "  "), ("posterior?keep=JohnCalls", ",")):
        assert numbers(table(service, query, body.format(gap)), "Burglary=true") == pytest.approx(
            [JOHN, BOTH]
        )


def test_rows_with_scattered_gaps_keep_their_own_answers(service):
    rows = [("true,true", BOTH), ("true,?", JOHN), ("?,?", NEITHER_KNOWN)]
    picked = random.Random(0).choices(rows, [6, 3, 1], k=300)
    body = "JohnCalls,MaryCalls\n" + "\n".join(row for row, _ in picked)
    answered = table(service.example("burglary"), "posterior?targets=Burglary", body)
    assert numbers(answered, "Burglary=true") == pytest.approx([chance for _, chance in picked])


def assert_as_enumerated(oracle, situation, target, shares, error):
    if worlds := oracle.worlds(situation):
        expected = distribution(worlds, [target])
        assert list(map(float, shares)) == pytest.approx([expected[each,] for each in oracle.states[target]])
    else:
        assert error.startswith("impossible_evidence")


@pytest.mark.slow
@pytest.mark.parametrize("words", [1, 16])
def test_rows_answered_from_the_targets_part_are_still_checked_to_be_possible(service, monkeypatch, words):
    for name, value in {"MIN_REST_SHARE": 0, "MIN_REST_WORK": 0, "MAX_WORDS": words}.items():
        monkeypatch.setattr(requisite, name, value)
    monkeypatch.setattr("beliefd.engine.batching.MAX_DISTINCT_SHARE", words > 1)
    for seed in range(words, words + 15):
        rng = random.Random(seed)
        oracle = random_network(rng) if seed % 8 else random_gates(rng)
        target, columns = rng.choice(oracle.names), rng.sample(oracle.names, (len(oracle.names) + 1) // 2)
        choices = [oracle.states[name] + [None] * (rng.random() < 0.3) for name in columns]
        kinds = [dict(zip(columns, map(rng.choice, choices), strict=True)) for _ in range(4)]
        cases, shared = rng.choices(kinds, k=70), random_situation(rng, oracle, ["given", "do"])
        options = {"do": json.dumps(shared.fields.get("do", {})), "given": shared.fields.get("given", "true")}
        body = "".join(f"{json.dumps(case)}\n" for case in cases)
        service.store(oracle.document)
        query = f"posterior?{urlencode({'targets': target, **options})}"
        answers = list(csv.reader(io.StringIO(service.send(query, body).text)))[1:]
        distinct = {(kinds.index(case), *row) for case, row in zip(cases, answers, strict=True)}
        for kind, *shares, _, error in distinct:
            situation = Situation(shared.fields | {"evidence": kinds[kind]}, shared.holds)
            assert_as_enumerated(oracle, situation, target, shares, error)


@pytest.mark.parametrize(("causes", "is_read_whole"), [(4, True), (13, False)])
def test_a_large_table_is_not_read_whole_to_check_the_few_rows_that_cases_pick(
    service, monkeypatch, causes, is_read_whole
):
    monkeypatch.setattr(requisite, "MIN_REST_WORK", 0)
    monkeypatch.setattr("beliefd.engine.batching.MAX_DISTINCT_SHARE", 0)
    monkeypatch.setattr(requisite, "find_possible", on_bits := Mock(wraps=requisite.find_possible))
    names, rng = [f"C{number}" for number in range(causes)], random.Random(0)
    variables = [{"name": name, "table": [[0.5, 0.5]]} for name in names]
    variables += [
        {"name": "All", "parents": names, "table": [[1, 0]] + [[0.5, 0.5]] * (2**causes - 1)},
        {"name": "Sign", "parents": ["C0"], "table": [[0.9, 0.1], [0.2, 0.8]]},
    ]
    cases = [["true"] * causes + ["false"]]
    cases += [[*rng.choices(["true", "false"], k=causes), "true"] for _ in range(999)]
    service.store({"kind": "network", "variables": variables})
    first, *rows = table(
        service, "posterior?targets=Sign", "\n".join(map(",".join, [[*names, "All"], *cases]))
    )
    assert first["error"].startswith("impossible_evidence")
    shares = [float(next(iter(row.values()))) for row in rows]
    assert shares == pytest.approx([0.9 if case[0] == "true" else 0.2 for case in cases[1:]])
    assert on_bits.called == is_read_whole


@pytest.mark.parametrize("light_cells", [1e6, 0.0])
def test_each_case_has_only_its_own_interventions(service, light_cells):
    service.client.application.services.budget.light_cells = light_cells
    for rng in map(random.Random, range(8)):
        oracle = random_network(rng, most=5)
        target = rng.choice(oracle.names)
        situations = [random_situation(rng, oracle, ["evidence", "do"]) for _ in range(12)]
        cases = [each.fields for each in situations]
        results = service.store(oracle.document).ask("posterior", targets=[target], cases=cases)["results"]
        for situation, result in zip(situations, results, strict=True):
            shares = result["posteriors"][target].values() if "posteriors" in result else ()
            assert_as_enumerated(oracle, situation, target, shares, result.get("error", {}).get("code", ""))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["link", "munin1"])
def test_a_table_and_a_list_agree_on_which_cases_of_a_large_network_are_possible(service, data_folder, name):
    file = (data_folder / "networks" / f"{name}.bif.gz").read_bytes()
    variables, rng = service.client.put("/v1/models/m", data=file).json["variables"], random.Random(0)
    worlds = list(csv.DictReader(io.StringIO(service.send("sample?format=csv", count=300, seed=0).text)))
    # Its parents separate the target from all else.
    above = {parent for each in variables for parent in each["parents"]}
    target = next(each for each in variables if each["name"] not in above)
    columns = [each for each in variables if each["name"] in target["parents"] or rng.random() < 0.3]
    cases = [
        {each["name"]: world[each["name"]] for each in columns if each is not target} for world in worlds
    ]
    for case in cases:
        case |= {
            each["name"]: rng.choice(each["states"]) for each in rng.sample(columns, 2) if each is not target
        }
    rows = table(service, f"posterior?targets={target['name']}", "\n".join(map(json.dumps, cases)))
    listed = service.ask("posterior", targets=[target["name"]], cases=[{"evidence": each} for each in cases])
    is_impossible = ["error" in result for result in listed["results"]]
    assert [bool(row["error"]) for row in rows] == is_impossible
    assert 10 < sum(is_impossible) < 290
