"""Two versions scored on the same rows, and how they differ. `name` is what messages call the other one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from beliefd.budget import Budget
from beliefd.data.table import Table
from beliefd.engine.compile import CompiledModel, compile_model
from beliefd.errors import InvalidRequest, Problem
from beliefd.learning.cross_validation import Learner, cross_validate, cross_validate_likelihood
from beliefd.learning.evaluation import Predictions, evaluate
from beliefd.learning.likelihood import Likelihoods, log_likelihood
from beliefd.learning.scores import Weights
from beliefd.model.classifier import Classifier
from beliefd.model.names import listed, quoted
from beliefd.model.variable import Variable
from beliefd.queries.classify import read_target

Report = dict[str, Any]


def columns_of(models: Sequence[CompiledModel]) -> tuple[list[str], list[Variable], list[str]]:
    """The columns that any has, as the first spells them; their variables; and those that none reads."""
    first = models[0].index
    is_read: dict[str, bool] = {}
    variables: dict[str, Variable] = {}
    for index in (model.index for model in models):
        for position, own in enumerate(index.names):
            name = own if (at := first.find(own)) is None else first.names[at]
            is_read[name] = is_read.get(name, False) or index.others.get(own) != "ignored"
            if position < len(index.variables):
                variables.setdefault(name, index.variables[position])
    return list(is_read), list(variables.values()), [name for name in is_read if not is_read[name]]


def on_rows(
    own: CompiledModel, other: CompiledModel, name: str, target: Variable, table: Table, budget: Budget
) -> Report:
    """Each reads the columns that it has."""
    with _blaming(name):
        their_target = other.variables[read_target(other, target.name)]
    ours = evaluate(own, target, _as_read_by(own, table), budget)
    with _blaming(name):
        return _compared(ours, evaluate(other, their_target, _as_read_by(other, table), budget))


def on_folds(
    own: Learner, other: Learner, name: str, target: Variable | None, folds: int, seed: int, budget: Budget
) -> Report:
    theirs = compile_model(other.model)
    with _blaming(name):
        if isinstance(other.model, Classifier) and (
            target is None or theirs.index.find(target.name) != theirs.target
        ):
            raise InvalidRequest(f"Its target is {quoted(other.model.target_name)}.")
        _check_same_rows(own, other)
        if target is None:
            _check_same_events(compile_model(own.model), theirs, [*own.rows.names, *other.rows.names])
        else:
            their_target = theirs.variables[read_target(theirs, target.name)]
    if target is None:
        likelihoods = cross_validate_likelihood(own, folds, seed, budget)
        with _blaming(name):
            return _compared_likelihoods(likelihoods, cross_validate_likelihood(other, folds, seed, budget))
    ours = cross_validate(own, target, folds, seed, budget)
    with _blaming(name):
        return _compared(ours, cross_validate(other, their_target, folds, seed, budget, like=ours))


def of_likelihoods(
    own: CompiledModel, other: CompiledModel, name: str, table: Table, budget: Budget
) -> Report:
    with _blaming(name):
        _check_same_events(own, other, table.names)
    ours = log_likelihood(own, table, budget)
    with _blaming(name):
        return _compared_likelihoods(ours, log_likelihood(other, _as_read_by(other, table), budget))


def _compared_likelihoods(ours: Likelihoods, theirs: Likelihoods) -> Report:
    difference = _differences(
        ours.report, theirs.report, ("log_likelihood", "mean_log_likelihood", "impossible_rows")
    )
    is_finite = difference["log_likelihood"] is not None
    error = ours.weights.standard_error(ours.logs - theirs.logs) if is_finite else None
    difference["standard_errors"] = {"mean_log_likelihood": error}
    return {**ours.report, "against": theirs.report, "difference": difference}


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        raise type(problem)(
            f"Cannot compare with {quoted(name)}. {problem.detail}", **problem.extra
        ) from None


def _as_read_by(compiled: CompiledModel, table: Table) -> Table:
    index = compiled.index
    found = ((index.find(name), column) for name, column in table.columns.items())
    return replace(table, columns={index.names[at]: column for at, column in found if at is not None})


def _check_same_rows(own: Learner, other: Learner) -> None:
    """A column that only one of them reads as numbers may have been respelled, so it is no evidence."""
    respelled = own.numeric ^ other.numeric
    shared = [name for name in own.rows.names if name in other.rows.columns and name not in respelled]
    pairs = ((own.rows.distinct(name), other.rows.distinct(name)) for name in shared)
    weights = [Weights.of_rows(each.rows.weights, each.rows.height).values for each in (own, other)]
    if len(weights[0]) != len(weights[1]) or not all(
        ours[0] == theirs[0] and np.array_equal(ours[1], theirs[1]) for ours, theirs in pairs
    ):
        fault = "stores other rows, so its folds would differ"
    elif not np.array_equal(weights[0], weights[1]):
        fault = "weights the rows otherwise"
    else:
        return
    raise InvalidRequest(f"It {fault}. Send labelled rows that neither has seen.")


def _check_same_events(own: CompiledModel, other: CompiledModel, columns: Sequence[str]) -> None:
    """Fewer columns, or wider states, would make rows more likely under no better a model."""
    if other.target is not None:
        raise InvalidRequest("It is a classifier, which gives rows no likelihood. Name a 'target' for both.")
    if apart := [name for name in columns if None in (own.index.find(name), other.index.find(name))]:
        raise InvalidRequest(
            f"Only one of the two has {listed(apart)}. Pass that over with ignore=, or name a 'target'."
        )
    for name in columns:
        ours, theirs = (each.variables[each.index.position(name)] for each in (own, other))
        if _meanings(ours) != _meanings(theirs):
            raise InvalidRequest(
                f"Its {quoted(name)} has other states or intervals. Pass that over with ignore=, or name a "
                "'target'."
            )


def _meanings(variable: Variable) -> dict[str, Any]:
    ranges = variable.scale.ranges if variable.scale else [None] * len(variable.states)
    return dict(zip(variable.states, ranges, strict=True))


def _compared(ours: Predictions, theirs: Predictions) -> Report:
    if not _have_same_classes(ours, theirs):
        raise InvalidRequest(f"It divides the rows into other classes of {quoted(ours.report['target'])}.")
    own, other, weights = ours.scores, theirs.scores, ours.scores.weights
    difference = _differences(
        ours.report, theirs.report, ("accuracy", "log_loss", "brier", "auc", "calibration_error")
    )
    their_rows = other.by_row()
    errors = {name: weights.standard_error(each - their_rows[name]) for name, each in own.by_row().items()}
    if own.is_binary != other.is_binary:  # only one of the two scores is halved
        difference["brier"] = errors["brier"] = None
    difference |= {
        "standard_errors": errors,
        "rows_gained": weights.of(own.is_right & ~other.is_right).total,
        "rows_lost": weights.of(other.is_right & ~own.is_right).total,
    }
    return {**ours.report, "against": theirs.report, "difference": difference}


def _have_same_classes(ours: Predictions, theirs: Predictions) -> bool:
    """Whatever their names and order."""
    if not np.array_equal(ours.rows, theirs.rows):
        return False
    own, other = ours.scores.actual, theirs.scores.actual
    pairs = own * len(theirs.scores.labels) + other
    return len(np.unique(pairs)) == len(np.unique(own)) == len(np.unique(other))


def _differences(ours: Report, theirs: Report, names: Sequence[str]) -> Report:
    return {name: None if None in (ours[name], theirs[name]) else ours[name] - theirs[name] for name in names}
