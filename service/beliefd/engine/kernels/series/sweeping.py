"""Filtering, the backward pass of smoothing and of EM, and both passes of the Viterbi algorithm."""

import numpy as np

from beliefd.engine.kernels.series.matrices import (
    Matrices,
    add_pairs,
    maximise,
    multiply,
    trace_back,
    weigh,
    write_marginals,
)
from beliefd.engine.kernels.series.messages import Kinds, Sweep, copy, fill
from beliefd.engine.kernels.series.planned import Plans, Workspace, by_plan
from beliefd.engine.kernels.structures import NONE, Graph
from beliefd.jit import bare_entry_point, inlined, int64, now

SLICES_BETWEEN_CLOCK_READS, PLANS_BETWEEN_CLOCK_READS = 256, 8
NO_ROW = -2


@bare_entry_point
def sweep_slices(
    graph: Graph,
    plans: Plans,
    kinds: Kinds,
    matrices: Matrices,
    sweep: Sweep,
    space: Workspace,
    deadline: float,
) -> bool:
    """False if the deadline stopped it.

    An impossible slice has a log evidence of -inf and leaves no message, and so do the rest of its series. A
    backward sweep passes over such slices.
    """
    count, unwritten = len(sweep.kinds), int64(NO_ROW)
    for turn in range(count):
        if turn % SLICES_BETWEEN_CLOCK_READS == 1 and now() > deadline:
            return False
        number = count - 1 - turn if sweep.backwards else turn
        matrix, log_evidence = kinds.kinds[sweep.kinds[number]].matrix, -np.inf
        if sweep.backwards:
            is_done = sweep.log_evidences[number] == -np.inf or (
                matrix != NONE and _backwards(kinds, matrices, sweep, space, number, matrix)
            )
        else:
            is_done = sweep.reads[number] == unwritten
            if matrix != NONE and not is_done:
                log_evidence, is_done = _forwards(kinds, matrices, sweep, space, number, matrix), True
        if not is_done:
            log_evidence = by_plan(graph, plans, kinds, sweep, space, number, deadline)
            if np.isnan(log_evidence) or (turn % PLANS_BETWEEN_CLOCK_READS == 1 and now() > deadline):
                return False
        if not sweep.backwards:
            sweep.log_evidences[number], unwritten = log_evidence, sweep.writes[number]
            if log_evidence > -np.inf:
                copy(space.message, sweep.befores[unwritten])
                unwritten = NO_ROW
        elif sweep.reads[number] == NONE:  # so the next slice is the last of another series
            fill(sweep.afters[0], 1.0)
        elif not is_done:
            copy(space.message, sweep.afters[min(number, len(sweep.afters) - 1)])
    return True


@inlined
def _forwards(
    kinds: Kinds, matrices: Matrices, sweep: Sweep, space: Workspace, number: int, matrix: int
) -> float:
    kind, before, message = (
        kinds.kinds[sweep.kinds[number]],
        sweep.befores[sweep.reads[number]],
        space.message,
    )
    if sweep.maximises:
        log_evidence = maximise(before, matrices.logs[matrix, 0], message)
    else:
        log_evidence = multiply(
            before, matrices.plain[matrix, 0], matrices.plain[matrix, 1], matrices.logs[matrix, 1], message
        )
    if kind.weights != NONE and log_evidence > -np.inf:
        log_evidence += weigh(message, matrices.weights[kind.weights], sweep.maximises)
    if len(kinds.targets) and log_evidence > -np.inf:
        findings = kinds.findings[sweep.kinds[number]]
        write_marginals(message, sweep.afters[0], space.joint, kinds.targets, findings, sweep.answers[number])
    return log_evidence + kind.log_scale


@inlined
def _backwards(
    kinds: Kinds, matrices: Matrices, sweep: Sweep, space: Workspace, number: int, matrix: int
) -> bool:
    """False if it takes the plan after all."""
    before, filtered = sweep.befores[sweep.reads[number]], sweep.befores[sweep.writes[number]]
    after, kind, findings = (
        sweep.afters[0],
        kinds.kinds[sweep.kinds[number]],
        kinds.findings[sweep.kinds[number]],
    )
    if sweep.maximises:
        trace_back(before, matrices.logs[matrix, 1], after, kinds.targets, findings, sweep.answers[number])
        return True
    if len(sweep.gradient):
        evidence = np.exp(sweep.log_evidences[number] - kind.log_scale)
        if not add_pairs(before, filtered, after, evidence, sweep.copies[number], matrices.pairs[matrix]):
            return False
    if len(kinds.targets):
        write_marginals(filtered, after, space.joint, kinds.targets, findings, sweep.answers[number])
    if kind.weights != NONE:
        weigh(after, matrices.weights[kind.weights], sweep.maximises)
    multiply(
        after, matrices.plain[matrix, 1], matrices.plain[matrix, 0], matrices.logs[matrix, 0], space.message
    )
    copy(space.message, after)
    return True
