"""Finds the causes whose only children are noisy-OR findings, as in diagnosis, and chooses their moves.

They need no chains of links, so they leave the general sweep. Moves are then cheap enough to give the causes
on which the runs differ many more, and to swap two that explain the same finding.
"""

import math

import numpy as np

from beliefd.engine.estimation.layout import Layout
from beliefd.engine.kernels.sampling.causes import ARC, GATE, LEAST_CHANCE, Gates, move_causes
from beliefd.engine.kernels.sampling.sweeps import RUNS, Runs
from beliefd.engine.kernels.structures import Domains
from beliefd.model.probabilities import Floats

# A gate's chance of being absent must not underflow, even with all of its causes present.
LEAST_LOG_ABSENT = -680.0
# For each cause, how many more turns, and how many swaps, a move has to share out.
EXTRA_TURNS, SWAPS = 1.5, 0.3
# A cause's share of those goes by this power of its variance between runs.
NEED_POWER = 0.7
# What a move is reckoned to take: about twice the truth, since such moves need less than the usual time.
SECONDS_PER_MOVE, SECONDS_PER_TURN, SECONDS_PER_ARC = 6e-4, 1e-6, 1e-7


class Causes:
    def __init__(self, layout: Layout) -> None:
        self._layout, count = layout, len(layout.sizes)
        self._gates = _noisy_ors(layout)
        gates, arcs, starts = self._gates
        sites, self._degrees = layout.core.sites, np.diff(starts)
        children = sites["children_end"] - sites["children_start"]
        is_moved = (self._degrees > 0) & (self._degrees == children) & ~layout.is_gate
        self.variables = np.flatnonzero(is_moved)
        # The general sweep keeps a gate only for the sake of its other causes.
        is_done = is_moved.copy()
        is_done[gates["variable"]] = np.bincount(arcs["gate"], ~is_moved[arcs["cause"]], len(gates)) == 0
        self.rest = layout.core._replace(order=layout.core.order[~is_done[layout.family[layout.core.order]]])
        arcs = arcs[is_moved[arcs["cause"]]]
        self._by_gate = arcs[np.argsort(arcs["gate"], kind="stable")]
        self._is_idle = False
        self.focus(np.zeros((count, 1)))

    def focus(self, gaps: Floats) -> None:
        """On where the runs differ. `gaps` is by variable and run."""
        needs = (gaps**2).sum(axis=1) ** NEED_POWER
        arcs = self._by_gate
        self._needs = np.cumsum(needs[self.variables])
        strengths = np.abs(arcs["first_fails"] - arcs["second_fails"])
        self._pulls = np.append(0.0, np.cumsum(needs[arcs["cause"]] * strengths))
        self._ends = self._pulls[np.searchsorted(arcs["gate"], np.arange(len(self._gates.gates) + 1))]

    def move(self, domains: Domains, weights: Floats, runs: Runs, random: np.random.Generator) -> float:
        """Returns the seconds that it is reckoned to take."""
        if self._is_idle:
            return 0.0
        # With no causes it still calls the kernel once, so that any estimate will do as a warm-up.
        self._is_idle = not len(self.variables)
        turns, pairs = self.variables, np.empty((0, 2), np.int64)
        if self._pulls[-1] > 0:
            picks = self._needs[-1] * random.random(math.ceil(EXTRA_TURNS * len(turns)))
            turns = np.append(turns[np.searchsorted(self._needs, picks)], turns)
            widths = np.diff(self._ends)
            running = np.cumsum(widths**2)
            gates = np.searchsorted(
                running, running[-1] * random.random(math.ceil(SWAPS * len(self.variables)))
            )
            picks = self._ends[gates, None] + widths[gates, None] * random.random((len(gates), 2))
            pairs = self._by_gate["cause"][np.searchsorted(self._pulls[1:], picks)]
            pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        chances = random.random((len(pairs) + len(turns) + len(self._gates.gates), RUNS))
        move_causes(self._layout.graph, domains, self._gates, pairs, turns, weights, chances, runs)
        arcs = self._degrees[turns].sum() + 3 * self._degrees[pairs].sum()
        return float(SECONDS_PER_MOVE + SECONDS_PER_TURN * len(chances) + SECONDS_PER_ARC * arcs)


def _noisy_ors(layout: Layout) -> Gates:
    """The two-state gates of two-state causes that are findings with no children, and not too extreme."""
    graph, family, core = layout.graph, layout.family, layout.core.order
    records, count = graph.variables, len(family)
    links = core[(layout.is_gate & layout.is_summed & (layout.sizes == 2))[family[core]]]
    is_leak = records["scope_end"][links] - records["scope_start"][links] == 1
    leaks, links = links[is_leak], links[~is_leak]
    causes = graph.scopes[records["scope_start"][links] + 1]
    # In a link's table, by the link before, the cause and itself: that the first and the last are absent.
    absent = records["absent"][links]
    entries = records["table_start"][links] + absent * (2 * layout.sizes[causes] + 1)
    fails = graph.values[entries], graph.values[entries + 2 * (layout.sizes[causes] > 1)]
    least = np.minimum(*fails)
    is_unfit = (least < LEAST_CHANCE) | (layout.sizes[causes] != 2)
    logs = np.bincount(family[links], np.where(is_unfit, -np.inf, np.log(least.clip(LEAST_CHANCE))), count)
    leak_fails = graph.values[records["table_start"][leaks] + records["absent"][leaks]]
    is_fit = (logs[family[leaks]] > LEAST_LOG_ABSENT) & (
        np.minimum(leak_fails, 1 - leak_fails) >= LEAST_CHANCE
    )

    gates, places = np.empty(is_fit.sum(), GATE), np.full(count, -1)
    gates["variable"], gates["leak_fails"] = family[leaks[is_fit]], leak_fails[is_fit]
    gates["absent"], places[gates["variable"]] = records["absent"][leaks[is_fit]], np.arange(len(gates))
    arcs = np.empty(len(links), ARC)
    arcs["cause"], arcs["gate"], (arcs["first_fails"], arcs["second_fails"]) = (
        causes,
        places[family[links]],
        fails,
    )
    arcs = arcs[arcs["gate"] >= 0]
    arcs = arcs[np.argsort(arcs["cause"], kind="stable")]
    return Gates(gates, arcs, np.searchsorted(arcs["cause"], np.arange(count + 1)))
