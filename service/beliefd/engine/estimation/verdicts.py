"""Takes the runs' beliefs down after each move, and judges what they can be trusted for."""

import math
from typing import NamedTuple

import numpy as np

from beliefd.engine.estimation.chains import Chains, Move
from beliefd.engine.estimation.layout import Layout, spans
from beliefd.engine.estimation.tallies import Means, Tallies
from beliefd.engine.kernels.sampling.sweeps import RUNS
from beliefd.errors import TooComplex
from beliefd.model.probabilities import Floats

# With fewer, the runs have hardly moved from where they began.
MIN_EFFECTIVE_SAMPLES = 200
# Runs disagree when their variance is this many times what they claim, and more than a negligible one.
MAX_VARIANCE_RATIO, NEGLIGIBLE_VARIANCE = 6.0, 1e-6
# A variable that is this sure of its state may only be held there by its neighbours.
STILL = 1 - 1e-9
# Such a one draws blocks as a gap of this size would, over the number that have taken it in.
STILL_GAP = 0.3
# Below this, a variance is rounding.
NO_VARIANCE = 1e-20


class Verdict(NamedTuple):
    # With a column for each run: the targets' marginals end to end, and whatever else was measured.
    marginals: Floats
    measured: Floats
    # For each marginal, an error that all runs could share, by a missed state or by drift. 0 if certain.
    unseen: Floats
    samples: int
    effective_sample_size: float
    doubt: TooComplex | None
    seems_stuck: bool
    # Of the core: the mean by slot, and each run's gap from it where a variable's gaps are widest.
    core_marginals: Floats
    gaps: Floats


class Record:
    """Its tallies have rows for the core's states as sweeps see them and as blocks do, then for the rest."""

    def __init__(self, layout: Layout, measured_rows: int) -> None:
        self._layout, self._core = layout, layout.drawn_in(layout.core)
        self._core_slots = layout.slots_of(self._core)
        self._barren_slots = layout.slots_of(np.unique(layout.targets[layout.targets >= layout.core_size]))
        self._width = width = len(self._core_slots)
        self._rows = np.zeros(layout.graph.slots, np.int64)
        self._rows[self._core_slots] = np.arange(width)
        self._rows[self._barren_slots] = 2 * width + np.arange(len(self._barren_slots))
        self._measured_start = 2 * width + len(self._barren_slots)
        self.tallies = Tallies(self._measured_start + measured_rows)

    @staticmethod
    def rows_for(layout: Layout) -> int:
        barren = layout.targets[layout.targets >= layout.core_size]
        return int(2 * layout.sizes[layout.drawn_in(layout.core)].sum() + layout.sizes[barren].sum())

    def add(self, move: Move, drawn: np.ndarray, beliefs: Floats) -> None:
        if move is Move.BLOCK:
            slots = self._layout.slots_of(drawn)
            self.tallies.add(self._width + self._rows[slots], beliefs[slots])
        elif move is Move.SWEEP:
            self.tallies.add(slice(self._width), beliefs[self._core_slots])
        else:
            self.tallies.add(slice(2 * self._width, self._measured_start), beliefs[self._barren_slots])

    def add_measured(self, values: Floats) -> None:
        self.tallies.add(slice(self._measured_start, None), values)

    def verdict(self, chains: Chains) -> Verdict:
        layout, means, count = self._layout, self.tallies.means(), chains.samples
        best = self._best_rows(means)
        target_slots = layout.slots_of(layout.targets)
        core, asked = means.of(best[: self._width]), means.of(best[self._rows[target_slots]])
        is_live, is_open = _live_and_open(chains, layout.targets)
        sizes = _effective_sizes(asked)
        effective = float(sizes[is_open].min(initial=count))
        # However often a still variable is swept, only the runs' starts and its blocks could have moved it.
        looks = np.zeros(layout.graph.slots)
        blocks = means.draws[self._width : 2 * self._width]
        looks[self._core_slots] = self._looks_at_still(chains, core, blocks)
        tries = np.where(looks > 0, RUNS * looks, np.inf)
        # A state that seldom comes up may hang on the variable that moves least.
        slowest = _effective_sizes(core)[_live_and_open(chains, self._core)[1]].min(initial=effective)
        slowest = max(min(slowest, tries.min(initial=np.inf)), MIN_EFFECTIVE_SAMPLES)
        missed = 1 / np.minimum(sizes, tries[target_slots]).clip(1, slowest)
        unseen = is_open * np.hypot(missed, np.sqrt(asked.drift))
        ratio = float((asked.variance / (asked.claimed + NEGLIGIBLE_VARIANCE)).max(initial=0.0))
        core_marginals = np.zeros(layout.graph.slots)
        core_marginals[self._core_slots] = core.by_run.mean(axis=1)
        return Verdict(
            np.where(is_open[:, None], asked.by_run, is_live[:, None]),
            means.by_run[self._measured_start :],
            unseen,
            count,
            effective,
            _doubt(count, effective, ratio),
            ratio > MAX_VARIANCE_RATIO / 2,
            core_marginals,
            self._gaps(core, looks),
        )

    def _best_rows(self, means: Means) -> np.ndarray:
        """For each variable of the core, sweeps' or blocks': whichever errs less, unseen states and all."""
        variances = means.squared_errors + (RUNS * means.draws).clip(1) ** -2
        of_sweeps, of_blocks = variances[: 2 * self._width].reshape(2, -1)
        by_blocks = np.add.reduceat(of_blocks - of_sweeps, self._layout.starts_of(self._core)) < 0
        rows = np.arange(self._measured_start)
        rows[: self._width] += self._width * np.repeat(by_blocks, self._layout.sizes[self._core])
        return rows

    def _looks_at_still(self, chains: Chains, core: Means, blocks: Floats) -> Floats:
        """For the states of a tied variable that has never moved, its blocks and one; else 0."""
        surest = np.maximum.reduceat(core.by_run.mean(axis=1), self._layout.starts_of(self._core))
        is_still = (surest > STILL) & np.isin(self._core, chains.blocks.tied)
        return np.repeat(is_still, self._layout.sizes[self._core]) * (blocks + 1)

    def _gaps(self, core: Means, looks: Floats) -> Floats:
        gaps, sizes = np.zeros((self._layout.core_size, RUNS)), self._layout.sizes[self._core]
        widest = np.lexsort((core.variance, np.repeat(np.arange(len(sizes)), sizes)))[np.cumsum(sizes) - 1]
        gaps[self._core] = core.by_run[widest] - core.by_run[widest].mean(axis=1, keepdims=True)
        looks = looks[self._layout.graph.variables["first_slot"][: len(gaps)]]
        gaps[looks > 0] = STILL_GAP / looks[looks > 0, None]
        return gaps


