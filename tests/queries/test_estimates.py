"""Estimates and their errors, against enumeration, closed forms and sums over subsets."""

import math
import random
import statistics
from itertools import pairwise

import pytest

from beliefd.engine.estimation import blocks
from beliefd.engine.estimation.chains import Chains
from beliefd.engine.estimation.estimator import Estimator
from beliefd.jit import clock
from beliefd.queries.methods import Estimating
from benchmarks.diagnosis_network import diagnosis_network
from tests.support.enumeration import (
    Oracle,
    Situation,
    chance,
    distribution,
    entropy,
    mutual_information,
    total,
)
from tests.support.random_models import random_gates, random_network, random_proposition, random_situation
from tests.support.subsets import by_subsets

pytestmark = pytest.mark.slow

QUICK = {"method": "sampling", "count": 10_000, "seed": 1}
ACCURATE = [[0.99, 0.01], [0.01, 0.99]]
COPY = [[1, 0], [0, 1]]


@pytest.fixture
def sampled(monkeypatch):
    """Nothing is summed whole, and blocks are too small to take in even a small model."""
    monkeypatch.setattr(Estimating, "attempt", lambda *_: None)
    monkeypatch.setattr(Estimator, "_exact_log_evidence", lambda *_: math.nan)
    monkeypatch.setattr(blocks, "CELLS", 60)
    monkeypatch.setattr(blocks, "CELLS_PER_TABLE", 15)


def network(*variables):
    return {"kind": "network", "variables": list(variables)}


def node(name, parents, table):
    return {"name": name, "parents": parents, "table": table}


def cause(name, prior):
    return {"name": name, "table": [prior, 1 - prior]}


def thicket(hub=None):
    """80 fair coins that 240 findings tie into a knot that no plan fits. It comes with that evidence.

    Each finding depends only on the parity of its four parents, so turning every coin over changes nothing,
    and each stays fair. The `hub` is a parent of some findings too, but moves none of them.
    """
    rng, names = random.Random(0), [f"C{number}" for number in range(80)]
    rows = [[0.55, 0.45] if row.bit_count() % 2 else [0.45, 0.55] for row in range(16)]
    signs = [node(f"E{number}", rng.sample(names, 4), rows) for number in range(240)]
    for sign in signs[:40] if hub else ():
        sign |= {"parents": [hub, *sign["parents"]], "table": rows * 2}
    return [*(cause(name, 0.5) for name in names), *signs], {sign["name"]: True for sign in signs}


def is_within(found, error, exact):
    return abs(found - exact) <= 4 * error + 1e-12


def situations(count):
    for seed in range(count):
        rng = random.Random(seed)
        oracle = random_gates(rng) if seed % 8 == 0 else random_network(rng)
        situation = random_situation(rng, oracle)
        if worlds := oracle.worlds(situation):
            yield rng, oracle, situation, worlds


def test_errors_cover_the_exact_answers_and_are_no_wider_than_they_need_be(service, sampled):
    gaps, evidence_gaps = [], []
    for rng, oracle, situation, worlds in situations(100):
        service.store(oracle.document)
        answer = service.ask("posterior", **QUICK, **situation.fields)
        text, holds = random_proposition(rng, oracle.states)
        event = service.ask("probability", event=text, **QUICK, **situation.fields)
        triples = [(event["probability"], event["standard_error"], chance(worlds, holds))]
        for name, shares in answer["posteriors"].items():
            exact, errors = distribution(worlds, [name]), answer["standard_errors"][name]
            triples += [(share, errors[state], exact[state,]) for state, share in shares.items()]
        assert all(abs(found - exact) <= 5 * error + 1e-12 for found, error, exact in triples)
        gaps += [abs(found - exact) / error for found, error, exact in triples if error > 2e-3]
        gap = abs(answer["log_evidence_probability"] - math.log(total(worlds)))
        evidence_gaps.append(gap / (answer["log_evidence_standard_error"] + 1e-9))
    assert 0.5 < statistics.median(gaps) < 0.85  # 0.67 for a normal error
    assert max(evidence_gaps) < 5


@pytest.mark.parametrize("few_assignments", [64, 0])
def test_information_is_within_its_errors(service, sampled, monkeypatch, few_assignments):
    monkeypatch.setattr("beliefd.engine.estimation.information.FEW_ASSIGNMENTS", few_assignments)
    for rng, oracle, situation, worlds in situations(40):
        targets = rng.sample(oracle.names, rng.randint(1, min(3, len(oracle.names))))
        answer = service.store(oracle.document).ask(
            "next-observation", targets=targets, **QUICK, **situation.fields
        )
        if answer["entropy"] is not None:
            assert is_within(answer["entropy"], answer["entropy_standard_error"], entropy(worlds, targets))
        for entry in answer["ranking"]:
            exact = mutual_information(worlds, targets, entry["variable"])
            assert is_within(entry["information"], entry["standard_error"], exact)
            assert entry["standard_error"] < 0.15


