"""Learns a network's tables from cases: by counting, or by EM where something is unobserved.

Each table is the mean of its Dirichlet posterior, (count + α) / (row's count + row's α). EM therefore
raises, at every step, the log-likelihood plus Σ α log θ, which is what is called the objective here.
What the cases say nothing about keeps its numbers.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from beliefd.budget import Budget, BytesPer, Deadline
from beliefd.data.fit_record import CompleteCounts
from beliefd.data.weights import whole_if_possible
from beliefd.engine.kernels.structures import NONE
from beliefd.errors import InvalidRequest
from beliefd.learning.em import EMRun, Expectation, best_run
from beliefd.learning.entries import Entries
from beliefd.learning.kernels import count_entries
from beliefd.learning.observations import Observations
from beliefd.learning.reach import Reach
from beliefd.model.distributions import CPT, Deterministic, Formula, NoisyMax, NoisyOr
from beliefd.model.names import listed, quoted
from beliefd.model.network import Network, Node
from beliefd.model.probabilities import Floats
from beliefd.model.variable import combinations
from beliefd.queries.impossible_rows import settled_after_fit

GATES = (Deterministic, Formula, NoisyOr, NoisyMax)
PRIORS = ("uniform", "current")
STARTS_WITH_HIDDEN_VARIABLES = 5
NOTHING_TO_LEARN = "The network has only formulas and gates, so it has no tables to learn."


@dataclass(frozen=True)
class FitSettings:
    """`strength` is an equivalent sample size, which each table spreads evenly over its rows."""

    prior: str = "uniform"
    strength: float = 1.0
    seed: int = 0
    starts: int | None = None
    max_iterations: int = 500
    tolerance: float = 1e-6  # the least gain in the objective, for each row, that is worth another step
    seconds: float = math.inf  # for EM, if it may not take the whole time limit


@dataclass(frozen=True)
class Fitted:
    network: Network
    report: dict
    warnings: list[str]
    # None if they were only expected.
    counts: CompleteCounts | None = None


def fit(
    network: Network,
    observations: Observations,
    settings: FitSettings,
    budget: Budget,
    *,
    edited: Mapping[str, list[int]] = {},
    earlier: CompleteCounts | None = None,
    deadline: Deadline | None = None,
) -> Fitted:
    """`edited` rows of tables stay as they are. Complete cases add to `earlier` ones of their variables.

    EM has the whole time limit, unless it must share a `deadline` with earlier work.
    """
    learned = [position for position, node in enumerate(network.nodes) if is_learned(node)]
    if not learned:
        raise InvalidRequest(NOTHING_TO_LEARN)
    reach = Reach(_without_informational_arcs(network), observations)
    cases = float(observations.copies.sum()) + (earlier.cases if earlier else 0)
    log_choices = _log_choices(network, reach, observations) * cases
    is_complete = not reach.hidden and not observations.has_gaps
    starts = settings.starts or STARTS_WITH_HIDDEN_VARIABLES
    nodes = [network.nodes[variable] for variable in learned]
    size = sum(combinations([*network.parents_of(node), node.variable]) for node in nodes)
    with budget.heavy(BytesPer.FITTED_ENTRY * size):
        deadline = deadline or Deadline(budget.limits)
        tables = _count(network, learned, observations, earlier) if is_complete else {}
        by_table = []
        for variable, node in zip(learned, nodes, strict=True):
            if not is_complete:
                deadline.check()
            table, width = tables.get(node.variable.name), len(node.variable.states)
            by_table.append(
                reach.shown_rows(variable) if table is None else table.reshape(-1, width).any(axis=1)
            )
        shown = np.concatenate(by_table)
        # Where counts are only expected, a uniform prior would pull whatever they leave open to even odds.
        entries = Entries(network, learned, settings.strength, shown & (settings.prior == "uniform"), edited)
        counts = None
        if is_complete:
            best, log_fixed = _counted(entries, tables, earlier, observations, budget)
            names = tuple(network.variables[each].name for each in observations.variables)
            counts, starts = CompleteCounts(names, tables, cases, log_fixed), 1
        else:
            best, starts = best_run(
                Expectation(entries, observations, budget, deadline, settings.seconds),
                reach,
                starts,
                settings.seed,
                settings.max_iterations,
                min_gain=settings.tolerance * cases,
            )
        best.log_likelihood += log_choices
        best.objective = [each + log_choices for each in best.objective]
        hidden = [network.variables[variable].name for variable in sorted(reach.hidden)]
        report, warnings = reported(entries, best, shown, hidden, cases, starts, is_counted=is_complete)
    fitted, about_impossible_rows = settled_after_fit(
        entries.network_with(best.values), report["kept"]["tables"], budget
    )
    return Fitted(fitted, report, warnings + about_impossible_rows, counts)


def reported(
    entries: Entries,
    best: EMRun,
    shown: np.ndarray,
    hidden: list[str],
    cases: float,
    starts: int,
    *,
    is_counted: bool,
) -> tuple[dict, list[str]]:
    """The report of a fit, and its warnings."""
    untouched, warnings = _untouched(entries, best.values, shown), []
    if hidden:
        warnings.append(f"The data has no values for {listed(hidden)}, so they were taken as hidden.")
    fixed = [node.variable.name for node in entries.network.nodes if isinstance(node.distribution, GATES)]
    if fixed:
        warnings.append(
            f"Formulas, gates and deterministic variables are not learned, so {listed(fixed)} stayed."
        )
    if kept := _in_words(**untouched["kept"]):
        warnings.append(f"The data does not settle {kept}, so those numbers were kept.")
    if unknown := _in_words(**untouched["left_uniform"]):
        warnings.append(f"The data does not settle {unknown}. With no numbers to keep, those are uniform.")
    if not best.converged:
        warnings.append(
            "EM reached its limit of iterations or time before converging. Fit all the rows again to go on."
        )
    report = {
        "rows": whole_if_possible(np.array(cases)).item(),
        "method": "counting" if is_counted else "em",
        "log_likelihood": best.log_likelihood,
        "converged": best.converged,
        "iterations": len(best.objective),
        "starts": starts,
        "objective": best.objective,
        **untouched,
    }
    return report, warnings


def _without_informational_arcs(network: Network) -> Network:
    """A row says what was chosen. Why it was is not learned."""
    nodes = list(network.nodes)
    for decision in network.decisions:
        nodes[decision] = replace(nodes[decision], parents=())
    return replace(network, nodes=tuple(nodes)) if network.decisions else network


def _log_choices(network: Network, reach: Reach, observations: Observations) -> float:
    """The engine gives a decision's choices even odds, which this takes out of each case's likelihood."""
    columns, log_choices = dict(zip(observations.variables, observations.states.T, strict=True)), 0.0
    for decision in network.decisions:
        variable = network.variables[decision]
        if decision in reach.hidden or (decision in columns and columns[decision].min() == NONE):
            raise InvalidRequest(
                f"{quoted(variable.name)} is a decision, so nothing can tell what was chosen where the "
                "rows do not. Give its choice in every row.",
                variable=variable.name,
            )
        log_choices += math.log(len(variable.states)) * (decision in columns)
    return float(log_choices)


def is_learned(node: Node) -> bool:
    return node.distribution is None or isinstance(node.distribution, CPT)


def _untouched(entries: Entries, values: Floats, shown: np.ndarray) -> dict[str, dict]:
    found: dict[str, dict] = {outcome: {"tables": [], "rows": {}} for outcome in ("kept", "left_uniform")}
    for variable, rows, all_rows in entries.untouched(values, shown):
        node = entries.network.nodes[variable]
        outcome = found["left_uniform" if node.distribution is None else "kept"]
        if rows == all_rows:
            outcome["tables"].append(node.variable.name)
        else:
            outcome["rows"][node.variable.name] = rows
    return found


def _in_words(tables: list[str], rows: dict[str, int]) -> str:
    parts = [f"the tables of {listed(tables)}"] if tables else []
    parts += [f"some rows in the tables of {listed(list(rows))}"] if rows else []
    return " or ".join(parts)


def _count(
    network: Network, learned: list[int], observations: Observations, earlier: CompleteCounts | None
) -> dict[str, Floats]:
    """Of complete cases: for each learned variable that they show, a count for each entry of its table."""
    states = np.ascontiguousarray(observations.states.T)
    row_of = {variable: row for row, variable in enumerate(observations.variables)}
    sizes = np.array([len(network.variables[variable].states) for variable in row_of])
    tables = {}
    for variable in filter(row_of.__contains__, learned):
        name = network.variables[variable].name
        family = np.array([row_of[each] for each in (*network.parent_positions[variable], variable)])
        tables[name] = earlier.tables[name].copy() if earlier else np.zeros(sizes[family].prod())
        count_entries(states, family, sizes, observations.copies, tables[name])
    return tables


def _counted(
    entries: Entries,
    tables: Mapping[str, Floats],
    earlier: CompleteCounts | None,
    observations: Observations,
    budget: Budget,
) -> tuple[EMRun, float]:
    """Also what formulas and gates add to the log-likelihood. `tables` counts the earlier cases too."""
    counts = entries.laid_out(tables)
    values, log_fixed = entries.maximised(counts), earlier.log_fixed if earlier else 0.0
    if len(entries.learned) < len(entries.network.nodes) or not values[counts > 0].all():
        # A formula, a gate or an edited row may rule a case out, which only the engine can tell.
        expectation = Expectation(entries, observations, budget, Deadline(budget.limits))
        log_fixed += expectation.log_likelihood(expectation.under(values)[0])
        log_fixed -= _log_likelihood(counts - entries.laid_out(earlier.tables if earlier else {}), values)
    log_likelihood = _log_likelihood(counts, values) + log_fixed
    objective = log_likelihood + entries.log_prior(values)
    return EMRun(values, [objective], log_likelihood, converged=True), log_fixed


def _log_likelihood(counts: Floats, values: Floats) -> float:
    return float(counts[counts > 0] @ np.log(values[counts > 0]))
