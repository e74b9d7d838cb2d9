"""A classifier's columns: what has been counted in each, and the likelihoods that follow.

Every tally is exact, or a sum of fractional weights in the order of the rows, so rows give the same model bit
for bit however they were split into uploads.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Final

import numpy as np
from numpy.typing import NDArray

from beliefd.model.probabilities import Floats
from beliefd.model.scale import written
from beliefd.model.spellings import MISSING_AMONG_NUMBERS, NUMBER, as_number
from beliefd.model.word_counts import WordCounts
from beliefd.model.words import SPLITTERS

# Integers, unless weights made fractions of them.
Counts = NDArray[Any]

VARIANCE_FLOOR = 1e-9
SMALLEST_VARIANCE = 1e-300
# A value is held within this many of the narrowest class's deviations, so that its square is finite.
FURTHEST_DEVIATIONS = 1e100
# A larger table of classes by words is never made whole.
WORD_SHARES_AT_ONCE = 1 << 20


def gaps_among_numbers(values: Sequence[str]) -> set[str]:
    """The values such as NA that stand for a missing one, which they do only if the rest are numbers."""
    gaps = {value for value in values if value.lower() in MISSING_AMONG_NUMBERS}
    if not gaps or not (others := set(values) - gaps):
        return set()
    return set() if any(as_number(value.replace(",", ".")) is None for value in others) else gaps


def bins_of(cuts: Sequence[float] | Floats, numbers: Floats) -> NDArray[np.intp]:
    """A bin holds its lower cut. NaN, which sorts last, gets the position after the last bin."""
    return np.searchsorted([*cuts, np.nan], numbers, side="right")


def bin_likelihoods(counts: Counts) -> Floats:
    """P(bin | class), smoothed by a row in each bin and by √n rows that are spread as the whole column is.

    The bins were chosen to tell the classes apart, so plain counts would overstate how well they do.
    """
    shares = (counts.sum(axis=0) + 1) / (counts.sum() + counts.shape[1])
    smoothed = counts + 1 + np.sqrt(counts.sum(axis=1, keepdims=True)) * shares
    return smoothed / smoothed.sum(axis=1, keepdims=True)


def m_estimates(counts: Counts, prior: Sequence[float] | Floats | None, m: float | None) -> Floats:
    """Along the last axis. A row with no counts takes the prior, which is uniform by default."""
    size = counts.shape[-1]
    shares = np.full(size, 1 / size) if prior is None else np.array(prior)
    weight = size if m is None else m
    totals = counts.sum(axis=-1, keepdims=True)
    rows = np.full(counts.shape, shares)
    np.divide(counts + weight * shares, totals + float(weight), out=rows, where=totals > 0)
    rows.flags.writeable = False
    return rows


@dataclass(frozen=True, eq=False)
class CategoricalAttribute:
    """`tallies` has a row for each class and a column for each value. The target has just one row."""

    type: ClassVar[str] = "categorical"

    name: str
    values: tuple[str, ...]
    tallies: Counts
    # Declared states outlive the rows that show them.
    states_declared: bool = False
    prior: tuple[float, ...] | None = None
    # An inferred type is checked again on every append.
    inferred: bool = False

    @cached_property
    def states(self) -> tuple[str, ...]:
        """The values, less any NA among numbers. That is still tallied, since words may yet arrive."""
        gaps = set() if self.states_declared else gaps_among_numbers(self.values)
        return tuple(value for value in self.values if value not in gaps) if gaps else self.values

    @cached_property
    def state_places(self) -> np.ndarray | slice:
        """Where the states are among the values."""
        if self.states is self.values:
            return slice(None)
        states = set(self.states)
        return np.flatnonzero([value in states for value in self.values])

    @cached_property
    def counts(self) -> Counts:
        """The tallies of `states`."""
        return self.tallies[:, self.state_places]

    @cached_property
    def numbers(self) -> Floats | None:
        """The states as numbers, if they all are, and nobody has said that they are mere labels."""
        if not self.inferred or not self.states or not all(map(NUMBER.fullmatch, self.states)):
            return None
        numbers = list(map(float, self.states))
        return np.array(numbers) if max(map(abs, numbers)) < FURTHEST_DEVIATIONS else None

    def likelihoods(self, m: float | None) -> Floats:
        """P(state | class)."""
        return m_estimates(self.counts, self.prior, m)


# mypy keeps its fields constant: a frozen class is far slower to make.
@dataclass(slots=True)
class Moments:
    """How many numbers there were, their sum, and the sum of their squares."""

    count: Final[int | Fraction] = 0
    total: Final[Fraction] = Fraction(0)
    squares: Final[Fraction] = Fraction(0)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.count + other.count, self.total + other.total, self.squares + other.squares)

    @property
    def rows(self) -> float:
        """The count, as a plain number."""
        return int(self.count) if self.count.denominator == 1 else float(self.count)

    @property
    def mean(self) -> float:
        return float(self.total / self.count) if self.count else 0.0

    @property
    def variance(self) -> float:
        return float((self.squares - self.total**2 / self.count) / self.count) if self.count else 0.0


@dataclass(frozen=True, eq=False)
class NumericAttribute:
    """A Gaussian for each class."""

    type: ClassVar[str] = "numeric"

    name: str
    moments: tuple[Moments, ...]
    # Nobody asked for a Gaussian, or for these bins, so retraining chooses afresh.
    inferred: bool

    @cached_property
    def overall(self) -> Moments:
        return sum(self.moments, Moments())

    @cached_property
    def means(self) -> Floats:
        return np.array([(own if own.count else self.overall).mean for own in self.moments])

    @cached_property
    def variances(self) -> Floats:
        """All 0 for a column that never varies, which says nothing about the class."""
        overall, counts = self.overall.variance, np.array([own.rows for own in self.moments])
        variances = np.array([own.variance or (overall if own.count < 2 else 0.0) for own in self.moments])
        if not overall:
            return variances
        floor = max(VARIANCE_FLOOR * overall, SMALLEST_VARIANCE)
        if (is_constant := variances < floor).any():
            # Its density would be a spike that outvotes every other column. It is smoothed as a count is:
            # as if one of its values had come from the nearest other class.
            nearest = _mean_squares_to_nearest(self.means, variances)
            variances = np.where(is_constant, nearest / np.maximum(counts, 1), variances)
        return np.maximum(variances, floor)

    @property
    def parameters(self) -> int:
        return 2 * len(self.moments)

    def log_likelihoods(self, values: Sequence[float] | Floats) -> Floats:
        """The log density of each value under each class. NaN is missing, and gives a row of zeros."""
        numbers = np.asarray(values, dtype=np.float64)
        if not self.variances[0]:
            return np.zeros((len(numbers), len(self.moments)))
        deviations = np.sqrt(self.variances)
        reach = FURTHEST_DEVIATIONS * deviations.min()
        distances = np.clip(numbers[:, None] - self.means, -reach, reach) / deviations
        result: Floats = -0.5 * distances**2 - (np.log(deviations) + 0.5 * math.log(2 * math.pi))
        result[np.isnan(numbers)] = 0.0
        return result


def _mean_squares_to_nearest(means: Floats, variances: Floats) -> Floats:
    """The mean squared distance from each mean to the values of a class beside it, whichever is less."""
    shapes, own = np.unique(np.column_stack([means, variances]), axis=0, return_inverse=True)
    if len(shapes) == 1:
        return variances
    gaps = np.diff(shapes[:, 0]) ** 2
    return np.minimum([np.inf, *(gaps + shapes[:-1, 1])], [*(gaps + shapes[1:, 1]), np.inf])[own]


@dataclass(frozen=True, eq=False)
class BinnedAttribute(NumericAttribute):
    """Numbers that no Gaussian fits, or any in an augmented classifier, where the bins are states.

    `counts` has a row for each class and a column for each bin.
    """

    prior: ClassVar[None] = None
    state_places: ClassVar[slice] = slice(None)

    cuts: tuple[float, ...]
    counts: Counts

    @cached_property
    def states(self) -> tuple[str, ...]:
        cuts = list(map(written, self.cuts))
        return (f"<{cuts[0]}", *map("{} to {}".format, cuts, cuts[1:]), f">={cuts[-1]}") if cuts else ("any",)

    @property
    def values(self) -> tuple[str, ...]:
        return self.states

    @property
    def numbers(self) -> Floats:
        """In proportion to the middle of each bin. An open one counts as wide as the next."""
        if len(self.cuts) < 2:
            return np.arange(len(self.cuts) + 1.0)
        cuts = [cut / 8 for cut in self.cuts]  # so that no sum overflows
        bounds = np.array([2 * cuts[0] - cuts[1], *cuts, 2 * cuts[-1] - cuts[-2]])
        return bounds[:-1] + bounds[1:]

    @cached_property
    def _log_shares(self) -> Floats:
        return np.vstack([np.log(bin_likelihoods(self.counts)).T, np.zeros(len(self.counts))])

    @property
    def parameters(self) -> int:
        return len(self.counts) * len(self.cuts)

    def log_likelihoods(self, values: Sequence[float] | Floats) -> Floats:
        """The log probability of each value's bin under each class."""
        return self._log_shares[bins_of(self.cuts, np.asarray(values, dtype=np.float64))]


