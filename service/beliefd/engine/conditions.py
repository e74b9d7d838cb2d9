"""What a query takes as known, with names already turned into positions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from beliefd.engine.kernels.structures import NONE
from beliefd.model.probabilities import Floats
from beliefd.model.proposition import Mask, OneOf, Proposition, conjuncts


@dataclass(frozen=True, eq=False)
class Policy:
    """A choice for each combination of the observations, last fastest; NONE where that cannot occur."""

    decision: int
    observations: tuple[int, ...]
    choices: np.ndarray


@dataclass(slots=True)
class Conditions:
    """All of these hold together. Findings that contradict each other simply leave no weight."""

    observed: dict[int, int] = field(default_factory=dict)
    log_weights: dict[int, Floats] = field(default_factory=dict)
    required: tuple[Proposition, ...] = ()
    # Cut off from their parents by an intervention; the state they were set to is in `observed`.
    intervened: tuple[int, ...] = ()
    policies: tuple[Policy, ...] = ()

    @property
    def size(self) -> int:
        """How many numbers state the findings."""
        return len(self.observed) + sum(map(len, self.log_weights.values()))

    @property
    def changes_graph(self) -> bool:
        return bool(self.required or self.intervened or self.policies)

    def copy(self) -> "Conditions":
        return Conditions(
            self.observed.copy(), self.log_weights.copy(), self.required, self.intervened, self.policies
        )

    def observe(self, variable: int, state: int, state_count: int) -> None:
        if self.observed.setdefault(variable, state) != state:
            self.weigh(variable, np.full(state_count, -np.inf))

    def weigh(self, variable: int, log_weights: Floats) -> None:
        self.log_weights[variable] = self.log_weights.get(variable, 0.0) + log_weights

    def restrict(self, variable: int, allowed: Mask) -> None:
        states = allowed.nonzero()[0]
        if len(states) == 1:
            self.observe(variable, int(states[0]), len(allowed))
        elif len(states) < len(allowed):
            self.weigh(variable, np.where(allowed, 0.0, -np.inf))

    def require(self, proposition: Proposition) -> None:
        """A plain test becomes a finding, which simplifies the network where a helper would complicate it."""
        parts = conjuncts(proposition)
        self.required += tuple(part for part in parts if not isinstance(part, OneOf))
        for part in parts:
            if isinstance(part, OneOf):
                self.restrict(part.variable, part.allowed)

    def requiring(self, proposition: Proposition) -> "Conditions":
        both = self.copy()
        both.require(proposition)
        return both

    def only(self, variables: Iterable[int], required: Iterable[Proposition]) -> "Conditions":
        """Some of the findings. Interventions and policies stay in force."""
        kept = list(variables)
        observed = {variable: self.observed[variable] for variable in kept if variable in self.observed}
        weights = {variable: self.log_weights[variable] for variable in kept if variable in self.log_weights}
        return Conditions(observed, weights, tuple(required), self.intervened, self.policies)


@dataclass(frozen=True, slots=True)
class Cases:
    """Many cases of one shape: the shared conditions, and each case's own findings, a row each."""

    shared: Conditions
    observed: Sequence[int]
    states: NDArray[np.int32]  # NONE where a case lacks that observation
    log_weights: dict[int, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.states)

    def requiring(self, proposition: Proposition) -> "Cases":
        return replace(self, shared=self.shared.requiring(proposition))

    def rows(self, which: slice | np.ndarray) -> "Cases":
        log_weights = {variable: logs[which] for variable, logs in self.log_weights.items()}
        return Cases(self.shared, self.observed, self.states[which], log_weights)

    def case(self, row: int, state_counts: Sequence[int]) -> Conditions:
        conditions = self.shared.copy()
        for variable, state in zip(self.observed, self.states[row].tolist(), strict=True):
            if state != NONE:
                conditions.observe(variable, state, state_counts[variable])
        for variable, log_weights in self.log_weights.items():
            conditions.weigh(variable, log_weights[row])
        return conditions


class Finding(NamedTuple):
    variable: int
    log_weights: Floats


def with_findings(base: Conditions, findings: Sequence[Finding]) -> Conditions:
    conditions = base.copy()
    for variable, log_weights in findings:
        allowed = log_weights > -np.inf
        if log_weights[allowed].any():
            conditions.weigh(variable, log_weights)
        else:
            conditions.restrict(variable, allowed)
    return conditions


def each_left_out(base: Conditions, findings: Sequence[Finding]) -> Iterator[Conditions]:
    """Halves the list at each level, so that each finding is added log n times, not n."""
    if len(findings) > 1:
        early, late = findings[: len(findings) // 2], findings[len(findings) // 2 :]
        yield from each_left_out(with_findings(base, late), early)
        yield from each_left_out(with_findings(base, early), late)
    elif findings:
        yield base


def grouped(cases: Sequence[Conditions]) -> Iterator[tuple[list[int], Cases]]:
    """The cases gathered by shape, each group with its members' places in the list."""
    groups: dict[tuple, list[int]] = {}
    for place, case in enumerate(cases):
        shape = (tuple(case.observed), tuple(case.log_weights), case.required, case.intervened)
        groups.setdefault(shape, []).append(place)
    for (observed, weighted, required, intervened), places in groups.items():
        states = np.array([tuple(cases[place].observed.values()) for place in places], np.int32)
        log_weights = {
            variable: np.array([cases[place].log_weights[variable] for place in places])
            for variable in weighted
        }
        yield (
            places,
            Cases(Conditions(required=required, intervened=intervened), observed, states, log_weights),
        )
