"""Exact posteriors of every cause on a network of QMR-DT's size, checked against a sum over subsets."""

import statistics
from functools import partial

from benchmarks.diagnosis_network import diagnosis_network
from benchmarks.harness import Row, timed
from tests.support.subsets import by_subsets

GROUP = "Diagnosis network, exact"


def _worst_error(network, request, answer):
    expected = by_subsets(network, request["evidence"])[1]
    error = max(abs(answer["posteriors"][cause]["true"] / chance - 1) for cause, chance in expected.items())
    assert error < 1e-9, error
    return error


def run(context):
    """Over HTTP, with default limits. A refusal ends the benchmark."""
    rng = context.random("diagnosis")
    network = diagnosis_network(rng)
    context.server.put("diagnosis", network.document())
    ask = partial(timed, context.server.ask, "diagnosis")
    ask("posterior", network.request(rng, 1))  # which compiles the model
    for positives in (10,) if context.quick else (5, 10, 15, 20):
        requests = [network.request(rng, positives) for _ in range(3 if context.quick else 20)]
        seconds, answers = zip(*(ask("posterior", request) for request in requests), strict=True)
        # The sum takes most of a minute at 20, so it checks the hardest case only.
        slowest = seconds.index(max(seconds))
        error = _worst_error(network, requests[slowest], answers[slowest])
        note = f"slowest of {len(requests)}: {max(seconds):.3f} s, relative error {error:.0e}"
        yield Row(GROUP, f"{positives} positive findings", statistics.median(seconds), note=note)
    if context.quick:
        return
    causes, evidence = requests[0]["targets"], requests[0]["evidence"]
    widest = sorted(network.gates, key=lambda name: len(network.gates[name].strengths))[-20:]
    for case, query, request in (
        (
            "the 20 findings with most causes",
            "posterior",
            {"evidence": dict.fromkeys(widest, True), "targets": causes},
        ),
        ("20 positive, and every finding asked for", "posterior", {"evidence": evidence}),
        ("20 positive, most probable causes", "most-probable", {"evidence": evidence, "variables": causes}),
    ):
        yield Row(GROUP, case, ask(query, request)[0])
