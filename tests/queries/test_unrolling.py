"""Temporal documents, and the ordinary queries on their unrolled networks."""

import json
import random

import pytest

from tests.support.enumeration import Situation, distribution
from tests.support.temporal import RandomTemporal

STAYS = [[0.7, 0.3], [0.3, 0.7]]
HALF = [0.5, 0.5]


def chain(**fields):
    return {"name": "A", "table": HALF, "transition": {"previous": ["A"], "table": STAYS}} | fields


def network(*variables, **fields):
    return {"kind": "network", "variables": variables, **fields}


@pytest.mark.parametrize("seed", range(40))
def test_the_unrolled_network_matches_enumeration_and_exports_whole(service, seed):
    model = RandomTemporal(random.Random(seed))
    slices = model.most_slices(300)
    worlds = (oracle := model.unrolled(slices)).worlds(Situation())
    posteriors = service.store(model.document).ask("posterior", slices=slices)["posteriors"]
    assert posteriors.keys() == oracle.states.keys()
    for name, found in posteriors.items():
        assert found == pytest.approx({state: distribution(worlds, [name])[state,] for state in found})
    for tables in ("arrays", "rows"):
        export = service.client.get(f"/v1/models/m/export?tables={tables}")
        assert service.client.put("/v1/models/m", data=export.data).status_code == 200
    service.store(service.client.get(f"/v1/models/m/export?slices={slices}").data)
    assert service.ask("posterior")["posteriors"] == posteriors


def test_names_of_slices_work_wherever_a_name_does(service):
    client = service.example("weather").client
    # Russell and Norvig's second day.
    expected = pytest.approx(0.883357, abs=1e-6)
    assert (
        service.ask("probability", event="Rain[1]", given="Umbrella[0] and Umbrella[1]")["probability"]
        == expected
    )
    table = "Umbrella[0],Umbrella[1],Umbrella[6]\ntrue,true,\n"
    answer = client.post("/v1/models/m/posterior?targets=Rain[1]&slices=7", data=table).text.splitlines()
    assert (answer[0].split(",")[0], float(answer[1].split(",")[0])) == ("Rain[1]=true", expected)
    inputs = [{"name": f"Umbrella[{t}]", "datatype": "BYTES", "shape": [1], "data": ["true"]} for t in (0, 1)]
    body = {
        "inputs": inputs,
        "outputs": [{"name": "Rain[1]"}, {"name": "Rain[8]"}],
        "parameters": {"slices": 9},
    }
    assert client.post("/v2/models/m/infer", json=body).json["outputs"][0]["data"][0] == expected
    assert ["Rain[6]" in client.get(f"/v1/models/m/graph.svg?slices={n}").text for n in (6, 7)] == [
        False,
        True,
    ]
    assert len(service.ask("sample", slices=3)["samples"][0]) == 6
    assert service.ask("independence", x=["Rain[0]"], y=["Rain[7]"], conditioned_on=["Rain[3]"], slices=8)[
        "independent"
    ]


def test_a_summary_shows_the_model_as_it_was_written(service):
    summary = service.example("weather").client.get("/v1/models/m").json
    assert (summary["kind"], summary["slices"], summary["parameters"]) == ("network", 5, 5)
    assert [each.get("transition") for each in summary["variables"]] == [
        {"parents": [], "previous": ["Rain"]},
        None,
    ]


@pytest.mark.parametrize(
    "transition",
    [
        {"previous": ["A"], "noisy_or": {"causes": {"A": 1, "B": 1}}},
        {"noisy_or": {"causes": {"a[t-1]": 1, "B": 1}}},
        {"formula": "A or B"},
        {"formula": "'A[t-1]' = true or B"},
        {"previous": ["A"], "outcomes": [True, True, True, False]},
        {
            "previous": ["A"],
            "rows": [
                {"given": {"A": a, "B": b}, "probabilities": {"true": int(a or b)}}
                for a in (True, False)
                for b in (True, False)
            ],
        },
    ],
)
def test_a_transition_is_given_in_any_of_the_usual_ways(service, transition):
    service.store(
        network({"name": "A", "formula": "B", "transition": transition}, {"name": "B", "table": [0.1, 0.9]})
    )
    assert service.ask("probability", event="A[3]", slices=4)["probability"] == pytest.approx(1 - 0.9**4)


