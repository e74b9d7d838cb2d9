"""Weka's ARFF: declared attributes, then dense or sparse rows.

There are two dialects: Weka's, and a looser one for typed files that Weka refuses. In both, a bare `?` is
missing and comes out as an empty text, while a quoted `'?'` is a value, and stays.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from beliefd.data.column import coded_columns
from beliefd.data.declarations import Declaration, checked_states
from beliefd.data.table import Table
from beliefd.data.text import CURL_HINT
from beliefd.errors import InvalidModel, MalformedBody, UnsupportedModel
from beliefd.limits import Limits
from beliefd.model.names import first_repeat, quoted
from beliefd.model.probabilities import check_cell_count
from beliefd.model.spellings import MISSING_MARK

WEIGHT = re.compile(
    r"\{[\s,]*+([+-]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][+-]?+[0-9]++)?+)[\s,]*+\}[\s,]*+\Z"
)
POSITION = re.compile("[0-9]{1,9}")
TYPES = {
    **dict.fromkeys(("numeric", "real", "integer"), Declaration("numeric")),
    **dict.fromkeys(("string", "date"), Declaration()),
}
QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# Weka takes commas, spaces and control codes all alike, and any number of them as one.
GAP = r"[\x00- ,]*+"
WORD = rf"""{QUOTED}|[^\x00- ,'"{{}}]++"""
WORDS = re.compile(WORD)
ONLY_WORDS = re.compile(rf"(?:{GAP}(?:{WORD}))*+{GAP}")
NOT_PLAIN = re.compile(r"""[^\t -~]|['"{}]""")
CELL = re.compile(rf"""\s*+({QUOTED}|(?!['"])[^,]*+)\s*+(?:,|\Z)""")
SPARSE_CELL = re.compile(rf"""\s*+([0-9]{{1,9}})\s++({QUOTED}|(?!['"])[^,]++)\s*+(?:,|\Z)""")
SPACED_CELL = re.compile(rf"{QUOTED}|\S+")
ESCAPE = re.compile(r"\\(?:([0-3][0-7]{2}|[0-7]{1,2})|(.))")
LETTER_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


class Unreadable(Exception):
    """The text goes on from "Line 7"."""


class Dialect(NamedTuple):
    before_comment: re.Pattern[str]
    # Its name, then its type.
    attribute: re.Pattern[str]
    # Given the text and whether it could be a single value. They are still in their quotes.
    split: Callable[[str, bool], list[str]]
    # Each position, then its value.
    split_sparse: Callable[[str], list[str]]
    is_loose: bool


def read_arff(text: str, limits: Limits) -> Table:
    """As Weka reads it, if Weka can. If neither dialect can, the fault is where the better one stopped."""
    lines, faults = text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), []
    for dialect in (WEKA, TYPED):
        reader = _Reader(lines, dialect, limits)
        try:
            return reader.read()
        except Unreadable as fault:
            faults.append((reader.number, str(fault)))
    number, detail = max(reversed(faults), key=lambda fault: fault[0])
    raise MalformedBody(f"Line {number:,} {detail}")


