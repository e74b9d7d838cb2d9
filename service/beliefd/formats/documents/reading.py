"""What the readers of documents share: variables, and the names and numbers that are checked against them.

`place` names a part of the document at the start of a message.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, chain
from operator import mul
from typing import Any, TypeVar

import numpy as np
from marshmallow import Schema

from beliefd.errors import InvalidModel, InvalidRequest, Problem, UnknownState, UnknownVariable
from beliefd.formats.documents.schemas import STATE_IN_WORDS, VARIABLE_FIELDS
from beliefd.formats.reading import ModelOptions, remainder
from beliefd.limits import Limits
from beliefd.model.domains import Labels
from beliefd.model.names import first_repeat, listed, quoted
from beliefd.model.probabilities import Floats
from beliefd.model.variable import (
    NUMBER_TYPES,
    Variable,
    VariableIndex,
    check_variable_count,
    check_variables,
)
from beliefd.schemas import must_be, validated

Key = TypeVar("Key", bound=str)
# A JSON object.
Members = dict[str, Any]
# The most dimensions that a NumPy array can have.
MAX_DIMENSIONS = 64
UNKNOWN_NAMES = (UnknownState, UnknownVariable)


def load(schema: Schema, document: Members, limits: Limits) -> tuple[Members, list[Variable]]:
    """The document's fields, and its variables."""
    if isinstance(entries := document.get("variables"), list):
        check_variable_count(len(entries), limits)
    document = validated(schema, document, place="The document")
    variables = [variable_of(entry) for entry in document["variables"]]
    check_variables(variables, limits)
    return document, variables


def variable_of(entry: Members) -> Variable:
    return Variable(**{name: entry[name] for name in VARIABLE_FIELDS if entry.get(name) is not None})


def settings(document: Members, options: ModelOptions, *flags: str) -> dict[str, Any]:
    """The title, description and flags, each from the query string or else from the document."""
    found = {name: getattr(options, name) or document.get(name) for name in ("title", "description")}
    for name in flags:
        found[name] = bool(document.get(name) if getattr(options, name) is None else getattr(options, name))
    return found


def one_of(members: Members, keys: Sequence[Key], place: str) -> Key | None:
    present = [key for key in keys if members.get(key) is not None and members[key] is not False]
    if len(present) > 1:
        raise InvalidModel(f"{place} has {' and '.join(map(repr, present))}. Keep one.")
    return present[0] if present else None


def numbers(level: list[Any], place: str) -> Floats:
    """A list of numbers, or of such lists nested evenly, in its own shape."""
    shape = [len(level)]
    while (types := set(map(type, level))) == {list} and len(shape) < MAX_DIMENSIONS:
        if len(set(map(len, level))) > 1:
            row = next(row for row, entries in enumerate(level) if len(entries) != len(level[0]))
            raise InvalidModel(
                f"{place} has {len(level[0])} entries in row 1 but {len(level[row])} in row {row + 1}."
            )
        shape.append(len(level[0]))
        level = list(chain.from_iterable(level))
    if not types <= NUMBER_TYPES:
        entry = next(entry for entry, found in enumerate(level) if type(found) not in NUMBER_TYPES)
        raise InvalidRequest(f"{place}: entry {entry + 1} {must_be('a number', level[entry])}")
    return np.array(level, dtype=np.float64).reshape(shape)


def check_nesting(table: Floats, variables: Sequence[Variable], place: str) -> None:
    """Each level of lists must stand for whole variables, in order, or the table was meant otherwise."""
    sizes = [len(variable.states) for variable in variables]
    whole_variables = {1, *accumulate(sizes[:MAX_DIMENSIONS], mul), table.size}
    if not whole_variables.issuperset(accumulate(table.shape, mul)):
        raise InvalidModel(
            f"{place} is nested as {' × '.join(map(str, table.shape))}, which does not follow the states of "
            f"{listed([variable.name for variable in variables])}, last fastest."
        )


