"""Many cases at once: repeats only once, the light ones in one call, and each heavy one on its own."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial

import numpy as np

from beliefd.engine.conditions import Cases
from beliefd.engine.encoding import NO_VARIABLES, Encoded
from beliefd.engine.kernels.answers.reading import add_gradient
from beliefd.engine.kernels.cases import solve_cases
from beliefd.engine.kernels.graphs.supports import WORD
from beliefd.engine.kernels.structures import GRADIENT, NONE, GradientSum, Graph
from beliefd.engine.propagation import Finished, Propagation
from beliefd.engine.solver import SolvedCases, Solver
from beliefd.model.probabilities import Floats

NO_GRADIENT = GradientSum(np.empty(0), np.empty(0))
# Cases × variables past which a batch waits for a heavy slot.
LIGHT_BATCH = 200_000
# Repeats are sought if, of this many opening cases, no more than this share differ.
OPENING_CASES, MAX_DISTINCT_SHARE = 1000, 0.8


def repeat_often(cases: Cases) -> bool:
    opening = _as_bytes(cases.rows(slice(OPENING_CASES))) if len(cases) > 1 else []
    return len(set(opening)) < MAX_DISTINCT_SHARE * len(opening)


def once_each(solve: Callable[[Cases], SolvedCases], cases: Cases) -> SolvedCases:
    """Solves the first of each kind of case, and gives its answer to those that repeat it."""
    firsts = _first_of_its_kind(cases)
    is_first = firsts == np.arange(len(cases))
    log_evidence, values, refusals = solve(cases.rows(is_first))
    sources = (is_first.cumsum() - 1).take(firsts)
    if refusals:
        refusals = {row: refusals[at] for row, at in enumerate(sources.tolist()) if at in refusals}
    return SolvedCases(log_evidence.take(sources), values.take(sources, axis=0), refusals)


def _first_of_its_kind(cases: Cases) -> np.ndarray:
    firsts: dict[bytes, int] = {}
    return np.fromiter(map(firsts.setdefault, _as_bytes(cases), range(len(cases))), np.intp, len(cases))


def _as_bytes(cases: Cases) -> list[bytes]:
    blocks = [np.ascontiguousarray(each) for each in (cases.states, *cases.log_weights.values())]
    findings = np.hstack([block.view(np.uint8) for block in blocks])
    return findings.view(f"V{findings.shape[1]}").ravel().tolist() if findings.size else [b""] * len(cases)


class Interventions:
    """One copy of a graph, on which a batch's groups intervene in turn, so that none pays for the whole."""

    def __init__(self, graph: Graph) -> None:
        # Every variable that is cut off shares one table of ones.
        self._graph = graph._replace(
            variables=graph.variables.copy(),
            added_values=np.ones(graph.most_states),
            added_supports=np.full(graph.most_states // WORD + 1, ~np.uint64(0)),
        )
        self._uncut, self._cut = graph.variables, list[int]()

    def graph_with(self, intervened: Sequence[int]) -> Graph:
        """It holds only until the next call."""
        graph = self._graph
        for position in self._cut:
            graph.variables[position] = self._uncut[position]
        self._cut = list(intervened)
        for variable in map(graph.variables.__getitem__, intervened):
            variable["scope_start"], variable["rows"] = variable["scope_end"] - 1, 1
            variable["table_start"], variable["supports_start"] = len(graph.values), len(graph.supports)
            variable["has_zeros"] = variable["has_dead_states"] = variable["is_link"] = False
            variable["is_determined"], variable["absent"] = variable["states"] == 1, NONE
        return graph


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
