"""Cuts a column of numbers into a variable's `intervals`, so that a raw number is still evidence for it."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from beliefd.data.structure_options import Bins
from beliefd.learning.binning import quantile_cuts
from beliefd.model.classifier_attributes import bins_of
from beliefd.model.probabilities import Floats
from beliefd.model.scale import written
from beliefd.model.variable import Variable

Bounds = tuple[float | None, ...]


def usual_bin_count(rows: float) -> int:
    """Three from 40 rows, and one more for ten times as many. Each makes every table with it larger."""
    return max(2, math.floor(math.log10(max(rows, 1)) + 1.4))


def binned(name: str, numbers: Floats, bins: Bins) -> Variable:
    """NaN is missing. Each state's name reads as its interval, in a file that cannot declare any."""
    numbers = numbers[~np.isnan(numbers)]
    bounds = _equal_shares(numbers, bins) if isinstance(bins, int) else _covering(numbers, bins)
    return Variable(name, tuple(_name(low, high) for low, high in pairwise(bounds)), intervals=bounds)


def bin_codes(variable: Variable, numbers: Floats) -> np.ndarray:
    """Each number's state, or -1 for NaN."""
    assert variable.intervals is not None
    cuts = np.array(variable.intervals[1:-1], np.float64)
    return np.append(np.arange(len(cuts) + 1), -1).take(bins_of(cuts, numbers))


def _equal_shares(numbers: Floats, count: int) -> Bounds:
    """Both ends are open, since later numbers may lie beyond any of these."""
    cuts = quantile_cuts(numbers, count)
    # A value with a bin to itself can split another bin in two.
    while len(cuts) >= count:
        sizes = np.bincount(bins_of(cuts, numbers))
        cuts = np.delete(cuts, (sizes[1:] + sizes[:-1]).argmin())
    return (None, *cuts.tolist(), None)


def _covering(numbers: Floats, bounds: Sequence[float | None]) -> Bounds:
    """With an open bin past either end that the numbers pass. A lone bound is a cut between two."""
    low, high, is_lone = bounds[0], bounds[-1], len(bounds) == 1
    below = [None] if low is not None and (is_lone or (numbers < low).any()) else []
    above = [None] if high is not None and (is_lone or (numbers > high).any()) else []
    return (*below, *bounds, *above)


def _name(low: float | None, high: float | None) -> str:
    if low is None:
        return "any" if high is None else f"<{written(high)}"
    return f">={written(low)}" if high is None else f"{written(low)} to {written(high)}"
