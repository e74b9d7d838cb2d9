"""Each run's mean of some quantities, and whether the runs differ by more than their own noise explains."""

from typing import NamedTuple

import numpy as np

from beliefd.engine.kernels.sampling.sweeps import RUNS
from beliefd.model.probabilities import Floats

# At this many, batches are joined in pairs. The first is always burn-in, which so grows with the runs.
MAX_BATCHES = 8
FIRST_BATCH_MOVES = 4
# Runs that still drift together agree with each other, and are wrong. Chance seldom gives this many times
# the expected variance between batches.
DRIFT_RATIO = 8.0


class Means(NamedTuple):
    by_run: Floats  # a row for each quantity
    draws: Floats  # how many times each run was asked
    variance: Floats  # of a run's mean, going by the other runs'
    claimed: Floats  # the same, going by each run's own batches
    drift: Floats  # the variance by batch of all the runs' mean, beyond any that chance would give it

    @property
    def squared_errors(self) -> Floats:
        return self.variance / RUNS + self.drift

    def of(self, rows: np.ndarray) -> "Means":
        return Means(*(each[rows] for each in self))


class Tallies:
    def __init__(self, rows: int) -> None:
        self._sums, self._draws = np.zeros((MAX_BATCHES, rows, RUNS)), np.zeros((MAX_BATCHES, rows))
        self.moves, self._batch_moves = 0, FIRST_BATCH_MOVES

    def add(self, rows: np.ndarray | slice, values: Floats) -> None:
        batch = self.moves // self._batch_moves
        self._sums[batch, rows] += values
        self._draws[batch, rows] += 1

    def end_move(self) -> bool:
        """True if that ended a batch."""
        self.moves += 1
        if self.moves == MAX_BATCHES * self._batch_moves:
            self._batch_moves *= 2
            for totals in (self._sums, self._draws):
                for batch in range(MAX_BATCHES):
                    totals[batch] = totals[2 * batch : 2 * batch + 2].sum(axis=0)
        return self.moves % self._batch_moves == 0

    def means(self) -> Means:
        kept = slice(1, self.moves // self._batch_moves + 1)
        sums, draws = self._sums[kept], self._draws[kept]
        total = draws.sum(axis=0)
        by_run = sums.sum(axis=0) / total.clip(1)[:, None]
        common, own = np.zeros((2, len(total)))
        for batch_sums, batch_draws in zip(sums, draws, strict=True):
            gaps, scale = batch_sums - batch_draws[:, None] * by_run, (batch_draws * total).clip(1)
            common += gaps.mean(axis=1) ** 2 / scale
            own += gaps.var(axis=1, ddof=1) / scale
        claimed = own / (np.count_nonzero(draws, axis=0) - 1).clip(1)
        drift = (common - DRIFT_RATIO * own / RUNS).clip(0)
        return Means(by_run, total, by_run.var(axis=1, ddof=1), claimed, drift)