def test_information_is_estimated_about_more_targets_than_an_array_has_axes(service):
    variables, evidence = thicket()
    constants = [{"name": f"K{number}", "states": ["only"], "table": [1]} for number in range(70)]
    targets = ["C0", *(each["name"] for each in constants), "Fair"]
    service.store(network(*variables, *constants, cause("Fair", 0.5), node("Copy", ["C0"], COPY)))
    answer = service.ask("next-observation", targets=targets, candidates=["Copy"], evidence=evidence, **QUICK)
    [entry] = answer["ranking"]
    assert is_within(answer["entropy"], answer["entropy_standard_error"], 2)
    assert is_within(entry["information"], entry["standard_error"], 1)


def test_diagnosis_matches_a_sum_over_subsets(service, sampled):
    rng = random.Random(0)
    model = diagnosis_network(rng, causes=60, findings=300, links=2500, most_causes=40)
    request = model.request(rng, positives=9)
    log_evidence, exact = by_subsets(model, request["evidence"])
    answer = service.store(model.document()).ask(
        "posterior", method="sampling", tolerance=0.02, seed=1, **request
    )
    for name, share in exact.items():
        found, error = answer["posteriors"][name]["true"], answer["standard_errors"][name]["true"]
        assert is_within(found, error, share)
        assert error < 0.02
    assert is_within(answer["log_evidence_probability"], answer["log_evidence_standard_error"], log_evidence)


def layered_diagnosis(rng):
    """Some causes have a parent, another child, a third state, or a finding with no leak or a sure cause."""
    names = [f"D{number}" for number in range(5)]
    variables = [cause("Risk", 0.3), node("D0", ["Risk"], [[0.5, 0.5], [0.02, 0.98]])]
    variables += [cause(name, rng.choice((0.01, 0.1, 0.6))) for name in names[1:]]
    variables += [node("Test", [rng.choice(names)], ACCURATE)]
    variables += [{"name": "Age", "states": ["young", "grown", "old"], "table": [0.2, 0.5, 0.3]}]
    for number in range(4):
        strengths = {name: rng.choice((0, *(0.2, 0.5, 0.9) * 5, 1)) for name in rng.sample(names, 3)}
        gate = {"noisy_or": {"leak": rng.choice((0, *(1e-7, 0.01, 0.1) * 3)), "causes": strengths}}
        if rng.random() < 0.2:
            effects = {"D1": {"false": {"true": 0.4}}} | rng.choice(({}, {"Age": {"old": {"true": 0.7}}}))
            gate = {"noisy_max": {"absent": "false", "leak": {"true": 0.1}, "causes": effects}}
        variables.append({"name": f"F{number}", **gate})
    for variable in variables:
        variable.setdefault("states", rng.sample(["true", "false"], 2))
        if "table" in variable:
            variable.setdefault("parents", [])
            variable["table"] = variable["table"] if variable["parents"] else [variable["table"]]
    return Oracle(network(*variables))


@pytest.mark.parametrize("seed", range(12))
def test_causes_of_noisy_ors_match_enumeration_whatever_surrounds_them(service, sampled, monkeypatch, seed):
    monkeypatch.setattr(blocks, "MAX_REACH", 1)
    oracle = layered_diagnosis(rng := random.Random(seed))
    fields = {
        "evidence": {"F0": "true", "F1": "true", "F2": "false", rng.choice(("Test", "D3", "Risk")): "false"},
        "likelihood": {"F3": {"true": 3, "false": 1}, "D2": {"true": 1, "false": 0.2}},
        "do": rng.choice(({}, {"D4": "true"})),
    }
    worlds = oracle.worlds(Situation(fields))
    answer = service.store(oracle.document).ask("posterior", **QUICK, **fields)
    for name, shares in answer["posteriors"].items():
        exact, errors = distribution(worlds, [name]), answer["standard_errors"][name]
        assert all(is_within(share, errors[state], exact[state,]) for state, share in shares.items())
        assert max(errors.values()) < 0.02
    gap = abs(answer["log_evidence_probability"] - math.log(total(worlds)))
    assert gap < 5 * answer["log_evidence_standard_error"]


