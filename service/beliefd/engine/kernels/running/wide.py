"""Lays a large step out as *wide* tiles, which go a pack at a time along some axes: those *across*.

A tensor that has those axes innermost, and in that order, is used where it lies. So is an input that has none
of them, since one of its numbers serves a whole pack. Any other is copied through a *panel*, tile by tile.
"""

import numpy as np

from beliefd.engine.kernels.running.loops import (
    ACROSS,
    DOWN,
    KEPT,
    LEFT,
    LONGEST_SIDE,
    MAX_DEPTH,
    OUT,
    OUTER,
    PANEL_CELLS,
    RIGHT,
    SUMMED,
    Scratch,
    extend_offsets,
    list_offsets,
    set_stride,
    start_offsets,
    stride_of,
)
from beliefd.engine.kernels.running.simd import PACK
from beliefd.engine.kernels.structures import NONE, Array, Record
from beliefd.jit import inlined, int64, kernel

# How a tensor lies along the axes that go across: it has none, they are its innermost, or neither.
STILL, IN_STEP, SCATTERED = range(3)
# In nanoseconds, fitted to the steps of the public networks: to fill a panel's cell, and to empty one.
CELL_IN, CELL_OUT = 0.9, 1.35
# And for a product: in a plain tile, in a pack, and there for each input that is not still.
PLAIN_PRODUCT, PACKED_PRODUCT, PACKED_INPUT = 1.2, 0.015, 0.06

# The ways to choose those axes. OUT, LEFT and RIGHT take that tensor's innermost; these, one input's own.
ONLY_LEFT, ONLY_RIGHT = 3, 4
WIDEST = 512
# In products of packs: enough to hide the cost of moving from one tile to the next.
SMALLEST_TILE = 512


@kernel
def lay_out_wide(loops: Array, corner: Record, scratch: Scratch) -> None:
    """Fills in the scratch's tile. Its width is 0 if a plain tile is quicker."""
    tile, across, rows = scratch.tile[0], scratch.offsets[ACROSS], scratch.row_counts
    tile.width = _choose_across(loops, across)
    if not tile.width:
        return
    if _lie(loops, LEFT)[0] == STILL:
        _swap_inputs(corner)
        for loop in loops:
            _swap_inputs(loop)
        for place in range(tile.width):
            _swap_inputs(across[place])
    tile.right_is_still = _lie(loops, RIGHT)[0] == STILL
    for role in range(3):
        rows[role] = _lie(loops, role)[0] != IN_STEP and not (role == RIGHT and tile.right_is_still)
    _choose_kept(loops, tile.width, _choose_summed(loops, tile, rows, len(scratch.offsets[SUMMED])), rows)
    for role in range(3):
        if rows[role]:
            _lay_out_panel(loops, role, tile.width, scratch.rows[role])
    tile.kept = _list_packs(loops, tile, scratch.offsets[KEPT])


@inlined
def _swap_inputs(strides: Record) -> None:
    strides.left, strides.right = strides.right, strides.left


@inlined
def _choose_across(loops: Array, across: Array) -> int:
    """Marks the loops that go across, and lists and counts their cells."""
    # Lanes are innermost in every tensor that has them, so nothing does better.
    has_lanes = loops[0].variable == NONE and loops[0].size >= PACK
    best_way, best_count, best_cost = OUT, int64(has_lanes), PLAIN_PRODUCT
    for way in range(0 if has_lanes else ONLY_RIGHT + 1):
        width = int64(1)
        for count in range(1, len(loops) + 1):
            taken = _take_next(loops, way, width)
            if taken == NONE:
                break
            width *= loops[taken].size
            cost = _cost(loops, width) if width >= PACK else np.inf
            if cost < best_cost:
                best_way, best_count, best_cost = way, count, cost
        for loop in loops:
            loop.side = OUTER
    width = start_offsets(across)
    for _ in range(best_count):
        width = extend_offsets(across, width, loops[_take_next(loops, best_way, width)])
    return width if best_count else 0


@inlined
def _take_next(loops: Array, way: int, width: int) -> int:
    for place in range(len(loops)):
        loop = loops[place]
        if way >= ONLY_LEFT:
            suits = loop.out != 0 and (loop.right if way == ONLY_LEFT else loop.left) == 0
        else:
            suits = stride_of(loop, way) == width
        if suits and loop.side == OUTER and width * loop.size <= WIDEST:
            loop.side, loop.across = ACROSS, width
            return place
    return int64(NONE)


