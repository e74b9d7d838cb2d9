"""Adds labelled rows to a classifier's counts by class.

`classes` is each row's class, by position.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from operator import add

import numpy as np

from beliefd.budget import BytesPer, Part, hold
from beliefd.caller import check_caller
from beliefd.data.column import Column
from beliefd.data.states import Assigned
from beliefd.data.weights import whole_if_possible
from beliefd.errors import TooLarge
from beliefd.learning.kernels import count_pairs, exact_sums
from beliefd.limits import Limits
from beliefd.model.classifier_attributes import (
    BinnedAttribute,
    CategoricalAttribute,
    Counts,
    Moments,
    NumericAttribute,
    TextAttribute,
)
from beliefd.model.names import quoted
from beliefd.model.probabilities import Floats
from beliefd.model.word_counts import WordCounts
from beliefd.model.words import SPLITTERS

# What one class's exact sums weigh, in table cells.
CELLS_FOR_MOMENTS = 50
TEXTS_AT_ONCE = 10_000
# A row adds under 2^35 to a place in `exact_sums`, so the sum of this many fits in 64 bits.
ROWS_AT_ONCE = 1 << 27


class ClassCounter:
    """One batch of rows. It refuses to grow the model past the limit on table cells."""

    def __init__(
        self, classes: np.ndarray, class_count: int, limits: Limits, weights: np.ndarray | None
    ) -> None:
        self._weights = None if weights is None else weights.astype(np.float64)
        self.classes = classes.astype(np.int32)
        self.class_count = class_count
        self._type = np.int64 if weights is None else np.float64
        self._limits = limits
        self._cells = self._nbytes = 0

    def target(self, attribute: CategoricalAttribute, states: tuple[str, ...]) -> CategoricalAttribute:
        tallies = self._tallied(attribute.tallies.T, np.zeros_like(self.classes), 1)
        return replace(attribute, values=states, tallies=tallies.T)

    def categorical(self, attribute: CategoricalAttribute, assigned: Assigned) -> CategoricalAttribute:
        size = len(assigned.states)
        self._reserve(attribute.name, size)
        tallies = self._tallied(attribute.tallies, assigned.codes, size)
        return replace(attribute, values=assigned.states, tallies=tallies)

    def pairs(self, name: str, known: Counts | None, own: Assigned, parent: Assigned) -> Counts:
        """By class, the parent's value and the attribute's, over the rows that have both."""
        height, width = len(parent.states), len(own.states)
        self._reserve(name, height * width)
        if known is not None:
            known = np.pad(known, [(0, 0), (0, height - known.shape[1]), (0, width - known.shape[2])])
            known = known.reshape(len(known), height * width)
        # It is negative wherever the parent is missing.
        codes = parent.codes * np.int32(width) + own.codes
        np.putmask(codes, own.codes < 0, -1)
        return self._tallied(known, codes, height * width).reshape(self.class_count, height, width)

    def _tallied(self, known: Counts | None, codes: np.ndarray, size: int) -> Counts:
        """The `known` counts by class and code, grown to `size` codes, with these rows. -1 is no code."""
        counts = np.zeros((self.class_count, size), self._type)
        if known is not None and known.size:
            counts[: known.shape[0], : known.shape[1]] = known
        if self._weights is None:
            count_pairs(self.classes, codes, counts)
            return counts
        rows = np.flatnonzero(codes >= 0)
        # One at a time, so that rounding does not depend on how the rows were split into uploads.
        np.add.at(
            counts.reshape(-1), self.classes[rows].astype(np.intp) * size + codes[rows], self._weights[rows]
        )
        return whole_if_possible(counts)

    def binned(self, attribute: BinnedAttribute, numbers: Floats, bins: np.ndarray) -> BinnedAttribute:
        self._reserve(attribute.name, size := len(attribute.cuts) + 1)
        counts = self._tallied(attribute.counts, bins, size)
        moments = self._moments(attribute, numbers)
        return BinnedAttribute(attribute.name, moments, attribute.inferred, attribute.cuts, counts)

    def numeric(self, attribute: NumericAttribute, numbers: Floats) -> NumericAttribute:
        return replace(attribute, moments=self._moments(attribute, numbers))

    def _moments(self, attribute: NumericAttribute, numbers: Floats) -> tuple[Moments, ...]:
        self._reserve(attribute.name, CELLS_FOR_MOMENTS)
        added = class_moments(numbers, self.classes, self.class_count, self._weights)
        known = attribute.moments
        return (*map(add, known, added), *added[len(known) :])

    def text(self, attribute: TextAttribute, column: Column) -> TextAttribute:
        present = np.flatnonzero(~column.missing)
        order = present[self.classes[present].argsort(kind="stable")]
        ends = np.bincount(self.classes[present], minlength=self.class_count).cumsum()
        bags = [
            self._bag_of_words(column.take(rows), attribute.splitting) for rows in np.split(order, ends[:-1])
        ]
        found: set[str] = set().union(*bags)
        new = found.difference(attribute.words)
        words = sorted([*attribute.words, *new])
        self._reserve(attribute.name, len(words), bytes_each=0)
        positions = {word: position for position, word in enumerate(words) if word in found}
        known, moved = attribute.counts, np.delete(np.arange(len(words)), [positions[word] for word in new])
        cells = moved[known.words] * self.class_count + known.classes
        amounts = known.amounts.astype(self._type)
        for owners, codes, added in self._words_seen(attribute, column, bags, positions):
            cells, amounts = _with_added(cells, amounts, codes * self.class_count + owners, added)
        amounts = amounts if self._weights is None else whole_if_possible(amounts)
        counts = WordCounts.of_cells(self.class_count, len(words), cells, amounts)
        return replace(attribute, words=tuple(words), counts=counts)

    def _words_seen(
        self, attribute: TextAttribute, column: Column, bags: list[Counter[str]], positions: dict[str, int]
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Classes, words and amounts. Weights come row by row, since their sums are rounded."""
        if self._weights is None:
            codes = np.array([positions[word] for bag in bags for word in bag], np.intp)
            amounts = np.array([count for bag in bags for count in bag.values()], np.int64)
            yield np.arange(len(bags)).repeat(list(map(len, bags))), codes, amounts
            return
        present = np.flatnonzero(~column.missing)
        for rows in np.split(present, range(TEXTS_AT_ONCE, len(present), TEXTS_AT_ONCE)):
            texts = list(map(SPLITTERS[attribute.splitting], column.dictionary.texts_at(column.codes[rows])))
            codes = np.array([positions[word] for text in texts for word in text], np.intp)
            owners = rows.repeat(list(map(len, texts)))
            yield self.classes[owners], codes, self._weights[owners]

    def _bag_of_words(self, column: Column, splitting: str) -> Counter[str]:
        bag: Counter[str] = Counter()
        words_of = SPLITTERS[splitting]
        for start in range(0, len(column), TEXTS_AT_ONCE):
            check_caller()
            texts, before = column.dictionary.texts_at(column.codes[start : start + TEXTS_AT_ONCE]), len(bag)
            bag.update(words_of("\n".join(texts)))
            self._hold(BytesPer.COUNTED_WORD * (len(bag) - before))
        return bag

    def _hold(self, nbytes: int) -> None:
        self._nbytes += nbytes
        hold(Part.INPUT, self._nbytes)

    def _reserve(self, name: str, cells_for_each_class: int, bytes_each: int = BytesPer.NEW_CELL) -> None:
        self._cells += cells_for_each_class * self.class_count
        if self._cells > self._limits.table_cells:
            raise TooLarge(
                f"With {self.class_count:,} classes, the column {quoted(name)} takes the classifier past the "
                f"limit of {self._limits.table_cells:,} numbers. Check the target, or ignore some columns."
            )
        self._hold(bytes_each * cells_for_each_class * self.class_count)


