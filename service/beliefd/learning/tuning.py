"""Fits the weights and shifts of `structure=auto`, whose tables `model.classifier_tree` defines.

They minimise the log loss of the class, with each row predicted from counts that leave it out. Weights
discount the columns that say little or repeat others, and shifts do what a logistic regression would.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from beliefd.budget import BytesPer, Deadline
from beliefd.errors import TooLarge
from beliefd.learning.batch import TrainingBatch
from beliefd.learning.tree_kernels import Places, add_entries
from beliefd.limits import Limits
from beliefd.model.classifier import Classifier
from beliefd.model.classifier_attributes import TextAttribute
from beliefd.model.classifier_tree import OWN_PRIOR, Link, Neighbours, own_ratios, paired_ratios
from beliefd.model.probabilities import Floats
from beliefd.model.words import SPLITTERS

# Normal priors. That of a weight is on its square root, since a negative one could read a row's class from
# the count that the row has left.
USUAL_WEIGHTS, WEIGHT_DEVIATION = (0.35, 0.1), 0.45
# Of the shifts of labels, those of a few whole numbers, and slopes. The attributes divide these variances.
LABEL_DEVIATION, NUMBER_DEVIATION, SLOPE_DEVIATION = 1.9, 1.0, 2.5
# A slope runs along the numbers, and this much along their ranks, which no outlier can stretch.
RANK_SHARE = 0.3
# The attributes' own likelihood counts a little too, which keeps tables true where others are summed out.
GENERATIVE_SHARE = 0.025
MAX_EVALUATIONS, MIN_GAIN_FOR_A_ROW, REMEMBERED_STEPS = 30, 2e-4, 6
DECIMALS = 4


@dataclass(frozen=True)
class Sample:
    """Some of a batch's labelled rows, which the model has counted."""

    model: Classifier
    batch: TrainingBatch
    rows: np.ndarray
    weights: Floats

    @cached_property
    def classes(self) -> Places:
        return self.batch.labels[self.rows].astype(np.uint32)

    def states(self, name: str) -> np.ndarray:
        """-1 is missing."""
        attribute = self.model.discrete[name]
        codes = self.batch.codes(attribute)[self.rows].astype(np.intp)
        if isinstance(kept := attribute.state_places, slice):
            return codes
        lookup = np.full(len(attribute.values) + 1, -1)
        lookup[kept] = np.arange(len(kept))
        return lookup[codes]


class _Table(NamedTuple):
    """One attribute's part in the loss. A cell is a state in one of its parent's groups."""

    # By state: its count in the sample, its shift's deviation, its place on the slope, and logs by class.
    counts: Floats
    deviations: Floats
    places: Floats
    own: Floats
    # By cell.
    base: Floats
    paired: Floats
    # Each value in the sample: its row and its cell.
    rows: np.ndarray
    cells: np.ndarray
    # By weight and row: how the log ratio for the row's own class changes when the row is left out.
    left_out: Floats


def tuned_links(
    model: Classifier,
    sample: Sample,
    neighbours: Mapping[str, Neighbours],
    limits: Limits,
    deadline: Deadline,
) -> dict[str, Link]:
    """The model's tree, with weights and shifts."""
    _check_size(model, neighbours, limits)
    tables = {name: _table(model, name, sample, neighbours) for name in model.discrete}
    tables |= {text.name: _text_table(text, sample) for text in model.texts if text.words}
    tree = {name: Link(link.parent, USUAL_WEIGHTS) for name, link in model.tree.items()}
    if not tables:
        return tree
    loss = _Loss(list(tables.values()), sample)
    weights, shifts = loss.unpacked(_minimised(loss, MIN_GAIN_FOR_A_ROW * sample.weights.sum(), deadline))
    weights, shifts = weights.round(DECIMALS), shifts.round(DECIMALS) + 0.0
    by_table = np.split(shifts, loss.first_states[1:], axis=1)
    for name, (own, paired), block in zip(tables, weights.T.tolist(), by_table, strict=True):
        parent, named = tree[name].parent, {}
        if name in model.discrete:
            by_state = (dict(zip(model.discrete[name].states, row, strict=True)) for row in block.tolist())
            named = dict(zip(model.classes.states, by_state, strict=True))
        tree[name] = Link(parent, (own, 0.0 if parent is None else paired), named)
    return tree


