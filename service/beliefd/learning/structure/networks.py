"""Learns a network from a table, and again from its stored rows or from a fold of them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from beliefd.budget import Budget, BytesPer, Deadline
from beliefd.data.dataset import DataSet
from beliefd.data.doubts import Doubts
from beliefd.data.fit_record import FitRecord
from beliefd.data.structure_options import StructureOptions
from beliefd.data.table import Table
from beliefd.data.weights import about_light_weights, check_some_weight, weighted, without_weightless
from beliefd.errors import InvalidModel, InvalidRequest, OutOfTime, TooLarge
from beliefd.jit import clock
from beliefd.learning.batch import first_warnings
from beliefd.learning.fitting import FitSettings, Fitted, fit
from beliefd.learning.observations import Observations, observations_of
from beliefd.learning.plain_numbers import plainly, with_plain_numbers
from beliefd.learning.retraining import Pattern
from beliefd.learning.structure.arcs import Structure, compelled_arcs, learn_structure
from beliefd.learning.structure.columns import Coded, ColumnReader, cut_into_bins, declared_types
from beliefd.learning.structure.constraints import constraints_of
from beliefd.learning.structure.families import Families
from beliefd.learning.updating import Updated, stored_table, to_store, without_rows
from beliefd.model.domains import Labels
from beliefd.model.names import quoted
from beliefd.model.network import Network, Node
from beliefd.model.variable import check_variable_count
from beliefd.queries.table_cases import read_states

# Every pair of columns is scored, so time and memory grow with the square of their number.
MAX_COLUMNS = 2000
# Of the time that reading has left: for finding the arcs, and then for everything but storing the result.
STRUCTURE_SHARE, LEARNING_SHARE = 0.6, 0.9


class Learned(NamedTuple):
    # The network without its tables.
    origin: Network
    fitted: Fitted
    structure: Structure
    is_cut_short: bool


def learn_network(
    table: Table,
    options: StructureOptions,
    blank: FitRecord,
    budget: Budget,
    doubts: Doubts,
    deadline: Deadline,
) -> Updated:
    """`blank` has no rows. It gives the column of weights, the fit's settings, and any earlier variables."""
    names = _columns_to_learn(table, options, blank.weight, budget)
    table = weighted(table, blank.weight)
    check_some_weight(table)
    types = declared_types(options)
    table = with_plain_numbers(table, [name for name in names if name not in types], doubts)
    counting = without_weightless(table)
    with budget.heavy(_bytes_to_learn(counting.height, len(names))):
        reader = ColumnReader(counting, options, doubts, blank.origin.variables, deadline)
        if not (columns := reader.read(names)):
            raise InvalidModel("Every cell is empty, so there is nothing to learn from.")
        columns = [_labelled_as_before(each, blank.origin) for each in columns]
        learned = _learned(columns, counting, options, blank, deadline.seconds_left, deadline, budget)
    origin, fitted, structure, is_cut_short = learned
    measured = [each.name for each in origin.variables if each.declares_numbers]
    plain = {
        name: plainly(table.columns[name], table.numbers(name)[0])
        for name in measured
        if name not in reader.kept
    }
    record = replace(
        blank,
        origin=origin,
        structure=asdict(options),
        columns=tuple(table.names),
        open_states=tuple(name for name in origin.index.names if name not in (*measured, *options.states)),
        case=options.case,
    )
    warnings = first_warnings([*table.warnings, *about_light_weights(table), *reader.warnings])
    warnings += _about_limits(structure, budget)
    report = _report(origin, structure, options) | {"stopped_at_time_limit": is_cut_short}
    fitted = replace(fitted, report=fitted.report | report)
    return to_store(record, fitted, [replace(table, columns={**table.columns, **plain})], True, warnings)


def learn_again(
    record: FitRecord, stored: DataSet, given: Mapping[str, Any], drop: Sequence[Pattern], budget: Budget
) -> Updated:
    """From the stored rows, less those that match, with the `given` options in place of the record's."""
    deadline, before = Deadline(budget.limits), options_of(record)
    options, weight = before.updated(given, record.columns), given.get("weight", record.weight)
    if record.weight not in (None, weight, *declared_types(options)):
        options = options.updated({"ignore": [record.weight]}, record.columns)  # it was never a variable
    rows, warnings = without_rows(record, stored_table(stored), drop)
    if before.edited:
        warnings.append("The network was learned afresh, without the edits to its variables and tables.")
    origin = replace(record.origin, **{key: given[key] for key in ("title", "description") if key in given})
    blank = FitRecord(origin, record.settings, weight=weight)
    learned = learn_network(rows, options, blank, budget, Doubts(), deadline)
    learned = learned._replace(warnings=warnings + learned.warnings)
    if drop or learned.record is None:
        return learned
    kept = replace(learned.record, fingerprint=record.fingerprint)
    return learned._replace(chunks=(), replaces_chunks=False, record=kept)


def learn_fold(record: FitRecord, rows: Table, target: str | None, seconds: float, budget: Budget) -> Learned:
    """Bins, arcs and tables from just these of the stored rows.

    The variables and their states stay, so that any other row can be scored, and so do the bins of what is
    predicted. With no target that is every variable: under fewer bins, any row would seem more likely.
    """
    options, variables, until = options_of(record), record.origin.variables, clock() + seconds
    measured = [each.name for each in variables if each.intervals and target not in (None, each.name)]
    read = {name: rows.numbers(name) for name in measured if isinstance(options.bins_of(name), int | None)}
    # Appended rows may name a bin in place of a number. Such a column cannot be cut again.
    numbers = {name: own for name, (own, words) in read.items() if not len(words)}
    with budget.heavy(_bytes_to_learn(rows.height, len(variables))):
        binned, deadline = cut_into_bins(numbers, rows.weights, options), Deadline(budget.limits)
        columns = [
            binned.get(each.name) or Coded(each, read_states(rows, each.name, Labels(each), deadline)[0])
            for each in variables
        ]
        return _learned(columns, rows, options, record, until - clock(), deadline, budget)


