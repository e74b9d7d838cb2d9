"""Compiled loops for `tuning`. `model.classifier_tree.Ratios` says what cells and runs are.

Classes are worked on a pack at a time. An array *by class* has a line for each *block* of that many classes,
and in it a pack for each cell, state or row.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from beliefd.engine.kernels.running.simd import PACK, add, multiply
from beliefd.jit import bare_entry_point, inlined, int64, kernel, now
from beliefd.learning.pack_kernels import (
    divide,
    exp,
    larger,
    largest_of,
    log,
    pack_at,
    repeat,
    set_pack,
    subtract,
    total_of,
)
from beliefd.model.probabilities import Floats

Places = NDArray[np.uint32]
Singles = NDArray[np.float32]
# With many classes, most are far too unlikely in any one row to be worth their share of the gradient.
NEGLIGIBLE_CHANCE = 1e-4
MAX_EVALUATIONS, REMEMBERED_STEPS, FIRST_SCALE = 30, 6, 0.3


class Problem(NamedTuple):
    """A *point* has the weights' roots, and then for each block a pack for each slope and each shift.

    Each is measured from its prior's mean, in `units` of its prior's deviation.
    """

    units: Singles
    # By weight, of which an attribute has two: the prior's mean of its root. They fill whole packs.
    roots: Singles
    root_deviation: float
    # By attribute: where its states start, and its cells.
    starts: np.ndarray
    first_cells: np.ndarray
    # Logs by class and cell, and probabilities by cell.
    ratios: Singles
    base: Singles
    # By state: how far a slope moves it.
    places: Singles
    # By attribute: the deviation of its states' own shifts, or 0 if they have none.
    deviations: Singles
    log_priors: Singles
    # The rows, as `enter_rows` gives them, and the weight that each has.
    cells: Places
    row_starts: NDArray[np.uint64]
    classes: Places
    left_out: Singles
    row_weight: float
    generative_share: float
    # What the last point stands for: weights, and shifts by class and state.
    weights: Singles
    shifts: Singles
    # Room by class and cell. A missing value has a last cell, whose logs stay 0.
    logs: Singles
    chances: Singles
    on_logs: Singles
    # Room by class and row.
    scores: Singles


@bare_entry_point
def enter_rows(
    codes: NDArray[np.int32],
    classes: Places,
    parents: np.ndarray,
    starts: np.ndarray,
    groups: np.ndarray,
    first_cells: np.ndarray,
    changes: Floats,
    cells: Places,
    left_out: Singles,
) -> None:
    """Fills `cells[row, attribute]`, and `left_out[row, weight]` with the row's `changes`."""
    for table in range(len(codes)):
        parent, size = parents[table], starts[table + 1] - starts[table]
        for row in range(len(classes)):
            if codes[table, row] < 0:
                cells[row, table] = first_cells[-1]
                continue
            cell = np.uint64(first_cells[table] + codes[table, row])
            left_out[row, 2 * table] = changes[classes[row], cell]
            if parent >= 0:
                # A query sums a missing parent out. Here the attribute's own run stands in for that sum.
                if codes[parent, row] >= 0:
                    cell += np.uint64((1 + groups[starts[parent] + codes[parent, row]]) * size)
                left_out[row, 2 * table + 1] = changes[classes[row], cell]
            cells[row, table] = cell


@kernel
def _fill_tables(problem: Problem, standard: Singles) -> None:
    """From each number's standard score. `logs` are those of the `chances` over the base."""
    for place in range(len(problem.roots)):
        problem.weights[place] = (problem.roots[place] + problem.root_deviation * standard[place]) ** 2
    count, taken = len(problem.deviations), len(problem.roots) // PACK
    for block in range(len(problem.ratios)):
        ratios, shifts = problem.ratios[block], problem.shifts[block]
        logs, chances, on_logs = problem.logs[block], problem.chances[block], problem.on_logs[block]
        slopes, taken = taken, taken + count
        for table in range(count):
            start, own = problem.starts[table], problem.first_cells[table]
            size, deviation = problem.starts[table + 1] - start, problem.deviations[table]
            for state in range(start, start + size):
                shift = multiply(pack_at(standard, slopes + table), repeat(problem.places[state]))
                if deviation:
                    shift, taken = (
                        add(shift, multiply(repeat(deviation), pack_at(standard, taken))),
                        taken + 1,
                    )
                set_pack(shifts, state, shift)
            own_weight, paired_weight = (
                repeat(problem.weights[2 * table]),
                repeat(problem.weights[2 * table + 1]),
            )
            for first in range(own, problem.first_cells[table + 1], size):
                peak, total = repeat(-np.inf), repeat(0.0)
                for state in range(size):
                    logit = add(
                        pack_at(shifts, start + state), multiply(own_weight, pack_at(ratios, own + state))
                    )
                    logit = add(logit, multiply(paired_weight, pack_at(ratios, first + state)))
                    set_pack(logs, first + state, logit)
                    peak = larger(peak, logit)
                for cell in range(first, first + size):
                    odds = multiply(
                        exp(subtract(pack_at(logs, cell), peak)), repeat(problem.base[np.uint64(cell)])
                    )
                    set_pack(chances, cell, odds)
                    total = add(total, odds)
                log_total, inverse = add(peak, log(total)), divide(repeat(1.0), total)
                for cell in range(first, first + size):
                    set_pack(logs, cell, subtract(pack_at(logs, cell), log_total))
                    set_pack(chances, cell, multiply(pack_at(chances, cell), inverse))
                    set_pack(on_logs, cell, repeat(0.0))


