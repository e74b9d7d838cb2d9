"""`next-observation` ranks numeric attributes, checked against SciPy's adaptive integration."""

import numpy as np
import pytest
from scipy import integrate, stats

# Each class has two rows, a deviation either side of its mean. One is narrow, and lies within a wide one.
MEANS, DEVIATIONS = np.array([0.0, 0.5, 3.0]), np.array([2.0, 0.01, 1.0])
# P(flag = on | class), with Laplace smoothing.
FLAGS, ON = (("on", "on"), ("on", "off"), ("off", "off")), np.array([3, 2, 1]) / 4


@pytest.fixture
def ask(client):
    rows = [
        {"x": x, "late": 1e12 + 1e4 * x, "same": 1.5, "flag": flag, "note": "some words", "y": name}
        for name, mean, deviation, flags in zip("abc", MEANS, DEVIATIONS, FLAGS, strict=True)
        for x, flag in zip((mean - deviation, mean + deviation), flags, strict=True)
    ]
    path = "/v1/models/m?target=y&numeric=x,late,same&text=note"
    assert client.put(path, json={"kind": "naive_bayes", "rows": rows}).status_code == 201
    return lambda **body: client.post("/v1/models/m/next-observation", json=body).json


def bits(answer):
    return {each["variable"]: each["information"] for each in answer["ranking"]}


def integrated(joint):
    """`joint` has a row for each class, and a column for each state of the target."""

    def at(x):
        density = stats.norm.pdf(x, MEANS, DEVIATIONS) @ joint
        return density.sum() * stats.entropy(density, joint.sum(axis=0), base=2)

    return integrate.quad(at, -20, 20, points=[0.4, 0.5, 0.6], limit=200, epsabs=1e-10)[0]


@pytest.mark.parametrize(
    ("body", "joint"),
    [
        ({}, np.eye(3) / 3),
        ({"evidence": {"flag": "on"}}, np.diag(ON / ON.sum())),
        ({"target": "flag"}, np.column_stack([ON, 1 - ON]) / 3),
        ({"targets": ["flag", "y"]}, np.eye(3) / 3),
    ],
)
def test_a_gaussian_tells_its_mutual_information(ask, body, joint):
    found, expected = bits(ask(**body)), pytest.approx(integrated(joint), abs=1e-6)
    assert (found["x"], found["late"], found["same"]) == (expected, expected, 0)
    assert "note" not in found


def test_it_takes_candidates_costs_and_methods_and_drops_out_once_it_is_measured(ask):
    assert list(bits(ask(candidates=["flag", "X"]))) == ["x", "flag"]
    assert list(bits(ask(candidates=["flag", "x"], costs={"x": 100}))) == ["flag", "x"]
    assert bits(ask(candidates=["x"], method="sampling", seconds=0.2)) == bits(ask(candidates=["x"]))
    assert "x" not in bits(ask(evidence={"x": 1}))
    assert bits(ask(evidence={"y": "a"}))["x"] == 0
    assert ask(candidates=["note"])["code"] == "invalid_request"


def test_bins_tell_what_their_posteriors_do(client):
    rows = [{"x": value, "y": name} for value, name in zip([1, 1, 1, 5, 5, 9], "aabbbb", strict=True)]
    attributes = {"x": {"type": "numeric", "bins": [3, 7]}}
    client.put(
        "/v1/models/m", json={"kind": "naive_bayes", "target": "y", "rows": rows, "attributes": attributes}
    )
    answers = [
        client.post("/v1/models/m/classify", json={"evidence": {"x": x}, "steps": True}) for x in (1, 5, 9)
    ]
    joint = np.array([[each["score"] for each in answer.json["steps"].values()] for answer in answers])
    expected = stats.entropy(joint.ravel(), np.outer(joint.sum(axis=1), joint.sum(axis=0)).ravel(), base=2)
    assert bits(client.post("/v1/models/m/next-observation", json={}).json)["x"] == pytest.approx(expected)
