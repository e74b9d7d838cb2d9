"""Expectation maximisation: count each case as the current tables expect it to have been, and repeat."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from beliefd.budget import Budget, Deadline
from beliefd.engine.batching import gradient_of_cases
from beliefd.engine.compile import compile_model
from beliefd.engine.conditions import Cases, Conditions
from beliefd.engine.encoding import encode_cases
from beliefd.engine.factor_solver import FactorSolver
from beliefd.engine.graph import table_in
from beliefd.engine.kernels.structures import Graph
from beliefd.errors import ImpossibleEvidence
from beliefd.jit import clock
from beliefd.learning.entries import Entries
from beliefd.learning.observations import Observations
from beliefd.model.names import listed
from beliefd.model.probabilities import Floats
from beliefd.queries.conflicts import ConflictFinder

# EM cannot move an entry off 0, so a start that the data contradicts is mixed with this much of uniform.
SOFTENING = 0.01
# Stop when fewer passes than this would fit in the time left.
SPARE_PASSES = 3
SPARE_SECONDS = 0.1
# A model may come with a smaller entry, by which the derivative would overflow.
SMALLEST_WITH_A_DERIVATIVE = 1e-290


@dataclass
class EMRun:
    """From one start, with the objective after each step."""

    values: Floats
    objective: list[float] = field(default_factory=list)
    log_likelihood: float = 0.0
    converged: bool = False


class Reached(Protocol):
    """What the data can speak about, by the variables whose tables are learned."""

    def unreached_rows(self, variable: int, /) -> np.ndarray: ...

    def needs_random_start(self, variable: int, /) -> bool: ...


class Passes(ABC):
    """Over the data. The network is compiled once, and each pass swaps in other numbers.

    `tied` has, for each learned table, the variables of the graph that hold it.
    """

    def __init__(
        self,
        entries: Entries,
        graph: Graph,
        tied: Sequence[Sequence[int]],
        deadline: Deadline,
        seconds: float = np.inf,
    ) -> None:
        self._until = clock() + seconds
        self.entries, self.deadline, self._graph = entries, deadline, graph
        every_place, own = np.arange(len(graph.values)), entries.by_table(np.arange(len(entries.current)))
        # Each learned place among the graph's values, and the entry that goes there.
        self._places = np.concatenate(
            [table_in(graph, each, every_place) for some in tied for each in some], axis=None
        )
        self._entries_there = np.concatenate(
            [table for table, some in zip(own, tied, strict=True) for _ in some]
        )
        self._seconds_for_a_pass = 0.0

    def under(self, values: Floats) -> tuple[Floats, Floats]:
        """Each case's log probability, and each entry's expected count: itself times the derivative by it."""
        started, laid_out = clock(), self._graph.values.copy()
        values = np.where(values > 0, np.maximum(values, SMALLEST_WITH_A_DERIVATIVE), 0.0)
        laid_out[self._places] = values[self._entries_there]
        log_evidences, gradient = self._gradient(laid_out)
        self._seconds_for_a_pass = clock() - started
        by_entry = np.bincount(self._entries_there, gradient[self._places])
        return log_evidences, np.where(values > 0, by_entry, 0.0) * values

    def has_time_for(self, passes: int) -> bool:
        left = min(self.deadline.seconds_left - SPARE_SECONDS, self._until - clock())
        return passes * self._seconds_for_a_pass <= left

    @abstractmethod
    def log_likelihood(self, log_evidences: Floats) -> float:
        """Impossible data is refused."""

    @abstractmethod
    def _gradient(self, laid_out: Floats) -> tuple[Floats, Floats]:
        """The log evidences, and the derivative of their sum by each of the graph's values."""