class _Reader:
    def __init__(self, lines: list[str], dialect: Dialect, limits: Limits) -> None:
        self.dialect, self.limits = dialect, limits
        self.number = 0
        self._lines = self._without_comments(lines)

    def read(self) -> Table:
        attributes = self._header()
        # What a sparse row leaves out is 0, which for a nominal attribute is its first value.
        zeros = [zero for _, zero in attributes.values()]
        rows, numbers = [], []
        for line in self._lines:
            if "}" in line:
                line = self._without_weight(line, "row")
            rows.append(self._sparse(line, zeros) if line.startswith("{") else self._dense(line, len(zeros)))
            numbers.append(self.number)
            check_cell_count(len(rows) * len(zeros), "The table of rows", self.limits)
        columns = coded_columns(zip(*rows, strict=True) if rows else [()] * len(zeros))
        table = Table(
            dict(zip(attributes, columns, strict=True)),
            np.array(numbers, dtype=np.int32),
            "line",
            declarations={name: declared for name, (declared, _) in attributes.items()},
        )
        return table.with_question_marks(table.names)

    def _without_comments(self, lines: list[str]) -> Iterator[str]:
        for number, line in enumerate(lines, start=1):
            if "%" in line and (kept := self.dialect.before_comment.match(line)):
                line = kept[0]
            if (line := line.strip()) and (self.dialect.is_loose or line.strip(" \t,")):
                self.number = number
                yield line

    def _header(self) -> dict[str, tuple[Declaration, str]]:
        """Each attribute's declaration, and the value that 0 stands for."""
        attributes: list[tuple[str, tuple[Declaration, str]]] = []
        for line in self._lines:
            if line.lower().rstrip(" \t,") == "@data":
                if not attributes:
                    raise InvalidModel("The ARFF file declares no @attribute before @data.")
                if (repeat := first_repeat(name for name, _ in attributes)) is not None:
                    raise InvalidModel(
                        f"Two attributes are named {quoted(repeat)}. Rename one.", variable=repeat
                    )
                return dict(attributes)
            if line.lower().startswith("@relation"):
                continue
            match = self.dialect.attribute.fullmatch(line)
            if not match or not (name := unquoted(match[1]).strip()):
                raise Unreadable(f"should be @attribute NAME TYPE or @data, but is {quoted(line)}.")
            attributes.append((name, self._declaration(name, match[2].rstrip(" \t,"))))
        raise MalformedBody(f"The ARFF file has no @data line, so it has no rows. {CURL_HINT}")

    def _declaration(self, name: str, kind: str) -> tuple[Declaration, str]:
        place = f"Attribute {quoted(name)} in line {self.number:,}"
        kind = self._without_weight(kind, "attribute").rstrip(" \t,")
        if kind.startswith("{"):
            values = list(map(unquoted, self.dialect.split(self._listed(kind), False)))
            if not self.dialect.is_loose and (repeat := first_repeat(values)) is not None:
                raise Unreadable(f"lists the value {quoted(repeat)} twice.")
            states = checked_states([value for value in values if value.strip()], place)
            return Declaration("categorical", states), values[0]
        if declared := TYPES.get(re.split(r"[\s\[(,]", kind.lower())[0]):
            return declared, "0" if declared.type else ""
        if not self.dialect.is_loose:
            raise Unreadable(f"has the type {quoted(kind)}.")
        raise UnsupportedModel(
            f"{place} has the type {quoted(kind)}. The types that can be learned from are numeric, real, "
            "integer, string, date and a list of values in braces."
        )

    def _listed(self, kind: str) -> str:
        """What stands between the braces, which only in a typed file may be on different lines."""
        first, parts = self.number, [kind]
        while not parts[-1].endswith("}"):
            if not self.dialect.is_loose or (more := next(self._lines, "@")).startswith("@"):
                self.number = first
                raise Unreadable("opens a list of values that has no closing brace.")
            parts.append(
                more if parts[-1].endswith((",", "{")) or more.startswith((",", "}")) else f",{more}"
            )
        return "".join(parts)[1:-1].strip()

    def _dense(self, line: str, width: int) -> list[str]:
        cells = self.dialect.split(line, width == 1)
        if self.dialect.is_loose and len(cells) == width - 1 and line.endswith(","):
            cells.append("")
        if len(cells) != width:
            raise Unreadable(
                f"has {len(cells):,} values, but there are {width:,} attributes: {quoted(line)}. "
                "Write ? for a missing value, and put quotes around one that holds a comma or a space."
            )
        return list(map(value_of, cells)) if "?" in line or "'" in line or '"' in line else cells

    def _sparse(self, line: str, zeros: list[str]) -> list[str]:
        if not (line := line.rstrip(" \t,")).endswith("}"):
            raise Unreadable("opens a sparse row that has no closing brace.")
        tokens = self.dialect.split_sparse(line[1:-1].strip())
        if len(tokens) % 2 or not all(map(POSITION.fullmatch, tokens[::2])):
            raise Unreadable(f"should have a position before each value, but is {quoted(line)}.")
        cells, seen = zeros.copy(), set()
        for position, token in zip(map(int, tokens[::2]), tokens[1::2], strict=True):
            if position >= len(cells) or position in seen:
                raise Unreadable(
                    f"has a value for attribute {position:,}. Each may have one, and they are "
                    f"numbered from 0 to {len(cells) - 1:,}."
                )
            cells[position] = value_of(token)
            seen.add(position)
        return cells

    def _without_weight(self, text: str, owner: str) -> str:
        """A weight is a number in braces, after all else."""
        if (start := text.rfind("{")) < 1 or not (match := WEIGHT.match(text, start)):
            return text
        if float(match[1]) != 1:
            way = ", or put them in an attribute that weight= names" if owner == "row" else ""
            raise UnsupportedModel(
                f"Line {self.number:,} has the weight {quoted(match[1])}, but every {owner} counts once. "
                f"Remove the weights{way}."
            )
        return text[:start].rstrip().removesuffix(",")


def unquoted(token: str) -> str:
    def meaning(escape: re.Match[str]) -> str:
        return chr(int(escape[1], 8)) if escape[1] else LETTER_ESCAPES.get(escape[2], escape[2])

    if not token.startswith(("'", '"')):
        return token.strip()
    return ESCAPE.sub(meaning, token[1:-1]) if "\\" in token else token[1:-1]


def value_of(token: str) -> str:
    return "" if token.strip() == MISSING_MARK else unquoted(token)


def _words(text: str, may_be_one: bool = False) -> list[str]:
    if not NOT_PLAIN.search(text):
        return text.replace(",", " ").split()
    if not ONLY_WORDS.fullmatch(text):
        raise _unreadable(text)
    return WORDS.findall(text)


def _between_commas(text: str, may_be_one: bool) -> list[str]:
    """A bare value may hold spaces and apostrophes, or be empty."""
    if "," not in text and not may_be_one:
        return SPACED_CELL.findall(text)
    if "'" not in text and '"' not in text:
        return text.removesuffix(",").split(",")
    return [match[1] for match in _matches(CELL, text)]


def _sparse_between_commas(text: str) -> list[str]:
    return [token for match in _matches(SPARSE_CELL, text) for token in match.groups()]


def _matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    position = 0
    while position < len(text):
        if not (match := pattern.match(text, position)):
            raise _unreadable(text[position:])
        yield match
        position = match.end()


def _unreadable(text: str) -> Unreadable:
    return Unreadable(f"cannot be read from {quoted(text)}. Check its quotes and commas.")


WEKA = Dialect(
    re.compile(rf"(?:{QUOTED}|[^%])*+"),
    re.compile(rf"@attribute\b{GAP}({WORD}){GAP}([\w{{].*)", re.IGNORECASE),
    _words,
    _words,
    is_loose=False,
)
# A % that ends a word, as in 50%, opens no comment.
TYPED = Dialect(
    re.compile(rf"(?:{QUOTED}|(?<=[^\s,{{])%|[^%])*+"),
    re.compile(rf"@attribute\s++({QUOTED}|[^\s{{]++)\s*+(.+)", re.IGNORECASE),
    _between_commas,
    _sparse_between_commas,
    is_loose=True,
)
