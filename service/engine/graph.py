"""Packs tables into the flat arrays that kernels read."""

from collections.abc import Sequence

import numpy as np

from service.engine.kernels.jit import Unchecked
from service.engine.kernels.structures import VARIABLE, Graph
from service.engine.query_kernels.packing import NEW_TABLE, extended
from service.model.probabilities import Floats

EMPTY = Graph(np.empty(0, VARIABLE), np.empty(0, np.int64), np.empty(0), np.empty(0, np.uint64), 0, 1, 1)

_extended = Unchecked(extended)


class GraphBuilder:
    """Adds variables to a graph, or gives some of its variables new tables. The base is never changed."""

    def __init__(self, base: Graph = EMPTY, *, reserved: int = 0) -> None:
        """`reserved` positions are set aside for variables whose tables will be set."""
        self._base = base
        self._count = len(base.variables) + reserved
        self._tables: dict[int, tuple[Sequence[int], Floats]] = {}

    def set(self, variable: int, parents: Sequence[int], rows: Floats) -> None:
        """The last axis of `rows` is the variable's own."""
        self._tables[variable] = (parents, rows)

    def add(self, parents: Sequence[int], rows: Floats) -> int:
        self.set(self._count, parents, rows)
        self._count += 1
        return self._count - 1

    def build(self) -> Graph:
        if not self._tables:
            return self._base
        tables, scopes, values = [], [], [self._base.values]
        for owner, (parents, rows) in self._tables.items():
            tables.append((owner, len(parents) + 1, rows.shape[-1], rows.size))
            scopes += [*parents, owner]
            values.append(rows)
        return _extended.call(
            self._base,
            self._count,
            np.array(tables, NEW_TABLE),
            np.array(scopes, np.int64),
            np.concatenate(values, axis=None, dtype=np.float64),
        )


def parents_in(graph: Graph, variable: int) -> list[int]:
    record = graph.variables[variable]
    return graph.scopes[record["scope_start"] : record["scope_end"] - 1].tolist()


def table_in(graph: Graph, variable: int, values: np.ndarray) -> np.ndarray:
    """A view of the variable's rows in `values`, which is laid out as the graph's own are."""
    record = graph.variables[variable]
    return values[record["table_start"] :][: record["rows"] * record["states"]].reshape(-1, record["states"])


def is_determined(graph: Graph, variable: int) -> bool:
    """True if the parents' states leave it no choice."""
    table = table_in(graph, variable, graph.values)
    return np.count_nonzero(table) == len(table)