@pytest.mark.parametrize("signs", [6, 45])
def test_rival_causes_of_noisy_ors_are_swapped_with_no_help_from_blocks(service, sampled, monkeypatch, signs):
    """One of them must be there, and is three times in four the first. Both together are far too rare."""
    monkeypatch.setattr(blocks, "MAX_REACH", 1)
    gate = {"leak": 1e-4, "causes": {"First": 0.9, "Second": 0.9}}
    findings = [{"name": f"T{number}", "noisy_or": gate} for number in range(signs)]
    service.store(network(cause("First", 3e-9), cause("Second", 1e-9), *findings))
    fields = QUICK | {"event": "First", "evidence": {each["name"]: True for each in findings}}
    answer = service.ask("probability", **fields)
    assert is_within(answer["probability"], answer["standard_error"], 0.75)
    assert answer["standard_error"] < 0.02
    assert answer == service.ask("probability", **fields)


def test_a_cause_with_hundreds_of_findings_for_and_against_it_does_not_overflow(service, sampled):
    """Each present finding makes it 1,000 times as likely, and each absent one 1,000 times less."""
    present = {"leak": 1 / 1999, "causes": {"C": 0.5}}
    gates = [present] * 150 + [{"leak": 0.01, "causes": {"C": 0.999}}] * 150
    findings = [{"name": f"T{number}", "noisy_or": gate} for number, gate in enumerate(gates)]
    evidence = {each["name"]: each["noisy_or"] is present for each in findings}
    service.store(network(cause("C", 0.3), *findings))
    answer = service.ask("probability", event="C", evidence=evidence, **QUICK)
    assert answer["probability"] == pytest.approx(0.3)


def test_what_fits_is_summed_exactly_in_the_shape_of_an_estimate(service):
    tests = [node(f"T{number}", ["Rare"], ACCURATE) for number in range(3)]
    fields = {"evidence": {each["name"]: True for each in tests}, "targets": ["Rare"]}
    answer = service.store(network(cause("Rare", 1e-5), *tests)).ask("posterior", **QUICK, **fields)
    assert answer["posteriors"]["Rare"]["true"] == pytest.approx(0.906570, abs=1e-6)
    assert answer["standard_errors"] == {"Rare": {"true": 0, "false": 0}}
    assert answer.items() >= (QUICK | {"effective_sample_size": 10_000}).items()
    automatic = service.ask("posterior", method="auto", steps=True, **fields)
    assert automatic == service.ask("posterior", steps=True, **fields) | {"method": "exact"}


@pytest.mark.parametrize("layers", [0, 2])
@pytest.mark.parametrize(("prior", "tests"), [(1e-5, 3), (1e-8, 4), (1e-8, 2)])
def test_a_rare_cause_is_found_inside_a_network_too_hard_to_solve(service, prior, tests, layers):
    """With `layers`, exact copies stand between it and each test, so that it cannot change alone."""
    variables, evidence = thicket(hub="Rare")
    for test in range(tests):
        names = ["Rare", *(f"H{test}_{layer}" for layer in range(layers))]
        variables += [node(name, [parent], COPY) for parent, name in pairwise(names)]
        variables.append(node(f"T{test}", names[-1:], ACCURATE))
        evidence[f"T{test}"] = True
    service.store(network(cause("Rare", prior), *variables))
    answer = service.ask("classify", target="Rare", evidence=evidence, **QUICK | {"method": "auto"})
    odds, error = prior / (1 - prior) * 99**tests, answer["standard_errors"]["true"]
    assert answer["method"] == "sampling"
    assert is_within(answer["probabilities"]["true"], error, odds / (1 + odds))
    assert error < 0.04


def test_a_cause_that_no_run_can_move_claims_no_more_than_the_starts_show(service, monkeypatch):
    """Its copies hold it still, and blocks are too small to take them in with it."""
    monkeypatch.setattr(blocks, "MAX_REACH", 1)
    variables, evidence = thicket()
    variables += [
        cause("Likely", 0.99),
        node("Copy", ["Likely"], COPY),
        node("Sign", ["Copy"], [[0.5, 0.5]] * 2),
    ]
    monkeypatch.setattr("beliefd.engine.estimation.scouts.RARE", 1e-9)
    answer = service.store(network(*variables)).ask(
        "classify", target="Likely", evidence=evidence | {"Sign": True}, **QUICK
    )
    assert answer["probabilities"]["true"] == 1
    assert is_within(1, answer["standard_errors"]["true"], 0.99)


def all_at_once():
    names = [f"A{number}" for number in range(8)]
    return [*(cause(name, 0.1) for name in names), {"name": "Rare", "formula": " and ".join(names)}]


def by_a_gate():
    return [cause("A0", 0.1), {"name": "Rare", "noisy_or": {"causes": {"A0": 1e-7}}}]


