"""The joint distribution of some variables, or a whole conditional table."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np
import orjson

from beliefd.budget import BytesPer, Deadline
from beliefd.engine.conditions import Conditions
from beliefd.errors import InvalidRequest
from beliefd.model.names import listed
from beliefd.model.probabilities import Floats
from beliefd.queries.answers import Answer, Fields, Scope
from beliefd.queries.conditions import read_conditions, read_variables
from beliefd.queries.conflicts import require_possible
from beliefd.queries.context import QueryContext

# A row's JSON, up to its probability. Each part has several texts, and the rows are their product.
Parts = list[list[bytes]]
SHORTEST_RUN = 128


def joint(context: QueryContext, request: Fields) -> Answer:
    """The rows are written as JSON at once, since making two objects of each would take most of the time."""
    parsed, (given, asked) = read_conditions(context, request), _read_sides(context, request)
    labels = [context.compiled.labels[variable] for variable in given + asked]
    counts = [len(states) for _, states in labels]
    context.check_row_count(math.prod(counts), "Ask about fewer variables.")
    logs = context.solver.log_joint(_without_weights_on(given, parsed.conditions), given + asked)
    require_possible(context.solver, parsed.conditions, logs[logs.argmax()])

    parts = _parts(labels[: len(given)], labels[len(given) :])
    row_bytes = BytesPer.WRITTEN_NUMBER + sum(sum(map(len, texts)) // len(texts) for texts in parts)
    with context.reserve(len(logs), BytesPer.JOINT_BYTE * row_bytes):
        shares = _shares(logs.reshape(math.prod(counts[: len(given)]), -1))
        rows = orjson.Fragment(_written(parts, shares, context.deadline))
    return parsed.annotate({"rows": rows})


def _read_sides(context: QueryContext, request: Fields) -> tuple[list[int], list[int]]:
    """The variables to condition on, and those asked about."""
    variables, given = (
        context.compiled.variables,
        read_variables(context, request.get("conditioned_on") or []),
    )
    if "variables" not in request:
        return given, sorted(set(range(len(variables))).difference(given))
    asked = read_variables(context, request["variables"])
    if both := set(asked).intersection(given):
        names = [variables[variable].name for variable in sorted(both)]
        raise InvalidRequest(f"{listed(names)} cannot be in both variables and conditioned_on.")
    return given, asked


def _without_weights_on(given: list[int], conditions: Conditions) -> Conditions:
    """A weight on a conditioning variable cancels within each block, and an extreme one would cost digits."""
    plain = conditions.copy()
    for variable in conditions.log_weights.keys() & given:
        plain.log_weights[variable] = np.where(conditions.log_weights[variable] > -np.inf, 0.0, -np.inf)
    return plain


@np.errstate(invalid="ignore")
def _shares(logs: Floats) -> Floats:
    """Each row as a distribution, or NaNs if it is impossible. Those are written as null."""
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def _parts(given: Scope, asked: Scope) -> Parts:
    opening = [[b'{"given":{'], *_members(given), [b"},"]] if given else [[b"{"]]
    return [*opening, [b'"assignment":{'], *_members(asked), [b'},"probability":']]


def _members(labels: Scope) -> Iterator[list[bytes]]:
    for place, (name, states) in enumerate(labels):
        comma = b"," if place else b""
        yield [comma + orjson.dumps({name: state})[1:-1] for state in states]


def _written(parts: Parts, shares: Floats, deadline: Deadline) -> bytes:
    """The rows come in runs that begin alike, and every run has the same endings."""
    endings = [b""]
    while parts and len(endings) < SHORTEST_RUN:
        parts, endings = parts[:-1], [text + ending for text in parts[-1] for ending in endings]
    # Four pieces to a row: its beginning, its ending, its probability and its close.
    pieces, runs = [b"},"] * (4 * len(endings)), []
    pieces[1::4] = endings
    for beginning, own in zip(product(*parts), shares.reshape(-1, len(endings)), strict=True):
        deadline.check()
        pieces[0::4] = [b"".join(beginning)] * len(endings)
        pieces[2::4] = orjson.dumps(own, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].split(b",")
        runs.append(b"".join(pieces))
    return b"".join([b"[", *runs[:-1], runs[-1].removesuffix(b","), b"]"])
