"""Copies a table's live entries into the workspace, times the weights on its own variable."""

import numpy as np

from beliefd.engine.kernels.planning.live_states import list_live_rows
from beliefd.engine.kernels.running.simd import PACK, load, store
from beliefd.engine.kernels.structures import NONE, Array, Domains, Findings, Graph, Record, values_of
from beliefd.jit import inlined, kernel


@inlined
def load_table(
    graph: Graph,
    domains: Domains,
    findings: Findings,
    case: int,
    tensor: Record,
    work: Array,
    shifts: Array,
    in_logs: bool,
) -> None:
    """Its lanes are for `case`, which the domains must hold, and the cases after it."""
    variable, domain = graph.variables[tensor.table], domains.variables[tensor.table]
    states = domains.live_states[variable.first_slot : variable.first_slot + domain.live]
    rows = domains.rows[: list_live_rows(graph, domains, tensor.table)]
    cells = work[tensor.start : tensor.start + tensor.cells * tensor.lanes]
    values = values_of(graph, variable)
    if tensor.lanes == 1:
        _copy(values, variable.states, rows, states, cells)
    else:
        _find_shifts(graph, domains, findings.states[case:], tensor.table, shifts[: tensor.lanes])
        _copy_to_lanes(values, variable.states, rows, states, shifts[: tensor.lanes], cells)
    if in_logs:
        for place in range(len(cells)):
            # A message between slices holds an entry that is too small for a float as its logarithm.
            cells[place] = np.log(cells[place]) if cells[place] > 0 else cells[place] or -np.inf
    if domain.weights_start != NONE:
        for lane in range(min(tensor.lanes, len(findings.states) - case)):
            if domain.column != NONE:
                states = findings.states[case + lane][domain.column : domain.column + 1]
            log_weights = findings.log_weights[case + lane, domain.weights_start :]
            _weigh(cells[lane :: tensor.lanes], states, log_weights, in_logs)


@inlined
def _copy(values: Array, row_length: int, rows: Array, states: Array, cells: Array) -> None:
    count = len(states)
    if count >= PACK and states[count - 1] - states[0] == count - 1:
        for place in range(len(rows)):
            for start in range(0, count, PACK):
                at = min(start, count - PACK)
                store(cells, place * count + at, load(values, rows[place] * row_length + states[0] + at))
        return
    cell = np.uint64(0)
    for row in rows:
        for state in states:
            cells[cell] = values[np.uint64(row * row_length + state)]
            cell += np.uint64(1)


@inlined
def _find_shifts(graph: Graph, domains: Domains, cases: Array, owner: int, shifts: Array) -> None:
    """Lanes past the last case repeat the first."""
    for lane in range(len(shifts)):
        shifts[lane] = 0
    stride = 1
    for place in range(graph.variables[owner].scope_end - 1, graph.variables[owner].scope_start - 1, -1):
        column = domains.variables[graph.scopes[place]].column
        if column != NONE:
            for lane in range(min(len(shifts), len(cases))):
                shifts[lane] += stride * (cases[lane, np.uint64(column)] - cases[0, np.uint64(column)])
        stride *= graph.variables[graph.scopes[place]].states


@kernel
def _copy_to_lanes(
    values: Array, row_length: int, rows: Array, states: Array, shifts: Array, cells: Array
) -> None:
    cell = np.uint64(0)
    for row in rows:
        for state in states:
            for shift in shifts:
                cells[cell] = values[np.uint64(row * row_length + state + shift)]
                cell += np.uint64(1)


@kernel
def _weigh(cells: Array, states: Array, log_weights: Array, in_logs: bool) -> None:
    for index in range(len(states)):
        weight = log_weights[states[index]] if in_logs else np.exp(log_weights[states[index]])
        for place in range(index, len(cells), len(states)):
            cells[place] = cells[place] + weight if in_logs else cells[place] * weight
