"""Drops the states that zeros rule out, table by table, until nothing changes."""

import numpy as np

from beliefd.engine.kernels.graphs.supports import WORD, bit_of
from beliefd.engine.kernels.structures import NONE, Array, Domains, Graph, supports_of
from beliefd.jit import inlined, int64, kernel

# Dropping states only saves work, so stopping early is safe. Real networks settle within a few sweeps.
MAX_SWEEPS = 8


@inlined
def list_live_rows(graph: Graph, domains: Domains, owner: int) -> int:
    """Fills `domains.rows` with the rows of a table in which every parent's state is live, in order."""
    variable, rows, first = graph.variables[owner], domains.rows, 0
    for place in range(variable.scope_start, variable.scope_end - 1):
        parent = graph.variables[graph.scopes[place]]
        first = first * parent.states + domains.live_states[parent.first_slot]
    rows[0], count, stride = first, 1, 1
    for place in range(variable.scope_end - 2, variable.scope_start - 1, -1):
        parent = graph.variables[graph.scopes[place]]
        states, live = domains.live_states[parent.first_slot :], domains.variables[graph.scopes[place]].live
        for block in range(1, live):
            shift = (states[block] - states[0]) * stride
            for row in range(count):
                rows[np.uint64(block * count + row)] = rows[row] + shift
        count *= live
        stride *= parent.states
    return count


@kernel
def drop_impossible_states(graph: Graph, domains: Domains, log_weights: Array, is_open: Array) -> bool:
    """A state goes when some table gives it 0 in every live combination. False if none is left."""
    clock = int64(1)
    for position in domains.relevant:
        variable, domain = graph.variables[position], domains.variables[position]
        first_slot = variable.first_slot
        if domain.weights_start != NONE:
            kept = 0
            for slot in range(first_slot, first_slot + domain.live):
                if log_weights[domain.weights_start + domains.live_states[slot]] > -np.inf:
                    domains.live_states[first_slot + kept] = domains.live_states[slot]
                    kept += 1
            if not kept:
                return False
            domain.live = kept
        # A table has nothing to say until one of its variables has lost a state.
        domain.changed_at = clock if domain.live < variable.states or variable.has_dead_states else 0
    count = len(domains.relevant)
    for sweep in range(MAX_SWEEPS):
        clock_before = clock
        for turn in range(count):
            # Children first, as findings tend to be low down, and shrink the tables above them.
            owner = domains.relevant[turn if sweep % 2 else count - 1 - turn]
            if graph.variables[owner].has_zeros and _is_stale(graph, domains, owner):
                clock += 1
                if not _revise(graph, domains, owner, is_open, clock):
                    return False
        if clock == clock_before:
            break
    return True


@inlined
def _is_stale(graph: Graph, domains: Domains, owner: int) -> bool:
    latest_change = 0
    for place in range(graph.variables[owner].scope_start, graph.variables[owner].scope_end):
        latest_change = max(latest_change, domains.variables[graph.scopes[place]].changed_at)
    return latest_change > domains.variables[owner].revised_at


@inlined
def _revise(graph: Graph, domains: Domains, owner: int, is_open: Array, clock: int) -> bool:
    """False if no live row allows a live state."""
    domains.variables[owner].revised_at = clock
    is_open = is_open[: list_live_rows(graph, domains, owner)]
    _revise_owner(graph, domains, owner, is_open, clock)
    open_rows = 0
    for place in range(len(is_open)):
        open_rows += is_open[place]
    if 0 < open_rows < len(is_open):
        _revise_parents(graph, domains, owner, is_open, clock)
    return open_rows > 0


@inlined
def _revise_owner(graph: Graph, domains: Domains, owner: int, is_open: Array, clock: int) -> None:
    """Keeps the states that some live row allows. A row is open if it allows some live state."""
    variable, domain = graph.variables[owner], domains.variables[owner]
    states = domains.live_states[variable.first_slot : variable.first_slot + domain.live]
    start = kept = 0
    while start < len(states):
        word, end, live, supported = states[start] // WORD, start, np.uint64(0), np.uint64(0)
        while end < len(states) and states[end] < (word + 1) * WORD:
            live |= bit_of(states[end])
            end += 1
        supports = supports_of(graph, variable)[word * variable.rows :]
        for place in range(len(is_open)):
            allowed = supports[np.uint64(domains.rows[place])] & live
            supported |= allowed
            is_open[place] = (allowed != 0) | ((start > 0) & is_open[place])
        for state in states[start:end]:
            states[kept] = state
            kept += supported & bit_of(state) != 0
        start = end
    if kept < domain.live:
        domain.live, domain.changed_at = kept, clock


@inlined
def _revise_parents(graph: Graph, domains: Domains, owner: int, is_open: Array, clock: int) -> None:
    """Keeps each parent's states that occur in an open row."""
    run = 1  # how many neighbouring rows share this parent's state
    for place in range(graph.variables[owner].scope_end - 2, graph.variables[owner].scope_start - 1, -1):
        parent = graph.scopes[place]
        domain, first_slot = domains.variables[parent], graph.variables[parent].first_slot
        if domain.live == 1:
            continue
        period, kept = run * domain.live, 0
        for index in range(domain.live):
            if _any_open(is_open, index * run, run, period):
                domains.live_states[first_slot + kept] = domains.live_states[first_slot + index]
                kept += 1
        if kept < domain.live:
            domain.live, domain.changed_at = kept, clock
        run = period


@inlined
def _any_open(is_open: Array, start: int, run: int, period: int) -> bool:
    while start < len(is_open):
        for place in range(start, start + run):
            if is_open[np.uint64(place)]:
                return True
        start += period
    return False
