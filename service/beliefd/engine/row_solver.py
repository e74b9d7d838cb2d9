"""Answers from a joint table held as rows.

Such a table is one hidden variable, the row, of which every other variable is a function. There is nothing
to eliminate: conditions reweight the rows, and an answer adds them up. Time and memory follow the rows.
"""

from collections.abc import Sequence

import numpy as np

from beliefd.budget import Budget, Deadline
from beliefd.engine.compile import CompiledModel
from beliefd.engine.conditions import Cases, Conditions
from beliefd.engine.solver import Explanation, Marginals, Positions, SolvedCases, Solver
from beliefd.model.joint import JointTable
from beliefd.model.probabilities import Floats
from beliefd.model.proposition import holds


def _row_log_weights(table: JointTable, conditions: Conditions) -> Floats:
    """The log of what the conditions multiply each of the table's probabilities by."""
    kept = np.ones(len(table.probabilities), np.bool_)
    for variable, state in conditions.observed.items():
        kept &= table.states_of(variable) == state
    for proposition in conditions.required:
        kept &= holds(proposition, table.states_of)
    logs = np.where(kept, 0.0, -np.inf)
    for variable, log_weights in conditions.log_weights.items():
        logs += log_weights[table.states_of(variable)]
    return logs


def _log_sums(groups: np.ndarray, logs: Floats, count: int) -> Floats:
    sums = np.full(count, -np.inf)
    np.logaddexp.at(sums, groups, logs)
    return sums


class RowSolver(Solver):
    def __init__(
        self, compiled: CompiledModel, budget: Budget, deadline: Deadline, table: JointTable
    ) -> None:
        super().__init__(compiled, budget, deadline)
        self._table = table

    @property
    def _assignments(self) -> np.ndarray:
        assert self._table.assignments is not None, "a dense table has only its gradient taken here"
        return self._table.assignments

    def _weighed(self, conditions: Conditions) -> tuple[np.ndarray, Floats]:
        """The rows that the conditions leave possible, and the log evidence of each."""
        self.deadline.check()
        logs = _row_log_weights(self._table, conditions)
        rows = np.flatnonzero((logs > -np.inf) & (self._table.probabilities > 0))
        return rows, logs[rows] + np.log(self._table.probabilities[rows])

    def marginals(self, conditions: Conditions, targets: Positions) -> Marginals:
        rows, logs = self._weighed(conditions)
        counts = [self.compiled.state_counts[target] for target in targets]
        if not len(rows):
            return -np.inf, [0.0] * sum(counts)
        weights = np.exp(logs - logs.max())
        sums = [
            np.bincount(self._assignments[rows, target], weights, count)
            for target, count in zip(targets, counts, strict=True)
        ]
        shares = np.concatenate([[], *(each / each.sum() for each in sums)])
        return float(logs.max() + np.log(weights.sum())), shares.tolist()

    def marginals_of_cases(
        self, cases: Cases, targets: Positions, needs_evidence: bool = True
    ) -> SolvedCases:
        counts = self.compiled.state_counts
        logs, values = np.empty(len(cases)), np.empty((len(cases), sum(counts[target] for target in targets)))
        for row in range(len(cases)):
            logs[row], values[row] = self.marginals(cases.case(row, counts), targets)
        return SolvedCases(logs, values, {})

    def gradient(self, conditions: Conditions) -> tuple[float, Floats]:
        """By the table's probabilities."""
        log_evidence = self.log_evidence(conditions)
        return log_evidence, np.exp(_row_log_weights(self._table, conditions) - log_evidence)

    def log_joint(self, conditions: Conditions, variables: Sequence[int]) -> Floats:
        rows, logs = self._weighed(conditions)
        cells, count = np.zeros(len(rows), np.int64), 1
        for variable in variables:
            states = self.compiled.state_counts[variable]
            cells, count = cells * states + self._assignments[rows, variable], count * states
        return _log_sums(cells, logs, count)

    def best(self, conditions: Conditions, variables: Sequence[int], count: int) -> list[Explanation]:
        rows, logs = self._weighed(conditions)
        groups, members = self._table.group_rows(rows, variables)
        totals = _log_sums(groups, logs, len(members))
        ranked = np.argsort(-totals, kind="stable")[:count]
        states = self._assignments[np.ix_(rows[members[ranked]], np.asarray(variables, np.int64))]
        return list(map(Explanation, states.tolist(), totals[ranked].tolist()))

    def draw(self, conditions: Conditions, count: int, random: np.random.Generator) -> np.ndarray:
        rows, logs = self._weighed(conditions)
        weights = np.exp(logs - logs.max())
        return self._assignments[random.choice(rows, count, p=weights / weights.sum())]
