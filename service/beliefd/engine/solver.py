"""The few operations from which every query is built."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from beliefd.budget import Budget, Deadline
from beliefd.engine.compile import CompiledModel
from beliefd.engine.conditions import Cases, Conditions, Finding
from beliefd.errors import Problem
from beliefd.model.probabilities import Floats

Positions = Sequence[int] | np.ndarray
# The log evidence, and each target's distribution in turn.
Marginals = tuple[float, list[float]]


class SolvedCases(NamedTuple):
    log_evidence: Floats
    values: Floats  # a row for each case
    refusals: dict[int, Problem]  # by row


class Explanation(NamedTuple):
    states: list[int]
    log_weight: float


class Solver(ABC):
    """Exact inference on one model, within one request's budget and deadline.

    The evidence is the probability of the conditions, times their weights. Its log is -inf when they are
    impossible, and the rest of that answer is then meaningless.
    """

    def __init__(self, compiled: CompiledModel, budget: Budget, deadline: Deadline) -> None:
        self.compiled, self.budget, self.limits, self.deadline = compiled, budget, budget.limits, deadline

    def log_evidence(self, conditions: Conditions) -> float:
        return self.marginals(conditions, ())[0]

    def log_evidence_without_each(self, conditions: Conditions, findings: Sequence[Finding]) -> Floats:
        """With all of the findings but each one in turn. NaN where there is no quicker way than to ask."""
        return np.full(len(findings), np.nan)

    @abstractmethod
    def marginals(self, conditions: Conditions, targets: Positions) -> Marginals: ...

    @abstractmethod
    def marginals_of_cases(
        self, cases: Cases, targets: Positions, needs_evidence: bool = True
    ) -> SolvedCases:
        """Unless it `needs_evidence`, a log evidence may tell only whether the case is possible."""

    @abstractmethod
    def gradient(self, conditions: Conditions) -> tuple[float, Floats]:
        """The log evidence, and its derivative by each of the numbers that this solver works from."""

    @abstractmethod
    def log_joint(self, conditions: Conditions, variables: Sequence[int]) -> Floats:
        """The log evidence of the conditions with each assignment, flat, last variable fastest."""

    @abstractmethod
    def best(self, conditions: Conditions, variables: Sequence[int], count: int) -> list[Explanation]:
        """Up to `count` possible assignments with the most evidence, best first: MPE, or MAP."""

    @abstractmethod
    def draw(self, conditions: Conditions, count: int, random: np.random.Generator) -> np.ndarray:
        """Samples × variables, from the posterior. The conditions must be possible."""
