"""Reads a request's `evidence`, `likelihood`, `given` and `do`."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, assert_never

import numpy as np

from beliefd.engine.compile import CompiledModel
from beliefd.engine.conditions import Conditions
from beliefd.engine.rebasing import rebased
from beliefd.engine.solver import Positions
from beliefd.engine.strategy import following_best_strategy
from beliefd.errors import ImpossibleEvidence, InvalidRequest
from beliefd.model.domains import FreeText, Ignored, Labels, Reals, UnseenValue, alternatives
from beliefd.model.names import listed, quoted
from beliefd.model.probabilities import Floats
from beliefd.model.variable import NUMBER_TYPES, Variable
from beliefd.queries.answers import Fields
from beliefd.queries.context import QueryContext
from beliefd.queries.events import read_fact
from beliefd.queries.impossible_rows import check_intervention


@dataclass(slots=True)
class ParsedConditions:
    """Conditions, with what answers need to know about how they were put."""

    conditions: Conditions = field(default_factory=Conditions)
    # The evidence then has weights or densities in it, so it is no probability.
    is_weighted: bool = False
    warnings: tuple[str, ...] = ()
    # A classifier's numeric and text evidence: the value, and its log likelihood under each class.
    measured: dict[str, tuple[float | str, Floats]] = field(default_factory=dict)
    # Variables that only `given` pins to one state. Nobody observed them.
    implied: frozenset[int] = frozenset()
    # The conditions before the measurements became weights on the class, and the log divided out of those.
    unmeasured: Conditions | None = None
    log_scale: float = 0.0

    def to_add_to(self) -> "ParsedConditions":
        conditions = (self.unmeasured or self.conditions).copy()
        return ParsedConditions(
            conditions, self.is_weighted, self.warnings, self.measured.copy(), self.implied
        )

    def with_strategy(self, context: QueryContext, about: Positions | None = None) -> "ParsedConditions":
        self.conditions = following_best_strategy(context.solver, self.conditions, about)
        return self

    def unobserved(self, count: int) -> list[int]:
        observed = self.conditions.observed.keys() - self.implied
        return [variable for variable in range(count) if variable not in observed]

    def annotate(self, answer: dict[str, Any]) -> dict[str, Any]:
        if self.warnings:
            answer["warnings"] = list(self.warnings)
        return answer


def read_conditions(context: QueryContext, request: Fields) -> ParsedConditions:
    """With any open decisions following the best strategy."""
    return parse_conditions(context, request).with_strategy(context)


def parse_conditions(
    context: QueryContext, request: Fields, *, base: ParsedConditions | None = None, unseen: int = -1
) -> ParsedConditions:
    """Adds to a copy of `base`. Evidence on the variable `unseen` is passed over."""
    parsed = base.to_add_to() if base else ParsedConditions()
    if evidence := request.get("evidence"):
        exact_states, observed = context.compiled.exact_states, parsed.conditions.observed
        if not evidence.keys() <= exact_states.keys():
            context.compiled.index.refuse_repeats(evidence, "evidence")
        for name, value in evidence.items():
            # Most findings are spelled just as the model is, and two look-ups then read them.
            try:
                variable, states = exact_states[name]
                state = states[value]
            except (KeyError, TypeError):
                _read_finding(context, parsed, name, value, unseen)
                continue
            if variable != unseen and observed.setdefault(variable, state) != state:
                parsed.conditions.observe(variable, state, len(states))
    if interventions := request.get("do"):
        _read_interventions(context, parsed.conditions, interventions)
    if likelihoods := request.get("likelihood"):
        parsed.is_weighted = True
        context.compiled.index.refuse_repeats(likelihoods, "likelihood")
        for name, weights in likelihoods.items():
            variable = context.compiled.index.position(name)
            parsed.conditions.weigh(variable, _log_weights(context.compiled.variables[variable], weights))
    if (given := request.get("given")) is not None:
        before = set(parsed.conditions.observed)
        parsed.conditions.require(read_fact(context, given, "given"))
        parsed.implied |= parsed.conditions.observed.keys() - before
    if interventions:
        check_intervention(context, parsed.conditions)
    if parsed.measured:
        _weigh_class(context, parsed)
    return parsed


def class_position(compiled: CompiledModel) -> int:
    assert compiled.target is not None, "only a model with a target has measurements"
    return compiled.target


def given_two_values(name: str) -> ImpossibleEvidence:
    return ImpossibleEvidence(f"{quoted(name)} is given two different values.", conflict=[name])


def _weigh_class(context: QueryContext, parsed: ParsedConditions) -> None:
    # Each relative to its own peak, since a log near -1e9 would round the others away.
    logs = np.array([logs for _, logs in parsed.measured.values()])
    peaks = logs.max(axis=1, keepdims=True)
    parsed.unmeasured, weighed = parsed.conditions, parsed.conditions.copy()
    weighed.weigh(class_position(context.compiled), (logs - peaks).sum(axis=0))
    parsed.conditions, log_scale = rebased(context.solver, weighed)
    parsed.log_scale = log_scale + float(peaks.sum())


def read_variables(context: QueryContext, names: list[str]) -> list[int]:
    """Their positions, each once."""
    position = context.compiled.index.position
    return [position(names[0])] if len(names) == 1 else list(dict.fromkeys(map(position, names)))


def read_costs(context: QueryContext, request: Fields, others: Collection[int] = ()) -> dict[int, float]:
    """Of observing variables, or these `others` in the index: the request's, over the model's own."""
    index, given = context.compiled.index, request.get("costs") or {}
    index.refuse_repeats(given, "costs")
    own = {position: each.cost for position, each in enumerate(index.variables) if each.cost is not None}
    for name, cost in given.items():
        column = index.column(name)
        own[column if column in others else index.position(name)] = _cost(name, cost)
    return own


def _cost(name: str, cost: object) -> float:
    if isinstance(cost, bool) or not isinstance(cost, int | float) or not 0 <= cost < 1e300:
        raise InvalidRequest(f"The cost of {quoted(name)} must be a number, 0 or more, not {quoted(cost)}.")
    return cost if type(cost) is int and cost < 2**63 else float(cost)  # which an answer can hold


def _read_finding(
    context: QueryContext, parsed: ParsedConditions, name: str, value: Any, unseen: int
) -> None:
    compiled = context.compiled
    position = compiled.index.column(name)
    if value is None or position == unseen:
        return
    match domain := compiled.domains[position]:
        case Labels():
            allowed = np.zeros(len(domain.variable.states), np.bool_)
            for each in alternatives(name, value):
                try:
                    if (state := domain.parse(each)) is not None:
                        allowed[state] = True
                except UnseenValue as warning:
                    parsed.warnings += (str(warning),)
            if allowed.any():
                parsed.conditions.restrict(position, allowed)
        case Reals() | FreeText():
            if (measured := domain.parse(value)) is not None:
                logs = compiled.measurements[domain.name].log_likelihoods([measured])[0]  # type: ignore[list-item]
                if parsed.measured.setdefault(domain.name, (measured, logs))[0] != measured:
                    raise given_two_values(domain.name)
                parsed.is_weighted = True
        case Ignored():
            pass
        case _:
            assert_never(domain)


def _read_interventions(
    context: QueryContext, conditions: Conditions, interventions: Mapping[str, Any]
) -> None:
    if context.compiled.network is None:
        raise InvalidRequest(
            "'do' has no meaning for a joint table, which does not say what causes what. "
            "Use evidence, or store the model as a network."
        )
    context.compiled.index.refuse_repeats(interventions, "do")
    intervened = dict.fromkeys(conditions.intervened)
    for name, value in interventions.items():
        position = context.compiled.index.position(name)
        if value is not None:
            variable = context.compiled.variables[position]
            conditions.observe(position, Labels(variable).state(value), len(variable.states))
            intervened[position] = None
    conditions.intervened = tuple(intervened)


def _log_weights(variable: Variable, weights: Any) -> Floats:
    place = f"The likelihood of {quoted(variable.name)}"
    if not isinstance(weights, dict):
        raise InvalidRequest(
            f"{place} must be an object with a weight for each of {listed(variable.states)}."
        )
    logs: dict[int, float] = {}
    for name, weight in weights.items():
        state = variable.state(name)
        if type(weight) not in NUMBER_TYPES or not 0 <= weight < math.inf:
            raise InvalidRequest(
                f"{place} gives {quoted(name)} the weight {quoted(weight)}; it must be a number, 0 or more."
            )
        if state in logs:
            raise InvalidRequest(f"{place} gives the state {quoted(variable.states[state])} twice.")
        logs[state] = math.log(weight) if weight else -math.inf
    if missing := [name for state, name in enumerate(variable.states) if state not in logs]:
        raise InvalidRequest(f"{place} needs a weight for every state, and has none for {listed(missing)}.")
    return np.array([logs[state] for state in range(len(logs))])
