"""Fits the weights and shifts of `structure=auto`, whose tables `model.classifier_tree` defines.

They minimise the log loss of the class, with each row predicted from counts that leave it out. Weights
discount the columns that say little or repeat others, and shifts do what a logistic regression would.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from beliefd.budget import BytesPer, Deadline
from beliefd.errors import TooLarge
from beliefd.learning.batch import TrainingBatch
from beliefd.learning.tuning_kernels import (
    Places,
    Tables,
    class_loss,
    enter_rows,
    fill_gradient,
    fill_logits,
    turn_downhill,
)
from beliefd.limits import Limits
from beliefd.model.classifier import Classifier
from beliefd.model.classifier_attributes import CategoricalAttribute, TextAttribute
from beliefd.model.classifier_tree import OWN_PRIOR, Link, Ratios, States, bounds
from beliefd.model.probabilities import Floats
from beliefd.model.words import SPLITTERS

# Normal priors. That of a weight is on its square root, since a negative one could read a row's class from
# the count that the row has left.
USUAL_WEIGHTS, WEIGHT_DEVIATION = (0.6, 0.25), 0.45
# More attributes than these repeat each other more, so their usual weights fall as the root of their number.
FEW_ATTRIBUTES = 4
# Of the shifts of labels, those of a few whole numbers, and slopes. The attributes divide these variances.
LABEL_DEVIATION, NUMBER_DEVIATION, SLOPE_DEVIATION = 1.9, 1.0, 2.5
# A slope runs along the numbers, and this much along their ranks, which no outlier can stretch.
RANK_SHARE = 0.15
# The attributes' own likelihood counts a little too, which keeps tables true where others are summed out:
# as this share of the rows, and this many more.
GENERATIVE_SHARE, GENERATIVE_ROWS = 0.02, 4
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

    @cached_property
    def codes(self) -> np.ndarray:
        """The state by discrete attribute and row. -1 is missing."""
        codes = np.empty((len(self.model.discrete), len(self.rows)), np.int32)
        for place, attribute in enumerate(self.model.discrete.values()):
            codes[place] = self.batch.codes(attribute).take(self.rows)
            if not isinstance(kept := attribute.state_places, slice):
                lookup = np.full(len(attribute.values) + 1, -1)
                lookup[kept] = np.arange(len(kept))
                codes[place] = lookup[codes[place]]
        return codes


def untuned(tree: Mapping[str, Link]) -> dict[str, Link]:
    """For attributes that have had no value yet."""
    return {name: Link(link.parent, USUAL_WEIGHTS) for name, link in tree.items()}


def check_size(cells: int, limits: Limits) -> None:
    if cells > (most := limits.memory_bytes // BytesPer.TUNED_CELL):
        raise TooLarge(
            f"structure=auto would tune {cells:,} numbers, and there is memory for {most:,}. Check the "
            "target, ignore the columns with the most states, or set structure=naive."
        )


def tuned(
    model: Classifier, sample: Sample, states: States, limits: Limits, deadline: Deadline
) -> Classifier:
    """With weights and shifts. `states` are those of its discrete attributes, and then of its texts."""
    texts = [text for text in model.texts if text.words]
    names = [*model.discrete, *(text.name for text in texts)]
    pairs, groups = model.pairs_by_place(), states.group_counts.tolist()
    paired_cells = sum(counts[:, 0].size * groups[parent] for parent, counts in pairs.values())
    check_size(states.counts.size + paired_cells, limits)
    loss = _Loss(Ratios(states, pairs), sample, texts)
    weights, shifts = loss.unpacked(_minimised(loss, MIN_GAIN_FOR_A_ROW * sample.weights.sum(), deadline))
    tree, by_name, starts = untuned(model.tree), {}, states.starts.tolist()
    for place, (name, own, paired) in enumerate(zip(names, *weights.tolist(), strict=True)):
        tree[name] = Link(tree[name].parent, (own, paired))
        if (attribute := model.discrete.get(name)) is not None:
            by_name[name] = np.zeros((len(shifts), len(attribute.values)))
            by_name[name][:, attribute.state_places] = shifts[:, starts[place] : starts[place + 1]]
    return replace(model, tree=tree, shifts=by_name)


def _places(states: States) -> Floats:
    """Each state's place on its attribute's slope, in deviations. A label's is 0."""
    both = np.where(states.is_label, 0.0, [states.numbers, states.ranks])

    def by_state(by_attribute: Floats) -> Floats:
        return np.maximum(by_attribute, 1e-300).repeat(states.sizes, axis=1)

    both -= states.summed(both * states.shares).repeat(states.sizes, axis=1)
    both /= by_state(np.maximum.reduceat(np.abs(both), states.starts[:-1], axis=1))  # or squares overflow
    numbers, ranks = both / by_state(np.sqrt(states.summed(np.square(both) * states.shares)))
    return numbers + RANK_SHARE * (ranks - numbers)


