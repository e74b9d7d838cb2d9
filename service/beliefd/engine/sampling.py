"""Draws from a graph: exactly from the posterior, or quickly with importance weights."""

from collections.abc import Iterator

import numpy as np

from beliefd.engine.encoding import Encoded
from beliefd.engine.kernels.answers.tracing import draw_samples
from beliefd.engine.kernels.graphs.ancestral import draw_forward
from beliefd.engine.kernels.structures import NONE, SAMPLES, Domains, Graph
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
    no_weights = np.ones(case.graph.slots)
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
                draw_forward(case.graph, rest, no_weights, chances, samples)
                drawn[rows[block]] = samples[:, : len(visible)]
    assert log_total > -np.inf, "the conditions must be possible"
    return drawn


def draw_weighted(
    solver: Solver, case: Encoded, variables: np.ndarray, count: int, random: np.random.Generator
) -> tuple[np.ndarray, Floats] | None:
    """Likelihood weighting, among the states that the findings and the zeros leave possible."""
    graph = case.graph
    domains = domains_of(case, variables, drop_states=True)
    if not domains.possible:
        return None
    weights, log_scale = _weights_by_slot(case, domains)
    # Estimates are made a variable at a time, so each variable's draws lie together.
    drawn, log_weights = _empty_states(solver, graph, (len(variables), count)).T, np.empty(count)
    for block, chances, samples in _blocks(solver, graph, count, random):
        log_weights[block] = draw_forward(graph, domains.relevant, weights, chances, samples)
        drawn[block] = samples[:, variables]
    return drawn, log_weights + (case.log_scale + log_scale)


def _weights_by_slot(case: Encoded, domains: Domains) -> tuple[Floats, float]:
    """Each live state's weight over its variable's largest, 0 for the others, and the log divided out."""
    weights, log_scale = np.zeros(case.graph.slots), 0.0
    first_slots, own_domains = case.graph.variables["first_slot"], domains.variables[domains.relevant]
    for first_slot, live_count, start in zip(
        first_slots[domains.relevant].tolist(),
        own_domains["live"].tolist(),
        own_domains["weights_start"].tolist(),
        strict=True,
    ):
        live = domains.live_states[first_slot : first_slot + live_count]
        if start == NONE:
            weights[first_slot + live] = 1.0
        else:
            logs = case.findings.log_weights[0, start + live]
            weights[first_slot + live] = np.exp(logs - logs.max())
            log_scale += logs.max()
    return weights, log_scale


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
