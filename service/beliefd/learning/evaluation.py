"""How well a model predicts: a target, on held-out rows or by cross-validation, or the whole of each row."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, assert_never

import numpy as np

from beliefd.budget import Budget, Deadline
from beliefd.data.column import Column
from beliefd.data.dictionary import Dictionary
from beliefd.data.states import assign_states
from beliefd.data.table import Table
from beliefd.data.weights import check_some_weight, without_weightless
from beliefd.engine.compile import CompiledModel, compile_model
from beliefd.errors import ImpossibleEvidence, InvalidRequest, OutOfTime, Problem, TooComplex
from beliefd.learning.folds import deal
from beliefd.learning.scores import UNANSWERED, Block, Scores, Weights
from beliefd.learning.training import chosen_by_rows, recounted
from beliefd.model.classifier import Classifier
from beliefd.model.classifier_attributes import CategoricalAttribute, gaps_among_numbers
from beliefd.model.classifier_tree import AUTO
from beliefd.model.domains import Labels
from beliefd.model.joint import JointTable
from beliefd.model.kinds import Model
from beliefd.model.names import listed, quoted
from beliefd.model.network import Network
from beliefd.model.probabilities import Floats
from beliefd.model.temporal import TemporalNetwork
from beliefd.model.variable import Variable, state_key
from beliefd.queries.classify import classify_table
from beliefd.queries.row_likelihoods import log_likelihoods_of_table
from beliefd.queries.table_cases import read_states

CELLS_AT_ONCE = 4_000_000
# Past this many probabilities, the AUC has them worked out again.
CELLS_KEPT = 16_000_000
# Scores this close differ only by rounding.
SAME_SCORE = 1e-9

# Some rows, the model that is to predict them, and its probabilities with no evidence if they can be had.
Fold = tuple[np.ndarray, CompiledModel, Floats | None]


@dataclass(frozen=True)
class Predictions:
    report: dict[str, Any]
    # The table's rows that were scored. One whose count was dealt into several folds is there for each.
    rows: np.ndarray
    scores: Scores


@dataclass(frozen=True)
class Likelihoods:
    report: dict[str, Any]
    logs: Floats
    weights: Weights


class _LabelledRows:
    """The rows that have a class. One that the model lacks comes after its own."""

    def __init__(self, target: Variable, table: Table, budget: Budget, *, allow_new_classes: bool) -> None:
        check_some_weight(table)
        self.target, self.table = target, without_weightless(table)
        self.labels = list(target.states)
        self.warnings = list(table.warnings)
        classes = self._classes(allow_new_classes, Deadline(budget.limits))
        self.rows = np.flatnonzero(classes >= 0)
        self.actual = classes[self.rows]
        self.weights = Weights.of_rows(self.table.weights, len(classes)).of(self.rows)
        if not len(self.rows):
            raise InvalidRequest(
                f"No row has a value for {quoted(target.name)}, so there is nothing to score."
            )
        if unlabelled := len(classes) - len(self.rows):
            self.warnings.append(
                f"Rows left out for having no class in {quoted(target.name)}: {unlabelled:,}."
            )

    def _classes(self, allow_new: bool, deadline: Deadline) -> np.ndarray:
        # To a classifier, each label in the rows is a class, as it would be in training.
        if self.target.is_measured and not allow_new:
            states, faults = read_states(self.table, self.target.name, Labels(self.target), deadline)
            for row, fault in faults.items():
                assert isinstance(fault, Problem)
                raise _placed(self.table, fault, row)
            return states.astype(np.intp)
        column = self.table.columns[self.target.name]
        values, codes = column.distinct
        gaps = gaps_among_numbers([*self.labels, *values])
        lookup: list[int] = []
        new_classes: dict[str, int] = {}
        for value in values:
            position = self.target.find_state(value)
            if position is None and value not in gaps:
                if not allow_new:
                    raise _placed(self.table, self.target.unknown_state(value), column.first_row(value) or 0)
                position = new_classes.setdefault(state_key(value), len(self.labels))
                if position == len(self.labels):
                    self.labels.append(value)
            lookup.append(-1 if position is None else position)
        if new := self.labels[len(self.target.states) :]:
            self.warnings.append(f"The model has no class {listed(new)}, so those rows count as wrong.")
        return np.array([*lookup, -1]).take(codes)


def evaluate(compiled: CompiledModel, target: Variable, table: Table, budget: Budget) -> Predictions:
    """The table's columns are spelled as the model spells them, and the target is among them."""
    labelled = _LabelledRows(target, table, budget, allow_new_classes=compiled.target is not None)
    table = labelled.table
    for variable in compiled.variables:
        if variable.name != target.name and variable.name in table.columns:
            _, faults = read_states(
                table, variable.name, Labels(variable, is_open=True), Deadline(budget.limits)
            )
            values, codes = table.distinct(variable.name)
            if unseen := [values[code] for code in dict.fromkeys(codes[list(faults)].tolist())]:
                labelled.warnings.append(f"{quoted(variable.name)} has no state {listed(unseen)}: left out.")
    if (prior := _prior(compiled, target, table, budget)) is None:
        labelled.warnings.append(
            f"There is no baseline, since the prior of {quoted(target.name)} is past the limits on a query."
        )
    whole = (np.arange(len(labelled.rows)), compiled, prior)
    return _score(compiled.model, labelled, lambda: iter([whole]), budget)


