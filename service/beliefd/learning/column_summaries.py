"""What a column holds, for someone who has yet to say what to learn from it."""

from contextlib import suppress
from typing import Any

import numpy as np

from beliefd.caller import check_caller
from beliefd.data.declarations import Declaration
from beliefd.data.table import Table
from beliefd.errors import AmbiguousInput
from beliefd.learning.column_types import inferred_type

EXAMPLES, LONGEST_EXAMPLE = 5, 60


def describe_column(table: Table, name: str) -> dict[str, Any]:
    check_caller()
    column = table.columns[name]
    kind = table.declarations.get(name, Declaration()).type or inferred_type(column)
    missing = column.by_row(column.dictionary.missing_among_numbers) if kind == "numeric" else column.missing
    values = column.distinct[0]
    described = {
        "name": name,
        "type": kind,
        "distinct": len(values),
        "missing": int(missing.sum()),
        "examples": [
            value if len(value) <= LONGEST_EXAMPLE else f"{value[: LONGEST_EXAMPLE - 1]}…"
            for value in values[:EXAMPLES]
        ],
    }
    if kind == "numeric":
        # Training names the line and both readings.
        with suppress(AmbiguousInput):
            numbers = table.numbers(name)[0]
            if not np.isnan(numbers).all():
                described["range"] = [float(np.nanmin(numbers)), float(np.nanmax(numbers))]
    return described
