"""Where the table in a CSV file or a sheet starts, and how a CSV is punctuated, by the opening lines."""

import csv
import io
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from beliefd.data.csv.guard import unguarded
from beliefd.data.csv.r_habits import SPACED_HEADER, rows_have_names
from beliefd.errors import InvalidRequest, MalformedBody
from beliefd.model.names import first_repeat, folded, quoted
from beliefd.model.spellings import as_number

# In order of preference, where two fit equally well.
SEPARATORS = "\t;,|"
OPENING_LINES = 40
# Once this many characters are in, a few lines will do.
OPENING_CHARACTERS, MIN_OPENING_LINES = 100_000, 8

csv.field_size_limit(min(sys.maxsize, 2**31 - 1))


class Record(NamedTuple):
    """`line` is where it starts, counting from 1, and `end` is where it ends."""

    cells: list[str]
    # Its cells up to the last that is not empty.
    width: int
    line: int
    end: int

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


@dataclass(frozen=True)
class TableLayout:
    separator: str
    quote: str
    names: list[str]
    titles: list[Record]
    # The opening rows of data.
    rows: list[Record]
    lines_before_rows: int
    # The header's own cells, if there is one.
    header: list[str] | None = None
    # Whether the first column is known to be R's row names. Its name is empty.
    has_row_names: bool = False

    @property
    def named(self) -> int:
        """How many columns there are up to the last that has a name."""
        return _width(self.names)


@dataclass
class Heading:
    """What the request says of the header. `columns` are names to use, and `expected` ones to look for."""

    columns: Sequence[str] | None
    has_header: bool | None
    expected: Collection[str]

    def __post_init__(self) -> None:
        if self.columns and (repeat := first_repeat(self.columns)) is not None:
            raise InvalidRequest(f"The parameter 'columns' lists {quoted(repeat)} twice. Rename one.")
        self.known = set(map(folded, self.columns or self.expected))


