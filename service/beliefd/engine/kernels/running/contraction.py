"""Runs one step: out = left × right, summed over the axes that `out` lacks."""

import numpy as np

from beliefd.engine.kernels.running.loops import (
    DOWN,
    KEPT,
    OUTER,
    SMALLEST_MATRIX_STEP,
    SUMMED,
    Scratch,
    advance,
    choose_matrix_tile,
    choose_plain_tile,
    find_run,
    list_loops,
    list_offsets,
    right_is_wider,
)
from beliefd.engine.kernels.running.matrix import matrix_tile
from beliefd.engine.kernels.running.tiles import lanes_tile, log_tile, plain_tile
from beliefd.engine.kernels.running.vectors import multiply_by_vector, run_along_vector
from beliefd.engine.kernels.structures import Array, Plan, Record
from beliefd.jit import inlined, int64, now

PRODUCTS_BETWEEN_CLOCK_READS = 1 << 20


@inlined
def contract(plan: Plan, step: Record, work: Array, scratch: Scratch, in_logs: bool, deadline: float) -> bool:
    """False if the deadline passed first."""
    left, right, out = step.left, step.right, plan.tensors[step.out]
    if _outranks(plan.tensors[right], plan.tensors[left]):
        left, right = right, left
    run = run_along_vector(plan, step.out, left, right, in_logs) if step.cells < SMALLEST_MATRIX_STEP else 0
    if run:
        multiply_by_vector(out, plan.tensors[left], plan.tensors[right], run, work, in_logs)
        return True
    loops = scratch.loops[: list_loops(plan, step.out, left, right, scratch.loops)]
    may_vectorise = step.cells >= SMALLEST_MATRIX_STEP and not in_logs and out.lanes == 1
    if may_vectorise and right_is_wider(loops):
        left, right = right, left
        list_loops(plan, step.out, left, right, scratch.loops)
    as_matrix = may_vectorise and choose_matrix_tile(loops)
    lanes, right_has_lanes = int64(out.lanes), plan.tensors[right].lanes > 1
    if may_vectorise and not as_matrix:
        in_run, lanes = find_run(loops)
        right_has_lanes, loops = loops[0].right != 0, loops[in_run:]
    if not as_matrix:
        choose_plain_tile(loops, step.cells)
    kept, summed, down = scratch.offsets[KEPT], scratch.offsets[SUMMED], scratch.offsets[DOWN]
    kept = kept[: list_offsets(loops, KEPT, kept)]
    summed = summed[: list_offsets(loops, SUMMED, summed)]
    down = down[: list_offsets(loops, DOWN, down) if as_matrix else 1]

    corner = scratch.offsets[OUTER, 0]
    corner.out, corner.left, corner.right = out.start, plan.tensors[left].start, plan.tensors[right].start
    result = work[out.start : out.start + out.cells * out.lanes]
    for cell in range(len(result)):
        result[cell] = -np.inf if in_logs else 0.0
    products = 0
    while True:
        if as_matrix:
            matrix_tile(work, corner, kept, summed, down, scratch)
        elif lanes > 1:
            lanes_tile(work, corner, kept, summed, lanes, right_has_lanes)
        elif in_logs:
            log_tile(work, corner, kept, summed, step.maximises)
        else:
            plain_tile(work, corner, kept, summed)
        if not advance(loops, corner):
            return True
        products += len(kept) * len(summed) * len(down) * lanes
        if products > PRODUCTS_BETWEEN_CLOCK_READS:
            products = 0
            if now() > deadline:
                return False


@inlined
def _outranks(first: Record, second: Record) -> bool:
    """The loops follow the layout of the larger tensor, or of the only one with lanes."""
    return first.cells > second.cells if first.lanes == second.lanes else first.lanes > 1
