"""The innermost loops of a step. Each puts one tile's products into the result."""

import numpy as np

from beliefd.engine.kernels.running.loops import ACROSS, LEFT, OUT, RIGHT, Scratch, stride_of
from beliefd.engine.kernels.running.simd import Pack, add, load, multiply, repeat, store
from beliefd.engine.kernels.structures import Array, Record
from beliefd.jit import inlined, int64, kernel


@inlined
def plain_tile(work: Array, corner: Record, kept: Array, summed: Array) -> None:
    """The longer side goes innermost."""
    out = work[corner.out :]
    if len(summed) >= 2 * len(kept):
        for cell in kept:
            left, right, total = corner.left + cell.left, corner.right + cell.right, 0.0
            for term in summed:
                total += work[left + term.left] * work[right + term.right]
            out[cell.out] += total
        return
    # Two terms at a time, as a cell's offsets take longer to read than to use.
    for second in range(1, len(summed), 2):
        a, b = summed[second - 1], summed[second]
        left_a, right_a = work[corner.left + a.left :], work[corner.right + a.right :]
        left_b, right_b = work[corner.left + b.left :], work[corner.right + b.right :]
        for cell in kept:
            at_left, at_right = cell.left, cell.right
            out[cell.out] += left_a[at_left] * right_a[at_right] + left_b[at_left] * right_b[at_right]
    if len(summed) % 2:
        left, right = corner.left + summed[-1].left, corner.right + summed[-1].right
        for cell in kept:
            out[cell.out] += work[left + cell.left] * work[right + cell.right]


@kernel
def wide_tile(work: Array, corner: Record, kept: Array, summed: Array, scratch: Scratch) -> None:
    tile, rows, counts, panels = scratch.tile[0], scratch.rows, scratch.row_counts, scratch.panels
    across = scratch.offsets[ACROSS][: tile.width]
    for role in (LEFT, RIGHT):
        for row in range(counts[role]):
            source = work[int64(stride_of(corner, role)) + rows[role, row] :]
            line = panels[role][row * tile.width :]
            for place in range(len(across)):
                line[place] = source[stride_of(across[place], role)]
    _multiply_packs(
        panels[OUT] if counts[OUT] else work[corner.out :],
        panels[LEFT] if counts[LEFT] else work[corner.left :],
        panels[RIGHT] if counts[RIGHT] else work[corner.right :],
        kept,
        summed,
        tile.right_is_still,
    )
    adds = tile.adds
    for row in range(counts[OUT]):
        target, line = work[int64(corner.out) + rows[OUT, row] :], panels[OUT][row * tile.width :]
        for place in range(len(across)):
            target[across[place].out] = line[place] + target[across[place].out] if adds else line[place]


@inlined
def _multiply_packs(
    out: Array, left: Array, right: Array, kept: Array, summed: Array, is_still: bool
) -> None:
    """Four at a time, so that none waits for its own last sum. At the end, one may be worked out again."""
    last = len(kept) - 1
    for first in range(0, len(kept), 4):
        a, b = kept[first], kept[min(first + 1, last)]
        c, d = kept[min(first + 2, last)], kept[min(first + 3, last)]
        share_left = (a.left == b.left) & (a.left == c.left) & (a.left == d.left)
        sum_a = sum_b = sum_c = sum_d = repeat(0.0)
        for term in summed:
            of_a = of_b = of_c = of_d = load(left, a.left + term.left)
            if not share_left:
                of_b, of_c = load(left, b.left + term.left), load(left, c.left + term.left)
                of_d = load(left, d.left + term.left)
            sum_a = add(sum_a, multiply(of_a, _factors(right, a.right + term.right, is_still)))
            sum_b = add(sum_b, multiply(of_b, _factors(right, b.right + term.right, is_still)))
            sum_c = add(sum_c, multiply(of_c, _factors(right, c.right + term.right, is_still)))
            sum_d = add(sum_d, multiply(of_d, _factors(right, d.right + term.right, is_still)))
        store(out, a.out, sum_a)
        store(out, b.out, sum_b)
        store(out, c.out, sum_c)
        store(out, d.out, sum_d)


@inlined
def _factors(right: Array, at: int, is_still: bool) -> Pack:
    return repeat(right[at]) if is_still else load(right, at)


@kernel
def log_tile(work: Array, corner: Record, kept: Array, summed: Array, maximises: bool) -> None:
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