@inlined
def _lie(loops: Array, role: int) -> tuple[int, int]:
    """How the tensor lies, and how often each of its cells is used."""
    is_in_step, is_still, uses = True, True, 1
    for loop in loops:
        stride, is_across = stride_of(loop, role), loop.side == ACROSS
        is_in_step &= (stride == loop.across) | (not is_across)
        is_still &= (stride == 0) | (not is_across)
        uses *= 1 if (stride != 0) | is_across else loop.size
    return IN_STEP if is_in_step else STILL if is_still else SCATTERED, uses


@inlined
def _cost(loops: Array, width: int) -> float:
    """Of each product. The last pack may repeat some, and short runs waste some of what is fetched."""
    in_packs, in_panels = PACKED_PRODUCT, 0.0
    for role in range(3):
        lie, uses = _lie(loops, role)
        if role == OUT:
            in_panels += CELL_OUT * (lie != IN_STEP) / uses
        else:
            in_panels += CELL_IN * (lie == SCATTERED) / uses
            in_packs += PACKED_INPUT * (lie != STILL)
    return in_packs * (_packs(width) + 0.25) * PACK / width + in_panels


@inlined
def _packs(width: int) -> int:
    return (width + PACK - 1) // PACK


@inlined
def _choose_summed(loops: Array, tile: Record, rows: Array, room: int) -> int:
    """Returns how many terms a sum has. `rows` counts each panel's, and is 0 for a tensor that needs none."""
    depth = int64(1)
    if rows[LEFT] or rows[RIGHT]:
        # Two panels also need room for the axes along which each is used again.
        room = min(room, PANEL_CELLS // tile.width // (8 if rows[LEFT] and rows[RIGHT] else 1))
    tile.adds = False
    for loop in loops:
        # Left outside, one long axis would send each of its products through the result's panel.
        deepest = room if loop.size > MAX_DEPTH else min(room, MAX_DEPTH)
        if not loop.out and loop.side == OUTER and depth * loop.size <= deepest:
            depth *= _put_inside(loop, SUMMED, rows)
        tile.adds |= not loop.out and loop.side != SUMMED
    rows[OUT] |= tile.adds
    return depth


@inlined
def _choose_kept(loops: Array, width: int, depth: int, rows: Array) -> None:
    """First the loops that use a pack of `left`, a panel or a line of the cache again. Then any."""
    packs = _packs(width)
    for is_filling in (False, True):
        for loop in loops:
            uses_again = not loop.left or (rows[RIGHT] and not loop.right) or (rows[OUT] and loop.out < PACK)
            is_wanted = packs * depth < SMALLEST_TILE if is_filling else uses_again
            fits = packs * loop.size <= LONGEST_SIDE
            for role in range(3):
                fits &= not stride_of(loop, role) or rows[role] * loop.size * width <= PANEL_CELLS
            if loop.side == OUTER and loop.out and is_wanted and fits:
                packs *= _put_inside(loop, KEPT if loop.left else DOWN, rows)


@inlined
def _put_inside(loop: Record, side: int, rows: Array) -> int:
    loop.side = side
    for role in range(3):
        rows[role] *= loop.size if stride_of(loop, role) else 1
    return loop.size


@inlined
def _lay_out_panel(loops: Array, role: int, width: int, rows: Array) -> None:
    """Lists where its rows lie in the tensor, and points the tile's loops at the panel instead."""
    rows[0], count = 0, 1
    for loop in loops:
        stride = stride_of(loop, role)
        if stride and loop.side != ACROSS and loop.side != OUTER:
            for row in range(count * (loop.size - 1)):
                rows[np.uint64(row + count)] = rows[row] + stride
            set_stride(loop, role, count * width)
            count *= loop.size


@inlined
def _list_packs(loops: Array, tile: Record, kept: Array) -> int:
    """Those of the result. Neighbours in the list use the same pack of `left`, where any do."""
    sharing = list_offsets(loops, DOWN, kept, start_offsets(kept))
    for pack in range(1, _packs(tile.width)):
        shift = np.uint64(min(pack * PACK, tile.width - PACK))
        for place in range(sharing):
            first, later = kept[place], kept[np.uint64(pack * sharing + place)]
            later.out, later.left = first.out + shift, first.left + shift
            later.right = first.right if tile.right_is_still else first.right + shift
    return list_offsets(loops, KEPT, kept, _packs(tile.width) * sharing)
