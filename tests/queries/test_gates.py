"""Many gates that share their inputs, each listed in an order of its own."""

import math
import random
from itertools import chain, combinations

import pytest

from beliefd.engine import splitting
from benchmarks.diagnosis_network import DiagnosisNetwork, Gate, diagnosis_network
from tests.support.subsets import by_subsets

# As their causes are listed, twelve of its findings are far past any limit.
DENSE = diagnosis_network(random.Random(0), causes=120, findings=40, links=1800, most_causes=80)
CAUSES = list(DENSE.priors)


def close(expected):
    return pytest.approx(expected, rel=1e-10, abs=0)


def chances(answer):
    return {name: shares["true"] for name, shares in answer["posteriors"].items()}


def dense_case(seed, positives=12):
    return DENSE.case(random.Random(seed), positives, negatives=10)


@pytest.fixture
def dense(service):
    return service.store(DENSE.document())


@pytest.mark.slow
def test_many_positive_findings_on_a_network_of_the_size_of_qmr_dt(service):
    network = diagnosis_network(rng := random.Random(1))
    service.store(network.document())
    request = network.request(rng, 14)
    assert chances(service.ask("posterior", **request)) == close(by_subsets(network, request["evidence"])[1])
    assert (
        "would take"
        in service.refusal("most-probable", "too_complex", evidence=request["evidence"])["detail"]
    )
    # The sum over 2^20 subsets is left to the benchmark. Here the last finding's two states must add up.
    for _ in range(3):
        request = network.request(rng, 20)
        last, *_ = evidence = request["evidence"]
        on, off, either = (
            service.ask("posterior", **request | {"evidence": evidence | {last: state}})
            for state in (True, False, None)
        )
        share = on["evidence_probability"] / either["evidence_probability"]
        mixed = {cause: share * p + (1 - share) * chances(off)[cause] for cause, p in chances(on).items()}
        assert mixed == pytest.approx(chances(either), rel=1e-8)


def test_posteriors_alone_and_in_a_batch(dense):
    cases = [{"evidence": dense_case(seed)} for seed in range(2)]
    results = dense.ask("posterior", targets=CAUSES, cases=cases)["results"]
    for case, result in zip(cases, results, strict=True):
        log_evidence, expected = by_subsets(DENSE, case["evidence"])
        assert (result["log_evidence_probability"], chances(result)) == (close(log_evidence), close(expected))
        assert dense.ask("classify", target="d7", **case)["probabilities"]["true"] == close(expected["d7"])


@pytest.mark.slow
def test_an_unobserved_finding(dense):
    evidence = dense_case(2, 11)
    name = next(each for each in DENSE.gates if each not in evidence)
    expected = math.exp(by_subsets(DENSE, evidence | {name: True})[0] - by_subsets(DENSE, evidence)[0])
    assert chances(dense.ask("posterior", evidence=evidence))[name] == close(expected)
    assert dense.ask("probability", event=name, evidence=evidence)["probability"] == close(expected)


def test_the_queries_that_read_derivatives(dense):
    evidence = dense_case(3, 10)
    expected = by_subsets(DENSE, evidence)[1]
    cause = min(CAUSES, key=lambda each: abs(expected[each] - 0.5))
    for finding in dense.ask("explain", event=cause, evidence=evidence)["findings"][:3]:
        others = {name: state for name, state in evidence.items() if name != finding["variable"]}
        assert finding["probability_without"] == close(by_subsets(DENSE, others)[1][cause])

    parameters = dense.ask("sensitivity", event=cause, evidence=evidence, top=2000)["parameters"]
    for is_on in (True, False):
        parameter = next(
            each for each in parameters if evidence.get(each["variable"]) is is_on and each["given"]
        )
        name, (parent,) = parameter["variable"], parameter["given"]
        leak, strengths = DENSE.gates[name]
        moved = Gate(leak, strengths | {parent: strengths[parent] + 1e-8})
        after = by_subsets(DiagnosisNetwork(DENSE.priors, DENSE.gates | {name: moved}), evidence)[1][cause]
        assert parameter["derivative"] == pytest.approx((after - expected[cause]) / 1e-8, rel=1e-4)


