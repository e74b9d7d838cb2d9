"""Every query, on random models under random mixes of all four conditions, against the oracle."""

import math
import os
import random
from functools import partial
from itertools import chain, cycle, pairwise

import pytest

from beliefd.budget import Budget
from beliefd.engine import propagation, ranking
from beliefd.engine.kernels.structures import GRADIENT
from beliefd.engine.propagation import Propagation
from tests.support.enumeration import Situation, chance, distribution, total
from tests.support.parameters import moved
from tests.support.random_models import random_gates, random_model, random_proposition, random_situation

# Each test asks about dozens of models.
pytestmark = pytest.mark.slow

MODELS = int(os.environ.get("BELIEFD_TEST_MODELS", "60"))


def close(expected, tolerance=1e-10):
    return pytest.approx(expected, abs=tolerance, rel=tolerance)


def starve(monkeypatch):
    """Leaves each plan half of the memory that it asks for. One that cannot do with that runs as it is."""
    fit_memory = Propagation.fit_memory

    def in_half(self):
        with monkeypatch.context() as patch:
            patch.setattr(Budget, "bytes_left", self.nbytes / 2)
            # A gradient is refused if it meets an impossible state of what is conditioned on.
            if self._goal == GRADIENT:
                patch.setattr(propagation, "CONDITIONING_MARGIN", math.inf)
            fit_memory(self)

    monkeypatch.setattr(Propagation, "fit_memory", in_half)


def gate_model(seed):
    return (rng := random.Random(seed)), random_gates(rng)


