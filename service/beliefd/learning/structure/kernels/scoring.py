"""A family's *gain*: its score, less that of its child with no parents.

Where cells are empty, it is worked out on the rows that have the whole family, and scaled up to all rows.

Families are scored one parent at a time. The rows are split by the child and the parents so far just once,
and each further parent is counted against that split: by popcounts over bitsets while it has few cells, and
otherwise row by row. Most cells of a large split hold very few rows. Those get no bitset, and their rows are
*loose*: they are listed, and counted one by one.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from beliefd.engine.kernels.structures import Array, record
from beliefd.jit import entry_point, inlined, int64, kernel, now

MAX_FAMILY_CELLS = 1 << 17
# A variable with more states has no bitsets, and a split with more cells that hold rows is not kept as any.
MAX_BITSET_STATES, MAX_BITSET_CELLS = 16, 128
# Counting a row takes about as long as this many words of a popcount, and scoring a cell as this many.
WORDS_PER_ROW, WORDS_PER_CELL = 10, 10
# A cell is loose with fewer rows than this for each word. If too many rows are, all are counted one by one.
LOOSE_ROWS_PER_WORD, MAX_LOOSE_SHARE = 1 / 16, 1 / 4
# BDeu's equivalent sample size.
PRIOR_ROWS = 1.0

COLUMN = record(
    states=np.int64,
    first_bitset=np.int64,  # -1 if it has none
    entropy=np.float64,  # of all its rows together
    # Random. A family's key is its child's key xor its parents' keys.
    child_key=np.int64,
    parent_key=np.int64,
    has_gaps=np.bool_,
)
CELL = record(place=np.int64, rows=np.int64)
LOOSE_ROW = record(row=np.int32, place=np.int32)
SCORING = record(
    penalty=np.float64,  # BIC's for each parameter; 0 for BDeu
    arc_penalty=np.float64,  # for each parent; 0 except on a sample
    deadline=np.float64,
    total=np.float64,  # the weight of all rows
    work=np.int64,  # in words. It stands in for time wherever the result must not depend on the clock.
    # The families whose splits are at hand, by key.
    bitsets_of=np.int64,
    places_of=np.int64,
    first_cell=np.int64,
    cells=np.int64,  # -1 if there are too many
    loose_rows=np.int64,
    is_bdeu=np.bool_,
    is_late=np.bool_,
)


class Scorer(NamedTuple):
    columns: Array
    codes: Array  # variables × rows, -1 where a cell is empty
    weights: Array  # empty if each row counts once
    bitsets: Array  # states × words
    n_log_n: Array  # for small whole n
    # The split. A place is a position in the family's table, child fastest, or -1 for a row with a gap.
    cells: Array
    cell_bitsets: Array
    loose: Array  # of LOOSE_ROW
    places: Array  # for every row, where bitsets will not do
    counts: Array
    state: Array  # one SCORING record


@intrinsic
def _popcount(_typing_context: Any, _word: Any) -> Any:
    return types.int64(types.uint64), lambda _context, builder, _signature, words: builder.ctpop(words[0])


@entry_point
def score_additions(scorer: Scorer, children: Array, parents: Array, is_wanted: Array, gains: Array) -> None:
    """Sets each wanted `gains[i, v]`: that of `children[i]`, given v and `parents[i]`, which ends at a -1."""
    for family in range(len(children)):
        child, own, count = children[family], parents[family], int64(0)
        while own[count] >= 0:
            count += 1
        key = key_of(scorer, child, own, count)
        for added in range(len(scorer.columns)):
            if is_wanted[family, added] and not scorer.state[0].is_late:
                gains[family, added] = gain_with(scorer, child, own, count, key, added)


@inlined
def key_of(scorer: Scorer, child: int, parents: Array, count: int) -> int:
    key = scorer.columns[child].child_key
    for place in range(count):
        key ^= scorer.columns[parents[place]].parent_key
    return key


@kernel
def gain_with(scorer: Scorer, child: int, parents: Array, count: int, key: int, added: int) -> float:
    """Given the first `count` of the parents, whose `key` it is, and one more. -inf for too large a table."""
    state, column, counts = scorer.state[0], scorer.columns[added], scorer.counts
    size = scorer.columns[child].states
    for place in range(count):
        size = min(size * scorer.columns[parents[place]].states, MAX_FAMILY_CELLS + 1)
    if size * column.states > MAX_FAMILY_CELLS:
        return -np.inf
    for entry in range(size * column.states):
        counts[entry] = 0.0
    rows, words = len(scorer.places), scorer.bitsets.shape[1]
    if column.first_bitset >= 0 and state.bitsets_of != key:
        _split_bitsets(scorer, child, parents, count)
        state.bitsets_of = key
    # The rows in the last state are those that are left.
    counted = column.states - 1 + column.has_gaps
    work = state.cells * counted * words + WORDS_PER_ROW * state.loose_rows
    if min(column.first_bitset, state.cells) >= 0 and work <= WORDS_PER_ROW * rows:
        _count_by_bitsets(scorer, added, counted, size)
    else:
        if state.places_of != key:
            _place_rows(scorer, child, parents, count)
            state.places_of = key
        _count_by_rows(scorer, added, size)
        work = WORDS_PER_ROW * rows
    spend(scorer, work + WORDS_PER_CELL * size * column.states)
    return _gain(scorer, size * column.states, scorer.columns[child].states) - state.arc_penalty * (count + 1)


@inlined
def _count_by_bitsets(scorer: Scorer, added: int, counted: int, size: int) -> None:
    """`size` is the split's number of places, and `counted` how many of the states need a popcount."""
    state, column, counts = scorer.state[0], scorer.columns[added], scorer.counts
    for cell in range(state.first_cell, state.first_cell + state.cells):
        place, left = scorer.cells[cell].place, scorer.cells[cell].rows
        for own in range(counted):
            if left:
                both = _shared(scorer.cell_bitsets[cell], scorer.bitsets[column.first_bitset + own])
                counts[own * size + place] = both
                left -= both
        if not column.has_gaps:
            counts[counted * size + place] = left
    for loose in scorer.loose[: state.loose_rows]:
        code = scorer.codes[added, np.uint64(loose.row)]
        if (loose.place | code) >= 0:
            counts[np.uint64(code * size + loose.place)] += 1.0


