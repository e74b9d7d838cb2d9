"""Where a CSV file's table starts and how it is punctuated, judged from its opening lines."""

import csv
import io
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from service.errors import MalformedBody
from service.formats.table.guard import unguarded
from service.model.names import folded
from service.model.variable import as_number

# In order of preference, where two fit equally well.
SEPARATORS = "\t;,|"
OPENING_LINES = 40
# Once this many characters are in, a few lines will do.
OPENING_CHARACTERS, FEWEST_OPENING_LINES = 100_000, 8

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
class Layout:
    separator: str
    quote: str
    names: list[str]
    titles: list[Record]
    # The opening rows of data.
    rows: list[Record]
    lines_before_rows: int


def lines_of(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def find_layout(data: bytes, columns: Sequence[str] | None, expected: Collection[str]) -> Layout:
    opening = _opening(data)
    known = {folded(name) for name in columns or expected}
    text = "".join(opening)
    separators = [mark for mark in SEPARATORS if mark in text]
    # One mark that the file lacks stands for a file of one column.
    separators += [mark for mark in ",;\t" if mark not in text][:1]
    layouts = [_layout(opening, separators[0], columns, known)]
    if len(separators) > 2 or _share_fitting(layouts[0]) < 1 or layouts[0].titles:
        layouts += [_layout(opening, separator, columns, known) for separator in separators[1:]]
    best = max(layouts, key=lambda layout: _fit(layout, known)) if layouts[1:] else layouts[0]
    if len(best.names) == 1 and not columns and not _hits(best.names, known):
        spaced = _layout(opening, " ", columns, known)
        best = spaced if _hits(spaced.names, known) else best
    if not best.names:
        raise MalformedBody("The file is empty. It needs a line of column names, then a line for each row.")
    return best


def _opening(data: bytes) -> list[str]:
    """Blank lines are kept but not counted."""
    opening, size, count = [], 0, 0
    for line in lines_of(data):
        opening.append(line)
        size += len(line)
        count += bool(line.strip(SEPARATORS + " \r\n"))
        if count >= OPENING_LINES or (size >= OPENING_CHARACTERS and count >= FEWEST_OPENING_LINES):
            break
    return opening


def _layout(opening: list[str], separator: str, columns: Sequence[str] | None, known: set[str]) -> Layout:
    quote = "'" if _uses_single_quotes(opening, separator) else '"'
    records = _records(opening, separator, quote)
    if not records:
        return Layout(separator, quote, [], [], [], 0)
    if columns:
        start = next((at for at, record in enumerate(records) if not _is_title(record, len(columns))), 0)
        first = records[start]
        if list(map(folded, first.cells[: first.width])) == list(map(folded, columns)):
            return Layout(separator, quote, list(columns), records[:start], records[start + 1 :], first.end)
        return Layout(separator, quote, list(columns), records[:start], records[start:], first.line - 1)
    start = _header_position(records, known)
    header = records[start]
    names = [unguarded(name) for name in header.cells[: header.width]]
    return Layout(separator, quote, names, records[:start], records[start + 1 :], header.end)


def _records(opening: list[str], separator: str, quote: str) -> list[Record]:
    reader = csv.reader(opening, delimiter=separator, quotechar=quote, skipinitialspace=True)
    records, end = [], 0
    for cells in reader:
        trimmed, width = list(map(str.strip, cells)), len(cells)
        while width and not trimmed[width - 1]:
            width -= 1
        if width:
            records.append(Record(trimmed, width, end + 1, reader.line_num))
        end = reader.line_num
    return records


def _uses_single_quotes(opening: list[str], separator: str) -> bool:
    if "'" not in "".join(opening):
        return False
    cells = [cell.strip() for line in opening[1:] or opening for cell in line.split(separator)]
    words = [cell for cell in cells if cell not in ("", "?") and as_number(cell) is None]
    opened = sum(word.startswith("'") and unguarded(word) == word for word in words)
    closed = sum(word.endswith("'") for word in words)
    return not any(word.startswith('"') for word in words) and 2 * min(opened, closed) > len(words)


def _is_title(record: Record, width: int) -> bool:
    return len(record.cells) < width and (record.filled == 1 or 2 * record.filled <= width)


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


def _share_fitting(layout: Layout) -> float:
    width = len(layout.names)
    fitting = sum(row.width <= width <= len(row.cells) for row in layout.rows)
    return fitting / len(layout.rows) if layout.rows else 1.0


def _fit(layout: Layout, known: set[str]) -> tuple[float, ...]:
    width, share = len(layout.names), _share_fitting(layout)
    return _hits(layout.names, known), width > 1 and share >= 0.5, share, -len(layout.titles), width