def _with_added(
    cells: np.ndarray, amounts: np.ndarray, more: np.ndarray, added: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`cells` ascend, and stay so. `more` may repeat, and is added in its order."""
    distinct = np.unique(more)
    places = cells.searchsorted(distinct)
    is_new = places == cells.searchsorted(distinct, side="right")
    cells, amounts = np.insert(cells, places[is_new], distinct[is_new]), np.insert(amounts, places[is_new], 0)
    np.add.at(amounts, cells.searchsorted(more), added)
    return cells, amounts


def class_moments(
    numbers: Floats, classes: np.ndarray, class_count: int, weights: Floats | None = None
) -> list[Moments]:
    """Sums of floats and of their squares with no rounding at all. NaN is missing.

    Rounded sums depend on how rows are split into uploads, and lose the variance of large numbers such as
    timestamps. A float is a whole number times a power of two, so long whole numbers can hold its sums.
    """
    if len(numbers) > ROWS_AT_ONCE:
        first, rest = (
            class_moments(
                numbers[rows], classes[rows], class_count, weights if weights is None else weights[rows]
            )
            for rows in (slice(ROWS_AT_ONCE), slice(ROWS_AT_ONCE, None))
        )
        return list(map(add, first, rest))
    bits = (np.empty(0) if weights is None else weights).view(np.int64)
    digits, unit, weight_unit = exact_sums(numbers.view(np.int64), bits, classes, class_count)
    data, width = digits.tobytes(), digits.shape[2]
    wholes = [
        int.from_bytes(data[at : at + width], "little", signed=True) for at in range(0, len(data), width)
    ]
    counts = wholes[::3] if weights is None else _scaled(wholes[::3], weight_unit)
    totals, squares = _scaled(wholes[1::3], weight_unit + unit), _scaled(wholes[2::3], weight_unit + 2 * unit)
    return list(map(Moments, counts, totals, squares))


def _scaled(wholes: list[int], power: int) -> list[Fraction]:
    up, down = max(power, 0), 1 << max(-power, 0)
    return [Fraction(whole << up, down) for whole in wholes]
