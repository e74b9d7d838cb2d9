"""1,000 cases with the same columns and one target, as a CSV over HTTP, against pyAgrum in a loop."""

import csv
import io
from functools import partial
from urllib.parse import quote

from benchmarks import agrum
from benchmarks.harness import Row, median_of, timed
from benchmarks.workloads import all_workloads, as_csv

CASES, LEAST_RATIO = 1000, 5
# The peer's loop is timed on fewer cases where all of them would take it minutes, and scaled up.
CASES_FOR_A_SLOW_PEER = 100


def run(context):
    for workload in all_workloads(context):
        rng = context.random(workload.name, "batch")
        columns = workload.observed(rng, "random")
        target = rng.choice([name for name in workload.names if name not in columns])
        cases = [{name: world[name] for name in columns} for world in workload.worlds(rng, CASES)]
        context.close()  # so that the first batch is a new worker's
        context.server.put(workload.name, workload.path.read_bytes())
        path = f"/v1/models/{workload.name}/posterior?targets={quote(target)}"
        post = partial(context.server.request, "POST", path, as_csv(cases))
        first, _ = timed(post)

        count = CASES if len(workload.names) < 100 and workload.is_small else CASES_FOR_A_SLOW_PEER
        later, answer, peer, theirs, found = agrum.against(
            partial(median_of, post, 7), workload.path, [(target, cases[:count])], agrum.in_a_loop
        )
        rows = list(csv.reader(io.StringIO(answer.decode())))[1:]
        for row, expected in zip(rows, found[0] if found else (), strict=False):
            agrum.check_close(map(float, row[:-2]), expected)
        note = "" if count == CASES else f"peer timed on {count}"
        theirs = theirs and theirs * CASES / count
        yield Row(
            "1,000 CSV cases, a worker's first", workload.name, first, peer, theirs, LEAST_RATIO, note=note
        )
        yield Row("1,000 CSV cases", workload.name, later, peer, theirs, LEAST_RATIO, note=note)
