"""Whether a Gaussian for each class fits a numeric column, and the bins for one that it does not.

A column is first cut at its quantiles. Neighbouring bins are then merged twice: where the classes do not tell
them apart, and where other binned columns already say the same, which naive Bayes would count twice.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist

import numpy as np

from beliefd.data.threads import map_on_threads
from beliefd.learning.kernels import best_partition, quantile_gaps
from beliefd.model.classifier_attributes import VARIANCE_FLOOR, Counts, bin_likelihoods, bins_of
from beliefd.model.classifier_tree import AUTO, NAIVE
from beliefd.model.probabilities import Floats

QUANTILES = 20
# `structure=auto` smooths across bins, and so need not merge them. As for a histogram, their number is this
# factor times the cube root of the rows, within these limits.
FINE_FACTOR, FEWEST_FINE_BINS, MOST_FINE_BINS = 2.75, 8, 24
# This much of their spacing is a cosine's, which makes the tails finer.
TAIL_SHARE = 0.6
# What a cut must add to the log marginal likelihood of the classes.
CUT_PENALTY = 2.0
# A cut is redundant if removing it lowers the log loss by this many standard errors, and this much for a row.
MIN_STANDARD_ERRORS, MIN_GAIN = 3.0, 0.002
SAMPLED_ROWS, SAMPLED_CELLS = 10_000, 200_000
# Fewer values than these cannot show a shape, or that a class is constant.
MIN_VALUES, MIN_VALUES_IN_A_CLASS, MIN_CONSTANT_VALUES = 30, 5, 3
# A misfit must be large enough to matter. A uniform distribution, at 0.057, is not.
MAX_DISTANCE, MAX_EXCESS_KURTOSIS = 0.07, 1.0
# It must also pass these, over the root of the count. About one Gaussian column in 200 does by chance.
CHANCE_DISTANCE, CHANCE_DISTANCE_IN_A_CLASS, CHANCE_KURTOSIS = 1.1, 1.5, 3 * math.sqrt(24)
SAMPLED_ROWS_IN_A_CLASS = 2000

_GRID = np.linspace(-6, 6, 601)
_NORMAL_CDF = np.array([NormalDist().cdf(score) for score in _GRID])


@dataclass(frozen=True)
class _Bins:
    cuts: Floats
    counts: Counts  # classes × bins

    @property
    def ratios(self) -> Floats:
        """P(bin | class) / P(bin) for each bin and class, and a last row of ones for a missing value."""
        likelihoods = bin_likelihoods(self.counts)
        return np.vstack([(likelihoods / likelihoods.mean(axis=0)).T, np.ones(len(likelihoods))])

    def keeping(self, kept: np.ndarray) -> "_Bins":
        """With only the cuts at these positions."""
        return _Bins(self.cuts[kept], np.add.reduceat(self.counts, [0, *(kept + 1)], axis=1))


def choose_cuts(
    columns: Mapping[str, Floats], classes: np.ndarray, class_count: int, structure: str
) -> dict[str, tuple[float, ...]]:
    """NaN is missing. Except for `auto`, a column that says nothing about the class gets no cuts."""
    if structure == AUTO:
        count = min(max(round(FINE_FACTOR * len(classes) ** (1 / 3)), FEWEST_FINE_BINS), MOST_FINE_BINS)
        fine = partial(quantile_cuts, count=count, tail_share=TAIL_SHARE)
        found = map_on_threads(fine, columns.values(), len(columns) * len(classes))
        return {name: tuple(cuts.tolist()) for name, cuts in zip(columns, found, strict=True)}
    cut = partial(_informative_bins, classes=classes, class_count=class_count)
    binned = dict(
        zip(columns, map_on_threads(cut, columns.values(), len(columns) * len(classes)), strict=True)
    )
    informative = {name: bins for name, bins in binned.items() if len(bins.cuts)}
    if structure == NAIVE and len(informative) > 1:
        binned |= _without_redundant_cuts(informative, columns, classes, class_count)
    return {name: tuple(bins.cuts.tolist()) for name, bins in binned.items()}


def count_bins(
    cuts: Sequence[float] | Floats, numbers: Floats, classes: np.ndarray, class_count: int
) -> Counts:
    size = len(cuts) + 2
    cells = np.bincount(classes.astype(np.intp) * size + bins_of(cuts, numbers), minlength=class_count * size)
    return cells.reshape(class_count, size)[:, :-1]


def _informative_bins(numbers: Floats, classes: np.ndarray, class_count: int) -> _Bins:
    cuts = quantile_cuts(numbers)
    bins = _Bins(cuts, count_bins(cuts, numbers, classes, class_count))
    return bins.keeping(np.flatnonzero(best_partition(np.ascontiguousarray(bins.counts.T), CUT_PENALTY)))


def quantile_cuts(numbers: Floats, count: int = QUANTILES, tail_share: float = 0.0) -> Floats:
    """A value that fills a bin alone, as 0 often does, gets one. The others share the remaining bins."""
    gaps = np.empty((min(2 * count, len(numbers)), 3))
    found = quantile_gaps(np.sort(numbers), count, tail_share, gaps)
    # A round number near the middle of each gap.
    return np.array(
        [
            cut + 0.0 if low < (cut := round((low + high) / 2, int(decimals))) <= high else high
            for low, high, decimals in gaps[:found].tolist()
        ]
    )


def _without_redundant_cuts(
    binned: dict[str, _Bins], columns: Mapping[str, Floats], classes: np.ndarray, class_count: int
) -> dict[str, _Bins]:
    """Each column keeps one cut at least, so that it still says something when it is all that is known."""
    log_priors = np.log(np.bincount(classes, minlength=class_count) + 0.5)
    size = min(len(classes), SAMPLED_ROWS, SAMPLED_CELLS // class_count)
    rows = np.sort(np.random.default_rng(0).choice(len(classes), size, replace=False))

    def log_ratios(name: str, bins: _Bins) -> Floats:
        return np.log(bins.ratios)[bins_of(bins.cuts, columns[name][rows])]

    scores = log_priors + sum(log_ratios(name, bins) for name, bins in binned.items())
    pruned = {}
    for name, bins in binned.items():
        if len(bins.cuts) > 1:
            scores -= log_ratios(name, bins)
            others = np.exp(scores - scores.max(axis=1, keepdims=True))
            bins = pruned[name] = _pruned(bins, columns[name][rows], classes[rows], others)
            scores += log_ratios(name, bins)
    return pruned


def _pruned(bins: _Bins, numbers: Floats, classes: np.ndarray, others: Floats) -> _Bins:
    """`others` has each row's weights on the classes from all other columns."""
    places = bins_of(bins.cuts, numbers)
    order = places.argsort(kind="stable")
    places, classes, others = places[order], classes[order], others[order]
    # Bin i has the rows from edges[i] to edges[i + 1]. Those with no value come after the last.
    edges = places.searchsorted(np.arange(len(bins.cuts) + 2))

    def losses(ratios: Floats, at: int, width: int) -> Floats:
        rows = slice(edges[at], edges[at + width])
        return np.log(others[rows] @ ratios[at] / ratios[at, classes[rows]])

    while len(bins.cuts) > 1:
        positions, ratios, gains = np.arange(len(bins.cuts)), bins.ratios, []
        now = np.concatenate([losses(ratios, at, 1) for at in range(len(bins.cuts) + 1)])
        for at in range(len(positions)):
            merged = bins.keeping(np.delete(positions, at))
            by_row = now[edges[at] : edges[at + 2]] - losses(merged.ratios, at, 2)
            needed = max(MIN_STANDARD_ERRORS * math.sqrt(by_row @ by_row), MIN_GAIN * len(classes))
            gains.append(by_row.sum() - needed)
        if max(gains) <= 0:
            break
        best = int(np.argmax(gains))
        bins, edges = bins.keeping(np.delete(positions, best)), np.delete(edges, best + 1)
    return bins


