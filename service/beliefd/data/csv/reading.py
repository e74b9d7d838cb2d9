"""CSV as people save it, to a table. A sheet's cells are tidied in the same way."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from beliefd.data.column import Column
from beliefd.data.csv.layout import Heading, TableLayout, find_layout, lines_of
from beliefd.data.csv.parsing import parse_rows
from beliefd.data.csv.r_habits import NA_MARK, with_missing_marked
from beliefd.data.options import TableOptions
from beliefd.data.table import Table
from beliefd.data.text import CURL_HINT
from beliefd.errors import AmbiguousInput, MalformedBody
from beliefd.model.names import first_repeat, folded, quoted

MAX_COLUMNS = 200_000
ROWS_FOR_EACH_HEADER = 4
SHORTEST_RULE = 3
RULE = re.compile(r":?-+:?|=+")
ROW_NAMES_LEFT_OUT = "The first column has no name and only names or numbers the rows, so it was left out."


def read_csv(data: bytes, options: TableOptions, heading: Heading) -> Table:
    if options.encoding is not None or not data.isascii():
        data = options.decoded(data).encode()
    layout = find_layout(data, heading)
    _check_is_csv(layout)
    check_header(layout, "line")
    start = sum(len(line.encode()) for line in islice(lines_of(data), layout.lines_before_rows))
    marked = with_missing_marked(data, layout.separator, layout.quote, start)
    cells, lines = parse_rows(marked or data, layout)
    gaps = _gaps(data, cells, lines) if options.keeps_gaps else []
    table, blank_lines = tidy_table(layout, cells, lines, "line", options.decimal, heading, gaps=gaps)
    if marked:
        table = table.with_text_replaced(NA_MARK, "", table.names)
    return replace(table, hollow_line=_hollow_line(data, blank_lines, table)) if blank_lines else table


def tidy_table(
    layout: TableLayout,
    cells: list[Column],
    lines: np.ndarray,
    unit: str,
    decimal: str | None,
    heading: Heading,
    margin: int = 0,
    gaps: Sequence[int] = (),
) -> tuple[Table, list[int]]:
    """The table without what is no row or no column of it, and the lines of the blank rows among its own.

    `gaps` are blank rows that stay.
    """
    columns, warnings = named_columns(layout.names, cells, margin), _warnings(layout, unit)
    table = Table(
        columns, lines, unit, layout.separator, decimal, warnings, is_headless=layout.header is None
    )
    repeats = _repeated_headers(layout.header or layout.names, cells)
    if repeats:
        warnings.append(
            f"{table.place(repeats[0]).capitalize()} repeats the columns' names, and was skipped."
        )
    blank = sorted(set(blank_rows(cells)).difference(gaps))
    if gaps:
        warnings.append(
            f"{table.place(gaps[0]).capitalize()} is empty, and like any such was taken as a slice with no "
            "readings."
        )
    table = table.without([*blank, *repeats, *([0] if table.height and _opens_with_rule(cells) else ())])
    inner = lines[blank][lines[blank] < table.lines.max(initial=0)].tolist()
    return _without_row_names(table, layout, heading), inner


def _without_row_names(table: Table, layout: TableLayout, heading: Heading) -> Table:
    """As R and pandas write them: a different one in each row, under no name. They stay if asked for."""
    if layout.names[0] or len(table.names) < 2 or table.names[0] in layout.names or not table.height:
        return table
    name, *others = table.names
    values = table.distinct(name)[0]
    if not layout.has_row_names and (len(values) < table.height or not all(map(str.isdecimal, values))):
        return table
    # Files joined end to end repeat R's row numbers, but other values that repeat are a variable's.
    column = table.columns[name]
    steps = np.diff(column.by_row(column.dictionary.plain_numbers))
    if len(values) < table.height and 3 * np.count_nonzero(steps == 1) < 2 * table.height:
        return table
    if name in map(folded, heading.expected):
        return replace(table, has_row_names=True)
    table.warnings.append(ROW_NAMES_LEFT_OUT)
    return replace(table, columns={other: table.columns[other] for other in others})


def _hollow_line(data: bytes, blank_lines: list[int], table: Table) -> int | None:
    # With one column, an empty cell is a blank line. If all lines have one between them, that is spacing.
    if len(table.names) == 1 and table.lines[0] < blank_lines[0]:
        is_spaced = table.height > 2 and (np.diff(table.lines) == 2).all()
        if not is_spaced:
            return blank_lines[0]
    inner = set(blank_lines)
    numbered = enumerate(islice(lines_of(data), max(inner)), start=1)
    return next((number for number, text in numbered if number in inner and text.strip(" \r\n")), None)


def _gaps(data: bytes, cells: list[Column], lines: np.ndarray) -> list[int]:
    """The blank rows that stand for slices: bare separators or quotes, and a lone column's empty lines."""
    if not (blank := blank_rows(cells)):
        return []
    is_written = np.array(
        [bool(text.strip(" \r\n")) for text in islice(lines_of(data), int(lines[blank[-1]]))]
    )
    is_gap = is_written[lines[blank] - 1]
    # Text mode on Windows doubles the carriage returns, which leaves an empty line after each.
    if len(cells) == 1 and b"\r\r\n" not in data and not is_gap.any():
        filled = np.delete(lines, blank)
        if len(filled) > 2 and (np.diff(filled) == 2).all():
            raise AmbiguousInput(
                "Every other line is empty, which could be spacing or gaps in the series. Remove those "
                "lines, or write ? in each."
            )
        is_gap = lines[blank] < filled.max(initial=0)
    return np.array(blank)[is_gap].tolist()


