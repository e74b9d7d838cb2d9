"""A slice as a matrix: the weight of its findings and of each linked state, given each one before it."""

from typing import NamedTuple

import numpy as np

from beliefd.engine.kernels.series.messages import TINY, Kinds, Sweep, as_entry, copy, fill, from_logs, log_of
from beliefd.engine.kernels.structures import NONE, Array
from beliefd.jit import inlined, int64, kernel, pasted

# Whatever is below TINY is left out of a plain sum, which changes no digit of one that comes to this much.
SAFE_SUM = 1e20 * TINY
# Starting a vectorised loop takes longer than a sum of this many products does.
LONGEST_UNVECTORISED = 7
# The row of weights that is all ones.
UNWEIGHTED = 0


class Matrices(NamedTuple):
    """Each matrix, and each row of weights, has a largest entry of 1. Below TINY, only its log is kept."""

    plain: Array  # each held both ways: before × after, then its transpose
    logs: Array
    weights: Array  # on the linked states after a slice
    log_weights: Array
    pairs: Array  # for a gradient: that of the log evidence by each matrix's entries


@inlined
def by_matrices(kinds: Kinds, matrices: Matrices, sweep: Sweep, spare: Array, start: int, end: int) -> int:
    """Takes a sweep's turns from `start` on, and returns the first whose slice needs its plan, or `end`."""
    # Given the number of linked states as a constant, the compiler unrolls each loop over them.
    size = spare.shape[1]
    if size == 2:
        return _take_turns(kinds, matrices, sweep, spare, start, end, np.uint64(2))
    if size == 3:
        return _take_turns(kinds, matrices, sweep, spare, start, end, np.uint64(3))
    if size == 4:
        return _take_turns(kinds, matrices, sweep, spare, start, end, np.uint64(4))
    return _take_turns(kinds, matrices, sweep, spare, start, end, np.uint64(size))


@inlined
def _take_turns(
    kinds: Kinds, matrices: Matrices, sweep: Sweep, spare: Array, start: int, end: int, size: np.uint64
) -> int:
    """With few linked states, dividing a message by its total takes longer than all else.

    So the next slice does not wait for that: it starts from the `cells` as they are, and multiplies its
    result by the `factor`.
    """
    way, after, factor = np.uint64(sweep.backwards), sweep.afters[0], 1.0
    cells, shares = spare[0], spare[1]
    for turn in range(start, end):
        number = np.uint64(len(sweep.kinds) - 1 - turn if sweep.backwards else turn)
        own = np.uint32(sweep.kinds[number])
        kind = kinds.kinds[own]
        if kind.matrix == NONE:
            return turn
        matrix, answers = np.uint32(kind.matrix), sweep.answers[number]
        before = sweep.befores[np.uint32(sweep.reads[number])]
        filtered = sweep.befores[np.uint32(sweep.writes[number])]
        if sweep.backwards:
            if sweep.maximises:
                _trace_back(
                    before, matrices.logs[matrix, 1], after, kinds.targets, kinds.findings[own], answers
                )
                continue
            if len(sweep.gradient):
                evidence = np.exp(sweep.evidences[number] - kind.log_scale)
                if not _add_pairs(
                    before, filtered, after, evidence, sweep.copies[number], matrices.pairs[matrix]
                ):
                    return turn
            incoming, outgoing, row_in, row_out = after, after, np.uint32(kind.weights), np.uint32(UNWEIGHTED)
        else:
            incoming, outgoing, row_in, row_out = (
                before,
                filtered,
                np.uint32(UNWEIGHTED),
                np.uint32(kind.weights),
            )
        if turn == start:
            copy(incoming, cells)

        if sweep.maximises:
            _maximise(incoming, matrices.logs[matrix, 0], matrices.log_weights[row_out], cells)
            total, in_logs = 0.0, True
        else:
            weights_in, weights_out = matrices.weights[row_in], matrices.weights[row_out]
            for place in range(size):
                shares[place] = (cells[place] if cells[place] > 0 else 0.0) * weights_in[place]
            total, least = _multiply(shares, matrices.plain[matrix], way, weights_out, factor, cells, size)
            in_logs = least < SAFE_SUM and _mend(
                incoming,
                matrices.log_weights[row_in],
                matrices.logs[matrix, np.uint64(1) - way],
                matrices.log_weights[row_out],
                cells,
            )
        factor, evidence = 1 / total, total * kind.scale
        if in_logs:
            factor, evidence = 1.0, as_entry(from_logs(cells, sweep.maximises) + kind.log_scale)
        elif evidence < TINY:
            evidence = np.log(total) + kind.log_scale
        if evidence == -np.inf:
            return turn

        if len(kinds.targets):
            past = filtered if sweep.backwards else cells
            _write_marginals(past, after, shares, kinds.targets, kinds.findings[own], answers, size)
        for place in range(size):
            outgoing[place] = cells[place] * factor
        if not sweep.backwards:
            sweep.evidences[number] = evidence
    return end