def options_of(record: FitRecord) -> StructureOptions:
    assert record.structure is not None
    return replace(StructureOptions(**record.structure), case=record.case)


def _columns_to_learn(
    table: Table, options: StructureOptions, weight: str | None, budget: Budget
) -> list[str]:
    if weight in declared_types(options):
        raise InvalidRequest(
            f"{quoted(weight)} holds the weights, so it cannot also be learned from.", variable=weight
        )
    left_out = {*options.ignore, weight}
    if not (names := [name for name in table.names if name not in left_out]):
        raise InvalidRequest("Every column is ignored or holds the weights, so there is nothing to learn.")
    check_variable_count(len(names), budget.limits)
    if len(names) > MAX_COLUMNS:
        raise TooLarge(
            f"The table has {len(names):,} columns, which is too wide to search: the limit is "
            f"{MAX_COLUMNS:,}. Leave some out with 'ignore', or train a classifier for one with 'target'."
        )
    return names


def _bytes_to_learn(rows: int, columns: int) -> int:
    return BytesPer.SEARCHED_CELL * rows * columns + BytesPer.SEARCHED_PAIR * columns**2


def _labelled_as_before(column: Coded, before: Network) -> Coded:
    """With what an edit has said about the variable, apart from its states."""
    if (position := before.index.exact.get(column.variable.name)) is None:
        return column
    labels = {
        key: getattr(before.variables[position], key)
        for key in ("title", "description", "position", "role", "cost")
    }
    return Coded(replace(column.variable, **labels), column.codes)


def _learned(
    columns: Sequence[Coded],
    rows: Table,
    options: StructureOptions,
    record: FitRecord,
    seconds: float,
    deadline: Deadline,
    budget: Budget,
) -> Learned:
    """The search and EM plan to take those `seconds`. Only the `deadline` stops EM within a step."""
    started, variables = clock(), [column.variable for column in columns]
    codes = np.array([column.codes for column in columns], np.int16)
    sizes = [len(variable.states) for variable in variables]
    weights = None if rows.weights is None or (rows.weights == 1).all() else rows.weights.astype(np.float64)
    constraints, until = constraints_of(options, variables), started + STRUCTURE_SHARE * seconds
    structure = learn_structure(codes, sizes, weights, constraints, options, budget.limits, until)
    nodes = (
        Node(variable, tuple(variables[parent].name for parent in parents))
        for variable, parents in zip(variables, structure.graph, strict=True)
    )
    origin = Network(tuple(nodes), record.origin.title, record.origin.description)
    shown, settings = np.flatnonzero(codes.max(axis=1) >= 0), FitSettings(**record.settings)
    try:
        if codes.min() < 0:
            deadline.check()  # even laying the rows out for EM takes long
        observations = observations_of(origin, shown.tolist(), codes[shown].astype(np.int32).T, rows)
        settings = replace(settings, seconds=started + LEARNING_SHARE * seconds - clock())
        fitted = fit(origin, observations, settings, budget, deadline=deadline)
    except OutOfTime:
        return Learned(
            origin, _fitted_to_draws(origin, structure.families, settings, budget), structure, True
        )
    is_em_late = not fitted.report["converged"] and fitted.report["iterations"] < settings.max_iterations
    return Learned(origin, fitted, structure, structure.is_cut_short or is_em_late)


def _fitted_to_draws(origin: Network, families: Families, settings: FitSettings, budget: Budget) -> Fitted:
    """For when even one step of EM is past the time limit."""
    states = families.codes.astype(np.int32).T
    copies = np.ones(len(states)) if families.weights is None else families.weights
    drawn = Observations(list(range(len(origin.nodes))), states, copies, np.arange(1, len(states) + 1), "row")
    fitted = fit(origin, drawn, settings, budget)
    note = "There was no time for EM, so the tables count one random draw for each empty cell."
    report = fitted.report | {"method": "em", "converged": False}
    return Fitted(fitted.network, report, [note, *fitted.warnings])


def _report(origin: Network, structure: Structure, options: StructureOptions) -> dict[str, Any]:
    names, compelled = origin.index.names, compelled_arcs(structure.graph)
    strongest_first = sorted(structure.strengths.items(), key=lambda arc: -arc[1])
    return {
        "arcs": [
            {
                "from": names[arc[0]],
                "to": names[arc[1]],
                "strength": strength,
                "direction_settled": arc in compelled,
            }
            for arc, strength in strongest_first
        ],
        "score": {"name": options.score, "value": structure.score},
        "arcs_thinned": structure.thinned_arcs,
    }


def _about_limits(structure: Structure, budget: Budget) -> list[str]:
    warnings = []
    if structure.is_cut_short:
        warnings.append(
            f"The search was stopped by the time limit of {budget.limits.query_seconds:g} s. This is the "
            "best network that it had found, and the same rows and seed may give another."
        )
    if structure.thinned_arcs:
        warnings.append(
            f"Weak arcs left out, so that exact queries stay within the limits: {structure.thinned_arcs:,}."
        )
    return warnings
