"""The tokenising that BIF, NET, DNE and UAI share: gaps, comments, strings, fields and numbers."""

import math
import re
from dataclasses import dataclass
from typing import Any

from beliefd.errors import InvalidModel, Problem
from beliefd.formats.networks import kernels
from beliefd.formats.reading import ModelOptions, check_name_count
from beliefd.limits import Limits
from beliefd.model.names import quoted
from beliefd.model.probabilities import Floats, check_cell_count

STRING = r'"(?:[^"\\]++|\\.)*+"'
ESCAPES = {"n": "\n", "r": "\r", '"': '"', "\\": "\\"}
# Text copied from a web page has them for spaces. Only inside quotes can they be meant.
NO_BREAK_SPACES = re.compile(r'("(?:[^"\\\n]++|\\.)*+"?)|\xa0++')
NEXT_TOKEN = re.compile(rb'"[^"\n]{0,40}"?|[^\s,;(){}]{1,40}|.', re.DOTALL)


def fault_on(line: int, detail: str, kind: type[Problem] = InvalidModel, **extra: Any) -> Problem:
    return kind(f"Line {line}: {detail}", line=line, **extra)


def read_numbers(
    data: bytes, start: int, mark: int, nested: bool, limits: Limits
) -> tuple[Floats, int, int, int]:
    """As the kernel, but refuses more numbers than a table may have."""
    found = kernels.read_numbers(data, start, mark, nested, limits.table_cells)
    check_cell_count(len(found[0]), "A table", limits)
    return found


class Syntax:
    """Makes patterns for a format whose comments open with `mark`: a slash as in C, or % or #."""

    def __init__(self, mark: str) -> None:
        self._sign, self.mark = mark, ord(mark)
        comment = r"//[^\n]*+|/\*.*?\*/" if mark == "/" else rf"{mark}[^\n]*+"
        lone_mark = r"|/(?![/*])" if mark == "/" else ""
        self._parts = {
            "~": rf"\s*+(?:(?:{comment})\s*+)*+",
            "<string>": STRING,
            "<word>": rf'[^\s"(){{}};=|,:{mark}]++',
            # Strings, comments and a mark that opens no comment: where delimiters do not count.
            "<opaque>": f"(?:{STRING}|{comment}{lone_mark})",
        }
        self.gap = self.pattern("~")
        self._parts["<value>"] = rf'(?:[^;={{}}"{mark}]++|{self._parts["<opaque>"]})*+'
        self.value = self.pattern("<value>")
        self._comments = re.compile(f"({STRING})|{comment}", re.DOTALL)

    def pattern(self, template: str) -> re.Pattern[bytes]:
        """In `template`, ~ stands for spaces and comments, beside <string>, <word>, <opaque> and <value>."""
        for placeholder, part in self._parts.items():
            template = template.replace(placeholder, part)
        return re.compile(template.encode(), re.DOTALL)

    def without_comments(self, text: str) -> str:
        return self._comments.sub(lambda match: match[1] or " ", text) if self._sign in text else text


@dataclass(slots=True)
class Numbers:
    """A list that may have been nested, flattened. `lists` counts the innermost ones."""

    values: Floats
    lists: int
    at: int
    end: int


class Scanner:
    """A position in a file, which is held as UTF-8 with plain line ends."""

    def __init__(self, data: bytes, syntax: Syntax, options: ModelOptions) -> None:
        text = options.decoded(data)
        if "\xa0" in text:
            text = NO_BREAK_SPACES.sub(lambda match: match[1] or " ", text)
        data = text.encode()
        self.data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
        self.syntax = syntax
        self.limits = options.limits
        self.at = 0
        self._kept_bytes = 0

    def take(self, pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
        match = pattern.match(self.data, self.at)
        if match:
            self.at = match.end()
        return match

    def expect(self, pattern: re.Pattern[bytes], expected: str) -> re.Match[bytes]:
        if not (match := pattern.match(self.data, self.at)):
            raise self.error(expected)
        self.at = match.end()
        return match

    def close(self, sign: bytes, expected: str) -> None:
        """Takes the sign that must come right here."""
        if not self.data.startswith(sign, self.at):
            raise self.error(expected)
        self.at += len(sign)

    def is_at_end(self) -> bool:
        self.take(self.syntax.gap)
        return self.at == len(self.data)

    def numbers(self, *, nested: bool = False) -> Numbers:
        """The numbers from here on, with any commas, comments and (if `nested`) parentheses between."""
        start = self.at
        values, self.at, unclosed, lists = read_numbers(
            self.data, start, self.syntax.mark, nested, self.limits
        )
        if unclosed:
            raise self.error("a number or ')'")
        return Numbers(values, lists, start, self.at)

    def numbers_with_marks(self, marks: re.Pattern[bytes]) -> Numbers:
        """A field's nested numbers, with NaN wherever one of `marks` stands for a number."""
        start, raw = self.at, self.expect(self.syntax.value, "a value")[0]
        # The kernel reads no NaN, but it does read a number too large for a float.
        text = marks.sub(b"-1e999", self.syntax.without_comments(raw.decode()).encode())
        values, end, unclosed, lists = read_numbers(text, 0, self.syntax.mark, True, self.limits)
        if unclosed or end < len(text):
            token = NEXT_TOKEN.match(text, end)
            found = quoted(token[0].decode(errors="ignore") if token else ";")
            raise fault_on(self.line_of(start), f"expected a number or ')' in this table, but found {found}.")
        values[values == -math.inf] = math.nan
        return Numbers(values, lists, start, self.at)

    def after_numbers(self, start: int, count: int) -> int:
        """Where the first `count` numbers from `start` on end."""
        return (
            kernels.read_numbers(self.data, start, self.syntax.mark, False, count - 1)[1] if count else start
        )

    def text(self, raw: bytes, *, is_kept: bool = True) -> str:
        """Text that may be cut into names, of which there is at most one to every two bytes."""
        check_name_count((self._kept_bytes + len(raw)) // 2, self.limits)
        self._kept_bytes += is_kept * len(raw)
        return raw.decode()

    def value(self, raw: bytes) -> str:
        """The text without its comments and outer spaces."""
        return self.syntax.without_comments(self.text(raw)).strip()

    def line_of(self, at: int) -> int:
        """The line of the first token from `at` on, or else the last line that holds anything."""
        gap = self.syntax.gap.match(self.data, at)
        return self.data.count(b"\n", 0, min(gap.end() if gap else at, len(self.data.rstrip()))) + 1

    def error(self, expected: str) -> Problem:
        self.take(self.syntax.gap)
        token = NEXT_TOKEN.match(self.data, self.at)
        found = quoted(token[0].decode(errors="ignore")) if token else "the end of the file"
        return fault_on(self.line_of(self.at), f"expected {expected}, but found {found}.")


def unquoted(token: str) -> str:
    """A string's text, or a bare word as it is. A backslash that escapes nothing we know stays."""
    if len(token) < 2 or token[0] != '"' or token[-1] != '"':
        return token
    text = token[1:-1]
    return re.sub(r"\\(.)", lambda match: ESCAPES.get(match[1], match[0]), text) if "\\" in text else text


_TOKENS = re.compile(rf'{STRING}|[^\s"(),]++', re.DOTALL)


def tokens(text: str) -> list[str]:
    """The strings, still quoted, and the bare words in a list."""
    return _TOKENS.findall(text)