@inlined
def _count_by_rows(scorer: Scorer, added: int, size: int) -> None:
    places, codes, weights, counts = scorer.places, scorer.codes[added], scorer.weights, scorer.counts
    for row in range(len(places)):
        if (places[row] | codes[row]) >= 0:
            counts[np.uint64(codes[row] * size + places[row])] += weights[row] if len(weights) else 1.0


@inlined
def spend(scorer: Scorer, work: int) -> None:
    """Reads the clock once in every million words of work."""
    state = scorer.state[0]
    state.work += work
    if state.work >> 20 != (state.work - work) >> 20 and now() > state.deadline:
        state.is_late = True


@inlined
def _shared(first: Array, second: Array) -> int:
    rows = 0
    for word in range(len(first)):
        rows += _popcount(first[word] & second[word])  # type: ignore[call-arg]
    return rows


@inlined
def _split_bitsets(scorer: Scorer, child: int, parents: Array, count: int) -> None:
    """Each variable splits the cells in one half of the arrays into the other.

    After both halves come the bitset of the loose rows, and that of every row.
    """
    state, cells, bitsets = scorer.state[0], scorer.cells, scorer.cell_bitsets
    start, end, stride, loose, words = len(cells) - 1, len(cells), 1, bitsets[-2], bitsets.shape[1]
    for word in range(words if state.loose_rows else 0):
        loose[word] = 0
    state.cells, state.loose_rows = -1, 0
    for turn in range(count + 1):
        column = scorer.columns[parents[turn - 1] if turn else child]
        first = made = turn % 2 * MAX_BITSET_CELLS
        if column.first_bitset < 0:
            return
        state.work += 2 * (end - start) * column.states * words
        for cell in range(start, end):
            left = cells[cell].rows
            for own in range(column.states):
                if made - first == MAX_BITSET_CELLS or state.loose_rows > len(scorer.loose):
                    return
                part = bitsets[made]
                rows = _intersect(bitsets[cell], scorer.bitsets[column.first_bitset + own], part)
                if rows > LOOSE_ROWS_PER_WORD * words:
                    cells[made].place, cells[made].rows = cells[cell].place + own * stride, rows
                    made += 1
                elif rows:
                    for word in range(words):
                        loose[word] |= part[word]
                    state.loose_rows += rows
                left -= rows
                if not left:
                    break
        start, end, stride = first, made, stride * column.states
    if state.loose_rows <= len(scorer.loose):
        state.first_cell, state.cells = start, end - start
        _list_loose_rows(scorer, child, parents, count)


