"""The derivative of an event's probability by each of the model's parameters, largest first."""

import math

import numpy as np

from service.engine.conditions import Conditions
from service.engine.encoding import encode
from service.engine.factor_solver import FactorSolver
from service.engine.graph import table_in
from service.engine.kernels.answers.slopes import covary, subtract_slopes
from service.engine.row_solver import row_log_weights
from service.engine.solver import Solver
from service.model.joint import JointTable
from service.model.probabilities import Floats
from service.model.proposition import Proposition, holds, negation
from service.queries.conditions import Request, read_conditions
from service.queries.conflicts import require_possible
from service.queries.events import read_event
from service.queries.parameters import Parameters, of_joint_table, of_network
from service.queries.question import Answer
from service.queries.results import check_row_count, finite_or_none, room_for

DEFAULT_TOP = 20
BYTES_PER_PARAMETER = 70
# The size of a number that is no parameter, below that of any derivative.
UNLISTED = -1.0
ENTRIES_IN_A_PARAMETER = 10


def sensitivity(solver: Solver, request: Request) -> Answer:
    stated, event = read_conditions(solver, request), read_event(solver, request["event"])
    model, top = solver.compiled.model, request.get("top", DEFAULT_TOP)
    check_row_count(solver, top, "Lower top.")
    cells = len(solver.graph.values) if isinstance(solver, FactorSolver) else model.parameters
    with room_for(solver, cells, BYTES_PER_PARAMETER), np.errstate(over="ignore", invalid="ignore"):
        if isinstance(model, JointTable):
            probability, slopes = _slopes_by_cell(solver, model, stated.conditions, event)
            groups = [of_joint_table(model, slopes)]
        else:
            assert isinstance(solver, FactorSolver)
            probability, slopes = _slopes_by_entry(solver, stated.conditions, event)
            groups = of_network(solver, slopes)
        derivatives = [covary(group.values, group.slopes, group.row_lengths) for group in groups]
        ranked = _largest(np.concatenate(list(map(_sizes, groups, derivatives))), top)
    with room_for(solver, ENTRIES_IN_A_PARAMETER * len(ranked)):
        return stated.annotate(
            {"probability": probability, "parameters": _described(groups, derivatives, ranked)}
        )


def _described(groups: list[Parameters], derivatives: list[Floats], places: np.ndarray) -> list[Answer]:
    """`places` count through all the groups in turn."""
    starts = np.cumsum([0, *map(len, derivatives)])
    owners, described = starts.searchsorted(places, "right") - 1, []
    for owner, place in zip(owners.tolist(), (places - starts[owners]).tolist(), strict=True):
        derivative = finite_or_none(derivatives[owner].item(place) + 0.0)  # which turns -0.0 into 0.0
        described.append(
            groups[owner].name(place) | {"value": groups[owner].values.item(place), "derivative": derivative}
        )
    return described


def _sizes(group: Parameters, derivatives: Floats) -> Floats:
    sizes = np.abs(derivatives)
    sizes[np.isnan(sizes)] = np.inf
    sizes[~group.is_listed] = UNLISTED
    return sizes


def _largest(sizes: Floats, count: int) -> np.ndarray:
    """Their places, largest first and in order among equals, without sorting them all."""
    positive = sizes[sizes > 0]  # most are often 0, and so many ties slow a partition down
    cutoff = np.partition(positive, -count)[-count] if count < len(positive) else 0.0
    places = np.concatenate([np.flatnonzero(sizes > cutoff), np.flatnonzero(sizes == cutoff)[:count]])
    return places[np.argsort(-sizes[places], kind="stable")[:count]]


def _slopes_by_cell(
    solver: Solver, table: JointTable, conditions: Conditions, event: Proposition
) -> tuple[float, Floats]:
    """The event's probability, and its slope by each of the table's cells."""
    log_total = solver.log_total(conditions)
    require_possible(solver, conditions, log_total)
    weights = np.exp(row_log_weights(table, conditions) - log_total)
    truths = np.broadcast_to(holds(event, table.states_of), weights.shape)
    probability = min(float(np.nansum((table.probabilities * weights)[truths])), 1.0)
    return probability, weights * (truths - probability)


def _slopes_by_entry(
    solver: FactorSolver, conditions: Conditions, event: Proposition
) -> tuple[float, Floats]:
    """The event's probability, and its slope by each of the graph's values.

    With N and D the totals with and without the event, dP = P × (d log N − d log D).
    """
    log_below, below = _log_gradient(solver, conditions)
    require_possible(solver, conditions, log_below)
    log_above, above = _log_gradient(solver, conditions.requiring(event))
    probability = min(math.exp(log_above - log_below), 1.0)
    if log_above > -math.inf:
        subtract_slopes(above, below, probability)
        return probability, above
    # log N has no derivative at 0, but the opposite event is then certain.
    _, of_opposite = _log_gradient(solver, conditions.requiring(negation(event)))
    subtract_slopes(below, of_opposite, 1.0)
    return probability, below


def _log_gradient(solver: FactorSolver, conditions: Conditions) -> tuple[float, Floats]:
    """The log total and its slopes. The engine's are by an entry times its weight, so weights go back in."""
    case = encode(solver.graph, conditions)
    (log_total,), gradient = solver.gradient(case, np.ones(1))
    if log_total > -math.inf:
        for variable, log_weights in conditions.log_weights.items():
            table_in(case.graph, variable, gradient)[:] *= np.exp(log_weights - log_weights.max())
    return float(log_total), gradient[: len(solver.graph.values)]
