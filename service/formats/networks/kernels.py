"""Compiled loops over the part of a file that can be long: its numbers."""

import numpy as np
from numpy.typing import NDArray

from service.engine.kernels.jit import allocating, entry_point, inlined, int64, kernel
from service.formats.numerals import NO_COMMENTS, Bytes, byte_at, number_at
from service.model.probabilities import Floats

SPACE, NEWLINE, COMMA, SEMICOLON, OPEN, CLOSE, CLOSE_BRACE, QUOTE, SLASH, STAR = b' \n,;()}"/*'
# These bytes never occur in UTF-8, so they can end names.
END_OF_STATE, END_OF_PARENT = 0xFE, 0xFF
MOST_STATES_TRIED = 64


@kernel
def _after_comment(data: Bytes, at: int) -> int:
    """`at` itself if no comment starts there, or it never ends."""
    if data[at] == SLASH and byte_at(data, at + 1) == STAR:
        for end in range(at + 2, len(data) - 1):
            if data[end] == STAR and data[end + 1] == SLASH:
                return end + 2
    elif data[at] != SLASH or byte_at(data, at + 1) == SLASH:
        while at < len(data) and data[at] != NEWLINE:
            at += 1
    return at


@inlined
def _after_gap(data: Bytes, at: int, comment: int) -> int:
    """Skips spaces, commas and the comments that open with the byte `comment`."""
    while True:
        byte = byte_at(data, at)
        if 0 < byte <= SPACE or byte == COMMA:
            at += 1
            continue
        end = _after_comment(data, at) if byte == comment else at
        if end == at:
            return at
        at = end


@entry_point
def read_numbers(text: bytes, at: int, comment: int, nested: bool, most: int) -> tuple[Floats, int, int, int]:
    """Reads until something else comes, or one number past `most`.

    Returns the numbers and where they stop. If they are `nested`, also how many parentheses are
    left open, and how many innermost lists there were.
    """
    data, numbers = np.frombuffer(text, np.uint8), np.empty(32)
    count = depth = lists = int64(0)
    is_innermost = False
    while True:
        count, at = _fill(data, at, comment, numbers[: most + 1], count)
        byte = byte_at(data, at)
        if count > most:
            break
        if count == len(numbers):
            numbers = np.concatenate((numbers, numbers))
        elif nested and (byte == OPEN or (byte == CLOSE and depth > 0)):
            depth += 1 if byte == OPEN else -1
            lists += byte == CLOSE and is_innermost
            is_innermost = byte == OPEN
            at += 1
        else:
            break
    return numbers[:count], at, depth, lists


@kernel
def _fill(data: Bytes, at: int, comment: int, numbers: Floats, count: int) -> tuple[int, int]:
    at = _after_gap(data, at, comment)
    while count < len(numbers):
        value, end = number_at(data, at, comment)
        if end == at:
            break
        numbers[count] = value
        count += 1
        at = _after_gap(data, end, comment)
    return count, at


@entry_point
def read_labelled_rows(text: bytes, at: int, names: bytes, rows: Floats) -> int:
    """Fills `rows` from a BIF block that is nothing but `(state, state) numbers;` once for each row.

    `names` holds each parent's states. Returns where the block ends, or -1 if it is anything else.
    """
    data = np.frombuffer(text, np.uint8)
    starts, firsts = _name_bounds(names)
    slash = int64(SLASH)
    states = np.zeros(len(firsts) - 1, dtype=np.int64)
    seen = np.zeros(len(rows), dtype=np.bool_)
    for _ in range(len(rows)):
        at = _after_gap(data, at, slash)
        if byte_at(data, at) != OPEN:
            return -1
        at, row = at + 1, 0
        for parent in range(len(states)):
            at = _after_gap(data, at, slash)
            count = firsts[parent + 1] - firsts[parent] - 1
            # Rows nearly always come in order, so the last state or the next one matches.
            for _ in range(min(count, MOST_STATES_TRIED)):
                name = firsts[parent] + states[parent]
                end = _after_label(data, at, names, starts[name], starts[name + 1] - 1)
                if end > at:
                    break
                states[parent] = states[parent] + 1 if states[parent] + 1 < count else 0
            else:
                return -1
            at, row = end, row * count + states[parent]
        if byte_at(data, at) != CLOSE or seen[row]:
            return -1
        seen[row] = True
        count, at = _fill(data, at + 1, slash, rows[row], int64(0))
        if count < rows.shape[1] or byte_at(data, at) != SEMICOLON:
            return -1
        at += 1
    at = _after_gap(data, at, slash)
    return at + 1 if byte_at(data, at) == CLOSE_BRACE else -1


@allocating
def _name_bounds(names: bytes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Where each name starts, and which is each parent's first. A parent ends with an empty name."""
    starts, firsts = np.zeros(len(names) + 1, dtype=np.int64), np.zeros(len(names) + 1, dtype=np.int64)
    count = parents = 0
    for at in range(len(names)):
        if names[at] >= END_OF_STATE:
            count += 1
            starts[count] = at + 1
        if names[at] == END_OF_PARENT:
            parents += 1
            firsts[parents] = count
    return starts, firsts[: parents + 1]


@inlined
def _after_label(data: Bytes, start: int, names: bytes, name: int, name_end: int) -> int:
    """`start` itself unless the label there is this name, whole."""
    is_quoted = byte_at(data, start) == QUOTE
    at = start + is_quoted
    while name < name_end and byte_at(data, at) == names[name]:
        at, name = at + 1, name + 1
    if name < name_end or (is_quoted and byte_at(data, at) != QUOTE):
        return start
    at += is_quoted
    while byte_at(data, at) == SPACE:
        at += 1
    return at if is_quoted or byte_at(data, at) in (COMMA, CLOSE) else start


def warm_up() -> None:
    """Compiles or loads the kernels, so that the first upload does not wait for them."""
    read_numbers(b"1", 0, NO_COMMENTS, False, 1)
    read_labelled_rows(b"}", 0, b"", np.empty((0, 1)))
