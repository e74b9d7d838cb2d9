"""The rows of a CSV file to columns.

Python's `csv` module says what a file means. A kernel reads a regular one whose cells have few different
texts, several times as fast as polars codes them. polars reads the rest. One that it would refuse or misread
is first rewritten, line for line.
"""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import polars as pl

from beliefd.data.column import Column
from beliefd.data.csv.guard import all_unguarded
from beliefd.data.csv.layout import TableLayout, lines_of
from beliefd.data.dictionary import Dictionary
from beliefd.data.frames import (
    MAX_DISTINCT_SHARE,
    ROWS_WORTH_A_DICTIONARY,
    columns_of_coded,
    trimmed,
    with_dictionaries,
)
from beliefd.data.kernels import code_cells, code_type
from beliefd.errors import MalformedBody
from beliefd.model.names import quoted

FEW_TEXTS = 1 << 15
LONE_RETURN = re.compile(rb"\r(?!\n)")


def parse_rows(data: bytes, layout: TableLayout) -> tuple[list[Column], np.ndarray]:
    """A column for each name, and each row's line. Blank lines are rows of empty cells."""
    if not layout.rows:
        return [Column.of_series(pl.Series([], dtype=pl.String))] * len(layout.names), np.arange(0)
    breaks = None
    if not (columns := _parse_if_few_texts(data, layout)):
        columns = _parse_if_regular(data, layout) or _parse_rewritten(data, layout)
        breaks = _occurrences(columns, r"\r\n?|\n") if layout.quote.encode() in data else None
        columns = with_dictionaries(columns, trimmed)
    lines = np.arange(len(columns[0]), dtype=np.int32) + (layout.lines_before_rows + 1)
    if breaks is not None:
        lines[1:] += breaks.cumsum()[:-1]
    return (with_dictionaries(columns, _unguarded) if b"'" in data else columns), lines


def _parse_if_few_texts(data: bytes, layout: TableLayout) -> list[Column] | None:
    """If each line is a whole row, with no fault to tell."""
    if b"\\" in data and f"\\{layout.quote}".encode() in data:
        return None
    start = sum(len(line.encode()) for line in islice(lines_of(data), layout.lines_before_rows))
    start += len(BOM_UTF8) * data.startswith(BOM_UTF8, start)  # as polars does
    data = data if data.endswith(b"\n") else data + b"\n"
    lines, shape = np.frombuffer(data, np.uint8)[start:], (len(layout.names), data.count(b"\n", start))
    if not 0 < (cell_count := shape[0] * shape[1]) <= len(lines):
        return None
    codes, texts = np.empty(shape, np.int32), np.empty_like(lines)
    starts = np.empty(min(cell_count, FEW_TEXTS), np.uint32)
    slots = np.zeros(2 << (len(starts) - 1).bit_length(), np.uint32)
    if not (end := code_cells(lines, ord(layout.separator), ord(layout.quote), codes, texts, starts, slots)):
        return None
    dictionary = Dictionary.of_texts(str(texts[: end - 1].data, "utf-8").split("\n"))
    return [Column(dictionary, own) for own in codes.astype(code_type(len(dictionary)), copy=False)]


def _cells_of(lines: Iterable[str], layout: TableLayout) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=layout.separator, quotechar=layout.quote, skipinitialspace=True)


def _parse_if_regular(data: bytes, layout: TableLayout) -> list[Column] | None:
    """polars pads a short row and misreads a stray quote without a word, so both are ruled out here."""
    separator, named = layout.separator, len(layout.names)
    width = len(layout.rows[0].cells)
    if layout.quote != '"' or separator == " " or width < named:
        return None
    if b"\r" in data and LONE_RETURN.search(data):
        return None
    if b'"' in data and not _quotes_are_regular(data, separator):
        return None
    try:
        columns = _parse(data, separator, layout.lines_before_rows, _worth_a_dictionary(data, layout, width))
    except (pl.exceptions.ComputeError, pl.exceptions.SchemaError):
        return None
    extra = columns[layout.named :] if width > named else []
    if not all(column.by_row(column.dictionary.empty).all() for column in extra):
        return None
    return None if _may_have_short_rows(data, layout, columns) else columns[:named]


def _may_have_short_rows(data: bytes, layout: TableLayout, columns: list[Column]) -> bool:
    """A row that was padded ends in an empty cell, and leaves the file with too few separators."""
    if len(columns) == 1 or not columns[-1].by_row(columns[-1].dictionary.empty).any():
        return False
    start, gaps, rows = 0, len(columns) - 1, len(columns[0])
    for _ in range(layout.lines_before_rows):
        start = data.index(b"\n", start) + 1
    separators = data.count(layout.separator.encode(), start)
    if b'"' in data:
        return separators - int(_occurrences(columns, re.escape(layout.separator)).sum()) != gaps * rows
    return separators != gaps * rows and separators != gaps * (rows - _count_blank_lines(data, start))


