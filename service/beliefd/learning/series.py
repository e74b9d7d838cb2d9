"""Learns a temporal network's tables from series. Each is tied across all the slices in which it holds.

The tables are those of the template, so priors, EM and the report are as for any network. Series that show
every table's variables are only counted, which takes no joint over the variables that link slices.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from beliefd.budget import Budget, BytesPer, Deadline
from beliefd.data.fit_record import FitRecord
from beliefd.data.table import Table
from beliefd.data.weights import about_light_weights, check_some_weight, without_weightless
from beliefd.engine.kernels.structures import NONE
from beliefd.engine.series.slicing import SlicedModel, number_rows
from beliefd.engine.series.solver import SeriesSolver
from beliefd.errors import InvalidModel, InvalidRequest
from beliefd.learning.em import EMRun, Passes, best_run
from beliefd.learning.entries import Entries
from beliefd.learning.fitting import (
    NOTHING_TO_LEARN,
    STARTS_WITH_HIDDEN_VARIABLES,
    FitSettings,
    is_learned,
    reported,
)
from beliefd.learning.open_states import with_states_from
from beliefd.learning.reach import is_blank
from beliefd.model.distributions import Decision
from beliefd.model.names import listed
from beliefd.model.network_checks import unchecked
from beliefd.model.probabilities import Floats
from beliefd.model.temporal import LAST, NOW, STATIC, TemporalNetwork, checked_temporal
from beliefd.model.variable import combinations
from beliefd.queries.impossible_rows import check_impossible_rows_in_time
from beliefd.queries.series.clashes import explain_clash
from beliefd.queries.series.decisions import OpenDecisions
from beliefd.queries.series.readings import Readings, from_table


class FittedSeries(NamedTuple):
    model: TemporalNetwork
    report: dict
    warnings: list[str]


def fit_series(
    model: TemporalNetwork,
    table: Table,
    sequence: str | None,
    settings: FitSettings,
    case: str | None,
    budget: Budget,
) -> FittedSeries:
    deadline = Deadline(budget.limits)
    check_some_weight(table)
    if table.weights is not None:
        _check_weights(table, sequence)
    table = without_weightless(table)
    model = _with_states_from(model, table, case, budget)
    readings = from_table(model, table, sequence, 0, deadline)
    readings.check_times(model)
    copies = (
        np.ones(table.height) if table.weights is None else table.weights[readings.rows].astype(np.float64)
    )
    template, cases, families = model.template, float(copies.sum()), _Families(model, readings)
    learned = [
        position
        for position, node in enumerate(template.nodes)
        if is_learned(node) and node.variable.name not in model.previous
    ]
    if not learned:
        raise InvalidRequest(NOTHING_TO_LEARN)
    nodes = [template.nodes[position] for position in learned]
    size = sum(combinations([*template.parents_of(node), node.variable]) for node in nodes)
    with budget.heavy(BytesPer.FITTED_ENTRY * size):
        tables = [families.counts(position, copies) for position in learned]
        shown = np.concatenate([table.any(axis=1) for table in tables])
        entries = Entries(template, learned, settings.strength, shown & (settings.prior == "uniform"))
        log_fixed, starts = families.log_fixed(copies) if families.are_complete() else -np.inf, 1
        if is_counted := log_fixed > -np.inf:
            counts = np.concatenate(tables, axis=None)
            values = entries.maximised(counts)
            log_likelihood = log_fixed + float(counts[counts > 0] @ np.log(values[counts > 0]))
            best = EMRun(values, [log_likelihood + entries.log_prior(values)], log_likelihood, converged=True)
        else:
            passes = _SeriesPasses(model, entries, readings, copies, budget, deadline)
            starts = settings.starts or STARTS_WITH_HIDDEN_VARIABLES
            best, starts = best_run(
                passes, families, starts, settings.seed, settings.max_iterations, settings.tolerance * cases
            )
        report, warnings = reported(
            entries, best, shown, families.hidden, cases, starts, is_counted=is_counted
        )
    fitted, notes = _settled(replace(model, template=entries.network_with(best.values)), budget)
    report["sequences"] = len(readings.series.starts)
    return FittedSeries(fitted, report, [*table.warnings, *about_light_weights(table), *warnings, *notes])


def _check_weights(table: Table, sequence: str | None) -> None:
    assert table.weights is not None
    owners = np.zeros(table.height, np.int64) if sequence is None else table.distinct(sequence)[1]
    _, firsts, numbers = np.unique(owners, return_index=True, return_inverse=True)
    for row in np.flatnonzero(table.weights != table.weights[firsts][numbers])[:1].tolist():
        raise InvalidRequest(
            f"The weight in {table.place(row)} differs from that in {table.place(firsts[numbers[row]])}, in "
            "the same series. A weight counts a whole series, so give it in each of its rows."
        )


def _with_states_from(
    model: TemporalNetwork, table: Table, case: str | None, budget: Budget
) -> TemporalNetwork:
    if not any(node.states_from_data for node in model.nodes):
        return model
    template = with_states_from(FitRecord(model.template, case=case), table, budget.limits)[0].origin
    grown = replace(model, template=template)
    about = {"title": model.title, "description": model.description, "structure_only": True}
    return checked_temporal(
        [unchecked(node, node.variable) for node in grown.nodes],
        grown.transitions,
        model.times,
        model.slices,
        budget.limits,
        utilities=model.utilities,
        **about,
    )[0]


def _settled(model: TemporalNetwork, budget: Budget) -> tuple[TemporalNetwork, list[str]]:
    """Blank rows stay so unless the new numbers let any occur."""
    try:
        check_impossible_rows_in_time(model, budget)
    except InvalidModel:
        nodes = model.template.nodes
        filled = [node.variable.name for node in nodes if is_learned(node) and node.impossible_rows]
        nodes = tuple([replace(node, impossible_rows=()) if is_learned(node) else node for node in nodes])
        model = replace(model, template=replace(model.template, nodes=nodes))
        check_impossible_rows_in_time(model, budget)
        return model, [
            f"Rows of {listed(filled)} that were marked impossible can now occur. They were learned from "
            "the data, and are uniform where it has no cases."
        ]
    return model, []


class _Shown(NamedTuple):
    """The slices that show all of a table's variables."""

    rows: np.ndarray
    states: list[np.ndarray]  # a column for each variable
    is_complete: bool  # whether those are all the slices in which the table holds