def _words(text: TextAttribute, sample: Sample) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row and position of each word in the sample, and what leaving each row out does to its class."""
    column, words_of = sample.batch.labelled.columns[text.name].take(sample.rows), SPLITTERS[text.splitting]
    values, codes = column.distinct
    bags = [*(Counter(map(text.positions.get, words_of(value))) for value in values), Counter()]
    found = [(row, *entry) for row, code in enumerate(codes.tolist()) for entry in bags[code].items()]
    rows, words, times = np.array([each for each in found if each[1] is not None], np.intp).reshape(-1, 3).T
    counts, lost = text.counts.table(), times * sample.weights[0]
    # Without its row, a word that no other has is unknown, and is skipped.
    is_known = counts.sum(axis=0)[words] > lost * (1 + 1e-9)
    rows, words, times, lost = (each[is_known] for each in (rows, words, times, lost))
    had = counts[sample.classes[rows], words]
    changes = times * np.log((np.maximum(had - lost, 0) + OWN_PRIOR) / (had + OWN_PRIOR))
    return rows.repeat(times), words.repeat(times), np.bincount(rows, changes, len(sample.rows))


class _Loss:
    """Its argument holds the weights' roots, and then each class's slopes and shifts.

    Each is measured from its prior's mean, in units that make the loss curve about equally along them all.
    """

    def __init__(self, ratios: Ratios, sample: Sample, texts: list[TextAttribute]) -> None:
        states, self.classes, self.weight = ratios.states, sample.classes, float(sample.weights[0])
        count, (class_count, cell_count) = len(states.sizes), ratios.logs.shape
        self._enter(ratios, sample, texts)
        # Bins have a slope alone, and words not even that.
        has_shifts = [isinstance(each, CategoricalAttribute) for each in sample.model.discrete.values()]
        deviations = np.where(states.is_label[states.starts[:-1]], LABEL_DEVIATION, NUMBER_DEVIATION)
        deviations *= np.array(has_shifts + [False] * len(texts)) / np.sqrt(count)
        self.tables = Tables(
            starts=states.starts,
            first_cells=ratios.first_cells,
            ratios=ratios.logs,
            base=ratios.log_base,
            places=_places(states) * (SLOPE_DEVIATION / np.sqrt(count)),
            deviations=deviations,
        )
        usual = np.multiply(USUAL_WEIGHTS, np.sqrt(FEW_ATTRIBUTES / max(count, FEW_ATTRIBUTES)))
        # Without a parent, the second weight is 0 and stays so.
        self.roots = np.sqrt(usual)[:, None] * (ratios.parents >= [[-1], [0]])
        self.widths, self.shifts = ratios.widths, np.empty(states.counts.shape)
        # The kernels take classes in twos. A missing value has a last cell, which says nothing.
        lines = class_count + class_count % 2
        self.logs, self.odds, self.on_logs = np.zeros((3, lines, cell_count + 1))
        self.scores = np.empty((len(self.classes), lines))
        shares = np.bincount(sample.classes, minlength=class_count) / len(self.classes)
        self.log_priors = np.log(np.maximum(shares, 1e-300))
        self.generative_share = GENERATIVE_SHARE + GENERATIVE_ROWS / len(self.classes)
        self.units = self._units(ratios, shares * (1 - shares) / 2)

    def _enter(self, ratios: Ratios, sample: Sample, texts: list[TextAttribute]) -> None:
        """Lists the cells of each row's values, and how its own class's logs change when it is left out."""
        states, (count, height) = ratios.states, sample.codes.shape
        cells = np.empty((height, count), np.uint32)
        left_out = np.zeros((2, len(states.sizes), height), np.float32)
        layout = ratios.parents, states.starts, states.groups, ratios.first_cells
        enter_rows(sample.codes, self.classes, *layout, ratios.changes_without(self.weight), cells, left_out)
        self.cells, row_starts = cells.ravel(), np.arange(height + 1) * count
        for place, text in enumerate(texts, start=count):
            rows, words, left_out[0, place] = _words(text, sample)
            self.cells = np.insert(self.cells, row_starts[rows + 1], ratios.first_cells[place] + words)
            row_starts += bounds(np.bincount(rows, minlength=height))
        self.row_starts, self.left_out = row_starts.astype(np.uint64), left_out.reshape(-1, height)

    def _units(self, ratios: Ratios, variances: Floats) -> Floats:
        """From a guess at the curvature along each number. `variances` are those of each class's errors."""
        states, tables = ratios.states, self.tables
        by_cell = np.bincount(self.cells, minlength=self.logs.shape[1])[:-1] * self.weight
        by_state, squares = np.bincount(ratios.state_of_cell, by_cell), variances @ np.square(ratios.logs)
        own = states.summed(squares[ratios.own_cells] * by_state)
        paired = np.add.reduceat(squares * by_cell, ratios.first_cells[:-1])
        deviations = tables.deviations.repeat(states.sizes)
        slopes, shifts = states.summed(np.square(tables.places) * by_state), np.square(deviations) * by_state
        curvatures = (
            np.square(2 * self.roots * WEIGHT_DEVIATION) * [own, paired],
            variances[:, None] * np.concatenate([slopes, shifts[deviations > 0]]),
        )
        return 1 / np.sqrt(1 + np.concatenate(curvatures, axis=None))

    def _fill(self, standard: Floats) -> tuple[Floats, Floats]:
        """From each number's standard score under its prior. Gives the weights' roots, and the weights."""
        roots = self.roots + WEIGHT_DEVIATION * standard[: self.roots.size].reshape(2, -1)
        fill_logits(*self.tables, weights := roots * roots, standard[roots.size :], self.shifts, self.logs)
        return roots, weights

    def unpacked(self, point: Floats) -> tuple[Floats, Floats]:
        """The weights, and the shifts by class and state."""
        return self._fill(point * self.units)[1].round(DECIMALS), self.shifts.round(DECIMALS) + 0.0

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        """The loss and its gradient."""
        roots, weights = self._fill(standard := point * self.units)
        np.exp(self.logs, out=self.odds)
        own = weights.ravel().astype(np.float32) @ self.left_out
        tables, rows = (self.logs, self.odds, self.widths), (self.cells, self.row_starts, self.classes)
        loss = class_loss(
            *tables, *rows, self.log_priors, self.generative_share, own, self.scores, self.on_logs
        )
        gradient = np.zeros(len(point))
        gradient[: roots.size] = self.left_out @ own
        fill_gradient(*self.tables, self.on_logs, self.shifts, gradient)
        gradient[: roots.size] *= roots.ravel() * (2 * WEIGHT_DEVIATION)
        value = self.weight * loss + float(standard @ standard) / 2
        return value, (self.weight * gradient + standard) * self.units


