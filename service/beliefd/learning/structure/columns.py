"""A table's columns as a network's variables, after the checks that a classifier's columns get."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from beliefd.budget import Deadline
from beliefd.data.doubts import Doubts, declaring
from beliefd.data.states import assign_states
from beliefd.data.structure_options import StructureOptions
from beliefd.data.table import Table
from beliefd.data.threads import map_on_threads
from beliefd.data.weights import are_counts, repeated_rows
from beliefd.errors import AmbiguousInput, TooLarge
from beliefd.learning.column_types import (
    MIN_SURE_IDS,
    are_row_numbers,
    check_inferred_numbers,
    check_inferred_states,
    inferred_type,
    looks_like_ids,
)
from beliefd.learning.plain_numbers import read_numbers
from beliefd.learning.structure.bins import bin_codes, binned, usual_bin_count
from beliefd.model.classifier_attributes import CategoricalAttribute
from beliefd.model.domains import Labels
from beliefd.model.names import listed, quoted
from beliefd.model.probabilities import Floats
from beliefd.model.range_names import scale_in_names
from beliefd.model.spellings import as_number
from beliefd.model.variable import Variable
from beliefd.queries.table_cases import read_states

MAX_STATES = 10_000


@dataclass(frozen=True)
class Coded:
    """A variable, and its state in each row, or -1."""

    variable: Variable
    codes: np.ndarray


class ColumnReader:
    """No row has the weight 0. Checks go on past a fault, which `doubts` notes, to find the others."""

    def __init__(
        self,
        table: Table,
        options: StructureOptions,
        doubts: Doubts,
        earlier: Sequence[Variable],
        deadline: Deadline,
    ) -> None:
        self._table, self._options, self._doubts = table, options, doubts
        # Appends may give a range by its name or by a number in it. Only its variable can read both.
        self.kept = {
            each.name: coded
            for each in earlier
            if each.is_measured and each.name in table.columns and each.name not in options.ignore
            if not (each.declares_numbers and each.name in options.categorical)
            if (coded := _numbers_and_names(table, each, deadline))
        }
        # Fractions are no evidence that a value recurs, so rows that have them count once each.
        self._counts = table.weights if table.weights is not None and are_counts(table.weights) else None
        self._types = declared_types(options)
        self._guessed: list[CategoricalAttribute] = []
        self.warnings: list[str] = []

    def read(self, names: list[str]) -> list[Coded]:
        table, labelled, measured, empty = self._table, {}, {}, []
        fresh = [name for name in names if name not in self.kept]
        types = map_on_threads(self._type, fresh, table.height * len(fresh))
        for name, found in zip(fresh, types, strict=True):
            with self._doubts.noted():
                if found == "text":
                    raise _free_text(name)
                if found == "numeric" and not np.isnan(numbers := self._numbers(name)).all():
                    measured[name] = numbers
                elif found != "numeric" and (coded := self._labelled(name)).variable.states:
                    labelled[name] = coded
                else:
                    empty.append(name)
        self.warnings += check_inferred_states(
            self._guessed, table, self._doubts, 1.0, appending=False, takes_text=False
        )
        self._doubts.refuse_any()
        for name, coded in labelled.items():
            if len(coded.variable.states) > MAX_STATES:
                raise TooLarge(
                    f"{quoted(name)} has {len(coded.variable.states):,} different values; the limit is "
                    f"{MAX_STATES:,} states. Set ignore={name}."
                )
        if empty:
            self.warnings.append(f"No row has a value for {listed(empty)}, so the network goes without.")
        if self.kept:
            self.warnings.append(
                f"The states of {listed(list(self.kept))} stay, since rows have both names and numbers."
            )
        columns = self.kept | labelled | cut_into_bins(measured, table.weights, self._options)
        for name in measured:
            asked, bounds = self._options.bins_of(name), columns[name].variable.intervals or ()
            if not isinstance(asked, int | None) and 1 < len(asked) < len(bounds):
                self.warnings.append(f"{quoted(name)} has numbers past its bounds, so open bins were added.")
        return [columns[name] for name in names if name in columns]

    def _type(self, name: str) -> str:
        column = self._table.columns[name]
        if name in self._types:
            return self._types[name]
        return inferred_type(column, None if self._counts is None else int(self._counts @ ~column.missing))

    def _numbers(self, name: str) -> Floats:
        numbers = read_numbers(self._table, name)
        if name not in self._types and not np.isnan(numbers).all():
            cases = numbers[repeated_rows(self._counts)]
            if name == self._table.names[0] and len(cases) >= MIN_SURE_IDS and are_row_numbers(cases):
                raise looks_like_ids(name, "numeric")
            self.warnings += check_inferred_numbers(name, cases)
        return numbers

    def _labelled(self, name: str) -> Coded:
        table, case, declared = self._table, self._options.case, tuple(self._options.states.get(name, ()))
        try:
            assigned = assign_states(table, name, declared, case=case, declared=bool(declared))
        except AmbiguousInput as problem:
            self._doubts.add(problem)
            assigned = assign_states(table, name, declared, case="keep")
        values = assigned.states
        tallies = np.bincount(assigned.codes + np.intp(1), self._counts, len(values) + 1)[None, 1:]
        attribute = CategoricalAttribute(name, values, tallies.astype(np.int64), bool(declared))
        if name not in self._types and attribute.states:
            self._guessed.append(attribute)
        states = attribute.states if declared else _in_order(attribute.states)
        positions = {state: position for position, state in enumerate(states)}
        lookup = np.array(
            [*(positions.get(value, -1) for value in values), -1],
            np.int16 if len(values) <= MAX_STATES else np.int32,
        )
        return Coded(Variable(name, states, case_matters=case == "keep"), lookup.take(assigned.codes))


def declared_types(options: StructureOptions) -> dict[str, str]:
    numeric = chain(options.numeric, () if isinstance(options.bins, int) else options.bins)
    categorical = dict.fromkeys([*options.states, *options.categorical], "categorical")
    return categorical | dict.fromkeys(numeric, "numeric")


def cut_into_bins(
    columns: Mapping[str, Floats], weights: np.ndarray | None, options: StructureOptions
) -> dict[str, Coded]:
    cases = repeated_rows(weights) if columns else slice(None)

    def cut(name: str) -> Coded:
        numbers = columns[name]
        is_given = ~np.isnan(numbers)
        rows = is_given.sum() if weights is None else weights @ is_given
        variable = binned(name, numbers[cases], options.bins_of(name) or usual_bin_count(rows))
        return Coded(variable, bin_codes(variable, numbers).astype(np.int16))

    return dict(zip(columns, map_on_threads(cut, columns, sum(map(len, columns.values()))), strict=True))


def _numbers_and_names(table: Table, variable: Variable, deadline: Deadline) -> Coded | None:
    """If the column has both, and the variable a state for each."""
    numbers, words = table.numbers(variable.name)
    if not len(words) or np.isin(numbers[~np.isnan(numbers)], list(variable.by_number)).all():
        return None
    states, faults = read_states(table, variable.name, Labels(variable), deadline)
    return None if faults else Coded(variable, states)


def _in_order(states: tuple[str, ...]) -> tuple[str, ...]:
    """Whatever the order of the rows: numbers and ranges rising, and then words by the alphabet."""
    if states and (scale := scale_in_names(states)):
        return tuple(state for _, state in sorted(zip(scale.ranges, states, strict=True)))

    def key(state: str) -> tuple[bool, float, str, str]:
        number = as_number(state)
        return number is None, number or 0.0, state.casefold(), state

    return tuple(sorted(states, key=key))


def _free_text(name: str) -> AmbiguousInput:
    return AmbiguousInput(
        f"{quoted(name)} has different words in most rows, so it looks like ids or free text. Set "
        f"ignore={name} to store it without learning from it, or categorical={name} if its "
        "values are labels.",
        variable=name,
        remedies=declaring(name, "ignore", "categorical"),
    )
