"""Compiled loops over the rows that a model learns from."""

import math

import numpy as np
from numpy.typing import NDArray

from beliefd.data.kernels import CODE_TYPES, Codes
from beliefd.jit import entry_point
from beliefd.model.classifier_attributes import Counts
from beliefd.model.probabilities import Floats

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
def add_weighted_limbs(shares: Floats, weights: Floats, groups: np.ndarray, sums: Counts) -> None:
    """As `add_limbs`: three limbs of the weight's mantissa, five of it times the number, eight the square."""
    mask, powers = (1 << LIMB_BITS) - 1, np.empty(9, np.int64)
    for row in range(len(shares)):
        mantissa, own = np.int64(shares[row] * 2.0**MANTISSA_BITS), sums[groups[row]]
        low, middle, high = mantissa & mask, (mantissa >> LIMB_BITS) & mask, mantissa >> 2 * LIMB_BITS
        square = (low * low, 2 * low * middle, 2 * low * high + middle**2, 2 * middle * high, high * high)
        # The square's limbs are carried, or their products would overflow.
        powers[0], powers[1], powers[2], carry = low, middle, high, np.int64(0)
        for place in range(5):
            carry += square[place]
            powers[3 + place], carry = carry & mask, carry >> LIMB_BITS
        powers[8] = carry
        for place in range(3):
            limb = (np.int64(weights[row] * 2.0**MANTISSA_BITS) >> LIMB_BITS * place) & mask
            own[place] += limb
            for other in range(9):
                own[place + other + (3 if other < 3 else 5)] += limb * powers[other]


@entry_point
def best_partition(counts: Counts, penalty: float) -> NDArray[np.bool_]:
    """Which cuts between the bins of `counts[bin, class]` to keep, by dynamic programming.

    A run of bins scores the marginal likelihood of its classes, under a Dirichlet centred on their overall
    shares. Each run costs the `penalty`.
    """
    size, class_count = counts.shape
    alphas, run, rows = np.full(class_count, 0.5), np.empty(class_count), 0.5 * class_count
    for place in range(size):
        for own in range(class_count):
            alphas[own] += counts[place, own]
            rows += counts[place, own]
    for own in range(class_count):
        alphas[own] *= class_count / rows
    # Of the best partition of the first so many bins: its score, and where its last run starts.
    scores, starts = np.zeros(size + 1), np.zeros(size + 1, np.int64)
    for end in range(1, size + 1):
        scores[end], run[:], rows = -np.inf, 0.0, 0.0
        for start in range(end - 1, -1, -1):
            score = scores[start] - penalty
            for own in range(class_count):
                run[own] += counts[start, own]
                rows += counts[start, own]
                if run[own]:
                    score += math.lgamma(run[own] + alphas[own]) - math.lgamma(alphas[own])
            score -= math.lgamma(rows + class_count) - math.lgamma(class_count)
            if score > scores[end]:
                scores[end], starts[end] = score, start
    is_kept, cut = np.zeros(size - 1, np.bool_), starts[size]
    while cut:
        is_kept[cut - 1], cut = True, starts[cut]
    return is_kept


def warm_up() -> None:
    best_partition(np.ones((1, 1), np.int64), 0.0)
    for code_type in CODE_TYPES:
        count_pairs(np.empty(0, np.int32), np.empty(0, code_type), np.empty((0, 0), np.int64))
    none = np.empty(0, np.int64)
    count_entries(np.empty((0, 0), np.int32), none, none, np.empty(0), np.empty(0))
    add_limbs(np.empty(0), none, np.empty((0, 8), np.int64))
    add_weighted_limbs(np.empty(0), np.empty(0), none, np.empty((0, 16), np.int64))