def test_decisions_and_utilities_repeat(service):
    guess = {"name": "Guess", "decision": True, "transition": {"previous": ["A"], "decision": True}}
    utilities = [
        {"name": "Right", "parents": ["A", "Guess"], "table": [1, 0, 0, 1], "weight": 10},
        {"name": "End", "parents": ["A"], "table": [4, 0], "time": "last"},
        {"name": "Fee", "table": [-3], "transition": {"previous": ["A"], "table": [-1, 0]}},
    ]
    service.store(network(chain(), guess, utilities=utilities, slices=3))
    assert service.ask("decide")["expected_utility"] == pytest.approx(5 + 2 * 7 + 2 - 3 - 2 * 0.5)
    assert service.ask("decide", slices=1)["expected_utility"] == pytest.approx(5 + 2 - 3)
    assert (
        service.client.put("/v1/models/m", data=service.client.get("/v1/models/m/export").data).status_code
        == 200
    )


def other(time, **fields):
    return {"name": "B", "table": HALF, "time": time} | fields


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ([chain(time="static"), other(None)], "can have no transition"),
        ([chain(transition={"previous": ["B"], "table": STAYS}), other("static")], "no previous value"),
        ([chain(), other("static", parents=["A"], table=STAYS)], "cannot depend on 'A'"),
        ([chain(), other("first"), {"name": "C", "parents": ["B"], "table": STAYS}], "after slice 0"),
        ([chain(), other("last"), {"name": "C", "parents": ["B"], "table": STAYS}], "cannot depend on 'B'"),
        ([chain(), other(None, name="A[2]")], "in a slice"),
        ([chain(), {"name": "B", "formula": "A[t-1]"}], "A[t-1]"),
        ([chain(transition={"previous": ["Z"], "table": STAYS})], "no variable 'Z'"),
        ([chain(transition={"previous": ["A"], "table": HALF})], "2 × 2"),
        ([chain(transition={"previous": ["A"]})], "no table"),
        ([chain(transition={"formula": "A and"})], "bad formula"),
        ([chain(transition={"previous": ["A"], "table": [[1, 0], [0, 0]]}, table=[1, 0])], "can occur"),
        (
            [chain(transition={"parents": ["B"], "table": STAYS}), other(None, parents=["A"], table=STAYS)],
            "cycle",
        ),
        ([other("static")], "No variable repeats"),
    ],
)
def test_a_faulty_document_is_refused_by_name(client, variables, words):
    answer = client.put("/v1/models/m", data=json.dumps(network(*variables))).json
    assert (answer["code"], words in answer["detail"]) == ("invalid_model", True), answer


def test_slices_are_refused_past_the_limit_or_without_time(service):
    assert (
        service.client.put("/v1/models/m", json=network(chain(), slices=10**12)).json["code"] == "too_large"
    )
    service.example("weather").refusal("posterior", "too_large", slices=10**12)
    service.refusal("posterior", "invalid_request", slices=0)
    assert "slices" in service.ask("posterior", cases=[{"slices": 2}])["results"][0]["error"]["detail"]
    assert (
        "transition"
        in service.example("burglary").refusal("posterior", "invalid_request", slices=2)["detail"]
    )


def test_a_horizon_too_long_to_decide_is_refused_at_its_first_policy(service):
    sign = {"name": "Sign", "parents": ["A"], "table": STAYS}
    guess = {"name": "Guess", "parents": ["Sign"], "decision": True}
    right = {"name": "Right", "parents": ["A", "Guess"], "table": [1, 0, 0, 1]}
    service.store(network(chain(), sign, guess, utilities=[right]))
    assert service.refusal("decide", "too_complex", slices=2000)["variable"] == "Guess[1999]"
    assert "'slices'" in service.refusal("posterior", "unknown_variable", targets=["A[2]"])["detail"]