def class_sample(classes: np.ndarray) -> np.ndarray:
    """Rows enough to show each class's shape, however rare the class."""
    shares = SAMPLED_ROWS_IN_A_CLASS / np.maximum(np.bincount(classes), 1)
    return np.flatnonzero(np.random.default_rng(0).random(len(classes)) < shares[classes])


def fits_gaussians(numbers: Floats, classes: np.ndarray, sample: np.ndarray) -> bool:
    """By the Kolmogorov-Smirnov distance and the kurtosis of the standard scores. NaN is missing.

    The shape is judged on the rows in `sample`, but the scores are by all rows, so that no outlier is missed.
    """
    some, own = numbers[sample], classes[sample]
    if (missing := np.isnan(numbers)).any():
        numbers, classes = numbers[~missing], classes[~missing]
        some, own = some[~missing[sample]], own[~missing[sample]]
    if len(some) < MIN_VALUES or not (spread := np.ptp(numbers)):
        return True
    counts = np.bincount(classes)
    means = np.bincount(classes, numbers) / np.maximum(counts, 1)
    # Rescaled, so that no square overflows.
    variances = np.bincount(classes, ((numbers - means[classes]) / spread) ** 2) / np.maximum(counts, 1)
    overall = counts @ (variances + ((means - numbers.mean()) / spread) ** 2) / len(numbers)
    is_constant = variances < VARIANCE_FLOOR * overall
    if (is_constant & (counts >= MIN_CONSTANT_VALUES)).any():
        return False
    shown = counts[own] >= MIN_VALUES_IN_A_CLASS
    some, own = some[shown], own[shown]
    if len(some) < MIN_VALUES:
        return True
    scores = (some - means[own]) / spread / np.sqrt(variances[own])
    if np.mean(np.square(scores**2)) - 3 > max(MAX_EXCESS_KURTOSIS, CHANCE_KURTOSIS / math.sqrt(len(scores))):
        return False
    quantiles = np.interp(scores, _GRID, _NORMAL_CDF)
    return _are_uniform(quantiles, np.zeros_like(own), CHANCE_DISTANCE) and _are_uniform(
        quantiles, own, CHANCE_DISTANCE_IN_A_CLASS
    )


def _are_uniform(quantiles: Floats, groups: np.ndarray, chance_distance: float) -> bool:
    """In every group. Tied values take their middle rank, so that rounded measurements are no misfit."""
    keys, ties = np.unique(groups + quantiles, return_counts=True)
    sizes, own = np.bincount(groups), keys.astype(np.intp)
    ranks = ties.cumsum() - ties / 2 - (sizes.cumsum() - sizes)[own]
    allowed = np.maximum(MAX_DISTANCE, chance_distance / np.sqrt(sizes[own]))
    return bool((np.abs(keys - own - ranks / sizes[own]) <= allowed).all())
