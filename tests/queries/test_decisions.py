"""Decisions against a search over every strategy, and against published answers."""

import csv
import io
import random
from contextlib import suppress

import pytest

from beliefd.engine.strategy import Strategy
from tests.support.enumeration import Situation, chance, distribution, total
from tests.support.random_models import random_model, random_proposition, random_situation
from tests.support.samples import LONG
from tests.support.strategies import DiagramOracle, TooManyStrategies, random_diagram

SEEDS = range(3000 if LONG else 150)


def answerable(service):
    """Stored random diagrams, each with conditions that it takes, its answer and the decisions made."""
    budget = service.client.application.services.budget
    light_cells = budget.light_cells
    for seed in SEEDS:
        oracle = random_diagram(rng := random.Random(seed))
        # With no memory for light work, a stage is solved step by step from Python.
        budget.light_cells = light_cells if seed % 3 else 0.0
        service.store(oracle.document)
        for situation in (Situation(), *(random_situation(rng, oracle) for _ in range(3))):
            answer = service.send("decide", policies=True, steps=True, **situation.fields).json
            if answer.get("code") == "invalid_request":
                follower, decision = answer["variable"], answer["decision"]
                assert decision in {follower} | oracle.ancestors(follower, situation.fields.get("do", ())), (
                    seed
                )
            elif answer.get("code") == "impossible_evidence":
                assert not oracle.worlds(situation), seed
            else:
                yield oracle, situation, answer, set(oracle.decisions) - answer["policies"].keys()


def close_to(expected, oracle):
    largest = max(abs(payoff) for each in oracle.document["utilities"] for payoff in each["table"])
    return pytest.approx(float(expected), rel=1e-12, abs=1e-13 * largest)


def test_random_diagrams_match_a_search_over_all_strategies(service):
    searched = 0
    for oracle, situation, answer, made in answerable(service):
        worlds = oracle.following(situation, answer["policies"])
        assert answer["expected_utility"] == close_to(oracle.mean_payoff(worlds), oracle)
        for name, shares in service.ask("posterior", **situation.fields)["posteriors"].items():
            expected = distribution(worlds, [name])
            assert shares == pytest.approx({state: expected[state,] for state in shares}, abs=1e-12)
        first = next((name for name in oracle.decisions if name not in made), None)
        assert answer["decision"] == first
        for choice, utility in answer["options"].items():
            terms = [term["probability"] * term["payoff"] for term in answer["steps"][choice]]
            assert sum(terms) == close_to(utility, oracle)
        with suppress(TooManyStrategies):
            assert answer["expected_utility"] == close_to(oracle.best(situation, made), oracle)
            for choice, utility in answer["options"].items():
                forced = situation.fields | {"do": situation.fields.get("do", {}) | {first: choice}}
                expected = oracle.best(Situation(forced, situation.holds), made | {first})
                assert utility == close_to(expected, oracle)
            searched += 1
        if first is not None:
            assert answer["options"][answer["best"]] == close_to(max(answer["options"].values()), oracle)
    assert searched > len(SEEDS)


def test_the_value_of_information_matches_that_search(service):
    gains = 0
    for oracle, situation, answer, made in answerable(service):
        if answer["decision"] is None:
            continue
        for entry in service.ask("value-of-information", **situation.fields)["ranking"]:
            with suppress(TooManyStrategies):
                gain = oracle.best(situation, made, [entry["variable"]]) - oracle.best(situation, made)
                assert entry["value"] == close_to(gain, oracle)
                gains += gain > 0
    assert gains > len(SEEDS) / 20