@pytest.fixture(params=["light", "heavy", "gates", "starved"])
def trials(request, service, monkeypatch):
    """Yields (rng, oracle, situation, worlds) for each possible situation. The others must be refused."""
    if request.param != "light":
        service.client.application.services.budget.light_cells = 0.0
        monkeypatch.setattr(propagation, "RECHAINING_FLOPS", -math.inf)
        monkeypatch.setattr(ranking, "CHEAP_MAXIMUM", 100)
    if request.param == "starved":
        starve(monkeypatch)
    models = {
        "light": map(random_model, range(MODELS)),
        "heavy": map(random_model, range(MODELS, MODELS * 4 // 3)),
        "gates": map(gate_model, range(MODELS // 10)),
        "starved": chain(map(random_model, range(MODELS // 10)), map(gate_model, range(MODELS // 20))),
    }[request.param]

    def generate(query, **fixed):
        for rng, oracle in models:
            service.store(oracle.document)
            for _ in range(3):
                situation = random_situation(rng, oracle)
                if worlds := oracle.worlds(situation):
                    yield rng, oracle, situation, worlds
                else:
                    fields = {
                        name: oracle.names[0] if value is ... else value for name, value in fixed.items()
                    }
                    service.refusal(query, "impossible_evidence", **situation.fields, **fields)

    return generate


def some(rng, names, most=3):
    return rng.sample(names, rng.randint(1, min(most, len(names))))


def check_posterior(answer, oracle, situation, worlds, targets):
    assert list(answer["posteriors"]) == targets
    for name, shares in answer["posteriors"].items():
        expected = distribution(worlds, [name])
        assert list(shares) == oracle.states[name]
        assert list(shares.values()) == close([expected[state,] for state in shares])
    assert answer["log_evidence_probability"] == close(math.log(total(worlds)))
    assert answer["evidence_probability"] == (
        None if "likelihood" in situation.fields else close(total(worlds))
    )


@pytest.mark.quick
def test_posterior(service, trials):
    for rng, oracle, situation, worlds in trials("posterior"):
        check_posterior(service.ask("posterior", **situation.fields), oracle, situation, worlds, oracle.names)
        targets = some(rng, oracle.names)
        answer = service.ask("posterior", targets=targets, steps=True, **situation.fields)
        check_posterior(answer, oracle, situation, worlds, targets)
        assert answer["steps"]["alpha"] == close(1 / total(worlds))
        assert sum(answer["steps"]["unnormalized"][targets[0]].values()) == close(total(worlds))


def test_a_batch_answers_each_case_as_it_would_alone(service, trials):
    for rng, oracle, shared, _ in trials("posterior"):
        free = [name for name in oracle.names if name not in shared.fields.get("evidence", {})]
        observed = rng.sample(free, min(2, len(free)))
        cases = [{"evidence": {name: rng.choice(oracle.states[name]) for name in observed}} for _ in range(5)]
        text, holds = random_proposition(rng, oracle.states)
        posteriors = service.ask("posterior", cases=cases, **shared.fields)["results"]
        chances = service.ask("probability", event=text, cases=cases, **shared.fields)["results"]
        for case, posterior, probability in zip(cases, posteriors, chances, strict=True):
            evidence = shared.fields.get("evidence", {}) | case["evidence"]
            situation = Situation(shared.fields | {"evidence": evidence}, shared.holds)
            if worlds := oracle.worlds(situation):
                check_posterior(posterior, oracle, situation, worlds, oracle.names)
                assert probability["probability"] == close(chance(worlds, holds))
            else:
                assert posterior["error"]["code"] == probability["error"]["code"] == "impossible_evidence"


@pytest.mark.quick
def test_probability_and_its_steps(service, trials):
    for rng, oracle, situation, worlds in trials("probability", event="true"):
        text, holds = random_proposition(rng, oracle.states)
        answer = service.ask("probability", event=text, steps=True, **situation.fields)
        expected = chance(worlds, holds)
        assert answer["probability"] == close(expected)
        assert answer["log_probability"] == (close(math.log(expected)) if expected else None)
        for side, expected_sum in (("numerator", total(worlds, holds)), ("denominator", total(worlds))):
            working = answer["steps"][side]
            assert working["sum"] == close(expected_sum)
            if working["complete"]:
                assert sum(term["probability"] for term in working["terms"]) == close(expected_sum)
            for term in working["terms"] if oracle.document["kind"] == "network" else ():
                product = math.prod(factor["probability"] for factor in term["factors"])
                assert product * term.get("weight", 1) == close(term["probability"])


def test_joint_and_conditional_tables(service, trials):
    for rng, oracle, situation, worlds in trials("joint"):
        names = some(rng, oracle.names, 4)
        split = rng.randrange(len(names))
        given, asked = names[:split], names[split:]
        rows = service.ask("joint", variables=asked, conditioned_on=given, **situation.fields)["rows"]
        assert [row.get("given", {}) | row["assignment"] for row in rows] == oracle.assignments(names)
        together, contexts = distribution(worlds, names), distribution(worlds, given)
        for row in rows:
            context = tuple(row.get("given", {}).values())
            cell = together[(*context, *row["assignment"].values())]
            assert row["probability"] == (close(cell / contexts[context]) if contexts[context] else None)


def test_classify_ignores_its_targets_own_value(service, trials):
    for rng, oracle, situation, _ in trials("posterior"):
        target = rng.choice(oracle.names)
        evidence = {
            name: value for name, value in situation.fields.get("evidence", {}).items() if name != target
        }
        worlds = oracle.worlds(Situation(situation.fields | {"evidence": evidence}, situation.holds))
        answer = service.ask("classify", target=target, steps=True, **situation.fields)
        expected = {state: distribution(worlds, [target])[state,] for state in oracle.states[target]}
        assert answer["probabilities"] == close(expected)
        assert answer["label"] == next(s for s, p in expected.items() if p > max(expected.values()) - 1e-13)
        for state, steps in answer["steps"].items():
            assert steps["score"] == close(expected[state] * total(worlds))
            if steps["score"]:
                assert steps["prior"] * math.prod(steps["likelihoods"].values()) == close(steps["score"])


@pytest.mark.quick
def test_most_probable(service, trials, monkeypatch):
    # Every third is found by branch and bound.
    seconds = cycle((0, 0, 20))
    monkeypatch.setattr(ranking, "_seconds_to_search", lambda *_: next(seconds))
    for rng, oracle, situation, worlds in trials("most-probable"):
        for names in (some(rng, oracle.names, 4), oracle.names):
            top = rng.choice((1, 3, 40))
            found = service.ask("most-probable", variables=names, top=top, **situation.fields)["explanations"]
            expected = distribution(worlds, names)
            assert [each["probability"] for each in found] == close(
                sorted(expected.values(), reverse=True)[:top]
            )
            assignments = [tuple(each["assignment"][name] for name in names) for each in found]
            assert len(set(assignments)) == len(assignments)
            assert [expected[each] for each in assignments] == close([each["probability"] for each in found])


def test_next_observation(service, trials):
    for rng, oracle, situation, worlds in trials("next-observation", target=...):
        target = rng.choice(oracle.names)
        ranking = service.ask("next-observation", target=target, candidates=oracle.names, **situation.fields)[
            "ranking"
        ]
        assert {entry["variable"] for entry in ranking} == set(oracle.names) - {target}
        assert all(first["information"] >= second["information"] for first, second in pairwise(ranking))
        for entry in ranking:
            ours, theirs = distribution(worlds, [target]), distribution(worlds, [entry["variable"]])
            both = distribution(worlds, [target, entry["variable"]])
            assert entry["information"] == close(
                sum(p * math.log2(p / ours[t,] / theirs[c,]) for (t, c), p in both.items())
            )


def test_explain(service, trials):
    for rng, oracle, situation, worlds in trials("explain", event="true"):
        text, holds = random_proposition(rng, oracle.states, depth=rng.randrange(3))
        answer = service.ask("explain", event=text, **situation.fields)
        stated = situation.fields.get("evidence", {}) | situation.fields.get("likelihood", {})
        expected = {
            name: chance(oracle.worlds(situation.without(name)), holds)
            for name, value in stated.items()
            if value is not None
        }
        assert answer["probability"] == close(chance(worlds, holds))
        in_force = Situation({"do": situation.fields.get("do", {})}, situation.holds)
        assert answer["prior"] == close(chance(oracle.worlds(in_force), holds))
        assert {each["variable"]: each["probability_without"] for each in answer["findings"]} == close(
            expected
        )
        assert all(
            abs(first["effect"]) >= abs(second["effect"]) for first, second in pairwise(answer["findings"])
        )


def test_sensitivity_matches_finite_differences(service, trials):
    for rng, oracle, situation, _ in trials("sensitivity", event="true"):
        text, holds = random_proposition(rng, oracle.states, depth=rng.randrange(3))
        fields = situation.fields | {"include_zeros": (include_zeros := rng.random() < 0.5)}
        parameters = service.ask("sensitivity", event=text, top=10_000, **fields)["parameters"]
        assert include_zeros or all(0 < each["value"] < 1 for each in parameters)
        assert all(
            abs(first["derivative"]) >= abs(second["derivative"]) for first, second in pairwise(parameters)
        )
        for parameter in parameters[:1] + rng.sample(parameters, min(1, len(parameters))):
            up, down = (
                chance(moved(oracle, parameter, step).worlds(situation), holds) for step in (1e-7, -1e-7)
            )
            assert parameter["derivative"] == close((up - down) / 2e-7, 1e-5)


def test_samples_follow_the_posterior(service, trials):
    count, statistic, freedom = 500, 0.0, 0
    for rng, oracle, situation, worlds in trials("sample"):
        samples = service.ask("sample", count=count, seed=rng.randrange(1000), **situation.fields)["samples"]
        assert {tuple(each.values()) for each in samples} <= distribution(worlds, oracle.names).keys()
        names = some(rng, oracle.names)
        seen = distribution([(each, 1) for each in samples], names)
        cells = [(seen[cell], p) for cell, p in distribution(worlds, names).items() if p * count >= 5]
        if (rest := 1 - sum(p for _, p in cells)) * count >= 1:
            cells.append((1 - sum(share for share, _ in cells), rest))
        statistic += sum(count * (share - p) ** 2 / p for share, p in cells)
        freedom += len(cells) - 1
    assert abs(statistic - freedom) < 4 * math.sqrt(2 * freedom)


def test_a_conflict_clashes_and_no_part_of_it_does(service):
    found = 0
    for seed in range(3 * MODELS):
        rng, oracle = random_model(seed)
        evidence = {name: rng.choice(states) for name, states in oracle.states.items()}
        if oracle.worlds(Situation({"evidence": evidence})):
            continue
        conflict = service.store(oracle.document).refusal(
            "posterior", "impossible_evidence", evidence=evidence
        )["conflict"]
        clash = Situation({"evidence": {name: evidence[name] for name in conflict}})
        assert not oracle.worlds(clash)
        assert all(oracle.worlds(clash.without(name)) for name in conflict)
        found += len(conflict) > 1
    assert found > 10


def _largest_dependence(worlds, x, y, given):
    both, left, right, context = (
        distribution(worlds, names) for names in (given + x + y, given + x, given + y, given)
    )
    return max(
        abs(both[one + other[len(given) :]] - left[one] * right[other] / context[one[: len(given)]])
        for one in list(left)
        for other in list(right)
        if one[: len(given)] == other[: len(given)]
    )


def test_independence_by_the_graph_and_by_the_numbers(service):
    verdicts = set()
    for seed in range(2 * MODELS):
        rng, oracle = random_model(seed)
        if len(oracle.names) < 3:
            continue
        x, y, *given = rng.sample(oracle.names, rng.randint(2, min(4, len(oracle.names))))
        worlds, question = oracle.worlds(Situation()), {"x": [x], "y": [y], "conditioned_on": given}
        is_independent = _largest_dependence(worlds, [x], [y], given) < 1e-12
        answer = service.store(oracle.document).ask("independence", **question)
        if answer["basis"] == "graph" and not answer["independent"]:
            _check_path_is_open(service.client.get("/v1/models/m").json, answer["path"], x, y, given)
        else:
            assert answer["independent"] == is_independent
        rows = [{"assignment": world, "probability": weight} for world, weight in worlds]
        variables = [{"name": name, "states": states} for name, states in oracle.states.items()]
        by_numbers = service.store({"kind": "joint", "variables": variables, "rows": rows}).ask(
            "independence", **question
        )
        assert (by_numbers["basis"], by_numbers["independent"]) == ("numbers", is_independent)
        verdicts.add((answer["independent"], is_independent))
    assert verdicts >= {(True, True), (False, False)}


def test_two_sets_are_separated_just_when_every_pair_across_them_is(service):
    verdicts = set()
    for seed in range(2 * MODELS):
        rng, oracle = random_model(seed)
        if oracle.document["kind"] != "network" or len(oracle.names) < 4:
            continue
        names = rng.sample(oracle.names, len(oracle.names))
        x, y, given = names[:2], names[2 : rng.randint(3, 4)], names[4 : rng.randint(4, 6)]
        ask = partial(service.store(oracle.document).ask, "independence", conditioned_on=given * 2)
        answer, pairs = ask(x=x * 2, y=y), [ask(x=[one], y=[other]) for one in x for other in y]
        assert answer["independent"] == all(pair["independent"] for pair in pairs)
        if answer["independent"]:
            assert _largest_dependence(oracle.worlds(Situation()), x, y, given) < 1e-12
        else:
            path = answer["path"]
            assert path[0] in x and path[-1] in y
            assert len(path) == min(len(pair["path"]) for pair in pairs if "path" in pair)
            _check_path_is_open(service.client.get("/v1/models/m").json, path, path[0], path[-1], given)
        verdicts.add(answer["independent"])
    assert verdicts == {True, False}


def _check_path_is_open(summary, path, x, y, given):
    parents = {variable["name"]: variable["parents"] for variable in summary["variables"]}

    def leads_to_given(name):
        return name in given or any(leads_to_given(child) for child in parents if name in parents[child])

    assert (path[0], path[-1], len(set(path))) == (x, y, len(path))
    assert all(a in parents[b] or b in parents[a] for a, b in pairwise(path))
    for before, middle, after in zip(path, path[1:], path[2:], strict=False):
        is_collider = before in parents[middle] and after in parents[middle]
        assert leads_to_given(middle) if is_collider else middle not in given
