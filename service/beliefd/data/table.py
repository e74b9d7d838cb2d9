"""Rows of text under named columns, and their numbers as the writer meant them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from beliefd.data.column import Column
from beliefd.data.declarations import Declaration
from beliefd.data.dictionary import Flags
from beliefd.data.kernels import Codes
from beliefd.errors import AmbiguousInput
from beliefd.model.names import quoted
from beliefd.model.probabilities import Floats
from beliefd.model.spellings import MARK_AS_VALUE, MISSING_MARK

DECIMAL_MARKS = ("point", "comma")


@dataclass(frozen=True, eq=False)
class Table:
    """`lines` has each row's line in the file, or its number in a document, as `unit` says."""

    columns: Mapping[str, Column]
    lines: np.ndarray
    unit: str = "row"
    separator: str = ","
    # One of DECIMAL_MARKS, or None to tell from the cells.
    decimal: str | None = None
    warnings: list[str] = field(default_factory=list)
    # The first line above the last row that has cells, all of them empty. It is not among the rows.
    hollow_line: int | None = None
    # Whether the names came from the request, and no line was taken for a header.
    is_headless: bool = False
    # Whether the first column only names the rows, and is here because it was asked for.
    has_row_names: bool = False
    # What the file itself says of its columns, as ARFF does.
    declarations: Mapping[str, Declaration] = field(default_factory=dict)
    # How many rows each one stands for, if not one: see `data.weights`.
    weights: np.ndarray | None = None

    @cached_property
    def names(self) -> list[str]:
        return list(self.columns)

    @property
    def height(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]:,}"

    def take(self, rows: np.ndarray | slice) -> "Table":
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, columns=columns, lines=self.lines[rows], weights=weights)

    def without(self, rows: Sequence[int]) -> "Table":
        return self.take(np.delete(np.arange(self.height), rows)) if rows else self

    def with_question_marks(self, names: Sequence[str]) -> "Table":
        """In the named columns, `?` becomes a value like any other."""
        return self.with_text_replaced(MISSING_MARK, MARK_AS_VALUE, names) if names else self

    def with_text_replaced(self, old: str, new: str, names: Sequence[str]) -> "Table":
        columns = {name: self.columns[name] for name in names}
        replaced = {each: each.replaced(old, new) for each in {own.dictionary for own in columns.values()}}
        changed = {name: replace(own, dictionary=replaced[own.dictionary]) for name, own in columns.items()}
        return replace(self, columns={**self.columns, **changed})

    def distinct(self, name: str) -> tuple[list[str], Codes]:
        """The values in order of first appearance, and each row's position among them, or -1."""
        return self.columns[name].distinct

    def numbers(self, name: str) -> tuple[Floats, NDArray[np.intp]]:
        """The column as numbers, NaN where there is none, and the rows that hold something else."""
        column = self.columns[name]
        numbers = column.by_row(column.dictionary.plain_numbers)
        others = column.by_row(column.dictionary.strays).nonzero()[0]
        may_differ = self.decimal is None and (self._may_have_commas or self._may_group_by_points(column))
        if len(others) or self.decimal == "comma" or may_differ:
            numbers = self._numbers_as_typed(name)
            others = np.flatnonzero(
                np.isnan(numbers) & ~column.by_row(column.dictionary.missing_among_numbers)
            )
        return numbers, others

    def _numbers_as_typed(self, name: str) -> Floats:
        column = self.columns[name]
        point = column.by_row(column.dictionary.point_numbers)
        comma = column.by_row(column.dictionary.comma_numbers)
        if self.decimal is not None:
            return point if self.decimal == "point" else comma
        doubtful = np.abs(point - comma) > 0
        if doubtful.any() and self._doubtful_are_decimal_commas(name, doubtful, point, comma):
            return np.where(np.isnan(comma), point, comma)
        return np.where(np.isnan(point), comma, point)

    def _doubtful_are_decimal_commas(self, name: str, doubtful: Flags, point: Floats, comma: Floats) -> bool:
        """1.234 and 1,234 can each be read two ways. Other cells must show which the writer meant."""
        points, commas = _only(point, comma), _only(comma, point)
        has_point = doubtful & (np.abs(point) < np.abs(comma))
        if not (doubtful & ~has_point).any():
            may_group = self._may_have_commas or self._may_group_by_points(self.columns[name])
            if not commas and (points or not may_group):
                return False
            if commas > 1 and not points:
                return True
        elif bool(points) != bool(commas):
            return bool(commas)
        elif not points and not has_point.any():
            if len(self._marks_seen) == 1:
                return self._marks_seen == {"comma"}
            if self.separator == ";" and np.count_nonzero(doubtful) * 2 > np.count_nonzero(~np.isnan(comma)):
                return True
        row = int(doubtful.argmax())
        raise AmbiguousInput(
            f"In {self.place(row)}, {quoted(name)} holds {quoted(self.columns[name][row])}, which could be "
            f"{point[row]:.15g} or {comma[row]:.15g}. Name the decimal mark with decimal=point or "
            "decimal=comma, or write the numbers without thousands separators.",
            variable=name,
            remedies=[{"decimal": mark} for mark in DECIMAL_MARKS],
        )

    def _may_group_by_points(self, column: Column) -> bool:
        """Between semicolons, 1.200 beside 950 may be 1200, unless the file shows decimal points."""
        if self.separator != ";":
            return False
        cells = column.raw().str
        is_mixed = cells.contains("^-?[0-9]{1,3}$").any() and cells.contains(r"\.[0-9]{3}$").any()
        return is_mixed and "point" not in self._marks_seen

    @cached_property
    def _may_have_commas(self) -> bool:
        dictionaries = {column.dictionary for column in self.columns.values()}
        if self.separator == "," or not any(
            dictionary.words_matching("[0-9],[0-9]").any() for dictionary in dictionaries
        ):
            return False
        return "comma" in self._marks_seen

    @cached_property
    def _marks_seen(self) -> set[str]:
        """The decimal marks that some cell anywhere in the table uses beyond doubt."""
        marks = set()
        for dictionary in {column.dictionary for column in self.columns.values()}:
            if _only(dictionary.point_numbers, dictionary.comma_numbers):
                marks.add("point")
            if _only(dictionary.comma_numbers, dictionary.point_numbers):
                marks.add("comma")
        return marks


def _only(this: Floats, other: Floats) -> int:
    """How many cells are numbers in this reading and not in the other."""
    return int(np.count_nonzero(np.isnan(other) & ~np.isnan(this)))
