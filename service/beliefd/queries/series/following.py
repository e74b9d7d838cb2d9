"""filter, smooth and most-probable-sequence, each on one series or on a table of many."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from beliefd.budget import Budget, BytesPer, Deadline
from beliefd.engine.kernels.structures import NONE
from beliefd.engine.series.slicing import SlicedModel
from beliefd.engine.series.solver import Followed, SeriesSolver
from beliefd.errors import ImpossibleEvidence, InvalidRequest, Problem, TooLarge
from beliefd.model.names import MAX_LISTED, quoted
from beliefd.model.probabilities import Floats
from beliefd.model.temporal import LAST
from beliefd.queries.answers import Fields
from beliefd.queries.series.clashes import explain_clash
from beliefd.queries.series.decisions import OpenDecisions
from beliefd.queries.series.readings import Readings
from beliefd.queries.series.state import State


@dataclass(frozen=True)
class SeriesContext:
    sliced: SlicedModel
    digest: str
    budget: Budget
    deadline: Deadline


class SeriesQuery(ABC):
    """After `solve`, `values` has a row for each slice, with NaN for each target that it says nothing of."""

    # Whether it gives a state for each target, and not a distribution.
    maximises = False
    TOTALS: tuple[str, ...] = ("log_evidence_probability",)
    values: Floats
    _followed: Followed

    def __init__(self, context: SeriesContext, request: Fields, readings: Readings, state: State) -> None:
        self.context, self.sliced, self.start = context, context.sliced, state
        self.ahead: int = request.get("ahead", 0)
        self.readings = readings = replace(readings, series=replace(readings.series, past=state.message))
        readings.check_times(self.sliced.model)
        names, index = request.get("targets"), self.sliced.model.index
        self._are_named = names is not None or self.maximises
        asked = self._default_targets() if names is None else map(index.position, names)
        self.targets = list(dict.fromkeys(asked))
        self.labels = [(index.names[at], index.variables[at].states) for at in self.targets]
        self.widths = [1 if self.maximises else len(states) for _, states in self.labels]
        # Where each target's numbers start in a row of `values`.
        self.columns = list(accumulate(self.widths, initial=0))[:-1]
        predicted, most = self.ahead * len(readings.series.starts), context.budget.limits.answer_rows
        if predicted > most:
            raise TooLarge(
                f"The answer would predict {predicted:,} slices; the limit is {most:,}. Lower 'ahead'."
            )
        slice_bytes = BytesPer.SLICE_FINDING * len(readings.series.variables)
        context.budget.check_memory((len(readings.series) + predicted) * slice_bytes)
        self.series = readings.series.with_gaps_after(self.ahead)

    def solve(self) -> None:
        context, series = self.context, self.series
        if not len(series):
            self._followed = Followed(np.empty(0), np.empty((0, sum(self.widths))))
            self.values = self._followed.answers
            return
        if self._open is not None:
            self._check_open_decisions(self._open)
        self._followed = self._follow(SeriesSolver(self.sliced, series, context.budget, context.deadline))
        self.values = self._followed.answers
        for target, column, width in zip(self.targets, self.columns, self.widths, strict=True):
            if (is_told := self._is_told(target)) is not True:
                self.values[~is_told, column : column + width] = np.nan
        for own, row in self.failures.items():
            self.values[self._first_unanswered(own, row) : series.ends[own] + 1] = np.nan

    @cached_property
    def log_evidences(self) -> Floats:
        """Of each slice, given those before it. A prediction's is 0."""
        logs = self._followed.log_evidences
        logs = logs if self._open is None else logs + self._open.log_choices()
        if self.ahead:
            logs[self.series.last_rows(self.ahead)] = 0
        return logs

    @cached_property
    def failures(self) -> dict[int, int]:
        """By series, its first impossible row."""
        [rows] = (self._followed.log_evidences == -np.inf).nonzero()
        if not len(rows):
            return {}
        owners, firsts = np.unique(self.series.starts.searchsorted(rows, "right") - 1, return_index=True)
        return dict(zip(owners.tolist(), rows[firsts].tolist(), strict=True))

    def rows_of(self, own: int) -> slice:
        return slice(self.series.starts[own], self.series.ends[own] + 1)

    def log_evidence(self, own: int, end: int | None = None) -> float:
        """Of a series, up to some row, with the slices that it carries on from."""
        rows = self.rows_of(own)
        logs = self.log_evidences[rows.start : rows.stop if end is None else end]
        return min(self.start.log_evidence + float(logs.sum()), 0.0)

    def totals(self, own: int) -> dict[str, float]:
        """What is said of a whole series that is possible."""
        return dict.fromkeys(self.TOTALS, self.log_evidence(own))

    def problems(self) -> Iterator[tuple[int, Problem]]:
        """Each impossible series, with why. To find that takes many runs, so only the first few have it."""
        context = self.context
        for count, (own, row) in enumerate(self.failures.items()):
            row -= own * self.ahead
            if count < MAX_LISTED:
                yield own, explain_clash(self.sliced, self.readings, row, context.budget, context.deadline)
            else:
                problem = ImpossibleEvidence("The findings so far have probability 0.")
                yield own, self.readings.at(row, problem)

    @abstractmethod
    def _follow(self, solver: SeriesSolver) -> Followed: ...

    def _default_targets(self) -> list[int]:
        return list(range(len(self.sliced.times)))

    def _first_unanswered(self, own: int, _failure: int) -> int:
        return int(self.series.starts[own])

    @cached_property
    def _open(self) -> OpenDecisions | None:
        if not (self.sliced.decisions and len(self.series)):
            return None
        return OpenDecisions(self.sliced, self.series, self.start.open_decisions)

    def _is_present(self, variable: int) -> bool | np.ndarray:
        return self.sliced.is_present(variable, self.series.is_opening, self.series.is_end)

    def _is_told(self, target: int) -> bool | np.ndarray:
        is_present = self._is_present(target)
        return is_present if self._open is None else is_present & (self._open.followed_by(target) == NONE)

    def _check_open_decisions(self, open_decisions: OpenDecisions) -> None:
        open_decisions.check_findings(self.readings, self.ahead)
        for target in self.targets if self._are_named else ():
            for row in np.flatnonzero(self._is_present(target) & ~self._is_told(target))[:1].tolist():
                number = self.start.slices + row - self.series.starts[self.series.owner_of(row)]
                name = self.sliced.model.index.names[target]
                raise open_decisions.refusal(f"In slice {number}, {quoted(name)}", target, row)