@dataclass(frozen=True, eq=False)
class TextAttribute:
    """A bag of words. The words are sorted."""

    type: ClassVar[str] = "text"

    name: str
    words: tuple[str, ...]
    counts: WordCounts
    # One of SPLITTERS.
    splitting: str
    # Log P(word | class), where `structure=auto` has tuned it.
    tuned: Floats | None = None

    @cached_property
    def positions(self) -> dict[str, int]:
        return {word: position for position, word in enumerate(self.words)}

    @cached_property
    def _totals(self) -> np.ndarray:
        """Of each class, with one more of every word."""
        counts = self.counts
        return np.bincount(counts.classes, counts.amounts, counts.class_count)[:, None] + float(
            len(self.words)
        )

    @cached_property
    def _all_log_shares(self) -> list[Floats]:
        return list(self._log_shares(self.counts) if self.tuned is None else self.tuned)

    def _log_shares(self, counts: WordCounts) -> Iterator[Floats]:
        """For each class in turn, of the words that are in `counts`."""
        step = 1 + WORD_SHARES_AT_ONCE // max(len(counts.sizes), 1)
        for first in range(0, counts.class_count, step):
            yield from np.log((counts.table(first, step) + 1.0) / self._totals[first : first + step])

    @property
    def numbers_held(self) -> int:
        shares = min(self.counts.cell_count, WORD_SHARES_AT_ONCE) if self.tuned is None else self.tuned.size
        return 2 * len(self.counts.amounts) + shares

    @property
    def parameters(self) -> int:
        return self.counts.class_count * max(len(self.words) - 1, 0)

    def log_likelihoods(self, values: Sequence[str | None]) -> Floats:
        """The log probability of each text's known words under each class. None gives a row of zeros."""
        positions, words_of = self.positions, SPLITTERS[self.splitting]
        found: list[int] = []
        lengths = []
        for text in values:
            known = [positions[word] for word in words_of(text or "") if word in positions]
            found += known
            lengths.append(len(known))
        owners = np.repeat(np.arange(len(lengths)), lengths)
        words = np.array(found, dtype=np.intp)
        if self.tuned is not None or self.counts.cell_count <= WORD_SHARES_AT_ONCE:
            by_class: Iterable[Floats] = self._all_log_shares
        else:
            used, words = np.unique(words, return_inverse=True)
            by_class = self._log_shares(self.counts.of_words(used))
        sums = [np.bincount(owners, shares[words], minlength=len(lengths)) for shares in by_class]
        return np.stack(sums, axis=1, dtype=np.float64)


@dataclass(frozen=True, eq=False)
class IgnoredColumn:
    """Stored with the rows, and never learned from."""

    type: ClassVar[str] = "ignored"

    name: str


Discrete = CategoricalAttribute | BinnedAttribute
Attribute = CategoricalAttribute | NumericAttribute | TextAttribute | IgnoredColumn
