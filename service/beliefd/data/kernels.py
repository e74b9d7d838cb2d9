"""Compiled loops over a column's codes, and over CSV and JSON text."""

import numpy as np
from numpy.typing import NDArray

from beliefd.jit import bare_entry_point, entry_point, inlined, int64

# Positions in a list of texts. Among a column's values, -1 is a missing one.
Codes = NDArray[np.signedinteger]
CODE_TYPES = (np.int8, np.int16, np.int32)

_UNSEEN = -2
_QUOTE, _BACKSLASH, _COLON, _COMMA, _OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT = b'"\\:,[]{}'
_SPACE, _RETURN, _NEWLINE = b" \r\n"
# Texts that crowd one place of a hash table could make it take time in the square of their number.
_MOST_PROBES = 100
# Of the different texts together, which then become Python's strings.
_MOST_TEXT_BYTES = 1 << 22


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


@inlined
def _is_same(texts: NDArray[np.uint8], earlier: np.uint64, start: np.uint64) -> bool:
    """Each text ends with a newline."""
    while texts[earlier] == texts[start]:
        if texts[start] == _NEWLINE:
            return True
        earlier, start = earlier + np.uint64(1), start + np.uint64(1)
    return False


@bare_entry_point
def code_cells(
    lines: NDArray[np.uint8],
    separator: int,
    quote: int,
    codes: NDArray[np.int32],
    texts: NDArray[np.uint8],
    starts: NDArray[np.uint32],
    slots: NDArray[np.uint32],
) -> int:
    """Fills `codes[column, row]` from CSV that ends with a newline, and `texts` with a line for each code.

    Gives the length of those, or 0 unless each line is a whole row and the texts are few and short.
    `slots` is a hash table of the codes plus one. It starts as zeros, and its length is a power of two.
    """
    one, count, mask = np.uint64(1), 0, np.uint64(len(slots) - 1)
    place = kept = np.uint64(0)
    for row in range(codes.shape[1]):
        for column in range(len(codes)):
            while lines[place] == _SPACE:
                place += one
            end, key = kept, np.uint64(0)
            if lines[place] == quote:
                while True:
                    place += one
                    if lines[place] in (_NEWLINE, _RETURN):
                        return 0
                    if lines[place] == quote:
                        place += one
                        if lines[place] != quote:
                            break
                    texts[end], end, key = lines[place], end + one, key * np.uint64(257) + lines[place]
            else:
                while lines[place] != separator and lines[place] != _NEWLINE and lines[place] != _RETURN:
                    texts[end], end, key = lines[place], end + one, key * np.uint64(257) + lines[place]
                    place += one
            is_last = column == len(codes) - 1
            if is_last and lines[place] == _RETURN:
                place += one
            if lines[place] != (_NEWLINE if is_last else separator):
                return 0
            texts[end], place = _NEWLINE, place + one
            # Fibonacci hashing.
            slot, probes = (key * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)) & mask, 0
            while slots[slot] and not _is_same(texts, np.uint64(starts[slots[slot] - one]), kept):
                slot, probes = (slot + one) & mask, probes + 1
                if probes > _MOST_PROBES:
                    return 0
            if not slots[slot]:
                if count == len(starts) or end > _MOST_TEXT_BYTES:
                    return 0
                starts[count], slots[slot], kept, count = kept, count + 1, end + one, count + 1
            codes[column, row] = slots[slot] - 1
    return int64(kept)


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
    text, places = np.frombuffer(b"", np.uint8), np.empty(0, np.uint32)
    code_cells(text, 0, 0, np.empty((0, 0), np.int32), text.copy(), places, places)
    for each in CODE_TYPES:
        renumbered(np.zeros(1, each), np.zeros(1, np.bool_))
        fill_column(np.empty((0, 0), np.uint64), 0, np.empty(0, np.uint64), np.empty(0, each))
    join_cells(
        np.frombuffer(b"", np.uint8), np.empty(0, np.uint64), np.empty(0, np.int64), np.empty(0, np.uint8)
    )
