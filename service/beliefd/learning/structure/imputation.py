"""Draws values for empty cells, so that every family can be scored on the same, whole rows.

Scoring each family on the rows that have it compares unlike things, and so gives only a first graph. A state
for "missing" would learn why cells are empty. This is the E step of structural EM, done by Gibbs sampling.
"""

import math
from collections.abc import Sequence

import numpy as np

from beliefd.caller import check_caller
from beliefd.jit import clock
from beliefd.learning.structure.constraints import Graph
from beliefd.model.probabilities import Floats

MIN_SWEEPS, MAX_SWEEPS = 3, 8
# A larger table gets fewer sweeps.
SWEPT_CELLS = 20_000_000
CHANCES_AT_ONCE = 1 << 20
# The weight, in rows, that draws each row of a table towards the variable's own frequencies.
SMOOTHING = 1.0
# Weighted rows are copied up to this many cells.
MAX_COPIED_CELLS = 10_000_000


def spread_out(codes: np.ndarray, weights: Floats | None) -> tuple[np.ndarray, Floats | None]:
    """With rows copied until they weigh about 1, as far as memory allows.

    Counts then give just what the rows repeated would, and no one draw for many cases passes for evidence.
    """
    if weights is None:
        return codes, None
    unit = max(1.0, weights.sum() * len(codes) / MAX_COPIED_CELLS)
    is_copied = (codes.min(axis=0) < 0) | (unit == 1 and not (weights % 1).any())
    copies = np.where(is_copied, np.ceil(weights / unit), 1).astype(np.int64)
    shares = (weights / copies).repeat(copies)
    return codes.repeat(copies, axis=1), None if (shares == 1).all() else shares


class Imputer:
    """`completed` is `codes`, variables × rows, with the latest draw in place of each -1."""

    def __init__(self, codes: np.ndarray, sizes: Sequence[int], weights: Floats | None, seed: int) -> None:
        self._codes, self._sizes, self._weights = codes, sizes, weights
        self._random = np.random.default_rng(seed)
        self._gaps = {
            each: np.flatnonzero(codes[each] < 0) for each in np.flatnonzero(codes.min(axis=1) < 0).tolist()
        }
        counts = [
            np.bincount(own + 1, weights, size + 1)[1:] + 0.5 for own, size in zip(codes, sizes, strict=True)
        ]
        self._frequencies = [own / own.sum() for own in counts]
        self._is_fresh = True
        self.completed = codes.copy()
        for variable, rows in self._gaps.items():
            self.completed[variable, rows] = self._random.choice(
                sizes[variable], len(rows), p=self._frequencies[variable]
            )

    def redraw(self, graph: Graph, deadline: float) -> None:
        """By turns, counts the graph's tables and draws each empty cell given the rest of its row."""
        # Each row's entry in each table that has a gap, and for each variable its stride in its tables.
        entries: dict[int, np.ndarray] = {}
        strides: dict[int, dict[int, int]] = {variable: {} for variable in self._gaps}
        for child, parents in enumerate(graph):
            if any(member in self._gaps for member in (child, *parents)):
                entries[child], stride = np.zeros(self._codes.shape[1], np.int32), 1
                for member in (child, *parents):
                    entries[child] += self.completed[member] * np.int32(stride)
                    strides.get(member, {})[child] = stride
                    stride *= self._sizes[member]
        for _ in range(min(max(SWEPT_CELLS // self._codes.size, MIN_SWEEPS), MAX_SWEEPS)):
            logs = {child: self._log_table(child, graph[child], own) for child, own in entries.items()}
            for variable, rows in self._gaps.items():
                step = max(CHANCES_AT_ONCE // self._sizes[variable], 1)
                for start in range(0, len(rows), step):
                    check_caller()
                    if clock() > deadline:
                        return
                    self._draw(variable, rows[start : start + step], strides[variable], entries, logs)
        self._is_fresh = False

    def _log_table(self, child: int, parents: Sequence[int], entries: np.ndarray) -> Floats:
        """The first draws knew no arcs, and would long hold the tables back, so they do not count."""
        family = [child, *parents]
        rows = self._codes[family].min(axis=0) >= 0 if self._is_fresh else slice(None)
        weights = None if self._weights is None else self._weights[rows]
        counts = np.bincount(entries[rows], weights, math.prod(self._sizes[member] for member in family))
        table = counts.reshape(-1, self._sizes[child]) + SMOOTHING * self._frequencies[child]
        return np.log(table / table.sum(axis=1, keepdims=True)).ravel()

    def _draw(
        self,
        variable: int,
        rows: np.ndarray,
        strides: dict[int, int],
        entries: dict[int, np.ndarray],
        logs: dict[int, Floats],
    ) -> None:
        old = self.completed[variable, rows].astype(np.int32)
        states = np.arange(self._sizes[variable])[:, None]
        firsts = {child: entries[child][rows] - old * stride for child, stride in strides.items()}
        scores = np.zeros((len(states), len(rows)))
        for child, stride in strides.items():
            scores += logs[child].take(firsts[child] + states * stride)
        running = np.exp(scores - scores.max(axis=0)).cumsum(axis=0)
        new = (running[:-1] < self._random.random(len(rows)) * running[-1]).sum(axis=0)
        self.completed[variable, rows] = new
        for child, stride in strides.items():
            entries[child][rows] = firsts[child] + new * stride
