"""Whether two sets of variables are independent given a third: by the graph, or else by the numbers."""

from itertools import combinations

import numpy as np

from beliefd.engine.arcs import shortest_open_path
from beliefd.engine.compile import CompiledModel
from beliefd.errors import InvalidRequest
from beliefd.model.joint import JointTable
from beliefd.model.names import listed
from beliefd.queries.answers import Answer, Fields
from beliefd.queries.context import QueryContext

TOLERANCE = 1e-9
SIDES = ("x", "y", "conditioned_on")


def independence(context: QueryContext, request: Fields) -> Answer:
    """Needs no solver: a graph with no tables yet can answer too."""
    compiled = context.compiled
    position = compiled.index.position
    x, y = [*map(position, request["x"])], [*map(position, request["y"])]
    given = [*map(position, request.get("conditioned_on") or ())]
    if len({*x, *y, *given}) < len(x) + len(y) + len(given):
        _check_apart(compiled, x, y, given)
    if compiled.joint is not None:
        return {"independent": _factorises(compiled.joint, x, y, given), "basis": "numbers"}
    assert compiled.network is not None
    if path := shortest_open_path(compiled.network, x, y, given):
        return {"independent": False, "basis": "graph", "path": [compiled.index.names[each] for each in path]}
    return {"independent": True, "basis": "graph"}


def _check_apart(compiled: CompiledModel, *sides: list[int]) -> None:
    for (first, these), (second, those) in combinations(zip(SIDES, sides, strict=True), 2):
        if both := sorted(set(these).intersection(those)):
            names = [compiled.variables[variable].name for variable in both]
            raise InvalidRequest(f"{listed(names)} cannot be in both {first} and {second}.")


def _factorises(table: JointTable, x: list[int], y: list[int], given: list[int]) -> bool:
    """P(x, y | given) = P(x | given) P(y | given), checked from the possible rows alone."""
    x, y, given = (sorted(set(side)) for side in (x, y, given))
    rows = np.flatnonzero(table.probabilities)
    cells, members = table.group_rows(rows, given + x + y)
    rows, joint = rows[members], np.bincount(cells, table.probabilities[rows])

    def totals_over(variables: list[int]) -> tuple[np.ndarray, np.ndarray]:
        groups, _ = table.group_rows(rows, variables)
        return groups, np.bincount(groups, joint)[groups]

    contexts, context_total = totals_over(given)
    expected = (totals_over(given + x)[1] / context_total) * (totals_over(given + y)[1] / context_total)
    # What independence expects of the cells that cannot happen is all that it does not expect of the rest.
    expected_elsewhere = 1 - np.bincount(contexts, expected)
    return bool(max(np.abs(joint / context_total - expected).max(), expected_elsewhere.max()) <= TOLERANCE)
