"""The tables of an augmented classifier, whose attributes each have one parent at most beside the class.

With `tan`, P(state | class, parent) is an m-estimate whose prior is P(state | parent). With `auto`, it is
proportional to

    P(state | parent) · own ** weights[0] · paired ** weights[1] · exp(shift)

where `own` is how much more often the class has the state than chance would give, and `paired` is the same
beside the parent's state. Appends move those three. `learning.tuning` fits the weights and the shifts.

Small tables spend their time in calls, so any number of attributes are worked on side by side.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from beliefd.model.classifier_attributes import Counts, Discrete, TextAttribute
from beliefd.model.classifier_kernels import add_groups, smooth
from beliefd.model.probabilities import Floats

STRUCTURES = NAIVE, TAN, AUTO = "naive", "tan", "auto"
# The rows that are added to both sides of each ratio, and those spread over P(state | parent).
OWN_PRIOR, PAIRED_PRIOR, BASE_PRIOR = 0.5, 1.5, 2.0
# Numbers are a parent by groups of neighbours, or few rows would share a state with any other.
STATES_IN_A_GROUP, FEWEST_GROUPS, MOST_GROUPS = 3, 4, 6
# A count is shared with its neighbours by a Gaussian kernel, this many deviations wide for a single row.
BANDWIDTH = 0.9
MAX_ORDERED_STATES = 64
# No state is made impossible by underflow.
LOWEST_LOGIT = -300.0


@dataclass(frozen=True)
class Link:
    """What training chose for one attribute. It holds until a retrain."""

    parent: str | None = None
    weights: tuple[float, float] | None = None
    # As a document gives them: by class and state, and one that is left out is 0. A model holds its own in
    # arrays, `Classifier.shifts`, since a wide table has many.
    shifts: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    def describe(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value}


def bounds(lengths: np.ndarray) -> np.ndarray:
    """Where each of these runs starts, and then where the last one ends."""
    found = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=found[1:])
    return found


class States:
    """Some attributes' states, end to end, and which of them are alike. Among labels, none are."""

    def __init__(self, attributes: Sequence[Discrete | TextAttribute]) -> None:
        tables = [
            each.counts.table() if isinstance(each, TextAttribute) else each.counts for each in attributes
        ]
        self.counts = np.ascontiguousarray(np.concatenate(tables, axis=1, dtype=np.float64))
        self.sizes = np.array([table.shape[1] for table in tables])
        self.starts, owners = bounds(self.sizes), np.arange(len(tables)).repeat(self.sizes)
        # Of each state: its place among its attribute's, and its number, which is NaN for a label.
        self.positions = np.arange(len(owners)) - self.starts[owners]
        self.numbers = np.full(len(owners), np.nan)
        for each, start, size in zip(attributes, self.starts.tolist(), self.sizes.tolist(), strict=False):
            if isinstance(each, TextAttribute) or not 1 < size <= MAX_ORDERED_STATES:
                continue
            if (numbers := each.numbers) is not None:
                self.numbers[start : start + size] = numbers
        self.is_label = np.isnan(self.numbers)
        self._find_neighbours(owners)

    def _find_neighbours(self, owners: np.ndarray) -> None:
        """`owners` has each state's attribute."""
        totals = self.counts.sum(axis=0) + 0.5
        rows = self.summed(totals)[owners]
        self.shares = totals / rows
        # The share of the rows below each state's middle. Each earlier attribute's shares sum to 1.
        order, ranks = np.lexsort((self.numbers, owners)), np.empty(len(owners))
        ranks[order] = self.shares[order].cumsum()
        self.ranks = np.minimum(np.maximum(ranks - owners - self.shares / 2, 1e-8), 1 - 1e-8)
        # Roughly normal scores, in bandwidths.
        self.scores = np.log(self.ranks / (1 - self.ranks)) * rows**0.2 / (1.8 * BANDWIDTH)
        self.scores[self.is_label] = np.nan
        wanted = np.minimum(np.maximum(self.sizes // STATES_IN_A_GROUP, FEWEST_GROUPS), MOST_GROUPS)
        self.groups = np.where(
            self.is_label | (self.sizes <= MOST_GROUPS)[owners],
            self.positions,
            # A rank that is just on a border stays there, however the attributes before it were rounded.
            (self.ranks * wanted[owners] + 1e-8).astype(np.int64),
        )
        self.group_counts = np.maximum.reduceat(self.groups, self.starts[:-1]) + 1

    def summed(self, by_state: Floats) -> Floats:
        """By attribute, along the last axis."""
        return np.add.reduceat(by_state, self.starts[:-1], axis=-1)

    def groups_of(self, attribute: int) -> np.ndarray:
        return self.groups[self.starts[attribute] : self.starts[attribute + 1]]


class Ratios:
    """Counts by class and cell, over those expected if the class did not matter.

    An attribute's table has a *run* of cells, one for each state, for its own counts. Then it has a run for
    each of its parent's groups. `pairs` has, by attribute, any parent's position and the counts with it.
    """

    def __init__(self, states: States, pairs: Mapping[int, tuple[int, Counts]]) -> None:
        self.states, self.parents = states, np.full(len(states.sizes), -1)
        self.parents[list(pairs)] = [parent for parent, _ in pairs.values()]
        runs = 1 + states.group_counts[self.parents] * (self.parents >= 0)
        # Where each attribute's cells start, and how many each run has.
        self.first_cells, self.widths = bounds(runs * states.sizes), states.sizes.repeat(runs)
        self._first_in_run = first_in_run = bounds(self.widths)[:-1]
        cells = np.arange(self.first_cells[-1])
        self.state_of_cell = cells + (states.starts[:-1].repeat(runs) - first_in_run).repeat(self.widths)
        offsets = (self.first_cells - states.starts)[:-1].repeat(states.sizes)
        # By state: its cell in its attribute's first run.
        self.own_cells = cells[: len(offsets)] + offsets
        self.counts = np.zeros((len(states.counts), len(cells)))
        self.counts[:, self.own_cells] = states.counts
        for child, (parent, counts) in pairs.items():
            first = self.first_cells[child] + counts.shape[2]
            add_groups(counts.astype(np.float64, "C"), states.groups_of(parent), self.counts, first)
        self.priors = np.full(len(cells), PAIRED_PRIOR)
        self.priors[self.own_cells] = OWN_PRIOR
        smoothed, totals = self._smoothed(self.counts), np.add.reduceat(self.counts, first_in_run, axis=1)
        self.shares = smoothed.sum(axis=0) / np.maximum(totals.sum(axis=0), 1e-300).repeat(self.widths)
        self.found = np.add(smoothed, self.priors, out=smoothed)
        self.expected = totals.repeat(self.widths, axis=1) * self.shares + self.priors
        self.logs = np.log(self.found / self.expected)

    def _smoothed(self, counts: Floats) -> Floats:
        smoothed, room = counts.copy(), np.empty((MAX_ORDERED_STATES, MAX_ORDERED_STATES))
        smooth(counts, self.first_cells, self.states.starts, self.states.scores, room, smoothed)
        return smoothed

    def changes_without(self, weight: float) -> Floats:
        """How each cell's log would change, if it lost a row of that weight."""
        found = np.maximum(self.found - weight, self.priors)
        return np.log(found / np.maximum(self.expected - weight * self.shares, self.priors)) - self.logs

    @cached_property
    def base(self) -> Floats:
        """By cell: P(state), or P(state | parent's group).

        A row's neighbours share it by how common they are.
        """
        shares = self.states.shares[None, self.state_of_cell]
        counts = self._smoothed(self.counts.sum(axis=0) / self._smoothed(shares))[0] + BASE_PRIOR
        counts[self.own_cells] = 1.0
        counts *= shares[0]
        return counts / np.add.reduceat(counts, self._first_in_run).repeat(self.widths)

    def tuned_logs(self, attribute: int, link: Link, shifts: Floats | None = None) -> Floats:
        """One attribute's log probabilities, by class, parent's state and state."""
        assert link.weights is not None
        cells, size = slice(*self.first_cells[attribute : attribute + 2]), self.states.sizes[attribute]
        logs = self.logs[:, cells].reshape(len(self.logs), -1, size)
        base = np.log(self.base[cells]).reshape(-1, size)
        logits = link.weights[0] * logs[:, :1] + (0.0 if shifts is None else shifts[:, None])
        if (parent := self.parents[attribute]) < 0:
            logits += base
        else:
            logits = (logits + link.weights[1] * logs + base)[:, 1 + self.states.groups_of(parent)]
        logits = np.maximum(logits - logits.max(axis=2, keepdims=True), LOWEST_LOGIT)
        return logits - np.log(np.exp(logits).sum(axis=2, keepdims=True))
