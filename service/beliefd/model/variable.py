"""Discrete variables, and how a user's value picks one of their states."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from functools import cached_property
from typing import Any, Final

from beliefd.errors import InvalidModel, InvalidRequest, TooLarge, UnknownState, UnknownVariable
from beliefd.limits import Limits
from beliefd.model.names import NameIndex, first_repeat, folded, listed, quoted, unique_positions
from beliefd.model.range_names import scale_in_names
from beliefd.model.scale import Scale
from beliefd.model.spellings import as_number

DEFAULT_STATES = ("true", "false")
ROLES = ("target", "observation")
# The optional fields of a variable that its description shows.
DESCRIBED = ("title", "description", "position", "intervals", "values", "role", "cost")
# The pairs of states, on then off, that gates and booleans know.
SWITCHES = (("true", "false"), ("yes", "no"), ("present", "absent"), ("on", "off"), ("1", "0"), ("t", "f"))
# These mean true and false even beside other states. Among letters or counts, `t` and `1` do not.
PLAIN_SWITCHES = SWITCHES[:2]
WHOLE_NUMBER = re.compile(r"([+-]?[0-9]+)\.0+")

# So many digits are written just to pin a float down, as in 0.10000000000000001.
DIGITS_OF_A_FLOAT = 17

Value = str | bool | int | float


class LongNumber(float):
    """A JSON number with more digits than a float keeps. As a name, it is those digits."""

    __slots__ = ("_digits",)

    def __init__(self, text: str) -> None:
        self._digits = text.lower()

    def __repr__(self) -> str:
        return self._digits

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LongNumber) and self._digits == other._digits

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._digits)


NUMBER_TYPES = {int, float, LongNumber}


def _only_round_alike(number: float, text: str) -> bool:
    """Whether these, which are the same float, are different numbers. Long ids can be."""
    first, second = (Decimal(each, Context(traps=[])) for each in (str(number), text))
    digits = max(len(first.as_tuple().digits), len(second.as_tuple().digits))
    return first != second and (digits > DIGITS_OF_A_FLOAT or not 0 < abs(number) < 2**53)


def state_key(value: str, case: str | None = None) -> str:
    """Values with one key are one state: TRUE and true, or 2 and the 2.0 that a data frame makes of it."""
    if value.endswith(".0") and as_number(value[:-2]) is not None:
        return value[:-2]
    if case == "fold":
        return loosely(value)
    return value.lower() if value.lower() in ("true", "false") else unicodedata.normalize("NFC", value)


def loosely(value: str) -> str:
    """Without the differences that are usually slips: letter case and width, spacing, a final full stop."""
    if whole := WHOLE_NUMBER.fullmatch(value):
        return whole[1]
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split()).removesuffix(".")


# mypy keeps these fields constant, and those of `Node` and `CPT`: a frozen class is far slower to make.
@dataclass(unsafe_hash=True)
class Variable:
    name: Final[str]
    states: Final[tuple[str, ...]] = DEFAULT_STATES
    title: Final[str | None] = None
    description: Final[str | None] = None
    position: Final[tuple[float, float] | None] = None
    # Set where `Aa` and `aa` are different things, so that neither stands for `AA`.
    case_matters: Final[bool] = False
    # The numbers that it declares: the bounds of its states, None for an open end, or a number for each.
    intervals: Final[tuple[float | None, ...] | None] = None
    values: Final[tuple[float, ...] | None] = None
    # For diagnosis: one of ROLES, and what it costs to observe.
    role: Final[str | None] = None
    cost: Final[float | None] = None

    @cached_property
    def state_index(self) -> NameIndex:
        return NameIndex(self.states, case_matters=self.case_matters)

    @property
    def declares_numbers(self) -> bool:
        return self.intervals is not None or self.values is not None

    @cached_property
    def scale(self) -> Scale | None:
        """Its numbers: those that it declares, or else those in its states' names."""
        if self.intervals is not None:
            return Scale.of_intervals(self.intervals)
        return scale_in_names(self.states) if self.values is None else Scale.of_values(self.values)

    @cached_property
    def is_measured(self) -> bool:
        """Whether a number finds its state on the scale. Where each state is named by one, names will do."""
        return self.scale is not None and (self.declares_numbers or None in map(as_number, self.states))

    @cached_property
    def by_number(self) -> dict[float, int | None]:
        """The states whose names are numbers. None where several are the same one."""
        positions = unique_positions(map(as_number, self.states))
        return {number: position for number, position in positions.items() if number is not None}

    @cached_property
    def _by_key(self) -> dict[str, int | None]:
        return unique_positions(map(self._key, self.states))

    def _key(self, text: str) -> str:
        """What training would make one state of, a query finds as one."""
        return state_key(text, "keep" if self.case_matters else "fold")

    def describe(self, parents: Sequence[str]) -> dict[str, Any]:
        given = {key: value for key in DESCRIBED if (value := getattr(self, key)) is not None}
        return {"name": self.name, "states": self.states, "parents": parents, **given, **self.named_numbers()}

    def named_numbers(self) -> dict[str, Any]:
        """For a description: the numbers that were read from the states' names, if any."""
        scale = None if self.declares_numbers else scale_in_names(self.states)
        return {} if scale is None else scale.description

    def on_state(self) -> int | None:
        """If its states are one of SWITCHES, in either order."""
        states = tuple(map(folded, self.states)) if len(self.states) == 2 else ()
        return 0 if states in SWITCHES else 1 if states[::-1] in SWITCHES else None

    def truth_state(self, truth: bool) -> int | None:
        """The one state that means true (or false), if there is one."""
        if (on := self.on_state()) is not None:
            return on if truth else 1 - on
        for word in (pair[not truth] for pair in PLAIN_SWITCHES):
            matches = [position for position, state in enumerate(self.states) if folded(state) == word]
            if matches:
                return matches[0] if len(matches) == 1 else None
        return None

    def find_state(self, value: Value) -> int | None:
        """A number matches the state with that name, never a position."""
        if isinstance(value, bool):
            return self.truth_state(value)
        position = self.state_index.find(str(value))
        if position is not None:
            return position
        if not isinstance(value, str):
            position = self.by_number.get(float(value))
            return None if position is None or _only_round_alike(value, self.states[position]) else position
        # Spreadsheets and data frames write 2 as 2.0 or 2.00. Other digits may matter, as in version 1.10.
        text = value.strip()
        whole, _, fraction = text.partition(".")
        if as_number(text) is not None and not fraction.strip("0"):
            position = self.state_index.find(whole if fraction else whole + ".0")
        return self._by_key.get(self._key(text)) if position is None else position

    def state(self, value: Value) -> int:
        position = self.find_state(value)
        if position is None:
            raise self.unknown_state(value)
        return position

    def unknown_state(self, value: Value) -> UnknownState:
        shown = str(value).lower() if isinstance(value, bool) else str(value)
        near = self.state_index.near(shown)
        hint = f" Did you mean {listed(near)}?" if near else ""
        return UnknownState(
            f"{quoted(self.name)} has no state {quoted(shown)}.{hint} Its states are {listed(self.states)}.",
            variable=self.name,
            near_matches=near,
        )


