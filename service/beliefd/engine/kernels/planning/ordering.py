"""Chooses the order of elimination: greedy weighted min-fill, retried with noise while that pays."""

import numpy as np

from beliefd.engine.kernels.planning.building import axes_of
from beliefd.engine.kernels.planning.interaction import (
    COUNTS,
    LINK,
    NODE,
    Interaction,
    connect,
    eliminate,
    enqueue,
    take_best,
)
from beliefd.engine.kernels.structures import HOPELESS, MAX_RANK, NONE, Array, Plan
from beliefd.jit import allocating, inlined, int64, kernel

# One visit to a neighbour takes about as long as this many products of a contraction.
FLOPS_PER_VISIT = 20.0
VISITS_TO_START = 20
# The share of the contraction's own cost that may go on searching for a cheaper one, and on other orders.
SEARCH_SHARE, RETRYING_SHARE = 0.1, 0.015
# Where thousands of tables tie a few hundred variables together, a trial takes seconds to reach a clique that
# is hopeless. It is given up past this many visits for each link that it starts with, and these many more.
VISITS_PER_LINK, SPARE_VISITS = 50, 1.5e6

WEIGHTED_FILL, PLAIN_FILL, CLIQUE_SIZE = 0, 1, 2
HEURISTICS = 3
# What a turn adds to the log of a clique's size: more than rounding does, and less than any real difference.
TIE_BREAK = 1e-9


@allocating
def choose_order(plan: Plan, free: Array, passes: float, longest_search: float) -> Array:
    """The free variables in order, or none of them if every order tried is hopeless.

    `passes` is how many times over the order's cost will be paid. `longest_search` is in products.
    """
    nodes, ranks = np.empty(len(plan.variables), NODE), np.empty(plan.totals[0].tensors, np.int64)
    best, core = np.empty(len(free), np.int64), np.empty(len(free), np.int64)
    peeled = _peel(plan, free, nodes, ranks, best, core)
    core = core[: len(free) - peeled]
    order, heap = np.empty(len(core), np.int64), np.empty(len(core), np.int32)
    neighbours = np.empty(MAX_RANK + 1, np.int32)
    best_cost, spent, trial = np.inf, 0.0, int64(0)
    capacity, spare_visits = _starting_capacity(ranks), SPARE_VISITS + longest_search / FLOPS_PER_VISIT
    while True:
        links, edges = np.empty(capacity, LINK), np.zeros(capacity, np.int64)
        graph = Interaction(nodes, links, edges, heap, np.zeros(1, COUNTS))
        _lay_out(graph, plan, core, ranks, trial)
        most_visits = graph.counts[0].visits + VISITS_PER_LINK * graph.counts[0].links + spare_visits
        cost = _try_order(graph, plan, core, most_visits, best_cost, order, neighbours)
        if graph.counts[0].is_full:
            capacity *= 4
            continue
        for place in range(len(core) if cost < best_cost else 0):
            best[peeled + place] = order[place]
        trial, best_cost = trial + 1, min(cost, best_cost)
        spent += (VISITS_TO_START + plan.totals[0].tensors + graph.counts[0].visits) * FLOPS_PER_VISIT
        is_hopeless = best_cost == np.inf and trial >= HEURISTICS
        if is_hopeless or spent + spent / trial >= min(RETRYING_SHARE * passes * best_cost, longest_search):
            return best if best_cost < np.inf else best[:0]


