"""Answers that no peer gives, short and long: steps, runners-up, whole tables, and Bayes' rule."""

import math
from functools import partial
from itertools import pairwise

import numpy as np
import orjson

from benchmarks.comparison import requests_for
from benchmarks.harness import Row, median_of
from benchmarks.workloads import workload

GROUP = "Other queries, over HTTP"


def _timed(context, case, path, request, is_right):
    """The time is until the last byte, since parsing a long answer would take the client longer."""
    with context.server.watching_memory() as watch:
        seconds, answer = median_of(partial(context.server.request, "POST", path, orjson.dumps(request)), 3)
    assert is_right(orjson.loads(answer)), case
    return Row(GROUP, case, seconds, peak_bytes=watch.peak_bytes, note=f"{len(answer) / 1000:,.1f} kB")


def _sums_to_the_evidence(answer):
    products = next(iter(answer["steps"]["unnormalized"].values())).values()
    return math.isclose(sum(products), answer["evidence_probability"])


def _terms_are_products(answer):
    terms = answer["steps"]["denominator"]["terms"]
    products = [math.prod(factor["probability"] for factor in term["factors"]) for term in terms]
    return terms and np.allclose(products, [term["probability"] for term in terms], atol=0)


def _scores_are_products(answer):
    steps = answer["steps"][answer["label"]]
    return math.isclose(math.log(steps["prior"]) + sum(steps["log_likelihoods"].values()), steps["log_score"])


def _is_ranked(answer):
    logs = [each["log_probability"] for each in answer["explanations"]]
    return len(logs) > 1 and all(first >= second for first, second in pairwise(logs))


def _sums_to_one(answer):
    return math.isclose(math.fsum(row["probability"] for row in answer["rows"]), 1)


def _on_a_network(context, name, top):
    cases = workload(context, name)
    context.server.put(name, cases.path.read_bytes())
    for query, label, add, is_right in (
        ("posterior", "with steps", lambda _: {"steps": True}, _sums_to_the_evidence),
        (
            "probability",
            "with atomic events",
            lambda free: {"event": free, "steps": True},
            _terms_are_products,
        ),
        ("classify", "with steps", lambda free: {"target": min(free), "steps": True}, _scores_are_products),
        ("most-probable", f"top {top:,}", lambda _: {"top": top}, _is_ranked),
    ):
        request = requests_for(context, cases, label, add)[0]
        yield _timed(context, f"{query} {label}, {name}", f"/v1/models/{name}/{query}", request, is_right)


def _on_a_joint_table(context, width, held_as):
    """Of independent binary variables, so that the answers are known."""
    names, shares = [f"V{number}" for number in range(width)], np.linspace(0.2, 0.8, width)
    is_true = (np.arange(2**width)[:, None] >> np.arange(width)[::-1]) % 2 == 0
    cells = np.where(is_true, shares, 1 - shares).prod(axis=1).tolist()
    document = {"kind": "joint", "variables": [{"name": name} for name in names]}
    if held_as == "rows":
        # A variable that is never false leaves half of the cells out.
        document["variables"].append({"name": "Always"})
        document["rows"] = [
            {"assignment": dict(zip(names, world, strict=True), Always=True), "probability": cell}
            for world, cell in zip(is_true.tolist(), cells, strict=True)
        ]
    else:
        document["table"] = cells
    context.server.put("table", document)
    for query, request, is_right in (
        (
            "probability",
            {"event": "V0", "given": "V1 or V2"},
            lambda answer: math.isclose(answer["probability"], 0.2),
        ),
        (
            "independence",
            {"x": ["V0"], "y": ["V1"], "conditioned_on": ["V2"]},
            lambda answer: answer["independent"],
        ),
        ("joint", {"variables": names}, _sums_to_one),
    ):
        case = f"{query}, a joint table of {len(cells):,} {held_as}"
        yield _timed(context, case, f"/v1/models/table/{query}", request, is_right)


def run(context):
    request = {"prior": 0.01, "likelihood": 0.9, "likelihood_otherwise": 0.1}
    yield _timed(
        context,
        "bayes-rule",
        "/v1/bayes-rule",
        request,
        lambda answer: math.isclose(answer["posterior"], 1 / 12),
    )
    yield from _on_a_network(context, "asia", top=5)
    yield from _on_a_joint_table(context, 3, "cells")
    if not context.quick:
        yield from _on_a_network(context, "pigs", top=1000)
        yield from _on_a_joint_table(context, 16, "cells")
    yield from _on_a_joint_table(context, 3 if context.quick else 16, "rows")
