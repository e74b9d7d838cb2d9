"""A table's rows as cases. Values are parsed once for each distinct one, never once for a cell."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from beliefd.budget import BytesPer, Deadline
from beliefd.data.table import Table
from beliefd.engine.conditions import Cases
from beliefd.engine.kernels.structures import NONE
from beliefd.errors import Problem
from beliefd.model.classifier_attributes import NumericAttribute
from beliefd.model.domains import FreeText, Labels, Reals, UnseenValue, not_a_number
from beliefd.model.probabilities import Floats
from beliefd.model.spellings import DOUBTFUL_NUMBER, MISSING_MARK, readings
from beliefd.model.variable import Variable, VariableIndex
from beliefd.queries.conditions import ParsedConditions, class_position, given_two_values
from beliefd.queries.conflicts import ConflictFinder
from beliefd.queries.query import Query


class Cells(Protocol):
    """What is read of a Table, and of the tensors that stand for one."""

    @property
    def height(self) -> int: ...

    def distinct(self, name: str) -> tuple[Sequence[Any], np.ndarray]:
        """The values, and each row's position among them, or -1."""

    def numbers(self, name: str) -> tuple[Floats, np.ndarray]:
        """The column as numbers, NaN where there is none, and the rows that hold something else."""


@dataclass
class SolvedTable:
    """`values` has a row for each of the table's, all NaN where there is a problem."""

    values: Floats = field(default_factory=lambda: np.empty(0))
    problems: dict[int, Problem] = field(default_factory=dict)
    warnings: dict[int, list[str]] = field(default_factory=dict)


def solve_table(query: Query, shared: ParsedConditions, table: Cells, names: list[str]) -> SolvedTable:
    """Takes the named columns as evidence."""
    context, compiled, solved = query.context, query.context.compiled, SolvedTable()
    row_bytes = BytesPer.BATCH_CELL * (1 + query.width)
    row_bytes += BytesPer.BATCH_FINDING * (len(names) + len(shared.conditions.observed))
    if compiled.measurements:
        row_bytes += BytesPer.BATCH_LIKELIHOOD * compiled.state_counts[class_position(compiled)]
    with context.reserve(table.height, row_bytes):
        cases = _CaseReader(query, shared, table, solved).read(names)
        log_evidence, solved.values, refusals = query.solve(cases)
    solved.problems = refusals | solved.problems
    conflicts = ConflictFinder(context.solver)
    for row in np.flatnonzero(log_evidence == -np.inf).tolist():
        if row not in solved.problems:
            solved.problems[row] = conflicts.problem(cases.case(row, compiled.state_counts))
    solved.values[list(solved.problems)] = np.nan
    return solved


def with_question_mark_states(table: Table, index: VariableIndex) -> Table:
    """In a user's cases, `?` names the state of a variable that has one, as it does in evidence."""
    marked = {place for place, variable in enumerate(index.variables) if MISSING_MARK in variable.states}
    return table.with_question_marks([name for name in table.names if marked and index.find(name) in marked])


def read_states(
    table: Cells, name: str, domain: Labels, deadline: Deadline
) -> tuple[np.ndarray, dict[int, Problem | UnseenValue]]:
    """A column's states, NONE where there is none, and by row what is wrong with its other values."""
    values, codes = table.distinct(name)
    may_hold_numbers = len(values) and _may_hold_numbers(table, values, domain.variable)
    # The last state answers the code -1 of an empty cell.
    named = [None] if may_hold_numbers else list(map(domain.variable.state_index.exact.get, values))
    if None not in named:
        return np.array([*named, NONE], np.int32).take(codes), {}
    states = np.full(len(values) + 1, NONE, np.int32)
    faults: dict[int, Problem | UnseenValue] = {}
    numbers: dict[int, float] = {}
    unread: Iterable[int] = range(len(values))
    if may_hold_numbers:
        numbers, unread = _place_numbers(table, name, domain.variable, states)
    elif isinstance(table, Table) and domain.variable.by_number:
        values = _with_plain_marks(table, name, domain.variable)
    for code in unread:
        value = values[code]
        try:
            state = domain.state_at(numbers[code], value) if code in numbers else domain.parse(value)
            states[code] = NONE if state is None else state
        except (Problem, UnseenValue) as fault:
            faults[code] = fault.with_traceback(None)
            deadline.check()
    rows = np.flatnonzero(np.isin(codes, list(faults))).tolist() if faults else []
    return states.take(codes), {row: faults[codes[row]] for row in rows}


