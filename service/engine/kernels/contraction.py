"""Runs one step: out = left × right, summed over the axes that `out` lacks."""

import numpy as np

from service.engine.kernels.jit import inlined, int64, kernel, now
from service.engine.kernels.loops import (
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
from service.engine.kernels.matrix import matrix_tile
from service.engine.kernels.structures import Array, Plan, Record

PRODUCTS_BETWEEN_CLOCK_READS = 1 << 20


@inlined
def contract(plan: Plan, step: Record, work: Array, scratch: Scratch, in_logs: bool, deadline: float) -> bool:
    """False if the deadline passed first."""
    left, right, out = step.left, step.right, plan.tensors[step.out]
    if out.lanes == 1 and _is_product_of_vectors(plan, step):
        _multiply_vectors(out, plan.tensors[left], plan.tensors[right], work, in_logs)
        return True
    if _outranks(plan.tensors[right], plan.tensors[left]):
        left, right = right, left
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
            _lanes_tile(work, corner, kept, summed, int64(out.lanes), plan.tensors[right].lanes > 1)
        elif in_logs:
            _log_tile(work, corner, kept, summed, step.maximises)
        else:
            _plain_tile(work, corner, kept, summed)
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
def _is_product_of_vectors(plan: Plan, step: Record) -> bool:
    """Each observed child of a variable makes such a step, and it is too small to be worth laying out."""
    out, left, right = plan.tensors[step.out], plan.tensors[step.left], plan.tensors[step.right]
    return out.rank == left.rank == right.rank == 1 and step.cells == out.cells


@inlined
def _multiply_vectors(out: Record, left: Record, right: Record, work: Array, in_logs: bool) -> None:
    for cell in range(out.cells):
        first, second = work[np.uint64(left.start + cell)], work[np.uint64(right.start + cell)]
        work[np.uint64(out.start + cell)] = first + second if in_logs else first * second


@inlined
def _plain_tile(work: Array, corner: Record, kept: Array, summed: Array) -> None:
    """The longer side goes innermost."""
    out_start, left_start, right_start = corner.out, corner.left, corner.right
    if len(summed) >= len(kept):
        for cell in kept:
            left, right, total = left_start + cell.left, right_start + cell.right, 0.0
            for term in summed:
                total += work[left + term.left] * work[right + term.right]
            work[out_start + cell.out] += total
    else:
        for term in summed:
            left, right = left_start + term.left, right_start + term.right
            for cell in kept:
                work[out_start + cell.out] += work[left + cell.left] * work[right + cell.right]


@kernel
def _lanes_tile(
    work: Array, corner: Record, kept: Array, summed: Array, lanes: int, right_has_lanes: bool
) -> None:
    """`out` and `left` have lanes. Where `right` has none, its zeros are skipped."""
    for cell in kept:
        out = work[corner.out + cell.out :][:lanes]
        for term in summed:
            left = work[corner.left + cell.left + term.left :]
            right = work[corner.right + cell.right + term.right :]
            factor = right[0]
            if right_has_lanes:
                for lane in range(lanes):
                    out[lane] += left[lane] * right[lane]
            elif factor != 0:
                for lane in range(lanes):
                    out[lane] += left[lane] * factor


@kernel
def _log_tile(work: Array, corner: Record, kept: Array, summed: Array, maximises: bool) -> None:
    """The same sum, or a maximum, of numbers held as logarithms."""
    for cell in kept:
        out, left, right = corner.out + cell.out, corner.left + cell.left, corner.right + cell.right
        earlier = peak = work[out]
        for term in summed:
            peak = max(peak, work[left + term.left] + work[right + term.right])
        if not maximises and peak > -np.inf and (len(summed) > 1 or earlier > -np.inf):
            total = np.exp(earlier - peak) if earlier > -np.inf else 0.0
            for term in summed:
                total += np.exp(work[left + term.left] + work[right + term.right] - peak)
            peak += np.log(total)
        work[out] = peak
