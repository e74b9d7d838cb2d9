"""Keeps a learned network sparse enough for its own queries, by asking the engine what they would cost."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from beliefd.budget import BytesPer
from beliefd.caller import check_caller
from beliefd.engine.conditions import Conditions
from beliefd.engine.encoding import encode
from beliefd.engine.graph import GraphBuilder
from beliefd.engine.kernels.planning.plans import LIGHT_FLOPS, make_plan
from beliefd.engine.kernels.structures import MARGINALS
from beliefd.engine.propagation import FLOPS_PER_SECOND, domains_of
from beliefd.errors import TooComplex
from beliefd.jit import clock
from beliefd.learning.structure.constraints import Graph
from beliefd.limits import Limits

# All marginals with no evidence may take these shares of the limits. Evidence only removes work, but the
# planner's heuristics may then find a worse order.
MEMORY_SHARE, TIME_SHARE = 1 / 16, 1 / 64
MAX_PLANS = 150

# From, and to.
Arc = tuple[int, int]


def is_answerable(graph: Graph, sizes: Sequence[int], limits: Limits) -> bool:
    """Limits above the defaults allow no more, so that the network can be served anywhere."""
    usual = Limits()
    nbytes = MEMORY_SHARE * min(limits.memory_bytes, usual.memory_bytes)
    flops = max(TIME_SHARE * FLOPS_PER_SECOND * min(limits.query_seconds, usual.query_seconds), LIGHT_FLOPS)
    rows = [prod(sizes[parent] for parent in parents) for parents in graph]
    if (cells := int(np.dot(rows, sizes))) > limits.table_cells or BytesPer.FITTED_ENTRY * cells > 8 * nbytes:
        return False
    builder = GraphBuilder(reserved=len(graph))
    for child, parents in enumerate(graph):
        builder.set(child, sorted(parents), np.ones((rows[child], sizes[child])))
    case, targets = encode(builder.build(), Conditions()), np.arange(len(graph))
    plan = make_plan(case.graph, domains_of(case, targets, drop_states=True), targets, MARGINALS, 1.0, 0.0)
    return plan.totals["flops"].item() <= flops and BytesPer.PLAN_CELL * plan.totals["cells"].item() <= nbytes


def thinned(
    required: Graph, strengths: Mapping[Arc, float], sizes: Sequence[int], limits: Limits, deadline: float
) -> tuple[Graph, bool]:
    """The required arcs, and as many of the others as fit. Also whether the deadline cut that short.

    Arcs are offered in batches, the strongest first. One that does not fit is halved, or if lone dropped.
    """
    if not is_answerable(graph := required, sizes, limits):
        raise TooComplex(
            "With just the required arcs, the network would be too dense for its own queries to be answered "
            "within the limits. Require fewer arcs, or use fewer bins."
        )
    arcs = sorted(
        (arc for arc in strengths if arc[0] not in required[arc[1]]), key=lambda arc: -strengths[arc]
    )
    waiting = [batch for batch in reversed(_forest_and_rest(arcs, len(graph))) if batch]
    for _ in range(MAX_PLANS):
        if not waiting:
            break
        batch, larger = waiting.pop(), [list(own) for own in graph]
        for parent, child in batch:
            larger[child].append(parent)
        if is_answerable(larger, sizes, limits):
            graph = larger
        elif len(batch) > 1:
            waiting += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
        check_caller()
        if waiting and clock() > deadline:
            return graph, True
    return graph, False


def _forest_and_rest(arcs: Sequence[Arc], count: int) -> tuple[list[Arc], list[Arc]]:
    """Arcs that close no loop cost little, and so go first, however weak."""
    trees = np.arange(count)
    forest, rest = [], []
    for parent, child in arcs:
        if trees[parent] == trees[child]:
            rest.append((parent, child))
        else:
            forest.append((parent, child))
            trees[trees == trees[parent]] = trees[child]
    return forest, rest
