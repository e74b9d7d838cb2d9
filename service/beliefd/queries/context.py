"""What all the work for one request shares: the model, the limits, and one deadline."""

from contextlib import AbstractContextManager

from beliefd.budget import Budget, Deadline
from beliefd.engine.compile import CompiledModel
from beliefd.engine.factor_solver import FactorSolver
from beliefd.engine.row_solver import RowSolver
from beliefd.engine.solver import Solver
from beliefd.errors import InvalidRequest, TooLarge
from beliefd.model.proposition import Proposition

NO_TABLES_YET = (
    "This version is a structure with no probabilities yet. POST a CSV to the model's fit route first."
)


class QueryContext:
    def __init__(self, compiled: CompiledModel, budget: Budget) -> None:
        self.compiled, self.budget, self.limits = compiled, budget, budget.limits
        self.deadline = Deadline(budget.limits)
        # By their text, so that cases which state the same one are seen to have the same shape.
        self.propositions: dict[str, Proposition] = {}
        self._solver: Solver | None = None
        if compiled.graph is not None:
            self._solver = FactorSolver(compiled, budget, self.deadline, compiled.graph)
        elif compiled.joint is not None:
            self._solver = RowSolver(compiled, budget, self.deadline, compiled.joint)

    @property
    def solver(self) -> Solver:
        if self._solver is None:
            raise InvalidRequest(NO_TABLES_YET)
        return self._solver

    def reserve(self, count: int, bytes_each: int) -> AbstractContextManager[None]:
        """Counts a large answer against the worker's memory while it is built."""
        return self.budget.reserve(count * bytes_each)

    def check_row_count(self, rows: int, way_out: str) -> None:
        if rows > self.limits.answer_rows:
            shown = f"{rows:,}" if rows < 10**18 else f"over 2^{rows.bit_length() - 1}"
            raise TooLarge(
                f"The answer would have {shown} rows; the limit is {self.limits.answer_rows:,}. {way_out}"
            )
