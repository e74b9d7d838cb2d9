"""pgmpy as its expert would use it: built once and kept warm, with no progress bars or logging."""

import logging
import time
import warnings
from functools import partial

from benchmarks.harness import in_child, timed
from benchmarks.workloads import Workload

# A job takes no further cases after this long.
SECONDS_FOR_A_JOB = 1
SECONDS_FOR_ALL_JOBS = 45


def time_jobs(workload, jobs):
    """For each job and its requests, the seconds and the results of the first few. None if it cannot finish.

    A job takes the model and returns a function of a request, so that it can prepare beforehand. They share
    one child, because importing pgmpy takes seconds.
    """
    if not jobs:
        return []
    found = in_child(_time_jobs, workload.name, workload.path, jobs, seconds=SECONDS_FOR_ALL_JOBS)
    return found or [None] * len(jobs)


def eliminating(model):
    """`VariableElimination.query`, whose default is its fastest exact mode."""
    from pgmpy.inference import VariableElimination

    return partial(VariableElimination(model).query, show_progress=False)


def _time_jobs(name, path, jobs):
    warnings.simplefilter("ignore")
    logging.disable()
    model = _built(Workload(name, path).network)
    return [_time_job(job(model), requests) for job, requests in jobs]


def _time_job(ask, requests):
    timings = []
    try:
        ask(requests[0])
        stop_at = time.monotonic() + SECONDS_FOR_A_JOB
        for request in requests:
            timings.append(timed(ask, request))
            if time.monotonic() > stop_at:
                break
    except MemoryError:
        return None
    return tuple(zip(*timings, strict=True))


def _built(network):
    """Through its API, since its own reader takes minutes over the large files."""
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    model = DiscreteBayesianNetwork()
    model.add_nodes_from(variable.name for variable in network.variables)
    for node in network.nodes:
        variable, parents = node.variable, network.parents_of(node)
        model.add_edges_from([(parent.name, variable.name) for parent in parents])
        table = TabularCPD(
            variable.name,
            len(variable.states),
            node.distribution.rows.T.copy(),
            [parent.name for parent in parents],
            [len(parent.states) for parent in parents],
            {each.name: list(each.states) for each in (variable, *parents)},
        )
        model.add_cpds(table)
    return model
