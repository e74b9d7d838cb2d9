"""Runs one step: out = left × right, summed over the axes that `out` lacks."""

import numpy as np

from service.engine.kernels.jit import inlined, int64, now
from service.engine.kernels.planning.building import axes_of
from service.engine.kernels.running.loops import (
    DOWN,
    KEPT,
    OUTER,
    SMALLEST_MATRIX_STEP,
    SUMMED,
    Scratch,
    advance,
    choose_matrix_tile,
    choose_plain_tile,
    list_loops,
    list_offsets,
    right_is_wider,
)
from service.engine.kernels.running.matrix import matrix_tile
from service.engine.kernels.running.tiles import lanes_tile, log_tile, plain_tile
from service.engine.kernels.structures import Array, Plan, Record

PRODUCTS_BETWEEN_CLOCK_READS = 1 << 20


@inlined
def contract(plan: Plan, step: Record, work: Array, scratch: Scratch, in_logs: bool, deadline: float) -> bool:
    """False if the deadline passed first."""
    left, right, out = step.left, step.right, plan.tensors[step.out]
    if _outranks(plan.tensors[right], plan.tensors[left]):
        left, right = right, left
    if step.cells < SMALLEST_MATRIX_STEP and _multiply_by_vector(plan, step.out, left, right, work, in_logs):
        return True
    loops = scratch.loops[: list_loops(plan, step.out, left, right, scratch.loops)]
    as_matrix = step.cells >= SMALLEST_MATRIX_STEP and not in_logs and out.lanes == 1
    if as_matrix and right_is_wider(loops):
        left, right = right, left
        list_loops(plan, step.out, left, right, scratch.loops)
    as_matrix = as_matrix and choose_matrix_tile(loops)
    if not as_matrix:
        choose_plain_tile(loops)
    kept, summed, down = scratch.offsets[KEPT], scratch.offsets[SUMMED], scratch.offsets[DOWN]
    kept = kept[: list_offsets(loops, KEPT, kept)]
    summed = summed[: list_offsets(loops, SUMMED, summed)]
    down = down[: list_offsets(loops, DOWN, down)]

    corner = scratch.offsets[OUTER, 0]
    corner.out, corner.left, corner.right = out.start, plan.tensors[left].start, plan.tensors[right].start
    result = work[out.start : out.start + out.cells * out.lanes]
    for cell in range(len(result)):
        result[cell] = -np.inf if in_logs else 0.0
    products = 0
    while True:
        if as_matrix:
            matrix_tile(work, corner, kept, summed, down, scratch)
        elif out.lanes > 1:
            lanes_tile(work, corner, kept, summed, int64(out.lanes), plan.tensors[right].lanes > 1)
        elif in_logs:
            log_tile(work, corner, kept, summed, step.maximises)
        else:
            plain_tile(work, corner, kept, summed)
        if not advance(loops, corner):
            return True
        products += len(kept) * len(summed) * len(down)
        if products > PRODUCTS_BETWEEN_CLOCK_READS:
            products = 0
            if now() > deadline:
                return False


@inlined
def _outranks(first: Record, second: Record) -> bool:
    """The loops follow the layout of the larger tensor, or of the only one with lanes."""
    return first.cells > second.cells if first.lanes == second.lanes else first.lanes > 1


@inlined
def _multiply_by_vector(
    plan: Plan, result: int, tensor: int, vector: int, work: Array, in_logs: bool
) -> bool:
    """Half of all steps weigh a tensor along one axis, and perhaps sum over it. Most are too small to be
    worth laying out. False if this is not such a step.
    """
    out, left, right = plan.tensors[result], plan.tensors[tensor], plan.tensors[vector]
    sums = out.rank < left.rank
    if right.rank != 1 or out.lanes > 1 or out.rank + sums != left.rank or (sums and in_logs):
        return False
    axis, out_place, run = plan.axes[right.axes_start], out.axes_start, 0
    for variable in axes_of(plan, tensor):
        if variable != axis or not sums:
            if out_place == out.axes_start + out.rank or plan.axes[out_place] != variable:
                return False
            out_place += 1
        run = 1 if variable == axis else run * plan.variables[variable].size
    if not run:
        return False
    # `run` neighbouring cells of the tensor share one state of the axis.
    source, block, block_length = np.uint64(left.start), out.start, run * (1 if sums else right.cells)
    while block < out.start + out.cells:
        for state in range(right.cells):
            factor, target = (
                work[np.uint64(right.start + state)],
                np.uint64(block + (0 if sums else state * run)),
            )
            for step in range(np.uint64(run)):
                product = work[source + step] + factor if in_logs else work[source + step] * factor
                work[target + step] = work[target + step] + product if sums and state else product
            source += np.uint64(run)
        block += block_length
    return True
