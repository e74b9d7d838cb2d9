"""The probability of an event: the total with it over the total without."""

import math
from itertools import compress

import numpy as np

from service.engine.conditions import Cases, Conditions
from service.engine.solver import Solver
from service.errors import Problem
from service.model.probabilities import Floats
from service.model.proposition import AnyOf, OneOf, Proposition, holds, mentioned, negation
from service.queries.atomic_events import most_entries, show_working
from service.queries.conditions import Request, Stated
from service.queries.conflicts import require_possible
from service.queries.estimation import Estimator, wants_estimate
from service.queries.events import read_event
from service.queries.question import Answer, Column, Question
from service.queries.results import finite_or_none

# Subtracting from 1 keeps twelve digits of a probability above this.
SAFE_FROM_COMPLEMENT = 1e-3
# A marginal above this has all its digits; the engine may round a smaller one to 0.
SAFE_MARGINAL = 1e-100


def event_log_probability(solver: Solver, conditions: Conditions, event: Proposition) -> tuple[float, float]:
    """The log total of the conditions, and the log probability of the event given them."""
    targets = [event.variable] if isinstance(event, OneOf) else []
    log_total, *marginal = solver.marginals(conditions, targets)
    require_possible(solver, conditions, log_total)
    if isinstance(event, OneOf):
        if (share := sum(compress(marginal, event.allowed.tolist())) / sum(marginal)) > SAFE_MARGINAL:
            return log_total, min(math.log(share), 0.0)
    elif isinstance(event, AnyOf) and all(isinstance(term, OneOf) for term in event.terms):
        # "None of them" is plain evidence, which simplifies a network where a chain of "or" entangles it.
        share = -math.expm1(solver.log_total(conditions.requiring(negation(event))) - log_total)
        if share > SAFE_FROM_COMPLEMENT:
            return log_total, math.log(share)
    return log_total, min(solver.log_total(conditions.requiring(event)) - log_total, 0.0)


class Probability(Question):
    def __init__(self, solver: Solver, request: Request) -> None:
        super().__init__(solver, request)
        self.event = read_event(solver, request["event"])

    @property
    def entries_in_steps(self) -> int:
        return most_entries(self.solver)

    def answer(self, stated: Stated) -> Answer:
        if wants_estimate(self.request):
            return self._estimate(stated)
        log_total, log_probability = self.solve_one(stated.conditions)
        answer = self.describe([log_total, log_probability], stated)
        if self.request.get("steps"):
            answer["steps"] = show_working(self.solver, stated, self.event, log_total, log_probability)
        return answer

    def solve_one(self, conditions: Conditions) -> list[float]:
        return list(event_log_probability(self.solver, conditions, self.event))

    def solve_together(self, cases: Cases) -> tuple[Floats, dict[int, Problem]]:
        below, refusals = self.solver.marginals_of_cases(cases, ())
        above, refused_above = self.solver.marginals_of_cases(cases.requiring(self.event), ())
        with np.errstate(invalid="ignore"):
            numbers = np.hstack([below, np.minimum(above - below, 0.0)])
        numbers[list(refused_above), 0] = np.nan  # alone, a case has other ways to an answer
        return numbers, refusals

    def describe(self, numbers: list[float], stated: Stated) -> Answer:
        return stated.annotate(
            {"probability": math.exp(numbers[1]), "log_probability": finite_or_none(numbers[1])}
        )

    def columns(self, numbers: Floats) -> list[Column]:
        return [("probability", np.exp(numbers[:, 1]))]

    def _estimate(self, stated: Stated) -> Answer:
        variables = mentioned(self.event)
        estimator = Estimator(self.solver, self.request, stated.conditions, variables)
        columns = dict(zip(variables, estimator.samples.T, strict=True))
        truths = np.broadcast_to(holds(self.event, columns.__getitem__), len(estimator.samples))
        is_certain = stated.conditions.observed.keys() >= columns.keys()
        (_, share), (_, error) = estimator.shares(truths, 2, is_certain)
        answer = self.describe([estimator.log_total, math.log(share) if share else -math.inf], stated)
        return answer | {"standard_error": error} | estimator.report()
