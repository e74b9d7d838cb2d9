"""Weighs one plan for many cases, run in lanes, against a plan for each.

A shared plan suits every case with the same variables observed, so it cannot drop the states that one
case's findings rule out. Where zeros abound, that may cost more than sharing saves.
"""

from beliefd.engine.kernels.planning.ordering import SEARCH_SHARE
from beliefd.engine.kernels.planning.packing import pack
from beliefd.engine.kernels.planning.plans import LIGHT_FLOPS, PLANNING_FLOPS, make_plan
from beliefd.engine.kernels.running.loops import MAX_LANES
from beliefd.engine.kernels.structures import NONE, Array, Domains, Graph, Plan
from beliefd.jit import allocating, inlined, kernel, unvectorised

# Costs, in products for a case alone.
LANE_PRODUCT = 0.25
LANE_TABLE_CELL = 0.6
# Lanes are given up, down to the fewest that vectorise well, until the workspace fits the outermost cache.
# The inner ones are not worth it: a step's overhead for each run of lanes costs more than missing them.
MIN_LANES = 16
CACHED_CELLS = 1 << 20


@inlined
def cost_alone(domains: Domains, plan: Plan) -> float:
    return plan.totals[0].flops + PLANNING_FLOPS * len(domains.relevant)


@unvectorised
@allocating
def share_plan(
    graph: Graph, domains: Domains, targets: Array, goal: int, cases: int, to_beat: float, most_cells: float
) -> Plan:
    """A plan with lanes, if it costs each case less than `to_beat`. Otherwise one with a single lane."""
    to_beat = min(to_beat, LIGHT_FLOPS * LANE_PRODUCT)
    plan = make_plan(graph, domains, targets, goal, cases * LANE_PRODUCT, SEARCH_SHARE * cases * to_beat)
    totals, lanes = plan.totals[0], min(cases, MAX_LANES)
    while totals.flops <= LIGHT_FLOPS:
        cost = give_lanes(graph, domains, plan, lanes)
        pack(plan, goal)
        if lanes > MIN_LANES and totals.cells > min(most_cells, CACHED_CELLS):
            lanes = max(lanes // 2, MIN_LANES)
            continue
        if cost < to_beat and totals.cells <= most_cells:
            totals.lanes = lanes
        break
    return plan


@kernel
def give_lanes(graph: Graph, domains: Domains, plan: Plan, lanes: int) -> float:
    """To each tensor that depends on a finding. Returns what a case then costs."""
    cost = 0.0
    for tensor in plan.tensors[1 : len(domains.relevant) + 1]:
        tensor.lanes = lanes if _depends_on_findings(graph, domains, tensor.table) else 1
        cost += tensor.cells * (LANE_TABLE_CELL if tensor.lanes > 1 else 1 / lanes)
    for step in plan.steps[: plan.totals[0].steps]:
        out = plan.tensors[step.out]
        out.lanes = max(plan.tensors[step.left].lanes, plan.tensors[step.right].lanes)
        cost += step.cells * (LANE_PRODUCT if out.lanes > 1 else 1 / lanes)
    return cost


@inlined
def _depends_on_findings(graph: Graph, domains: Domains, owner: int) -> bool:
    depends = domains.variables[owner].weights_start != NONE
    for variable in graph.scopes[graph.variables[owner].scope_start : graph.variables[owner].scope_end]:
        depends |= domains.variables[variable].column != NONE
    return depends
