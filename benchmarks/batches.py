"""1,000 cases with the same columns and one target, as a CSV over HTTP, against pyAgrum in a loop."""

import csv
import io
from functools import partial
from urllib.parse import quote

from benchmarks import agrum
from benchmarks.harness import Row, median_of
from benchmarks.workloads import all_workloads, as_csv

CASES = 1000
# The peer's loop is timed on fewer cases where all of them would take it minutes, and scaled up.
CASES_FOR_A_SLOW_PEER = 100


def run(context):
    for workload in all_workloads(context):
        rng = context.random(workload.name, "batch")
        columns = workload.observed(rng, "random")
        target = rng.choice([name for name in workload.names if name not in columns])
        cases = [{name: world[name] for name in columns} for world in workload.worlds(rng, CASES)]
        context.server.put(workload.name, workload.path.read_bytes())
        path = f"/v1/models/{workload.name}/posterior?targets={quote(target)}"
        ours, answer = median_of(partial(context.server.request, "POST", path, as_csv(cases)), 7)

        timed = CASES if len(workload.names) < 100 and workload.is_small else CASES_FOR_A_SLOW_PEER
        peer, theirs, found = agrum.fastest(workload.path, [(target, cases[:timed])], agrum.in_a_loop)
        rows = list(csv.reader(io.StringIO(answer.decode())))[1:]
        for row, expected in zip(rows, found[0] if found else (), strict=False):
            agrum.check_close(map(float, row[:-2]), expected)
        note = "" if timed == CASES else f"peer timed on {timed}"
        yield Row("1,000 CSV cases", workload.name, ours, peer, theirs and theirs * CASES / timed, note=note)