@inlined
def _intersect(first: Array, second: Array, both: Array) -> int:
    rows = 0
    for word in range(len(both)):
        bits = first[word] & second[word]
        both[word] = bits
        rows += _popcount(bits)  # type: ignore[call-arg]
    return rows


@inlined
def _list_loose_rows(scorer: Scorer, child: int, parents: Array, count: int) -> None:
    listed, word, stride = 0, 0, 1
    while listed < scorer.state[0].loose_rows:
        bits = scorer.cell_bitsets[-2, word]
        while bits:
            below = bits - np.uint64(1)
            loose = scorer.loose[np.uint64(listed)]
            loose.row, loose.place = 64 * word + _popcount(below & ~bits), 0  # type: ignore[call-arg]
            bits, listed = bits & below, listed + 1
        word += 1
    for turn in range(count + 1):
        variable = parents[turn - 1] if turn else child
        for loose in scorer.loose[:listed]:
            loose.place = _moved(loose.place, scorer.codes[variable, np.uint64(loose.row)], stride)
        stride *= scorer.columns[variable].states
    scorer.state[0].work += (count + 1) * WORDS_PER_ROW * listed


@inlined
def _moved(place: int, code: int, stride: int) -> int:
    """A row's place, with one more variable in the split."""
    return place + code * stride if (place | code) >= 0 else -1


@inlined
def _place_rows(scorer: Scorer, child: int, parents: Array, count: int) -> None:
    places, stride = scorer.places, 1
    for turn in range(count + 1):
        variable = parents[turn - 1] if turn else child
        codes = scorer.codes[variable]
        for row in range(len(places)):
            places[row] = _moved(places[row] if turn else 0, codes[row], stride)
        stride *= scorer.columns[variable].states
    scorer.state[0].work += (count + 1) * len(places)


@inlined
def _gain(scorer: Scorer, size: int, states: int) -> float:
    """Of the table in `counts`, after which the child's own counts are put."""
    counts, state = scorer.counts, scorer.state[0]
    for own in range(states):
        counts[size + own] = 0.0
    gain, total, rows = 0.0, 0.0, size // states
    for row in range(rows + 1):
        prior = PRIOR_ROWS / (rows if row < rows else 1)
        total = score = 0.0
        for own in range(states):
            count = counts[np.uint64(row * states + own)]
            if count:
                total += count
                score += _term(scorer, count, prior / states)
                counts[np.uint64(size + own)] += count
        if total:
            gain += (score - _term(scorer, total, prior)) * (1 if row < rows else -1)
    if not total:
        return 0.0
    # BIC's penalty is that of all the rows, so that a few cannot prove much. BDeu is given the difference.
    penalty = math.log(state.total / total) / 2 if state.is_bdeu else state.penalty
    return (gain - penalty * (rows - 1) * (states - 1)) * (state.total / total)


@inlined
def _term(scorer: Scorer, count: float, prior: float) -> float:
    if scorer.state[0].is_bdeu:
        return math.lgamma(count + prior) - math.lgamma(prior)
    if count < len(scorer.n_log_n) and int64(count) == count:
        return scorer.n_log_n[np.uint64(count)]
    return count * math.log(count)
