"""Trains a classifier on a table, and adds further rows to one."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from beliefd.data.dataset import DataSet
from beliefd.data.declarations import (
    IGNORED,
    OPEN_NUMBERS,
    USUAL_SPLITTING,
    Declaration,
    TrainingSettings,
    declaration_of,
    settings_of,
)
from beliefd.data.doubts import Doubts
from beliefd.data.table import Table
from beliefd.data.threads import map_on_threads
from beliefd.data.weights import (
    about_light_weights,
    are_counts,
    check_some_weight,
    repeated_rows,
    weighted,
    with_weights_in,
)
from beliefd.errors import Conflict, InvalidModel, InvalidRequest, UnknownState
from beliefd.learning.augmenting import augmented
from beliefd.learning.batch import Trained, TrainingBatch
from beliefd.learning.binning import MIN_VALUES, choose_cuts, class_sample, fits_gaussians
from beliefd.learning.column_types import inferred_type
from beliefd.learning.plain_numbers import with_numbers_in_ranges, without_gaps
from beliefd.learning.swaps import check_no_swap
from beliefd.limits import Limits
from beliefd.model.classifier import Classifier
from beliefd.model.classifier_attributes import (
    Attribute,
    BinnedAttribute,
    CategoricalAttribute,
    IgnoredColumn,
    NumericAttribute,
    TextAttribute,
)
from beliefd.model.classifier_tree import AUTO, NAIVE
from beliefd.model.names import listed, quoted
from beliefd.model.probabilities import SUM_TOLERANCE, Floats, RowChecker
from beliefd.model.variable import Variable, check_variable_count
from beliefd.model.word_counts import WordCounts

NOTHING = np.zeros((0, 0), dtype=np.int64)


def train(table: Table, settings: TrainingSettings, limits: Limits, doubts: Doubts | None = None) -> Trained:
    """`doubts` are those that reading the table has left, to be refused together with any more."""
    check_variable_count(len(table.names), limits)
    settings = settings.spelled_as(table.names)
    table = _weighted(table, settings)
    classes = _blank_target(settings, table.names)
    target, declarations = classes.name, dict.fromkeys(table.names, Declaration()) | {**settings.declarations}
    guessed = [name for name, declared in declarations.items() if not declared.type and name != target]
    listed_states = {name: declared.states for name, declared in declarations.items() if declared.states}
    table = without_gaps(table, {target: (), **listed_states})
    batch = TrainingBatch(table, classes, settings.case, set(guessed), doubts or Doubts(), appending=False)
    if not batch.labelled.height:
        raise InvalidModel(
            f"No row has a value for the target {quoted(target)}, so there is nothing to learn."
        )
    batch.warnings += about_light_weights(batch.labelled)
    types = map_on_threads(partial(_inferred_type, batch.labelled), guessed, table.height * len(table.names))
    declarations |= {
        name: OPEN_NUMBERS if found == "numeric" else Declaration(found, inferred=True)
        for name, found in zip(guessed, types, strict=True)
    }
    structure = _structure(settings, batch)
    declarations |= _with_bins(batch, _to_cut(batch, declarations, settings), structure)
    attributes = tuple(
        classes if name == target else _blank(name, each) for name, each in declarations.items()
    )
    blank = Classifier(
        target,
        attributes,
        settings.m,
        settings.case,
        title=settings.title,
        description=settings.description,
        weight=settings.weight,
        structure=structure,
    )
    trained = batch.added_to(blank, limits)
    if structure != NAIVE:
        trained = replace(trained, model=augmented(trained.model, batch, settings.tree, limits))
    if settings.class_prior is None:
        return trained
    prior = _class_prior(settings.class_prior, trained.model.target)
    return replace(trained, model=replace(trained.model, class_prior=prior))


def _structure(settings: TrainingSettings, batch: TrainingBatch) -> str:
    structure = settings.structure or NAIVE
    if structure == NAIVE and settings.tree is not None:
        raise InvalidModel("Naive Bayes has no 'tree'. Leave it out, or set 'structure' to tan or auto.")
    has_prior = any(each.prior is not None for each in settings.declarations.values())
    if structure == AUTO and (settings.m is not None or has_prior):
        batch.warnings.append("structure=auto does its own smoothing, so 'm' and any 'prior' play no part.")
    return structure


def _to_cut(
    batch: TrainingBatch, declarations: Mapping[str, Declaration], settings: TrainingSettings
) -> list[str]:
    """In a tree, all numbers are in bins. Those that earlier training chose go only with its tree."""
    if settings.structure in (None, NAIVE):
        return _misfits(batch, [name for name, each in declarations.items() if each.is_open])
    return [
        name
        for name, each in declarations.items()
        if each.type == "numeric" and (each.bins is None or (each.inferred and settings.tree is None))
    ]


def _weighted(table: Table, settings: TrainingSettings) -> Table:
    if (name := settings.weight) is not None and (
        name == settings.target or settings.declarations[name] != IGNORED
    ):
        raise InvalidRequest(
            f"{quoted(name)} holds the weights, so it cannot also be learned from. Name another column in "
            "'weight', or none: null removes it in a retrain.",
            variable=name,
        )
    table = weighted(table, name)
    check_some_weight(table)
    return table


def _inferred_type(table: Table, name: str) -> str:
    column, weights = table.columns[name], table.weights
    if weights is None or not are_counts(weights):
        return inferred_type(column)
    return inferred_type(column, int(weights @ ~column.missing))


def _class_prior(given: str | Mapping[str, float], target: Variable) -> str | dict[str, float]:
    """In the classes' order and spelling. One that is left out takes the remainder."""
    if isinstance(given, str):
        return given
    try:
        chances = {target.state(name): chance for name, chance in given.items()}
    except UnknownState as problem:
        raise InvalidModel(f"In 'class_prior': {problem.detail}", **problem.extra) from None
    if len(chances) < len(given):
        raise InvalidModel(f"'class_prior' names one class twice, in {listed(list(given))}.")
    if len(absent := [each for place, each in enumerate(target.states) if place not in chances]) > 1:
        raise InvalidModel(
            f"'class_prior' has no probability for {listed(absent)}. Only one may be left out."
        )
    total = math.fsum(chances.values())
    row = np.array([chances.get(place, max(1 - total, 0.0)) for place in range(len(target.states))])
    if abs(row.sum() - 1) > SUM_TOLERANCE:
        raise InvalidModel(f"'class_prior' sums to {total:.6g}, not 1.")
    checked = RowChecker().checked(row[None], lambda _: "'class_prior'")[0]
    return dict(zip(target.states, checked.tolist(), strict=True))


