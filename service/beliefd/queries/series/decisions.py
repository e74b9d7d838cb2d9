"""Decisions along a series. One that a slice gives has been made; any other is open.

A series has no horizon over which to solve for the best strategy. So nothing is said of whatever follows an
open decision, in its own slice or a later one. All else is the same whatever is chosen.
"""

import math
from functools import cache

import numpy as np

from beliefd.engine.kernels.structures import NONE
from beliefd.engine.series.slicing import LATER, OPENING, Series, SlicedModel, number_rows
from beliefd.errors import InvalidRequest
from beliefd.model.names import quoted
from beliefd.model.probabilities import Floats
from beliefd.model.temporal import STATIC
from beliefd.queries.series.readings import Readings


class OpenDecisions:
    """`carried` has, for each linked variable, an open decision of earlier slices that it follows."""

    def __init__(self, sliced: SlicedModel, series: Series, carried: tuple[int, ...]) -> None:
        self._sliced, self._series = sliced, series
        columns = dict(zip(series.variables, series.findings.T, strict=True))
        self._is_made = np.zeros((len(sliced.decisions), len(series)), np.bool_)
        for is_made, decision in zip(self._is_made, sliced.decisions, strict=True):
            if (column := columns.get(decision)) is not None:
                is_made[:] = (column != NONE) & (column < sliced.state_counts[decision])
        kinds, rows = number_rows([self._series.is_opening, *self._is_made], len(series))
        # For each variable, an open decision that it follows, or NONE. Slices share a few such lists.
        found: dict[tuple[int, ...], int] = {}
        start = dict(zip(sliced.linked, carried, strict=False))
        listed = [tuple(start.get(variable, NONE) for variable in range(len(sliced.times)))]

        @cache
        def after(before: int, kind: int) -> int:
            if (followed := self._in_slice(rows[kind], listed[before])) not in found:
                found[followed] = len(listed)
                listed.append(followed)
            return found[followed]

        number = 0
        self._numbers = np.array([number := after(number, kind) for kind in kinds.tolist()], np.int32)
        self._listed = np.array(listed, np.int32)

    def followed_by(self, variable: int) -> np.ndarray:
        """In each slice, an open decision that the variable follows or is, or NONE."""
        return self._listed[self._numbers, variable]

    def check_findings(self, readings: Readings, ahead: int) -> None:
        """Here each series of the readings has that many predictions after it."""
        for variable, column in zip(self._series.variables, self._series.findings.T, strict=True):
            for row in np.flatnonzero((column != NONE) & (self.followed_by(variable) != NONE))[:1].tolist():
                subject = f"The finding on {quoted(self._sliced.model.index.names[variable])}"
                own_row = row - ahead * self._series.owner_of(row)
                raise readings.at(own_row, self.refusal(subject, variable, row))

    def refusal(self, subject: str, variable: int, row: int) -> InvalidRequest:
        names = self._sliced.model.index.names
        decision = names[self.followed_by(variable)[row]]
        return InvalidRequest(
            f"{subject} depends on the decision {quoted(decision)}, which is left open in that slice or an "
            "earlier one. Give one choice in each slice where it is made, or ask decide.",
            variable=names[variable],
            decision=decision,
        )

    def carried_from(self, row: int) -> tuple[int, ...]:
        return tuple(self._listed[self._numbers[row], self._sliced.linked].tolist())

    def log_choices(self) -> Floats:
        """The engine gives a decision's choices even odds. For each slice, this takes those back out."""
        logs = np.zeros(len(self._series))
        for decision, is_made in zip(self._sliced.decisions, self._is_made, strict=True):
            counts = is_made & self._series.is_opening if self._sliced.times[decision] == STATIC else is_made
            logs += math.log(self._sliced.state_counts[decision]) * counts
        return logs

    def _in_slice(self, row: int, before: tuple[int, ...]) -> tuple[int, ...]:
        sliced, is_opening = self._sliced, self._series.is_opening[row]
        places = sliced.places[OPENING if is_opening else LATER].tolist()
        carried = [(at, before[each]) for at, each in zip(sliced.earlier, sliced.linked, strict=True)]
        waiting = [] if is_opening else carried
        for decision, is_made in zip(sliced.decisions, self._is_made[:, row], strict=True):
            if not is_made and places[decision] not in (NONE, *sliced.earlier):
                waiting.append((places[decision], decision))
        follows: dict[int, int] = {}
        while waiting:
            variable, decision = waiting.pop()
            if decision != NONE and variable not in follows:
                follows[variable] = decision
                waiting += [(child, decision) for child in sliced.children[variable]]
        return tuple([follows.get(place, NONE) for place in places])
