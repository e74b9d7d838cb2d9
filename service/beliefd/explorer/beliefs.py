"""The numbers and marks that go on a diagram, from the same queries as `posterior` and `decide`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from beliefd.engine.strategy import payoff_chances
from beliefd.explorer.diagram import Diagram
from beliefd.model.spellings import as_number
from beliefd.model.variable import Variable
from beliefd.queries.answers import Fields
from beliefd.queries.conditions import ParsedConditions, parse_conditions
from beliefd.queries.context import QueryContext
from beliefd.queries.decide import decide
from beliefd.queries.posterior import posterior

OBSERVED, NARROWED, WEIGHTED, GIVEN, SET, MADE = "observed", "narrowed", "weighted", "given", "set", "made"
# An expectation this far below the smallest payoff is what rounding left of gains and losses that cancel.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Advice:
    """The answer of `decide`, and each drawn utility's share of its expected utility."""

    expected_utility: float
    decision: str | None
    options: Mapping[str, float]
    best: str | None
    awaiting: Sequence[str]
    shares: Mapping[str, float]
    # What is smaller than this reads as 0.
    negligible: float


@dataclass(frozen=True)
class Beliefs:
    """Each by variable name. All are empty for a network that has no tables yet."""

    posteriors: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    marks: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, float | str] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    # Only for a model with utilities.
    advice: Advice | None = None
    # The `mean` and `sd` of those whose states stand for numbers.
    moments: Mapping[str, Mapping[str, float | None]] = field(default_factory=dict)


def beliefs_on(diagram: Diagram, context: QueryContext, request: Fields) -> Beliefs:
    parsed = parse_conditions(context, request)
    advice = _advice(diagram, context, parsed) if context.compiled.payoffs else None
    targets = [box.name for box in diagram.boxes if box.states]
    moments = any(box.has_mean for box in diagram.boxes)
    answer = posterior(context, {"targets": targets, "moments": moments}).answer(parsed)
    values = {name: value for name, (value, _) in parsed.measured.items()}
    variables, index = context.compiled.variables, context.compiled.index
    for name, value in (request.get("evidence") or {}).items():
        if moments and is_measurement(variable := variables[index.column(name)], value):
            values[variable.name] = value
    return Beliefs(
        answer["posteriors"],
        _marks(context, request, parsed),
        values,
        parsed.warnings,
        advice,
        answer.get("moments", {}),
    )


def is_measurement(variable: Variable, value: object) -> bool:
    """Whether a finding is a number on the variable's scale, and not a state's name."""
    return variable.is_measured and str(value) not in variable.states and as_number(str(value)) is not None


def _advice(diagram: Diagram, context: QueryContext, parsed: ParsedConditions) -> Advice:
    answer, payoffs = decide(context, {}).answer(parsed), context.compiled.payoffs
    drawn = {box.name: payoffs[box.place] for box in diagram.boxes if box.kind == "utility"}
    chances = payoff_chances(context.solver, parsed.with_strategy(context).conditions, drawn.values())
    smallest = min(np.abs(table).min(where=table != 0, initial=np.inf) for _, table in payoffs)
    return Advice(
        expected_utility=answer["expected_utility"],
        decision=answer["decision"],
        options=answer["options"],
        best=answer["best"],
        awaiting=answer["awaiting"],
        shares={name: float(each @ drawn[name].table) for name, each in zip(drawn, chances, strict=True)},
        negligible=ROUNDING * float(smallest),
    )


def _marks(context: QueryContext, request: Fields, parsed: ParsedConditions) -> dict[str, str]:
    """Where several apply, the later and stronger one stands."""
    index, conditions = context.compiled.index, parsed.conditions
    in_evidence = {index.column(name) for name, value in (request.get("evidence") or {}).items() if value}
    marked = (
        (NARROWED, in_evidence & conditions.log_weights.keys()),
        (WEIGHTED, map(index.position, request.get("likelihood") or ())),
        (OBSERVED, [*conditions.observed, *map(index.column, parsed.measured)]),
        (GIVEN, parsed.implied),
        (SET, conditions.intervened),
        (MADE, conditions.observed.keys() & context.compiled.decisions),
    )
    return {index.names[position]: mark for mark, positions in marked for position in positions}
