"""The engine in process, names in and Python numbers out: four cells for each network."""

from itertools import product

from beliefd.budget import Budget
from beliefd.engine.compile import compile_model
from beliefd.engine.warm_up import warm_up
from beliefd.limits import Limits
from beliefd.queries.batches import answer_one
from beliefd.queries.context import QueryContext
from beliefd.queries.posterior import Posterior
from benchmarks import agrum
from benchmarks.harness import Row, median_over
from benchmarks.workloads import all_workloads

LEAST_RATIO = 10


def case_count(workload):
    """Fewer where each takes the peer seconds."""
    return 9 if not workload.is_small else 101 if len(workload.names) < 40 else 41


def answerer(network):
    compiled, budget = compile_model(network), Budget(Limits())
    return lambda request: answer_one(Posterior(QueryContext(compiled, budget), request))


def cells(context, workload, group):
    answer = answerer(workload.network)
    for pattern, asked in product(("random", "leaves"), ("all", "one")):
        rng = context.random(workload.name, pattern, asked)
        requests = workload.requests(rng, pattern, asked, case_count(workload))
        ours, answers = median_over(requests, answer)
        peer, theirs, expected = agrum.fastest(workload.path, requests)
        agrum.check_posteriors(answers, expected)
        # The peer's time is the best of several passes over the cases, so ours has a second pass too.
        ours = min(ours, median_over(requests, answer)[0])
        yield Row(group, f"{workload.name} {pattern} {asked}", ours, peer, theirs, LEAST_RATIO)


def run(context):
    warm_up()
    for workload in all_workloads(context):
        yield from cells(context, workload, "Engine")
