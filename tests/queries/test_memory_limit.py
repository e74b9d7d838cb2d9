"""A plan that is over the memory limit takes longer instead, and is just as exact."""

import random
import tracemalloc

import numpy as np
import pytest

from benchmarks.diagnosis_network import diagnosis_network
from tests.support.samples import grid
from tests.support.subsets import by_subsets

LIMIT = 1 << 20
CAUSES = 19


def paired():
    """Every two causes have a sign in common, so some tensor has nearly all of them: twice the limit.

    With it comes the causes' joint distribution when every sign is true, by enumeration.
    """
    rng, names = np.random.default_rng(0), [f"C{number}" for number in range(CAUSES)]
    variables, joint = [{"name": name, "table": [0.5, 0.5]} for name in names], np.ones((2,) * CAUSES)
    for second in range(CAUSES):
        for first in range(second):
            chances = rng.uniform(0.5, 0.9, 4)
            table = np.c_[chances, 1 - chances].tolist()
            variables.append(
                {"name": f"S{first}_{second}", "parents": [names[first], names[second]], "table": table}
            )
            joint *= chances.reshape([2 if axis in (first, second) else 1 for axis in range(CAUSES)])
    evidence = {each["name"]: True for each in variables[CAUSES:]}
    return {"kind": "network", "variables": variables}, evidence, joint / joint.sum()


def test_tensors_that_are_too_large_are_taken_in_slices(make_service):
    document, evidence, joint = paired()
    service = make_service(memory_bytes=LIMIT).store(document)

    def marginal(*axes):
        return joint.sum(axis=tuple(set(range(CAUSES)) - set(axes))).ravel()

    tracemalloc.start()
    posteriors = service.ask("posterior", evidence=evidence)["posteriors"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * LIMIT
    for cause in range(CAUSES):
        assert list(posteriors[f"C{cause}"].values()) == pytest.approx(marginal(cause), rel=1e-10)
    rows = service.ask("joint", variables=["C0", "C9"], evidence=evidence)["rows"]
    assert [row["probability"] for row in rows] == pytest.approx(marginal(0, 9), rel=1e-10)
    best = service.ask("most-probable", top=3, evidence=evidence)["explanations"]
    assert [each["probability"] for each in best] == pytest.approx(np.sort(joint, axis=None)[:-4:-1])
    samples = service.ask("sample", count=1000, variables=["C0", "C9"], evidence=evidence, seed=1)["samples"]
    seen = np.bincount(
        [2 * (each["C0"] == "false") + (each["C9"] == "false") for each in samples], minlength=4
    )
    assert seen / 1000 == pytest.approx(marginal(0, 9), abs=0.06)

    # By a prior p of one half, the slope of that cause's posterior q is q (1 - q) / (p (1 - p)).
    parameters = service.ask("sensitivity", event="C3", evidence=evidence, top=700)["parameters"]
    (slope,) = (each["derivative"] for each in parameters if each["variable"] == "C3")
    assert slope == pytest.approx(4 * marginal(3).prod())


@pytest.mark.slow
def test_a_pass_down_that_cannot_keep_its_tensors_works_them_out_again(make_service):
    network = diagnosis_network(rng := random.Random(0), causes=200, findings=12, links=1200)
    request = network.request(rng, 12, negatives=0)
    answer = make_service(memory_bytes=2 * LIMIT).store(network.document()).ask("posterior", **request)
    found = {name: shares["true"] for name, shares in answer["posteriors"].items()}
    assert found == pytest.approx(by_subsets(network, request["evidence"])[1], rel=1e-10)


def test_a_plan_that_would_then_pass_the_time_limit_is_refused_before_it_starts(make_service):
    service = make_service(memory_bytes=LIMIT).store(grid(21))
    problem = service.refusal("posterior", "too_complex", targets=["g0_0"], evidence={"g20_20": True})
    assert problem["estimate"]["memory_bytes"] > LIMIT
    assert "would take" in problem["detail"]
