"""Runs a plan: loads the tables as they are needed, and takes the steps."""

import numpy as np

from beliefd.engine.kernels.answers.reading import read_log_evidences
from beliefd.engine.kernels.running.contraction import contract
from beliefd.engine.kernels.running.loading import load_table
from beliefd.engine.kernels.running.loops import Scratch, new_scratch
from beliefd.engine.kernels.structures import NONE, UNIT, Array, Domains, Findings, Graph, Plan
from beliefd.jit import bare_entry_point, entry_point, int64, now, unvectorised

SMALLEST_TIMED_STEP = 4096


@unvectorised
@entry_point
def run_plan(
    graph: Graph,
    domains: Domains,
    plan: Plan,
    findings: Findings,
    work: Array,
    in_logs: bool,
    deadline: float,
) -> tuple[float, bool]:
    """The first case's log evidence, and whether `work` now holds logarithms."""
    scratch = new_scratch(graph.most_states)
    in_logs = run(graph, domains, plan, findings, int64(0), work, scratch, in_logs, deadline)
    return scratch.log_evidences[0], in_logs


@unvectorised
@bare_entry_point
def run(
    graph: Graph,
    domains: Domains,
    plan: Plan,
    findings: Findings,
    case: int,
    work: Array,
    scratch: Scratch,
    in_logs: bool,
    deadline: float,
) -> bool:
    """Leaves each lane's log evidence in the scratch, NaN past the deadline. True if `work` holds logarithms.

    A lone case whose evidence is too small to trust is run again in logarithms. In a lane it is left at -inf.
    """
    totals, done = plan.totals[0], int64(0)
    log_evidences = scratch.log_evidences[: totals.lanes]
    while True:
        if done == 0:
            work[plan.tensors[UNIT].start] = 0.0 if in_logs else 1.0
            for tensor in plan.tensors[1 : len(domains.relevant) + 1]:
                if tensor.consumer == NONE:
                    load_table(graph, domains, findings, case, tensor, work, scratch.shifts, in_logs)
        if done == totals.upward_steps:
            read_log_evidences(plan, work, in_logs, log_evidences, scratch.partial_totals)
            if totals.lanes == 1 and log_evidences[0] == -np.inf:
                if in_logs:
                    return True
                done, in_logs = 0, True
                continue
        if done == totals.steps:
            return in_logs
        step = plan.steps[done]
        for read in (step.left, step.right):
            tensor = plan.tensors[read]
            if tensor.table != NONE and tensor.consumer == done:
                load_table(graph, domains, findings, case, tensor, work, scratch.shifts, in_logs)
        is_late = step.cells >= SMALLEST_TIMED_STEP and now() > deadline
        if is_late or not contract(plan, step, work, scratch, in_logs, deadline):
            for lane in range(totals.lanes):
                log_evidences[lane] = np.nan
            return in_logs
        done += 1