def lines_of(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def find_layout(data: bytes, heading: Heading) -> TableLayout:
    opening, known = _opening(data), heading.known
    if opening and SPACED_HEADER.fullmatch(opening[0]):
        return _layout(opening, " ", heading)
    text = "".join(opening)
    separators = [mark for mark in SEPARATORS if mark in text]
    # One mark that the file lacks stands for a file of one column.
    separators += [mark for mark in ",;\t" if mark not in text][:1]
    layouts = [_layout(opening, separators[0], heading)]
    if len(separators) > 2 or _share_fitting(layouts[0]) < 1 or layouts[0].titles:
        layouts += [_layout(opening, separator, heading) for separator in separators[1:]]
    best = max(layouts, key=lambda layout: _fit(layout, known)) if layouts[1:] else layouts[0]
    if best.named == 1 and not heading.columns and not _hits(best.names, known):
        spaced = _layout(opening, " ", heading)
        best = spaced if _hits(spaced.names, known) else best
    if not best.names:
        raise MalformedBody("The file is empty. It needs a line of column names, then a line for each row.")
    return best


def sheet_layout(cells: pl.DataFrame, heading: Heading) -> TableLayout:
    is_filled = cells.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
    rows = is_filled.arg_true().head(OPENING_LINES).to_list()
    if not rows:
        raise MalformedBody("The sheet is empty. It needs a row of column names, then the rows.")
    texts = cells[rows].fill_null("").rows()
    records = [_record(row, at + 1, at + 1) for at, row in zip(rows, texts, strict=True)]
    return _arranged(records, ",", '"', heading)


def _opening(data: bytes) -> list[str]:
    """Blank lines are kept but not counted."""
    opening, size, count = [], 0, 0
    for line in lines_of(data):
        opening.append(line)
        size += len(line)
        count += bool(line.strip(SEPARATORS + " \r\n"))
        if count >= OPENING_LINES or (size >= OPENING_CHARACTERS and count >= MIN_OPENING_LINES):
            break
    return opening


def _layout(opening: list[str], separator: str, heading: Heading) -> TableLayout:
    quote = "'" if _uses_single_quotes(opening, separator) else '"'
    records = _records(opening, separator, quote)
    if not records:
        return TableLayout(separator, quote, [], [], [], 0)
    layout = _arranged(records, separator, quote, heading)
    if layout.header is None or not layout.rows:
        return layout
    line, rows = opening[layout.rows[0].line - 1], [row.cells for row in layout.rows]
    if len(layout.header) == len(layout.names) and rows_have_names(layout.header, rows, separator, line):
        return replace(layout, names=["", *layout.names], header=["", *layout.header], has_row_names=True)
    return replace(layout, has_row_names=opening[layout.lines_before_rows - 1].startswith(f'""{separator}'))


def _arranged(records: list[Record], separator: str, quote: str, heading: Heading) -> TableLayout:
    """The records as titles, a header and rows."""
    columns = heading.columns
    if columns and not heading.has_header:
        start = None if heading.has_header is False else _position_of_names(records, columns)
        if start is None:
            start = next((at for at, record in enumerate(records) if not _is_title(record, len(columns))), 0)
            first = records[start]
            return TableLayout(
                separator, quote, list(columns), records[:start], records[start:], first.line - 1
            )
    else:
        # Names that replace a header's need not be in it, and may well be among the values.
        start = _header_position(records, set() if columns else heading.known)
    header, rows = records[start], records[start + 1 :]
    # Empty names at the end are columns if the rows have cells for them, and otherwise a stray separator.
    lengths = Counter(len(row.cells) for row in rows).most_common(1)
    cells = [unguarded(name) for name in header.cells[: max(header.width, lengths[0][0] if rows else 0)]]
    return TableLayout(separator, quote, list(columns or cells), records[:start], rows, header.end, cells)


def _position_of_names(records: list[Record], columns: Sequence[str]) -> int | None:
    """A line of just these names, with nothing above it but titles."""
    for at, record in enumerate(records):
        if list(map(folded, record.cells[: record.width])) == list(map(folded, columns)):
            return at
        if not _is_sparse(record, len(columns)):
            break
    return None


def _records(opening: list[str], separator: str, quote: str) -> list[Record]:
    reader = csv.reader(opening, delimiter=separator, quotechar=quote, skipinitialspace=True)
    records, end = [], 0
    for cells in reader:
        if (record := _record(cells, end + 1, reader.line_num)).width:
            records.append(record)
        end = reader.line_num
    return records


def _record(cells: Sequence[str], line: int, end: int) -> Record:
    trimmed = list(map(str.strip, cells))
    return Record(trimmed, _width(trimmed), line, end)


def _width(cells: list[str]) -> int:
    width = len(cells)
    while width and not cells[width - 1]:
        width -= 1
    return width


def _uses_single_quotes(opening: list[str], separator: str) -> bool:
    if "'" not in "".join(opening):
        return False
    cells = [cell.strip() for line in opening[1:] or opening for cell in line.split(separator)]
    words = [cell for cell in cells if cell not in ("", "?") and as_number(cell) is None]
    opened = sum(word.startswith("'") and unguarded(word) == word for word in words)
    closed = sum(word.endswith("'") for word in words)
    return not any(word.startswith('"') for word in words) and 2 * min(opened, closed) > len(words)


def _is_title(record: Record, width: int) -> bool:
    return len(record.cells) < width and _is_sparse(record, width)


def _is_sparse(record: Record, width: int) -> bool:
    return record.filled == 1 or 2 * record.filled <= width


def _header_position(records: list[Record], known: set[str]) -> int:
    """The first line that is full enough to be a header, and that has a known name if any such line has."""
    widths = Counter([record.width for record in records])
    usual = max(widths, key=lambda width: (widths[width], width))

    def is_full(record: Record) -> bool:
        # A data frame's index is written with no name above it.
        return 2 * (record.filled + (not record.cells[0])) > usual and record.width >= usual - 1

    named = None
    for at, record in enumerate(records):
        if _hits(record.cells, known):
            if is_full(record):
                return at
            named = at if named is None else named
    return next((at for at, record in enumerate(records) if is_full(record)), 0) if named is None else named


def _hits(cells: Sequence[str], known: set[str]) -> int:
    return len(known.intersection(map(folded, map(unguarded, cells)))) if known else 0


def _share_fitting(layout: TableLayout) -> float:
    width, named = len(layout.names), layout.named
    fitting = sum(row.width <= width and named <= len(row.cells) for row in layout.rows)
    return fitting / len(layout.rows) if layout.rows else 1.0


def _fit(layout: TableLayout, known: set[str]) -> tuple[float, ...]:
    width, share = layout.named, _share_fitting(layout)
    return _hits(layout.names, known), width > 1 and share >= 0.5, share, -len(layout.titles), width
