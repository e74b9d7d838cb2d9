"""A network that keeps its rows: its first fit, more rows, and a refit.

Each gives the tables of one fit of the record's origin to all of the rows. Complete rows are only added to
the counts; with gaps or hidden variables, EM runs over the stored rows too.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from beliefd.budget import Budget, BytesPer, Deadline
from beliefd.data.chunks import pack
from beliefd.data.column import Column
from beliefd.data.dataset import DataSet, Learned
from beliefd.data.fit_record import FitRecord
from beliefd.data.model_rows import with_empty
from beliefd.data.table import Table
from beliefd.data.weights import about_light_weights, check_some_weight, with_weights_in, without_weightless
from beliefd.errors import Abandoned, OutOfTime, Problem
from beliefd.learning.fitting import FitSettings, Fitted, fit
from beliefd.learning.observations import STORED_ROW, Observations, joined, read_observations
from beliefd.learning.open_states import check_can_learn_again, with_states_from, without_unseen_states
from beliefd.learning.retraining import Pattern, about_dropped, dropped_rows
from beliefd.learning.swaps import check_no_swap
from beliefd.model.names import listed
from beliefd.model.network import Network
from beliefd.model.spellings import as_number


class Updated(NamedTuple):
    """The fields of a version to store, in the order of the store's `Change`."""

    network: Network
    chunks: Sequence[tuple[bytes, int]]
    replaces_chunks: bool
    warnings: list[str]
    report: dict[str, Any]
    record: FitRecord | None


def add_rows(
    record: FitRecord,
    stored: Callable[[], DataSet],
    table: Table,
    budget: Budget,
    *,
    swapped: str | None = None,
) -> Updated:
    """The record may have no rows yet. Those that it has are fetched only if needed.

    Its `weight` names `table.weights`, and may be new: the stored rows then count once. The table's columns
    are spelled as the variables are. All are stored, and those that name none are not read.
    """
    check_some_weight(table)
    before, table = record, _with_plain_numbers(record.origin, table)
    counting = without_weightless(table)
    record, gained = with_states_from(record, counting, budget.limits)
    if gained and before.row_count and swapped != "keep":
        check_no_swap(before.origin, counting)
    deadline = Deadline(budget.limits)
    gained += check_can_learn_again(before, record, counting, deadline)
    observations = read_observations(record.origin, counting, deadline)
    warnings = [*table.warnings, *gained, *([] if before.row_count else about_light_weights(table))]
    read_before = [name for name in before.columns if name in record.origin.index.exact]
    if absent := [name for name in read_before if name not in table.columns]:
        warnings.append(f"These rows have no values for {listed(absent)}, so those were taken as missing.")
    columns = tuple(dict.fromkeys([*before.columns, *table.names, *filter(None, [record.weight])]))
    record = replace(record, columns=columns)
    has_new_columns = columns != before.columns
    names = tuple(record.origin.index.names[each] for each in observations.variables)
    is_added = record.counts is not None and record.counts.variables == names and not observations.has_gaps
    if not before.row_count or (is_added and not has_new_columns):
        return to_store(record, _fitted(record, observations, budget), [table], has_new_columns, warnings)
    with _reserved_for(before, budget):
        earlier = stored_table(stored())
        observations = joined(_stored_observations(record.origin, earlier, budget), observations)
        try:
            fitted = _fitted(replace(record, counts=None), observations, budget)
        except Abandoned:
            raise
        except OutOfTime as problem:
            raise OutOfTime(
                f"These rows can only be added by fitting the {before.row_count:,} stored ones again, which "
                f"passed the time limit of {budget.limits.query_seconds:g} s. Nothing was stored. Raise that "
                "limit, or fit just the new rows with prior=current and a strength.",
                **problem.extra,
            ) from None
        tables = [earlier, table] if has_new_columns else [table]
        return to_store(record, fitted, tables, has_new_columns, warnings)


def refit(record: FitRecord, stored: DataSet, drop: Sequence[Pattern], budget: Budget) -> Updated:
    """To the stored rows again, less those that match."""
    with _reserved_for(stored, budget):
        rows, warnings = without_rows(record, stored_table(stored), drop)
        if drop:
            warnings += _about_traces(record)
            record = without_unseen_states(record, without_weightless(rows), Deadline(budget.limits))
        record = with_states_from(replace(record, counts=None), without_weightless(rows), budget.limits)[0]
        fitted = _fitted(record, _stored_observations(record.origin, rows, budget), budget)
        return to_store(record, fitted, [rows] if drop else [], bool(drop), warnings)


