"""Compiled loops over a column's codes."""

import numpy as np
from numpy.typing import NDArray

from service.engine.kernels.jit import entry_point

# Positions in a list of values, with -1 for a missing one.
Codes = NDArray[np.int32]

_UNSEEN = -2


@entry_point
def renumbered(codes: np.ndarray, is_missing: NDArray[np.bool_]) -> tuple[Codes, Codes]:
    """The codes that occur, in order of first appearance, and each row's position among them, or -1."""
    positions, used = np.empty(len(is_missing), np.int32), np.empty(len(is_missing), np.int32)
    for code in range(len(is_missing)):
        positions[code] = -1 if is_missing[code] else _UNSEEN
    by_row, count = np.empty(len(codes), np.int32), 0
    for row in range(len(codes)):
        code = codes[row]
        if positions[code] == _UNSEEN:
            positions[code], used[count] = count, code
            count += 1
        by_row[row] = positions[code]
    return used[:count], by_row


def warm_up() -> None:
    for code_type in (np.uint8, np.uint16, np.uint32):
        renumbered(np.zeros(1, code_type), np.zeros(1, np.bool_))
