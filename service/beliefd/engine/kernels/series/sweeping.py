"""Filtering, the backward pass of smoothing and of EM, and both passes of the Viterbi algorithm."""

import numpy as np

from beliefd.engine.kernels.series.matrices import Matrices, by_matrices
from beliefd.engine.kernels.series.messages import Kinds, Sweep, as_entry, copy, fill
from beliefd.engine.kernels.series.planned import Plans, Workspace, by_plan
from beliefd.engine.kernels.structures import NONE, Graph
from beliefd.jit import bare_entry_point, int64, now

MATRICES_BETWEEN_CLOCK_READS = 256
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
    count, turn, unwritten = len(sweep.kinds), int64(0), int64(NO_ROW)
    # The turn at which the matrices last stopped short.
    needs_plan = int64(NONE)
    while turn < count:
        if turn and now() > deadline:
            return False
        number = count - 1 - turn if sweep.backwards else turn
        is_lost = sweep.evidences[number] == -np.inf if sweep.backwards else sweep.reads[number] == unwritten
        if not is_lost and turn != needs_plan and kinds.kinds[sweep.kinds[number]].matrix != NONE:
            end = min(turn + MATRICES_BETWEEN_CLOCK_READS, count)
            turn, unwritten = by_matrices(kinds, matrices, sweep, space.spare, turn, end), NO_ROW
            needs_plan = turn if turn < end else NONE
            continue
        log_evidence = -np.inf if is_lost else by_plan(graph, plans, kinds, sweep, space, number, deadline)
        if np.isnan(log_evidence):
            return False
        if not sweep.backwards:
            sweep.evidences[number], unwritten = as_entry(log_evidence), sweep.writes[number]
            if log_evidence > -np.inf:
                copy(space.message, sweep.befores[unwritten])
                unwritten = NO_ROW
        elif sweep.reads[number] == NONE:  # so the next slice is the last of another series
            fill(sweep.afters[0], 1.0)
        elif not is_lost:
            copy(space.message, sweep.afters[min(number, len(sweep.afters) - 1)])
        turn += 1
    return True