class VariableIndex(NameIndex):
    """A model's variables, found by name. `others` gives the type of each column that has no states."""

    def __init__(
        self,
        variables: Sequence[Variable],
        others: Mapping[str, str] | None = None,
        utilities: Sequence[str] = (),
    ) -> None:
        self.variables, self._utilities = variables, utilities
        self.others = others or {}
        super().__init__([variable.name for variable in variables] + list(self.others))

    def position(self, name: str) -> int:
        position = self.exact[name] if name in self.exact else self.column(name)
        if position >= len(self.variables):
            raise InvalidRequest(
                f"{quoted(name)} has the type {self.others[self.names[position]]}, so it has no states to "
                "ask about or to set. It can only be given a value, in evidence.",
                variable=self.names[position],
            )
        return position

    def refuse_repeats(self, names: Iterable[str], place: str) -> None:
        """Two spellings of one variable are that variable twice."""
        spellings: dict[int, str] = {}
        for name in names:
            if (first := spellings.setdefault(position := self.column(name), name)) != name:
                raise InvalidRequest(
                    f"{quoted(self.names[position])} is given twice in {place}, as {quoted(first)} and "
                    f"{quoted(name)}. Keep one.",
                    variable=self.names[position],
                )

    def column(self, name: str) -> int:
        """A place in `names`: a variable's position, or past them for one of the others."""
        position = self.find(name)
        if position is None:
            near = self.near(name)
            hint = f"Did you mean {listed(near)}?" if near else f"It has {listed(self.names)}."
            if (stem := name.rpartition("[")[0]) and f"{stem}[0]" in self.exact:
                hint += " Slices count from 0, and 'slices' says how many there are."
            if name in self._utilities:
                hint = "That is a utility, which has no states and is nothing's parent."
            raise UnknownVariable(f"The model has no variable {quoted(name)}. {hint}", near_matches=near)
        return position