class _Families:
    """What the slices show of each of the template's tables, and which of those they can speak about."""

    def __init__(self, model: TemporalNetwork, readings: Readings) -> None:
        self._model, self._template, self._series = model, model.template, readings.series
        series, names = readings.series, model.index.names
        self._columns: dict[str, np.ndarray] = {}
        self._is_consistent = True
        for variable, column in zip(series.variables, series.findings.T, strict=True):
            if column.max() == NONE:
                continue
            if model.times.get(names[variable]) == STATIC:
                given, column = column, np.maximum.reduceat(column, series.starts).repeat(series.lengths)
                self._is_consistent &= bool(((given == column) | (given == NONE)).all())
            self._columns[names[variable]] = column
        if not self._columns:
            raise InvalidRequest("Every cell is empty, so there is nothing to learn from.")
        # The observed variables and their ancestors, in any slice. Why a choice was made is not learned.
        relevant, waiting = set[str](), list(self._columns)
        while waiting:
            if (name := waiting.pop()) not in relevant:
                relevant.add(name)
                node = model.nodes[model.index.exact[name]]
                if not isinstance(node.distribution, Decision):
                    later = model.transition_of(node) or node
                    waiting += map(self._own_name, [*node.parents, *later.parents])
        self.hidden = [name for name in names if name in relevant and name not in self._columns]
        self._relevant = {
            position
            for position, node in enumerate(self._template.nodes)
            if node.variable.name not in model.previous and self._own_name(node.variable.name) in relevant
            if not isinstance(node.distribution, Decision)
        }

    def are_complete(self) -> bool:
        return self._is_consistent and all(self._shown(position).is_complete for position in self._relevant)

    def counts(self, position: int, copies: Floats) -> Floats:
        """Of the slices that show all of the table's variables, in its shape."""
        rows, columns, _ = self._shown(position)
        sizes = [len(self._template.variables[each].states) for each in self._family(position)]
        places = np.zeros(len(rows), np.int64)
        for column, size in zip(columns, sizes, strict=True):
            places = places * size + column
        return np.bincount(places, copies[rows], int(np.prod(sizes))).astype(float).reshape(-1, sizes[-1])

    def log_fixed(self, copies: Floats) -> float:
        """What formulas and gates add to the log-likelihood of complete series."""
        total = 0.0
        for position in sorted(self._relevant):
            if is_learned(node := self._template.nodes[position]):
                continue
            rows, columns, _ = self._shown(position)
            numbers, examples = number_rows(columns, len(rows))
            # Python's integers, since a gate can have more rows than 64 bits count.
            places = np.zeros(len(examples), object)
            for parent, column in zip(self._template.parents_of(node), columns, strict=False):
                places = places * len(parent.states) + column[examples].astype(object)
            chances = self._template.rows_of(node, places)[np.arange(len(examples)), columns[-1][examples]]
            with np.errstate(divide="ignore"):
                total += float(np.bincount(numbers, copies[rows]) @ np.log(chances))
        return total

    def unreached_rows(self, position: int) -> np.ndarray:
        parents = self._template.parents_of(self._template.nodes[position])
        return np.full(combinations(parents), position not in self._relevant)

    def needs_random_start(self, position: int) -> bool:
        """Unless some table below a hidden variable tells its states apart, EM would never part them."""
        family = {self._own_name(self._template.index.names[each]) for each in self._family(position)}
        return is_blank(self._template.nodes[position]) and not family.isdisjoint(self._alike)

    @cached_property
    def _alike(self) -> set[str]:
        told_apart = set()
        for node in (self._template.nodes[position] for position in self._relevant):
            if not is_blank(node):
                told_apart |= set(map(self._own_name, node.parents)) - {self._own_name(node.variable.name)}
        return set(self.hidden) - told_apart

    def _own_name(self, name: str) -> str:
        """The variable that a stand-in or a transition is of."""
        if name in self._model.index.exact:
            return name
        return self._model.previous.get(name) or name.removesuffix(NOW)

    def _family(self, position: int) -> list[int]:
        return [*self._template.parent_positions[position], position]

    def _shown(self, position: int) -> _Shown:
        model, series, node = self._model, self._series, self._template.nodes[position]
        if node.variable.name not in model.index.exact:
            holds = ~series.is_opening
        elif (time := model.times.get(node.variable.name)) is None:
            holds = series.is_opening | (model.transition_of(node) is None)
        else:
            holds = series.is_end if time == LAST else series.is_opening
        rows, columns = np.flatnonzero(holds), []
        is_whole = np.ones(len(rows), np.bool_)
        for name in [*node.parents, node.variable.name]:
            column = self._columns.get(self._own_name(name))
            own_rows = rows - 1 if name in model.previous else rows
            columns.append(np.full(len(rows), NONE) if column is None else column[own_rows])
            is_whole &= columns[-1] != NONE
        return _Shown(rows[is_whole], [column[is_whole] for column in columns], bool(is_whole.all()))


