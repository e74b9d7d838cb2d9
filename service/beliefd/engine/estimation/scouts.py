"""A few runs are *scouts*, for which rare states are as likely as any until annealing ends.

If a rare cause could explain the findings, they start from that explanation. Either the runs then come to
agree, or it shows.

A state may be rare though no entry of its table is small, as when it needs many things at once. So for half
of the scouts, rarity is judged by a pass down the arcs that takes each variable's parents as independent. A
pass back up finds what would bring such a state about, and they start from there, since no move may lead to
it. For the other half, a state is rare if any row of its table says so.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from beliefd.budget import Deadline
from beliefd.engine.estimation.layout import Layout
from beliefd.engine.graph import parents_in
from beliefd.engine.kernels.sampling.sweeps import RUNS
from beliefd.model.probabilities import Floats

SCOUTS = 8
# Each run's kind.
PLAIN, BY_MARGINAL, BY_ROW = range(3)
KINDS = np.array([BY_MARGINAL, BY_ROW] * (SCOUTS // 2) + [PLAIN] * (RUNS - SCOUTS))
RARE = 0.02
# At the start, a rare state is this many times as likely as the others.
EAGERNESS = 1000.0
# After the first draw, a state that a lead is against keeps at least this weight.
KEPT_LEAD = 0.2
# No weight is less than this share of another, so that none underflows.
LEAST = 1e-100


class Scouting(NamedTuple):
    """Log weights, by kind of run and slot."""

    rare: np.ndarray  # the variables that have boosts
    boosts: Floats
    # For the first draw, which goes from parents to children: the variables that have leads, and those.
    leading: np.ndarray
    leads: Floats


def scouting(layout: Layout, deadline: Deadline) -> Scouting:
    passes = _Passes(layout)
    # Any one cause sets off a gate, so one with no children asks for nothing that its causes do not.
    is_left_out = (layout.is_summed & layout.is_gate)[layout.family[layout.core.order]]
    order = layout.core.order[~is_left_out].tolist()
    for variable in order:
        deadline.check()
        passes.find_rare_states(variable)
    passes.leads[:] = passes.boosts
    for variable in reversed(order):
        if variable in passes.wishes:
            deadline.check()
            passes.lead_to_wish(variable)
    has_boost = np.logical_or.reduceat(passes.boosts.any(axis=0), layout.graph.variables["first_slot"])
    leading = np.flatnonzero(has_boost | passes.has_lead)
    return Scouting(np.flatnonzero(has_boost), passes.boosts, leading, passes.leads)


class _Passes:
    """A variable's *wish* weighs its states by how far they bring about a rare state, its own or below it."""

    def __init__(self, layout: Layout) -> None:
        graph, findings, self._layout = layout.graph, layout.case.findings, layout
        self._weights = np.ones(graph.slots)
        self._weights[layout.slots_of(findings.weighted)] = np.exp(findings.log_weights[0])
        firsts_and_sizes = graph.variables[["first_slot", "states"]].tolist()
        self._slots = [slice(first, first + size) for first, size in firsts_and_sizes]
        self._beliefs: dict[int, Floats] = {}
        self.wishes: dict[int, Floats] = {}
        self.boosts, self.leads = np.zeros((2, 3, graph.slots))
        self.has_lead = np.zeros(len(graph.variables), np.bool_)

    def find_rare_states(self, variable: int) -> None:
        """On the way down, after its parents."""
        layout, own = self._layout, self._slots[variable]
        rows, parents, weights = (
            layout.rows_of(variable),
            parents_in(layout.graph, variable),
            self._weights[own],
        )
        belief = _joint([self._beliefs[parent] for parent in parents]) @ rows * weights
        if parents and belief.sum() < RARE:
            # Annealing starts without the findings, and would forget a rare one's explanation meanwhile.
            self.wishes[variable] = weights
            self.boosts[BY_MARGINAL, own] = np.log(weights.clip(max(belief.sum(), LEAST)))
        if not layout.is_summed[variable] and np.count_nonzero(belief) > 1:
            by_marginal = _boosts(belief / belief.sum())
            by_row = _boosts(rows.min(axis=0, initial=1.0, where=rows > 0)) ** (belief > 0)
            by_row = by_marginal if layout.is_gate[variable] else by_row
            for kind, boost in ((BY_MARGINAL, by_marginal), (BY_ROW, by_row)):
                if boost.max() > 1:
                    # The largest entry, weighted, is 1, so that products neither overflow nor soon underflow.
                    self.boosts[kind, own] += np.log(boost / (boost * rows.max(axis=0)).max())
            if by_marginal.max() > 1:
                belief *= by_marginal
                if parents:
                    self.wishes[variable] = weights * by_marginal * EAGERNESS ** (by_marginal > 1)
        self._beliefs[variable] = (
            belief / belief.sum() if belief.any() else np.full(len(belief), 1 / len(belief))
        )

    def lead_to_wish(self, variable: int) -> None:
        """On the way back up, after its children. Its parents get wishes in turn."""
        layout, own = self._layout, self._slots[variable]
        wish = _scaled(self.wishes[variable])
        if not layout.is_summed[variable]:
            self.leads[BY_MARGINAL, own], self.has_lead[variable] = np.log(wish), True
            if not self.boosts[BY_MARGINAL, own].any():
                # Some of the lead stays, so that they do not all wander off before annealing ends.
                self.boosts[BY_MARGINAL, own] = np.log(wish.clip(KEPT_LEAD))
        parents = parents_in(layout.graph, variable)
        # Flattened, or each of several parents that are needed together would doubt that the others come.
        flattened = [np.sqrt(self._beliefs[parent]) for parent in parents]
        by_row = _joint(flattened) * (layout.rows_of(variable) @ wish)
        if not by_row.any():
            return
        before = 1
        for parent, belief in zip(parents, flattened, strict=True):
            message = by_row.reshape(before, len(belief), -1).sum(axis=(0, 2)) / belief.clip(LEAST**2)
            so_far = self.wishes.get(parent, self._weights[self._slots[parent]])
            self.wishes[parent], before = _scaled(so_far * _scaled(message)), before * len(belief)


def _scaled(weights: Floats) -> Floats:
    return (weights / weights.max()).clip(LEAST)


def _joint(beliefs: list[Floats]) -> Floats:
    """The chance of each row of a table whose parents have these."""
    return reduce(lambda joint, belief: np.multiply.outer(joint, belief).ravel(), beliefs, np.ones(1))


def _boosts(chances: Floats) -> Floats:
    return np.where((chances > 0) & (chances < RARE), 1 / chances.clip(LEAST), 1.0)
