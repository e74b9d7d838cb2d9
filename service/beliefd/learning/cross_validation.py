"""Scores a model on its stored rows, each by a model that has learned from the other folds alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from beliefd.budget import Budget
from beliefd.data.column import Column
from beliefd.data.dataset import DataSet
from beliefd.data.dictionary import Dictionary
from beliefd.data.fit_record import FitRecord
from beliefd.data.states import assign_states
from beliefd.data.table import Table
from beliefd.data.weights import without_weightless
from beliefd.engine.compile import compile_model
from beliefd.errors import InvalidRequest
from beliefd.learning.evaluation import Fold, LabelledRows, Pace, Predictions, prior_of, score
from beliefd.learning.folds import Dealt, deal
from beliefd.learning.likelihood import Likelihoods, check_has_likelihood, row_logs, summed_up
from beliefd.learning.retraining import numeric_attributes
from beliefd.learning.scores import Weights
from beliefd.learning.structure.networks import learn_fold, options_of
from beliefd.learning.training import chosen_by_rows, recounted
from beliefd.learning.updating import fitted_to, numeric_columns, stored_table
from beliefd.model.classifier import Classifier
from beliefd.model.classifier_attributes import CategoricalAttribute
from beliefd.model.names import quoted
from beliefd.model.network import Network
from beliefd.model.variable import Variable

# Of the time limit, for all the folds' searches and runs of EM together.
SHARE_FOR_FITTING = 0.6


@dataclass(frozen=True)
class Learner:
    """A model, its stored rows less any of weight 0, and how it would have come out of only some of them."""

    model: Classifier | Network
    rows: Table
    learn: Callable[[Table], Classifier | Network]
    # The columns whose numbers were respelled when they were stored.
    numeric: set[str]
    # Learning may add to these.
    warnings: set[str] = field(default_factory=set)


def classifier_learner(model: Classifier, stored: DataSet, budget: Budget) -> Learner:
    rows = without_weightless(stored.table())
    chosen, numeric = chosen_by_rows(model, rows), numeric_attributes(model)
    return Learner(model, rows, lambda some: recounted(model, some, chosen, budget.limits), numeric)


def network_learner(
    network: Network, record: FitRecord, stored: DataSet, target: Variable | None, folds: int, budget: Budget
) -> Learner:
    rows = without_weightless(stored_table(stored))
    seconds = SHARE_FOR_FITTING * budget.limits.query_seconds / folds
    read = {name: column for name, column in rows.columns.items() if name in network.index.exact}
    warnings = set()
    searches = record.structure is not None and not options_of(record).edited
    if record.structure is not None and not searches:
        warnings.add(
            "The edited network's arcs and bins were chosen on all rows, so these scores are too good."
        )
    if record.is_origin_fitted:
        warnings.add(
            "Every fold begins from a network that had already learned from rows. If these rows were among "
            "them, the scores are too good. Score rows that it has never seen instead."
        )

    def learn(some: Table) -> Network:
        if searches:
            learned = learn_fold(record, some, target.name if target else None, seconds, budget)
            if learned.structure.is_cut_short:
                warnings.add("In some folds, the search was stopped at its share of the time. Ask for fewer.")
            fitted = learned.fitted
        else:
            fitted = fitted_to(record, some, seconds, budget)
        if not fitted.report["converged"]:
            warnings.add("In some folds, EM reached its limit of iterations or its share of the time.")
        return fitted.network

    return Learner(network, replace(rows, columns=read), learn, numeric_columns(record), warnings)


def cross_validate(
    learner: Learner, target: Variable, folds: int, seed: int, budget: Budget, like: Predictions | None = None
) -> Predictions:
    """`like` is another version's result on the same rows, whose folds are then used."""
    model, rows = learner.model, learner.rows
    if target.name not in rows.columns:
        raise InvalidRequest(f"The stored rows have no column {quoted(target.name)}. Name another 'target'.")
    labelled = LabelledRows(target, rows, budget, allow_new_classes=isinstance(model, Classifier))
    classes = labelled.actual
    if like is not None and np.array_equal(np.unique(like.rows), labelled.rows):
        classes = like.scores.actual[like.rows.searchsorted(labelled.rows)]
    if isinstance(model, Classifier):
        rows = _coded_by_states(model, rows, labelled.rows)
    dealt = deal(classes, labelled.weights.values, folds, seed, budget)
    labelled.actual, labelled.weights = labelled.actual[dealt.rows], Weights(dealt.weights)
    labelled.rows = labelled.rows[dealt.rows]
    dealt = replace(dealt, rows=labelled.rows)
    labelled.table = _without_lone_values(rows, dealt)

    def each_fold() -> Iterator[Fold]:
        for fold in range(folds):
            compiled = compile_model(learner.learn(dealt.outside(fold, rows)))
            yield np.flatnonzero(dealt.folds == fold), compiled, prior_of(compiled, target, rows, budget)

    found = score(model, labelled, each_fold, budget, folds)
    found.report["warnings"] += sorted(learner.warnings)
    return replace(found, report={"folds": folds, "seed": seed, **found.report})


def cross_validate_likelihood(learner: Learner, folds: int, seed: int, budget: Budget) -> Likelihoods:
    rows, pace = learner.rows, Pace(budget.limits, folds)
    check_has_likelihood(learner.model)
    weights = Weights.of_rows(rows.weights, rows.height).values
    dealt = deal(np.zeros(rows.height, np.int8), weights, folds, seed, budget)
    logs = np.empty(len(dealt.rows))
    for fold in range(folds):
        compiled, held = compile_model(learner.learn(dealt.outside(fold, rows))), dealt.folds == fold
        logs[held] = row_logs(compiled, rows, dealt.rows[held], budget)
        pace.check(pace.spent * folds / (fold + 1))
    scored = replace(rows, columns={}).take(dealt.rows)
    found = summed_up(logs, replace(scored, weights=dealt.weights, warnings=sorted(learner.warnings)))
    return replace(found, report={"folds": folds, "seed": seed, **found.report})


def _coded_by_states(model: Classifier, table: Table, rows: np.ndarray) -> Table:
    """For these rows. A column may have a state for every row, too many to look up again for each fold."""
    columns = {}
    for each in model.attributes:
        if isinstance(each, CategoricalAttribute) and each is not model.classes and not each.states_declared:
            own = replace(table, columns={each.name: table.columns[each.name]}).take(rows)
            cells = np.zeros(table.height, np.int32)
            cells[rows] = assign_states(own, each.name, each.values, case=model.case).codes
            cells[rows] += 1
            columns[each.name] = Column(Dictionary.of_texts(["", *each.values]), cells, states=each.values)
    return replace(table, columns={**table.columns, **columns}).with_question_marks(list(columns))


def _without_lone_values(table: Table, dealt: Dealt) -> Table:
    """Empties the cells whose state only their own fold has.

    That fold's model would leave them out too, but only after a slow search for other spellings.
    """
    columns = dict(table.columns)
    for name, column in table.columns.items():
        if column.states is not None:
            codes, a_fold = column.codes[dealt.rows], np.zeros(len(column.states) + 1, dealt.folds.dtype)
            a_fold[codes] = dealt.folds
            is_shared = np.zeros(len(a_fold), np.bool_)
            is_shared[codes[a_fold[codes] != dealt.folds]] = True
            columns[name] = replace(column, codes=column.codes * is_shared[column.codes])
    return replace(table, columns=columns)
