"""Runs one step: out = left × right, summed over the axes that `out` lacks."""

import numpy as np

from beliefd.engine.kernels.running.loops import (
    KEPT,
    OUTER,
    SUMMED,
    Scratch,
    advance,
    lay_out_plain,
    list_loops,
    list_offsets,
    start_offsets,
)
from beliefd.engine.kernels.running.tiles import log_tile, plain_tile, wide_tile
from beliefd.engine.kernels.running.vectors import multiply_by_vector, run_along_vector
from beliefd.engine.kernels.running.wide import lay_out_wide
from beliefd.engine.kernels.structures import Array, Plan, Record
from beliefd.jit import inlined, now

PRODUCTS_BETWEEN_CLOCK_READS = 1 << 18
# In products. A smaller step is done sooner than a wide tile is laid out for it.
SMALLEST_WIDE_STEP = 768


@inlined
def contract(plan: Plan, step: Record, work: Array, scratch: Scratch, in_logs: bool, deadline: float) -> bool:
    """False if the deadline passed first."""
    left, right, out = step.left, step.right, plan.tensors[step.out]
    if _outranks(plan.tensors[right], plan.tensors[left]):
        left, right = right, left
    products = step.cells * out.lanes
    run = run_along_vector(plan, step.out, left, right, in_logs) if products < SMALLEST_WIDE_STEP else 0
    if run:
        multiply_by_vector(out, plan.tensors[left], plan.tensors[right], run, work, in_logs)
        return True

    loops = scratch.loops[: list_loops(plan, step.out, left, right, scratch.loops)]
    corner, tile = scratch.offsets[OUTER, 0], scratch.tile[0]
    corner.out, corner.left, corner.right = out.start, plan.tensors[left].start, plan.tensors[right].start
    tile.width = 0
    if (products >= SMALLEST_WIDE_STEP or out.lanes > 1) and not in_logs:
        lay_out_wide(loops, corner, scratch)
    if not tile.width:
        lay_out_plain(loops, products, scratch)
    kept, summed = scratch.offsets[KEPT][: tile.kept], scratch.offsets[SUMMED]
    summed = summed[: list_offsets(loops, SUMMED, summed, start_offsets(summed))]

    result = work[out.start : out.start + out.cells * out.lanes * tile.adds]
    for cell in range(len(result)):
        result[cell] = -np.inf if in_logs else 0.0
    unclocked = 0
    while True:
        if tile.width:
            wide_tile(work, corner, kept, summed, scratch)
        elif in_logs:
            log_tile(work, corner, kept, summed, step.maximises)
        else:
            plain_tile(work, corner, kept, summed)
        if not advance(loops, corner):
            return True
        unclocked += len(kept) * len(summed)
        if unclocked > PRODUCTS_BETWEEN_CLOCK_READS:
            unclocked = 0
            if now() > deadline:
                return False


@inlined
def _outranks(first: Record, second: Record) -> bool:
    """The loops follow the layout of the larger tensor, or of the only one with lanes."""
    return first.cells > second.cells if first.lanes == second.lanes else first.lanes > 1
