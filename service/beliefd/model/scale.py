"""The numbers that a variable's states stand for: a range for each, which may be a single value."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from beliefd.model.names import MAX_LISTED
from beliefd.model.probabilities import Floats

# In place of a state: a number that none holds, and one that several do.
OUTSIDE, SHARED = -1, -2
# By whether a range holds its low end, and its high end.
CLOSED = {(True, True): "both", (True, False): "low", (False, True): "high", (False, False): "neither"}


class Range(NamedTuple):
    """An open end is infinite, and is not held."""

    low: float
    high: float
    holds_low: bool = True
    holds_high: bool = True

    @property
    def is_point(self) -> bool:
        return self.low == self.high

    def __str__(self) -> str:
        if self.is_point:
            return written(self.low)
        return f"{'(['[self.holds_low]}{written(self.low)}, {written(self.high)}{')]'[self.holds_high]}"

    def describe(self) -> dict[str, Any]:
        closed = CLOSED[self.holds_low, self.holds_high]
        return {"low": _unless_open(self.low), "high": _unless_open(self.high), "closed": closed}


@dataclass(frozen=True, eq=False)
class Scale:
    """A range for each state, in the states' order. None overlap, except that a value may repeat."""

    ranges: tuple[Range, ...]
    # The ranges are of whole numbers, as 0-3 and 4-10 are, so a bound has a probability of its own.
    is_whole: bool = False

    @classmethod
    def of_values(cls, values: Sequence[float]) -> "Scale":
        return cls(tuple([Range(value, value) for value in values]))

    @classmethod
    def of_intervals(cls, bounds: Sequence[float | None]) -> "Scale":
        """Each holds its lower bound, unless that is a state of its own. The highest holds its upper too."""
        closed = [bound for bound in bounds if bound is not None]
        step = -1 if closed and closed[0] > closed[-1] else 1
        rising = [math.inf if bound is None else bound for bound in bounds[::step]]
        if rising[0] == math.inf:
            rising[0] = -math.inf
        points = {low for low, high in pairwise(rising) if low == high}
        taken = {*points, -math.inf, math.inf}
        ranges = [
            Range(low, high)
            if low == high
            else Range(low, high, low not in taken, high == rising[-1] and high not in taken)
            for low, high in pairwise(rising)
        ]
        return cls(tuple(ranges[::step]))

    def state_at(self, number: float) -> int:
        """Or OUTSIDE, or SHARED."""
        edges, states = self._steps
        return states[bisect_right(edges, number)]

    def states_at(self, numbers: Floats) -> np.ndarray:
        """NaN is OUTSIDE."""
        edges, states = self._steps
        return np.array(states, np.int32)[np.searchsorted(edges, numbers, side="right")]

    @cached_property
    def _steps(self) -> tuple[list[float], list[int]]:
        """The floats at which the state changes, and the state before the first and from each on."""
        edges: list[float] = []
        states = [OUTSIDE]
        for state, each in sorted(enumerate(self.ranges), key=lambda entry: entry[1]):
            start = each.low if each.holds_low else math.nextafter(each.low, math.inf)
            if edges and start < edges[-1]:
                states[-2] = SHARED
            else:
                edges += [start, math.nextafter(each.high, math.inf) if each.holds_high else each.high]
                states += [state, OUTSIDE]
        return edges, states

    @cached_property
    def extent(self) -> list[float | None]:
        """The lowest bound and the highest."""
        return [_unless_open(min(self.ranges).low), _unless_open(max(self.ranges).high)]

    @cached_property
    def coverage(self) -> str:
        """The numbers that it holds, for a message. Ranges that meet are joined."""
        joined: list[Range] = []
        for each in sorted(self.ranges):
            if joined and joined[-1].high == each.low and (joined[-1].holds_high or each.holds_low):
                joined[-1] = joined[-1]._replace(high=each.high, holds_high=each.holds_high)
            else:
                joined.append(each)
        shown = joined if len(joined) <= MAX_LISTED else [*joined[: MAX_LISTED - 1], "…", joined[-1]]
        return ", ".join(map(str, shown))

    def moments(self, probabilities: Floats) -> tuple[Floats, Floats]:
        """Each row's mean and standard deviation. Both are NaN where an open-ended range is possible."""
        lows, radii, is_open = self._halved
        # Measured from the likeliest state, so that a large offset rounds nothing away.
        origins = lows[probabilities.argmax(axis=1)]
        centres = lows - origins[:, None] + radii
        shifts = (probabilities * centres).sum(axis=1)
        spreads = np.hypot(centres - shifts[:, None], radii / math.sqrt(3)) * np.sqrt(probabilities)
        doubling = np.where(probabilities[:, is_open].any(axis=1), np.nan, 2.0)
        return (origins + shifts) * doubling, np.hypot.reduce(spreads, axis=1) * doubling

    def moment_errors(self, probabilities: Floats, errors: Floats) -> tuple[float, float]:
        """The most that these standard errors of one distribution can give its moments, however they combine.

        Both are NaN where an open-ended range may be possible.
        """
        lows, radii, is_open = self._halved
        if (probabilities + errors)[is_open].any():
            return math.nan, math.nan
        mean, sd = (each.item() / 2 for each in self.moments(probabilities[None]))
        gaps = lows + radii - mean
        # The root of what the errors could add to the variance.
        added = np.hypot.reduce(np.hypot(gaps, radii / math.sqrt(3)) * np.sqrt(errors))
        return 2 * float(np.abs(gaps) @ errors), 2 * (math.hypot(sd, added) - sd)

    @cached_property
    def _halved(self) -> tuple[Floats, Floats, np.ndarray]:
        """Each range's low end and radius, halved so that no difference overflows, and whether it is open."""
        ends = np.array([each[:2] for each in self.ranges], np.float64) / 2
        is_open = np.isinf(ends[:, 0]) | np.isinf(ends[:, 1])
        lows, highs = np.where(is_open, 0.0, ends.T)
        return lows, (highs - lows) / 2, is_open

    @cached_property
    def description(self) -> dict[str, Any]:
        """As a document would declare it. `ranges` says what `intervals` cannot."""
        if all(each.is_point for each in self.ranges):
            return {"values": [each.low for each in self.ranges]}
        described: dict[str, Any] = {}
        for step in (1, -1):
            rising = self.ranges[::step]
            if all(below.high == above.low for below, above in pairwise(rising)):
                bounds = [rising[0].low, *(each.high for each in rising)]
                described["intervals"] = list(map(_unless_open, bounds[::step]))
                break
        if not described or Scale.of_intervals(described["intervals"]).ranges != self.ranges:
            described["ranges"] = [each.describe() for each in self.ranges]
        return described


def written(number: float) -> str:
    """With every digit that tells it from its neighbours."""
    return repr(float(number)).removesuffix(".0")


def _unless_open(bound: float) -> float | None:
    return bound if math.isfinite(bound) else None