class _SeriesPasses(Passes):
    """Each is a sweep forwards and one back, as in the Baum-Welch algorithm."""

    def __init__(
        self,
        model: TemporalNetwork,
        entries: Entries,
        readings: Readings,
        copies: Floats,
        budget: Budget,
        deadline: Deadline,
    ) -> None:
        sliced = SlicedModel(replace(model, template=entries.network_with(entries.uniform)), budget.limits)
        self._readings, self._copies, self._budget, self._log_choices = readings, copies, budget, 0.0
        if sliced.decisions:
            decisions = OpenDecisions(sliced, readings.series, ())
            decisions.check_findings(readings, 0)
            self._log_choices = float(decisions.log_choices() @ copies)
        self._solver = SeriesSolver(sliced, readings.series, budget, deadline)
        tied = [sliced.copies_of(model.template.index.names[position]) for position in entries.learned]
        super().__init__(entries, sliced.graph, tied, deadline)

    def log_likelihood(self, log_evidences: Floats) -> float:
        for row in np.flatnonzero(log_evidences == -np.inf)[:1].tolist():
            # Only what is not learned can rule a reading out, so it does so under uniform tables too.
            problem = explain_clash(self._solver.sliced, self._readings, row, self._budget, self.deadline)
            detail = f"{problem.detail} A formula or gate rules that out, or a static variable changes."
            raise type(problem)(detail, **problem.extra)
        return float(log_evidences @ self._copies) + self._log_choices

    def _gradient(self, laid_out: Floats) -> tuple[Floats, Floats]:
        return self._solver.gradient(laid_out, self._copies)
