"""A slice as a matrix: the weight of its findings and of each linked state, given each one before it."""

from typing import NamedTuple

import numpy as np

from beliefd.engine.kernels.series.messages import TINY, fill, from_logs, log_of
from beliefd.engine.kernels.structures import NONE, Array
from beliefd.jit import NO, YES, inlined, int64, kernel

# Whatever is below TINY is left out of a plain sum, which changes no digit of one that comes to this much.
SAFE_SUM = 1e20 * TINY
# Starting a vectorised loop takes longer than a sum of this many products does.
LONGEST_UNVECTORISED = 8


class Matrices(NamedTuple):
    """Each is scaled to a largest entry of 1, and held both ways: before × after, then its transpose."""

    plain: Array  # with 0 for what is below TINY
    logs: Array
    weights: Array  # rows that are held as messages are
    pairs: Array  # for a gradient: that of the log evidence by each matrix's entries


@inlined
def multiply(message: Array, plain: Array, by_result: Array, logs_by_result: Array, result: Array) -> float:
    """Returns the log of what the result was divided by."""
    size, total, has_small = np.uint64(len(result)), 0.0, False
    if size <= LONGEST_UNVECTORISED:
        for place in range(size):
            cell = 0.0
            for source in range(size):
                cell += (message[source] if message[source] > 0 else 0.0) * by_result[place, source]
            result[place], total, has_small = cell, total + cell, has_small | (cell < SAFE_SUM)
    else:
        _add_rows(message, plain, result)
        for cell in result:
            total, has_small = total + cell, has_small | (cell < SAFE_SUM)
    if has_small and _mend(message, logs_by_result, result):
        return from_logs(result, NO)
    if total > 0:
        factor = 1 / total
        for place in range(len(result)):
            result[place] *= factor
    return np.log(total)


@kernel
def _add_rows(message: Array, plain: Array, result: Array) -> None:
    fill(result, 0.0)
    for source in range(len(message)):
        if message[source] > 0:
            weight, row = message[source], plain[source]
            for place in range(len(result)):
                result[place] += weight * row[place]


@kernel
def _mend(message: Array, logs_by_result: Array, result: Array) -> bool:
    """Works out small cells again. Unless they are all true zeros, it leaves logarithms, and says so."""
    has_logs = False
    for place in range(len(result)):
        if result[place] < SAFE_SUM:
            total, logs = -np.inf, logs_by_result[place]
            for source in range(len(message)):
                if message[source] != 0 and logs[source] > -np.inf:
                    term = log_of(message[source]) + logs[source]
                    total = term if total == -np.inf else np.logaddexp(total, term)
            if total > -np.inf:
                result[place], has_logs = total, True
    for place in range(len(result) if has_logs else 0):
        result[place] = log_of(result[place])
    return has_logs


@kernel
def weigh(message: Array, weights: Array, maximises: bool) -> float:
    """In place. Returns the log of what the result was divided by."""
    total, has_logs = 0.0, maximises
    for place in range(len(message)):
        total += message[place] * weights[place]
        has_logs |= (message[place] < 0) | (weights[place] < 0)
    if has_logs:
        for place in range(len(message)):
            message[place] = log_of(message[place]) + log_of(weights[place])
        return from_logs(message, maximises)
    factor = 1 / total
    for place in range(len(message)):
        share = message[place] * weights[place] * factor
        message[place] = np.log(share) if 0 < share < TINY else share
    return np.log(total)


@kernel
def maximise(message: Array, logs: Array, result: Array) -> float:
    fill(result, -np.inf)
    for source in range(len(message)):
        if message[source] != 0:
            log, row = log_of(message[source]), logs[source]
            for place in range(len(result)):
                result[place] = log + row[place] if log + row[place] > result[place] else result[place]
    return from_logs(result, YES)


@kernel
def trace_back(
    before: Array, logs_by_after: Array, after: Array, targets: Array, findings: Array, states: Array
) -> None:
    """`after` has a 1 in the linked state that was chosen, and is left with one in the best before it."""
    chosen, best = int64(0), int64(0)
    while after[chosen] == 0:
        chosen += 1
    for target in targets:
        if target.stride:
            states[target.start] = chosen // target.stride % target.states
        elif target.column != NONE:
            states[target.start] = findings[target.column]
    peak = -np.inf
    for source in range(len(before)):
        log = log_of(before[source]) + logs_by_after[chosen, source]
        if log > peak:
            peak, best = log, source
    after[chosen] = 0.0
    after[best] = 1.0


@inlined
def write_marginals(
    before: Array, after: Array, joint: Array, targets: Array, findings: Array, answers: Array
) -> None:
    """From two messages about the same variables. Each target is one of those, or else is observed."""
    total, has_logs = 0.0, False
    for place in range(np.uint64(len(joint))):
        joint[place] = before[place] * after[place]
        total, has_logs = total + joint[place], has_logs | (before[place] < 0) | (after[place] < 0)
    if has_logs:
        total = _join_logs(before, after, joint)
    for target in targets:
        if target.stride and target.states == len(joint):
            for place in range(np.uint64(len(joint))):
                answers[np.uint64(target.start) + place] = joint[place] / total
        elif target.stride:
            _sum_onto(joint, target.stride, answers[target.start : target.start + target.states])
        elif target.column != NONE and findings[target.column] != NONE:
            answers[target.start + findings[target.column]] = 1.0


@kernel
def _sum_onto(joint: Array, stride: int, shares: Array) -> None:
    place, total = np.uint64(0), 0.0
    while place < len(joint):
        for state in range(len(shares)):
            for _ in range(stride):
                shares[state] += joint[place]
                place += np.uint64(1)
    # Their own sum, so that a certain state comes to exactly 1.
    for share in shares:
        total += share
    for state in range(len(shares)):
        shares[state] /= total


@kernel
def _join_logs(before: Array, after: Array, joint: Array) -> float:
    """Returns the sum of what it leaves."""
    peak, total = -np.inf, 0.0
    for place in range(len(joint)):
        joint[place] = log_of(before[place]) + log_of(after[place])
        peak = max(peak, joint[place])
    for place in range(len(joint)):
        joint[place] = np.exp(joint[place] - peak)
        total += joint[place]
    return total


@kernel
def add_pairs(
    before: Array, filtered: Array, after: Array, evidence: float, copies: float, pairs: Array
) -> bool:
    """`evidence` is what the matrix made of `before`. False, with nothing added, if it takes logs."""
    total = 0.0
    for place in range(len(after)):
        total += evidence * max(filtered[place], 0.0) * max(after[place], 0.0)
    if total < SAFE_SUM:
        return False
    for source in range(len(before)):
        weight, row = copies * max(before[source], 0.0) / total, pairs[source]
        for place in range(len(after)):
            row[place] += weight * max(after[place], 0.0)
    return True
