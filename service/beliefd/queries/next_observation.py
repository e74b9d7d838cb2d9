"""Ranks what could be observed next by how much it would tell about the targets together."""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from beliefd.engine.compile import CompiledModel
from beliefd.engine.conditions import Conditions
from beliefd.engine.estimation.information import estimate_information
from beliefd.engine.information import information
from beliefd.engine.measured_information import measured_information
from beliefd.engine.stages import InfluenceDiagram
from beliefd.errors import InvalidRequest
from beliefd.model.classifier_attributes import NumericAttribute
from beliefd.model.names import listed
from beliefd.queries.answers import Answer, Fields, finite_or_none
from beliefd.queries.conditions import ParsedConditions, read_conditions, read_costs, read_variables
from beliefd.queries.conflicts import ConflictFinder
from beliefd.queries.context import QueryContext
from beliefd.queries.methods import Exact, Inferred, Method, method_for

DEFAULT_COST = 1


def next_observation(context: QueryContext, request: Fields) -> Answer:
    names, parsed = context.compiled.index.names, read_conditions(context, request)
    asked = _read_targets(context, request)
    targets = [each for each in asked if each not in parsed.conditions.observed]
    numeric = _numeric_attributes(context.compiled)
    candidates = _read_candidates(context, request, parsed, asked, numeric)
    costs = read_costs(context, request, numeric)
    found = _infer(context, method_for(context, request), parsed.conditions, targets, candidates)
    entropy, *bits = found.values
    entropy_error, *errors = found.standard_errors or [math.nan]
    errors_by_candidate = dict(zip(candidates, errors, strict=False))
    measured = _read_measured(context, request, parsed, numeric)
    bits += measured_information(
        context.solver, parsed.conditions, targets, [numeric[each] for each in measured]
    )
    candidates += measured

    rates = [
        _per_cost(gain, costs.get(each, DEFAULT_COST)) for each, gain in zip(candidates, bits, strict=True)
    ]
    ranked = sorted(zip(rates, bits, candidates, strict=True), key=lambda row: row[:2], reverse=True)
    ranking = []
    for rate, gain, candidate in ranked[: request.get("top")]:
        entry: Answer = {"variable": names[candidate], "information": gain}
        if found.standard_errors:
            entry["standard_error"] = errors_by_candidate.get(candidate, 0.0)
        if costs:
            entry |= {
                "cost": costs.get(candidate, DEFAULT_COST),
                "information_per_cost": finite_or_none(rate),
            }
        ranking.append(entry)
    answer: Answer = {"target": names[asked[0]]} if len(asked) == 1 else {}
    answer |= {
        "targets": [names[each] for each in targets],
        "entropy": finite_or_none(entropy),
        "ranking": ranking,
        **found.report,
    }
    if found.standard_errors:
        answer["entropy_standard_error"] = None if math.isnan(entropy) else entropy_error
    parsed.warnings += found.warnings
    return parsed.annotate(answer)


def _infer(
    context: QueryContext, method: Method, conditions: Conditions, targets: list[int], candidates: list[int]
) -> Inferred:
    """The values are the entropy, NaN if it is out of reach, and then each candidate's bits."""
    solver = context.solver

    def exactly() -> Inferred:
        if (found := information(solver, conditions, targets, candidates)) is None:
            raise ConflictFinder(solver).problem(conditions)
        entropy, bits = found
        return Inferred(math.nan, [math.nan if entropy is None else entropy, *bits])

    if isinstance(method, Exact):
        return exactly()
    if found := method.attempt(exactly):
        return method.as_exact(found)
    return method.estimate(conditions, partial(estimate_information, solver, conditions, targets, candidates))


def _per_cost(bits: float, cost: float) -> float:
    """What is free comes first, unless it tells nothing."""
    if cost:
        return bits / cost
    return math.inf if bits else 0.0


def _with_role(compiled: CompiledModel, role: str) -> list[int]:
    return [position for position, variable in enumerate(compiled.variables) if variable.role == role]


def _read_targets(context: QueryContext, request: Fields) -> list[int]:
    compiled = context.compiled
    if "target" in request and "targets" in request:
        raise InvalidRequest("Give either target or targets, not both.")
    if "target" in request or "targets" in request:
        return read_variables(context, request.get("targets") or [request["target"]])
    if compiled.target is not None:
        return [compiled.target]
    if targets := _with_role(compiled, "target"):
        return targets
    raise InvalidRequest(
        "No variable of this model has the role 'target'. Name one in 'target', or several in 'targets': "
        f"{listed([variable.name for variable in compiled.variables])}."
    )


def _numeric_attributes(compiled: CompiledModel) -> dict[int, NumericAttribute]:
    """A classifier's that have no states, by their places in the index."""
    return {
        compiled.index.exact[name]: each
        for name, each in compiled.measurements.items()
        if isinstance(each, NumericAttribute)
    }


def _read_measured(
    context: QueryContext, request: Fields, parsed: ParsedConditions, numeric: Collection[int]
) -> list[int]:
    """The candidates among the `numeric` attributes. One with a value has nothing more to tell."""
    index = context.compiled.index
    named = dict.fromkeys(map(index.column, request["candidates"])) if "candidates" in request else numeric
    return [each for each in named if each in numeric and index.names[each] not in parsed.measured]


def _read_candidates(
    context: QueryContext,
    request: Fields,
    parsed: ParsedConditions,
    asked: list[int],
    numeric: Collection[int],
) -> list[int]:
    compiled = context.compiled
    barred = {*asked, *_with_role(compiled, "target")}
    decisions = compiled.decisions
    diagram = InfluenceDiagram(compiled, replace(parsed.conditions, policies=())) if decisions else None
    if "candidates" in request:
        with_states = [name for name in request["candidates"] if compiled.index.column(name) not in numeric]
        named = read_variables(context, with_states)
        if left_out := [compiled.labels[each][0] for each in named if each in barred]:
            parsed.warnings += (f"A target is no test, so the ranking leaves out {listed(left_out)}.",)
        candidates = [each for each in named if each not in barred]
        if diagram:
            diagram.check_knowable(candidates, "Seeing")
        return candidates
    if diagram:
        barred.update(decisions, diagram.follows)
    return [each for each in untried_tests(compiled, parsed) if each not in barred]


def untried_tests(compiled: CompiledModel, parsed: ParsedConditions) -> list[int]:
    """The unobserved variables that the model's roles offer."""
    tests = set(_with_role(compiled, "observation") or compiled.all_positions)
    tests -= set(_with_role(compiled, "target"))
    return [each for each in parsed.unobserved(len(compiled.variables)) if each in tests]