def cross_validate(
    model: Classifier, rows: Table, folds: int, seed: int, budget: Budget, like: Predictions | None = None
) -> Predictions:
    """Each row is predicted by a model that has seen only the other folds.

    `like` is another version's result on the same rows, whose folds are then used.
    """
    labelled = _LabelledRows(model.target, rows, budget, allow_new_classes=True)
    rows, limits = labelled.table, budget.limits
    classes = labelled.actual
    if like is not None and np.array_equal(np.unique(like.rows), labelled.rows):
        classes = like.scores.actual[like.rows.searchsorted(labelled.rows)]
    dealt = deal(classes, labelled.weights.values, folds, seed, budget)
    training, fold_of, chosen = rows.take(labelled.rows), dealt.folds, chosen_by_rows(model, rows)
    labelled.rows, labelled.actual = labelled.rows[dealt.rows], labelled.actual[dealt.rows]
    labelled.weights = Weights(dealt.weights)
    labelled.table = _without_lone_values(model, rows, labelled.rows, fold_of)

    def each_fold() -> Iterator[Fold]:
        started = time.monotonic()
        for fold in range(folds):
            spent = time.monotonic() - started
            # The first second is too short to judge the pace by.
            if fold and spent > 1 and (estimate := spent * folds / fold) > limits.query_seconds:
                raise TooComplex(
                    f"{folds:,} folds would take about {estimate:,.0f} s; the limit is "
                    f"{limits.query_seconds:g} s. Ask for fewer.",
                    estimate=estimate,
                    budget=limits.query_seconds,
                )
            trained = recounted(model, dealt.outside(fold, training), chosen, limits)
            yield np.flatnonzero(fold_of == fold), compile_model(trained), trained.classes.likelihoods(0)

    found = _score(model, labelled, each_fold, budget)
    return replace(found, report={"folds": folds, "seed": seed, **found.report})


def _without_lone_values(model: Classifier, table: Table, rows: np.ndarray, fold_of: np.ndarray) -> Table:
    """Empties the cells whose state only their own fold has.

    That fold's model would leave them out too, but only after a slow search for other spellings.
    """
    columns, labelled = {}, table.take(rows)
    for attribute in model.attributes:
        if (
            not isinstance(attribute, CategoricalAttribute)
            or attribute is model.classes
            or attribute.states_declared
        ):
            continue
        assigned = assign_states(labelled, attribute.name, attribute.values, case=model.case)
        states, codes = assigned.states, assigned.codes
        # The last entries answer the code -1 of an empty cell.
        a_fold = np.zeros(len(states) + 1, fold_of.dtype)
        a_fold[codes] = fold_of
        is_shared = np.zeros(len(states) + 1, np.bool_)
        is_shared[codes[a_fold[codes] != fold_of]] = True
        if not is_shared[:-1].all():
            cells = np.zeros(table.height, np.int32)
            cells[rows] = np.where(is_shared[codes], codes.astype(np.int32) + 1, 0)
            columns[attribute.name] = Column(Dictionary.of_texts(["", *states]), cells)
    return replace(table, columns={**table.columns, **columns}).with_question_marks(list(columns))


def log_likelihood(compiled: CompiledModel, table: Table, budget: Budget) -> Likelihoods:
    """Of all that the rows hold, with what they lack summed out."""
    if compiled.network and compiled.network.decisions:
        raise InvalidRequest(
            "Decisions are chosen, so a model with any gives rows no likelihood. Name a variable to predict "
            "in 'target'."
        )
    check_some_weight(table)
    table = without_weightless(table)
    if not any(table.distinct(name)[0] for name in table.names):
        raise InvalidRequest("No row has a value for any variable, so there is nothing to score.")
    asked, places = _rows_to_ask(compiled, table, np.arange(table.height))
    found, problems = log_likelihoods_of_table(compiled, table.take(asked), budget)
    if problems:
        raise _placed(table, problems[min(problems)], asked[min(problems)])
    logs, weights, warnings = (
        found[places],
        Weights.of_rows(table.weights, table.height),
        list(table.warnings),
    )
    is_possible = logs > -np.inf
    total, impossible = weights.of(is_possible).sum(logs[is_possible]), weights.of(~is_possible).total
    if impossible:
        warnings.append(
            f"Rows that the model holds impossible: {impossible:,}, first in "
            f"{table.place(int(is_possible.argmin()))}. They make the likelihood 0, so its log is null. Send "
            "one as evidence to posterior, to see which of its values clash."
        )
    report = {
        "rows": weights.total,
        "log_likelihood": None if impossible else total,
        "mean_log_likelihood": None if impossible else total / weights.total,
        "impossible_rows": impossible,
        "log_likelihood_of_possible_rows": total,
        "warnings": warnings,
    }
    return Likelihoods(report, logs, weights)


