"""The engine in process, names in and Python numbers out: four cells for each network."""

from dataclasses import replace
from functools import partial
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
# The cells on which the peer needs longer have a mean of their own, whose target is 80.
HEAVY_SECONDS = 0.01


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
        time_ours = partial(median_over, requests, answer)
        ours, answers, peer, theirs, expected = agrum.against(time_ours, workload.path, requests)
        agrum.check_posteriors(answers, expected)
        yield Row(group, f"{workload.name} {pattern} {asked}", ours, peer, theirs, LEAST_RATIO)


def run(context):
    warm_up()
    for workload in all_workloads(context):
        for row in cells(context, workload, "Engine"):
            yield row
            if row.theirs and row.theirs > HEAVY_SECONDS:
                yield replace(row, group="Engine, heavy cells", target=None)
