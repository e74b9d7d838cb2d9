"""A first line that is not what it is taken for: a header that is data, or data that is a header."""

import numpy as np

from service.errors import AmbiguousInput
from service.model.names import listed
from service.model.variable import as_number
from service.tables.column import Column
from service.tables.table import Table

WORDS_IN_A_SENTENCE = 5
FEWEST_ROWS_UNDER_HEADER = 8
NO_HEADER = "If the file has no header, list its columns' names with columns=a,b,c."


def check_header_is_not_data(table: Table, target: str) -> None:
    measurements = [name for name in table.names if (as_number(name) or 0) % 1]
    if _names_are_values(table, target) or (
        measurements and all(_is_among_numbers(name, table.columns[name]) for name in measurements)
    ):
        raise AmbiguousInput(
            f"The header {listed(table.names)} looks like a row of data. {NO_HEADER} If it is a header, "
            "list those same names with columns= to say so."
        )


def _names_are_values(table: Table, target: str) -> bool:
    """The target's name alone proves nothing: a column named spam may well hold spam and ham."""
    if target not in table.columns[target].distinct[0] or table.names == list(
        map(str, range(len(table.names)))
    ):
        return False
    others = [name for name in table.names if name != target]
    values = sum(
        as_number(name) is not None
        or len(name.split()) >= WORDS_IN_A_SENTENCE
        or name in table.columns[name].distinct[0]
        for name in others
    )
    return values > 0 and 2 * values >= len(others)


def _is_among_numbers(name: str, column: Column) -> bool:
    """Columns named for a wavelength or a dose are numbers too, but not in the range of their values."""
    numbers = column.pool.any_numbers[column.used]
    return len(numbers) > 0 and bool(numbers.min() <= float(name) <= numbers.max())


def check_first_row_is_data(table: Table) -> None:
    """For a file said to have no header. One would hold a word that each column has nowhere else."""
    if table.height < FEWEST_ROWS_UNDER_HEADER or len(table.names) < 2:
        return
    for column in table.columns.values():
        if (
            not np.isnan(column.pool.any_numbers[column.codes[0]])
            or np.count_nonzero(column.distinct[1] == 0) > 1
        ):
            return
    if not any(column.missing[0] for column in table.columns.values()):
        raise AmbiguousInput(
            f"{table.place(0).capitalize()} looks like a header, but columns= says that the file has none. "
            "Remove that line, or leave out columns=."
        )
