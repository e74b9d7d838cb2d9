"""The most probable state of one variable, with the probability of each."""

import numpy as np

from beliefd.budget import Budget
from beliefd.data.table import Table
from beliefd.engine.compile import CompiledModel
from beliefd.errors import InvalidRequest, Problem
from beliefd.model.names import listed
from beliefd.model.probabilities import Floats
from beliefd.queries.answers import Answer, AnswerColumn, Fields
from beliefd.queries.class_scores import show_scores
from beliefd.queries.conditions import ParsedConditions
from beliefd.queries.context import QueryContext
from beliefd.queries.methods import Inferred
from beliefd.queries.query import AboutMarginals
from beliefd.queries.table_cases import solve_table

# Probabilities this close differ only by rounding, so they tie.
TIE = 1 - 1e-12


def read_target(compiled: CompiledModel, name: str | None) -> int:
    if name is not None:
        return compiled.index.position(name)
    if compiled.target is None:
        names = [variable.name for variable in compiled.variables]
        raise InvalidRequest(
            f"Only a classifier has a target of its own. Name one in 'target': {listed(names)}."
        )
    return compiled.target


def best_states(probabilities: Floats) -> np.ndarray:
    """For each row, the first state that ties for the largest probability."""
    return (probabilities >= TIE * probabilities.max(axis=1, keepdims=True)).argmax(axis=1)


def classify_table(
    compiled: CompiledModel, target: str | None, table: Table, budget: Budget
) -> tuple[Floats, dict[int, Problem]]:
    """Each row's probabilities, and the problems by row. Columns that name no variable are passed over."""
    query = Classify(QueryContext(compiled, budget), {"target": target})
    known = [name for name in table.names if compiled.index.find(name) is not None]
    solved = solve_table(query, ParsedConditions(), table, known)
    return solved.values, solved.problems


class Classify(AboutMarginals):
    def __init__(self, context: QueryContext, request: Fields) -> None:
        super().__init__(context, request)
        self.target = self.unseen = read_target(context.compiled, request.get("target"))
        self.name, self.states = context.compiled.labels[self.target]
        self.targets, self.width = [self.target], len(self.states)

    @property
    def entries_in_steps(self) -> int:
        return self.width * (2 * len(self.context.compiled.index.names) + 10)

    def describe(self, inferred: Inferred, parsed: ParsedConditions) -> Answer:
        probabilities = dict(zip(self.states, inferred.values, strict=True))
        enough = TIE * max(inferred.values)
        label = next(state for state, probability in probabilities.items() if probability >= enough)
        answer = {"label": label, "probabilities": probabilities, **inferred.report}
        if inferred.standard_errors is not None:
            answer["standard_errors"] = dict(zip(self.states, inferred.standard_errors, strict=True))
        return parsed.annotate(answer)

    def steps(self, inferred: Inferred, parsed: ParsedConditions) -> Answer:
        return show_scores(self.context.solver, parsed, self.target)

    def columns(self, values: Floats) -> list[AnswerColumn]:
        chosen = np.where(np.isnan(values[:, 0]), -1, best_states(values))
        labels = np.array([*self.states, None], object)[chosen].tolist()
        shares = zip(self.states, values.T, strict=True)
        return [("label", labels), *((f"{self.name}={state}", column) for state, column in shares)]
