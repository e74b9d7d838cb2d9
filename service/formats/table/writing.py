"""Columns to CSV."""

import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from service.formats.coded_rows import CodedRows
from service.formats.table.guard import all_guarded, guarded

PIECE_BYTES = 1 << 19
# Semicolons, tabs and bars too, which a reader could take for the separator.
NEEDS_QUOTES = re.compile(r"""[,;|\t"\r\n]|'\Z""")


def write_table(columns: Sequence[tuple[str, Any]], header: bool = True) -> bytes:
    """Each column is an array of numbers, or a list or Series of texts. NaN and None are empty cells."""
    output = io.BytesIO()
    if header:
        output.write(",".join([_written(name) for name, _ in columns]).encode() + b"\n")
    frame = pl.DataFrame([_cells(str(position), values) for position, (_, values) in enumerate(columns)])
    # Bare, a value such as 'x' would be read back as x in single quotes.
    has_apostrophes = any(_has_final_apostrophe(values) for _, values in columns)
    frame.write_csv(
        output, include_header=False, quote_style="non_numeric" if has_apostrophes else "necessary"
    )
    return output.getvalue()


def stream_coded_table(labels: Sequence[tuple[str, Sequence[str]]], rows: np.ndarray) -> Iterator[bytes]:
    """In pieces. `labels` has each column's name and texts, and `rows` positions among those texts."""
    ends = [","] * (len(labels) - 1) + ["\n"]
    columns = [
        [(_written(text) + end).encode() for text in (name, *own)]
        for (name, own), end in zip(labels, ends, strict=True)
    ]
    yield b"".join(column[0] for column in columns)
    coded = CodedRows([column[1:] for column in columns])
    step = max(1, PIECE_BYTES // coded.longest_line)
    for start in range(0, len(rows), step):
        yield coded.lines(rows[start : start + step])


def _written(text: str) -> str:
    text = guarded(text)
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text


def _cells(name: str, values: Any) -> pl.Series:
    if isinstance(values, np.ndarray):
        return pl.Series(name, values, nan_to_null=True)
    if isinstance(values, pl.Series):
        return all_guarded(values).alias(name)
    # polars would write an empty text as a pair of quotes.
    changes = {
        text: written
        for text in set(values)
        if text is not None and (written := guarded(text) or None) != text
    }
    return pl.Series(name, list(map(changes.get, values, values)) if changes else values, dtype=pl.String)


def _has_final_apostrophe(values: Any) -> bool:
    if isinstance(values, pl.Series):
        return values.str.ends_with("'").any()
    return isinstance(values, list) and any(text.endswith("'") for text in set(filter(None, values)))
