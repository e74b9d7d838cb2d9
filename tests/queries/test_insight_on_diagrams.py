"""The other queries on networks with decisions, against the worlds that the best strategy leads to."""

import math
import random
from itertools import combinations

import pytest

from beliefd.queries.methods import Estimating
from tests.support.enumeration import Situation, chance, distribution, mutual_information
from tests.support.parameters import moved
from tests.support.random_models import random_proposition, random_situation
from tests.support.samples import LONG
from tests.support.strategies import random_diagram

SEEDS = range(2000 if LONG else 100)


def close(expected, tolerance=1e-10):
    return pytest.approx(expected, abs=tolerance, rel=tolerance)


def policies_for(service, situation):
    """These are checked against a search in test_decisions.py. None if the conditions are refused."""
    return service.send("decide", policies=True, **situation.fields).json.get("policies")


@pytest.fixture
def trials(service):
    def generate():
        for seed in SEEDS:
            oracle = random_diagram(rng := random.Random(seed))
            service.store(oracle.document)
            situations = [Situation(), *(random_situation(rng, oracle) for _ in range(4))]
            # Findings are mostly refused until the decisions above them are made.
            for situation, count in zip(situations[-2:], (1, 3), strict=True):
                made = {name: rng.choice(oracle.states[name]) for name in oracle.decisions[:count]}
                situation.fields["evidence"] = situation.fields.get("evidence", {}) | made
            for situation in situations:
                if (policies := policies_for(service, situation)) is not None:
                    yield rng, oracle, situation, policies, oracle.following(situation, policies)

    return generate()


def test_explain_keeps_made_decisions_and_solves_open_ones_again(service, trials):
    for rng, oracle, situation, _, worlds in trials:
        text, holds = random_proposition(rng, oracle.states, depth=rng.randrange(2))
        stated = situation.fields.get("evidence", {}) | situation.fields.get("likelihood", {})
        expected, bare = {}, situation
        for name in stated.keys() - oracle.decisions:
            bare, without = bare.without(name), situation.without(name)
            if stated[name] is not None:
                expected[name] = chance(oracle.following(without, policies_for(service, without)), holds)
        answer = service.ask("explain", event=text, **situation.fields)
        assert answer["probability"] == close(chance(worlds, holds))
        assert answer["prior"] == close(chance(oracle.following(bare, policies_for(service, bare)), holds))
        assert {each["variable"]: each["probability_without"] for each in answer["findings"]} == close(
            expected
        )


def test_next_observation_offers_only_what_can_be_seen_now(service, trials):
    for rng, oracle, situation, policies, worlds in trials:
        targets = rng.sample(oracle.names, min(rng.randint(1, 4), len(oracle.names)))
        for entry in service.ask("next-observation", targets=targets, **situation.fields)["ranking"]:
            name = entry["variable"]
            assert name not in oracle.decisions
            assert oracle.ancestors(name, {*oracle.decisions, *situation.fields.get("do", ())}).isdisjoint(
                policies
            )
            assert entry["information"] == close(mutual_information(worlds, targets, name))
    service.example("wildcatter")
    problem = service.refusal("next-observation", "invalid_request", target="Oil", candidates=["Seismic"])
    assert (problem["variable"], problem["decision"]) == ("Seismic", "Test")
    [seismic] = service.ask("next-observation", target="Oil", evidence={"Test": "yes"})["ranking"]
    assert seismic["variable"] == "Seismic"


def test_sensitivity_holds_the_strategy_still(service, trials):
    for rng, oracle, situation, policies, _ in trials:
        text, holds = random_proposition(rng, oracle.states, depth=rng.randrange(2))
        parameters = service.ask("sensitivity", event=text, top=1000, **situation.fields)["parameters"]
        assert not any(each["variable"] in oracle.decisions for each in parameters)
        for parameter in parameters[:1] + rng.sample(parameters, min(1, len(parameters))):
            up, down = (
                chance(moved(oracle, parameter, step).following(situation, policies), holds)
                for step in (1e-7, -1e-7)
            )
            assert parameter["derivative"] == close((up - down) / 2e-7, 1e-5)
    service.example("wildcatter").refusal("sensitivity", "invalid_request", event="Drill", include_zeros=True)


def test_best_assignments_samples_and_estimates(service, trials, monkeypatch):
    for rng, oracle, situation, _, worlds in trials:
        names = rng.sample(oracle.names, rng.randint(1, len(oracle.names)))
        shares = distribution(worlds, names)
        best = service.ask("most-probable", variables=names, top=3, **situation.fields)["explanations"]
        assert [each["probability"] for each in best] == close(sorted(shares.values(), reverse=True)[:3])
        assert all(each["probability"] == close(shares[tuple(each["assignment"].values())]) for each in best)

        samples = service.ask("sample", count=400, seed=1, **situation.fields)["samples"]
        assert {tuple(each.values()) for each in samples} <= distribution(worlds, oracle.names).keys()
        seen = distribution([(each, 1) for each in samples], names)
        assert all(abs(seen[cell] - p) < 5 * math.sqrt(p / 400) + 0.01 for cell, p in shares.items())

        with monkeypatch.context() as patch:
            patch.setattr(Estimating, "attempt", lambda *_: None)
            estimate = service.ask("posterior", method="sampling", count=2000, seed=1, **situation.fields)
        for name, found in estimate["posteriors"].items():
            exact, errors = distribution(worlds, [name]), estimate["standard_errors"][name]
            assert all(abs(found[s] - exact[s,]) <= 6 * errors[s] + 1e-12 for s in found)


def test_what_the_graph_calls_independent_is_so_under_the_best_strategy(service, trials):
    separated = 0
    for rng, oracle, situation, _, worlds in trials:
        for x, y in () if situation.fields else combinations(oracle.names, 2):
            given = [name for name in oracle.names if name not in (x, y) and rng.random() < 0.4]
            if service.ask("independence", x=[x], y=[y], conditioned_on=given)["independent"]:
                assert mutual_information(worlds, [*given, y], x) == close(
                    mutual_information(worlds, given, x)
                )
                separated += 1
    assert separated > len(SEEDS)


def test_the_steps_of_a_classification_follow_the_strategy(service):
    steps = service.example("umbrella").ask("classify", target="Umbrella", steps=True)["steps"]
    assert [each["prior"] for each in steps.values()] == close([0.3 * 0.8 + 0.7 * 0.1, 0.69])
