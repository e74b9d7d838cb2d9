"""Weka's ARFF: declared attributes, then dense or sparse rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from service.errors import InvalidModel, MalformedBody, UnsupportedModel
from service.formats.classifier.settings import checked_states
from service.formats.reading import CURL_HINT
from service.learning.settings import Declaration
from service.limits import Limits
from service.model.names import first_repeat, quoted
from service.model.probabilities import check_cell_count
from service.tables.column import pooled
from service.tables.table import Table

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
BEFORE_COMMENT = re.compile(rf"(?:{QUOTED}|(?<=[^\s,{{])%|[^%])*+")
ATTRIBUTE = re.compile(rf"@attribute\s++({QUOTED}|[^\s{{]++)\s*+(.+)", re.IGNORECASE)
CELL = re.compile(rf"""\s*+({QUOTED}|(?!['"])[^,]*+)\s*+(?:,|\Z)""")
SPARSE_CELL = re.compile(rf"""\s*+([0-9]{{1,9}})\s++({QUOTED}|(?!['"])[^,]++)\s*+(?:,|\Z)""")
SPACED_CELL = re.compile(rf"{QUOTED}|\S+")
WEIGHT = re.compile(r",\s*+\{\s*+([^{},]*+)\}\Z")
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}

Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class Arff:
    declarations: dict[str, Declaration]
    table: Table


def parse_arff(text: str, limits: Limits) -> Arff:
    lines = _lines(text)
    declarations = _header(lines)
    # What a sparse row leaves out is 0, which for a nominal attribute is its first value.
    zeros = [each.states[0] if each.states else "0" if each.type else "" for each in declarations.values()]
    rows, numbers = [], []
    for number, line in lines:
        if line.endswith("}"):
            line = _without_weight(line, number)
        rows.append(
            _sparse(line, zeros, number) if line.startswith("{") else _dense(line, len(zeros), number)
        )
        numbers.append(number)
        check_cell_count(len(rows) * len(zeros), "The table of rows", limits)
    columns = pooled(zip(*rows, strict=True) if rows else [()] * len(zeros))
    table = Table(dict(zip(declarations, columns, strict=True)), np.array(numbers, dtype=np.int32), "line")
    return Arff(declarations, table)


def _lines(text: str) -> Lines:
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), start=1):
        if "%" in line and (kept := BEFORE_COMMENT.match(line)):
            line = kept[0]
        if line := line.strip():
            yield number, line


def _header(lines: Lines) -> dict[str, Declaration]:
    attributes: list[tuple[str, Declaration]] = []
    for number, line in lines:
        if line.lower() == "@data":
            if not attributes:
                raise InvalidModel("The ARFF file declares no @attribute before @data.")
            if (repeat := first_repeat(name for name, _ in attributes)) is not None:
                raise InvalidModel(f"Two attributes are named {quoted(repeat)}. Rename one.", variable=repeat)
            return dict(attributes)
        if line.lower().startswith("@relation"):
            continue
        if not (match := ATTRIBUTE.fullmatch(line)) or not (name := _unquoted(match[1]).strip()):
            raise MalformedBody(
                f"Line {number:,} should be @attribute NAME TYPE or @data, but is {quoted(line)}."
            )
        kind = match[2]
        while kind.startswith("{") and not kind.endswith("}"):
            if (more := next(lines, (0, "@"))[1]).startswith("@"):
                raise MalformedBody(f"Line {number:,} opens a list of values that has no closing brace.")
            kind += more if kind.endswith((",", "{")) or more.startswith((",", "}")) else f",{more}"
        attributes.append((name, _declaration(name, kind, number)))
    raise MalformedBody(f"The ARFF file has no @data line, so it has no rows. {CURL_HINT}")


def _declaration(name: str, kind: str, number: int) -> Declaration:
    place = f"Attribute {quoted(name)} in line {number:,}"
    if kind.startswith("{"):
        inside = kind[1:-1].strip()
        cells = _cells(inside, number) if "," in inside else list(map(_unquoted, SPACED_CELL.findall(inside)))
        return Declaration(
            "categorical", checked_states([cell for cell in cells if cell not in ("", "?")], place)
        )
    match re.split(r"[\s\[(]", kind.lower())[0]:
        case "numeric" | "real" | "integer":
            return Declaration("numeric")
        case "string" | "date":
            return Declaration()
    raise UnsupportedModel(
        f"{place} has the type {quoted(kind)}. The types that can be learned from are numeric, real, "
        "integer, string, date and a list of values in braces."
    )


def _unquoted(cell: str) -> str:
    if not cell.startswith(("'", '"')):
        return cell.strip()
    text = cell[1:-1]
    return re.sub(r"\\(.)", lambda match: ESCAPES.get(match[1], match[1]), text) if "\\" in text else text


def _matches(pattern: re.Pattern[str], line: str, number: int) -> Iterator[re.Match[str]]:
    position = 0
    while position < len(line):
        if not (match := pattern.match(line, position)):
            raise MalformedBody(
                f"Line {number:,} cannot be read from {quoted(line[position:])}. Check its quotes and commas."
            )
        yield match
        position = match.end()


def _cells(line: str, number: int) -> list[str]:
    if "'" not in line and '"' not in line:
        return line.removesuffix(",").split(",")
    return [_unquoted(match[1]) for match in _matches(CELL, line, number)]


def _dense(line: str, width: int, number: int) -> list[str]:
    is_spaced = "," not in line and width > 1
    cells = list(map(_unquoted, SPACED_CELL.findall(line))) if is_spaced else _cells(line, number)
    if len(cells) == width - 1 and line.endswith(","):
        cells.append("")
    if len(cells) != width:
        raise MalformedBody(
            f"Line {number:,} has {len(cells):,} values, but there are {width:,} attributes: {quoted(line)}. "
            "Write ? for a missing value, and put quotes around one that holds a comma."
        )
    return cells


def _sparse(line: str, zeros: list[str], number: int) -> list[str]:
    if not line.endswith("}"):
        raise MalformedBody(f"Line {number:,} opens a sparse row that has no closing brace.")
    cells, seen = zeros.copy(), set()
    for match in _matches(SPARSE_CELL, line[1:-1].strip(), number):
        if (position := int(match[1])) >= len(cells) or position in seen:
            raise MalformedBody(
                f"Line {number:,} has a value for attribute {position:,}. Each may have one, and they are "
                f"numbered from 0 to {len(cells) - 1:,}."
            )
        cells[position] = _unquoted(match[2])
        seen.add(position)
    return cells


def _without_weight(line: str, number: int) -> str:
    if not (match := WEIGHT.search(line)):
        return line
    if not re.fullmatch(r"1(?:\.0*)?", match[1].strip()):
        raise UnsupportedModel(
            f"Line {number:,} has the weight {quoted(match[1])}, but every row counts once. Remove the "
            "weights, or repeat rows."
        )
    return line[: match.start()].rstrip()
