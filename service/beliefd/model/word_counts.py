"""How often each word was seen in each class. Most words are in few classes, so the zeros are left out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class WordCounts:
    """Word after word, the `classes` that have it, in order, and their `amounts`. `sizes` says how many.

    No entry holds its word's position, so a new word changes the arrays only where it goes in.
    """

    class_count: int
    sizes: np.ndarray
    classes: np.ndarray
    amounts: np.ndarray

    @classmethod
    def of_cells(
        cls, class_count: int, word_count: int, cells: np.ndarray, amounts: np.ndarray
    ) -> "WordCounts":
        """`cells` ascend. Each is a word's position times `class_count`, plus a class's."""
        is_seen = amounts != 0
        words, classes = np.divmod(cells[is_seen], max(class_count, 1))
        sizes = np.bincount(words, minlength=word_count)
        return cls(class_count, sizes.astype(np.int32), classes.astype(np.int32), amounts[is_seen])

    @classmethod
    def of_table(cls, table: np.ndarray) -> "WordCounts":
        """From a row for each class and a column for each word."""
        words, classes = table.T.nonzero()
        return cls.of_cells(len(table), table.shape[1], words * len(table) + classes, table[classes, words])

    @property
    def cell_count(self) -> int:
        return self.class_count * len(self.sizes)

    @property
    def words(self) -> np.ndarray:
        """The word of each entry."""
        return np.arange(len(self.sizes)).repeat(self.sizes)

    @cached_property
    def _ends(self) -> np.ndarray:
        return self.sizes.cumsum()

    def table(self, first_class: int = 0, count: int | None = None) -> np.ndarray:
        """With the zeros, for all of the classes or a run of them."""
        height = min(count or self.class_count, self.class_count - first_class)
        table, rows = np.zeros((height, len(self.sizes)), self.amounts.dtype), self.classes - first_class
        is_shown = (rows >= 0) & (rows < height)
        table[rows[is_shown], self.words[is_shown]] = self.amounts[is_shown]
        return table

    def of_words(self, words: np.ndarray) -> "WordCounts":
        sizes = self.sizes[words]
        entries = np.arange(sizes.sum()) + (self._ends[words] - sizes.cumsum()).repeat(sizes)
        return WordCounts(self.class_count, sizes, self.classes[entries], self.amounts[entries])

    def by_class(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each class's words, in order, and their amounts."""
        order, words = self.classes.argsort(kind="stable"), self.words
        ends = np.bincount(self.classes, minlength=self.class_count).cumsum()
        return ((words[own], self.amounts[own]) for own in np.split(order, ends[:-1]))