def _minimised(loss: _Loss, min_gain: float, deadline: Deadline) -> Floats:
    """By L-BFGS, from 0. A step that overshoots, even to NaN, is shortened."""
    point, length, taken = np.zeros(len(loss.units)), 1.0, 0
    steps, changes = np.empty((2, REMEMBERED_STEPS, len(point)))
    curvatures, shares = np.empty((2, REMEMBERED_STEPS))
    value, gradient = loss(point)
    direction = -(scale := 0.3) * gradient
    with np.errstate(all="ignore"):
        for _ in range(MAX_EVALUATIONS):
            deadline.check()
            step = length * direction
            new_value, new_gradient = loss(trial := point + step)
            if not -np.inf < new_value <= value + 1e-4 * (gradient @ step):
                length *= 0.3
                continue
            if (curvature := step @ (change := new_gradient - gradient)) > 1e-10:
                slot, taken = taken % REMEMBERED_STEPS, taken + 1
                steps[slot], changes[slot], curvatures[slot] = step, change, curvature
                scale = float(curvature / (change @ change))
            point, value, gradient, length = trial, new_value, new_gradient, 1.0
            turn_downhill(direction := -gradient, steps, changes, curvatures, shares, taken, scale)
            # The next step would gain about half of what its slope promises.
            if -(gradient @ direction) / 2 < min_gain:
                return point + direction
    return point