def with_weights(model: Classifier, stored: DataSet, name: str, limits: Limits) -> Trained:
    """The same model, with a new column of weights in which each of its rows so far counts once."""
    return train(with_weights_in(stored.table(), name), replace(settings_of(model), weight=name), limits)


def with_case(model: Classifier, case: str | None) -> Classifier:
    """An append may settle `case`, since the rows so far have had no values that it would affect."""
    if case in (None, model.case):
        return model
    if model.case is not None:
        raise Conflict(f"The model was trained with case={model.case}. To change that, retrain it.")
    return replace(model, case=case)


def append(model: Classifier, table: Table, limits: Limits, *, swapped: str | None = None) -> Trained:
    """The table has the model's columns, in order."""
    if swapped != "keep":
        check_no_swap(model, table)
    categorical = [each for each in model.attributes if isinstance(each, CategoricalAttribute)]
    table = without_gaps(
        table,
        {each.name: each.states for each in categorical if each.states_declared or each is model.classes},
    )
    table = with_numbers_in_ranges(table, (each for each in model.variables if not each.declares_numbers))
    guessed = {each.name for each in categorical if each.inferred}
    batch = TrainingBatch(table, model.classes, model.case, guessed, Doubts(), appending=True)
    gaussians = [each.name for each in model.attributes if type(each) is NumericAttribute and each.inferred]
    if misfits := _misfits(batch, gaussians):
        batch.warnings.append(
            f"A Gaussian fits these rows of {listed(misfits)} badly. Retrain, to have them cut into bins."
        )
    if isinstance(model.class_prior, Mapping) and (new := batch.classes.states[len(model.class_prior) :]):
        raise InvalidModel(
            f"In {table.place(table.columns[model.target_name].first_row(new[0]) or 0)}, the class "
            f"{quoted(new[0])} is new, and 'class_prior' has no probability for it. Correct it, or retrain "
            "with a null 'class_prior', append, and retrain with one that covers it.",
            variable=model.target_name,
        )
    return batch.added_to(model, limits)


def chosen_by_rows(model: Classifier, table: Table) -> list[str]:
    """The numeric columns that are Gaussian, or binned, because these rows, all of the model's, say so.

    Appends can outgrow the first choice. The model still holds to it, and so must its folds.
    """
    if model.structure != NAIVE:
        return []
    inferred = [each for each in model.attributes if isinstance(each, NumericAttribute) and each.inferred]
    misfits = set(_misfits(_stored_batch(model, table), [each.name for each in inferred]))
    return [each.name for each in inferred if isinstance(each, BinnedAttribute) == (each.name in misfits)]