@inlined
def _multiply(
    shares: Array,
    both_ways: Array,
    way: np.uint64,
    weights: Array,
    factor: float,
    result: Array,
    size: np.uint64,
) -> tuple[float, float]:
    """Returns the sum of the result, and its least cell."""
    total, least = 0.0, 1.0
    is_short, by_result = size <= LONGEST_UNVECTORISED, both_ways[np.uint64(1) - way]
    if not is_short:
        _add_rows(shares, both_ways[way], result)
    for place in range(size):
        cell = 0.0 if is_short else result[place]
        for source in range(size if is_short else np.uint64(0)):
            cell += shares[source] * by_result[place, source]
        result[place] = cell = cell * (weights[place] * factor)
        total, least = total + cell, cell if cell < least else least
    return total, least


@kernel
def _add_rows(shares: Array, rows: Array, result: Array) -> None:
    """Four at a time, since reading and writing the result costs more than the arithmetic."""
    fill(result, 0.0)
    last = len(shares) - 1
    for first in range(0, len(shares), 4):
        a, by_a = _term(rows, shares, first, last)
        b, by_b = _term(rows, shares, first + 1, last)
        c, by_c = _term(rows, shares, first + 2, last)
        d, by_d = _term(rows, shares, first + 3, last)
        if by_a + by_b + by_c + by_d > 0:
            for at in range(len(result)):
                result[at] += (by_a * a[at] + by_b * b[at]) + (by_c * c[at] + by_d * d[at])


@pasted
def _term(rows: Array, shares: Array, source: int, last: int) -> tuple[Array, float]:
    """A row and its share. Past the last, the share is 0."""
    return rows[min(source, last)], shares[source] if source <= last else 0.0


@kernel
def _mend(message: Array, logs_in: Array, logs_by_result: Array, logs_out: Array, result: Array) -> bool:
    """Works out small cells again. Unless they are all true zeros, it leaves logarithms, and says so."""
    has_logs = False
    for place in range(len(result)):
        if result[place] < SAFE_SUM and logs_out[place] > -np.inf:
            total, logs = -np.inf, logs_by_result[place]
            for source in range(len(message)):
                if message[source] != 0 and logs_in[source] + logs[source] > -np.inf:
                    term = log_of(message[source]) + logs_in[source] + logs[source]
                    total = term if total == -np.inf else np.logaddexp(total, term)
            if total > -np.inf:
                result[place], has_logs = total + logs_out[place], True
    for place in range(len(result) if has_logs else 0):
        result[place] = log_of(result[place])
    return has_logs


@kernel
def _maximise(message: Array, logs: Array, log_weights: Array, result: Array) -> None:
    """It leaves logarithms."""
    fill(result, -np.inf)
    for source in range(len(message)):
        if message[source] != 0:
            log, row = log_of(message[source]), logs[source]
            for place in range(len(result)):
                term = log + row[place] + log_weights[place]
                result[place] = term if term > result[place] else result[place]


@kernel
def _trace_back(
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
def _write_marginals(
    before: Array,
    after: Array,
    joint: Array,
    targets: Array,
    findings: Array,
    answers: Array,
    size: np.uint64,
) -> None:
    """From two messages about the same variables. Each target is one of those, or else is observed."""
    total, has_logs = 0.0, False
    for place in range(size):
        joint[place] = before[place] * after[place]
        total, has_logs = total + joint[place], has_logs | (before[place] < 0) | (after[place] < 0)
    if has_logs:
        total = _join_logs(before, after, joint)
    for target in targets:
        if target.stride and target.states == len(joint):
            for place in range(size):
                answers[np.uint64(target.start) + place] = joint[place] / total
        elif target.stride:
            _sum_onto(joint, target.stride, answers[target.start : target.start + target.states])
        elif target.column != NONE:
            for state in range(target.states):
                answers[target.start + state] = state == findings[target.column]


@kernel
def _sum_onto(joint: Array, stride: int, shares: Array) -> None:
    # Their own sum, so that a certain state comes to exactly 1.
    total = 0.0
    for state in range(len(shares)):
        share, place, run_end = 0.0, state * stride, (state + 1) * stride
        while place < len(joint):
            share, place = share + joint[np.uint64(place)], place + 1
            if place == run_end:
                place, run_end = place + (len(shares) - 1) * stride, run_end + len(shares) * stride
        shares[state], total = share, total + share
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
def _add_pairs(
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
