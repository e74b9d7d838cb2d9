"""The probability of an event."""

import math

import numpy as np

from beliefd.engine.conditions import Cases, Conditions
from beliefd.engine.solver import SolvedCases
from beliefd.model.probabilities import Floats
from beliefd.queries.answers import Answer, AnswerColumn, Fields, finite_or_none
from beliefd.queries.atomic_events import most_entries, show_working
from beliefd.queries.conditions import ParsedConditions
from beliefd.queries.context import QueryContext
from beliefd.queries.events import read_event
from beliefd.queries.methods import Inferred
from beliefd.queries.query import Query


class Probability(Query):
    def __init__(self, context: QueryContext, request: Fields) -> None:
        super().__init__(context, request)
        self.event = read_event(context, request["event"])

    @property
    def entries_in_steps(self) -> int:
        return most_entries(self.context.solver)

    def infer(self, conditions: Conditions) -> Inferred:
        return self.method.event(conditions, self.event)

    def infer_together(self, cases: Cases) -> SolvedCases:
        solver = self.context.solver
        below = solver.marginals_of_cases(cases, ())
        above = solver.marginals_of_cases(cases.requiring(self.event), ())
        with np.errstate(invalid="ignore"):
            logs = np.minimum(above.log_evidence - below.log_evidence, 0.0)
        below.log_evidence[list(above.refusals)] = np.nan  # alone, a case has other ways to an answer
        return below._replace(values=logs[:, None])

    def describe(self, inferred: Inferred, parsed: ParsedConditions) -> Answer:
        [log] = inferred.values
        answer = parsed.annotate({"probability": math.exp(log), "log_probability": finite_or_none(log)})
        if inferred.standard_errors is not None:
            answer["standard_error"] = inferred.standard_errors[0]
        answer.update(inferred.report)
        return answer

    def steps(self, inferred: Inferred, parsed: ParsedConditions) -> Answer:
        return show_working(
            self.context.solver, parsed, self.event, inferred.log_evidence, inferred.values[0]
        )

    def columns(self, values: Floats) -> list[AnswerColumn]:
        return [("probability", np.exp(values[:, 0]))]
