"""Compiled loops for `tuning`. `model.classifier_tree.Ratios` says what cells and runs are."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from beliefd.jit import bare_entry_point, inlined
from beliefd.model.probabilities import Floats

Places = NDArray[np.uint32]
Singles = NDArray[np.float32]
# With many classes, most are far too unlikely in any one row to be worth their share of the gradient.
NEGLIGIBLE_CHANCE, NEGLIGIBLE_LOG = 1e-4, -16.0


class Tables(NamedTuple):
    """The first arguments of `fill_logits` and `fill_gradient`."""

    # By attribute: where its states start, and its cells.
    starts: np.ndarray
    first_cells: np.ndarray
    # Logs by class and cell, and by cell.
    ratios: Floats
    base: Floats
    # By state: how far a slope moves it.
    places: Floats
    # By attribute: the deviation of its states' own shifts, or 0 if they have none.
    deviations: Floats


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
    """Fills `cells[row, attribute]`, and `left_out[weight, attribute, row]` with the row's `changes`."""
    for table in range(len(codes)):
        parent, size = parents[table], starts[table + 1] - starts[table]
        for row in range(len(classes)):
            if codes[table, row] < 0:
                cells[row, table] = first_cells[-1]
                continue
            cell = np.uint64(first_cells[table] + codes[table, row])
            left_out[0, table, row] = changes[classes[row], cell]
            if parent >= 0:
                # A query sums a missing parent out. Here the attribute's own run stands in for that sum.
                if codes[parent, row] >= 0:
                    cell += np.uint64((1 + groups[starts[parent] + codes[parent, row]]) * size)
                left_out[1, table, row] = changes[classes[row], cell]
            cells[row, table] = cell


@bare_entry_point
def fill_logits(
    starts: np.ndarray,
    first_cells: np.ndarray,
    ratios: Floats,
    base: Floats,
    places: Floats,
    deviations: Floats,
    weights: Floats,
    standard: Floats,
    shifts: Floats,
    logits: Floats,
) -> None:
    """Fills the last two. `standard` has, for each class, a slope for each attribute and then any shifts."""
    count, taken = len(deviations), 0
    for label in range(len(ratios)):
        slopes, taken = standard[taken:], taken + count
        for table in range(count):
            size, own = starts[table + 1] - starts[table], ratios[label, first_cells[table] :]
            shift, place = shifts[label, starts[table] :], places[starts[table] :]
            for state in range(size):
                shift[state] = slopes[table] * place[state]
                if deviations[table]:
                    shift[state] += deviations[table] * standard[taken]
                    taken += 1
            first_weight, second_weight = weights[0, table], weights[1, table]
            for first in range(first_cells[table], first_cells[table + 1], size):
                run, paired, usual = logits[label, first:], ratios[label, first:], base[first:]
                for state in range(size):
                    run[state] = (
                        usual[state]
                        + first_weight * own[state]
                        + second_weight * paired[state]
                        + shift[state]
                    )


@bare_entry_point
def fill_gradient(
    starts: np.ndarray,
    first_cells: np.ndarray,
    ratios: Floats,
    _base: Floats,
    places: Floats,
    deviations: Floats,
    on_logits: Floats,
    room: Floats,
    gradient: Floats,
) -> None:
    """`fill_logits` backwards: adds to the gradient by the weights, and then by `standard`."""
    count, taken = len(deviations), 2 * len(deviations)
    for label in range(len(ratios)):
        on_slopes, taken = gradient[taken:], taken + count
        for table in range(count):
            size, own = starts[table + 1] - starts[table], ratios[label, first_cells[table] :]
            on_states, place = room[label, starts[table] :], places[starts[table] :]
            on_own = on_paired = on_slope = 0.0
            for state in range(size):
                on_states[state] = 0.0
            for first in range(first_cells[table], first_cells[table + 1], size):
                run, paired = on_logits[label, first:], ratios[label, first:]
                for state in range(size):
                    on_states[state] += run[state]
                    on_paired += run[state] * paired[state]
            for state in range(size):
                on_own += on_states[state] * own[state]
                on_slope += on_states[state] * place[state]
                if deviations[table]:
                    gradient[taken] = deviations[table] * on_states[state]
                    taken += 1
            gradient[table] += on_own
            gradient[count + table] += on_paired
            on_slopes[table] = on_slope


@inlined
def _sum(numbers: Floats, count: int) -> float:
    total = 0.0
    for place in range(count):
        total += numbers[place]
    return total


