"""Compiled loops over the rows that a model learns from."""

import math

import numpy as np
from numpy.typing import NDArray

from beliefd.data.kernels import CODE_TYPES, Codes
from beliefd.jit import bare_entry_point, entry_point, inlined, int64
from beliefd.model.classifier_attributes import Counts
from beliefd.model.probabilities import Floats

# Of a float's bits: all but the sign, and the least that are no finite number.
SIZE_BITS, INFINITY_BITS = (1 << 63) - 1, 0x7FF << 52
LOWEST_POWER = -1075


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


@inlined
def _split(bits: int) -> tuple[int, int]:
    """A float's size, as a whole number below 2^60 and a power of 256 above `LOWEST_POWER`."""
    exponent, mantissa = (bits >> 52) & 0x7FF, bits & ((1 << 52) - 1)
    if not exponent:
        return mantissa << 1, 0
    return (mantissa | (1 << 52)) << (exponent & 7), exponent >> 3


@entry_point
def exact_sums(
    numbers: NDArray[np.int64], weights: NDArray[np.int64], classes: NDArray[np.int32], class_count: int
) -> tuple[NDArray[np.uint8], int, int]:
    """By class, the sums of the weights, and of those times the numbers and their squares. NaN is missing.

    Floats come as their bits, and without `weights` each is 1. A sum is the bytes of a whole number, lowest
    first. With them come the powers of two that are the units of the numbers and of the weights.
    """
    lowest = lightest = 255
    highest = heaviest = 0
    for row in range(len(numbers)):
        if 0 < numbers[row] & SIZE_BITS < INFINITY_BITS:
            lowest, highest = min(lowest, _split(numbers[row])[1]), max(highest, _split(numbers[row])[1])
    for row in range(len(weights)):
        lightest, heaviest = min(lightest, _split(weights[row])[1]), max(heaviest, _split(weights[row])[1])
    # A place for each byte, though until the carries at the end it may hold far more.
    width = 2 * max(highest - lowest, 0) + max(heaviest - lightest, 0) + 28
    sums = np.zeros((class_count, 3, width), np.int64)
    for row in range(len(numbers)):
        if numbers[row] & SIZE_BITS >= INFINITY_BITS:
            continue
        size, power = _split(numbers[row])
        weight, first = _split(weights[row]) if len(weights) else (1, lightest)
        label, power, first = classes[row], max(power - lowest, 0), first - lightest
        if not size and not len(weights):
            sums[label, 0, 0] += 1
            continue
        # Long multiplication, in digits of two bytes.
        a, b, c, d = size & 0xFFFF, (size >> 16) & 0xFFFF, (size >> 32) & 0xFFFF, size >> 48
        square = (
            a * a,
            2 * a * b,
            2 * a * c + b * b,
            2 * (a * d + b * c),
            2 * b * d + c * c,
            2 * c * d,
            d * d,
        )
        while weight:
            digit, weight, carry = weight & 0xFFFF, weight >> 16, 0
            sums[label, 0, first] += digit
            signed = -digit if numbers[row] < 0 else digit
            for place in range(4):
                sums[label, 1, np.uint64(first + power + 2 * place)] += signed * (
                    (size >> 16 * place) & 0xFFFF
                )
            for place in range(7):
                carry += digit * square[place]
                sums[label, 2, np.uint64(first + 2 * (power + place))] += carry & 0xFFFF
                carry >>= 16
            sums[label, 2, first + 2 * (power + 7)] += carry
            first += 2
    digits = np.empty(sums.shape, np.uint8)
    for label in range(class_count):
        for degree in range(3):
            carry = 0
            for place in range(width):
                carry += sums[label, degree, place]
                digits[label, degree, place], carry = carry & 0xFF, carry >> 8
    return digits, 8 * lowest + LOWEST_POWER, 8 * lightest + LOWEST_POWER if len(weights) else 0


@bare_entry_point
def quantile_gaps(numbers: Floats, count: int, tail_share: float, gaps: Floats) -> int:
    """Finds where to cut sorted numbers into about `count` bins, and says in how many places.

    Each gets a row of `gaps`: the numbers on either side, and how many decimals tell them apart.
    """
    size = len(numbers)
    while size and math.isnan(numbers[size - 1]):
        size -= 1
    # A value that fills a bin alone is heavy. The others share the remaining bins.
    distinct = heavy = light_rows = start = 0
    for end in range(1, size + 1):
        if end == size or numbers[end] != numbers[start]:
            is_heavy = (end - start) * count >= size
            light_rows += 0 if is_heavy else end - start
            distinct, heavy, start = distinct + 1, heavy + is_heavy, end
    found = below = start = last_bin = 0
    for end in range(1, size + 1):
        if end < size and numbers[end] == numbers[start]:
            continue
        own_bin = -1
        if distinct > count and (end - start) * count < size:
            rank, below = below + (end - start) / 2, below + end - start
            if tail_share:
                rank += tail_share * (math.acos(1 - 2 * rank / light_rows) * (light_rows / math.pi) - rank)
            own_bin = int(rank * (count - heavy) / light_rows)
        if start and (own_bin < 0 or own_bin != last_bin):
            low, high = numbers[start - 1], numbers[start]
            gaps[found, 0], gaps[found, 1] = low, high
            gaps[found, 2] = -math.floor(math.log10(high - low) - math.log10(2))
            found += 1
        start, last_bin = end, own_bin
    return found


@bare_entry_point
def find_bins(cuts: Floats, numbers: Floats, bins: NDArray[np.int32]) -> None:
    """As `bins_of`, but NaN gets -1. `bins` starts as zeros.

    All of the rows take each step of a binary search together, which leaves no branch to be guessed wrongly.
    """
    left = len(cuts) + 1
    while left > 1:
        half = left // 2
        for row in range(len(numbers)):
            bins[row] += half & -int64(cuts[np.uint64(bins[row] + half - 1)] <= numbers[row])
        left -= half
    for row in range(len(numbers)):
        bins[row] -= math.isnan(numbers[row])


@bare_entry_point
def survey(numbers: Floats) -> tuple[int, float, float, bool]:
    """How many are not NaN, the lowest and the highest of those, and whether they are all whole."""
    count, lowest, highest, fractions = 0, np.inf, -np.inf, 0
    for number in numbers:
        if not math.isnan(number):
            count, fractions = count + 1, fractions + (number != np.floor(number))
            lowest, highest = min(lowest, number), max(highest, number)
    return count, lowest, highest, fractions == 0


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
    exact_sums(none, none, np.empty(0, np.int32), 0)
    quantile_gaps(np.empty(0), 0, 0.0, np.empty((0, 3)))
    survey(np.empty(0))
    find_bins(np.empty(0), np.empty(0), np.empty(0, np.int32))