def _effective_sizes(means: Means) -> Floats:
    """How many independent samples would give each probability its error, up to the number drawn."""
    shares, drawn = means.by_run.mean(axis=1), RUNS * means.draws
    has_error = means.squared_errors > NO_VARIANCE
    sizes = np.divide(shares * (1 - shares), means.squared_errors, drawn.copy(), where=has_error)
    return sizes.clip(0, drawn)


def _live_and_open(chains: Chains, variables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of their states, whether the findings and the zeros leave it possible, and uncertain too."""
    layout, domains = chains.layout, chains.domains
    firsts, live = layout.graph.variables["first_slot"][variables], domains.variables["live"][variables]
    is_live = np.zeros(layout.graph.slots, np.bool_)
    is_live[np.repeat(firsts, live) + domains.live_states[spans(firsts, live)]] = True
    is_live = is_live[layout.slots_of(variables)]
    return is_live, is_live & np.repeat(live > 1, layout.sizes[variables])


def _doubt(count: int, effective: float, ratio: float) -> TooComplex | None:
    way_out = "Raise seconds or count, or state fewer findings."
    if ratio > MAX_VARIANCE_RATIO and effective > 0:
        return TooComplex(
            f"After {count:,} samples, the {RUNS} independent runs differ by {math.sqrt(ratio):,.1f} times "
            f"the error that each claims, so no estimate can be trusted. {way_out}",
            estimate={"variance_ratio": ratio, "effective_sample_size": effective},
            budget={"variance_ratio": MAX_VARIANCE_RATIO, "effective_sample_size": MIN_EFFECTIVE_SAMPLES},
        )
    if effective < MIN_EFFECTIVE_SAMPLES:
        return TooComplex(
            f"The {count:,} samples have an effective sample size of {effective:.1f} here, and an estimate "
            f"needs {MIN_EFFECTIVE_SAMPLES} to be trusted. {way_out}",
            estimate={"effective_sample_size": effective},
            budget={"effective_sample_size": MIN_EFFECTIVE_SAMPLES},
        )
    return None