def fitted_to(record: FitRecord, rows: Table, seconds: float, budget: Budget) -> Fitted:
    """The origin, fitted to just these of the stored rows, with that long for EM."""
    record = replace(record, settings={**record.settings, "seconds": seconds}, counts=None)
    return _fitted(record, _stored_observations(record.origin, rows, budget), budget)


def without_rows(record: FitRecord, rows: Table, drop: Sequence[Pattern]) -> tuple[Table, list[str]]:
    """Less those that match, and a warning if any did."""
    if not drop:
        return rows, []
    dropped = dropped_rows(rows, drop, numeric_columns(record), record.case)
    check_some_weight(rows := rows.take(np.flatnonzero(~dropped)))
    return rows, [about_dropped(dropped)]


def _about_traces(record: FitRecord) -> list[str]:
    """What a refit cannot unlearn of the rows that it drops."""
    if record.is_origin_fitted:
        return [
            "This fit began from a network that had already learned from rows. If the dropped ones were "
            "among those, it keeps what it learned from them. To be rid of that, fit the remaining rows "
            "with base= naming a version that never saw them, or upload the table anew."
        ]
    if record.structure is not None:
        return [
            "The edited network keeps its arcs and bins, which were chosen with the dropped rows. To choose "
            "them again, and lose the edits, retrain with an option of the search, such as 'max_parents'."
        ]
    return []


def stored_table(stored: DataSet) -> Table:
    return replace(stored.table(), unit=STORED_ROW, decimal="point")


def numeric_columns(record: FitRecord) -> set[str]:
    """Those in which a number is a measurement, and no state's name."""
    measured = (each for each in record.origin.variables if each.is_measured)
    names = {each.name for each in measured if all(as_number(state) is None for state in each.states)}
    return names.union(filter(None, [record.weight]))


def _reserved_for(stored: Learned, budget: Budget) -> AbstractContextManager[None]:
    return budget.reserve(BytesPer.STORED_CELL * stored.row_count * len(stored.columns))


def _fitted(record: FitRecord, observations: Observations, budget: Budget) -> Fitted:
    settings = FitSettings(**record.settings)
    return fit(record.origin, observations, settings, budget, edited=record.edited, earlier=record.counts)


def _stored_observations(network: Network, rows: Table, budget: Budget) -> Observations:
    try:
        return read_observations(network, without_weightless(rows), Deadline(budget.limits))
    except Problem as problem:
        if "variable" not in problem.extra:
            raise
        raise type(problem)(
            f"{problem.detail} The network has been edited since: edit it to cover that value, or retrain "
            "with 'drop' naming it.",
            **problem.extra,
        ) from None


def to_store(
    record: FitRecord, fitted: Fitted, tables: Sequence[Table], replaces: bool, warnings: list[str]
) -> Updated:
    """With these rows after the stored ones, or in their place."""
    if record.weight is not None:
        tables = [with_weights_in(table, record.weight) for table in tables]
    chunks = [chunk for table in tables for chunk in pack(with_empty(table, record.columns))]
    packed = DataSet(record.columns, chunks=chunks).packed()
    row_count, fingerprint = (0, b"") if replaces else (record.row_count, record.fingerprint)
    for data, rows in packed:
        row_count, fingerprint = row_count + rows, sha256(fingerprint + data).digest()
    if record.edited:
        warnings.append(
            f"Edited rows in the tables of {listed(list(record.edited))} were left as they are. To learn "
            "them too, retrain with 'relearn' naming those variables."
        )
    record = replace(record, row_count=row_count, fingerprint=fingerprint, counts=fitted.counts)
    return Updated(fitted.network, packed, replaces, warnings + fitted.warnings, fitted.report, record)


def _with_plain_numbers(network: Network, table: Table) -> Table:
    """Measurements as a program writes them, to read the same with no hint from their file."""
    columns = dict(table.columns)
    for variable in (each for each in network.variables if each.name in columns):
        column, names = columns[variable.name], variable.state_index.exact
        values, codes = column.distinct
        if all(value in names for value in values) or not variable.is_measured:
            continue
        numbers = table.numbers(variable.name)[0]
        is_respelled = ~np.isnan(numbers) & (numbers != column.by_row(column.dictionary.plain_numbers))
        if is_respelled.any():
            is_respelled &= np.array([*(value not in names for value in values), False])[codes]
            cells = Column.of_numbers(numbers).raw().zip_with(pl.Series(is_respelled), column.raw())
            columns[variable.name] = Column.of_series(cells)
    return replace(table, columns=columns)
