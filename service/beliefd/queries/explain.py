"""How an event's probability would change without each finding, and without them all.

`given`, `do` and made decisions stay in force. Open ones follow the best strategy for the findings kept.
"""

import math
from itertools import compress

import numpy as np

from beliefd.engine.conditions import Conditions, Finding, each_left_out, with_findings
from beliefd.engine.rebasing import EXTREME, rebased
from beliefd.engine.solver import Solver
from beliefd.engine.strategy import following_best_strategy
from beliefd.errors import OutOfTime, TooComplex
from beliefd.model.probabilities import Floats
from beliefd.model.proposition import Proposition, negation
from beliefd.queries.answers import Answer, Fields
from beliefd.queries.conditions import ParsedConditions, class_position, parse_conditions, read_conditions
from beliefd.queries.context import QueryContext
from beliefd.queries.events import read_event
from beliefd.queries.methods import Exact


def explain(context: QueryContext, request: Fields) -> Answer:
    parsed, event = read_conditions(context, request), read_event(context, request["event"])
    [log_probability] = Exact(context).event(parsed.conditions, event).values
    base, findings = _taken_apart(context, request)
    without = _probabilities_without(context, base, list(findings.values()), event, log_probability)
    probability = math.exp(log_probability)
    entries: list[Answer] = [
        {"variable": name, "probability_without": each, "effect": probability - each}
        for name, each in zip(findings, without.tolist(), strict=True)
    ]
    entries.sort(key=lambda entry: -abs(entry["effect"]))
    prior = _prior(context, base, event) if findings else probability
    return parsed.annotate({"probability": probability, "prior": prior, "findings": entries})


def _taken_apart(context: QueryContext, request: Fields) -> tuple[Conditions, dict[str, Finding]]:
    """What stays in force, and a finding for each other column: all that the request says of it."""
    compiled = context.compiled
    base, decisions = ParsedConditions(), set(compiled.decisions)
    parts: dict[int, dict[str, dict]] = {}
    for field in ("evidence", "likelihood"):
        for name, value in (request.get(field) or {}).items():
            if value is not None:
                parts.setdefault(compiled.index.column(name), {}).setdefault(field, {})[name] = value
    findings = {}
    for column, part in sorted(parts.items()):
        if column in decisions:
            base = parse_conditions(context, part, base=base)
            continue
        parsed = parse_conditions(context, part)
        is_unseen_value = parsed.warnings and not parsed.conditions.size
        is_unused_column = column >= len(compiled.variables) and not parsed.measured
        if is_unseen_value or is_unused_column:
            continue
        variable = class_position(compiled) if parsed.measured else column
        findings[compiled.index.names[column]] = _as_finding(context, variable, parsed.conditions)
    base = parse_conditions(context, {"given": request.get("given"), "do": request.get("do")}, base=base)
    return base.conditions, findings


def _probability(context: QueryContext, conditions: Conditions, event: Proposition) -> float:
    followed = following_best_strategy(context.solver, rebased(context.solver, conditions)[0])
    return math.exp(Exact(context).event(followed, event).values[0])


def _prior(context: QueryContext, base: Conditions, event: Proposition) -> float | None:
    """Findings cut a network apart, so without any it may be out of reach where the rest is not."""
    try:
        return _probability(context, base, event)
    except OutOfTime:
        raise
    except TooComplex:
        return None


def _as_finding(context: QueryContext, variable: int, conditions: Conditions) -> Finding:
    """An observation becomes a weight of 0 on every other state."""
    log_weights = np.zeros(context.compiled.state_counts[variable])
    if (state := conditions.observed.get(variable)) is not None:
        log_weights[:state] = log_weights[state + 1 :] = -np.inf
    if variable in conditions.log_weights:
        log_weights += conditions.log_weights[variable]
    return Finding(variable, log_weights)


def _probabilities_without(
    context: QueryContext,
    base: Conditions,
    findings: list[Finding],
    event: Proposition,
    log_probability: float,
) -> Floats:
    """From one pass for each side of the ratio where that serves, and otherwise a finding at a time."""
    if all(decision in base.observed for decision in context.compiled.decisions):
        made = following_best_strategy(context.solver, base)
        probabilities = _in_one_pass(context.solver, made, findings, event, log_probability == -math.inf)
    else:  # the best strategy changes with the findings
        probabilities = np.full(len(findings), np.nan)

    is_open = np.isnan(probabilities)
    if not is_open.any():
        return probabilities
    settled, still_open = list(compress(findings, ~is_open)), list(compress(findings, is_open))
    turns = each_left_out(with_findings(base, settled), still_open)
    for place, conditions in zip(np.flatnonzero(is_open), turns, strict=True):
        context.deadline.check()
        probabilities[place] = _probability(context, conditions, event)
    return probabilities


def _in_one_pass(
    solver: Solver, base: Conditions, findings: list[Finding], event: Proposition, is_impossible: bool
) -> Floats:
    """NaN for each finding that it does not serve."""
    # The one pass gives derivatives of a logarithm, so an impossible event is reached through its opposite.
    possible_side = base.requiring(negation(event) if is_impossible else event)
    below = solver.log_evidence_without_each(base, findings)
    below[np.abs(below) > EXTREME] = np.nan
    above = below if np.isnan(below).all() else solver.log_evidence_without_each(possible_side, findings)
    log_shares = np.minimum(above - below, 0.0)
    return 0 - np.expm1(log_shares) if is_impossible else np.exp(log_shares)