def test_samples_best_assignments_and_decisions(dense):
    evidence = dense_case(4)
    expected = by_subsets(DENSE, evidence)[1]
    cause = min(CAUSES, key=lambda each: abs(expected[each] - 0.5))
    samples = dense.ask("sample", evidence=evidence, variables=[cause], count=2000, seed=1)["samples"]
    assert sum(each[cause] == "true" for each in samples) / 2000 == pytest.approx(expected[cause], abs=0.045)
    (best,) = dense.ask("most-probable", evidence=evidence, variables=[cause])["explanations"]
    assert best["probability"] == close(max(expected[cause], 1 - expected[cause]))
    actions = {"treat": {cause: 10}, "wait": {cause: -10}}
    assert dense.ask("decide", evidence=evidence, actions=actions)["expected_utility"] == close(
        10 * expected[cause]
    )


def test_the_most_probable_causes_of_gates_that_have_dozens(service):
    network = diagnosis_network(rng := random.Random(2), causes=45, findings=3, links=110)
    evidence = network.case(rng, 3, negatives=0)
    odds = {cause: prior / (1 - prior) for cause, prior in network.priors.items()}

    def weight(present):
        offs = (
            (1 - leak) * math.prod(1 - strengths.get(cause, 0) for cause in present)
            for leak, strengths in network.gates.values()
        )
        return math.prod(1 - off for off in offs) * math.prod(map(odds.get, present))

    few = chain.from_iterable(combinations(odds, count) for count in range(4))
    expected = sorted(few, key=weight, reverse=True)[:5]
    assert max(odds.values()) ** 4 < weight(expected[-1]), "no more causes can do better"
    found = service.store(network.document()).ask("most-probable", evidence=evidence, top=5)["explanations"]
    assert [
        tuple(name for name, state in each["assignment"].items() if state == "true") for each in found
    ] == expected
    log_all_absent = sum(math.log1p(-prior) for prior in network.priors.values())
    log_chance = math.log(weight(expected[0])) + log_all_absent - by_subsets(network, evidence)[0]
    assert found[0]["log_probability"] == close(log_chance)


def test_a_search_among_causes_of_which_none_stands_out_is_given_up(service):
    causes = {f"d{number}": 0.5 for number in range(60)}
    service.store(DiagnosisNetwork(causes, {"f": Gate(0.01, dict.fromkeys(causes, 0.01))}).document())
    assert "would take" in service.refusal("most-probable", "too_complex", evidence={"f": True})["detail"]


@pytest.mark.slow
def test_a_great_many_unobserved_findings_are_answered_a_few_at_a_time(service, monkeypatch):
    network = diagnosis_network(rng := random.Random(0), causes=300, findings=1100, links=6000)
    evidence = network.case(rng, 5)
    found = chances(service.store(network.document()).ask("posterior", evidence=evidence))
    log_evidence = by_subsets(network, evidence)[0]
    for name in rng.sample(sorted(network.gates.keys() - evidence), 10):
        assert found[name] == close(math.exp(by_subsets(network, evidence | {name: True})[0] - log_evidence))
    # As if the first few had set a pace at which the rest would pass the time limit.
    monkeypatch.setattr(splitting, "TRIAL_SHARE", 0)
    monkeypatch.setattr(splitting, "HOPE", 0)
    problem = service.refusal("posterior", "too_complex", evidence=evidence)
    assert "Name only the variables that you need" in problem["detail"]


@pytest.mark.parametrize("kind", ["noisy_max", "formula", "given"])
def test_other_gates_that_mean_the_same_as_a_noisy_or(service, kind):
    evidence = dense_case(5, 9 if kind == "noisy_max" else 12)
    network, fields = DENSE, {"evidence": evidence}
    if kind == "noisy_max":

        def gate(leak, strengths):
            causes = {cause: {"true": {"mild": p / 4, "high": 3 * p / 4}} for cause, p in strengths.items()}
            noisy_max = {"absent": "none", "leak": {"mild": leak}, "causes": causes}
            return {"states": ["none", "mild", "high"], "noisy_max": noisy_max}

        fields["evidence"] = {name: ["mild", "high"] if on else "none" for name, on in evidence.items()}
    else:
        evidence = fields["evidence"] = {name: True for name, is_on in evidence.items() if is_on}
        gates = {name: Gate(0, dict.fromkeys(DENSE.gates[name].strengths, 1)) for name in evidence}
        network = DiagnosisNetwork(DENSE.priors, gates)

        def gate(_, strengths):
            return {"formula": " or ".join(strengths)}

        if kind == "given":
            fields = {"given": " and ".join(f"({' or '.join(each.strengths)})" for each in gates.values())}
    document = network.document()
    document["variables"][len(CAUSES) :] = [
        {"name": name} | gate(*each) for name, each in network.gates.items()
    ]
    answer = service.store(document).ask("posterior", targets=CAUSES, **fields)
    assert chances(answer) == close(by_subsets(network, evidence)[1])
