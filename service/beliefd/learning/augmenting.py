"""Chooses each attribute's parent, for `structure=tan` and `auto`: a Chow-Liu tree, given the class."""

from collections.abc import Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

import numpy as np

from beliefd.budget import Deadline
from beliefd.data.weights import repeated_rows
from beliefd.errors import InvalidModel, TooLarge
from beliefd.learning.batch import TrainingBatch
from beliefd.learning.tree_kernels import dependences
from beliefd.learning.tuning import Sample, tuned_links
from beliefd.limits import Limits
from beliefd.model.classifier import Classifier
from beliefd.model.classifier_attributes import IgnoredColumn
from beliefd.model.classifier_tree import AUTO, TAN, Link, Neighbours, own_ratios
from beliefd.model.names import listed, quoted

MAX_ATTRIBUTES = 2000
# Work is bounded by counting it, and not by the clock, so that the same rows give the same model.
MAX_PAIRED_ROWS = {TAN: 4_000_000_000, AUTO: 500_000_000}
MAX_TUNED_ROWS, MIN_TUNED_ROWS, MAX_TUNED_TERMS = 12_000, 500, 20_000_000
# Two attributes whose table would be larger are not linked.
MAX_PAIR_CELLS = 1 << 20
# What `auto` asks of an arc, in log likelihood, for each degree of freedom: Akaike's criterion.
ARC_PENALTY = 1.0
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
            return batch.with_pairs(replace(model, tree=tree), limits)
    deadline = Deadline(limits)
    neighbours = {name: Neighbours(each) for name, each in model.discrete.items() if model.structure == AUTO}
    sample = _sample(model, batch)
    if given is None:
        tree |= {
            child: Link(parent) for child, parent in _parents(model, sample, neighbours, deadline).items()
        }
    model = batch.with_pairs(replace(model, tree=tree), limits)
    if model.structure == TAN:
        return model
    return replace(model, tree=tuned_links(model, sample, neighbours, limits, deadline))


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


def _parents(
    model: Classifier, sample: Sample, neighbours: Mapping[str, Neighbours], deadline: Deadline
) -> dict[str, str]:
    """By Prim's algorithm. `tan` starts from the first attribute.

    `auto` starts from the one that says most about the class, and leaves out the arcs that do not pay.
    """
    names = [name for name, each in model.discrete.items() if len(each.states) > 1]
    if len(names) > MAX_ATTRIBUTES:
        raise TooLarge(
            f"structure={model.structure} compares every pair of attributes, so it takes {MAX_ATTRIBUTES:,} "
            f"at most, and there are {len(names):,}. Ignore some columns, or set structure=naive."
        )
    if len(names) < 2:
        return {}
    if neighbours:  # so that the order of the columns plays no part
        names.sort(key=lambda name: (-_information(neighbours[name]), name))
    rows: np.ndarray | slice = slice(None)
    if (most := 2 * MAX_PAIRED_ROWS[model.structure] // len(names) ** 2) < len(sample.rows):
        rows = np.sort(np.random.default_rng(0).choice(len(sample.rows), most, replace=False))
    classes, weights = sample.classes[rows], sample.weights[rows]
    states = np.array([len(model.discrete[name].states) for name in names])
    sizes, codes = states.copy(), np.empty((len(names), len(classes)), np.uint32)
    for place, name in enumerate(names):
        groups = neighbours[name].groups if neighbours else np.arange(states[place])
        sizes[place] = groups.max() + 1
        codes[place] = np.append(groups, sizes[place])[sample.states(name)[rows]]
    class_count, penalty = len(model.classes.states), ARC_PENALTY if neighbours else 0.0
    best, gains = np.full(len(names), 0.0 if neighbours else -np.inf), np.empty(len(names))
    parents, left = np.full(len(names), -1), np.arange(len(names))
    while len(left) > 1:
        deadline.check()
        added = left[best[left].argmax()]
        left, height = left[left != added], int(sizes[added]) + 1
        if len(others := left[states[left] * states[added] * class_count <= MAX_PAIR_CELLS]):
            counts = np.zeros((class_count * height, sizes[others].max() + 1))
            keys = classes * np.uint32(height) + codes[added]
            dependences(codes, sizes, keys, height, weights, others, penalty, counts, gains)
            closer = others[gains[others] > best[others]]
            best[closer], parents[closer] = gains[closer], added
    return {name: names[parent] for name, parent in zip(names, parents.tolist(), strict=True) if parent >= 0}


def _information(states: Neighbours) -> float:
    """About the class, roughly, times the rows. Rounded, so that equal columns tie."""
    return round(float(np.vdot(states.counts, own_ratios(states).logs)), 6)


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
