"""Compiled loops that find a classifier's tree: the one with the most information given the class."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from beliefd.jit import bare_entry_point, entry_point, inlined, kernel, now
from beliefd.model.probabilities import Floats


class Search(NamedTuple):
    """An attribute's code is its state's group, and the code after its last group means missing."""

    # By attribute, as `keep_uncommon` leaves them.
    codes: NDArray[np.uint32]
    rows: NDArray[np.uint32]
    ends: np.ndarray
    modes: np.ndarray
    # By attribute: how many states it has, and how many groups of them.
    sizes: np.ndarray
    group_counts: np.ndarray
    # By row.
    classes: NDArray[np.uint32]
    weights: Floats
    # What each degree of freedom costs, and the most pairs of states that two linked attributes may have.
    penalty: float
    most_cells: int
    x_log_x: Floats
    # Room for the newest attribute in the tree: each row's class and code as one key, and each key's weight.
    keys: NDArray[np.uint32]
    totals: Floats
    # Room for the counts by key and another attribute's code. All 0 between uses.
    counts: Floats


@entry_point
def keep_uncommon(
    codes: NDArray[np.int32],
    starts: np.ndarray,
    groups: np.ndarray,
    group_counts: np.ndarray,
    rows: NDArray[np.uint32],
    ends: np.ndarray,
    modes: np.ndarray,
) -> None:
    """Turns each attribute's states into codes, and keeps those that are not its mode, with their rows.

    The mode often fills most of a column, and its counts are whatever the others leave.
    """
    for attribute in range(len(codes)):
        own, missing, mode, end = codes[attribute], group_counts[attribute], 0, 0
        counts = np.zeros(missing + 1)
        for row in range(len(own)):
            own[row] = code = missing if own[row] < 0 else groups[starts[attribute] + own[row]]
            counts[code] += 1
        for code in range(missing + 1):
            mode = code if counts[code] > counts[mode] else mode
        for row in range(len(own)):
            own[end], rows[attribute, end] = own[row], row
            end += own[row] != mode
        ends[attribute], modes[attribute] = end, mode


@inlined
def _x_log_x(count: float, known: Floats) -> float:
    whole = np.uint32(count)
    return known[whole] if count < len(known) and whole == count else count * math.log(count)


@kernel
def _gain(search: Search, height: int, other: int) -> float:
    """The information that the keys' attribute, with `height` groups, shares with another, times the rows."""
    counts, known, width, gain = search.counts, search.x_log_x, search.group_counts[other], 0.0
    codes, rows, stride = search.codes[other], search.rows[other], np.uint64(width + 1)
    for entry in range(search.ends[other]):
        counts[search.keys[rows[entry]] * stride + codes[entry]] += search.weights[rows[entry]]
    for label in range(len(search.totals)):
        # The row of missing values is not counted, so it can hold the sums of the columns.
        sums, total, rows_seen, columns_seen = (
            counts[(label * (height + 1) + height) * (width + 1) :],
            0.0,
            0,
            0,
        )
        for code in range(width + 1):
            sums[code] = 0.0
        for given in range(height):
            whole = search.totals[label, given]
            if whole == 0:
                continue
            own, rest, across = counts[(label * (height + 1) + given) * (width + 1) :], whole, 0.0
            for code in range(width + 1):
                rest -= own[code]
            own[search.modes[other]] = rest if rest > 1e-9 * whole else 0.0
            for code in range(width):
                gain += _x_log_x(own[code], known)
                across += own[code]
                sums[code] += own[code]
                own[code] = 0.0
            own[width] = 0.0
            gain -= _x_log_x(across, known)
            total += across
            rows_seen += across > 0
        for code in range(width):
            gain -= _x_log_x(sums[code], known)
            columns_seen += sums[code] > 0
            sums[code] = 0.0
        gain += _x_log_x(total, known) - search.penalty * min((rows_seen - 1) * (columns_seen - 1), total)
    return gain


@inlined
def _fill_keys(search: Search, added: int) -> None:
    keys, classes, height = search.keys, search.classes, search.group_counts[added] + 1
    for label in range(len(search.totals)):
        for code in range(height):
            search.totals[label, code] = 0.0
    for row in range(len(keys)):
        keys[row] = search.modes[added]
    for entry in range(search.ends[added]):
        keys[search.rows[added, entry]] = search.codes[added, entry]
    for row in range(len(keys)):
        search.totals[classes[row], keys[row]] += search.weights[row]
        keys[row] += classes[row] * height


@bare_entry_point
def grow_tree(search: Search, left: np.ndarray, gains: Floats, parents: np.ndarray, deadline: float) -> bool:
    """By Prim's algorithm, over the attributes in `left`, of which the earlier win ties. False if too late.

    An attribute takes a parent only for more than it has in `gains`.
    """
    for count in range(len(left) - 1, 0, -1):
        if now() > deadline:
            return False
        best = 0
        for place in range(count + 1):
            best = place if gains[left[place]] > gains[left[best]] else best
        added = left[best]
        for place in range(best, count):
            left[place] = left[place + 1]
        _fill_keys(search, added)
        for place in range(count):
            other = left[place]
            if search.sizes[added] * search.sizes[other] <= search.most_cells:
                gain = _gain(search, search.group_counts[added], other)
                if gain > gains[other]:
                    gains[other], parents[other] = gain, added
    return True


def warm_up() -> None:
    codes, places, none = np.empty((0, 0), np.uint32), np.empty(0, np.uint32), np.empty(0, np.int64)
    keep_uncommon(codes.view(np.int32), none, none, none, codes, none, none)
    floats, table = np.empty(0), np.empty((0, 0))
    search = Search(
        codes, codes, none, none, none, none, places, floats, 0.0, 0, floats, places, table, floats
    )
    grow_tree(search, none, floats, none, np.array(0.0))  # type: ignore[arg-type]
