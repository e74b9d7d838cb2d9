"""Which state each value in a column stands for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from beliefd.data.kernels import Codes, code_type
from beliefd.data.table import Table
from beliefd.errors import AmbiguousInput
from beliefd.model.names import listed, quoted
from beliefd.model.spellings import NUMBER
from beliefd.model.variable import loosely, state_key


@dataclass(frozen=True)
class Assigned:
    """The known states then the new ones, and each row's position among them, or -1."""

    states: tuple[str, ...]
    codes: Codes


def assign_states(
    table: Table,
    name: str,
    known: Sequence[str] = (),
    *,
    case: str | None,
    declared: bool = False,
) -> Assigned:
    """A new state keeps its first spelling."""
    if (column := table.columns[name]).states is known:
        return Assigned(known, column.codes - 1)
    values, codes = column.distinct
    if not known and _are_different_numbers(values):
        return Assigned(tuple(values), codes)
    states = list(known)
    positions = {state: position for position, state in enumerate(states)}
    if new := [value for value in values if value not in positions]:
        by_key = {state_key(state, case): positions[state] for state in reversed(states)}
        by_folding: dict[str, list[str]] = {}
        for state in states:
            by_folding.setdefault(loosely(state), []).append(state)
        for value in new:
            key, alike = state_key(value, case), by_folding.setdefault(loosely(value), [])
            if key in by_key and not (case == "fold" and len(alike) > 1):
                positions[value] = by_key[key]
            elif not alike or case == "keep":
                positions[value] = by_key[key] = len(states)
                states.append(value)
                alike.append(value)
            elif declared and len(alike) == 1:
                positions[value] = positions[alike[0]]
            else:
                raise _nearly_the_same(table, name, value, alike)
    lookup = [positions[value] for value in values]
    if lookup != list(range(len(values))):
        codes = np.array([*lookup, -1], dtype=code_type(len(states))).take(codes)
    return Assigned(tuple(states), codes)


def _are_different_numbers(values: list[str]) -> bool:
    """No two of those can be spellings of one state."""
    return all(map(NUMBER.fullmatch, values)) and len(set(map(float, values))) == len(values)


def _nearly_the_same(table: Table, name: str, value: str, alike: list[str]) -> AmbiguousInput:
    place = table.place(table.columns[name].first_row(value) or 0)
    how = "letter case" if value.casefold() == alike[0].casefold() else "how it is typed"
    return AmbiguousInput(
        f"In {place}, {quoted(name)} holds {quoted(value)}, which differs from {listed(alike)} only in "
        f"{how}. Set case=fold if they are one state, or case=keep if they differ, or declare the states.",
        variable=name,
        values=[*alike, value],
        remedies=[{"case": "fold"}, {"case": "keep"}],
    )