def _prior(compiled: CompiledModel, target: Variable, table: Table, budget: Budget) -> Floats | None:
    """A dense network can be easy with full rows, and yet out of reach with no evidence."""
    if isinstance(model := compiled.model, Classifier) and target.name == model.target_name:
        return model.classes.likelihoods(0)  # the frequencies, whatever its `class_prior`
    no_evidence = replace(table, columns={}).take(slice(1))
    try:
        prior, problems = classify_table(compiled, target.name, no_evidence, budget)
    except OutOfTime:
        return None
    return None if problems else prior


def _score(
    model: Model, labelled: _LabelledRows, each_fold: Callable[[], Iterator[Fold]], budget: Budget
) -> Predictions:
    weights, warnings = labelled.weights, labelled.warnings
    scores, baseline = (Scores(labelled.labels, labelled.actual, weights) for _ in range(2))
    can_keep = len(labelled.rows) * len(labelled.target.states) <= CELLS_KEPT
    kept: list[Block] = []
    for rows, compiled, prior in each_fold():
        if prior is not None:
            baseline.add(rows, prior)
        for block in _predict(compiled, labelled, rows, budget):
            scores.add(*block)
            if can_keep:
                kept.append(block)
    again = (block for rows, each, _ in each_fold() for block in _predict(each, labelled, rows, budget))
    summary = scores.summary(scores.auc(kept or again))
    if (is_unanswered := scores.predicted == UNANSWERED).any():
        warnings.append(
            f"Rows that the model holds impossible count as wrong: {np.count_nonzero(is_unanswered):,}, "
            f"first in {labelled.table.place(labelled.rows[is_unanswered.argmax()])}."
        )
    to_beat = None
    if (baseline.predicted != UNANSWERED).all():
        # Frequencies put no row above another, though they differ a little from fold to fold.
        to_beat = baseline.summary(None if summary["auc"] is None else 0.5)
        warnings += _shortfalls(model, summary, to_beat)
    report = {
        "target": labelled.target.name,
        "rows": weights.total,
        **summary,
        "confusion": scores.confusion(),
        "support": dict(zip(labelled.labels, scores.support.tolist(), strict=True)),
        "baseline": to_beat,
        "warnings": warnings,
    }
    return Predictions(report, labelled.rows, scores)


def _predict(
    compiled: CompiledModel, labelled: _LabelledRows, rows: np.ndarray, budget: Budget
) -> Iterator[Block]:
    table, target = labelled.table, labelled.target
    for some in np.array_split(rows, len(rows) * len(target.states) // CELLS_AT_ONCE + 1):
        asked, places = _rows_to_ask(compiled, table, labelled.rows[some])
        probabilities, problems = classify_table(compiled, target.name, table.take(asked), budget)
        for row, problem in sorted(problems.items()):
            if not isinstance(problem, ImpossibleEvidence):
                raise _placed(table, problem, asked[row])
        yield Block(some, probabilities[places])


def _rows_to_ask(
    compiled: CompiledModel, table: Table, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray | slice]:
    """Also each row's place among them. A sparse joint table answers one at a time, so repeats are spared."""
    if compiled.graph is not None:
        return rows, slice(None)
    groups = firsts = np.zeros(len(rows), np.int64)
    for values, codes in map(table.distinct, table.names):
        keys = groups * (len(values) + 1) + codes[rows]
        _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    in_order = np.sort(firsts)
    return rows[in_order], in_order.searchsorted(firsts)[groups]


def _placed(table: Table, problem: Problem, row: int) -> Problem:
    place = table.place(row)
    detail = problem.detail if place in problem.detail.lower() else f"In {place}: {problem.detail}"
    return type(problem)(detail, **problem.extra)


def _shortfalls(model: Model, own: dict[str, Any], baseline: dict[str, Any]) -> list[str]:
    worse = [
        f"{name} {own[name]:.4g} against {baseline[name]:.4g}"
        for name, better in (("accuracy", 1), ("log_loss", -1), ("brier", -1), ("auc", 1))
        if own[name] is not None and better * (own[name] - baseline[name]) < -SAME_SCORE
    ]
    if not worse:
        return []
    found = f"The model does worse than the baseline of class frequencies alone: {', '.join(worse)}."
    return [f"{found} {_way_on(model, can_rank=(own['auc'] or 0) > 0.5)}"]


def _way_on(model: Model, *, can_rank: bool) -> str:
    match model:
        case Classifier() if model.structure != AUTO:
            way = (
                "Plain counts are too sure of themselves where columns repeat one another or rows are few. "
                "Retrain with structure=auto, which tunes them to predict the target"
            )
            if not can_rank:
                way += ". If that is no better, train on columns that say more about the target"
        case Classifier():
            way = (
                "Append more rows like these and retrain, or train on columns that say more about the target"
            )
        case Network() | TemporalNetwork():
            way = "Check its arcs, or fit its tables to other rows like these"
        case JointTable():
            way = "Upload a table that is counted from other rows like these"
        case _:
            assert_never(model)
    return f"{way}. Then compare the versions with against=."
