"""The table entries that a fit learns, as one flat array, with their Dirichlet prior."""

from dataclasses import replace

import numpy as np

from service.model.distributions import Table
from service.model.network import Network
from service.model.probabilities import Floats
from service.model.variable import combinations

# EM shrinks an unwanted entry for ever, and the slope by a vanishing one would overflow.
SMALLEST_ENTRY = 1e-200


class Entries:
    """The `learned` variables' tables one after another, row by row. A table that is absent is uniform.

    `strength` is an equivalent sample size, which each table spreads evenly over its rows.
    """

    def __init__(
        self, network: Network, learned: list[int], strength: float, *, prior_is_current: bool
    ) -> None:
        self.network, self.learned = network, learned
        nodes = [network.nodes[variable] for variable in learned]
        rows = np.array([combinations(network.parents_of(node)) for node in nodes])
        states = np.array([len(node.variable.states) for node in nodes])
        self._table_sizes, self._row_sizes = rows * states, np.repeat(states, rows)
        self._table_starts = np.cumsum(self._table_sizes) - self._table_sizes
        self.uniform = np.repeat(1 / states, self._table_sizes)
        self.current = self.uniform.copy()
        for node, table in zip(nodes, self.by_table(self.current), strict=True):
            if isinstance(node.distribution, Table):
                table[:] = node.distribution.rows.ravel()
        self._prior_means = self.current if prior_is_current else self.uniform
        self._alphas = self._prior_means * np.repeat(strength / rows, self._table_sizes)

    def by_table(self, values: Floats) -> list[Floats]:
        """Views, each flat."""
        return np.split(values, self._table_starts[1:])

    def in_uniform_tables(self) -> np.ndarray:
        """For each entry, whether its whole table is now uniform."""
        is_even = np.abs(self.current - self.uniform) < 1e-9
        return np.repeat(np.logical_and.reduceat(is_even, self._table_starts), self._table_sizes)

    def maximised(self, counts: Floats) -> Floats:
        return self.rows_scaled(counts + self._alphas)

    def rows_scaled(self, weights: Floats) -> Floats:
        """A row with no weight at all takes the prior."""
        sizes = self._row_sizes
        sums = np.repeat(np.add.reduceat(weights, np.cumsum(sizes) - sizes), sizes)
        scaled = np.divide(weights, sums, out=self._prior_means.copy(), where=sums > 0)
        return np.where(scaled > 0, np.maximum(scaled, SMALLEST_ENTRY), 0.0)

    def log_prior(self, values: Floats) -> float:
        has_prior = (self._alphas > 0) & (values > 0)
        return float(self._alphas[has_prior] @ np.log(values[has_prior]))

    def network_with(self, values: Floats) -> Network:
        nodes = list(self.network.nodes)
        for variable, table in zip(self.learned, self.by_table(values), strict=True):
            rows = table.reshape(-1, len(nodes[variable].variable.states))
            nodes[variable] = replace(nodes[variable], distribution=Table(rows))
        return replace(self.network, nodes=tuple(nodes))
