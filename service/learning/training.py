"""Trains a classifier on a table, and adds further rows to one."""

from dataclasses import replace

import numpy as np

from service.errors import InvalidModel, InvalidRequest
from service.learning.batch import Batch, Trained
from service.learning.column_types import inferred_type
from service.learning.plain_numbers import without_gaps
from service.learning.settings import Declaration, Settings
from service.limits import Limits
from service.model.classifier import Classifier
from service.model.classifier_attributes import (
    Attribute,
    CategoricalAttribute,
    IgnoredColumn,
    NumericAttribute,
    TextAttribute,
)
from service.model.names import listed, quoted
from service.model.variable import check_variable_count
from service.tables.table import Table
from service.tables.threads import map_on_threads

NOTHING = np.zeros((0, 0), dtype=np.int64)


def train(table: Table, settings: Settings, limits: Limits) -> Trained:
    check_variable_count(len(table.names), limits)
    settings = settings.spelled_as(table.names)
    classes = _blank_target(settings, table.names)
    target, declarations = classes.name, dict.fromkeys(table.names, Declaration()) | {**settings.declarations}
    guessed = [name for name, declared in declarations.items() if not declared.type and name != target]
    listed_states = {name: declared.states for name, declared in declarations.items() if declared.states}
    table = without_gaps(table, {target: (), **listed_states})
    batch = Batch(table, classes, settings.case, set(guessed), appending=False)
    if not batch.labelled.height:
        raise InvalidModel(
            f"No row has a value for the target {quoted(target)}, so there is nothing to learn."
        )
    types = map_on_threads(inferred_type, map(batch.labelled.columns.__getitem__, guessed), table.cell_count)
    declarations |= {
        name: Declaration(found, inferred=True) for name, found in zip(guessed, types, strict=True)
    }
    attributes = tuple(
        classes if name == target else _blank(name, each) for name, each in declarations.items()
    )
    blank = Classifier(
        target, attributes, settings.m, settings.case, title=settings.title, description=settings.description
    )
    return batch.added_to(blank, limits)


def append(model: Classifier, table: Table, limits: Limits) -> Trained:
    """The table has the model's columns, in order."""
    categorical = [each for each in model.attributes if isinstance(each, CategoricalAttribute)]
    table = without_gaps(
        table,
        {each.name: each.states for each in categorical if each.states_declared or each is model.classes},
    )
    return Batch(
        table, model.classes, model.case, {each.name for each in categorical if each.inferred}, appending=True
    ).added_to(model, limits)


def recounted(model: Classifier, table: Table, limits: Limits) -> Classifier:
    """A model with the same settings, classes and states that has seen only these of its stored rows."""
    attributes = [
        replace(each, tallies=NOTHING)
        if isinstance(each, CategoricalAttribute)
        else _blank(each.name, Declaration(each.type))
        for each in model.attributes
    ]
    blank = replace(model, attributes=tuple(attributes), row_count=0, fingerprint=b"")
    return Batch(table, blank.classes, model.case, set(), appending=True).counted(blank, limits)


def _blank_target(settings: Settings, columns: list[str]) -> CategoricalAttribute:
    if (target := settings.target) is None:
        raise InvalidRequest(f"Name the column to predict as 'target'. The columns are {listed(columns)}.")
    declared = settings.declarations.get(target, Declaration())
    if declared.type not in (None, "categorical") or declared.prior is not None:
        raise InvalidModel(
            f"The target {quoted(target)} is always categorical, and its prior is its frequency in the rows. "
            "Remove what is declared for it, or choose another target.",
            variable=target,
        )
    return CategoricalAttribute(target, declared.states or (), NOTHING, bool(declared.states))


def _blank(name: str, declared: Declaration) -> Attribute:
    match declared.type:
        case "numeric":
            return NumericAttribute(name, ())
        case "text":
            return TextAttribute(name, (), NOTHING)
        case "ignored":
            return IgnoredColumn(name)
    states = declared.states or ()
    return CategoricalAttribute(name, states, NOTHING, bool(states), declared.prior, declared.inferred)
