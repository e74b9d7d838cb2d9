"""Regroups a plan's products: (A × B) × C may be cheaper as (A × C) × B.

An order of elimination fixes which tensors meet, and a greedy one is often a few such moves from a far better
plan. The moves are annealed: early sweeps also take those that cost a little more.
"""

import numpy as np

from beliefd.engine.kernels.planning.building import axes_of
from beliefd.engine.kernels.planning.ordering import SEARCH_SHARE, scrambled
from beliefd.engine.kernels.structures import HOPELESS, MAX_RANK, Array, Plan, Record
from beliefd.jit import inlined, int64, kernel

# In products: writing one cell of a result, and weighing one move.
CELL_FLOPS, MOVE_FLOPS = 5.0, 300.0
# A step is left alone if, with the two before it, it has fewer products than this, or than this share of all.
SMALLEST_STEP, SMALLEST_SHARE = 2000.0, 2e-4
MOST_SWEEPS = 200
# The share that a move in the first sweep may add to the cost of its two steps, on average.
HEAT = 0.35

# Which tensors of a move have an axis: either of the two that it multiplies first, the third, or the result.
IN_PAIR, IN_THIRD, IN_OUT = 1, 2, 4


@kernel
def regroup(plan: Plan, passes: float, longest_search: float, large: Array, holders: Array) -> bool:
    """True if it found cheaper upward steps. Either way it leaves them in no order that can be run.

    `large` has room for each step, and `holders` a zero for each variable.
    """
    totals = plan.totals[0]
    tables, count = totals.tensors - totals.steps - 1, 0
    smallest = max(SMALLEST_STEP, SMALLEST_SHARE * totals.flops)
    for index in range(totals.steps):
        step = plan.steps[index]
        cells = step.cells
        for read in (step.left, step.right):
            cells += plan.steps[read - tables - 1].cells if read > tables else 0.0
        large[count] = index
        # The last step stays small, since a lone target's marginal is taken from its inputs.
        count += cells >= smallest and plan.tensors[step.out].rank > 0
    _make_room(plan, tables)
    sweep, heat, saved = int64(0), HEAT, 0.0
    while heat > 0:
        # The cheaper the plan has become, the less search it is worth.
        allowance = min(SEARCH_SHARE * passes * totals.flops, longest_search)
        sweep += 1
        heat = HEAT * max(1 - sweep / min(allowance / (2 * MOVE_FLOPS * count), MOST_SWEEPS), 0.0)
        for index in large[:count]:
            for side in range(2):
                chance = scrambled(2 * sweep + side, index)
                saved += _try_move(plan, plan.steps[index], side, tables, heat, chance, holders)
    return saved > 0


@inlined
def _make_room(plan: Plan, tables: int) -> None:
    """Spreads the products' axes out, so that each list can grow where it is."""
    first = plan.tensors[tables + 1].axes_start
    for index in range(plan.totals[0].steps - 1, -1, -1):
        tensor, start = plan.tensors[tables + 1 + index], first + index * min(tables, MAX_RANK)
        for place in range(tensor.rank - 1, -1, -1):
            plan.axes[start + place] = plan.axes[tensor.axes_start + place]
        tensor.axes_start = start


@inlined
def _try_move(
    plan: Plan, outer: Record, side: int, tables: int, heat: float, chance: float, holders: Array
) -> float:
    """Swaps one input of the step with an input of the other, if chance allows. Returns what that saved."""
    middle, joining = (outer.left, outer.right) if side else (outer.right, outer.left)
    if middle <= tables:
        return 0.0
    inner, product = plan.steps[middle - tables - 1], plan.tensors[middle]
    staying, leaving = (inner.left, inner.right) if chance < 0.5 else (inner.right, inner.left)
    for tensor, flag in ((staying, IN_PAIR), (joining, IN_PAIR), (leaving, IN_THIRD), (outer.out, IN_OUT)):
        for variable in axes_of(plan, tensor):
            holders[variable] |= flag
    inner_cells = outer_cells = cells = 1.0
    # The new product's axes are listed past all the others', until the move is taken.
    spare, rank = plan.tensors[plan.totals[0].tensors - 1].axes_start + min(tables, MAX_RANK), 0
    for tensor in (staying, joining, leaving):
        for variable in axes_of(plan, tensor):
            flags, size = holders[variable], plan.variables[variable].size
            holders[variable] = 0
            inner_cells *= size if flags & IN_PAIR else 1
            outer_cells *= size if flags > IN_PAIR else 1
            is_kept = (flags & IN_PAIR != 0) & (flags > IN_PAIR)
            plan.axes[spare + rank] = variable
            cells, rank = cells * (size if is_kept else 1), rank + is_kept
    before = inner.cells + outer.cells + CELL_FLOPS * product.cells
    after = inner_cells + outer_cells + CELL_FLOPS * cells
    luck = -np.log(1 - 2 * chance % 1)  # from the digits that did not choose the move
    if after >= min(before * (1 + heat * luck), HOPELESS):
        return 0.0
    for place in range(rank):
        plan.axes[product.axes_start + place] = plan.axes[spare + place]
    plan.totals[0].flops += inner_cells + outer_cells - inner.cells - outer.cells
    product.rank, product.cells = rank, cells
    inner.left, inner.right, inner.cells = staying, joining, inner_cells
    outer.left, outer.right, outer.cells = middle, leaving, outer_cells
    return before - after
