"""A row's weight is the number of rows that it stands for, whole or not.

Whole weights are counts, held as integers, and give just what the rows repeated would.
"""

from dataclasses import replace

import numpy as np

from beliefd.data.column import Column
from beliefd.data.table import Table
from beliefd.errors import InvalidRequest
from beliefd.model.names import quoted

LARGEST_WEIGHT = 1e15
# Up to here, a float holds every whole number.
LARGEST_COUNT = 2**53
# Counts are spelled out as rows up to this many cells.
MAX_REPEATED_CELLS = 2_000_000


def weighted(table: Table, name: str | None) -> Table:
    """With the weights that are in this column, or with none."""
    if name is None:
        return table if table.weights is None else replace(table, weights=None)
    numbers, others = table.numbers(name)
    if len(bad := np.flatnonzero(~((numbers >= 0) & (numbers <= LARGEST_WEIGHT)))):
        row = int(bad[0])
        if np.isnan(numbers[row]) and row not in others:
            found = "is missing"
        else:
            fault = "not a number" if row in others else "negative" if numbers[row] < 0 else "too large"
            found = f"is {quoted(table.columns[name][row])}, which is {fault}"
        more = f" Rows with such a fault: {len(bad):,}." if len(bad) > 1 else ""
        raise InvalidRequest(
            f"In {table.place(row)}, the weight {quoted(name)} {found}. Give each row a weight from 0, which "
            f"leaves it out, to {LARGEST_WEIGHT:g}.{more}",
            variable=name,
        )
    return replace(table, weights=whole_if_possible(numbers + 0.0))


def with_weights_in(table: Table, name: str) -> Table:
    """With its weights written in this column, as they are stored. Rows that have none count once."""
    weights = np.ones(table.height, np.int64) if table.weights is None else table.weights
    column = Column.of_numbers(weights.astype(np.float64))
    return replace(table, columns={**table.columns, name: column}, weights=weights)


def without_weightless(table: Table) -> Table:
    return (
        table if table.weights is None or table.weights.all() else table.take(np.flatnonzero(table.weights))
    )


def check_some_weight(table: Table) -> None:
    if table.weights is not None and not table.weights.any():
        raise InvalidRequest("Every row has the weight 0, so none counts. Check the column of weights.")


def about_light_weights(table: Table) -> list[str]:
    """A warning for shares that were sent in place of counts."""
    if table.weights is None or 2 * (total := table.weights.sum()) >= (
        rows := np.count_nonzero(table.weights)
    ):
        return []
    return [
        f"The weights of {rows:,} rows sum to {total:.6g}, so beside the prior they count as that many rows. "
        "If they are shares, scale them to sum to the number of cases."
    ]


def whole_if_possible(numbers: np.ndarray) -> np.ndarray:
    is_whole = (numbers == np.floor(numbers)).all() and numbers.sum() < LARGEST_COUNT
    return numbers.astype(np.int64) if is_whole else numbers


def are_counts(weights: np.ndarray) -> bool:
    return weights.dtype.kind == "i"


def repeated_rows(weights: np.ndarray | None, columns: int = 1) -> np.ndarray | slice:
    """Each row as often as it counts, for judging the shape of that many columns with no more ado.

    Fractions, and counts too large to spell out, give an evenly spaced sample of such rows.
    """
    if weights is None or not (total := weights.sum().item()):
        return slice(None)
    size = max(np.count_nonzero(weights), min(round(total), MAX_REPEATED_CELLS // max(columns, 1)))
    # A power of two changes no digit, and lets the tiniest of totals be divided.
    ends, step = weights.cumsum() * 2.0**100, total * 2.0**100 / size
    return ends.searchsorted((np.arange(size) + 0.5) * step, side="right")