def check_variable_count(count: int, limits: Limits) -> None:
    if count > limits.variables:
        raise TooLarge(f"The model has {count:,} variables; the limit is {limits.variables:,}.")


def check_variables(variables: Sequence[Variable], limits: Limits) -> None:
    if not variables:
        raise InvalidModel("The model has no variables.")
    check_variable_count(len(variables), limits)
    names = [variable.name for variable in variables]
    if len(set(names)) < len(names):
        repeat = first_repeat(names)
        raise InvalidModel(f"Two variables are named {quoted(repeat)}. Rename one.", variable=repeat)
    if not all(stripped := list(map(str.strip, names))):
        raise InvalidModel(f"Variable {stripped.index('') + 1} has no name.")
    good_states = set()
    for variable in variables:
        if variable.states not in good_states:
            _check_states(variable)
            good_states.add(variable.states)
        if variable.position is not None and not all(map(math.isfinite, variable.position)):
            raise invalid_variable(variable, "has a position that is not a pair of finite numbers.")
        if variable.intervals is not None or variable.values is not None:
            _check_numbers(variable)
        if variable.cost is not None and not 0 <= variable.cost < math.inf:
            raise invalid_variable(variable, f"has the cost {variable.cost:g}; it must be 0 or more.")


def _check_numbers(variable: Variable) -> None:
    bounds, values, count = variable.intervals, variable.values, len(variable.states)
    if bounds is not None and values is not None:
        raise invalid_variable(variable, "has both intervals and values. Keep one.")
    if values is not None and (len(values) != count or not all(map(math.isfinite, values))):
        raise invalid_variable(variable, f"needs {count} finite values, one for each state.")
    if bounds is None:
        return
    if len(bounds) != count + 1:
        raise invalid_variable(
            variable, f"needs {count + 1} bounds for its intervals, one more than its states."
        )
    closed = [bound for bound in bounds if bound is not None]
    if None in bounds[1:-1] or not all(map(math.isfinite, closed)):
        raise invalid_variable(variable, "has a bound that is no finite number. Only an end may be open.")
    if closed not in (sorted(closed), sorted(closed, reverse=True)):
        raise invalid_variable(variable, "has intervals whose bounds are out of order.")


def _check_states(variable: Variable) -> None:
    states = variable.states
    if not states:
        raise invalid_variable(variable, "has no states.")
    if not all(map(str.strip, states)):
        raise invalid_variable(variable, "has a state with no name.")
    if len(set(states)) < len(states):
        raise invalid_variable(variable, f"lists the state {quoted(first_repeat(states))} twice.")


def invalid_variable(variable: Variable, fault: str) -> InvalidModel:
    return InvalidModel(f"Variable {quoted(variable.name)} {fault}", variable=variable.name)


def assignment_at(variables: Sequence[Variable], row: int) -> dict[str, str]:
    """The states in one row of a table over these variables, last variable fastest."""
    states = []
    for variable in reversed(variables):
        row, position = divmod(row, len(variable.states))
        states.append((variable.name, variable.states[position]))
    return dict(reversed(states))


def combinations(variables: Sequence[Variable]) -> int:
    count = 1
    for variable in variables:
        count *= len(variable.states)
    return count


def log10_combinations(variables: Sequence[Variable]) -> float:
    return math.fsum(math.log10(len(variable.states)) for variable in variables)
