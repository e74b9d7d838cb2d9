"""The orders in which files list a table's numbers. Ours has the child fastest, then the last parent."""

import math
from collections.abc import Sequence

import numpy as np

from beliefd.model.probabilities import SUM_TOLERANCE, Floats
from beliefd.model.variable import Variable


def sums_to_one(rows: Floats) -> bool:
    """The one sign that a table was read with the child in its right place. Blank rows say nothing."""
    with np.errstate(over="ignore", invalid="ignore"):
        sums = rows.sum(axis=1)
        return bool(((np.abs(sums - 1) <= SUM_TOLERANCE) | (sums == 0)).all())


def child_fastest(rows: Floats) -> Floats:
    """The rows of a table that was listed with the child slowest, then cut up as if it were fastest."""
    return rows.reshape(rows.shape[::-1]).T


def last_parent_fastest(rows: Floats, parent_sizes: Sequence[int]) -> Floats:
    """The rows of a table that was listed with the first parent fastest."""
    return rows[np.arange(len(rows)).reshape(parent_sizes[::-1]).T.ravel()]


def over_parents(table: Floats, parents: Sequence[Variable], wanted: Sequence[Variable]) -> Floats:
    """The same table or payoffs with the parents in another order, and repeated for any that it lacked."""
    sizes = [len(parent.states) for parent in wanted]
    rows, numbers = np.zeros(math.prod(sizes), np.int64), np.arange(math.prod(sizes))
    names = [parent.name for parent in wanted]
    for place in [names.index(parent.name) for parent in parents]:
        rows = rows * sizes[place] + numbers // math.prod(sizes[place + 1 :]) % sizes[place]
    return table[rows]
