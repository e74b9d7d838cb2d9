"""A series' findings, from a list of evidence objects or from a table with a slice in each row."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from beliefd.budget import Budget, BytesPer, Deadline
from beliefd.data.column import Column
from beliefd.data.dictionary import Dictionary
from beliefd.data.model_rows import read_rows
from beliefd.data.options import TableOptions
from beliefd.data.sniffing import TABLE_FORMATS
from beliefd.data.states import assign_states
from beliefd.data.table import Table
from beliefd.data.totals import without_totals
from beliefd.engine.kernels.structures import NONE
from beliefd.engine.series.slicing import Series
from beliefd.errors import InvalidRequest, Problem
from beliefd.model.domains import Labels, alternatives
from beliefd.model.names import NameIndex, quoted
from beliefd.model.temporal import FIRST, LAST, TemporalNetwork
from beliefd.model.variable import Variable
from beliefd.queries.table_cases import read_states


@dataclass(frozen=True)
class Readings:
    """With where each came from. A table's series may be interleaved, and here each is in one piece."""

    series: Series
    first_slice: int = 0
    table: Table | None = None
    # Each slice's row of the table, and each series' value in the column that tells them apart.
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    labels: Sequence[str] = ()

    def locate(self, row: int) -> tuple[int, int]:
        """Which series a row is in, and which slice of it."""
        own = self.series.owner_of(row)
        return own, self.first_slice + row - int(self.series.starts[own])

    def at(self, row: int, problem: Problem) -> Problem:
        """The problem, with its place."""
        own, number = self.locate(row)
        place, extra = f"In slice {number}", {"slice": number, **problem.extra}
        if self.labels:
            place, extra["sequence"] = f"{place} of {quoted(self.labels[own])}", self.labels[own]
        if self.table is not None:
            place += f" ({self.table.place(self.rows[row])})"
        return type(problem)(f"{place}: {problem.detail}", **extra)

    def check_times(self, model: TemporalNetwork) -> None:
        series = self.series
        for position, column in zip(series.variables, series.findings.T, strict=True):
            name = model.index.names[position]
            if (time := model.times.get(name)) in (FIRST, LAST):
                is_allowed = series.is_opening if time == FIRST else series.is_end
                for row in np.flatnonzero((column != NONE) & ~is_allowed)[:1].tolist():
                    detail = f"{quoted(name)} has the time {time!r}, so give it in the {time} slice alone."
                    raise self.at(row, InvalidRequest(detail, variable=name))


def from_objects(
    model: TemporalNetwork, observations: list[Any], first_slice: int, budget: Budget, deadline: Deadline
) -> Readings:
    """Null stands for a slice with no findings, as an empty object does."""
    blank = Readings(Series([], np.empty((len(observations), 0), np.int32)), first_slice)
    if not set(map(type, observations)) <= {dict}:
        observations = [{} if each is None else each for each in observations]
        for row in (row for row, each in enumerate(observations) if not isinstance(each, dict)):
            detail = 'An observation must be an object like evidence, as in {"Rain": true}.'
            raise blank.at(row, InvalidRequest(detail))
    spellings: dict[int, list[str]] = {}
    for name in sorted(set().union(*observations)):
        try:
            spellings.setdefault(model.index.position(name), []).append(name)
        except Problem as problem:
            first = next(row for row, each in enumerate(observations) if name in each)
            raise blank.at(first, problem) from None
    variables, masks = sorted(spellings), bytearray()
    with budget.reserve(BytesPer.SLICE_FINDING * len(observations) * len(variables)):
        findings = np.empty((len(observations), len(variables)), np.int32)
        for column, position in enumerate(variables):
            reader, names, codes = _FindingReader(model.variables[position], masks), spellings[position], []
            try:
                for observation in observations:
                    name = names[0] if len(names) == 1 else _spelling_in(observation, names, model)
                    codes.append(reader.code_of(observation.get(name)))
            except Problem as problem:
                raise blank.at(len(codes), problem) from None
            findings[:, column] = codes
            deadline.check()
    return Readings(Series(variables, findings, masks=np.array(masks, np.bool_)), first_slice)


