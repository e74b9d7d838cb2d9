"""Numbers, and the words that stand for none, respelled so that stored rows always read the same way."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl

from beliefd.data.column import Column
from beliefd.data.doubts import Doubts, declaring
from beliefd.data.table import Table
from beliefd.errors import AmbiguousInput, InvalidModel
from beliefd.learning.kernels import survey
from beliefd.model.classifier_attributes import gaps_among_numbers
from beliefd.model.names import listed, quoted
from beliefd.model.probabilities import Floats
from beliefd.model.spellings import MISSING_AMONG_NUMBERS, readings
from beliefd.model.variable import Variable

# Past this, a variance would not fit in a float.
LARGEST_NUMBER = 1e150


def read_numbers(table: Table, name: str, *, appending: bool = False) -> Floats:
    numbers, bad = table.numbers(name)
    fault = "not a number"
    _, lowest, highest, _ = survey(numbers)
    if not len(bad) and max(-lowest, highest) > LARGEST_NUMBER:
        bad, fault = np.flatnonzero(np.abs(numbers) > LARGEST_NUMBER), f"larger than {LARGEST_NUMBER:g}"
    if len(bad):
        raise InvalidModel(
            f"In {table.place(bad[0])}, the numeric column {quoted(name)} holds "
            f"{quoted(table.columns[name][bad[0]])}, which is {fault}. Correct it, or leave it "
            f"empty if it is missing, or {'retrain with' if appending else 'set'} "
            f"categorical={name}.",
            variable=name,
            remedies=declaring(name, "categorical", "ignore"),
        )
    return numbers


def with_plain_numbers(table: Table, names: Iterable[str], doubts: Doubts) -> Table:
    """Respells those of the named columns that hold nothing but numbers."""
    columns = dict(table.columns)
    for name in names:
        dictionary = columns[name].dictionary
        if dictionary.any_numbers is dictionary.plain_numbers:  # no text is a number in another spelling
            continue
        used = columns[name].used
        typed = used[dictionary.strays[used]]
        if len(typed) and not (
            np.isnan(dictionary.any_numbers[typed]).any() or dictionary.leading_zeros[used].any()
        ):
            with doubts.noted():
                numbers, others = table.numbers(name)
                columns[name] = columns[name] if len(others) else plainly(columns[name], numbers)
    return replace(table, columns=columns)


def plainly(column: Column, numbers: Floats) -> Column:
    plain = column.by_row(column.dictionary.plain_numbers)
    # Equal bits are the usual case, and far quicker to see.
    if plain is numbers or not np.count_nonzero(plain.view(np.int64) != numbers.view(np.int64)):
        return column
    return column if np.array_equal(plain, numbers, equal_nan=True) else Column.of_numbers(numbers)


def with_numbers_in_ranges(table: Table, variables: Iterable[Variable]) -> Table:
    """In a column of ranges such as 30-39, each number that one holds is replaced by it, with a warning.

    As a new state, 37 would overlap that range, and no number would be evidence for the column any more.
    """
    columns, warnings = dict(table.columns), list(table.warnings)
    for variable in variables:
        name, (values, codes) = variable.name, table.distinct(variable.name)
        is_new = [value not in variable.state_index.exact for value in values]
        if not any(is_new) or not variable.is_measured:
            continue
        # Beside its numbers, the column may bring new ranges that hold them, and NA for those it lacks.
        words = [value for value in compress(values, is_new) if not readings(value)]
        gaps = [word for word in words if word.lower() in MISSING_AMONG_NUMBERS]
        grown = replace(variable, states=(*variable.states, *(word for word in words if word not in gaps)))
        variable = grown if grown.is_measured else variable
        assert variable.scale is not None
        numbers = table.numbers(name)[0]
        states = variable.scale.states_at(numbers)
        is_moved = np.array([*is_new, False])[codes] & ~np.isnan(numbers) & (states >= 0)
        if len(rows := np.flatnonzero(is_moved)):
            number, state = columns[name][rows[0]], variable.states[states[rows[0]]]
            warnings.append(
                f"{quoted(name)} holds ranges, so each number was counted and stored as the one that it lies "
                f"in: in {table.place(rows[0])}, {quoted(number)} as {quoted(state)}."
            )
            ranges = pl.Series(variable.states).gather(np.where(is_moved, states, 0))
            cells = columns[name].raw().replace(gaps, None) if gaps else columns[name].raw()
            columns[name] = Column.of_series(ranges.zip_with(pl.Series(is_moved), cells))
    return replace(table, columns=columns, warnings=warnings)


def without_gaps(table: Table, states: Mapping[str, Sequence[str]]) -> Table:
    """Empties each NA among numbers, in columns that have these states so far.

    For the target and for declared states, whose rows must never be read another way later.
    """
    columns = dict(table.columns)
    for name, known in states.items():
        gaps = gaps_among_numbers([*known, *columns[name].distinct[0]])
        if gaps & {*known} and not gaps_among_numbers(known):
            raise AmbiguousInput(
                f"{quoted(name)} has the states {listed(known)}, which would mean missing beside the numbers "
                "in these rows. Retrain without the rows that have them.",
                variable=name,
            )
        if gaps := gaps - {*known}:
            columns[name] = Column.of_series(columns[name].raw().replace(list(gaps), None))
    return replace(table, columns=columns)