class Filter(SeriesQuery):
    """Each slice given those up to it, and then some predictions."""

    def __init__(self, context: SeriesContext, request: Fields, readings: Readings, state: State) -> None:
        super().__init__(context, request, readings, state)
        series = readings.series
        is_last = [self.sliced.times[each] == LAST for each in series.variables]
        # A finding on a `last` variable says that its series is over.
        self._has_ended = np.zeros(len(series.starts), np.bool_)
        if any(is_last):
            self._has_ended = (series.findings[series.ends][:, is_last] != NONE).any(axis=1)
        if self.ahead and self._has_ended.any():
            raise InvalidRequest(
                "A finding on a 'last' variable ends its series, so there is nothing 'ahead'."
            )

    def state_of(self, own: int) -> str | None:
        """After the series' last possible reading."""
        start, end = self.series.starts[own], self.failures.get(own, self.series.ends[own] + 1 - self.ahead)
        if self._has_ended[own] and own not in self.failures:
            return None
        state = self.start
        if end > start:
            carried = () if self._open is None else self._open.carried_from(end - 1)
            slices, message = int(state.slices + end - start), self._followed.messages[own]
            state = State(slices, self.log_evidence(own, end), message, carried)
        return state.written(self.context.digest)

    def problems(self) -> Iterator[tuple[int, Problem]]:
        for own, problem in super().problems():
            detail = (
                f"{problem.detail} Correct it, or send that slice empty, and carry on from the 'state' "
                "before it."
            )
            yield own, type(problem)(detail, **problem.extra, state=self.state_of(own))

    def _follow(self, solver: SeriesSolver) -> Followed:
        return solver.filter(self.targets, self.ahead)

    def _default_targets(self) -> list[int]:
        """No slice is known to be the last."""
        return [position for position, time in enumerate(self.sliced.times) if time != LAST]

    def _first_unanswered(self, _own: int, failure: int) -> int:
        return failure


class Smooth(SeriesQuery):
    """Each slice given all of them."""

    def _follow(self, solver: SeriesSolver) -> Followed:
        return solver.smooth(self.targets)


class BestSequence(SeriesQuery):
    """The most probable states of all variables in all slices together: the Viterbi path."""

    maximises = True
    TOTALS = ("log_probability", "log_joint_probability", "log_evidence_probability")
    _log_bests = np.empty(0)

    def totals(self, own: int) -> dict[str, float]:
        rows, log_evidence = self.rows_of(own), self.log_evidence(own)
        log_share = min(float((self._log_bests[rows] - self._followed.log_evidences[rows]).sum()), 0.0)
        return dict(zip(self.TOTALS, (log_share, log_share + log_evidence, log_evidence), strict=True))

    def _follow(self, solver: SeriesSolver) -> Followed:
        self._log_bests, states, _ = solver.smooth(self.targets, maximises=True)
        return Followed(solver.filter(()).log_evidences, states)