def _spelling_in(observation: dict[str, Any], names: list[str], model: TemporalNetwork) -> str:
    model.index.refuse_repeats(given := [name for name in names if name in observation], "one observation")
    return (given or names)[0]


class _FindingReader:
    """Parses each distinct value once."""

    def __init__(self, variable: Variable, masks: bytearray) -> None:
        self._domain, self._masks = Labels(variable), masks
        # The type keeps true apart from 1.
        self._by_value: dict[tuple[type, Any], int] = {(type(None), None): NONE}
        self._by_states: dict[frozenset[int], int] = {}

    def code_of(self, value: Any) -> int:
        """As in `Series.findings`."""
        try:
            return self._by_value[type(value), value]
        except KeyError:
            return self._by_value.setdefault((type(value), value), self._parsed(value))
        except TypeError:
            return self._parsed(value)

    def _parsed(self, value: Any) -> int:
        variable = self._domain.variable
        parsed = map(self._domain.parse, alternatives(variable.name, value))
        states, count = frozenset(state for state in parsed if state is not None), len(variable.states)
        if len(states) == 1 or not 0 < len(states) < count:
            return min(states) if len(states) == 1 else NONE
        if states not in self._by_states:
            self._by_states[states] = count + len(self._masks)
            self._masks.extend([state in states for state in range(count)])
        return self._by_states[states]


def read_series_table(
    content: Any,
    format_name: str,
    options: TableOptions,
    model: TemporalNetwork,
    sequence: str | None,
    others: Sequence[str] = (),
) -> Table:
    """The rows under the model's names. `others` are more columns that it may have."""
    if sequence is not None and model.index.find(sequence) is not None:
        raise InvalidRequest(
            f"{quoted(sequence)} is one of the model's variables, so it cannot also tell series apart. Name "
            "another column in 'sequence'."
        )
    columns = list(model.index.names)
    for name in filter(None, [sequence, *others]):
        columns += [name] if NameIndex(columns).find(name) is None else []
    # A row with nothing in it, not even the name of its series, is in none.
    options = replace(options, keeps_gaps=sequence is None)
    table = read_rows(
        content, format_name, options, columns, model.variables, unread=columns[len(model.variables) :]
    )
    if sequence is None:
        return table
    if sequence not in table.columns:
        raise InvalidRequest(f"'sequence' names {quoted(sequence)}, but the rows have no such column.")
    if format_name in TABLE_FORMATS:
        table = without_totals(table, sequence, options.totals)
    # A slip in typing a series' name would cut it in two, so names are matched as states are.
    names = assign_states(table, sequence, case=options.case)
    if len(names.states) == len(table.distinct(sequence)[0]):
        return table
    column = Column(Dictionary.of_texts(["", *names.states]), names.codes.astype(np.int32) + 1)
    return replace(table, columns={**table.columns, sequence: column})


def from_table(
    model: TemporalNetwork, table: Table, sequence: str | None, first_slice: int, deadline: Deadline
) -> Readings:
    labels, rows, starts = list[str](), np.arange(table.height), np.zeros(1, np.int64)
    if sequence is not None:
        labels, codes = table.distinct(sequence)
        if codes.min() < 0:
            raise InvalidRequest(
                f"In {table.place(int(codes.argmin()))}, {quoted(sequence)} is empty. Name each row's "
                "series there."
            )
        rows, lengths = np.argsort(codes, kind="stable"), np.bincount(codes)
        starts = np.cumsum(lengths) - lengths
    variables = sorted(model.index.exact[name] for name in table.names if name in model.index.exact)
    findings = np.empty((table.height, len(variables)), np.int32)
    readings = Readings(Series(variables, findings, starts), first_slice, table, rows, labels)
    for column, variable in enumerate(model.variables[position] for position in variables):
        states, faults = read_states(table, variable.name, Labels(variable), deadline)
        for row, fault in faults.items():
            assert isinstance(fault, Problem)
            raise readings.at(int((rows == row).argmax()), fault)
        findings[:, column] = states[rows]
    return readings