@inlined
def _dot(one: Singles, other: Singles) -> float:
    total = repeat(0.0)
    for pack in range(len(one) // PACK):
        total = add(total, multiply(pack_at(one, pack), pack_at(other, pack)))
    return total_of(total)


@inlined
def _add_times(target: Singles, factor: float, numbers: Singles) -> None:
    for pack in range(len(numbers) // PACK):
        set_pack(target, pack, add(pack_at(target, pack), multiply(repeat(factor), pack_at(numbers, pack))))


@inlined
def _softmax(scores: Singles) -> float:
    """Turns each row's scores into chances, and gives the sum of the logs of what they were divided by.

    In three short loops, since the processor then works on several rows at once.
    """
    rows, logs, product = scores.shape[1] // PACK, 0.0, 1.0
    for row in range(rows):
        peaks = pack_at(scores[0], row)
        for block in range(1, len(scores)):
            peaks = larger(peaks, pack_at(scores[block], row))
        peak = largest_of(peaks)
        logs += peak
        for block in range(len(scores)):
            set_pack(scores[block], row, subtract(pack_at(scores[block], row), repeat(peak)))
    for block in range(len(scores)):
        for row in range(rows):
            set_pack(scores[block], row, exp(pack_at(scores[block], row)))
    for row in range(rows):
        totals = pack_at(scores[0], row)
        for block in range(1, len(scores)):
            totals = add(totals, pack_at(scores[block], row))
        total = total_of(totals)
        for block in range(len(scores)):
            set_pack(scores[block], row, divide(pack_at(scores[block], row), repeat(total)))
        product *= total
        if product > 1e300:
            logs, product = logs + math.log(product), 1.0
    return logs + math.log(product)


@kernel
def _class_loss(problem: Problem, on_weights: Singles) -> float:
    """Of the rows, each left out. Its gradient goes to `on_logs`, and that of leaving out to `on_weights`."""
    cells, row_starts, classes, scores = problem.cells, problem.row_starts, problem.classes, problem.scores
    loss, own_share = 0.0, 1 + problem.generative_share
    for block in range(len(scores)):
        logs = problem.logs[block]
        for row in range(len(classes)):
            score = pack_at(problem.log_priors, block)
            for entry in range(row_starts[row], row_starts[row + 1]):
                score = add(score, pack_at(logs, cells[entry]))
            set_pack(scores[block], row, score)
    for row in range(len(classes)):
        own = classes[row] // PACK, row * PACK + classes[row] % PACK
        scores[own] += _dot(problem.weights, problem.left_out[row])
        loss -= own_share * scores[own]
    loss += _softmax(scores)
    for row in range(len(classes)):
        own = classes[row] // PACK, row * PACK + classes[row] % PACK
        scores[own] -= own_share
        _add_times(on_weights, scores[own], problem.left_out[row])
    for block in range(len(scores)):
        on_logs = problem.on_logs[block]
        for row in range(len(classes)):
            errors = pack_at(scores[block], row)
            if total_of(multiply(errors, errors)) > NEGLIGIBLE_CHANCE**2:
                for entry in range(row_starts[row], row_starts[row + 1]):
                    set_pack(on_logs, cells[entry], add(pack_at(on_logs, cells[entry]), errors))
    return loss


@kernel
def _fill_gradient(problem: Problem, standard: Singles, gradient: Singles) -> None:
    """`_fill_tables` backwards, from `on_logs` and from what `gradient` has for the weights."""
    count, taken = len(problem.deviations), len(problem.roots) // PACK
    for block in range(len(problem.ratios)):
        ratios, chances, on_logs = problem.ratios[block], problem.chances[block], problem.on_logs[block]
        on_shifts, slopes, taken = problem.shifts[block], taken, taken + count
        for table in range(count):
            start, own = problem.starts[table], problem.first_cells[table]
            size, deviation = problem.starts[table + 1] - start, problem.deviations[table]
            on_own = on_paired = on_slope = repeat(0.0)
            for state in range(start, start + size):
                set_pack(on_shifts, state, repeat(0.0))
            for first in range(own, problem.first_cells[table + 1], size):
                total = repeat(0.0)
                for cell in range(first, first + size):
                    total = add(total, pack_at(on_logs, cell))
                for state in range(size):
                    on_logit = subtract(
                        pack_at(on_logs, first + state), multiply(total, pack_at(chances, first + state))
                    )
                    set_pack(on_shifts, start + state, add(pack_at(on_shifts, start + state), on_logit))
                    on_paired = add(on_paired, multiply(on_logit, pack_at(ratios, first + state)))
            for state in range(size):
                on_shift = pack_at(on_shifts, start + state)
                on_own = add(on_own, multiply(on_shift, pack_at(ratios, own + state)))
                on_slope = add(on_slope, multiply(on_shift, repeat(problem.places[start + state])))
                if deviation:
                    set_pack(gradient, taken, multiply(repeat(deviation), on_shift))
                    taken += 1
            gradient[2 * table] += total_of(on_own)
            gradient[2 * table + 1] += total_of(on_paired)
            set_pack(gradient, slopes + table, on_slope)
    for place in range(len(problem.roots)):
        root = problem.roots[place] + problem.root_deviation * standard[place]
        gradient[place] *= 2 * problem.root_deviation * root


@inlined
def _turn_downhill(
    direction: Singles, steps: Singles, changes: Singles, room: Floats, taken: int, scale: float
) -> None:
    """L-BFGS's two-loop recursion. The last steps `taken`, and the gradient's changes, are kept in a ring."""
    first, curvatures, shares = max(taken - REMEMBERED_STEPS, 0), room[0], room[1]
    for number in range(taken - 1, first - 1, -1):
        slot = number % len(steps)
        shares[slot] = _dot(steps[slot], direction) / curvatures[slot]
        _add_times(direction, -shares[slot], changes[slot])
    _add_times(direction, scale - 1, direction)
    for number in range(first, taken):
        slot = number % len(steps)
        _add_times(direction, shares[slot] - _dot(changes[slot], direction) / curvatures[slot], steps[slot])


@bare_entry_point
def minimise(
    problem: Problem, min_gain: float, vectors: Singles, ring: Singles, room: Floats, deadline: float
) -> bool:
    """By L-BFGS, which leaves its result in `weights` and `shifts`. False if too late.

    `vectors` start as zeros. A step that overshoots, even to NaN, is shortened.
    """
    point, gradient, direction, standard, new = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    units, steps, changes = problem.units, ring[0], ring[1]
    value, length, slope, scale, taken, evaluations = np.inf, 1.0, -np.inf, FIRST_SCALE, int64(0), 0
    while True:
        for place in range(len(point)):
            standard[place], new[place] = (point[place] + length * direction[place]) * units[place], 0.0
        _fill_tables(problem, standard)
        # The next step would gain about half of what its slope promises.
        if -slope / 2 < min_gain or evaluations > MAX_EVALUATIONS:
            return True
        if now() > deadline:
            return False
        new_value = problem.row_weight * _class_loss(problem, new) + _dot(standard, standard) / 2
        evaluations += 1
        if evaluations > 1 and not -np.inf < new_value <= value + 1e-4 * length * slope:
            length *= 0.3 if evaluations <= MAX_EVALUATIONS else 0.0
            continue
        _fill_gradient(problem, standard, new)
        slot = taken % len(steps)
        step, change = steps[slot], changes[slot]
        for place in range(len(point)):
            found = (problem.row_weight * new[place] + standard[place]) * units[place]
            step[place], change[place] = length * direction[place], found - gradient[place]
            gradient[place], direction[place] = found, -found
        _add_times(point, 1.0, step)
        curvature = _dot(step, change)
        if curvature > 1e-10:
            room[0, slot], scale, taken = curvature, curvature / _dot(change, change), taken + 1
        _turn_downhill(direction, steps, changes, room, taken, scale)
        value, slope = new_value, _dot(gradient, direction)
        length = 1.0 if evaluations <= MAX_EVALUATIONS else 0.0


def warm_up() -> None:
    places, none, line = np.empty(0, np.uint32), np.empty(0, np.int64), np.empty(0, np.float32)
    cells, table, floats = np.empty((0, 0), np.uint32), np.empty((0, 0), np.float32), np.empty((2, 0))
    enter_rows(cells.view(np.int32), places, none, none, none, none, floats, cells, table)
    tables = line, line, 0.0, none, none, table, line, line, line, line
    rows = places, none.view(np.uint64), places, table, 0.0, 0.0
    problem = Problem(*tables, *rows, line, table, table, table, table, table)
    vectors, ring = np.empty((5, 0), np.float32), np.empty((2, 0, 0), np.float32)
    minimise(problem, 0.0, vectors, ring, floats, np.array(-1.0))  # type: ignore[arg-type]
