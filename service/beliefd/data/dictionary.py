"""The texts that columns point into, and what can be asked of all of them at once.

A polars expression wakes its threads, which takes up to 0.5 ms however few the texts, so each answer is kept
for all of the columns. Indexing, comparing, casting and `filter` are no expressions, and cost far less.
"""

import re
from functools import reduce
from operator import or_

import numpy as np
import polars as pl
from numpy.typing import NDArray

from beliefd.data.threads import unlocked_property
from beliefd.model.probabilities import Floats
from beliefd.model.spellings import (
    DECIMAL_COMMA,
    DECIMAL_POINT,
    MARK_AS_VALUE,
    MISSING_AMONG_NUMBERS,
    MISSING_MARK,
    Notation,
)

Flags = NDArray[np.bool_]

# A dictionary this small is turned into Python strings once, for all of its columns.
LISTED_WHOLE = 2000
# One that was made from them keeps this many.
KEPT_LISTED = 1 << 15
# Python searches this many words before polars has begun.
FEW_WORDS = 300
# What polars trims. Python would take four control characters too.
WHITE_SPACE = "".join(
    char for char in map(chr, range(0x3001)) if char.isspace() and not "\x1c" <= char <= "\x1f"
)
_MISSING_WORD = f"(?i)^(?:{'|'.join(MISSING_AMONG_NUMBERS)})$"
_LEADING_ZERO = re.compile("[-+]?0[0-9]")
_TYPED_NUMBER = f"{DECIMAL_POINT.pattern}|{DECIMAL_COMMA.pattern}"


class Dictionary:
    """Trimmed texts, with no nulls: an empty cell is an empty text. A text may occur more than once.

    `?` is missing. One that is a value is held as `MARK_AS_VALUE`, which `texts_at` gives back as `?`.
    """

    def __init__(self, texts: pl.Series, listed: list[str] | None = None) -> None:
        self.texts, self._length, self._given = texts, len(texts), listed
        self._words_matching: dict[str, Flags] = {}

    @classmethod
    def of_texts(cls, texts: list[str]) -> "Dictionary":
        # Naming what to trim is slow, so it is first seen whether anything needs it.
        if list(map(str.strip, texts)) != texts:
            texts = [text.strip(WHITE_SPACE) for text in texts]
        return cls(pl.Series(texts, dtype=pl.String), texts if len(texts) <= KEPT_LISTED else None)

    def __len__(self) -> int:
        return self._length

    def texts_at(self, codes: np.ndarray) -> list[str]:
        if MARK_AS_VALUE not in (texts := self._raw_at(codes)):
            return texts
        return [MISSING_MARK if text == MARK_AS_VALUE else text for text in texts]

    def _raw_at(self, codes: np.ndarray) -> list[str]:
        if len(self) > LISTED_WHOLE and self._given is None:
            return self.texts[codes].to_list()
        return list(map(self._listed.__getitem__, codes.tolist()))

    def replaced(self, old: str, new: str) -> "Dictionary":
        return Dictionary(self.texts.replace(old, new)) if self.equal_to(old).any() else self

    @unlocked_property
    def _listed(self) -> list[str]:
        return self._given or self.texts.to_list()

    def equal_to(self, text: str) -> Flags:
        if len(self) > LISTED_WHOLE:
            return (self.texts == text).to_numpy()
        if text not in self._listed:
            return np.zeros(len(self), bool)
        return np.fromiter(map(text.__eq__, self._listed), bool, len(self))

    def words_matching(self, pattern: str) -> Flags:
        """Plain numbers are not searched. The pattern must mean the same to Python and to polars."""
        if pattern not in self._words_matching:
            found = np.zeros(len(self), dtype=bool)
            places, words = self._words
            if isinstance(words, list):
                found[places] = list(map(bool, map(re.compile(pattern).search, words)))
            else:
                found[places] = words.str.contains(pattern).to_numpy()
            self._words_matching[pattern] = found
        return self._words_matching[pattern]

    @unlocked_property
    def _words(self) -> tuple[np.ndarray, pl.Series | list[str]]:
        """Where they are, and their texts in the form that is quicker to search."""
        if np.count_nonzero(self.words) > FEW_WORDS:
            return self.words, self.texts.filter(self.words)
        return (places := self.words.nonzero()[0]), self._raw_at(places)

    @unlocked_property
    def empty(self) -> Flags:
        return self.equal_to("")

    @unlocked_property
    def missing(self) -> Flags:
        if len(self) > LISTED_WHOLE and not self._not_plain.any():
            return self._not_plain
        return self.empty | self.equal_to(MISSING_MARK)

    @unlocked_property
    def plain_numbers(self) -> Floats:
        """NaN for all but finite numbers written as a program would write them."""
        return _as_floats(self.texts)

    @unlocked_property
    def _not_plain(self) -> Flags:
        return np.isnan(self.plain_numbers)

    @unlocked_property
    def words(self) -> Flags:
        """The texts that are neither missing nor plain numbers."""
        return self._not_plain & ~self.missing

    @unlocked_property
    def missing_among_numbers(self) -> Flags:
        return self.missing | self.words_matching(_MISSING_WORD)

    @unlocked_property
    def strays(self) -> Flags:
        """The texts that are no plain numbers, and could not stand for a missing one."""
        return self._not_plain & ~self.missing_among_numbers

    @unlocked_property
    def point_numbers(self) -> Floats:
        """The texts that are numbers if written as 1,234.5."""
        return self._numbers(DECIMAL_POINT)

    @unlocked_property
    def comma_numbers(self) -> Floats:
        """The texts that are numbers if written as 1.234,5."""
        return self._numbers(DECIMAL_COMMA)

    @unlocked_property
    def any_numbers(self) -> Floats:
        """The texts that are numbers in some spelling. Where there is doubt, the mark is a decimal one."""
        if not self.words_matching(_TYPED_NUMBER).any():
            return self.plain_numbers
        typed = np.where(np.isnan(self.comma_numbers), self.point_numbers, self.comma_numbers)
        return np.where(self.words, typed, self.plain_numbers)

    @unlocked_property
    def leading_zeros(self) -> Flags:
        if len(self) <= FEW_WORDS:
            return np.array(list(map(_LEADING_ZERO.match, self._listed)), bool)
        # Just the texts that open with 00 to 09 sort into this range, and comparing is faster than a search.
        ranges = ((self.texts >= f"{sign}00") & (self.texts < f"{sign}0:") for sign in ("", "-", "+"))
        return reduce(or_, ranges).to_numpy()

    def _numbers(self, notation: Notation) -> Floats:
        fits = self.texts.str.contains(notation.pattern).to_numpy()
        numbers = np.full(len(self), np.nan)
        numbers[fits] = _as_floats(self.texts.filter(fits).str.replace_many(notation.changes))
        return numbers


def _as_floats(texts: pl.Series) -> Floats:
    numbers = texts.cast(pl.Float64, strict=False).to_numpy(writable=True)
    numbers[np.isinf(numbers)] = np.nan
    return numbers