def _check_size(model: Classifier, neighbours: Mapping[str, Neighbours], limits: Limits) -> None:
    cells = sum(text.parameters for text in model.texts)
    for name, own in neighbours.items():
        parent = model.tree[name].parent
        cells += own.counts.size * (1 if parent is None else neighbours[parent].group_count + 1)
    if cells > (most := limits.memory_bytes // BytesPer.TUNED_CELL):
        raise TooLarge(
            f"structure=auto would tune {cells:,} numbers, and there is memory for {most:,}. Check the "
            "target, ignore the columns with the most states, or set structure=naive."
        )


def _table(model: Classifier, name: str, sample: Sample, neighbours: Mapping[str, Neighbours]) -> _Table:
    states, weight = neighbours[name], sample.weights[0]
    own, size = own_ratios(states), len(states.shares)
    codes = sample.states(name)
    rows = np.flatnonzero(codes >= 0)
    cells = codes = codes[rows]
    classes, left_out = sample.classes[rows].astype(np.intp), np.zeros((2, len(sample.rows)))
    changes = own.logs_without(weight) - own.logs
    left_out[0, rows] = changes.take(classes * size + codes)
    base, logs = np.log(states.shares), np.zeros_like(states.counts)
    if (parent := model.tree[name].parent) is not None:
        above = neighbours[parent]
        paired = paired_ratios(states, above, model.pair_counts(name))
        groups = np.append(above.groups, above.group_count)[sample.states(parent)[rows]]
        bases, parts, lost = [paired.log_base()], [paired.logs], [paired.logs_without(weight) - paired.logs]
        if (groups == above.group_count).any():
            # A query sums a missing parent out. Here the attribute's own table stands in for that sum.
            bases, parts, lost = [*bases, base[None]], [*parts, own.logs], [*lost, changes]
        base, logs = np.concatenate(bases).ravel(), np.concatenate(parts, axis=1).reshape(len(logs), -1)
        cells = groups * size + codes
        left_out[1, rows] = np.concatenate(lost, axis=1).take(classes * len(base) + cells)
    places, deviation = np.zeros(size), LABEL_DEVIATION
    if states.numbers is not None:
        numbers, ranks = (_standard(each, states.shares) for each in (states.numbers, states.ranks))
        places = numbers + RANK_SHARE * (ranks - numbers)
        deviation = NUMBER_DEVIATION if model.discrete[name].type == "categorical" else 0.0
    counts = np.bincount(codes, minlength=size) * weight
    return _Table(counts, np.full(size, deviation), places, own.logs[:, 0], base, logs, rows, cells, left_out)


def _standard(numbers: Floats, shares: Floats) -> Floats:
    centred = numbers - shares @ numbers
    centred /= np.abs(centred).max() or 1.0
    return centred / (np.sqrt(shares @ np.square(centred)) or 1.0)


def _text_table(text: TextAttribute, sample: Sample) -> _Table:
    """Its states are words, of which a row has many, and they take no shifts."""
    column, words_of = sample.batch.labelled.columns[text.name].take(sample.rows), SPLITTERS[text.splitting]
    values, codes = column.distinct
    bags = [*(Counter(map(text.positions.get, words_of(value))) for value in values), Counter()]
    found = [(row, *entry) for row, code in enumerate(codes.tolist()) for entry in bags[code].items()]
    rows, words, times = np.array([each for each in found if each[1] is not None], np.intp).reshape(-1, 3).T
    states, lost = Neighbours(text), times * sample.weights[0]
    # Without its row, a word that no other has is unknown, and is skipped.
    is_known = states.counts.sum(axis=0)[words] > lost * (1 + 1e-9)
    rows, words, times, lost = (each[is_known] for each in (rows, words, times, lost))
    had = states.counts[sample.classes[rows], words]
    changes = times * np.log((np.maximum(had - lost, 0) + OWN_PRIOR) / (had + OWN_PRIOR))
    left_out, none = np.zeros((2, len(sample.rows))), np.zeros(len(text.words))
    left_out[0] = np.bincount(rows, changes, len(sample.rows))
    own, counts = own_ratios(states).logs[:, 0], np.bincount(words, lost, len(none)).astype(np.float64)
    entries = rows.repeat(times), words.repeat(times)
    return _Table(counts, none, none, own, np.log(states.shares), np.zeros_like(own), *entries, left_out)


class _Loss:
    """All the tables side by side. Its argument holds the weights' roots, the slopes and the shifts.

    Each is measured from its prior's mean, in units that make the loss curve about equally along them all.
    """

    def __init__(self, tables: list[_Table], sample: Sample) -> None:
        self.parts = parts = _Table(*(np.concatenate(each, axis=-1) for each in zip(*tables, strict=True)))
        self.weight = float(sample.weights[0])
        self.states = np.array([len(each.counts) for each in tables])
        self.cells = np.array([len(each.base) for each in tables])
        self.first_states, self.first_cells = _starts(self.states), _starts(self.cells)
        # The cells that sum to one.
        self.widths = self.states.repeat(self.cells // self.states)
        self.first_in_group = _starts(self.widths)
        origins = self.first_states.repeat(self.cells // self.states) - self.first_in_group
        self.every_cell = np.arange(len(parts.base), dtype=np.uint32)
        self.state_of_cell = (self.every_cell + origins.repeat(self.widths)).astype(np.uint32)
        self.entry_rows = parts.rows.astype(np.uint32)
        offsets = self.first_cells.repeat([len(each.cells) for each in tables])
        self.entry_cells = (parts.cells + offsets).astype(np.uint32)
        count, class_count = len(sample.rows), len(parts.own)
        self.left_out = parts.left_out.reshape(-1, count)
        self.actual = sample.classes.astype(np.intp) * count + np.arange(count)
        shares = np.bincount(sample.classes, minlength=class_count) / count
        self.log_priors = np.log(np.maximum(shares, 1e-300))[:, None].repeat(count, axis=1)
        self.roots = np.sqrt(USUAL_WEIGHTS)[:, None]
        self.deviations = parts.deviations / np.sqrt(len(tables))
        self.places = parts.places * SLOPE_DEVIATION / np.sqrt(len(tables))
        self.units = self._units(shares * (1 - shares) / 2)

    def _units(self, variances: Floats) -> Floats:
        parts = self.parts
        counts = np.bincount(self.entry_cells, minlength=len(self.every_cell)) * self.weight
        own = np.add.reduceat(variances @ np.square(parts.own) * parts.counts, self.first_states)
        paired = np.add.reduceat(variances @ np.square(parts.paired) * counts, self.first_cells)
        curvatures = (
            np.square(2 * self.roots * WEIGHT_DEVIATION) * [own, paired],
            np.outer(variances, np.add.reduceat(np.square(self.places) * parts.counts, self.first_states)),
            np.outer(variances, np.square(self.deviations) * parts.counts),
        )
        return 1 / np.sqrt(1 + np.concatenate(curvatures, axis=None))

    def _split(self, scores: Floats) -> tuple[Floats, Floats]:
        """The weights' roots and the shifts, from each number's standard score under its prior."""
        count, class_count = len(self.states), len(self.log_priors)
        roots = self.roots + WEIGHT_DEVIATION * scores[: 2 * count].reshape(2, count)
        slopes = scores[2 * count : (2 + class_count) * count].reshape(class_count, count)
        shifts = scores[(2 + class_count) * count :].reshape(class_count, -1)
        return roots, shifts * self.deviations + slopes.repeat(self.states, axis=1) * self.places

    def unpacked(self, point: Floats) -> tuple[Floats, Floats]:
        roots, shifts = self._split(point * self.units)
        return np.square(roots), shifts

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        """The loss and its gradient."""
        parts, standard = self.parts, point * self.units
        roots, by_state = self._split(standard)
        weights = np.square(roots)
        by_state += weights[0].repeat(self.states) * parts.own
        logs = weights[1].repeat(self.cells) * parts.paired + parts.base
        add_entries(by_state, self.state_of_cell, logs, self.every_cell)
        odds = np.exp(logs)
        sums = np.add.reduceat(odds, self.first_in_group, axis=1)
        logs -= np.log(sums).repeat(self.widths, axis=1)

        scores = self.log_priors.copy()
        add_entries(logs, self.entry_cells, scores, self.entry_rows)
        scores.ravel()[self.actual] = actual = scores.take(self.actual) + weights.ravel() @ self.left_out
        peaks = scores.max(axis=0)
        errors = np.exp(scores - peaks)
        totals = errors.sum(axis=0)
        loss = (np.log(totals) + peaks).sum() - (1 + GENERATIVE_SHARE) * actual.sum()

        errors /= totals
        errors.ravel()[self.actual] = own_errors = errors.take(self.actual) - (1 + GENERATIVE_SHARE)
        on_cells, on_states = np.zeros(logs.shape), np.zeros(by_state.shape)
        add_entries(errors, self.entry_rows, on_cells, self.entry_cells)
        odds *= (np.add.reduceat(on_cells, self.first_in_group, axis=1) / sums).repeat(self.widths, axis=1)
        on_cells -= odds
        add_entries(on_cells, self.every_cell, on_states, self.state_of_cell)
        on_weights = (self.left_out @ own_errors).reshape(2, -1)
        on_weights[0] += np.add.reduceat((on_states * parts.own).sum(axis=0), self.first_states)
        on_weights[1] += np.add.reduceat((on_cells * parts.paired).sum(axis=0), self.first_cells)
        gradients = (
            on_weights * roots * (2 * WEIGHT_DEVIATION),
            np.add.reduceat(on_states * self.places, self.first_states, axis=1),
            on_states * self.deviations,
        )
        gradient = self.weight * np.concatenate(gradients, axis=None) + standard
        return self.weight * loss + standard @ standard / 2, gradient * self.units


def _starts(lengths: np.ndarray) -> np.ndarray:
    return lengths.cumsum() - lengths


def _minimised(loss: _Loss, min_gain: float, deadline: Deadline) -> Floats:
    """By L-BFGS, from 0. A step that overshoots, even to NaN, is shortened."""
    point, history, length = np.zeros(len(loss.units)), list[tuple[Floats, Floats, float]](), 1.0
    value, gradient = loss(point)
    direction = -0.3 * gradient
    for _ in range(MAX_EVALUATIONS):
        deadline.check()
        step = length * direction
        with np.errstate(all="ignore"):
            new_value, new_gradient = loss(point + step)
        if not (np.isfinite(new_value) and new_value <= value + 1e-4 * (gradient @ step)):
            length *= 0.3
            continue
        point += step
        if length == 1.0 and value - new_value < min_gain:
            break
        if (curvature := float(step @ (change := new_gradient - gradient))) > 1e-10:
            history = [(step, change, curvature), *history[: REMEMBERED_STEPS - 1]]
        value, gradient, length = new_value, new_gradient, 1.0
        direction = _direction(gradient, history)
    return point


def _direction(gradient: Floats, history: list[tuple[Floats, Floats, float]]) -> Floats:
    """The two-loop recursion, over steps and the gradient's changes, newest first."""
    direction, shares = -gradient, []
    for step, change, curvature in history:
        shares.append(step @ direction / curvature)
        direction -= shares[-1] * change
    direction *= history[0][2] / (history[0][1] @ history[0][1]) if history else 0.3
    for (step, change, curvature), share in zip(history[::-1], shares[::-1], strict=True):
        direction += (share - change @ direction / curvature) * step
    return direction