def test_actions_on_any_model_match_enumeration(service):
    for seed in range(80):
        rng, oracle = random_model(seed)
        situation = random_situation(rng, oracle)
        if not (worlds := oracle.worlds(situation)):
            continue
        events = dict(
            [("true", lambda world: True), *(random_proposition(rng, oracle.states) for _ in range(3))]
        )
        actions = {name: {text: rng.randint(-9, 9) for text in rng.sample(list(events), 2)} for name in "abc"}

        def options(worlds, actions=actions, events=events):
            return {
                name: sum(pay * chance(worlds, events[text]) for text, pay in own.items())
                for name, own in actions.items()
            }

        answer = service.store(oracle.document).ask("decide", actions=actions, **situation.fields)
        assert answer["options"] == pytest.approx(options(worlds), abs=1e-10)
        best = max(options(worlds).values())
        assert (
            answer["options"][answer["best"]] == answer["expected_utility"] == pytest.approx(best, abs=1e-10)
        )
        for entry in service.ask("value-of-information", actions=actions, **situation.fields)["ranking"]:
            name = entry["variable"]
            parts = [[each for each in worlds if each[0][name] == state] for state in oracle.states[name]]
            informed = sum(total(part) * max(options(part).values()) for part in parts if part) / total(
                worlds
            )
            assert entry["value"] == pytest.approx(informed - best, abs=1e-10)


def test_the_wildcatter_has_its_published_answers(service):
    answer = service.example("wildcatter").ask("decide", policies=True)
    assert (answer["decision"], answer["best"], answer["awaiting"]) == ("Test", "yes", [])
    assert answer["options"] == pytest.approx({"yes": 22.5, "no": 20})
    drills = {tuple(row["given"].values()): row["choice"] for row in answer["policies"]["Drill"]}
    assert [drills["yes", seen] for seen in ("diffuse", "open", "closed", "none")] == [
        "no",
        "yes",
        "yes",
        None,
    ]
    assert service.ask("decide", evidence={"Test": "yes"})["awaiting"] == ["Seismic"]
    [oil] = service.ask("value-of-information", costs={"Oil": 5})["ranking"]
    assert (oil["value"], oil["net_value"]) == pytest.approx((55 - 22.5, 55 - 22.5 - 5))
    assert service.ask("posterior", evidence={"Test": "yes", "Seismic": "closed"})[
        "evidence_probability"
    ] == pytest.approx(0.24)


@pytest.mark.parametrize(
    ("query", "fields"),
    [
        ("decide", {"evidence": {"Seismic": "open"}}),
        ("posterior", {"given": "Seismic = open or Oil = dry"}),
        ("sample", {"likelihood": {"Seismic": {"diffuse": 1, "open": 2, "closed": 1, "none": 1}}}),
        ("value-of-information", {"candidates": ["Seismic"]}),
    ],
)
def test_what_could_only_follow_an_open_decision_is_refused_naming_both(service, query, fields):
    problem = service.example("wildcatter").refusal(query, "invalid_request", **fields)
    assert "'Seismic'" in problem["detail"] and "'Test'" in problem["detail"]


def test_other_queries_follow_the_best_strategy(service):
    service.example("umbrella")
    assert service.ask("probability", event="Umbrella = take", steps=True)["probability"] == pytest.approx(
        0.31
    )
    [best] = service.ask("most-probable")["explanations"]
    assert (best["assignment"]["Umbrella"], best["probability"]) == ("leave", pytest.approx(0.63))
    samples = service.ask("sample", count=200)["samples"]
    assert {(each["Forecast"], each["Umbrella"]) for each in samples} == {("wet", "take"), ("dry", "leave")}
    [finding] = service.ask("explain", event="Umbrella = take", evidence={"Forecast": "dry"})["findings"]
    assert finding["probability_without"] == pytest.approx(0.31)
    rows = csv.DictReader(
        io.StringIO(service.send("posterior?targets=Umbrella", "Forecast\nwet\n?\nwet\n").text)
    )
    assert [float(row["Umbrella=take"]) for row in rows] == pytest.approx([1, 0.31, 1])
    assert not service.example("wildcatter").ask(
        "independence", x=["Test"], y=["Drill"], conditioned_on=["Seismic", "Oil"]
    )["independent"]


