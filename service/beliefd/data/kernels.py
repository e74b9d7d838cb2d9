"""Compiled loops over a column's codes, and over JSON text."""

import numpy as np
from numpy.typing import NDArray

from beliefd.jit import entry_point

# Positions in a list of texts. Among a column's values, -1 is a missing one.
Codes = NDArray[np.signedinteger]
CODE_TYPES = (np.int8, np.int16, np.int32)

_UNSEEN = -2
_QUOTE, _BACKSLASH, _COLON, _COMMA, _OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT = b'"\\:,[]{}'


def code_type(count: int) -> np.dtype:
    """The narrowest that has a code for this many texts, since a large table's time goes on memory."""
    return np.min_scalar_type(-count - 1)


@entry_point
def renumbered(codes: Codes, is_missing: NDArray[np.bool_]) -> tuple[Codes, Codes]:
    """The codes that occur, in order of first appearance, and each row's position among them, or -1."""
    positions, used = np.empty(len(is_missing), np.int32), np.empty(len(is_missing), np.int32)
    for code in range(len(is_missing)):
        positions[code] = -1 if is_missing[code] else _UNSEEN
    by_row, count = np.empty_like(codes), 0
    for row in range(len(codes)):
        code = codes[row]
        if positions[code] == _UNSEEN:
            positions[code], used[count] = count, code
            count += 1
        by_row[row] = positions[code]
    return used[:count], by_row


@entry_point
def fill_column(cells: NDArray[np.uint64], column: int, words: NDArray[np.uint64], codes: Codes) -> None:
    """The code -1 takes the last word."""
    for row in range(len(codes)):
        cells[row, column] = words[codes[row]]


@entry_point
def join_cells(
    text: NDArray[np.uint8], starts: NDArray[np.uint64], cells: Codes, output: NDArray[np.uint8]
) -> np.uint64:
    """Copies these cells' stretches of `text` to `output`, one after another, and says where they end."""
    end = np.uint64(0)
    for cell in cells:
        for place in range(starts[cell], starts[cell + 1]):
            output[end] = text[place]
            end += np.uint64(1)
    return end


@entry_point
def scan_json(
    text: NDArray[np.uint8], piece: int, cuts: NDArray[np.int64]
) -> tuple[int, int, int, int, int, int]:
    """Walks the list or object that opens `text`, and notes commas that cut it into pieces of that size.

    A member longer than a piece gets one to itself. The last cut is the closing bracket, if there is one.
    Gives the number of cuts and of members, then of the commas, lists, objects and string values within.
    """
    cut_count = members = commas = lists = objects = strings = 0
    depth = last_cut = last_comma = place = 0
    while place < len(text):
        byte = text[place]
        if byte == _QUOTE:
            strings += 1
            place += 1
            while place < len(text) and text[place] != _QUOTE:
                place += 2 if text[place] == _BACKSLASH else 1
        elif byte == _COLON:
            strings -= 1
        elif byte in (_OPEN_LIST, _OPEN_OBJECT):
            depth += 1
            lists += byte == _OPEN_LIST
            objects += byte == _OPEN_OBJECT
        elif byte in (_COMMA, _CLOSE_LIST, _CLOSE_OBJECT):
            if depth == 1:
                members += 1
                if place - last_comma > piece and last_comma > last_cut:
                    cuts[cut_count] = last_comma
                    cut_count += 1
                if place - last_cut > piece or byte != _COMMA:
                    cuts[cut_count] = last_cut = place
                    cut_count += 1
                last_comma = place
            commas += byte == _COMMA
            depth -= byte != _COMMA
            if depth == 0:
                break
        place += 1
    return cut_count, members, commas, lists, objects, strings


def warm_up() -> None:
    scan_json(np.frombuffer(b"", np.uint8), 1, np.empty(0, np.int64))
    for each in CODE_TYPES:
        renumbered(np.zeros(1, each), np.zeros(1, np.bool_))
        fill_column(np.empty((0, 0), np.uint64), 0, np.empty(0, np.uint64), np.empty(0, each))
    join_cells(
        np.frombuffer(b"", np.uint8), np.empty(0, np.uint64), np.empty(0, np.int64), np.empty(0, np.uint8)
    )