@pytest.mark.parametrize("origin", [all_at_once, by_a_gate])
def test_a_cause_is_found_that_no_table_of_its_own_shows_to_be_rare(service, origin):
    """Its prior is 1e-8 each time. Sixty weak signs, each behind a hidden variable, add up to show it."""
    variables, evidence = thicket(hub="A0")
    for test in range(60):
        variables.append(node(f"H{test}", ["Rare"], [[0.9, 0.1], [0.1, 0.9]]))
        variables.append(node(f"T{test}", [f"H{test}"], [[0.9, 0.1], [0.4, 0.6]]))
        evidence[f"T{test}"] = True
    service.store(network(*origin(), *variables))
    for seed in range(2):
        answer = service.ask("probability", event="Rare", evidence=evidence, **QUICK | {"seed": seed})
        odds = 1e-8 * (0.85 / 0.45) ** 60
        assert is_within(answer["probability"], answer["standard_error"], odds / (1 + odds))


def test_causes_are_found_that_explain_a_finding_only_together(service):
    names = [f"A{number}" for number in range(6)]
    sign = node("Sign", names, [[0.9, 0.1], *[[1e-9, 1 - 1e-9]] * 63])
    variables, evidence = thicket()
    for at, finding in enumerate(variables[80:200]):
        finding |= {"parents": [names[at % 6], *finding["parents"]], "table": finding["table"] * 2}
    answer = service.store(network(*(cause(name, 0.03) for name in names), sign, *variables)).ask(
        "probability", event="A0", evidence=evidence | {"Sign": True}, **QUICK
    )
    together = 0.9 * 0.03**6
    assert is_within(
        answer["probability"], answer["standard_error"], (together + 0.03e-9) / (together + 1e-9)
    )


@pytest.mark.parametrize("prior", [0.99, 1e-4, 1e-12, 1e-40])
def test_runs_that_all_fare_alike_do_not_make_the_evidence_seem_exact(service, prior):
    """A short annealing leaps past the depth at which the finding comes true, or no run ever lacks it."""
    variables, evidence = thicket()
    for sign in variables[80:]:
        sign["table"] = [[0.5, 0.5]] * 16
    variables += [node("Seen", ["C0"], [[prior, 1 - prior]] * 2), node("Sign", ["Seen"], [[0.5, 0.5]] * 2)]
    service.store(network(*variables))
    evidence |= {"Seen": True, "Sign": True}
    exact = math.log(prior) + 241 * math.log(0.5)
    for seed in range(3):
        answer = service.ask("posterior", evidence=evidence, method="auto", count=300, seed=seed)
        assert is_within(answer["log_evidence_probability"], answer["log_evidence_standard_error"], exact)


def test_estimated_moments_have_errors(service):
    variables, evidence = thicket()
    level = node("Level", ["C0"], [[0.8, 0.2], [0.2, 0.8]]) | {"states": ["low", "high"], "values": [10, 30]}
    age = node("Age", ["C1"], [[1, 0], [0.5, 0.5]]) | {"states": ["young", "old"], "intervals": [0, 50, None]}
    moments = service.store(network(*variables, level, age)).ask(
        "posterior", targets=["Level", "Age"], evidence=evidence, moments=True, **QUICK
    )["moments"]
    for moment, exact in {"mean": 20, "sd": 10}.items():
        error = moments["Level"][f"{moment}_standard_error"]
        assert 0 < error < 0.5
        assert is_within(moments["Level"][moment], error, exact)
    assert set(moments["Age"].values()) == {None}


def rivals():
    """Two rare causes, of which one must be there, and is three times in four the first."""
    variables, evidence = thicket(hub="First")
    for test in range(6):
        variables.append(
            {"name": f"T{test}", "noisy_or": {"leak": 1e-4, "causes": {"First": 0.9, "Second": 0.9}}}
        )
        evidence[f"T{test}"] = True
    return network(cause("First", 3e-8), cause("Second", 1e-8), *variables), evidence


def test_rare_causes_that_explain_each_other_away_share_the_belief(service):
    document, evidence = rivals()
    answer = service.store(document).ask(
        "probability", event="First", evidence=evidence, method="auto", seed=1
    )
    assert is_within(answer["probability"], answer["standard_error"], 0.75)
    assert answer["standard_error"] < 0.02


def test_runs_that_stay_apart_are_refused(service, monkeypatch):
    monkeypatch.setattr("beliefd.queries.methods.PATIENCE", 0)
    monkeypatch.setattr(blocks, "MAX_REACH", 1)
    document, evidence = rivals()
    problem = service.store(document).refusal(
        "probability", "too_complex", event="First", evidence=evidence, **QUICK
    )
    assert problem["estimate"]["variance_ratio"] > problem["budget"]["variance_ratio"]