def test_a_batch_decides_each_case_as_it_would_alone(service):
    service.example("wildcatter")
    cases = [
        {},
        {"Test": "yes", "Seismic": "diffuse"},
        {"Seismic": "open"},
        {"Test": "no", "Drill": "yes"},
        {},
    ]
    results = service.ask("decide", cases=[{"evidence": case} for case in cases])["results"]
    text = "Test,Seismic,Drill\n" + "".join(
        ",".join(case.get(name, "?") for name in ("Test", "Seismic", "Drill")) + "\n" for case in cases
    )
    rows = list(csv.DictReader(io.StringIO(service.send("decide", text).text)))
    assert [(row["decision"], row["best"]) for row in rows] == [
        ("Test", "yes"),
        ("Drill", "no"),
        ("", ""),
        ("", ""),
        ("Test", "yes"),
    ]
    assert [each.get("expected_utility") for each in results] == pytest.approx([22.5, -10, None, 20, 22.5])
    assert [float(row["expected_utility"]) for row in rows if not row["error"]] == pytest.approx(
        [22.5, -10, 20, 22.5]
    )
    assert results[2]["error"]["decision"] == "Test"


def test_a_classifier_chooses_by_cost(service):
    rows = "x,size,y\nu,1.5,spam\nu,2.5,spam\nu,1.5,ham\nv,2.5,ham\n"
    assert service.client.put("/v1/models/m?target=y", data=rows).status_code == 201
    actions = '{"bin": {"y = ham": -10}, "keep": {"y = spam": -1}}'
    answers = csv.DictReader(io.StringIO(service.send(f"decide?actions={actions}", rows).text))
    assert [(row["best"], float(row["action=bin"])) for row in answers] == [
        ("keep", pytest.approx(-10 * ham)) for ham in (0.4, 0.4, 0.4, 2 / 3)
    ]


def chain(stages, observed=True):
    """A machine wears, and can be mended at a price. Unless it is observed, only a noisy sign of it is."""
    variables, utilities = [{"name": "S0", "table": [[0.9, 0.1]]}], []
    for n in range(stages):
        state, mend = f"S{n}", f"D{n}"
        variables += [
            {"name": f"O{n}", "parents": [state], "table": [[0.8, 0.2], [0.3, 0.7]]},
            {"name": mend, "parents": [state if observed else f"O{n}"], "decision": True},
            {
                "name": f"S{n + 1}",
                "parents": [state, mend],
                "table": [[0.9, 0.1], [0.7, 0.3], [0.9, 0.1], [0, 1]],
            },
        ]
        utilities += [
            {"name": f"Price{n}", "parents": [mend], "table": [-3, 0]},
            {"name": f"Output{n}", "parents": [f"S{n + 1}"], "table": [5, 0]},
        ]
    return {"kind": "network", "variables": variables, "utilities": utilities}


@pytest.mark.parametrize("stages", [20, 400])
def test_an_observed_chain_takes_work_in_proportion_to_its_stages(service, monkeypatch, stages):
    good = worn = 0.0
    for _ in range(stages):
        mended = -3 + 0.9 * (5 + good) + 0.1 * worn
        good, worn = max(mended, 0.7 * (5 + good) + 0.3 * worn), max(mended, worn)
    service.store(chain(stages)).ask("posterior", targets=["S0"])
    sizes, solve = [], Strategy._solve
    monkeypatch.setattr(
        Strategy,
        "_solve",
        lambda self, asked, *shape: sizes.append(len(asked.members)) or solve(self, asked, *shape),
    )
    answer = service.ask("decide", policies=True)
    assert answer["expected_utility"] == pytest.approx(0.9 * good + 0.1 * worn)
    assert [list(rows[0]["given"]) for rows in answer["policies"].values()] == [
        [f"S{n}"] for n in range(stages)
    ]
    assert len(sizes) == stages + 1 and max(sizes[:-1]) <= 3


