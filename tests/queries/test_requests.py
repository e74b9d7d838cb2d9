"""How requests name things, and what a bad one is told."""

import math
from itertools import product

import pytest

LEVELS = {
    "kind": "network",
    "variables": [
        {"name": "Level", "states": ["2", "1", "0.5"], "table": [0.5, 0.3, 0.2]},
        {"name": "Smoker", "states": ["no", "yes"], "table": [0.9, 0.1]},
        {"name": "Gene", "states": ["Aa", "aa", "Other"], "table": [0.6, 0.3, 0.1]},
    ],
}


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        ({"Level": 1}, 0.3),
        ({"Level": 2.0}, 0.5),
        ({" level ": "0.5"}, 0.2),
        ({"Level": [1, "2"]}, 0.8),
        ({"Smoker": True}, 0.1),
        ({"Smoker": "YES "}, 0.1),
        ({"Gene": "aa", "Smoker": None}, 0.3),
        ({"Gene": "other"}, 0.1),
    ],
)
def test_a_value_finds_its_state(service, evidence, expected):
    assert service.store(LEVELS).ask("posterior", evidence=evidence)["evidence_probability"] == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        ("Level >= 1", 0.8),
        ("Level<1 OR Smoker", 0.28),
        ("not Level = 1 and Smoker = true", 0.07),
        ("Smoker or Level = 1 and Gene = aa", 0.181),
        ("false -> false -> false", 1),
        ("Smoker -> false <-> Smoker", 0),
        ("Gene not in {Aa, 'Other'}", 0.3),
        ("¬Smoker ∧ Level ≠ 2", 0.45),
    ],
)
def test_a_proposition_binds_as_documented(service, event, expected):
    assert service.store(LEVELS).ask("probability", event=event)["probability"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("query", "fields", "code", "words"),
    [
        ("posterior", {"evidence": {"Levle": 1}}, "unknown_variable", "Did you mean 'Level'"),
        ("posterior", {"evidence": {"Level": 0}}, "unknown_state", "'2', '1', '0.5'"),
        ("posterior", {"evidence": {"Level": True}}, "unknown_state", "'true'"),
        ("posterior", {"evidence": {"Gene": "AA"}}, "unknown_state", "'Aa', 'aa'"),
        ("posterior", {"evidence": {"Gene": []}}, "invalid_request", "empty"),
        ("posterior", {"evidence": {"Gene": {"aa": 1}}}, "invalid_request", "likelihood"),
        ("posterior", {"evidence": {"Gene": [["aa"]]}}, "invalid_request", "a list"),
        ("posterior", {"evidence": {"Smoker": "no", "smoker": "yes"}}, "invalid_request", "'Smoker'"),
        (
            "posterior",
            {"evidence": {"Smoker": "no"}, "do": {"Smoker": "yes"}},
            "impossible_evidence",
            "'Smoker'",
        ),
        ("posterior", {"evidense": {}}, "invalid_request", "Did you mean 'evidence'"),
        ("posterior", {"evidence": ["Smoker"]}, "invalid_request", "evidence"),
        ("posterior", {"targets": "Smoker"}, "invalid_request", "targets"),
        ("posterior", {"likelihood": {"Smoker": {"no": 1}}}, "invalid_request", "none for 'yes'"),
        ("posterior", {"likelihood": {"Smoker": {"no": 1, "yes": -1}}}, "invalid_request", "0 or more"),
        ("posterior", {"likelihood": {"Smoker": {"no": 0, "yes": 0}}}, "impossible_evidence", "'Smoker'"),
        ("posterior", {"seed": 1}, "invalid_request", "sampling"),
        ("posterior", {"cases": {}}, "invalid_request", "list"),
        ("probability", {}, "invalid_request", "event"),
        ("probability", {"event": "Smoker and (Level"}, "invalid_request", "column 18"),
        ("probability", {"event": "Smoker and Gene"}, "invalid_request", "column 12"),
        ("probability", {"event": "Gene > 1"}, "invalid_request", "numbers"),
        ("probability", {"event": "(" * 101 + "Smoker" + ")" * 101}, "too_large", "100"),
        ("probability", {"event": " or ".join(["Smoker"] * 10_001)}, "too_large", "10,000"),
        ("probability", {"event": "Smoker", "given": "false"}, "impossible_evidence", "probability 0"),
        ("classify", {}, "invalid_request", "target"),
        ("joint", {"variables": ["Gene"], "conditioned_on": ["gene"]}, "invalid_request", "both"),
        ("independence", {"x": ["Gene"], "y": ["Level"], "evidence": {}}, "invalid_request", "evidence"),
        ("sample", {"count": 10**7}, "too_large", "1,000,000"),
        ("next-observation", {"target": "Gene", "costs": {"Level": -1}}, "invalid_request", "0 or more"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_request_is_told_its_cause(service, query, fields, code, words):
    assert words in service.store(LEVELS).refusal(query, code, **fields)["detail"]


def test_a_proposition_at_the_limits_is_answered(service):
    service.store(LEVELS)
    deep = "Smoker"
    for _ in range(100):
        deep = f"(Level = 7 <-> {deep} or Gene = aa and Level = 1 -> Smoker)".replace("Level = 7", "true")
    assert service.ask("probability", event=deep)["probability"] == pytest.approx(
        service.ask("probability", event="Smoker or not (Gene = aa and Level = 1) and false")["probability"]
    )
    long = " or ".join(["Smoker and Level = 1"] * 5000)
    assert service.ask("probability", event=long)["probability"] == pytest.approx(0.03)


def test_an_intervention_has_no_meaning_on_a_joint_table(service):
    assert (
        "joint table"
        in service.example("dentist").refusal("posterior", "invalid_request", do={"Catch": True})["detail"]
    )


def test_a_joint_answer_past_the_limit_is_refused(make_service):
    assert "18 rows" in make_service(answer_rows=17).store(LEVELS).refusal("joint", "too_large")["detail"]


def test_a_tie_goes_to_the_first_state(service):
    service.store(
        {"kind": "joint", "variables": [{"name": "A"}, {"name": "B"}], "table": [0.3, 0.2, 0.1 + 0.2, 0.2]}
    )
    assert service.ask("classify", target="A", evidence={"B": True})["label"] == "true"


def test_costs_rank_by_information_for_each_unit(service):
    service.example("burglary")
    assert service.ask("next-observation", target="Burglary", costs=None)["ranking"][0]["variable"] == "Alarm"
    ranking = service.ask("next-observation", target="Burglary", costs={"Alarm": 50})["ranking"]
    assert [each["variable"] for each in ranking] == ["MaryCalls", "JohnCalls", "Alarm", "Earthquake"]


def test_a_seed_gives_the_same_samples_as_json_and_as_csv(service):
    samples = service.example("burglary").ask("sample", count=50, seed=7, evidence={"MaryCalls": True})[
        "samples"
    ]
    response = service.send("sample?format=csv", count=50, seed=7, evidence={"MaryCalls": True})
    header, *lines = (line.split(",") for line in response.text.splitlines())
    assert [dict(zip(header, line, strict=True)) for line in lines] == samples
    assert response.headers["Model-Version"] == "m@1"


@pytest.mark.parametrize(
    ("numbers", "code"),
    [
        ({"prior": 0.5, "likelihood": 0.8, "marginal": 0.3}, "invalid_request"),
        ({"prior": 0.5, "likelihood": 0.2, "marginal": 0.7}, "invalid_request"),
        ({"prior": 0.5, "likelihood": 0.2, "marginal": 0.3, "likelihood_otherwise": 0.9}, "invalid_request"),
        ({"prior": 1.5, "likelihood": 0.2, "marginal": 0.3}, "invalid_request"),
        ({"prior": 0.5, "likelihood": 0.2}, "invalid_request"),
        ({"prior": 0.5, "likelihood": 0, "likelihood_otherwise": 0}, "impossible_evidence"),
    ],
)
def test_bayes_rule_refuses_numbers_that_no_distribution_has(client, numbers, code):
    assert client.post("/v1/bayes-rule", json=numbers).json["code"] == code


def test_a_long_joint_keeps_odd_names_and_the_order_of_its_rows(service):
    states, chances = ["100%", '%b "é",', "\\%%"], [0.25, 0.75, 0]
    names = [f'%s{number}"' for number in range(6)]
    service.store(
        {
            "kind": "network",
            "variables": [{"name": each, "states": states, "table": chances} for each in names],
        }
    )
    rows = service.ask("joint", conditioned_on=names[:2])["rows"]
    for row, places in zip(rows, product(range(3), repeat=6), strict=True):
        pairs = [(name, states[place]) for name, place in zip(names, places, strict=True)]
        share = None if 2 in places[:2] else pytest.approx(math.prod(chances[each] for each in places[2:]))
        assert row == {"given": dict(pairs[:2]), "assignment": dict(pairs[2:]), "probability": share}