def _check_is_csv(layout: TableLayout) -> None:
    if any(name.count("\0") >= len(name) // 2 > 0 for name in layout.names):
        raise MalformedBody(
            "The header is full of zero bytes, as in UTF-16 with no byte order mark. Name the encoding with "
            "encoding=utf-16-le or encoding=utf-16-be."
        )
    repeat = first_repeat(filter(None, layout.names))
    if not layout.rows and not layout.titles and (repeat is not None or len(layout.names) > MAX_COLUMNS):
        raise MalformedBody(f"The file is one line, so it has no rows. {CURL_HINT}")


def check_header(layout: TableLayout, unit: str) -> None:
    if len(layout.names) > MAX_COLUMNS:
        raise MalformedBody(f"The file has {len(layout.names):,} columns; the limit is {MAX_COLUMNS:,}.")
    if (repeat := first_repeat(filter(None, layout.names))) is not None:
        raise MalformedBody(
            f"The header in {unit} {layout.lines_before_rows} names two columns {quoted(repeat)}. "
            "Rename one. If the file has no header, list its columns' names with columns=."
        )


def named_columns(names: list[str], cells: list[Column], margin: int = 0) -> dict[str, Column]:
    """A column with no name is left out if it is empty, and otherwise named for its position."""
    columns, taken = {}, set(names)
    for number, (name, column) in enumerate(zip(names, cells, strict=True), start=margin + 1):
        if not name:
            if column.missing.all():
                continue
            name = f"column_{number}"
            while name in taken:
                name += "_"
        columns[name] = column
    return columns


def blank_rows(cells: list[Column]) -> list[int]:
    rows = cells[0].by_row(cells[0].dictionary.empty).nonzero()[0]
    for column in cells[1:]:
        if not len(rows):
            break
        rows = rows[column.dictionary.empty[column.codes[rows]]]
    return rows.tolist()


def _opens_with_rule(cells: list[Column]) -> bool:
    """The dashes that Markdown and database shells draw. Single dashes alone may be values."""
    longest = 0
    for column in cells:
        if (text := column[0]) and not RULE.fullmatch(text):
            return False
        longest = max(longest, len(text))
    return longest >= SHORTEST_RULE


def _repeated_headers(names: list[str], cells: list[Column]) -> list[int]:
    """As joining files end to end leaves them. Names that also occur apart, or often, are values."""
    pairs = list(zip(names, cells, strict=False))
    while pairs and not pairs[-1][0]:
        pairs.pop()
    if len(pairs) <= 1:
        return []
    rows: list[int] = []
    for name, column in reversed(pairs):
        is_name = column.dictionary.equal_to(name) | column.dictionary.equal_to("\ufeff" + name)
        found = np.flatnonzero(column.by_row(is_name)).tolist() if is_name.any() else []
        if not found or (name and rows and found != rows):
            return []
        rows = rows or found
    return rows if len(rows) * ROWS_FOR_EACH_HEADER <= len(cells[0]) else []


def _warnings(layout: TableLayout, unit: str) -> list[str]:
    if not layout.titles:
        return []
    first = layout.titles[0]
    opening = quoted(layout.separator.join(first.cells[: first.width]))
    return [f"The text above the table was skipped, from {unit} {first.line}: {opening}."]
