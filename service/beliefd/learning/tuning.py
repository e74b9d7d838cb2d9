"""Fits the weights and shifts of `structure=auto`, whose tables `model.classifier_tree` defines.

They minimise the log loss of the class, with each row predicted from counts that leave it out. Weights
discount the columns that say little or repeat others, and shifts do what a logistic regression would.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from beliefd.budget import BytesPer, Deadline
from beliefd.engine.kernels.running.simd import PACK
from beliefd.errors import TooLarge
from beliefd.learning.batch import TrainingBatch
from beliefd.learning.tuning_kernels import REMEMBERED_STEPS, Places, Problem, Singles, enter_rows, minimise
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
LABEL_DEVIATION, NUMBER_DEVIATION, SLOPE_DEVIATION = 1.9, 1.0, 3.5
# A slope runs along the numbers, and this much along their ranks, which no outlier can stretch.
RANK_SHARE = 0.15
# The attributes' own likelihood counts a little too, which keeps tables true where others are summed out:
# as this share of the rows, and this many more.
GENERATIVE_SHARE, GENERATIVE_ROWS = 0.02, 4
MIN_GAIN_FOR_A_ROW = 6e-4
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
    weights, shifts = _solved(_problem(Ratios(states, pairs), sample, texts), deadline)
    shifts = shifts[: len(states.counts)]
    tree, by_name, starts = untuned(model.tree), {}, states.starts.tolist()
    for place, (name, (own, paired)) in enumerate(zip(names, weights.tolist(), strict=False)):
        tree[name] = Link(tree[name].parent, (own, paired))
        if (attribute := model.discrete.get(name)) is not None:
            by_name[name] = by_state = shifts[:, starts[place] : starts[place + 1]]
            if not isinstance(attribute.state_places, slice):
                by_name[name] = np.zeros((len(shifts), len(attribute.values)))
                by_name[name][:, attribute.state_places] = by_state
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


def _entered(
    ratios: Ratios, sample: Sample, texts: list[TextAttribute]
) -> tuple[Places, np.ndarray, Singles]:
    """The cells of each row's values, where each row's start, and how its class's logs change without it."""
    states, (count, height) = ratios.states, sample.codes.shape
    cells = np.empty((height, count), np.uint32)
    left_out = np.zeros((height, _padded(2 * len(states.sizes))), np.float32)
    layout, changes = (
        (ratios.parents, states.starts, states.groups, ratios.first_cells),
        ratios.changes_without(sample.weights[0]),
    )
    enter_rows(sample.codes, sample.classes, *layout, changes, cells, left_out)
    entries, row_starts = cells.ravel(), np.arange(height + 1) * count
    for place, text in enumerate(texts, start=count):
        rows, words, left_out[:, 2 * place] = _words(text, sample)
        entries = np.insert(entries, row_starts[rows + 1], ratios.first_cells[place] + words)
        row_starts += bounds(np.bincount(rows, minlength=height))
    return entries, row_starts.astype(np.uint64), left_out


def _padded(count: int) -> int:
    return count + -count % PACK


