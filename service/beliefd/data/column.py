"""A column of text cells, held as codes into a dictionary, so that each text is worked on once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import polars as pl

from beliefd.data.dictionary import Dictionary, Flags
from beliefd.data.kernels import Codes, renumbered
from beliefd.data.threads import unlocked_property
from beliefd.model.spellings import MARK_AS_VALUE, MISSING_MARK

# Sorting a row's code costs about as much as passing over this many texts of a dictionary.
TEXTS_WORTH_A_ROW, TEXTS_WORTH_A_SORT = 30, 10_000
NULL_TEXT = pl.Series([None], dtype=pl.String)


@dataclass(frozen=True, eq=False)
class Column:
    dictionary: Dictionary
    codes: Codes
    # Whether the dictionary is simply this column's cells, in order, so that nothing need be looked up.
    is_whole_dictionary: bool = False
    # If the dictionary is an empty cell and then just these, so that their positions need no lookup.
    states: tuple[str, ...] | None = None

    @classmethod
    def of_series(cls, texts: pl.Series) -> "Column":
        """Null is an empty cell."""
        texts = texts.fill_null("") if texts.has_nulls() else texts
        return cls(Dictionary(texts), np.arange(len(texts), dtype=np.int32), is_whole_dictionary=True)

    @classmethod
    def of_numbers(cls, numbers: np.ndarray) -> "Column":
        """Floats, as a program writes them. NaN is an empty cell."""
        return cls.of_series(pl.Series(numbers, nan_to_null=True).cast(pl.String).str.strip_suffix(".0"))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> str:
        text: str = self.dictionary.texts[int(self.codes[row])]
        return MISSING_MARK if text == MARK_AS_VALUE else text

    def take(self, rows: np.ndarray | slice) -> "Column":
        return Column(self.dictionary, self.codes[rows], states=self.states)

    def by_row(self, by_text: np.ndarray) -> np.ndarray:
        """From an entry for each of the dictionary's texts, one for each row. Not to be written to."""
        return by_text if self.is_whole_dictionary else by_text.take(self.codes)

    def raw(self, rows: slice = slice(None)) -> pl.Series:
        """The cells, with null for an empty one. `?` and `MARK_AS_VALUE` are kept."""
        cells = self.dictionary.texts[rows if self.is_whole_dictionary else self.codes[rows]]
        return cells if (is_filled := cells != "").all() else cells.zip_with(is_filled, NULL_TEXT)

    @property
    def missing(self) -> Flags:
        return self.by_row(self.dictionary.missing)

    @property
    def used(self) -> np.ndarray:
        """The codes of the column's values, in order of first appearance."""
        return np.flatnonzero(~self.dictionary.missing) if self.is_whole_dictionary else self.renumbered[0]

    @unlocked_property
    def renumbered(self) -> tuple[np.ndarray, Codes]:
        """As `used`, and each row's position among those, or -1. Two of them may have the same text."""
        missing = self.dictionary.missing
        if len(missing) <= TEXTS_WORTH_A_SORT + TEXTS_WORTH_A_ROW * len(self.codes):
            return renumbered(self.codes, missing)
        # Each of many short columns must not pay for the whole of a dictionary that they share.
        own, codes = np.unique(self.codes, return_inverse=True)
        used, positions = renumbered(codes.astype(np.int32), missing[own])
        return own[used], positions

    @unlocked_property
    def distinct(self) -> tuple[list[str], Codes]:
        """The values in order of first appearance, and each row's position among them, or -1."""
        used, codes = self.renumbered
        texts = self.dictionary.texts_at(used)
        if len(values := dict.fromkeys(texts)) == len(texts):
            return texts, codes
        positions = {text: position for position, text in enumerate(values)}
        return list(values), np.array([*map(positions.__getitem__, texts), -1], codes.dtype).take(codes)

    def first_row(self, value: str) -> int | None:
        values, codes = self.distinct
        return int((codes == values.index(value)).argmax()) if value in values else None


def coded_columns(columns: Iterable[Sequence[str]]) -> list[Column]:
    """Columns that share one dictionary. Texts are trimmed."""
    # A text gets the next number when it is first looked up.
    positions: dict[str, int] = defaultdict(count().__next__)
    codes = [np.fromiter(map(positions.__getitem__, texts), np.int32, len(texts)) for texts in columns]
    dictionary = Dictionary.of_texts(list(positions))
    return [Column(dictionary, column) for column in codes]
