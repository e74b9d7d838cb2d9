"""Compiled loops for the tables of `structure=auto`, which `classifier_tree` lays side by side."""

import math

import numpy as np

from beliefd.jit import bare_entry_point
from beliefd.model.probabilities import Floats


@bare_entry_point
def add_groups(pairs: Floats, groups: np.ndarray, counts: Floats, first: int) -> None:
    """Adds `pairs[class, parent's state, state]` to the cells from `first` on, by the parent's groups."""
    class_count, height, size = pairs.shape
    for line in range(class_count):
        for given in range(height):
            own = counts[line, first + groups[given] * size :]
            for state in range(size):
                own[state] += pairs[line, given, state]


@bare_entry_point
def smooth(
    counts: Floats, first_cells: np.ndarray, starts: np.ndarray, scores: Floats, gaussian: Floats, out: Floats
) -> None:
    """Shares each count with the states whose scores are near. A table whose scores are NaN is left out.

    `gaussian` is room for the weights between one table's states.
    """
    for table in range(len(starts) - 1):
        own, size = scores[starts[table] :], starts[table + 1] - starts[table]
        if math.isnan(own[0]):
            continue
        for state in range(size):
            for other in range(state + 1):
                weight = math.exp(-0.5 * (own[state] - own[other]) ** 2)
                gaussian[state, other] = gaussian[other, state] = weight
        for line in range(len(counts)):
            for first in range(first_cells[table], first_cells[table + 1], size):
                source, target = counts[line, first:], out[line, first:]
                for state in range(size):
                    target[state] = 0.0
                for state in range(size):
                    count = source[state]
                    if count != 0:
                        for other in range(size):
                            target[other] += count * gaussian[state, other]


def warm_up() -> None:
    table, starts = np.empty((0, 0)), np.zeros(1, np.int64)
    add_groups(np.empty((0, 0, 0)), starts, table, 0)
    smooth(table, starts, starts, np.empty(0), table, table)
