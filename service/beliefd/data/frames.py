"""A polars frame of text to columns, whichever format it was read from."""

from collections.abc import Callable
from itertools import compress

import numpy as np
import polars as pl

from beliefd.data.column import Column
from beliefd.data.dictionary import LISTED_WHOLE, Dictionary
from beliefd.data.kernels import code_type
from beliefd.data.threads import map_on_threads

# A short table's columns all share a dictionary. In a longer one, hashing values that never repeat is a
# waste, so a column stays out if nearly all of its opening cells differ.
ROWS_WORTH_A_DICTIONARY = 2000
SAMPLED_ROWS, MAX_DISTINCT_SHARE = 40, 0.9
CELLS_AT_ONCE = 1 << 20
EMPTY_TEXT = pl.Series([""])


def columns_of(texts: pl.DataFrame) -> list[Column]:
    """From a frame of text, in which null is an empty cell."""
    is_small = texts.height < ROWS_WORTH_A_DICTIONARY
    coded = [
        is_small or each.head(SAMPLED_ROWS).n_unique() < MAX_DISTINCT_SHARE * SAMPLED_ROWS for each in texts
    ]
    categories = pl.Categories.random()
    categorical = pl.Categorical(categories)
    cells = [
        each.cast(categorical) if is_coded else each for each, is_coded in zip(texts, coded, strict=True)
    ]
    return with_dictionaries(columns_of_coded(pl.DataFrame(cells), categories, coded), trimmed)


def columns_of_coded(frame: pl.DataFrame, categories: pl.Categories, coded: list[bool]) -> list[Column]:
    """From a frame whose `coded` columns are of these categories, and the others text. Nothing is trimmed."""
    dictionary, cells = Dictionary(categories.to_series().append(EMPTY_TEXT)), frame.get_columns()
    codes = iter(_codes(list(compress(cells, coded)), frame.height, empty=len(dictionary) - 1))
    return [
        Column(dictionary, next(codes)) if is_coded else Column.of_series(own)
        for own, is_coded in zip(cells, coded, strict=True)
    ]


def _codes(columns: list[pl.Series], height: int, empty: int) -> np.ndarray:
    """A row for each column, in the narrowest type that will do."""
    codes = np.empty((len(columns), height), dtype=code_type(empty + 1))
    step = CELLS_AT_ONCE // max(height, 1) + 1
    for start in range(0, len(columns), step):
        cells, some = pl.concat(columns[start : start + step]).to_physical(), codes[start : start + step]
        some[:] = (cells.fill_null(empty) if cells.has_nulls() else cells).to_numpy().reshape(some.shape)
    return codes


def with_dictionaries(columns: list[Column], change: Callable[[Dictionary], Dictionary]) -> list[Column]:
    before = list({column.dictionary for column in columns})
    after = dict(zip(before, map_on_threads(change, before, sum(map(len, before))), strict=True))
    return [Column(after[column.dictionary], column.codes, column.is_whole_dictionary) for column in columns]


def trimmed(dictionary: Dictionary) -> Dictionary:
    if len(dictionary) <= LISTED_WHOLE:
        return Dictionary.of_texts(dictionary.texts.to_list())
    if not dictionary.words.any():  # padding spoils a number, so numbers have none
        return dictionary
    texts = dictionary.texts.str.strip_chars()
    # If nothing changed, the numbers need not be parsed again.
    return dictionary if texts.equals(dictionary.texts) else Dictionary(texts)
