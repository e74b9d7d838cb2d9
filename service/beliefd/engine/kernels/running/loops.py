"""Lays a step out as nested loops: the innermost few become a tile of precomputed offsets."""

from typing import NamedTuple

import numpy as np

from beliefd.engine.kernels.planning.building import axes_of
from beliefd.engine.kernels.structures import MAX_RANK, NONE, Array, Plan, Record, record
from beliefd.jit import entry_point, inlined, int64

# One axis of a step: its size, and how far each tensor's position moves with it.
LOOP = record(
    variable=np.int64,
    size=np.int64,
    out=np.int64,
    left=np.int64,
    right=np.int64,
    at=np.int64,
    side=np.int64,
    across=np.int64,  # on that side, how far it moves along a wide tile's width
)
# Unsigned, so that indexing needs no check for a negative index.
OFFSET = record(out=np.uint64, left=np.uint64, right=np.uint64)
TILE = record(
    kept=np.int64,  # how many offsets that side has
    width=np.int64,  # of a wide tile; 0 for a plain one
    right_is_still=np.bool_,  # along that width
    adds=np.bool_,  # to the result, which must therefore be cleared first
)

# The roles of a step's tensors.
OUT, LEFT, RIGHT = map(int64, range(3))
# The sides of a tile, and the loops around it. Only a wide tile has ACROSS, and DOWN for what `left` lacks.
KEPT, SUMMED, DOWN, ACROSS, OUTER = map(int64, range(5))

MOST_LOOPS = MAX_RANK + 2  # one for the lanes, and one to spare
LONGEST_SIDE = 2048
MAX_DEPTH = 128  # of the summed side, unless one axis alone is longer
# Enough cells to hide the cost of moving from one tile to the next, and few enough to list quickly.
PLAIN_TILE_CELLS = 256
# So few that a list of them all is quicker than loops over two sides.
FLAT_TILE_CELLS = 40
CACHE_LINE = 8  # numbers
PANEL_CELLS = 16384
MAX_LANES = 64


class Scratch(NamedTuple):
    loops: Array
    offsets: Array  # a row for each side, and one for the tile's corner
    tile: Array
    panels: Array  # by role
    rows: Array  # by role: where each row of the panel lies in its tensor
    row_counts: Array
    shifts: Array  # for each lane, how far its entries in a table lie from the first lane's
    log_evidences: Array  # for each lane
    partial_totals: Array  # for each lane, what has not yet gone into its log


@entry_point
def new_scratch(most_states: int) -> Scratch:
    return Scratch(
        np.empty(MOST_LOOPS, LOOP),
        np.empty((5, max(LONGEST_SIDE, most_states)), OFFSET),
        np.empty(1, TILE),
        np.empty((3, PANEL_CELLS), np.float64),
        np.empty((3, LONGEST_SIDE), np.int64),
        np.empty(3, np.int64),
        np.empty(MAX_LANES, np.int64),
        np.empty(MAX_LANES, np.float64),
        np.empty(MAX_LANES, np.float64),
    )


@inlined
def stride_of(loop: Record, role: int) -> int:
    return loop.out if role == OUT else loop.left if role == LEFT else loop.right


@inlined
def set_stride(loop: Record, role: int, stride: int) -> None:
    if role == OUT:
        loop.out = stride
    elif role == LEFT:
        loop.left = stride
    else:
        loop.right = stride


@inlined
def list_loops(plan: Plan, out: int, left: int, right: int, loops: Array) -> int:
    """One loop for the lanes and for each axis of the step, starting with the fastest axis of `left`."""
    count, loop = int64(plan.tensors[out].lanes > 1), loops[0]
    loop.variable, loop.size, loop.at, loop.side = NONE, plan.tensors[out].lanes, 0, OUTER
    loop.out, loop.left, loop.right = 1, plan.tensors[left].lanes > 1, plan.tensors[right].lanes > 1
    for tensor, role in ((left, LEFT), (right, RIGHT), (out, OUT)):
        axes, stride, known = axes_of(plan, tensor), int64(plan.tensors[tensor].lanes), count
        for place in range(len(axes) - 1, -1, -1):
            # With no branch, since the processor could not foresee one.
            found, loop = count, loops[count]
            loop.variable, loop.size, loop.side = axes[place], plan.variables[axes[place]].size, OUTER
            loop.out = loop.left = loop.right = loop.at = 0
            for other in range(known):
                found = other if loops[other].variable == loop.variable else found
            count += found == count
            set_stride(loops[np.uint64(found)], role, stride)
            stride *= loop.size
    return count


@inlined
def lay_out_plain(loops: Array, products: float, scratch: Scratch) -> None:
    if products <= PLAIN_TILE_CELLS:
        for loop in loops:
            loop.side = KEPT if (loop.out != 0) | (products <= FLAT_TILE_CELLS) else SUMMED
    else:
        _choose_plain_sides(loops)
    tile, kept = scratch.tile[0], scratch.offsets[KEPT]
    tile.kept, tile.adds = list_offsets(loops, KEPT, kept, start_offsets(kept)), True


@inlined
def _choose_plain_sides(loops: Array) -> None:
    """Sums go inside, so that each result is written once. So does any axis along which some tensor moves by
    less than a cache line, so that each line is fetched once.
    """
    kept = summed = 1
    for loop in loops:
        if not loop.out and (summed == 1 or summed * loop.size <= MAX_DEPTH):
            loop.side, summed = SUMMED, summed * loop.size
    for loop in loops:
        is_close = loop.out < CACHE_LINE or 0 < loop.left < CACHE_LINE or 0 < loop.right < CACHE_LINE
        fits = kept == 1 or kept * loop.size <= LONGEST_SIDE
        if loop.out and fits and (is_close or kept * summed < PLAIN_TILE_CELLS):
            loop.side, kept = KEPT, kept * loop.size


@inlined
def start_offsets(offsets: Array) -> int:
    offsets[0].out = offsets[0].left = offsets[0].right = 0
    return int64(1)


@inlined
def list_offsets(loops: Array, side: int, offsets: Array, count: int) -> int:
    """Repeats the first `count` along each loop of that side. Returns how many there then are."""
    for loop in loops:
        if loop.side == side:
            count = extend_offsets(offsets, count, loop)
    return count


@inlined
def extend_offsets(offsets: Array, count: int, loop: Record) -> int:
    for place in range(count * (loop.size - 1)):
        earlier, later = offsets[place], offsets[np.uint64(place + count)]
        later.out = earlier.out + np.uint64(loop.out)
        later.left = earlier.left + np.uint64(loop.left)
        later.right = earlier.right + np.uint64(loop.right)
    return count * loop.size


@inlined
def advance(loops: Array, corner: Record) -> bool:
    """Moves the corner to the next tile. False after the last."""
    for loop in loops:
        if loop.side == OUTER:
            moves = 1 if loop.at + 1 < loop.size else -loop.at
            loop.at += moves
            # Unsigned arithmetic wraps, so a move back works too.
            corner.out += np.uint64(moves * loop.out)
            corner.left += np.uint64(moves * loop.left)
            corner.right += np.uint64(moves * loop.right)
            if moves > 0:
                return True
    return False
