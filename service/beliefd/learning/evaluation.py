"""How well a model predicts a target, beside the baseline of its frequencies."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, assert_never

import numpy as np

from beliefd.budget import Budget, Deadline
from beliefd.data.table import Table
from beliefd.data.weights import check_some_weight, without_weightless
from beliefd.engine.compile import CompiledModel
from beliefd.errors import ImpossibleEvidence, InvalidRequest, OutOfTime, Problem, TooComplex
from beliefd.jit import clock
from beliefd.learning.scores import UNANSWERED, Block, Scores, Weights
from beliefd.limits import Limits
from beliefd.model.classifier import Classifier
from beliefd.model.classifier_attributes import gaps_among_numbers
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
from beliefd.queries.table_cases import read_states

CELLS_AT_ONCE = 4_000_000
# Past this many probabilities, the AUC has them worked out again.
CELLS_KEPT = 16_000_000
# Scores this close differ only by rounding.
SAME_SCORE = 1e-9
# Of the time limit. Work that is within the limit at that pace may then slow down to `LEEWAY` times it.
SHARE_TO_JUDGE_BY, LEEWAY = 1 / 30, 2

# Some rows, the model that is to predict them, and its probabilities with no evidence if they can be had.
Fold = tuple[np.ndarray, CompiledModel, Floats | None]


@dataclass(frozen=True)
class Predictions:
    report: dict[str, Any]
    # The table's rows that were scored. One whose count was dealt into several folds is there for each.
    rows: np.ndarray
    scores: Scores


class Pace:
    """Refuses work as soon as its pace shows that it would pass the time limit, and not near its end."""

    def __init__(self, limits: Limits, folds: int) -> None:
        self._limits, self._folds, self._started = limits, folds, clock()
        self._is_admitted = False
        self.sample_seconds = SHARE_TO_JUDGE_BY * limits.query_seconds

    @property
    def spent(self) -> float:
        return clock() - self._started

    def check(self, estimate: float) -> None:
        """`estimate` is of the whole work's seconds."""
        spent, seconds = self.spent, self._limits.query_seconds
        if spent < self.sample_seconds or spent >= estimate:
            return
        if estimate > seconds * (LEEWAY if self._is_admitted else 1):
            what, way = "Scoring these rows", "Send fewer at a time"
            if self._folds > 1:
                what = f"{self._folds:,} folds"
                way = "Ask for fewer, or send" if self._folds > 2 else "Send"
                way += " some labelled rows instead"
            raise TooComplex(
                f"{what} would take about {estimate:,.0f} s; the limit is {seconds:g} s. {way}.",
                estimate={"seconds": estimate},
                budget={"memory_bytes": self._limits.memory_bytes, "seconds": seconds},
            )
        self._is_admitted = True


class LabelledRows:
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
        if not allow_new:
            states, faults = read_states(self.table, self.target.name, Labels(self.target), deadline)
            for row, fault in faults.items():
                assert isinstance(fault, Problem)
                raise placed(self.table, fault, row)
            return states.astype(np.intp)
        values, codes = self.table.distinct(self.target.name)
        gaps = gaps_among_numbers([*self.labels, *values])
        lookup: list[int] = []
        new_classes: dict[str, int] = {}
        for value in values:
            position = self.target.find_state(value)
            if position is None and value not in gaps:
                position = new_classes.setdefault(state_key(value), len(self.labels))
                if position == len(self.labels):
                    self.labels.append(value)
            lookup.append(-1 if position is None else position)
        if new := self.labels[len(self.target.states) :]:
            self.warnings.append(f"The model has no class {listed(new)}, so those rows count as wrong.")
        return np.array([*lookup, -1]).take(codes)


def evaluate(compiled: CompiledModel, target: Variable, table: Table, budget: Budget) -> Predictions:
    """The table's columns are spelled as the model spells them, and the target is among them."""
    labelled = LabelledRows(target, table, budget, allow_new_classes=compiled.target is not None)
    table = labelled.table
    for variable in compiled.variables:
        if variable.name != target.name and variable.name in table.columns:
            _, faults = read_states(
                table, variable.name, Labels(variable, is_open=True), Deadline(budget.limits)
            )
            values, codes = table.distinct(variable.name)
            if unseen := [values[code] for code in dict.fromkeys(codes[list(faults)].tolist())]:
                labelled.warnings.append(f"{quoted(variable.name)} has no state {listed(unseen)}: left out.")
    whole = (np.arange(len(labelled.rows)), compiled, prior_of(compiled, target, table, budget))
    return score(compiled.model, labelled, lambda: iter([whole]), budget)


def prior_of(compiled: CompiledModel, target: Variable, table: Table, budget: Budget) -> Floats | None:
    """A dense network can be easy with full rows, and yet out of reach with no evidence."""
    if isinstance(model := compiled.model, Classifier) and target.name == model.target_name:
        return model.classes.likelihoods(0)  # the frequencies, whatever its `class_prior`
    no_evidence = replace(table, columns={}).take(slice(1))
    try:
        prior, problems = classify_table(compiled, target.name, no_evidence, budget)
    except OutOfTime:
        return None
    return None if problems else prior


def score(
    model: Model,
    labelled: LabelledRows,
    each_fold: Callable[[], Iterator[Fold]],
    budget: Budget,
    folds: int = 1,
) -> Predictions:
    weights, warnings = labelled.weights, labelled.warnings
    scores, baseline = (Scores(labelled.labels, labelled.actual, weights) for _ in range(2))
    can_keep = len(labelled.rows) * len(labelled.target.states) <= CELLS_KEPT
    kept: list[Block] = []
    pace, predicting, done = Pace(budget.limits, folds), 0.0, 0
    for fold, (rows, compiled, prior) in enumerate(each_fold(), start=1):
        learning = pace.spent - predicting
        if prior is not None:
            baseline.add(rows, prior)
        for block in _predict(compiled, labelled, rows, budget):
            scores.add(*block)
            if can_keep:
                kept.append(block)
            predicting, done = pace.spent - learning, done + len(block.rows)
            to_learn, to_predict = learning * folds / fold, predicting * len(labelled.rows) / done
            # Ranking among many classes takes about as long as predicting them.
            estimate = to_learn + to_predict if can_keep else 2 * to_learn + 3 * to_predict
            # A model's first block has costs of its own.
            if predicting >= pace.sample_seconds or block.rows[-1] == rows[-1]:
                pace.check(estimate)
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
    else:
        name = labelled.target.name
        warnings.append(
            f"There is no baseline, since the prior of {quoted(name)} is past the limits on a query."
        )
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
    compiled: CompiledModel, labelled: LabelledRows, rows: np.ndarray, budget: Budget
) -> Iterator[Block]:
    table, target = labelled.table, labelled.target
    for some in np.array_split(rows, min(len(rows) * len(target.states) // CELLS_AT_ONCE + 1, len(rows))):
        asked, places = rows_to_ask(compiled, table, labelled.rows[some])
        probabilities, problems = classify_table(compiled, target.name, table.take(asked), budget)
        for row, problem in sorted(problems.items()):
            if not isinstance(problem, ImpossibleEvidence):
                raise placed(table, problem, asked[row])
        yield Block(some, probabilities[places])


def rows_to_ask(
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


def placed(table: Table, problem: Problem, row: int) -> Problem:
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
