"""A whole HTTP round trip, against pyAgrum's bare library call."""

from functools import partial

from benchmarks import agrum
from benchmarks.engine import case_count
from benchmarks.harness import Row, median_over
from benchmarks.workloads import all_workloads

# For each network. The target for their geometric mean is 15.
LEAST_RATIO = 3
MIN_VARIABLES = 20
HARDEST = ("munin1", "link")


def run(context):
    server = context.server
    for workload in all_workloads(context):
        if len(workload.names) < MIN_VARIABLES:
            continue
        server.put(workload.name, workload.path.read_bytes())
        ask = partial(server.ask, workload.name, "posterior")
        requests = workload.requests(
            context.random(workload.name, "http"), "random", "all", case_count(workload)
        )
        time_ours = partial(median_over, requests, ask)
        ours, answers, peer, theirs, expected = agrum.against(time_ours, workload.path, requests)
        agrum.check_posteriors(answers, expected)
        yield Row("HTTP round trip", workload.name, ours, peer, theirs, LEAST_RATIO)
        if workload.name in HARDEST:
            requests = workload.requests(context.random(workload.name, "hardest"), "leaves", "all", 9)
            with server.watching_memory() as watch:
                ours, _ = median_over(requests, ask)
            yield Row("Within 2 GiB", f"{workload.name} leaves all", ours, peak_bytes=watch.peak_bytes)