def _with_plain_marks(table: Table, name: str, variable: Variable) -> list[str]:
    """The distinct values, with each like 1,000 spelled as its column shows: 1000, or else 1.000."""
    values, codes = table.distinct(name)
    plain = list(values)
    doubtful = [
        code
        for code, value in enumerate(plain)
        if value not in variable.state_index.exact and DOUBTFUL_NUMBER.fullmatch(value)
    ]
    if doubtful:
        numbers = np.empty(len(plain) + 1)
        numbers[codes] = table.numbers(name)[0]
        for code in doubtful:
            plain[code] = f"{numbers[code]:.0f}" if abs(numbers[code]) >= 1000 else f"{numbers[code]:.3f}"
    return plain


def _may_hold_numbers(table: Cells, values: Sequence[Any], variable: Variable) -> bool:
    """A file does not tell text from numbers, so its cell may be one even where it is a state's name."""
    if isinstance(table, Table) and variable.declares_numbers and any(map(readings, variable.states)):
        return True
    return not all(map(variable.state_index.exact.__contains__, values)) and variable.is_measured


def _place_numbers(
    table: Cells, name: str, variable: Variable, states: np.ndarray
) -> tuple[dict[int, float], list[int]]:
    """Fills in `states` for all the plain cases at once. Gives the other codes' numbers, and those codes."""
    assert variable.scale is not None
    numbers = np.full(len(states), np.nan)
    # A whole column can show which mark is the decimal one, where one value could not.
    numbers[table.distinct(name)[1]] = table.numbers(name)[0]
    found = variable.scale.states_at(numbers)
    names = [number for state in variable.states for number in readings(state)]
    is_placed = (found >= 0) & ~np.isin(numbers, names)
    states[is_placed] = found[is_placed]
    unread = np.flatnonzero(~is_placed[:-1]).tolist()
    if not isinstance(table, Table):  # a tensor's values are read one by one as JSON's are
        return {}, unread
    return {code: float(numbers[code]) for code in unread if not np.isnan(numbers[code])}, unread


class _CaseReader:
    def __init__(self, query: Query, shared: ParsedConditions, table: Cells, solved: SolvedTable) -> None:
        self._query, self._shared, self._table, self._solved = query, shared, table, solved
        self._compiled = query.context.compiled

    def read(self, names: list[str]) -> Cases:
        compiled = self._compiled
        compiled.index.refuse_repeats(names, "the columns")
        by_column = {compiled.index.column(name): name for name in names}
        by_column.pop(self._query.unseen, None)
        observed: list[int] = []
        states = np.empty(
            (self._table.height, sum(at < len(compiled.variables) for at in by_column)), np.int32
        )
        log_weights: dict[int, Floats] = {}
        for column, name in by_column.items():
            match domain := compiled.domains[column]:
                case Labels():
                    states[:, len(observed)] = self._states(domain, name)
                    observed.append(column)
                case Reals() | FreeText():
                    target, logs = class_position(compiled), self._log_likelihoods(domain, name)
                    log_weights[target] = log_weights.get(target, 0.0) + (
                        logs - logs.max(axis=1, keepdims=True)
                    )
        return Cases(self._shared.conditions, observed, states, log_weights)

    def _states(self, domain: Labels, name: str) -> np.ndarray:
        states, faults = read_states(self._table, name, domain, self._query.context.deadline)
        for row, fault in faults.items():
            if isinstance(fault, UnseenValue):
                self._solved.warnings.setdefault(row, []).append(str(fault))
            else:
                self._solved.problems.setdefault(row, fault)
        return states

    def _log_likelihoods(self, domain: Reals | FreeText, name: str) -> Floats:
        attribute, table = self._compiled.measurements[domain.name], self._table
        if isinstance(attribute, NumericAttribute):
            # A whole column can show which mark is the decimal one, where one value could not.
            values, bad_rows = table.numbers(name)
            if len(bad_rows):
                cells, codes = table.distinct(name)
                for row in bad_rows.tolist():
                    self._solved.problems.setdefault(row, not_a_number(domain.name, cells[codes[row]]))
            logs, is_given = attribute.log_likelihoods(values), ~np.isnan(values)
        else:
            cells, codes = table.distinct(name)
            texts = np.array([*map(domain.parse, cells), None], object)
            logs, values = attribute.log_likelihoods(texts.tolist())[codes], texts[codes]
            is_given = values.astype(bool)
        if domain.name not in self._shared.measured:
            return logs
        clash = given_two_values(domain.name)
        for row in np.flatnonzero(is_given & (values != self._shared.measured[domain.name][0])).tolist():
            self._solved.problems.setdefault(row, clash)
        return np.zeros_like(logs)