def _in_packs(by_class: Floats) -> Singles:
    """Classes that only fill the last block have zeros."""
    packs = np.zeros((_padded(len(by_class)) // PACK, by_class.shape[1], PACK), np.float32)
    for first, block in zip(range(0, len(by_class), PACK), packs, strict=True):
        block[:, : len(by_class) - first] = by_class[first : first + PACK].T
    return packs.reshape(len(packs), -1)


def _problem(ratios: Ratios, sample: Sample, texts: list[TextAttribute]) -> Problem:
    states, height, weight = ratios.states, len(sample.rows), float(sample.weights[0])
    count, (class_count, cell_count) = len(states.sizes), ratios.logs.shape
    cells, row_starts, left_out = _entered(ratios, sample, texts)
    # Bins have a slope alone, and words not even that.
    has_shifts = [isinstance(each, CategoricalAttribute) for each in sample.model.discrete.values()]
    deviations = np.where(states.is_label[states.starts[:-1]], LABEL_DEVIATION, NUMBER_DEVIATION)
    deviations *= np.array(has_shifts + [False] * len(texts)) / math.sqrt(count)
    places = _places(states) * (SLOPE_DEVIATION / math.sqrt(count))
    usual = np.multiply(USUAL_WEIGHTS, math.sqrt(FEW_ATTRIBUTES / max(count, FEW_ATTRIBUTES)))
    # Without a parent, the second weight is 0 and stays so.
    roots = np.zeros(left_out.shape[1], np.float32)
    roots[: 2 * count] = (np.sqrt(usual) * (ratios.parents[:, None] >= [-1, 0])).ravel()
    shares = np.bincount(sample.classes, minlength=_padded(class_count)) / height
    by_cell = np.multiply(np.bincount(cells, minlength=cell_count + 1)[:-1], weight)
    blocks = len(shares) // PACK
    logs, chances, on_logs = np.zeros((3, blocks, (cell_count + 1) * PACK), np.float32)
    return Problem(
        units=_units(ratios, by_cell, shares[:class_count], roots, places, deviations),
        roots=roots,
        root_deviation=WEIGHT_DEVIATION,
        starts=states.starts,
        first_cells=ratios.first_cells,
        ratios=_in_packs(ratios.logs),
        base=np.maximum(ratios.base, 1e-12).astype(np.float32),
        places=places.astype(np.float32),
        deviations=deviations.astype(np.float32),
        log_priors=np.log(shares, out=np.full(len(shares), -np.inf), where=shares > 0).astype(np.float32),
        cells=cells,
        row_starts=row_starts,
        classes=sample.classes,
        left_out=left_out,
        row_weight=weight,
        generative_share=GENERATIVE_SHARE + GENERATIVE_ROWS / height,
        weights=np.empty_like(roots),
        shifts=np.empty((blocks, len(places) * PACK), np.float32),
        logs=logs,
        chances=chances,
        on_logs=on_logs,
        scores=np.empty((blocks, height * PACK), np.float32),
    )


def _units(
    ratios: Ratios, by_cell: Floats, shares: Floats, roots: Singles, places: Floats, deviations: Floats
) -> Singles:
    """Those in which the loss curves about equally along all numbers, by a guess.

    `by_cell` has the weight of the rows in each, and `shares` are the classes'.
    """
    states, variances = ratios.states, shares * (1 - shares) / 2
    by_state, squares = np.bincount(ratios.state_of_cell, by_cell), variances @ np.square(ratios.logs)
    on_weights, end = np.zeros(len(roots)), 2 * len(deviations)
    on_weights[0:end:2] = states.summed(squares[ratios.own_cells] * by_state)
    on_weights[1:end:2] = np.add.reduceat(squares * by_cell, ratios.first_cells[:-1])
    deviations = deviations.repeat(states.sizes)
    slopes, shifts = states.summed(np.square(places) * by_state), np.square(deviations) * by_state
    curvatures = (
        np.square(2 * roots * WEIGHT_DEVIATION) * on_weights,
        _in_packs(variances[:, None] * np.concatenate([slopes, shifts[deviations > 0]])),
    )
    return np.reciprocal(np.sqrt(1 + np.concatenate(curvatures, axis=None, dtype=np.float32)))


def _solved(problem: Problem, deadline: Deadline) -> tuple[Floats, Floats]:
    """Weights by attribute, and shifts by class and state. Either may go on past the last."""
    size, slots = len(problem.units), REMEMBERED_STEPS + 1
    room = np.zeros((5, size), np.float32), np.empty((2, slots, size), np.float32), np.empty((2, slots))
    min_gain = MIN_GAIN_FOR_A_ROW * problem.row_weight * len(problem.classes)
    if not minimise(problem, min_gain, *room, deadline.at):
        raise deadline.exceeded()
    shifts = problem.shifts.reshape(len(problem.shifts), -1, PACK).swapaxes(1, 2).astype(np.float64, "C")
    weights = problem.weights.astype(np.float64).reshape(-1, 2)
    return weights.round(DECIMALS), shifts.reshape(-1, len(problem.places)).round(DECIMALS) + 0.0