def recounted(model: Classifier, table: Table, chosen: list[str], limits: Limits) -> Classifier:
    """A model with the same settings, types and classes that has seen only these of its stored rows.

    What was not declared is learned again, or it would give the other rows away: states, words, cuts, any
    tree, and for the `chosen` columns whether to cut at all.
    """
    batch = _stored_batch(model, table)
    declarations = {each.name: declaration_of(each) for each in model.attributes}
    declarations |= dict.fromkeys(chosen, OPEN_NUMBERS)
    misfits = set(_misfits(batch, chosen))
    binned = [
        name
        for name, each in declarations.items()
        if name in misfits or (each.inferred and each.bins is not None)
    ]
    declarations |= _with_bins(batch, binned, model.structure)
    attributes = [
        replace(each, tallies=NOTHING)
        if isinstance(each, CategoricalAttribute)
        else _blank(each.name, declarations[each.name])
        for each in model.attributes
    ]
    blank = replace(
        model, attributes=tuple(attributes), row_count=0, fingerprint=b"", tree={}, pairs={}, shifts={}
    )
    found = batch.counted(blank, limits)
    seen = (each if each is found.classes else _without_unseen_states(each) for each in found.attributes)
    found = replace(found, attributes=tuple(seen))
    return found if model.structure == NAIVE else augmented(found, batch, None, limits)


def _without_unseen_states(attribute: Attribute) -> Attribute:
    if not isinstance(attribute, CategoricalAttribute) or attribute.states_declared:
        return attribute
    is_seen = attribute.tallies.sum(axis=0) > 0
    values = tuple(compress(attribute.values, is_seen.tolist()))
    return replace(attribute, values=values, tallies=attribute.tallies[:, is_seen])


def _stored_batch(model: Classifier, table: Table) -> TrainingBatch:
    return TrainingBatch(table, model.classes, model.case, set(), Doubts(), appending=True)


def _misfits(batch: TrainingBatch, names: list[str]) -> list[str]:
    """Those of the numeric columns that a Gaussian fits badly."""
    columns, labels = _repeated_numbers(batch, names)
    if not names or len(labels) < MIN_VALUES:
        return []
    fits = partial(fits_gaussians, classes=labels.astype(np.intp), sample=class_sample(labels))
    verdicts = map_on_threads(fits, columns.values(), len(names) * len(labels))
    return [name for name, is_fitting in zip(names, verdicts, strict=True) if not is_fitting]


def _with_bins(batch: TrainingBatch, names: list[str], structure: str) -> dict[str, Declaration]:
    cuts = choose_cuts(*_repeated_numbers(batch, names), len(batch.classes.states), structure)
    return {name: Declaration("numeric", inferred=True, bins=own) for name, own in cuts.items()}


def _repeated_numbers(batch: TrainingBatch, names: list[str]) -> tuple[dict[str, Floats], np.ndarray]:
    """The labelled rows' numbers and classes, each row as often as it counts."""
    rows = repeated_rows(batch.labelled.weights, len(names)) if names else slice(None)
    return {name: batch.labelled_numbers(name)[rows] for name in names}, batch.labels[rows]


def _blank_target(settings: TrainingSettings, columns: list[str]) -> CategoricalAttribute:
    if (target := settings.target) is None:
        raise InvalidRequest(f"Name the column to predict as 'target'. The columns are {listed(columns)}.")
    declared = settings.declarations.get(target, Declaration())
    if declared.type not in (None, "categorical") or declared.prior is not None:
        raise InvalidModel(
            f"The target {quoted(target)} is always categorical, and its prior is set by 'class_prior'. "
            "Remove what is declared for it, or choose another target.",
            variable=target,
        )
    return CategoricalAttribute(target, declared.states or (), NOTHING, bool(declared.states))


def _blank(name: str, declared: Declaration) -> Attribute:
    match declared.type:
        case "numeric" if declared.bins is not None:
            return BinnedAttribute(name, (), declared.inferred, declared.bins, NOTHING)
        case "numeric":
            return NumericAttribute(name, (), declared.inferred)
        case "text":
            return TextAttribute(name, (), WordCounts.of_table(NOTHING), declared.words or USUAL_SPLITTING)
        case "ignored":
            return IgnoredColumn(name)
    states = declared.states or ()
    return CategoricalAttribute(name, states, NOTHING, bool(states), declared.prior, declared.inferred)