@kernel
def _peel(plan: Plan, free: Array, nodes: Array, ranks: Array, order: Array, core: Array) -> int:
    """Starts the order with the variables that only one tensor ties to others, since they need no search.

    Returns how many those are. The rest are listed in `core`, and `ranks` counts those of each tensor.
    """
    for variable in free:
        nodes[variable].ties = nodes[variable].tied_by = 0
        nodes[variable].is_peeled = False
    for tensor in range(len(ranks)):
        ranks[tensor] = plan.tensors[tensor].rank
        for variable in axes_of(plan, tensor):
            nodes[variable].ties += ranks[tensor] > 1
            nodes[variable].tied_by += tensor * (ranks[tensor] > 1)
    count = 0
    for variable in free[::-1]:
        while nodes[variable].ties <= 1:
            if nodes[variable].is_peeled or plan.variables[variable].goes_last:
                break
            nodes[variable].is_peeled, order[count], tensor = True, variable, nodes[variable].tied_by
            count += 1
            ranks[tensor] -= 1
            if ranks[tensor] == 1:  # so it no longer ties its last variable, which may be next
                for other in axes_of(plan, tensor):
                    variable = variable if nodes[other].is_peeled else other
                nodes[variable].ties -= 1
                nodes[variable].tied_by -= tensor
    left = 0
    for variable in free:
        core[left] = variable
        left += not nodes[variable].is_peeled
    return count


@allocating
def order_by_turn(plan: Plan, free: Array, tables: int) -> Array:
    """No search. Each variable must have a turn of its own, below the number of tables."""
    order, count = np.empty(2 * tables, np.int64), 0
    for place in range(len(order)):
        order[place] = NONE
    for variable in free:
        order[plan.variables[variable].turn + tables * plan.variables[variable].goes_last] = variable
    for variable in order:
        order[count] = variable
        count += variable != NONE
    return order[:count]


@inlined
def _starting_capacity(ranks: Array) -> int:
    links = 0
    for rank in ranks[1:]:
        links += rank * (rank - 1)
    capacity = 32
    while capacity < 4 * links:
        capacity *= 2
    return capacity


@kernel
def _try_order(
    graph: Interaction,
    plan: Plan,
    free: Array,
    most_visits: float,
    to_beat: float,
    order: Array,
    neighbours: Array,
) -> float:
    """Fills `order` and returns the sum of its cliques' sizes, or infinity once it cannot win."""
    cost, placed = 0.0, 0
    for stage in range(2):
        for variable in free:
            if plan.variables[variable].goes_last == stage:
                enqueue(graph, variable)
        while graph.counts[0].heap:
            leaving = take_best(graph)
            cost += np.exp(graph.nodes[leaving].log_clique)
            is_mired = graph.counts[0].visits > most_visits + cost
            if cost >= min(to_beat, HOPELESS) or is_mired or graph.counts[0].is_full:
                return np.inf
            eliminate(graph, leaving, neighbours)
            order[placed] = leaving
            placed += 1
    return cost


@kernel
def _lay_out(graph: Interaction, plan: Plan, free: Array, ranks: Array, trial: int) -> None:
    """Each heuristic has one plain trial; later trials blur its scores."""
    heuristic = trial % HEURISTICS
    graph.counts[0].by_size = heuristic == CLIQUE_SIZE
    for variable in free:
        node, size = graph.nodes[variable], plan.variables[variable].size
        node.weight = size if heuristic == WEIGHTED_FILL else 1
        node.weight_around = node.fill = node.links = 0
        node.log_size = np.log(size)
        node.log_clique = node.log_size + TIE_BREAK * plan.variables[variable].turn
        node.noise = 1.0 if trial < HEURISTICS else 1.0 + scrambled(trial, variable)
        node.first_link = node.heap_place = NONE
        node.is_gone = False
    for tensor in range(len(ranks)):
        axes = axes_of(plan, tensor)
        for first in range(len(axes) if ranks[tensor] > 1 else 0):
            for second in range(first):
                if not (graph.nodes[axes[first]].is_peeled | graph.nodes[axes[second]].is_peeled):
                    connect(graph, axes[first], axes[second])


@inlined
def scrambled(trial: int, variable: int) -> float:
    """A number from 0 to 1 that looks random, yet is the same on every run, as answers must be."""
    bits = np.uint64((trial << 32) + variable)
    for _ in range(3):
        bits *= np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> np.uint64(29)
    return float(bits >> np.uint64(11)) / 2.0**53
