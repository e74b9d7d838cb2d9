"""The shape of the queries that can be asked of one case or of a batch."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np

from beliefd.engine.batching import once_each, repeat_often
from beliefd.engine.conditions import Cases, Conditions
from beliefd.engine.rebasing import EXTREME, rebased
from beliefd.engine.solver import Positions, SolvedCases
from beliefd.engine.strategy import following_best_strategy
from beliefd.errors import OutOfTime, Problem
from beliefd.model.probabilities import Floats
from beliefd.queries.answers import Answer, AnswerColumn, Fields
from beliefd.queries.conditions import ParsedConditions
from beliefd.queries.context import QueryContext
from beliefd.queries.methods import Inferred, method_for


class Query(ABC):
    """What is asked, read once, apart from the conditions under which it is asked."""

    # The variable whose own evidence is passed over, if any.
    unseen = -1
    # How many numbers answer one case.
    width = 1
    # Whether open decisions follow the best strategy, as they do unless the query is about that.
    follows_strategy = True
    # Whether a batch's answers tell the probability of the evidence, and not just whether it is 0.
    needs_evidence = True

    def __init__(self, context: QueryContext, request: Fields) -> None:
        self.context, self.request = context, request
        self.method = method_for(context, request)

    @property
    def can_share_work(self) -> bool:
        """Whether a batch's cases can be solved together, and then only described."""
        return not self.request.get("steps")

    @property
    def about(self) -> Positions | None:
        """The only variables that an answer tells of, if those are known."""
        return None

    @property
    def entries_in_steps(self) -> int:
        """At most about how many names and numbers one case's steps hold."""
        return self.width

    def answer(self, parsed: ParsedConditions) -> Answer:
        parsed = parsed.with_strategy(self.context, self.about) if self.follows_strategy else parsed
        inferred = self.infer(parsed.conditions)
        parsed.warnings += inferred.warnings
        answer = self.describe(inferred, parsed)
        if self.request.get("steps"):
            answer["steps"] = self.steps(inferred, parsed)
        return answer

    def solve(self, cases: Cases) -> SolvedCases:
        if self.context.compiled.decisions:
            return self.each_alone(cases)
        return once_each(self._solve_together, cases) if repeat_often(cases) else self._solve_together(cases)

    def each_alone(self, cases: Cases) -> SolvedCases:
        """Each case has a strategy of its own, but cases that are alike have the same."""
        return once_each(self._solve_alone, cases)

    def _solve_together(self, cases: Cases) -> SolvedCases:
        solved = self.infer_together(cases)
        logs = solved.log_evidence
        unsettled = np.flatnonzero(np.isnan(logs) | ((logs < -EXTREME) & (logs > -np.inf))).tolist()
        self._solve_rows(cases, [row for row in unsettled if row not in solved.refusals], solved)
        return solved

    def _solve_alone(self, cases: Cases) -> SolvedCases:
        solved = SolvedCases(np.full(len(cases), np.nan), np.empty((len(cases), self.width)), {})
        self._solve_rows(cases, range(len(cases)), solved)
        return solved

    def _solve_rows(self, cases: Cases, rows: Iterable[int], solved: SolvedCases) -> None:
        solver = self.context.solver
        for row in rows:
            try:
                conditions, log_scale = rebased(solver, cases.case(row, solver.compiled.state_counts))
                if self.follows_strategy:
                    conditions = following_best_strategy(solver, conditions, self.about)
                inferred = self.infer(conditions)
                solved.log_evidence[row] = inferred.log_evidence + log_scale
                solved.values[row] = inferred.values
            except OutOfTime:
                raise
            except Problem as problem:
                solved.refusals[row] = problem
            solver.deadline.check()

    @abstractmethod
    def infer(self, conditions: Conditions) -> Inferred:
        """One case. Impossible conditions raise."""

    @abstractmethod
    def infer_together(self, cases: Cases) -> SolvedCases:
        """Exactly. A log evidence of NaN marks a case to be inferred alone."""

    @abstractmethod
    def describe(self, inferred: Inferred, parsed: ParsedConditions) -> Answer: ...

    @abstractmethod
    def steps(self, inferred: Inferred, parsed: ParsedConditions) -> Answer: ...

    @abstractmethod
    def columns(self, values: Floats) -> list[AnswerColumn]:
        """Each case's values as the columns of a table. A row of NaN is a case with no answer."""


class AboutMarginals(Query):
    """A query whose values are the distributions of its targets."""

    targets: Positions

    @property
    def about(self) -> Positions | None:
        return None if self.request.get("steps") else self.targets

    def infer(self, conditions: Conditions) -> Inferred:
        return self.method.marginals(conditions, self.targets)

    def infer_together(self, cases: Cases) -> SolvedCases:
        return self.context.solver.marginals_of_cases(cases, self.targets, self.needs_evidence)
