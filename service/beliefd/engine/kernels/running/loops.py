"""Lays a step out as nested loops: the innermost few become a tile of precomputed offsets."""

from typing import NamedTuple

import numpy as np

from beliefd.engine.kernels.planning.building import axes_of
from beliefd.engine.kernels.structures import MAX_RANK, Array, Plan, Record, record
from beliefd.jit import entry_point, inlined, int64

# One axis of a step: its size, and how far each tensor's position moves with it.
LOOP = record(
    variable=np.int64, size=np.int64, out=np.int64, left=np.int64, right=np.int64, at=np.int64, side=np.int64
)
# Unsigned, so that indexing needs no check for a negative index.
OFFSET = record(out=np.uint64, left=np.uint64, right=np.uint64)
TERM = record(factor=np.float64, row=np.int64)

# The sides of a tile. In a matrix tile, KEPT has the axes that only `left` shares with `out`, and DOWN those
# that only `right` does.
KEPT, SUMMED, DOWN, OUTER = 0, 1, 2, 3

LONGEST_SIDE = 2048
MAX_DEPTH = 128  # of the summed side, unless one axis alone is longer
# Enough cells to hide the cost of moving from one tile to the next, and few enough to list quickly.
PLAIN_TILE_CELLS = 256
CACHE_LINE = 8  # numbers
MATRIX_GOOD_WIDTH, MATRIX_MAX_WIDTH = 96, 512
SMALLEST_MATRIX_STEP = 512
MAX_LANES = 64
# In cells. A shorter run is not worth a loop of its own, and a longer one would leave the cache.
SHORTEST_RUN, LONGEST_RUN = 16, 1024


class Scratch(NamedTuple):
    loops: Array
    offsets: Array  # a row for each side, and one for the tile's corner
    panel: Array  # a matrix tile's part of `left`, made contiguous
    line: Array  # one line of its result
    terms: Array  # what that line adds up
    shifts: Array  # for each lane, how far its entries in a table lie from the first lane's
    log_evidences: Array  # for each lane
    partial_totals: Array  # for each lane, what has not yet gone into its log


@entry_point
def new_scratch(most_states: int) -> Scratch:
    return Scratch(
        np.empty(MAX_RANK + 1, LOOP),
        np.empty((4, max(LONGEST_SIDE, most_states)), OFFSET),
        np.empty(MAX_DEPTH * MATRIX_MAX_WIDTH, np.float64),
        np.empty(MATRIX_MAX_WIDTH, np.float64),
        np.empty(MAX_DEPTH, TERM),
        np.empty(MAX_LANES, np.int64),
        np.empty(MAX_LANES, np.float64),
        np.empty(MAX_LANES, np.float64),
    )


@inlined
def list_loops(plan: Plan, out: int, left: int, right: int, loops: Array) -> int:
    """One loop for each axis of the step, starting with the fastest axis of `left`."""
    count = 0
    for role in range(3):
        tensor = (left, right, out)[role]
        axes, stride, known = axes_of(plan, tensor), int64(plan.tensors[tensor].lanes), count
        for place in range(len(axes) - 1, -1, -1):
            found = 0
            while found < known and loops[found].variable != axes[place]:
                found += 1
            loop = loops[found if found < known else count]
            if found == known:
                loop.variable, loop.size = axes[place], plan.variables[axes[place]].size
                loop.out = loop.left = loop.right = loop.at = 0
                count += 1
            if role == 0:
                loop.left = stride
            elif role == 1:
                loop.right = stride
            else:
                loop.out = stride
            stride *= loop.size
    return count


@inlined
def right_is_wider(loops: Array) -> bool:
    only_left = only_right = 1
    for loop in loops:
        if loop.out and not loop.right:
            only_left *= loop.size
        elif loop.out and not loop.left:
            only_right *= loop.size
    return only_right > only_left


@inlined
def choose_matrix_tile(loops: Array) -> bool:
    """True if copying `left` into a contiguous panel pays, through the vectorised products it allows."""
    width = depth = height = 1
    for loop in loops:
        loop.side = OUTER
        if not loop.out:
            if depth * loop.size <= MAX_DEPTH:
                loop.side, depth = SUMMED, depth * loop.size
        elif not loop.right:
            if width < MATRIX_GOOD_WIDTH and width * loop.size <= MATRIX_MAX_WIDTH:
                loop.side, width = KEPT, width * loop.size
        elif not loop.left and height * loop.size <= LONGEST_SIDE:
            loop.side, height = DOWN, height * loop.size
    # For each product: copying in, copying out, starting a line and the arithmetic, against a plain tile.
    return 0.6 / height + 0.8 / depth + 4 / width + 0.15 < 0.85


@inlined
def find_run(loops: Array) -> tuple[int, int]:
    """How many of the first loops go through neighbouring cells of both `left` and `out`, and those cells.

    Along them `right` either does the same or stands still, so they can be taken as lanes are.
    """
    count, run = 0, 1
    for loop in loops:
        is_in_step = loop.left == run and loop.out == run and loop.right == (run if loops[0].right else 0)
        if not is_in_step or (run >= SHORTEST_RUN and run * loop.size > LONGEST_RUN):
            break
        count, run = count + 1, run * loop.size
    return (count, run) if run >= SHORTEST_RUN else (0, 1)


@inlined
def choose_plain_tile(loops: Array, cells: float) -> None:
    """Sums go inside, so that each result is written once. So does any axis along which some tensor moves by
    less than a cache line, so that each line is fetched once.
    """
    if cells <= PLAIN_TILE_CELLS:
        for loop in loops:
            loop.side = KEPT if loop.out else SUMMED
        return
    kept = summed = 1
    for loop in loops:
        loop.side = OUTER
        if not loop.out and (summed == 1 or summed * loop.size <= MAX_DEPTH):
            loop.side, summed = SUMMED, summed * loop.size
    for loop in loops:
        is_close = loop.out < CACHE_LINE or 0 < loop.left < CACHE_LINE or 0 < loop.right < CACHE_LINE
        fits = kept == 1 or kept * loop.size <= LONGEST_SIDE
        if loop.out and fits and (is_close or kept * summed < PLAIN_TILE_CELLS):
            loop.side, kept = KEPT, kept * loop.size


@inlined
def list_offsets(loops: Array, side: int, offsets: Array) -> int:
    offsets[0].out = offsets[0].left = offsets[0].right = 0
    count = 1
    for loop in loops:
        if loop.side == side:
            for place in range(count * (loop.size - 1)):
                earlier, later = offsets[place], offsets[np.uint64(place + count)]
                later.out = earlier.out + np.uint64(loop.out)
                later.left = earlier.left + np.uint64(loop.left)
                later.right = earlier.right + np.uint64(loop.right)
            count *= loop.size
    return count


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
