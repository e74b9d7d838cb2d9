"""Makes a plan, whose memory and time are known before anything is allocated for it."""

import numpy as np

from beliefd.engine.kernels.planning.building import add_axis, add_tensor
from beliefd.engine.kernels.planning.downward import add_downward_steps
from beliefd.engine.kernels.planning.ordering import choose_order, order_by_turn
from beliefd.engine.kernels.planning.packing import pack
from beliefd.engine.kernels.planning.regrouping import regroup
from beliefd.engine.kernels.planning.upward import add_regrouped_steps, add_upward_steps
from beliefd.engine.kernels.structures import (
    AXIS,
    GRADIENT,
    MARGINALS,
    MAX_RANK,
    MAXIMUM,
    NONE,
    SAMPLES,
    STEP,
    TENSOR,
    TOTALS,
    Array,
    Domains,
    Graph,
    Plan,
)
from beliefd.jit import entry_point, kernel, unvectorised

# A case with more to do is heavy: it gets a longer search for its plan, and waits for a turn.
LIGHT_FLOPS = 6e7
# Narrowing and planning take about as long as this many products for each table.
PLANNING_FLOPS = 500.0
# For each table, on average. Below it, planning again takes longer than regrouping saves.
MIN_FLOPS_REGROUPED = 5000.0
# For each tensor, on average. Below it, packing takes longer than it saves.
MIN_CELLS_PACKED = 200
# In place of a search: the domains' turns are the order.
BY_TURN = -1.0


@entry_point
def is_light(products: float, cells: float, most_cells: float) -> bool:
    return products <= LIGHT_FLOPS and cells <= most_cells


@unvectorised
@entry_point
def make_plan(
    graph: Graph, domains: Domains, targets: Array, goal: int, uses: float, longest_search: float
) -> Plan:
    """Its cost will be paid `uses` times over. `longest_search` is in products; 0 tries one order."""
    tables = len(domains.relevant)
    # Each upward step merges two tensors or removes a variable. Each tensor has at most one adjoint.
    upward_steps = 2 * tables
    steps = 3 * upward_steps + len(targets)
    # Tables list their scopes, and each upward step its axes. An adjoint or a marginal points into those.
    axes = len(graph.scopes) + (upward_steps + 2) * min(tables, MAX_RANK)
    plan = Plan(
        np.empty(len(graph.variables), AXIS),
        np.empty(1 + tables + steps, TENSOR),
        np.empty(axes, np.int32),
        np.empty(steps, STEP),
        np.zeros(1, TOTALS),
    )
    totals, free = plan.totals[0], np.empty(tables, np.int64)
    # A lone target that goes last needs no pass down.
    goes_down = goal == GRADIENT or (goal == MARGINALS and len(targets) > 1)
    last, passes = targets[: 0 if goes_down else len(targets)], (3.0 if goes_down else 1.0) * uses
    free = free[: _begin(plan, graph, domains, last, free)]
    if longest_search == BY_TURN:
        order = order_by_turn(plan, free, tables)
    else:
        order = choose_order(plan, free, passes, longest_search)
    if len(order) < len(free):
        totals.flops = np.inf
        return plan
    add_upward_steps(
        plan, order, goal, np.empty(len(order) + 1, np.int64), np.empty(2 * tables + 1, np.int64)
    )
    # Steps that will be walked backwards must each remove their own variable.
    may_regroup = goal != MAXIMUM and goal != SAMPLES and longest_search > 0
    if may_regroup and MIN_FLOPS_REGROUPED * tables < passes * totals.flops < np.inf:
        spare, renamed = np.empty(totals.tensors, np.int64), np.empty(totals.tensors, np.int64)
        grouped = plan.steps[: totals.steps].copy()
        if regroup(plan, passes, longest_search, spare, np.zeros(len(graph.variables), np.int64)):
            grouped = plan.steps[: totals.steps].copy()
        _begin(plan, graph, domains, last, free)
        add_regrouped_steps(plan, grouped, goal, spare, renamed)
    totals.upward_tensors, totals.upward_steps = totals.tensors, totals.steps
    if goal in (MARGINALS, GRADIENT) and totals.flops < np.inf:
        add_downward_steps(plan, targets, goal, tables)
        if goal == MARGINALS and totals.cells > MIN_CELLS_PACKED * totals.tensors:
            pack(plan, goal)
    return plan


@kernel
def _begin(plan: Plan, graph: Graph, domains: Domains, last: Array, free: Array) -> int:
    """Leaves just the tables. A variable with one live state is sliced out; `free` gets the others.

    Returns how many those are.
    """
    totals, count = plan.totals[0], 0
    totals.axes = totals.tensors = totals.steps = 0
    totals.lanes, totals.cells, totals.flops = 1, 0.0, 0.0
    add_tensor(plan, totals.axes, totals.axes)  # UNIT
    for owner in domains.relevant:
        axis = plan.variables[owner]
        axis.size, axis.goes_last, axis.holders = domains.variables[owner].live, False, 0
        axis.turn = domains.variables[owner].turn
        axis.mark = axis.removed_by = axis.source = axis.marginal = NONE
        if axis.size > 1:
            free[count] = owner
            count += 1
        start = totals.axes
        for variable in graph.scopes[graph.variables[owner].scope_start : graph.variables[owner].scope_end]:
            if plan.variables[variable].size > 1:
                plan.variables[variable].holders += 1
                add_axis(plan, variable)
        plan.tensors[add_tensor(plan, start, totals.axes)].table = owner
    for variable in last:
        plan.variables[variable].goes_last = True
    return count
