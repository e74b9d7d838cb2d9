"""Chooses each attribute's parent, for `structure=tan` and `auto`: a Chow-Liu tree, given the class."""

from collections.abc import Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

import numpy as np

from beliefd.budget import Deadline
from beliefd.data.weights import repeated_rows
from beliefd.errors import InvalidModel, TooLarge
from beliefd.learning.batch import TrainingBatch
from beliefd.learning.tree_kernels import Search, grow_tree, keep_uncommon
from beliefd.learning.tuning import Sample, check_size, tuned, untuned
from beliefd.limits import Limits
from beliefd.model.classifier import Classifier
from beliefd.model.classifier_attributes import IgnoredColumn
from beliefd.model.classifier_tree import AUTO, TAN, Link, Ratios, States
from beliefd.model.names import listed, quoted

MAX_ATTRIBUTES = 2000
# Work is bounded by counting it, and not by the clock, so that the same rows give the same model.
MAX_PAIRED_ROWS = {TAN: 4_000_000_000, AUTO: 500_000_000}
MAX_TUNED_ROWS, MIN_TUNED_ROWS, MAX_TUNED_TERMS = 12_000, 500, 20_000_000
# Two attributes whose table would be larger are not linked.
MAX_PAIR_CELLS = 1 << 20
# What `auto` asks of an arc, in log likelihood, for each degree of freedom: Akaike's criterion.
ARC_PENALTY = 1.0
# Up to here, a count's logarithm is looked up.
TABULATED_COUNTS = 4000
SEARCH_AGAIN = "Correct it, or leave out 'tree' to have it chosen again."


def augmented(
    model: Classifier, batch: TrainingBatch, given: Mapping[str, Link] | None, limits: Limits
) -> Classifier:
    """The model has counted this batch and no other, and has no tree yet."""
    learned = [
        each.name
        for each in model.attributes
        if each is not model.classes and not isinstance(each, IgnoredColumn)
    ]
    tree = {name: (given or {}).get(name, Link()) for name in learned}
    if given is not None:
        _check_tree(model, given, learned)
        if model.structure == TAN or all(link.weights for link in tree.values()):
            return batch.with_pairs(_with_links(model, tree), limits)
    deadline, sample = Deadline(limits), _sample(model, batch)
    texts = [text for text in model.texts if text.words and model.structure == AUTO]
    check_size(sum(text.parameters for text in texts), limits)
    if not model.discrete and not texts:
        return replace(model, tree=tree if model.structure == TAN else untuned(tree))
    states = States([*model.discrete.values(), *texts])
    if given is None:
        tree |= {child: Link(parent) for child, parent in _parents(model, sample, states, deadline).items()}
    model = batch.with_pairs(replace(model, tree=tree), limits)
    return model if model.structure == TAN else tuned(model, sample, states, limits, deadline)


def _with_links(model: Classifier, tree: Mapping[str, Link]) -> Classifier:
    """A shift for a class or a state that the model lacks has nowhere to go."""
    shifts = {}
    for name in (name for name, link in tree.items() if link.shifts):
        by_class = (tree[name].shifts.get(label, {}) for label in model.classes.states)
        values = model.discrete[name].values
        shifts[name] = np.array([[own.get(value, 0.0) for value in values] for own in by_class])
    links = {name: Link(link.parent, link.weights) for name, link in tree.items()}
    return replace(model, tree=links, shifts=shifts)


def _sample(model: Classifier, batch: TrainingBatch) -> Sample:
    """Every row for `tan`. For `auto`, enough of each class, in rows of one weight, each to be left out."""
    weights, rows = batch.labelled.weights, np.arange(len(batch.labels))
    if model.structure == TAN:
        return Sample(model, batch, rows, np.ones(len(rows)) if weights is None else weights + 0.0)
    rows, class_count = rows[repeated_rows(weights)], len(model.classes.states)
    weight = 1.0 if weights is None else min(float(weights.sum()) / len(rows), 1.0)
    words = sum(text.counts.amounts.sum() for text in model.texts)
    terms = class_count * (len(model.attributes) + words / model.class_counts.sum())
    if len(rows) > (size := np.clip(MAX_TUNED_TERMS / terms, MIN_TUNED_ROWS, MAX_TUNED_ROWS)):
        # Tables are given the class, so a rare class may have more than its share of the sample.
        classes = batch.labels[rows]
        shares = np.maximum(1 / len(rows), 0.25 / class_count / np.maximum(np.bincount(classes), 1))
        rows = rows[np.random.default_rng(0).random(len(rows)) < size * shares[classes]]
    return Sample(model, batch, rows, np.full(len(rows), weight))


