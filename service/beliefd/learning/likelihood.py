"""How likely a model makes a table's rows, with whatever they lack summed out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from beliefd.budget import Budget
from beliefd.data.table import Table
from beliefd.data.weights import check_some_weight, without_weightless
from beliefd.engine.compile import CompiledModel
from beliefd.engine.conditions import Cases
from beliefd.engine.solver import SolvedCases
from beliefd.errors import InvalidRequest
from beliefd.learning.evaluation import placed, rows_to_ask
from beliefd.learning.scores import Weights
from beliefd.model.kinds import Model
from beliefd.model.network import Network
from beliefd.model.probabilities import Floats
from beliefd.queries.conditions import ParsedConditions
from beliefd.queries.context import QueryContext
from beliefd.queries.posterior import Posterior
from beliefd.queries.table_cases import solve_table


@dataclass(frozen=True)
class Likelihoods:
    report: dict[str, Any]
    logs: Floats
    weights: Weights


def log_likelihood(compiled: CompiledModel, table: Table, budget: Budget) -> Likelihoods:
    check_has_likelihood(compiled.network)
    check_some_weight(table)
    table = without_weightless(table)
    if not any(table.distinct(name)[0] for name in table.names):
        raise InvalidRequest("No row has a value for any variable, so there is nothing to score.")
    return summed_up(row_logs(compiled, table, np.arange(table.height), budget), table)


def check_has_likelihood(model: Model | None) -> None:
    if isinstance(model, Network) and model.decisions:
        raise InvalidRequest(
            "Decisions are chosen, so a model with any gives rows no likelihood. Name a variable to predict "
            "in 'target'."
        )


def row_logs(compiled: CompiledModel, table: Table, rows: np.ndarray, budget: Budget) -> Floats:
    """-inf for an impossible row."""
    asked, places = rows_to_ask(compiled, table, rows)
    query = _Evidence(QueryContext(compiled, budget), {"targets": []})
    solved = solve_table(query, ParsedConditions(), table.take(asked), table.names)
    if solved.problems:
        first = min(solved.problems)
        raise placed(table, solved.problems[first], asked[first])
    return solved.values[places, 0]


def summed_up(logs: Floats, table: Table) -> Likelihoods:
    weights, warnings = Weights.of_rows(table.weights, table.height), list(table.warnings)
    is_possible = logs > -np.inf
    total, impossible = weights.of(is_possible).sum(logs[is_possible]), weights.of(~is_possible).total
    if impossible:
        warnings.append(
            f"Rows that the model holds impossible: {impossible:,}, first in "
            f"{table.place(int(is_possible.argmin()))}. They make the likelihood 0, so its log is null. Send "
            "one as evidence to posterior, to see which of its values clash."
        )
    report = {
        "rows": weights.total,
        "log_likelihood": None if impossible else total,
        "mean_log_likelihood": None if impossible else total / weights.total,
        "impossible_rows": impossible,
        "log_likelihood_of_possible_rows": total,
        "warnings": warnings,
    }
    return Likelihoods(report, logs, weights)


class _Evidence(Posterior):
    """The posterior of no variable, which leaves only the probability of the evidence."""

    def solve(self, cases: Cases) -> SolvedCases:
        # Here a probability of 0 is an answer, and no conflict to be explained.
        logs, _, refusals = super().solve(cases)
        return SolvedCases(np.zeros(len(cases)), logs[:, None], refusals)