def _quotes_are_regular(data: bytes, separator: str) -> bool:
    mark = rf"\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{mark}\r\n]*)'
    return bool(pl.Series([data]).cast(pl.String).str.contains(rf"\A{cell}(?:(?:{mark}|\r?\n){cell})*\z")[0])


def _count_blank_lines(data: bytes, start: int) -> int:
    return len(re.compile(rb"\n(?=[ \r]*\n|[ \r]+\Z)").findall(data, max(start - 1, 0)))


def _worth_a_dictionary(data: bytes, layout: TableLayout, width: int) -> list[bool]:
    """A guess from the opening rows, on which only speed depends."""
    rows = [row.cells for row in layout.rows if len(row.cells) >= width]
    if not rows or len(data) < ROWS_WORTH_A_DICTIONARY * (width + sum(map(len, rows[-1]))):
        return [True] * width
    return [
        len({cells[position] for cells in rows}) < MAX_DISTINCT_SHARE * len(rows) for position in range(width)
    ]


def _parse(data: bytes, separator: str, skipped: int, coded: list[bool]) -> list[Column]:
    categories = pl.Categories.random()
    categorical = pl.Categorical(categories)
    frame = pl.read_csv(
        data,
        has_header=False,
        separator=separator,
        skip_lines=skipped,
        schema={
            str(position): categorical if is_coded else pl.String for position, is_coded in enumerate(coded)
        },
        empty_string_is_null=False,
        raise_if_empty=False,
    )
    return columns_of_coded(frame, categories, coded)


def _occurrences(columns: list[Column], pattern: str) -> np.ndarray:
    """How often the pattern is found inside each row's cells."""
    dictionaries = {column.dictionary for column in columns}
    found = {each: each.texts.str.count_matches(pattern).to_numpy() for each in dictionaries}
    total = np.zeros(len(columns[0]), dtype=np.int32)
    for column in columns:
        if found[column.dictionary].any():
            total += column.by_row(found[column.dictionary]).astype(np.int32)
    return total


def _unguarded(dictionary: Dictionary) -> Dictionary:
    return Dictionary(all_unguarded(dictionary.texts))


def _parse_rewritten(data: bytes, layout: TableLayout) -> list[Column]:
    """polars is given the lines below the header, with commas, double quotes and a cell for each column."""
    output = io.BytesIO()
    text = io.TextIOWrapper(output, encoding="utf-8", newline="", write_through=True)
    csv.writer(text).writerows(_checked_rows(data, layout))
    data = output.getvalue()
    return _parse(data, ",", 0, _worth_a_dictionary(data, layout, len(layout.names)))


def _checked_rows(data: bytes, layout: TableLayout) -> Iterator[list[str]]:
    width = len(layout.names)
    source: list[str] = []

    def remembered() -> Iterator[str]:
        # With one line more, a quote left open in the last runs on like any other.
        for text in chain(islice(lines_of(data), layout.lines_before_rows, None), [""]):
            source.append(text)
            yield text

    line = layout.lines_before_rows + 1
    closed = _closed_quotes(layout)
    for cells in _cells_of(remembered(), layout):
        if not source[0]:
            return
        if len(source) > 1 and not closed.fullmatch("".join(source)):
            raise MalformedBody(
                f"Line {line:,} opens a quote that is not closed at the end of its cell. Close it, or "
                "remove it."
            )
        if "\\" + layout.quote in source[0] and not closed.fullmatch("".join(source)):
            raise MalformedBody(
                f"Line {line:,} escapes a quote with a backslash. Inside quotes, write a quote twice instead."
            )
        if len(cells) != width:
            cells = _fitted(cells, layout, line, source[0])
        yield cells
        line += len(source)
        source.clear()


def _closed_quotes(layout: TableLayout) -> re.Pattern[str]:
    quote, separator = layout.quote, re.escape(layout.separator)
    cell = rf" *+(?:{quote}(?:[^{quote}]++|{quote}{quote})*+{quote} *+|(?!{quote})[^{separator}\r\n]*+)"
    return re.compile(rf"{cell}(?:{separator}{cell})*+\s*+")


def _fitted(cells: list[str], layout: TableLayout, line: int, text: str) -> list[str]:
    width = len(layout.names)
    if not "".join(cells).strip():
        return [""] * width
    # A value that ran over into an unnamed column has pushed the line's last separator out too.
    if len(cells) >= layout.named and not "".join(cells[layout.named :]).strip():
        return (cells + [""] * width)[:width]
    way_out = (
        f"Put double quotes around a value that holds {quoted(layout.separator)}, or name every column."
        if len(cells) > width
        else "Leave an empty cell for each missing value, or remove the line if it is not a row."
    )
    raise MalformedBody(
        f"Line {line:,} has {len(cells):,} {'cell' if len(cells) == 1 else 'cells'}, but the table has "
        f"{width:,} {'column' if width == 1 else 'columns'}: {quoted(text.strip())}. {way_out}"
    )
