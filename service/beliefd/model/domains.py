"""What a value means for each of a model's columns. JSON, tables and tensors all read evidence here.

Each domain's `parse` gives None for a missing value, and raises a Problem for one that it cannot hold.
"""

from dataclasses import dataclass
from sys import float_info
from typing import Any

from beliefd.errors import AmbiguousInput, InvalidRequest, UnknownState
from beliefd.model.names import MAX_LISTED, folded, listed, quoted
from beliefd.model.scale import OUTSIDE, SHARED, written
from beliefd.model.spellings import MISSING_AMONG_NUMBERS, MISSING_MARK, as_number, readings
from beliefd.model.variable import Value, Variable

TRUTHS = {"true": True, "false": False}


class UnseenValue(Exception):
    """No refusal: the value is left out, and this is the warning."""


@dataclass(frozen=True)
class Labels:
    """A classifier's attribute `is_open`: it meets new values all the time, and can answer without them."""

    variable: Variable
    is_open: bool = False

    def parse(self, value: Any) -> int | None:
        variable = self.variable
        if isinstance(scalar(variable.name, value), str) and value in variable.state_index.exact:
            return variable.state_index.exact[value]
        if variable.is_measured and _is_number(value):
            number = Reals(variable.name).parse(value)
            assert number is not None
            return self.state_at(number, value)
        state = variable.find_state(value)
        if state is None and isinstance(value, str):
            if _is_blank(value) or (_is_gap(value) and self._is_numeric()):
                return None
            state = self._respelled(value.strip())
        if state is not None:
            return state
        if self.is_open:
            raise UnseenValue(
                f"{quoted(variable.name)} has no state {quoted(value)}, so that value was left out."
            )
        raise variable.unknown_state(value)

    def state(self, value: Any) -> int:
        """Where a missing value will not do."""
        if (state := self.parse(value)) is None:
            raise self.variable.unknown_state(value)
        return state

    def state_at(self, number: float, spelling: Value) -> int:
        """The state that holds a number, or else the one that it names. For a variable that `is_measured`."""
        variable, scale = self.variable, self.variable.scale
        assert scale is not None
        state, named = scale.state_at(number), variable.state_index.exact.get(str(spelling))
        named = variable.by_number.get(number) if named is None else named
        if state >= 0 and named in (None, state):
            return state
        if state == OUTSIDE:
            if named is None:
                raise self._outside(number)
            return named
        if state == SHARED:
            names = [
                name
                for name, each in zip(variable.states, scale.ranges, strict=True)
                if each[:2] == (number, number)
            ]
            fault = f"is the value of each of {listed(names)}. Name the state."
        else:
            assert named is not None
            names = [variable.states[named], variable.states[state]]
            fault = (
                f"is the name of a state, but as a number it falls in the state {quoted(names[1])}. "
                "Name the one that you mean in a JSON string, or in quotes in a proposition."
            )
        raise AmbiguousInput(
            f"For {quoted(variable.name)}, {written(number)} {fault}",
            variable=variable.name,
            values=names[:MAX_LISTED],
        )

    def _outside(self, number: float) -> UnseenValue | UnknownState:
        name, scale = self.variable.name, self.variable.scale
        assert scale is not None
        fault = f"{quoted(name)} has no state for {written(number)}. Its states cover {scale.coverage}"
        if self.is_open:
            return UnseenValue(f"{fault}, so that value was left out.")
        return UnknownState(f"{fault}.", variable=name, near_matches=[], range=scale.extent)

    def _is_numeric(self) -> bool:
        return self.variable.is_measured or None not in map(as_number, self.variable.states)

    def _respelled(self, text: str) -> int | None:
        """A table has only text, in which a boolean is a word and a number has its writer's marks."""
        if (truth := TRUTHS.get(text.lower())) is not None:
            return self.variable.truth_state(truth)
        if "," in text and (state := self.variable.find_state(text.replace(",", "."))) is not None:
            if len(found := readings(text)) > 1 and self.variable.find_state(found[0]) is not None:
                raise _two_readings(self.variable.name, text, found)
            return state
        # The digits of a plain one may matter, as in 007 or version 1.10.
        is_plain = not text.strip("+-.0123456789eE")
        return None if is_plain or len(found := readings(text)) != 1 else self.variable.find_state(found[0])


@dataclass(frozen=True)
class Reals:
    name: str

    def parse(self, value: Any) -> float | None:
        if isinstance(value, str):
            if _is_blank(value) or _is_gap(value):
                return None
            if len(found := readings(value.strip())) > 1:
                raise _two_readings(self.name, value, found)
            if found:
                return found[0]
        elif isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= float_info.max:
            return float(value)
        raise not_a_number(self.name, value)


@dataclass(frozen=True)
class FreeText:
    name: str

    def parse(self, value: Any) -> str | None:
        if not isinstance(value, str | int | float):
            raise InvalidRequest(f"{quoted(self.name)} takes one text.", variable=self.name)
        return None if _is_blank(text := str(value).strip()) else text


@dataclass(frozen=True)
class Ignored:
    """A column that is not learned from may hold anything."""

    name: str


Domain = Labels | Reals | FreeText | Ignored


def scalar(name: str, value: Any) -> Value:
    if not isinstance(value, str | int | float):
        found = "null" if value is None else "a list" if isinstance(value, list) else "an object"
        hint = " Weights on its states go in likelihood." if isinstance(value, dict) else ""
        raise InvalidRequest(f"The value for {quoted(name)} must name a state, but is {found}.{hint}")
    return value


def alternatives(name: str, value: Any) -> list[Value]:
    """A list means any one of its values."""
    if value == []:
        raise InvalidRequest(f"The list of states for {quoted(name)} is empty. Use null for unobserved.")
    return [scalar(name, each) for each in (value if isinstance(value, list) else [value])]


def not_a_number(name: str, value: Any) -> InvalidRequest:
    return InvalidRequest(f"{quoted(name)} is numeric, but {quoted(value)} is not a number.", variable=name)


def _two_readings(name: str, text: str, found: list[float]) -> AmbiguousInput:
    return AmbiguousInput(
        f"{quoted(name)} is given as {quoted(text)}, which could be {found[0]:.15g} or {found[1]:.15g}. "
        "Write it with a decimal point and no other mark.",
        variable=name,
    )


def _is_number(value: Value) -> bool:
    if isinstance(value, str):
        return bool(readings(value.strip()))
    return not isinstance(value, bool) and abs(value) <= float_info.max


def _is_blank(text: str) -> bool:
    return text.strip() in ("", MISSING_MARK)


def _is_gap(text: str) -> bool:
    return folded(text) in MISSING_AMONG_NUMBERS
