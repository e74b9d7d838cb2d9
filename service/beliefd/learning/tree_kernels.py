"""Compiled loops for choosing and tuning an augmented classifier."""

import math

import numpy as np
from numpy.typing import NDArray

from beliefd.jit import entry_point, inlined
from beliefd.model.probabilities import Floats

Places = NDArray[np.uint32]


@inlined
def _x_log_x(count: float) -> float:
    return count * math.log(count) if count != 0.0 and count != 1.0 else 0.0


@entry_point
def dependences(
    codes: Places,
    sizes: np.ndarray,
    keys: Places,
    height: int,
    weights: Floats,
    others: np.ndarray,
    penalty: float,
    counts: Floats,
    gains: Floats,
) -> None:
    """The information that one attribute shares with each of the `others`, given the class, times the rows.

    `codes` has a row for each attribute, in which its size means missing. `keys` is the class times `height`,
    plus the one attribute's code. Each degree of freedom costs the `penalty`. `counts` is all 0, before and
    after, and has a row for each key.
    """
    for other in others:
        width, gain = sizes[other], 0.0
        for row in range(len(keys)):
            counts[keys[row], codes[other, row]] += weights[row]
        for first in range(0, len(counts), height):
            # The row of missing values is not counted, so it can hold the sums of the columns.
            last, total, rows_seen, columns_seen = first + height - 1, 0.0, 0, 0
            for code in range(width + 1):
                counts[last, code] = 0.0
            for key in range(first, last):
                across = 0.0
                for code in range(width):
                    count = counts[key, code]
                    gain += _x_log_x(count)
                    across += count
                    counts[last, code] += count
                    counts[key, code] = 0.0
                counts[key, width] = 0.0
                gain -= _x_log_x(across)
                total += across
                rows_seen += across > 0
            for code in range(width):
                gain -= _x_log_x(counts[last, code])
                columns_seen += counts[last, code] > 0
                counts[last, code] = 0.0
            gain += _x_log_x(total) - penalty * min((rows_seen - 1) * (columns_seen - 1), total)
        gains[other] = gain


@entry_point
def add_entries(source: Floats, sources: Places, target: Floats, targets: Places) -> None:
    """`target[:, targets] += source[:, sources]`, where places may repeat."""
    # Two lines at a time, since an addition must wait for the last one to the same place.
    for line in range(1, len(source), 2):
        for entry in range(len(sources)):
            read, written = sources[entry], targets[entry]
            target[line - 1, written] += source[line - 1, read]
            target[line, written] += source[line, read]
    if len(source) % 2:
        for entry in range(len(sources)):
            target[-1, targets[entry]] += source[-1, sources[entry]]


def warm_up() -> None:
    places, none, table = np.empty(0, np.uint32), np.empty(0, np.int64), np.empty((0, 0))
    dependences(np.empty((0, 0), np.uint32), none, places, 1, np.empty(0), none, 0.0, table, np.empty(0))
    add_entries(table, places, table, places)
