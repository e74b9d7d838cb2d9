"""A classifier trained again on its stored rows, with other settings or without some rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from beliefd.data.dataset import DataSet
from beliefd.data.declarations import TrainingSettings, column_named, settings_of
from beliefd.data.dictionary import Flags
from beliefd.data.table import Table
from beliefd.errors import InvalidRequest
from beliefd.learning.batch import Trained
from beliefd.learning.training import train
from beliefd.limits import Limits
from beliefd.model.classifier import Classifier
from beliefd.model.names import NameIndex
from beliefd.model.spellings import as_number
from beliefd.model.variable import Value, Variable, state_key

# A row matches when each named column has one of the values. None is a missing value.
Pattern = Mapping[str, Sequence[Value | None]]


def retrain(
    model: Classifier, stored: DataSet, changes: TrainingSettings, drop: Sequence[Pattern], limits: Limits
) -> Trained:
    """Its data set has no chunks to store if the stored ones still hold its rows."""
    rows = stored.table()
    dropped = dropped_rows(rows, drop, numeric_attributes(model), model.case)
    kept = rows.take(np.flatnonzero(~dropped)) if drop else rows
    trained = train(kept, changes.over(settings_of(model).reopened(), model.columns), limits)
    if trained.table.columns == rows.columns:
        return replace(trained, data_set=DataSet.of(trained.model))
    if not drop:
        return trained
    return replace(trained, warnings=[about_dropped(dropped), *trained.warnings])


def numeric_attributes(model: Classifier) -> set[str]:
    """With its column of weights."""
    return {each.name for each in model.attributes if each.type == "numeric" or each.name == model.weight}


def about_dropped(dropped: Flags) -> str:
    return f"Rows dropped: {dropped.sum():,}. Older versions hold them until those are deleted."


def dropped_rows(rows: Table, drop: Sequence[Pattern], numeric: Collection[str], case: str | None) -> Flags:
    dropped = np.zeros(rows.height, dtype=bool)
    for number, pattern in enumerate(drop, start=1):
        matches = _matching(rows, pattern, numeric, case)
        if not matches.any():
            which = "'drop'" if len(drop) == 1 else f"entry {number} of 'drop'"
            raise InvalidRequest(f"No stored row matches {which}, so nothing was changed. Check its values.")
        dropped |= matches
    if dropped.all():
        raise InvalidRequest("Every row matches 'drop', which would leave nothing to learn from.")
    return dropped


def _matching(rows: Table, pattern: Pattern, numeric: Collection[str], case: str | None) -> Flags:
    index = NameIndex(rows.names)
    matches = np.ones(rows.height, dtype=bool)
    for given, wanted in pattern.items():
        name = column_named(given, index)
        matches &= (
            _with_number(rows, name, wanted) if name in numeric else _with_text(rows, name, wanted, case)
        )
    return matches


def _with_number(rows: Table, name: str, wanted: Sequence[Value | None]) -> Flags:
    numbers, words = rows.numbers(name)
    texts = [str(value).strip() for value in wanted if value is not None]
    # Long ids can differ and yet be one float, so those are told apart by their digits.
    is_long = np.abs(numbers) >= 2.0**53
    matches = (
        np.isin(numbers, [number for text in texts if (number := as_number(text)) is not None]) & ~is_long
    )
    # Among a network's measurements, a cell may also name a state.
    if is_long.any() or len(words):
        matches |= _with_text(rows, name, texts, None)
    is_missing = np.isnan(numbers)
    is_missing[words] = False
    return matches | (is_missing & (None in wanted))


def _with_text(rows: Table, name: str, wanted: Sequence[Value | None], case: str | None) -> Flags:
    """Values are found as a query finds states, and then stand for every spelling of that state."""
    values, codes = rows.columns[name].distinct
    spellings: dict[str, str] = {}
    for value in values:
        spellings.setdefault(state_key(value, case), value)
    variable = Variable(name, tuple(spellings.values()), case_matters=case == "keep")
    found = (variable.find_state(value) for value in wanted if value is not None)
    keys = {state_key(variable.states[position], case) for position in found if position is not None}
    return np.array([*(state_key(value, case) in keys for value in values), None in wanted]).take(codes)