@bare_entry_point
def class_loss(
    logs: Floats,
    odds: Floats,
    widths: np.ndarray,
    cells: Places,
    row_starts: NDArray[np.uint64],
    classes: Places,
    log_priors: Floats,
    generative_share: float,
    own: Singles,
    scores: Floats,
    on_logs: Floats,
) -> float:
    """The loss, from logits in `logs` and their exponentials in `odds`. It overwrites both.

    `own` adds to each row's score for its own class, and is replaced by the gradient by that score. The
    gradient by the logits goes in `on_logs`.
    """
    class_count, loss = len(log_priors), 0.0
    for label in range(class_count):
        first = 0
        for size in widths:
            run, chances, errors = logs[label, first:], odds[label, first:], on_logs[label, first:]
            total, first = _sum(chances, size), first + size
            log_total, inverse = math.log(total), 1 / total
            for state in range(size):
                run[state] -= log_total
                chances[state] *= inverse
                errors[state] = 0.0
    # Two classes at a time, so that each entry is read half as often.
    for label in range(0, class_count, 2):
        one, other = logs[label], logs[label + 1]
        for row in range(len(classes)):
            score = other_score = 0.0
            for entry in range(row_starts[row], row_starts[row + 1]):
                score, other_score = score + one[cells[entry]], other_score + other[cells[entry]]
            scores[row, label], scores[row, label + 1] = score, other_score
    for row in range(len(classes)):
        errors, peak, total = scores[row], -np.inf, 0.0
        errors[classes[row]] += own[row]
        for label in range(class_count):
            errors[label] += log_priors[label]
            peak = max(peak, errors[label])
        loss += peak - (1 + generative_share) * errors[classes[row]]
        for label in range(class_count):
            gap = errors[label] - peak
            errors[label] = 1.0 if gap == 0 else 0.0 if gap < NEGLIGIBLE_LOG else math.exp(gap)
            total += errors[label]
        loss, inverse = loss + math.log(total), 1 / total
        for label in range(class_count):
            errors[label] *= inverse
        own[row] = errors[classes[row]] = errors[classes[row]] - (1 + generative_share)
    for label in range(0, class_count, 2):
        one, other = on_logs[label], on_logs[label + 1]
        for row in range(len(classes)):
            error, other_error = scores[row, label], scores[row, label + 1]
            if abs(error) + abs(other_error) < NEGLIGIBLE_CHANCE:
                continue
            for entry in range(row_starts[row], row_starts[row + 1]):
                cell = cells[entry]
                one[cell] += error
                other[cell] += other_error
    for label in range(class_count):
        first = 0
        for size in widths:
            chances, errors = odds[label, first:], on_logs[label, first:]
            total, first = _sum(errors, size), first + size
            for state in range(size):
                errors[state] -= total * chances[state]
    return loss


@inlined
def _dot(one: Floats, other: Floats) -> float:
    total = 0.0
    for place in range(len(one)):
        total += one[place] * other[place]
    return total


@bare_entry_point
def turn_downhill(
    direction: Floats,
    steps: Floats,
    changes: Floats,
    curvatures: Floats,
    shares: Floats,
    taken: int,
    scale: float,
) -> None:
    """L-BFGS's two-loop recursion. The last steps `taken`, and the gradient's changes, are kept in a ring."""
    first = max(taken - len(steps), 0)
    for number in range(taken - 1, first - 1, -1):
        slot = number % len(steps)
        shares[slot] = share = _dot(steps[slot], direction) / curvatures[slot]
        for place in range(len(direction)):
            direction[place] -= share * changes[slot, place]
    for place in range(len(direction)):
        direction[place] *= scale
    for number in range(first, taken):
        slot = number % len(steps)
        share = shares[slot] - _dot(changes[slot], direction) / curvatures[slot]
        for place in range(len(direction)):
            direction[place] += share * steps[slot, place]


def warm_up() -> None:
    places, none, floats, table = np.empty(0, np.uint32), np.empty(0, np.int64), np.empty(0), np.empty((0, 0))
    cells = np.empty((0, 0), np.uint32)
    enter_rows(
        cells.view(np.int32), places, none, none, none, none, table, cells, np.empty((0, 0, 0), np.float32)
    )
    tables = Tables(none, none, table, floats, floats, floats)
    fill_logits(*tables, table, floats, table, table)
    fill_gradient(*tables, table, table, floats)
    class_loss(
        table,
        table,
        none,
        places,
        none.view(np.uint64),
        places,
        floats,
        0.0,
        floats.view(np.float32),
        table,
        table,
    )
    turn_downhill(floats, table, table, floats, floats, 0, 0.0)