class Expectation(Passes):
    """Over cases that are independent of each other."""

    def __init__(
        self,
        entries: Entries,
        observations: Observations,
        budget: Budget,
        deadline: Deadline,
        seconds: float = np.inf,
    ) -> None:
        self._observations = observations
        compiled = compile_model(entries.network_with(entries.uniform))
        assert compiled.graph is not None
        self._solver = FactorSolver(compiled, budget, deadline, compiled.graph)
        self._cases = Cases(Conditions(), observations.variables, observations.states)
        self._encoded = encode_cases(compiled.graph, self._cases)
        super().__init__(entries, compiled.graph, [[each] for each in entries.learned], deadline, seconds)

    def _gradient(self, laid_out: Floats) -> tuple[Floats, Floats]:
        encoded = self._encoded._replace(graph=self._graph._replace(values=laid_out))
        return gradient_of_cases(self._solver, encoded, self._observations.copies)

    def log_likelihood(self, log_evidences: Floats) -> float:
        if (impossible := np.flatnonzero(log_evidences == -np.inf)).size:
            raise self._contradiction(int(impossible[self._observations.lines[impossible].argmin()]))
        return float(log_evidences @ self._observations.copies)

    def _contradiction(self, case: int) -> ImpossibleEvidence:
        """Only what is not learned can rule a case out, so it does so under uniform tables too."""
        conditions = self._cases.case(case, self._solver.compiled.state_counts)
        problem = ConflictFinder(self._solver).problem(conditions)
        fault = "a formula, gate or deterministic variable. Correct or remove that row."
        if not self.entries.uniform.all():
            fault = (
                "a zero in an edited table, or a formula or gate. Edit that, correct or remove the row, or "
                "retrain with 'relearn' or 'drop'."
            )
        return ImpossibleEvidence(
            f"In {self._observations.place(case)}, the values of {listed(problem.extra['conflict'])} "
            f"contradict {fault}",
            **problem.extra,
        )


def best_run(
    expectation: Passes, reach: Reached, starts: int, seed: int, max_steps: int, min_gain: float
) -> tuple[EMRun, int]:
    """And how many were made. A run stops only between whole steps, each better than the last."""
    entries, random = expectation.entries, np.random.default_rng(seed)
    is_held = entries.of_rows(np.concatenate([reach.unreached_rows(each) for each in entries.learned]))
    is_drawn = entries.of_tables([reach.needs_random_start(each) for each in entries.learned])
    is_drawn &= ~is_held & ~entries.is_edited
    best, made = None, 0
    while best is None or (made < starts and is_drawn.any() and expectation.has_time_for(SPARE_PASSES + 2)):
        drawn = entries.rows_scaled(random.gamma(4.0, size=len(is_drawn)))
        run = _run(expectation, np.where(is_drawn, drawn, entries.current), is_held, max_steps, min_gain)
        best = run if best is None or run.objective[-1] > best.objective[-1] else best
        made += 1
    return best, made


def _run(expectation: Passes, start: Floats, is_held: np.ndarray, max_steps: int, min_gain: float) -> EMRun:
    entries, run = expectation.entries, EMRun(start)
    log_evidences, counts = expectation.under(start)
    softened = (1 - SOFTENING) * start + SOFTENING * entries.uniform
    if log_evidences.min() == -np.inf:
        log_evidences, counts = expectation.under(np.where(is_held, start, softened))
    if log_evidences.min() == -np.inf:
        # A zero among the held numbers rules a case out, so the data does speak about them.
        is_held, counts = np.zeros_like(is_held), expectation.under(softened)[1]
    while True:
        run.values = entries.maximised(np.where(is_held, 0.0, counts))
        log_evidences, counts = expectation.under(run.values)
        run.log_likelihood = expectation.log_likelihood(log_evidences)
        run.objective.append(run.log_likelihood + entries.log_prior(run.values))
        run.converged = len(run.objective) > 1 and bool(run.objective[-1] - run.objective[-2] <= min_gain)
        is_spent = len(run.objective) == max_steps or not expectation.has_time_for(SPARE_PASSES)
        if run.converged or is_spent:
            return run
