"""The most probable state of one variable, with the probability of each."""

from typing import TYPE_CHECKING

import numpy as np

from service.engine.budget import Budget
from service.engine.compile import CompiledModel
from service.engine.solver import Solver
from service.engine.solvers import solver_for
from service.errors import InvalidRequest, Problem
from service.model.classifier import Classifier
from service.model.names import listed
from service.model.probabilities import Floats
from service.queries.class_scores import show_scores
from service.queries.conditions import Request, Stated
from service.queries.question import AboutMarginals, Answer, Column
from service.queries.table_cases import solve_table

if TYPE_CHECKING:
    from service.tables.table import Table

# Probabilities this close differ only by rounding, so they tie.
TIE = 1 - 1e-12


def read_target(compiled: CompiledModel, name: str | None) -> int:
    model = compiled.model
    if name is not None:
        return compiled.index.position(name)
    if not isinstance(model, Classifier):
        names = [variable.name for variable in model.variables]
        raise InvalidRequest(
            f"Only a classifier has a target of its own. Name one in 'target': {listed(names)}."
        )
    return model.target_position


def best_states(probabilities: Floats) -> np.ndarray:
    """For each row, the first state that ties for the largest probability."""
    return (probabilities >= TIE * probabilities.max(axis=1, keepdims=True)).argmax(axis=1)


def classify_table(
    compiled: CompiledModel, target: str | None, table: "Table", budget: Budget
) -> tuple[Floats, dict[int, Problem]]:
    """Each row's probabilities, and the problems by row. Columns that name no variable are passed over."""
    question = Classify(solver_for(compiled, budget), {"target": target})
    known = [name for name in table.names if compiled.index.find(name) is not None]
    solved = solve_table(question, Stated(), table, known)
    return solved.numbers[:, 1:], solved.problems


class Classify(AboutMarginals):
    def __init__(self, solver: Solver, request: Request) -> None:
        super().__init__(solver, request)
        self.target = self.unseen = read_target(solver.compiled, request.get("target"))
        self.name, self.states = solver.compiled.labels[self.target]
        self.targets, self.width = [self.target], len(self.states)

    @property
    def entries_in_steps(self) -> int:
        return self.width * (2 * len(self.solver.compiled.index.names) + 10)

    def answer(self, stated: Stated) -> Answer:
        numbers = self.solve_one(stated.conditions)
        answer = self.describe(numbers, stated)
        if self.request.get("steps"):
            answer["steps"] = show_scores(self.solver, stated, self.target)
        return answer

    def describe(self, numbers: list[float], stated: Stated) -> Answer:
        probabilities = dict(zip(self.states, numbers[1:], strict=True))
        enough = TIE * max(probabilities.values())
        label = next(state for state, probability in probabilities.items() if probability >= enough)
        return stated.annotate({"label": label, "probabilities": probabilities})

    def columns(self, numbers: Floats) -> list[Column]:
        chosen = np.where(np.isnan(numbers[:, 0]), -1, best_states(numbers[:, 1:]))
        labels = np.array([*self.states, None], object)[chosen].tolist()
        shares = zip(self.states, numbers.T[1:], strict=True)
        return [("label", labels), *((f"{self.name}={state}", column) for state, column in shares)]
