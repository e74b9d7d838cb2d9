"""Many encoded cases at once: the light ones in one call, and then each heavy one on its own."""

from contextlib import nullcontext
from functools import partial

import numpy as np

from beliefd.engine.encoding import NO_VARIABLES, Encoded
from beliefd.engine.kernels.answers.reading import add_gradient
from beliefd.engine.kernels.cases import solve_cases
from beliefd.engine.kernels.structures import GRADIENT, NONE, GradientSum
from beliefd.engine.propagation import Finished, Propagation
from beliefd.engine.solver import Solver
from beliefd.model.probabilities import Floats

NO_GRADIENT = GradientSum(np.empty(0), np.empty(0))
# Cases × variables past which a batch waits for a heavy slot.
LIGHT_BATCH = 200_000


def solve_light_cases(
    solver: Solver, cases: Encoded, targets: np.ndarray, sums: GradientSum = NO_GRADIENT
) -> Floats:
    """The rows of `solve_cases`: the log evidence, NaN for a heavy case, and then the marginals."""
    order = _alike_together(cases.findings.states)
    graph, findings, _ = cases.cases(order)
    sums = GradientSum(sums.gradient, sums.copies[order]) if len(sums.copies) else sums
    is_light = len(findings.states) * len(graph.variables) <= LIGHT_BATCH
    with nullcontext() if is_light else solver.budget.heavy(0):
        rows = solve_cases(graph, findings, targets, sums, solver.budget.light_cells, solver.deadline.at)
    solver.deadline.check()
    return rows if isinstance(order, slice) else rows[np.argsort(order)]


def gradient_of_cases(solver: Solver, cases: Encoded, copies: Floats) -> tuple[Floats, Floats]:
    """Each case's log evidence, and the derivative of their sum by every (weighted) table entry."""
    sums = GradientSum(np.zeros(len(cases.graph.values) + len(cases.graph.added_values)), copies)
    log_evidence = solve_light_cases(solver, cases, NO_VARIABLES, sums)[:, 0]
    for row in np.flatnonzero(np.isnan(log_evidence)).tolist():
        propagation = Propagation(solver, cases.cases([row]), (), GRADIENT)
        if (gradient := propagation.mean(partial(_gradient, float(copies[row])))) is not None:
            sums.gradient[:] += gradient
        log_evidence[row] = propagation.log_evidence
    return log_evidence + cases.log_scale, sums.gradient


def _gradient(copies: float, run: Finished) -> Floats:
    gradient = np.zeros(len(run.graph.values) + len(run.graph.added_values))
    add_gradient(*run, 0, copies, gradient)
    return gradient


def _alike_together(states: np.ndarray) -> np.ndarray | slice:
    """An order in which cases that lack the same observations are neighbours, and so can share a plan."""
    gaps = states == NONE
    return np.lexsort(np.packbits(gaps, axis=1).T) if gaps.any() else slice(None)
