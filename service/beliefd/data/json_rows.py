"""Rows as JSON objects: to a table and back, and the slips in their keys."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from itertools import chain
from typing import Any

import numpy as np
from marshmallow import fields

from beliefd.data.column import Column, coded_columns
from beliefd.data.table import Table
from beliefd.errors import AmbiguousInput, InvalidRequest
from beliefd.limits import Limits
from beliefd.model.names import LONGEST_QUOTED, NameIndex, folded, quoted
from beliefd.model.probabilities import check_cell_count
from beliefd.model.spellings import MISSING_AMONG_NUMBERS
from beliefd.model.variable import Variable
from beliefd.schemas import BulkList, must_be

# Sparse rows can have thousands of rare keys. The rarest are compared with the usual ones, within these.
MAX_RARE_KEYS, MAX_PAIRS = 50, 20_000
# Two letters swapped in a name of four leave it this similar.
MIN_SIMILARITY = 0.75


def rows_field(**settings: Any) -> BulkList:
    """For a schema. It leaves the rows for `table_of_rows` to check."""
    cell = fields.Raw(metadata={"type": ["string", "number", "boolean", "null"]})
    return BulkList(fields.Dict(keys=fields.String(), values=cell), **settings)


def table_of_rows(rows: list[Any], limits: Limits, variables: Sequence[Variable] = ()) -> Table:
    """A key that a row leaves out is a missing value. A boolean is spelled as its variable's yes or no."""
    if set(map(type, rows)) - {dict}:
        number, row = next((number, row) for number, row in enumerate(rows, 1) if not isinstance(row, dict))
        raise InvalidRequest(f"Row {number} {must_be('an object with a value for each column', row)}")
    keys = list(dict.fromkeys(chain.from_iterable(rows)))
    check_cell_count(len(keys) * len(rows), "The table of rows", limits)
    spellings = _spellings(keys, rows)
    known = {folded(variable.name): variable for variable in variables}
    columns = coded_columns(_texts(rows, alike, known.get(folded(name))) for name, alike in spellings.items())
    return Table(dict(zip(spellings, columns, strict=True)), np.arange(1, len(rows) + 1))


def _spellings(keys: list[str], rows: list[dict[str, Any]]) -> dict[str, list[str]]:
    """Keys that differ only in letter case or outer spaces are one column, unless some row has both."""
    groups: dict[str, list[str]] = {}
    for key in keys:
        groups.setdefault(folded(key), []).append(key)
    if "" in groups:
        raise InvalidRequest("A row has a key with no name. Name that column.")
    apart = {
        name
        for name, alike in groups.items()
        if len(alike) > 1 and any(len(row.keys() & alike) > 1 for row in rows)
    }
    columns: dict[str, list[str]] = {}
    for key in keys:
        if folded(key) not in apart:
            columns.setdefault(groups[folded(key)][0].strip(), []).append(key)
        elif columns.setdefault(key.strip(), [key]) != [key]:
            raise InvalidRequest(f"The rows name the column {quoted(key.strip())} twice. Keep one.")
    return columns


def _texts(rows: list[dict[str, Any]], keys: list[str], variable: Variable | None) -> list[Any]:
    values = [row.get(keys[0]) for row in rows]
    for key in keys[1:]:
        values = [row.get(key, value) for row, value in zip(rows, values, strict=True)]
    types = set(map(type, values))
    if types & {list, dict}:
        row = next(row for row, value in enumerate(values) if isinstance(value, list | dict))
        fault = must_be("text, a number, true, false or null", values[row])
        raise InvalidRequest(f"Row {row + 1}: {quoted(keys[0])} {fault}")
    if types == {str}:
        return values
    spellings = {None: "", True: "true", False: "false"}
    if variable is not None and bool in types:
        for truth in (True, False):
            if (state := variable.truth_state(truth)) is not None:
                spellings[truth] = variable.states[state]
    return [spellings[value] if value is None or type(value) is bool else str(value) for value in values]


def rows_of_table(table: Table, numeric: Collection[str]) -> list[dict[str, Any]]:
    """The `numeric` columns are numbers, all else is text, and a missing value is null."""
    columns = [_values(column, name in numeric) for name, column in table.columns.items()]
    return [dict(zip(table.names, row, strict=True)) for row in zip(*columns, strict=True)]


def _values(column: Column, is_numeric: bool) -> list[Any]:
    texts, codes = column.distinct
    values = list(map(_number, texts)) if is_numeric else texts
    return list(map([*values, None].__getitem__, codes.tolist()))


def _number(text: str) -> float | str | None:
    try:
        number = float(text)
    except ValueError:
        return None if text.lower() in MISSING_AMONG_NUMBERS else text  # a network's row may name a state
    if abs(number) < 2**63 and text.lstrip("+-").isdigit():
        return int(text)
    return None if math.isnan(number) else number


def check_keys(rows: list[dict[str, Any]], declared: Collection[str], field: str = "attributes") -> None:
    """Refuses a rare key that resembles a usual one, and stands only where that one is absent.

    In a first upload, such a slip would become a column of its own.
    """
    counts: Counter[str] = Counter()
    spelling: dict[str, str] = {}
    for key, count in Counter(chain.from_iterable(rows)).items():
        counts[spelling.setdefault(folded(key), key)] += count
    usual = NameIndex([key for key, count in counts.items() if len(rows) / 2 < count < len(rows)])
    meant = set(map(folded, declared))
    rare = [key for key, count in counts.items() if count < len(rows) / 2 and folded(key) not in meant]
    rare.sort(key=counts.__getitem__)
    for key in rare[: min(MAX_RARE_KEYS, MAX_PAIRS // (len(usual.names) + 1))]:
        for other in usual.near(key):
            if _looks_like_a_slip(key, other) and (number := _first_in_place_of(rows, key, other)):
                raise AmbiguousInput(
                    f"Row {number:,} has the key {quoted(key)} where most rows have {quoted(other)}. Correct "
                    f"it, or declare {quoted(key)} under '{field}' if it is a column of its own.",
                    variable=key,
                )


def _looks_like_a_slip(key: str, other: str) -> bool:
    """Names such as test1 and test2 are meant to differ."""
    similarity = SequenceMatcher(None, folded(key)[:LONGEST_QUOTED], folded(other)[:LONGEST_QUOTED]).ratio()
    return similarity >= MIN_SIMILARITY and list(filter(str.isdigit, key)) == list(filter(str.isdigit, other))


def _first_in_place_of(rows: list[dict[str, Any]], key: str, other: str) -> int | None:
    """The number of the first row with the key, unless some row has both."""
    numbers = [number for number, row in enumerate(rows, 1) if key in row]
    has_both = any(folded(other) in map(folded, rows[number - 1]) for number in numbers)
    return None if has_both else numbers[0]