def _parents(model: Classifier, sample: Sample, states: States, deadline: Deadline) -> dict[str, str]:
    """`tan` starts from the first attribute.

    `auto` starts from the one that says most about the class, and leaves out the arcs that do not pay.
    """
    names = list(model.discrete)
    order = np.flatnonzero(states.sizes[: len(names)] > 1).tolist()
    if len(order) > MAX_ATTRIBUTES:
        raise TooLarge(
            f"structure={model.structure} compares every pair of attributes, so it takes {MAX_ATTRIBUTES:,} "
            f"at most, and there are {len(order):,}. Ignore some columns, or set structure=naive."
        )
    if len(order) < 2:
        return {}
    if (most := 2 * MAX_PAIRED_ROWS[model.structure] // len(order) ** 2) < len(sample.rows):
        kept = np.sort(np.random.default_rng(0).choice(len(sample.rows), most, replace=False))
        sample = replace(sample, rows=sample.rows[kept], weights=sample.weights[kept])
    if model.structure == AUTO:
        # So that the order of the columns plays no part. Rounded, so that equal columns tie.
        information = states.summed((states.counts * Ratios(states, {}).logs).sum(axis=0)).round(6).tolist()
        order.sort(key=lambda place: (-information[place], names[place]))
    least_gain = 0.0 if model.structure == AUTO else -np.inf
    gains, parents = np.full(len(names), least_gain), np.full(len(names), -1)
    if not grow_tree(_search(sample, states), np.array(order), gains, parents, deadline.at):
        raise deadline.exceeded()
    return {name: names[parent] for name, parent in zip(names, parents.tolist(), strict=True) if parent >= 0}


def _search(sample: Sample, states: States) -> Search:
    """It overwrites the codes, which only `auto` needs again. For `tan`, each state is a group of its own."""
    if sample.model.structure == AUTO:
        codes, penalty = sample.codes.copy(), ARC_PENALTY
        groups, group_counts = states.groups, states.group_counts
    else:
        codes, penalty = sample.codes, 0.0
        groups, group_counts = states.positions, states.sizes
    rows, (ends, modes) = np.empty(codes.shape, np.uint32), np.empty((2, len(codes)), np.int64)
    keep_uncommon(codes, states.starts, groups, group_counts, rows, ends, modes)
    class_count, height = len(states.counts), int(group_counts[: len(codes)].max()) + 1
    wholes = np.arange(min(len(sample.rows), TABULATED_COUNTS) + 1.0)
    return Search(
        codes=codes.view(np.uint32),
        rows=rows,
        ends=ends,
        modes=modes,
        sizes=states.sizes,
        group_counts=group_counts,
        classes=sample.classes,
        weights=sample.weights,
        penalty=penalty,
        most_cells=MAX_PAIR_CELLS // class_count,
        x_log_x=wholes * np.log(np.maximum(wholes, 1)),
        keys=np.empty(len(sample.rows), np.uint32),
        totals=np.empty((class_count, height)),
        # A code for missing adds half at most to each side of a pair's table.
        counts=np.zeros(min(class_count * height**2, 3 * MAX_PAIR_CELLS)),
    )


def _check_tree(model: Classifier, tree: Mapping[str, Link], learned: list[str]) -> None:
    def refuse(name: str, fault: str) -> InvalidModel:
        return InvalidModel(f"In 'tree', {quoted(name)} {fault}. {SEARCH_AGAIN}", variable=name)

    known = set(learned)
    for name, link in tree.items():
        if name not in known:
            raise refuse(name, f"is not among the attributes that are learned from, {listed(learned)}")
        if model.structure == TAN and (link.weights or link.shifts):
            raise refuse(name, "has weights or shifts, which only structure=auto uses")
        if link.shifts and (not link.weights or name not in model.discrete):
            raise refuse(name, "has shifts, which need weights, and an attribute with states")
        if link.parent is not None and not {name, link.parent} <= model.discrete.keys():
            fault = "but both must be categorical or numeric attributes that have values"
            raise refuse(name, f"has the parent {quoted(link.parent)}, {fault}")
    try:
        TopologicalSorter({name: [link.parent] for name, link in tree.items()}).prepare()
    except CycleError as error:
        cycle = error.args[1]
        raise refuse(cycle[0], f"is its own ancestor, by way of {listed(cycle[1:])}") from None
