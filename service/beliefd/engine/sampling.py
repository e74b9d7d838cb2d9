"""Exact draws from the posterior."""

from collections.abc import Iterator

import numpy as np

from beliefd.engine.encoding import Encoded
from beliefd.engine.kernels.answers.tracing import draw_samples
from beliefd.engine.kernels.graphs.ancestral import draw_forward
from beliefd.engine.kernels.structures import SAMPLES, Graph
from beliefd.engine.propagation import Propagation, domains_of
from beliefd.engine.solver import Solver
from beliefd.model.probabilities import Floats

# Few enough that a block stays in the cache.
CELLS_AT_A_TIME = 1 << 15
# A draw scans its variable's states, and the clock is read only between blocks.
STATES_AT_A_TIME = 1 << 24


def draw_exactly(solver: Solver, case: Encoded, count: int, random: np.random.Generator) -> np.ndarray:
    """The findings' ancestors come from the upward pass; the rest need only their own tables."""
    visible = solver.compiled.all_positions
    propagation = Propagation(solver, case, (), SAMPLES)
    everything = domains_of(case, visible, drop_states=False).relevant
    # Parents first, as `everything` is.
    rest = everything[propagation.domains.variables["live"][everything] == 0]
    drawn = _empty_states(solver, case.graph, (count, len(visible)))
    log_total = -np.inf
    with propagation.runs() as runs:
        for run in runs:
            # Each run takes over its share of the evidence so far.
            log_total = np.logaddexp(log_total, propagation.log_evidence)
            share = np.exp(propagation.log_evidence - log_total)
            rows = np.arange(count)
            if share < 1:
                rows = random.choice(rows, random.binomial(count, share), replace=False)
            for block, chances, samples in _blocks(solver, case.graph, len(rows), random):
                draw_samples(*run, chances, samples)
                draw_forward(case.graph, rest, chances, samples)
                drawn[rows[block]] = samples[:, : len(visible)]
    assert log_total > -np.inf, "the conditions must be possible"
    return drawn


def _empty_states(solver: Solver, graph: Graph, shape: tuple[int, int]) -> np.ndarray:
    smallest = np.min_scalar_type(graph.most_states)
    solver.budget.check_memory(shape[0] * shape[1] * smallest.itemsize)
    return np.empty(shape, smallest)


def _blocks(
    solver: Solver, graph: Graph, count: int, random: np.random.Generator
) -> Iterator[tuple[slice, Floats, np.ndarray]]:
    """Each block's place among the samples, its uniform numbers, and an array for its states."""
    size = max(1, min(CELLS_AT_A_TIME // len(graph.variables), STATES_AT_A_TIME // graph.slots))
    for start in range(0, count, size):
        solver.deadline.check()
        shape = (min(size, count - start), len(graph.variables))
        yield slice(start, start + size), random.random(shape), np.zeros(shape, np.int32)
