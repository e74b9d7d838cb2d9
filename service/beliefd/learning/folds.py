"""Deals rows into the folds of a cross-validation.

A row with a count stands for that many cases, and each case is dealt by itself. Held out whole, a row of a
frequency table would be a combination that its fold's model had never seen.
"""

from dataclasses import dataclass, replace

import numpy as np

from beliefd.budget import Budget, BytesPer
from beliefd.data.table import Table
from beliefd.data.weights import MAX_REPEATED_CELLS, are_counts
from beliefd.errors import InvalidRequest


@dataclass(frozen=True)
class Dealt:
    """Each row's share of each fold that it has any in, in the order of the rows."""

    rows: np.ndarray
    folds: np.ndarray
    weights: np.ndarray

    def outside(self, fold: int, table: Table) -> Table:
        """What is left of the table without that fold, any rows that were not dealt included."""
        left = np.ones(table.height, np.int64) if table.weights is None else table.weights.copy()
        is_held = self.folds == fold
        left[self.rows[is_held]] -= self.weights[is_held]
        return (table if table.weights is None else replace(table, weights=left)).take(np.flatnonzero(left))


def deal(classes: np.ndarray, weights: np.ndarray, folds: int, seed: int, budget: Budget) -> Dealt:
    """No weight is 0. Fractions count no cases, so rows that have them are dealt whole."""
    rows = np.arange(len(classes))
    cases = int(weights.sum()) if are_counts(weights) else len(rows)
    if folds > cases:
        raise InvalidRequest(f"There are only {cases:,} rows to score, too few to deal into {folds:,} folds.")
    if cases == len(rows):
        return Dealt(rows, stratified_folds(classes, folds, seed), weights)
    budget.check_memory(BytesPer.DEALT_ROW * min(cases, len(rows) * folds))
    if cases <= max(MAX_REPEATED_CELLS, len(rows) * folds):
        rows = rows.repeat(weights)
        cells, shares = np.unique(
            rows * folds + stratified_folds(classes[rows], folds, seed), return_counts=True
        )
    else:
        # Among so many cases, chance gives each fold its share of a class.
        drawn = np.random.default_rng(seed).multinomial(weights, np.full(folds, 1 / folds)).ravel()
        cells, shares = np.flatnonzero(drawn), drawn[drawn > 0]
    return Dealt(cells // folds, cells % folds, shares)


def stratified_folds(classes: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Shuffles the rows, sorts them by class and deals them round, so that each fold gets its share."""
    shuffled = np.random.default_rng(seed).permutation(len(classes))
    fold_of = np.empty(len(classes), dtype=np.intp)
    fold_of[shuffled[classes[shuffled].argsort(kind="stable")]] = np.arange(len(classes)) % folds
    return fold_of