@contextmanager
def naming(place: str, faults: tuple[type[Problem], ...] = UNKNOWN_NAMES) -> Iterator[None]:
    """A name that a document uses but does not declare is a fault of the model, at that place."""
    try:
        yield
    except faults as problem:
        raise InvalidModel(f"{place}: {problem.detail}", **problem.extra) from None


def variables_named(names: list[str], index: VariableIndex, place: str) -> list[Variable]:
    try:
        found = [index.variables[index.exact[name]] for name in names]
    except KeyError:
        with naming(place):
            found = [index.variables[index.position(name)] for name in names]
    if len(found) > 1 and (repeat := first_repeat([variable.name for variable in found])) is not None:
        raise InvalidModel(f"{place} lists {quoted(repeat)} twice.")
    return found


def state_of(variable: Variable, value: Any, place: str) -> int:
    if not isinstance(value, str | int | float):
        raise InvalidRequest(
            f"{place}: the state of {quoted(variable.name)} {must_be(STATE_IN_WORDS, value)}"
        )
    if (position := variable.find_state(value)) is not None:
        return position
    with naming(place):
        raise variable.unknown_state(value)


def _labelled_state(variable: Variable, value: Any, place: str) -> int:
    """In a row's label, a number stands for the state that holds it, as it does in evidence."""
    if (
        isinstance(value, str | int | float)
        and value not in variable.state_index.exact
        and variable.is_measured
    ):
        with naming(place):
            return Labels(variable).state(value)
    return state_of(variable, value, place)


def by_state(value: Any, variable: Variable, place: str) -> dict[int, Any]:
    """An object whose keys are the variable's states, keyed by their positions."""
    if not isinstance(value, dict):
        raise InvalidRequest(f"{place} {must_be('an object', value)}")
    found = {state_of(variable, state, place): said for state, said in value.items()}
    if len(found) < len(value):
        raise InvalidModel(
            f"{place} names one state of {quoted(variable.name)} twice, in {listed(list(value))}."
        )
    return found


def numbers_by_state(value: Any, variable: Variable, place: str) -> dict[int, float]:
    said = by_state(value, variable, place)
    for chance in said.values():
        if type(chance) not in NUMBER_TYPES:
            raise InvalidRequest(f"{place}: a probability {must_be('a number', chance)}")
    return {state: float(chance) for state, chance in said.items()}


def with_remainder(given: dict[int, float], state_count: int) -> list[float]:
    """A whole row, from all of its entries or all but one."""
    rest = remainder(list(given.values())) if len(given) < state_count else 0.0
    return [given.get(state, rest) for state in range(state_count)]


class AssignmentReader:
    """Reads objects that give a state for each of some variables, as the rows of a document do."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self.index = VariableIndex(variables)
        # Rows repeat a few values over and over. The type keeps true apart from 1.
        self._known: dict[tuple[str, type, Any], int] = {}

    def states(self, assignment: Members, place: str) -> list[int]:
        """The position of each variable's state."""
        names, known = self.index.names, self._known
        if len(assignment) == len(names):
            try:
                return [known[name, type(assignment[name]), assignment[name]] for name in names]
            except (KeyError, TypeError):
                pass
        return self._checked(assignment, place)

    def _checked(self, assignment: Members, place: str) -> list[int]:
        index, found = self.index, {}
        for name, value in assignment.items():
            if (position := index.find(name)) is None:
                allowed = listed(index.names) or "nothing"
                raise InvalidModel(f"{place} names {quoted(name)}, where it can only name {allowed}.")
            if position in found:
                raise InvalidModel(f"{place} names {quoted(index.names[position])} twice.")
            found[position] = _labelled_state(index.variables[position], value, place)
            self._known[name, type(value), value] = found[position]
        if len(found) < len(index.names):
            missing = [name for position, name in enumerate(index.names) if position not in found]
            raise InvalidModel(f"{place} gives no state for {listed(missing)}.")
        return [found[position] for position in range(len(found))]
