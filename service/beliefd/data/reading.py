"""The one way in for rows: any format that holds a table, to a Table."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from beliefd.budget import BytesPer, Part, hold
from beliefd.data.arff import read_arff
from beliefd.data.csv.layout import Heading, sheet_layout
from beliefd.data.csv.reading import blank_rows, check_header, named_columns, read_csv, tidy_table
from beliefd.data.frames import columns_of
from beliefd.data.json_lines import read_json_lines
from beliefd.data.json_rows import table_of_rows
from beliefd.data.odd_rows import check_first_row_is_data
from beliefd.data.options import Given, TableOptions, refuse_others, split_names
from beliefd.data.packed import parquet, workbook
from beliefd.data.packed.child import read_in_child
from beliefd.data.sniffing import TABLE_FORMATS, is_one_json_row, sniff
from beliefd.data.table import Table
from beliefd.data.text import CURL_HINT
from beliefd.errors import InvalidRequest, MalformedBody
from beliefd.model.names import first_repeat, folded, quoted
from beliefd.model.variable import Variable

# Each format of rows, and the options that bear on reading it.
ROW_FORMATS = {
    "json": ("encoding",),
    "csv": ("encoding", "columns", "header", "decimal"),
    "xlsx": ("sheet", "columns", "header", "decimal"),
    "parquet": ("decimal",),
    "jsonl": ("encoding", "decimal"),
    "arff": ("encoding",),
}


def format_of(data: bytes, given: Given, body_fields: Collection[str]) -> str:
    """As `sniff`, for a body that is rows or else a JSON object with some of the `body_fields`."""
    if "format" in given:
        return given["format"]
    return (
        "jsonl" if is_one_json_row(data, body_fields) else sniff(data, is_text="encoding" in given) or "csv"
    )


def check_options(given: Given, known: Iterable[str], format_name: str) -> None:
    """Of the options `known` to a route, refuses any that is only for other formats."""
    own = {*ROW_FORMATS[format_name], *(["totals"] if format_name in TABLE_FORMATS else [])}
    for_others = {"totals", *chain.from_iterable(ROW_FORMATS.values())} - own
    refuse_others(given, set(known) - for_others, f"a body in {format_name.upper()}")


def read_table(
    content: Any,
    format_name: str,
    options: TableOptions,
    expected: Collection[str] = (),
    *,
    unread: Collection[str] = (),
    variables: Sequence[Variable] = (),
    keeps_empty_records: bool = False,
) -> Table:
    """`content` is a file's bytes or, for "json", a document's list of rows.

    `expected` and `unread` columns help to find the header, and `variables` to tell it from data. Nothing is
    learned from the `unread` ones, so they may hold anything.
    """
    if format_name == "json":
        return table_of_rows(content, options.limits, variables)
    hold(Part.INPUT, BytesPer.FILE_BYTE_AS.get(format_name, BytesPer.FILE_BYTE) * len(content))
    if format_name == "arff":
        return read_arff(options.decoded(content), options.limits)
    if format_name in ("parquet", "jsonl"):
        table = _records(content, format_name, options, {folded(name) for name in unread})
        keeps_empty = keeps_empty_records or options.keeps_gaps
        return table if keeps_empty else table.without(blank_rows(list(table.columns.values())))
    columns, expected = split_names(options.columns) or None, [*expected, *unread]
    if options.header is False and not columns:
        raise InvalidRequest("With header=false, list the columns' names with columns=a,b,c.")
    read = _sheet if format_name == "xlsx" else read_csv
    table = read(content, options, Heading(columns, options.header, expected))
    if table.is_headless and options.header is None:
        check_first_row_is_data(table, variables)
    return table


def no_rows_hint(format_name: str) -> str:
    return f" {CURL_HINT}" if format_name in ("csv", "arff") else ""


def _hold(unpacked_bytes: int) -> None:
    hold(Part.INPUT, BytesPer.FILE_BYTE * unpacked_bytes)


def _sheet(data: bytes, options: TableOptions, heading: Heading) -> Table:
    sheet = read_in_child(
        workbook.read_sheet, workbook.WHAT, options.limits, data, options.sheet, options.decimal, count=_hold
    )
    # Empty columns on the left count, as they do in the sheet's CSV, when one is named for its position.
    margin = 0 if heading.columns else sheet.first_column
    layout = sheet_layout(sheet.cells, heading)
    check_header(layout, "row")
    cells, width = columns_of(sheet.cells[layout.lines_before_rows :]), len(layout.names)
    lines = np.arange(layout.lines_before_rows, sheet.cells.height) + 1
    if heading.columns and (len(cells) < width or not all(each.missing.all() for each in cells[width:])):
        raise InvalidRequest(f"The sheet has {len(cells):,} columns, but columns= names {width:,}.")
    gaps = blank_rows(cells[:width]) if options.keeps_gaps else []
    table, blank_lines = tidy_table(
        layout, cells[:width], lines, "row", options.decimal, heading, margin, gaps
    )
    table.warnings[:0] = sheet.warnings
    return replace(table, hollow_line=next(iter(blank_lines), None))


def _records(data: bytes, format_name: str, options: TableOptions, unread: set[str]) -> Table:
    decimal = options.decimal
    if format_name == "jsonl":
        names, frame, lines = read_json_lines(options.decoded(data), decimal, unread, options.limits)
    else:
        names, frame = read_in_child(
            parquet.read_parquet, parquet.WHAT, options.limits, data, decimal, unread, count=_hold
        )
        lines = np.arange(frame.height) + 1
    names = [name.strip() for name in names]
    if (repeat := first_repeat(filter(None, names))) is not None:
        raise MalformedBody(f"The file names two columns {quoted(repeat)}. Rename one.")
    if not (columns := named_columns(names, columns_of(frame))):
        raise MalformedBody("The file has no columns.")
    return Table(columns, lines, "line" if format_name == "jsonl" else "row", decimal=decimal)