def test_policies_that_each_fit_the_memory_limit_but_not_together_are_refused(make_service):
    signs = [f"X{at}" for at in range(15)]
    variables = [{"name": name, "table": [0.25, 0.75]} for name in signs]
    variables += [
        {"name": f"D{at}", "parents": [f"D{at - 1}"] if at else signs, "decision": True} for at in range(60)
    ]
    utilities = [
        {"name": f"U{at}{name}", "parents": [f"D{at}", name], "table": [1, 0, 0, 1]}
        for at in range(60)
        for name in signs
    ]
    service = make_service(memory_bytes=32 << 20)
    service.store({"kind": "network", "variables": variables, "utilities": utilities})
    assert service.refusal("decide", "too_complex")["estimate"]["memory_bytes"] > 32 << 20
    assert service.ask("decide", evidence=dict.fromkeys(signs, True))["expected_utility"] == pytest.approx(
        900
    )


def test_a_hidden_chain_remembers_everything_until_that_is_too_much(service):
    document = chain(2, observed=False)
    expected = DiagramOracle(document).best(Situation(), set())
    assert service.store(document).ask("decide")["expected_utility"] == pytest.approx(float(expected))
    assert service.store(chain(40, observed=False)).refusal("decide", "too_complex")["variable"] == "D39"


@pytest.mark.parametrize(
    ("parents", "table"),
    [([], [1e15]), (["X"], [1e15, -3e15]), (["X", "D"], [3e17, 3e17, -1e17, -1e17]), (["Y"], [1e12, 0])],
)
def test_a_small_gain_is_found_beside_a_huge_utility_that_no_choice_changes(service, parents, table):
    variables = [{"name": name, "table": [0.25, 0.75]} for name in "XY"] + [{"name": "D", "decision": True}]
    utilities = [
        {"name": "Huge", "parents": parents, "table": table},
        {"name": "Guess", "parents": ["X", "D"], "table": [0.01, 0, 0, 0.01]},
    ]
    service.store({"kind": "network", "variables": variables, "utilities": utilities})
    assert service.ask("value-of-information")["ranking"] == [
        {"variable": "X", "value": pytest.approx(0.01 - 0.0075, rel=1e-12)},
        {"variable": "Y", "value": 0},
    ]


def test_steps_are_the_terms_of_each_option(service):
    terms = service.example("wildcatter").ask("decide", steps=True)["steps"]["no"]
    assert [tuple(term.values()) for term in terms] == [
        ("Fee", {"Test": "no"}, 1, 0),
        ("Profit", {"Drill": "yes", "Oil": "dry"}, pytest.approx(0.5), -70),
        ("Profit", {"Drill": "yes", "Oil": "wet"}, pytest.approx(0.3), 50),
        ("Profit", {"Drill": "yes", "Oil": "soaking"}, pytest.approx(0.2), 200),
    ]
    cases = [{}, {"evidence": {"Test": "no", "Drill": "no"}}]
    first, all_made = service.ask("decide", steps=True, cases=cases)["results"]
    assert (first["steps"]["no"], all_made["steps"]) == (terms, {})


