"""Compiled loops over the rows that a model learns from."""

import numpy as np
from numpy.typing import NDArray

from service.engine.kernels.jit import entry_point
from service.model.classifier_attributes import Counts
from service.model.probabilities import Floats
from service.tables.kernels import CODE_TYPES, Codes

MANTISSA_BITS, LIMB_BITS = 53, 18


@entry_point
def count_pairs(classes: NDArray[np.int32], codes: Codes, counts: Counts) -> None:
    """Adds each row that has a value to `counts[class, code]`."""
    for row in range(len(codes)):
        if codes[row] >= 0:
            counts[classes[row], codes[row]] += 1


@entry_point
def count_entries(
    states: NDArray[np.int32], family: np.ndarray, sizes: np.ndarray, copies: Floats, counts: Floats
) -> None:
    """Adds each case's copies to its entry in the table over `family`, which names rows of `states`."""
    entries = np.zeros(states.shape[1], np.int64)
    for variable in family:
        size, own = sizes[variable], states[variable]
        for case in range(len(entries)):
            entries[case] = entries[case] * size + own[case]
    for case in range(len(entries)):
        counts[entries[case]] += copies[case]


@entry_point
def add_limbs(shares: Floats, groups: np.ndarray, sums: Counts) -> None:
    """Adds to each group's sums a mantissa's three limbs, lowest first, then its square's five."""
    mask = (1 << LIMB_BITS) - 1
    for row in range(len(shares)):
        mantissa, own = np.int64(shares[row] * 2.0**MANTISSA_BITS), sums[groups[row]]
        low, middle, high = mantissa & mask, (mantissa >> LIMB_BITS) & mask, mantissa >> 2 * LIMB_BITS
        square = (low * low, 2 * low * middle, 2 * low * high + middle**2, 2 * middle * high, high * high)
        for place, limb in enumerate((low, middle, high, *square)):
            own[place] += limb


@entry_point
def fill_column(cells: NDArray[np.uint64], column: int, words: NDArray[np.uint64], codes: Codes) -> None:
    """The code -1 takes the last word."""
    for row in range(len(codes)):
        cells[row, column] = words[codes[row]]


def warm_up() -> None:
    for code_type in CODE_TYPES:
        count_pairs(np.empty(0, np.int32), np.empty(0, code_type), np.empty((0, 0), np.int64))
        fill_column(np.empty((0, 0), np.uint64), 0, np.empty(0, np.uint64), np.empty(0, code_type))
    none = np.empty(0, np.int64)
    count_entries(np.empty((0, 0), np.int32), none, none, np.empty(0), np.empty(0))
    add_limbs(np.empty(0), none, np.empty((0, 8), np.int64))
