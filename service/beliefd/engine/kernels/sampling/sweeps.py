"""Gibbs sampling, a variable at a time, in every run at once.

A gate's links are summed, never drawn, and come in the order of their causes. A link's `belief` starts as
the chance of what follows it in its chain, and becomes its own distribution once its cause is drawn. A cause
therefore meets a gate of any width in one small table, and nothing is divided or subtracted.
"""

from typing import NamedTuple

import numpy as np

from beliefd.engine.kernels.structures import NONE, Array, Domains, Graph, record, values_of
from beliefd.jit import entry_point, inlined, kernel

# With this many, a mean is more than four of its standard errors out once in 2,700 times.
RUNS = 32

SITE = record(
    children_start=np.int64,  # in `Sweep.children`
    children_end=np.int64,
    is_link=np.bool_,
    is_summed=np.bool_,  # while its parents are drawn: a link, or a finding with no children
)
# A product of this many likelihoods is scaled up again, so that it cannot underflow.
FACTORS_BETWEEN_SCALINGS = 4


class Sweep(NamedTuple):
    order: Array  # parents first, and each link just after its cause
    sites: Array  # by variable
    children: Array  # empty to draw from the tables alone, as forward sampling does


class Runs(NamedTuple):
    states: Array  # by variable
    beliefs: Array  # by slot: the distribution from which each variable was last drawn


@entry_point
def sweep(graph: Graph, domains: Domains, route: Sweep, weights: Array, chances: Array, runs: Runs) -> None:
    """`weights` are the findings', by state and run. `chances` is uniform, a row for each variable drawn."""
    product, factor = np.empty((graph.most_states, RUNS)), np.empty((graph.most_states, RUNS))
    rows, spare = np.empty(RUNS, np.uint64), np.empty(RUNS)
    for place in range(len(route.order) - 1 if len(route.children) else -1, -1, -1):
        owner = route.order[place]
        if route.sites[owner].is_summed and not route.sites[owner].is_link:
            _start_with_weights(graph, domains, owner, weights, factor)
            _keep(graph, domains, owner, factor, runs)
        first = graph.scopes[graph.variables[owner].scope_start]
        if first != owner and route.sites[first].is_link:
            _sum_onto(graph, domains, route.sites, owner, first, runs, rows, spare, factor)
            _keep(graph, domains, first, factor, runs)
    drawn = 0
    for owner in route.order:
        site, live = route.sites[owner], domains.variables[owner].live
        if site.is_link or live > 1:
            _sum_onto(graph, domains, route.sites, owner, owner, runs, rows, spare, factor)
        if site.is_link:
            _keep(graph, domains, owner, factor, runs)
            continue
        _start_with_weights(graph, domains, owner, weights, product)
        if live > 1:
            _multiply(product, factor, live)
            for place in range(site.children_start, site.children_end if len(route.children) else 0):
                _sum_onto(
                    graph, domains, route.sites, route.children[place], owner, runs, rows, spare, factor
                )
                _multiply(product, factor, live)
                if place % FACTORS_BETWEEN_SCALINGS == 0:
                    _normalise(product, live, spare)
        _normalise(product, live, spare)
        _draw(graph, domains, owner, product, chances[drawn], runs)
        drawn += 1