def test_a_small_utility_decides_beside_a_huge_one_that_cannot(service):
    variables = [{"name": "X", "table": [1 / 3, 2 / 3]}, {"name": "D", "decision": True}]
    huge = {"name": "Huge", "parents": ["X", "D"], "table": [3e17, 3e17, -1e17, -1e17]}
    utilities = [huge, {"name": "Small", "parents": ["D"], "table": [1e-9, 2e-9]}]
    assert (
        service.store({"kind": "network", "variables": variables, "utilities": utilities}).ask("decide")[
            "best"
        ]
        == "false"
    )


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (
            {
                "variables": [
                    {"name": "A", "parents": ["B"], "decision": True},
                    {"name": "B", "parents": ["A"], "decision": True},
                ]
            },
            "cycle",
        ),
        ({"variables": [{"name": "A", "decision": True, "table": [0.5, 0.5]}]}, "Keep one"),
        ({"utilities": [{"name": "A", "table": [1]}]}, "Rename"),
        ({"utilities": [{"name": "U", "parents": ["A"], "table": [1, 2, 3]}]}, "needs 2 numbers"),
        ({"utilities": [{"name": "U", "parents": ["V"], "table": [1]}]}, "no variable 'V'"),
        ({"utilities": [{"name": "U", "table": [1e200]}]}, "past"),
        ({"utilities": [{"name": "U"}]}, "needs the field 'table'"),
    ],
)
def test_a_bad_diagram_is_refused_by_cause(client, change, named):
    document = {"kind": "network", "variables": [{"name": "A", "decision": True}]} | change
    answer = client.put("/v1/models/m", json=document)
    assert answer.status_code == 422 and named in answer.json["detail"]


def test_actions_are_for_models_without_decisions(service):
    assert (
        "'Umbrella'"
        in service.example("umbrella").refusal("decide", "invalid_request", actions={"a": {}})["detail"]
    )
    assert "'actions'" in service.example("burglary").refusal("decide", "invalid_request")["detail"]
    assert "In actions" in service.refusal("decide", "unknown_variable", actions={"a": {"Flu": 1}})["detail"]


def test_a_diagram_is_exported_fitted_and_compared(service):
    client = service.example("wildcatter").client
    document = client.get("/v1/models/m/export").json
    assert client.put("/v1/models/m", json=document).status_code == 200
    document["utilities"][0]["weight"] = 2
    service.store(document)
    [entry] = client.get("/v1/models/m/diff").json["entries"]
    assert entry == {"variable": "Fee", "given": {"Test": "yes"}, "before": -10, "after": -20}
    assert service.refusal("fit", "invalid_request", "Oil,Seismic\ndry,open\n")["variable"] == "Test"
    fitted = service.send("fit?strength=0", "Oil,Test,Seismic\nsoaking,yes,open\n").json
    assert fitted["log_likelihood"] == pytest.approx(0, abs=1e-12)
    assert service.ask("decide")["expected_utility"] == pytest.approx(200)


def test_a_policy_too_large_to_hold_stops_only_what_needs_it(service):
    service.store(chain(40, observed=False)).refusal("decide", "too_complex", policies=True)
    answer = service.ask("posterior", targets=["S0"], evidence={"O0": True})
    assert answer["posteriors"]["S0"]["true"] == pytest.approx(0.72 / 0.75)
    assert answer["evidence_probability"] == pytest.approx(0.75)
    service.refusal("posterior", "too_complex", targets=["S1"])


def test_roles_choose_the_tests_that_are_valued(service):
    sign = {"parents": ["Flu"], "table": [[0.9, 0.1], [0.2, 0.8]]}
    variables = [
        {"name": "Flu", "table": [0.5, 0.5], "role": "target"},
        {"name": "Swab", "role": "observation", **sign},
        {"name": "Antibodies", **sign},
    ]
    service.store({"kind": "network", "variables": variables})

    def values(**fields):
        actions = {"treat": {"not Flu": -10}, "wait": {"Flu": -10}}
        ranking = service.ask("value-of-information", actions=actions, **fields)["ranking"]
        return {entry["variable"]: entry["value"] for entry in ranking}

    assert values() == pytest.approx({"Swab": 5 - 10 * (0.05 + 0.1)})
    assert values(candidates=["Swab", "Flu"], top=1) == pytest.approx({"Flu": 5})


def test_a_state_in_place_of_a_variable_is_named_as_one(service):
    service.store(
        {"kind": "network", "variables": [{"name": "Kind", "states": ["spam", "ham"], "table": [0.5, 0.5]}]}
    )
    refusal = service.refusal("decide", "unknown_variable", actions={"keep": {"spam": -1}})
    assert "a state of 'Kind'" in refusal["detail"]
