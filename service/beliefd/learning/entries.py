"""The table entries that a fit learns, as one flat array, with their Dirichlet prior."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise, starmap

import numpy as np

from beliefd.model.distributions import CPT
from beliefd.model.network import Network
from beliefd.model.probabilities import Floats
from beliefd.model.variable import combinations

# EM shrinks an unwanted entry for ever, and the derivative by a vanishing one would overflow.
SMALLEST_ENTRY = 1e-200


class Entries:
    """The `learned` variables' tables one after another, row by row. A table that is absent is uniform.

    `strength` is an equivalent sample size, which each table spreads evenly over its rows. The prior is
    centred on the current numbers, except in the rows for which `uniform_prior` is true. The `edited` rows,
    by variable, are not learned: they are their current numbers throughout, in `uniform` too.
    """

    def __init__(
        self,
        network: Network,
        learned: list[int],
        strength: float,
        uniform_prior: np.ndarray,
        edited: Mapping[str, list[int]] = {},
    ) -> None:
        self.network, self.learned = network, learned
        nodes = [network.nodes[variable] for variable in learned]
        rows = np.array([combinations(network.parents_of(node)) for node in nodes])
        states = np.array([len(node.variable.states) for node in nodes])
        self._table_sizes, self._row_sizes = rows * states, np.repeat(states, rows)
        self._row_counts, self._row_starts = rows, np.cumsum(self._row_sizes) - self._row_sizes
        self._first_rows = np.cumsum(rows) - rows
        self._tables = list(starmap(slice, pairwise([0, *self._table_sizes.cumsum().tolist()])))
        self.uniform = np.repeat(1 / states, self._table_sizes)
        self.current = self.uniform.copy()
        for node, table in zip(nodes, self.by_table(self.current), strict=True):
            if isinstance(node.distribution, CPT):
                table[:] = node.distribution.rows.ravel()
        is_edited = np.zeros(rows.sum(), np.bool_)
        for node, first in zip(nodes, self._first_rows, strict=True):
            if node.variable.name in edited:
                is_edited[first:][edited[node.variable.name]] = True
        self.is_edited = self.of_rows(is_edited)
        self.uniform[self.is_edited] = self.current[self.is_edited]
        prior_means = np.where(self.of_rows(uniform_prior), self.uniform, self.current)
        self._alphas = prior_means * np.repeat(strength / rows, self._table_sizes)

    def by_table(self, values: np.ndarray) -> list[np.ndarray]:
        """Views, each flat."""
        return [values[table] for table in self._tables]

    def laid_out(self, tables: Mapping[str, Floats]) -> Floats:
        """From flat tables by variable, with zeros for the others."""
        values = np.zeros(len(self.current))
        for variable, own in zip(self.learned, self.by_table(values), strict=True):
            own[:] = tables.get(self.network.variables[variable].name, 0.0)
        return values

    def of_rows(self, flags: np.ndarray) -> np.ndarray:
        """A flag for each row, as one for each entry."""
        return np.repeat(flags, self._row_sizes)

    def of_tables(self, flags: list[bool]) -> np.ndarray:
        return np.repeat(flags, self._table_sizes)

    def maximised(self, counts: Floats) -> Floats:
        """A row with no count keeps its numbers exactly."""
        is_learned = (self._row_sums(counts) > 0) & ~self.is_edited
        return np.where(is_learned, self.rows_scaled(counts + self._alphas), self.current)

    def rows_scaled(self, weights: Floats) -> Floats:
        sums = self._row_sums(weights)
        scaled = np.divide(weights, sums, out=np.zeros(len(weights)), where=sums > 0)
        return np.where(scaled > 0, np.maximum(scaled, SMALLEST_ENTRY), 0.0)

    def _row_sums(self, weights: Floats) -> Floats:
        return self.of_rows(np.add.reduceat(weights, self._row_starts))

    def untouched(self, values: Floats, shown: np.ndarray) -> Iterator[tuple[int, int, int]]:
        """Each variable with rows that no case shows and `values` leaves alone: how many, of how many."""
        is_same = np.logical_and.reduceat(values == self.current, self._row_starts) & ~shown
        is_same &= ~self.is_edited[self._row_starts]
        counts = np.add.reduceat(is_same.astype(np.int64), self._first_rows)
        for place in np.flatnonzero(counts).tolist():
            yield self.learned[place], int(counts[place]), int(self._row_counts[place])

    def log_prior(self, values: Floats) -> float:
        has_prior = (self._alphas > 0) & (values > 0)
        return float(self._alphas[has_prior] @ np.log(values[has_prior]))

    def network_with(self, values: Floats) -> Network:
        nodes = list(self.network.nodes)
        for variable, table in zip(self.learned, self.by_table(values), strict=True):
            rows = table.reshape(-1, len(nodes[variable].variable.states))
            nodes[variable] = replace(nodes[variable], distribution=CPT(rows), states_from_data=False)
        return replace(self.network, nodes=tuple(nodes))