@inlined
def _sum_onto(
    graph: Graph,
    domains: Domains,
    sites: Array,
    owner: int,
    kept: int,
    runs: Runs,
    rows: Array,
    ones: Array,
    out: Array,
) -> None:
    """The owner's table at each live state of `kept`. Summed variables go by their beliefs, others by state.

    Only a table's first variable and its last can be summed.
    """
    variable = graph.variables[owner]
    for run in range(RUNS):
        rows[run], ones[run] = 0, 1.0
    stride, kept_stride, link, link_stride, last_row = 1, 0, NONE, 0, 0
    choices = 1  # how many rows the runs may be in
    for place in range(variable.scope_end - 1, variable.scope_start - 1, -1):
        member = graph.scopes[place]
        if member == kept:
            kept_stride = stride
        elif member != owner and sites[member].is_link:
            link, link_stride = member, stride
        elif member != owner or not sites[member].is_summed:
            size, states = graph.variables[member].states, runs.states[member]
            choices, last_row = choices * size, last_row + (size - 1) * stride
            for run in range(RUNS):
                rows[run] += np.uint64(states[run] * stride)
        stride *= graph.variables[member].states
    last = owner if owner != kept and sites[owner].is_summed else NONE
    for index in range(domains.variables[kept].live):
        sums, start = out[index], _live_state(graph, domains, kept, index) * kept_stride
        for run in range(RUNS):
            sums[run] = 0.0
        for before in range(1 if link == NONE else domains.variables[link].live):
            link_state = 0 if link == NONE else _live_state(graph, domains, link, before)
            above = ones if link == NONE else runs.beliefs[graph.variables[link].first_slot + link_state]
            for after in range(1 if last == NONE else domains.variables[last].live):
                own_state = 0 if last == NONE else _live_state(graph, domains, last, after)
                below = ones if last == NONE else runs.beliefs[variable.first_slot + own_state]
                entries = values_of(graph, variable)[start + link_state * link_stride + own_state :]
                first, second = entries[0], entries[last_row]
                if choices > 2:
                    for run in range(RUNS):
                        sums[run] += entries[rows[run]] * above[run] * below[run]
                elif first or second:  # a choice of two vectorises, where a look-up does not
                    for run in range(RUNS):
                        sums[run] += (second if rows[run] else first) * above[run] * below[run]


@inlined
def _live_state(graph: Graph, domains: Domains, variable: int, index: int) -> int:
    return domains.live_states[np.uint64(graph.variables[variable].first_slot + index)]


@inlined
def _start_with_weights(graph: Graph, domains: Domains, variable: int, weights: Array, out: Array) -> None:
    start = domains.variables[variable].weights_start
    for index in range(domains.variables[variable].live):
        row = np.uint64(start + _live_state(graph, domains, variable, index))
        for run in range(RUNS):
            out[index, run] = 1.0 if start == NONE else weights[row, run]


@inlined
def _keep(graph: Graph, domains: Domains, variable: int, values: Array, runs: Runs) -> None:
    for index in range(domains.variables[variable].live):
        belief = runs.beliefs[
            graph.variables[variable].first_slot + _live_state(graph, domains, variable, index)
        ]
        for run in range(RUNS):
            belief[run] = values[index, run]


@inlined
def _multiply(product: Array, factor: Array, live: int) -> None:
    for index in range(live):
        for run in range(RUNS):
            product[index, run] *= factor[index, run]


@kernel
def _normalise(product: Array, live: int, totals: Array) -> None:
    for run in range(RUNS):
        totals[run] = 0.0
    for index in range(live):
        for run in range(RUNS):
            totals[run] += product[index, run]
    for index in range(live):
        for run in range(RUNS):
            product[index, run] /= totals[run]


@inlined
def _draw(graph: Graph, domains: Domains, variable: int, shares: Array, chances: Array, runs: Runs) -> None:
    """A run in which every share underflowed, and so is NaN, keeps its state. `chances` is used up."""
    states, live = runs.states[variable], domains.variables[variable].live
    for index in range(live):
        state = _live_state(graph, domains, variable, index)
        for run in range(RUNS):
            is_reached = (live == 1) | ((chances[run] >= 0) & (shares[index, run] > 0))
            states[run] = state if is_reached else states[run]
            chances[run] -= shares[index, run]
    for index in range(live):
        state = _live_state(graph, domains, variable, index)
        belief = runs.beliefs[graph.variables[variable].first_slot + state]
        for run in range(RUNS):
            share = shares[index, run]
            belief[run] = share if share >= 0 else 1.0 * (states[run] == state)
