"""The one check that numbers form distributions, with the rule for rounding."""

from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from beliefd.budget import BytesPer, Part, hold
from beliefd.errors import InvalidModel, TooLarge
from beliefd.limits import Limits

Floats = NDArray[np.float64]
# Given a table's number and a row's: the row's name in a message, and the extra fields of an error.
Locate = Callable[[int, int], tuple[str, dict[str, str]]]

# How far from 1 a row of rounded numbers may sum. The last term lets 0.33 + 0.33 + 0.33 pass.
SUM_TOLERANCE = 0.01 + 1e-12
WORTH_A_WARNING = 1e-4 + 1e-12
# Rows this close are left alone, so that an export uploads again as the very same numbers.
FLOAT_NOISE = 1e-14
# Tools that take a remainder in single precision can leave it a few steps of 1.2e-7 below 0.
ROUNDING_BELOW_ZERO = 1e-6 + 1e-12
MAX_WARNINGS = 20


def check_cell_count(cells: int, what: str, limits: Limits) -> None:
    """Call before allocating a table whose size a file merely declares. It then counts in the budget."""
    if cells > limits.table_cells:
        shown = f"{cells:,}" if cells < 10**18 else f"about 2^{cells.bit_length() - 1}"
        raise TooLarge(f"{what} needs {shown} numbers; the limit is {limits.table_cells:,}.")
    hold(Part.INPUT, BytesPer.NEW_CELL * cells)
    hold(Part.MODEL, BytesPer.CHECKED_CELL * cells)


def without_rounding_negatives(numbers: Floats, row_lengths: np.ndarray | None = None) -> Floats:
    """Of one row, or of rows laid end to end. Among tiny weights, only a far tinier negative is rounding."""
    if not (numbers < 0).any():
        return numbers
    lengths = np.array([len(numbers)]) if row_lengths is None else row_lengths
    sums = np.add.reduceat(numbers.clip(0, 1), lengths.cumsum() - lengths)
    least = -ROUNDING_BELOW_ZERO * np.minimum(sums, 1).repeat(lengths)
    return np.where((least <= numbers) & (numbers < 0), 0.0, numbers)


class RowChecker:
    """Checks and rescales tables whose rows are distributions, collecting the warnings."""

    def __init__(self, *, normalize: bool = False) -> None:
        self.normalize = normalize
        self._warnings: list[str] = []
        self._unlisted = 0
        # By the table's number, its rows of zeros, where those were allowed.
        self.blank_rows: dict[int, tuple[int, ...]] = {}

    @property
    def warnings(self) -> list[str]:
        rest = [f"{self._unlisted} more tables were rescaled."] if self._unlisted else []
        return self._warnings + rest

    def checked(self, rows: Floats, place: Callable[[int], str], **extra: str) -> Floats:
        """`place` names a row for a message; `extra` goes into the error."""
        return self.all_checked([rows], lambda _, row: (place(row), extra))[0]

    def all_checked(
        self, tables: Sequence[Floats], locate: Locate, *, allow_blank: bool = False
    ) -> list[Floats]:
        """Read-only copies, made in one pass because NumPy's cost for a call dwarfs a small table's own.

        With `allow_blank`, a row of zeros among others is made uniform, and listed in `blank_rows`.
        """
        if not tables:
            return []
        numbers = np.concatenate(tables, axis=None, dtype=np.float64)
        numbers += 0.0  # makes -0.0 into 0.0
        heights = list(map(len, tables))
        widths = np.array([table.shape[1] for table in tables]).repeat(heights)
        row_starts = widths.cumsum() - widths
        if not (numbers.min() >= 0 and numbers.max() < np.inf):
            numbers = without_rounding_negatives(numbers, widths)
            for cell in np.flatnonzero(~(np.isfinite(numbers) & (numbers >= 0)))[:1]:
                place, extra = locate(*_table_and_row(heights, row_starts.searchsorted(cell, "right") - 1))
                raise InvalidModel(f"{place} holds {numbers[cell]}, which is not a probability.", **extra)
        with np.errstate(over="ignore"):
            sums = np.add.reduceat(numbers, row_starts)
        gaps = np.abs(sums - 1)
        worst = gaps.max()
        if allow_blank and worst >= 1:
            is_blank = self._find_blank_rows(sums, heights)
            numbers[is_blank.repeat(widths)] = (1 / widths[is_blank]).repeat(widths[is_blank])
            sums[is_blank], gaps[is_blank] = 1, 0
        if worst > FLOAT_NOISE:
            if self.normalize:
                _check_weights(sums, heights, locate)
            elif worst > WORTH_A_WARNING:
                self._check_rounding(sums, gaps, heights, locate)
            numbers /= np.where(gaps > FLOAT_NOISE, sums, 1.0).repeat(widths)
        numbers.flags.writeable = False
        checked, end = [], 0
        for table in tables:
            checked.append(numbers[end : (end := end + table.size)].reshape(table.shape))
        return checked

    def _find_blank_rows(self, sums: Floats, heights: list[int]) -> NDArray[np.bool_]:
        """Some row of every table must occur, so one that is all zeros is left to be refused for its sum."""
        is_blank, bounds = sums == 0, [0, *accumulate(heights)]
        for table in np.flatnonzero(np.logical_or.reduceat(is_blank, bounds[:-1])).tolist():
            own = is_blank[bounds[table] : bounds[table + 1]]
            if own.all():
                own[:] = False
            else:
                self.blank_rows[table] = tuple(np.flatnonzero(own).tolist())
        return is_blank

    def _check_rounding(self, sums: Floats, gaps: Floats, heights: list[int], locate: Locate) -> None:
        """Refuses, or warns of, the worst row of each table that is notably off."""
        bounds = [0, *accumulate(heights)]
        for table in np.flatnonzero(np.maximum.reduceat(gaps, bounds[:-1]) > WORTH_A_WARNING).tolist():
            start, end = bounds[table : table + 2]
            worst = start + int(gaps[start:end].argmax())
            place, extra = locate(table, worst - start)
            if gaps[worst] > SUM_TOLERANCE:
                raise InvalidModel(
                    f"{place} sums to {sums[worst]:.6g}, not 1. Correct it, or set normalize to true if the "
                    "numbers are weights.",
                    **extra,
                )
            if len(self._warnings) < MAX_WARNINGS:
                self._warnings.append(f"{place} sums to {sums[worst]:.6g}, and was rescaled to 1.")
            else:
                self._unlisted += 1


def _check_weights(sums: Floats, heights: list[int], locate: Locate) -> None:
    for row in np.flatnonzero((sums == 0) | np.isinf(sums))[:1]:
        place, extra = locate(*_table_and_row(heights, row))
        raise InvalidModel(f"{place} sums to {sums[row]:g}, so it cannot be rescaled.", **extra)


def _table_and_row(heights: list[int], row: np.intp) -> tuple[int, int]:
    """Where a row is, given its number among the rows of all the tables."""
    table = int(np.cumsum(heights).searchsorted(row, "right"))
    return table, int(row) - sum(heights[:table])
