"""What a JSON text holds, found without parsing it: its size as objects, and where it can be cut.

A parser keeps the interpreter's lock from the first byte to the last. The scan lets go of it, and so does
parsing a piece at a time, so a large body holds up no other request.
"""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from beliefd.budget import BytesPer
from beliefd.caller import check_caller
from beliefd.data.kernels import scan_json

PIECE_BYTES = 1 << 18
# Each level is another scan, so what is nested deeper is parsed in one piece.
DEEPEST_CUT = 8
BLANKS = rb"[ \t\r\n]*+"
OPENING = re.compile(BLANKS + rb"[\[{]")
KEY = re.compile(BLANKS + rb'("(?:[^"\\]++|\\.)*+")' + BLANKS + rb":")
ONLY_BLANKS = re.compile(BLANKS)


class CannotBeCut(Exception):
    """The text is at fault, and only reading it whole can say where."""


class Outline:
    """Of the list or object that opens `text`."""

    def __init__(self, text: memoryview, start: int) -> None:
        self._text = text = text[start:]
        cuts = np.empty(2 * len(text) // PIECE_BYTES + 2, np.int64)
        count, self.length, commas, lists, objects, strings = scan_json(
            np.frombuffer(text, np.uint8), PIECE_BYTES, cuts
        )
        self._cuts: list[int] = [0, *cuts[:count].tolist()]
        self.is_object = text[:1] == b"{"
        self.parsed_bytes = (
            BytesPer.JSON_VALUE * commas
            + BytesPer.JSON_LIST * lists
            + BytesPer.JSON_OBJECT * objects
            + BytesPer.JSON_STRING * max(strings, 0)
            + BytesPer.JSON_BYTE * len(text)
        )

    @classmethod
    def of(cls, text: bytes | memoryview) -> "Outline | None":
        opening = OPENING.match(text)
        return cls(memoryview(text), opening.end() - 1) if opening else None

    def long_list(self, key: str) -> "Outline | None":
        """The list under this key of an object, if it is longer than a piece."""
        for piece in self._pieces() if self.is_object else ():
            if (found := KEY.match(piece)) and found[1] == f'"{key}"'.encode():
                inner = Outline.of(piece[found.end() :])
                return None if inner is None or inner.is_object else inner
        return None

    def load(self, parse: Callable[[bytes], Any], depth: int = 0) -> Any:
        brackets, end = b"{}" if self.is_object else b"[]", self._cuts[-1]
        if self._text[end] != brackets[1] or not ONLY_BLANKS.fullmatch(self._text, end + 1):
            raise CannotBeCut
        whole: Any = {} if self.is_object else []
        add = whole.update if self.is_object else whole.extend
        for piece in self._pieces():
            check_caller()
            # Only a single member makes a piece so long.
            is_one = len(piece) > 2 * PIECE_BYTES and depth < DEEPEST_CUT
            key = KEY.match(piece) if is_one and self.is_object else None
            value = piece[key.end() :] if key else piece
            if is_one and bool(key) == self.is_object and (inner := Outline.of(value)):
                member = inner.load(parse, depth + 1)
                add({parse(key[1]): member} if key else [member])
            else:
                add(parse(b"".join([brackets[:1], piece, brackets[1:]])))
        if len(whole) != self.length:  # a key in two pieces, or a comma too many
            raise CannotBeCut
        return whole

    def _pieces(self) -> Iterator[memoryview]:
        return (self._text[start + 1 : end] for start, end in pairwise(self._cuts))