def test_an_estimate_stops_as_told_and_a_seed_repeats_it(service):
    variables, evidence = thicket()
    fields = {"targets": ["C0", "E0"], "evidence": evidence, "method": "sampling", "seed": 1}
    service.store(network(*variables))
    loose, tight = (service.ask("posterior", tolerance=each, **fields) for each in (0.01, 0.0008))
    assert max(tight["standard_errors"]["C0"].values()) < 0.0008
    assert loose["count"] < tight["count"]
    assert is_within(tight["posteriors"]["C0"]["true"], tight["standard_errors"]["C0"]["true"], 0.5)
    assert (tight["posteriors"]["E0"]["true"], tight["standard_errors"]["E0"]["true"]) == (1, 0)
    cut_short = service.ask("posterior", tolerance=1e-9, count=3000, **fields)
    assert cut_short == service.ask("posterior", tolerance=1e-9, count=3000, **fields)
    assert (cut_short["count"], "over the tolerance" in cut_short["warnings"][0]) == (3000, True)
    service.refusal("posterior", "too_complex", seconds=1e-9, **fields)


def test_a_batch_estimates_only_the_cases_that_need_it(service):
    variables, evidence = thicket()
    cases = [
        {},
        {"evidence": evidence},
        {"evidence": {"C1": "maybe"}},
        {"evidence": evidence, "given": "not E0"},
    ]
    easy, hard, bad, impossible = service.store(network(*variables)).ask(
        "classify", target="C0", cases=cases, **QUICK | {"method": "auto"}
    )["results"]
    assert easy == {"label": "true", "probabilities": {"true": 0.5, "false": 0.5}, "method": "exact"}
    assert hard["method"] == "sampling"
    assert is_within(hard["probabilities"]["true"], hard["standard_errors"]["true"], 0.5)
    assert (bad["error"]["code"], impossible["error"]["code"]) == ("unknown_state", "impossible_evidence")


@pytest.mark.parametrize("cases", [1, 10])
def test_estimates_leave_a_fifth_of_the_time_limit_however_many_share_it(make_service, monkeypatch, cases):
    """On a clock that only moves advance, and so far ahead that no kernel finds its deadline past."""
    variables, evidence = thicket()
    service = make_service(query_seconds=100).store(network(*variables))
    started, move, moves = clock() + 1e6, Chains.move, []
    monkeypatch.setattr(Chains, "move", lambda chains: moves.append(None) or move(chains))
    for module in ("budget.deadline", "queries.methods", "engine.estimation.estimator"):
        monkeypatch.setattr(f"beliefd.{module}.clock", lambda: started + len(moves) / 10)
    fields = {"target": "C0", "evidence": evidence, "method": "auto", "tolerance": 1e-9, "seed": 1}
    service.ask("classify", cases=[{}] * cases, **fields)
    assert len(moves) / 10 == pytest.approx(80, abs=1)


def test_findings_that_no_run_can_satisfy_are_refused(service):
    """No one table shows that three two-state variables cannot all differ."""
    variables, evidence = thicket()
    unlike = [[0, 1], [1, 0], [1, 0], [0, 1]]
    variables += [node(f"U{number}", [f"C{number}", f"C{(number + 1) % 3}"], unlike) for number in range(3)]
    evidence |= {f"U{number}": True for number in range(3)}
    problem = service.store(network(*variables)).refusal(
        "posterior", "too_complex", evidence=evidence, **QUICK
    )
    assert "may be impossible" in problem["detail"]


def test_a_block_whose_evidence_underflows_is_redrawn_in_logarithms(service, sampled):
    signs = [node(f"S{number}", ["Copy"], [[0.01, 0.99], [0.0101, 0.9899]]) for number in range(100)]
    service.store(network(cause("C", 0.5), node("Copy", ["C"], COPY), *signs))
    answer = service.ask("classify", target="C", evidence={each["name"]: True for each in signs}, **QUICK)
    assert is_within(answer["probabilities"]["true"], answer["standard_errors"]["true"], 1 / (1 + 1.01**100))


@pytest.mark.parametrize(
    "fields",
    [
        {"seconds": 1},
        {"method": "exact", "tolerance": 0.1},
        {"method": "auto", "seconds": 0},
        {"method": "gibbs"},
    ],
)
def test_options_that_make_no_sense_are_refused(service, fields):
    service.example("asia").refusal("next-observation", "invalid_request", target="lung", **fields)
