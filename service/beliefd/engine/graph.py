"""Packs tables into the flat arrays that kernels read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from beliefd.engine.kernels.graphs.extending import NEW_TABLE, extended
from beliefd.engine.kernels.structures import VARIABLE, Graph
from beliefd.model.probabilities import Floats

_NO_TABLES = (np.empty(0), np.empty(0, np.uint64))
EMPTY = Graph(np.empty(0, VARIABLE), np.empty(0, np.int64), *_NO_TABLES, *_NO_TABLES, 0, 1, 1)


class Factor(NamedTuple):
    """A variable's table. The last axis of `rows` is the variable's own."""

    parents: Sequence[int]
    rows: Floats


class GraphBuilder:
    """Adds variables to a model's graph, or gives some of them new tables. The base is never changed."""

    def __init__(self, base: Graph = EMPTY, *, reserved: int = 0) -> None:
        """`reserved` positions are set aside for variables whose tables will be set."""
        assert not len(base.added_values), "a graph holds just one query's tables"
        self.base = base
        self._count = len(base.variables) + reserved
        self.tables: dict[int, Factor] = {}
        # What the planner needs to know of gates' chains: see `VARIABLE`.
        self.links: list[int] = []
        self.absent: dict[int, int] = {}

    def set(self, variable: int, parents: Sequence[int], rows: Floats) -> None:
        self.tables[variable] = Factor(parents, rows)

    def add(self, parents: Sequence[int], rows: Floats) -> int:
        self.set(self._count, parents, rows)
        self._count += 1
        return self._count - 1

    def build(self) -> Graph:
        if not self.tables:
            return self.base
        tables, scopes, values = [], [], []
        for owner, (parents, rows) in self.tables.items():
            tables.append((owner, len(parents) + 1, rows.shape[-1], rows.size))
            scopes += [*parents, owner]
            values.append(rows)
        graph = extended(
            self.base,
            self._count,
            np.array(tables, NEW_TABLE),
            np.array(scopes, np.int64),
            np.concatenate(values, axis=None, dtype=np.float64),
        )
        if self.links:
            graph.variables["is_link"][self.links] = True
            graph.variables["absent"][list(self.absent)] = list(self.absent.values())
        return merged(graph) if self.base is EMPTY else graph


def merged(graph: Graph) -> Graph:
    """With its added tables among its own, which leaves their place free for more."""
    variables, scopes, values, supports, added_values, added_supports, *sizes = graph
    if not len(added_values):
        return graph
    if len(values):
        added_values, added_supports = np.append(values, added_values), np.append(supports, added_supports)
    return Graph(variables, scopes, added_values, added_supports, *_NO_TABLES, *sizes)


def one_hot(outcomes: np.ndarray, states: int) -> Floats:
    """The rows of a table in which each has just the one outcome."""
    rows = np.zeros((len(outcomes), states))
    rows[np.arange(len(outcomes)), outcomes] = 1.0
    return rows


def parents_in(graph: Graph, variable: int) -> list[int]:
    record = graph.variables[variable]
    return graph.scopes[record["scope_start"] : record["scope_end"] - 1].tolist()


def table_in(graph: Graph, variable: int, values: np.ndarray) -> np.ndarray:
    """A view of the variable's rows in `values`, which is laid out as the graph's own are."""
    record = graph.variables[variable]
    return values[record["table_start"] :][: record["rows"] * record["states"]].reshape(-1, record["states"])
