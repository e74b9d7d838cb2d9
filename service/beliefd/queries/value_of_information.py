"""How much more could be expected from seeing a variable before the first open decision."""

from functools import cache, partial

import numpy as np

from beliefd.budget import BytesPer
from beliefd.engine.compile import Payoff
from beliefd.engine.conditions import Conditions
from beliefd.engine.stages import Cut, InfluenceDiagram
from beliefd.engine.strategy import Strategy
from beliefd.errors import InvalidRequest
from beliefd.queries.actions import DECISION, Actions, read_actions
from beliefd.queries.answers import Answer, Fields
from beliefd.queries.conditions import parse_conditions, read_costs, read_variables
from beliefd.queries.conflicts import require_possible
from beliefd.queries.context import QueryContext
from beliefd.queries.next_observation import untried_tests

# A gain this small, beside the expected utilities that it is the difference of, is rounding.
ROUNDING = 1e-13


def value_of_information(context: QueryContext, request: Fields) -> Answer:
    compiled, actions = context.solver.compiled, read_actions(context, request)
    parsed = parse_conditions(context, request, unseen=-1 if compiled.target is None else compiled.target)
    is_listed = "candidates" in request
    candidates = (
        read_variables(context, request["candidates"])
        if is_listed
        else [each for each in untried_tests(compiled, parsed) if each != compiled.target]
    )
    costs = read_costs(context, request)
    if actions is None:
        diagram = InfluenceDiagram(compiled, parsed.conditions)
        if not diagram.open:
            raise InvalidRequest("No decision is open, so no observation could change one.")
        candidates = [each for each in candidates if is_listed or each not in diagram.follows]
        diagram.check_knowable(candidates, "Seeing")
        decision = compiled.variables[diagram.open[0]].name
        expected, values = _by_strategy(context, diagram, parsed.conditions, candidates)
    else:
        decision, (expected, values) = DECISION, _by_actions(context, actions, parsed.conditions, candidates)

    ranking = []
    for candidate, value in zip(candidates, values, strict=True):
        entry: Answer = {"variable": compiled.variables[candidate].name, "value": value}
        if costs:
            entry |= {"cost": (cost := costs.get(candidate, 0)), "net_value": value - cost}
        ranking.append(entry)
    ranking.sort(key=lambda entry: -entry["net_value" if costs else "value"])
    return parsed.annotate(
        {"decision": decision, "expected_utility": expected, "ranking": ranking[: request.get("top")]}
    )


def _by_strategy(
    context: QueryContext, diagram: InfluenceDiagram, conditions: Conditions, candidates: list[int]
) -> tuple[float, list[float]]:
    solver, without = context.solver, diagram.cut(context.solver)
    log_evidence, expected, *_ = Strategy(solver, diagram, without).outlook()
    require_possible(solver, conditions, log_evidence)
    stakes = [_at_stake(diagram, payoff) for payoff in context.compiled.payoffs]

    def best_by(cut: Cut) -> float:
        return Strategy(solver, diagram, cut, stakes).outlook().expected_utility

    best_without, values = cache(partial(best_by, without)), []
    for candidate in candidates:
        # The arcs alone show most that cannot matter.
        if (cut := diagram.cut(solver, [candidate])) == without:
            values.append(0.0)
        else:
            gain = best_by(cut) - best_without()
            values.append(gain if gain > ROUNDING * abs(best_without()) else 0.0)
    return expected, values


def _at_stake(diagram: InfluenceDiagram, payoff: Payoff) -> Payoff:
    """Less the part that every strategy gets, which is in no gain but could round a small one away."""
    counts = diagram.compiled.state_counts
    axes = [parent for parent in payoff.parents if counts[parent] > 1]  # NumPy allows only 64
    table = payoff.table.reshape([counts[parent] for parent in axes])
    affected = tuple(axis for axis, parent in enumerate(axes) if parent in diagram.follows)
    certain = np.clip(0.0, table.min(affected, keepdims=True), table.max(affected, keepdims=True))
    return Payoff(payoff.parents, np.ravel(table - certain))


def _by_actions(
    context: QueryContext, actions: Actions, conditions: Conditions, candidates: list[int]
) -> tuple[float, list[float]]:
    """One pass for each proposition gives its chance together with each state of every candidate."""
    solver = context.solver
    counts = np.array([context.compiled.state_counts[each] for each in candidates], np.intp)
    log_evidence = solver.log_evidence(conditions)
    require_possible(solver, conditions, log_evidence)
    with context.reserve(int(counts.sum()), BytesPer.STATE_PAIR * sum(actions.payoffs.shape)):
        chances = np.empty(len(actions.propositions))
        together = np.empty((counts.sum(), len(chances)))
        for column, proposition in enumerate(actions.propositions):
            log_with, given = solver.marginals(conditions.requiring(proposition), candidates)
            chances[column] = np.exp(min(log_with - log_evidence, 0.0))
            together[:, column] = chances[column] * np.array(given) if chances[column] else 0.0
        [best] = actions.best(chances[None])
        # What each action gains over the one that is best now, in each state that could be seen.
        differences = actions.payoffs - actions.payoffs[:, [best]]
        gains = together @ differences
        gains[gains <= ROUNDING * (together @ np.abs(differences))] = 0.0
        values = np.add.reduceat(gains.max(axis=1), counts.cumsum() - counts) if candidates else np.empty(0)
    return float(chances @ actions.payoffs[:, best]), values.tolist()
