"""Columns to CSV."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import orjson
import polars as pl

from beliefd.budget import BytesPer
from beliefd.data.column import Column
from beliefd.data.csv.guard import all_guarded, guarded
from beliefd.data.csv.r_habits import NO_WORD
from beliefd.data.dataset import DataSet
from beliefd.data.kernels import join_cells
from beliefd.model.probabilities import Floats
from beliefd.model.spellings import MARK_AS_VALUE, MISSING_MARK

PIECE_BYTES = 1 << 19
FEW_NUMBERS = 50_000
# Semicolons, tabs and bars too, which a reader could take for the separator. A bare NA can mean missing.
NEEDS_QUOTES = re.compile(r"""[,;|\t"\r\n]|'\Z|\ANA\Z""")


def write_csv(columns: Sequence[tuple[str, Any]], header: bool = True) -> bytes:
    """Each column is an array of numbers, or a list or Series of texts. NaN and None are empty cells."""
    output = io.BytesIO()
    if header:
        output.write(_header(name for name, _ in columns))
    if (numbers := _as_few_numbers([values for _, values in columns])) is not None:
        # JSON spells floats as polars does, and these are written before polars has woken its threads.
        rows = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2]
        return output.getvalue() + rows.replace(b"],[", b"\n").translate(None, b"nul") + b"\n"
    frame = pl.DataFrame({str(position): _cells(values) for position, (_, values) in enumerate(columns)})
    quote_style: Any = "non_numeric" if _needs_quotes(frame) else "necessary"
    frame.write_csv(output, include_header=False, quote_style=quote_style)
    return output.getvalue()


def stream_coded_table(labels: Sequence[tuple[str, Sequence[str]]], rows: np.ndarray) -> Iterator[bytes]:
    """In pieces. `labels` has each column's name and texts, and `rows` positions among those texts."""
    ends = [","] * (len(labels) - 1) + ["\n"]
    yield _header(name for name, _ in labels)
    columns = [
        [(_written(text) + end).encode() for text in own] for (_, own), end in zip(labels, ends, strict=True)
    ]
    cells = [cell for column in columns for cell in column]
    text, starts = np.frombuffer(b"".join(cells), np.uint8), np.cumsum([0, *map(len, cells)], dtype=np.uint64)
    first_cells = np.cumsum([0, *map(len, columns[:-1])])
    longest_line = sum(max(map(len, column)) for column in columns)
    step = max(1, PIECE_BYTES // longest_line)
    for start in range(0, len(rows), step):
        piece = rows[start : start + step]
        output = np.empty(len(piece) * longest_line, np.uint8)
        yield output[: join_cells(text, starts, (piece + first_cells).ravel(), output)].tobytes()


def stream_data_set(rows: DataSet, start: int = 0, end: int | None = None) -> Iterator[bytes]:
    yield _header(rows.columns)
    for part in rows.parts(BytesPer.CSV_CELL, start, end):
        yield write_csv([(name, _stored_cells(each)) for name, each in part.columns.items()], False)


def _stored_cells(column: Column) -> pl.Series:
    """A missing value is an empty cell, so that `?` is always the value."""
    cells = column.raw()
    if not cells.str.ends_with(MISSING_MARK).any():
        return cells
    return cells.replace({MISSING_MARK: None, MARK_AS_VALUE: MISSING_MARK})


def _header(names: Iterable[str]) -> bytes:
    return ",".join(map(_written, names)).encode() + b"\n"


def _written(text: str) -> str:
    text = guarded(text)
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text


def _as_few_numbers(columns: Sequence[Any]) -> Floats | None:
    """Rows × columns with NaN for an empty cell, if the table is small and has only finite floats."""
    if not 0 < len(columns) * len(columns[0]) <= FEW_NUMBERS:
        return None
    numbers = np.full((len(columns[0]), len(columns)), np.nan)
    for position, values in enumerate(columns):
        if isinstance(values, np.ndarray) and values.dtype == np.float64:
            numbers[:, position] = values
        elif not isinstance(values, list) or any(values):
            return None
    return None if np.isinf(numbers).any() else numbers


def _cells(values: Any) -> pl.Series:
    if isinstance(values, np.ndarray):
        return pl.Series(values=values, nan_to_null=True)
    if isinstance(values, pl.Series):
        return all_guarded(values)
    # A list has few different texts. polars would write an empty one as a pair of quotes.
    written = {text: guarded(text) for text in set(filter(None, values))}
    return pl.Series(
        values=list(map(written.get, values)) if written else [None] * len(values), dtype=pl.String
    )


def _needs_quotes(frame: pl.DataFrame) -> bool:
    """Bare, 'x' would be read back as x in single quotes. So might NA as missing, with no bare word near."""
    texts = [column for column in frame if column.dtype == pl.String and column.null_count() < len(column)]
    if any(column.str.ends_with("'").any() for column in texts):
        return True
    return any((column == "NA").any() for column in texts) and not any(
        (column.str.contains(r"^\p{L}[\w -]*$") & ~column.str.contains(f"^(?:{NO_WORD})$")).any()
        for column in texts
    )
