"""The tables of an augmented classifier, whose attributes each have one parent at most beside the class.

With `tan`, P(state | class, parent) is an m-estimate whose prior is P(state | parent). With `auto`, it is
proportional to

    P(state | parent) · own ** weights[0] · paired ** weights[1] · exp(shift)

where `own` is how much more often the class has the state than chance would give, and `paired` is the same
beside the parent's state. Appends move those three. `learning.tuning` fits the weights and the shifts.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from beliefd.model.classifier_attributes import Counts, Discrete, TextAttribute
from beliefd.model.probabilities import Floats

STRUCTURES = NAIVE, TAN, AUTO = "naive", "tan", "auto"
# The rows that are added to both sides of each ratio, and those spread over P(state | parent).
OWN_PRIOR, PAIRED_PRIOR, BASE_PRIOR = 0.5, 1.5, 2.0
# Numbers are a parent by this many groups of neighbours, or few rows would share a state with any other.
GROUPS = 6
# A count is shared with its neighbours by a Gaussian kernel, this many deviations wide for a single row.
BANDWIDTH = 1.1
MAX_ORDERED_STATES = 64
# No state is made impossible by underflow.
LOWEST_LOGIT = -300.0


@dataclass(frozen=True)
class Link:
    """What training chose for one attribute. It holds until a retrain."""

    parent: str | None = None
    weights: tuple[float, float] | None = None
    # By class and state. One that is left out is 0.
    shifts: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    def describe(self) -> dict[str, Any]:
        """Sorted, so that the order of a document's keys plays no part in the digest."""
        shifts = {label: dict(sorted(own.items())) for label, own in sorted(self.shifts.items())}
        return {key: value for key, value in (vars(self) | {"shifts": shifts}).items() if value}


class Neighbours:
    """Which of an attribute's states are alike. Among labels, none are."""

    def __init__(self, attribute: Discrete | TextAttribute) -> None:
        counts = attribute.counts.table() if isinstance(attribute, TextAttribute) else attribute.counts
        self.counts = counts.astype(np.float64)
        totals = self.counts.sum(axis=0) + 0.5
        rows, size = totals.sum(), len(totals)
        self.shares, self.groups = totals / rows, np.arange(size)
        self.kernel: Floats | None = None
        numbers = None if isinstance(attribute, TextAttribute) else attribute.numbers
        self.numbers = numbers if 1 < size <= MAX_ORDERED_STATES else None
        if self.numbers is not None:
            order = self.numbers.argsort()
            self.ranks = (self.shares[order].cumsum() - self.shares[order] / 2)[order.argsort()]
            self.ranks = self.ranks.clip(1e-9, 1 - 1e-9)
            # Roughly normal scores, in bandwidths.
            scores = np.log(self.ranks / (1 - self.ranks)) * (rows**0.2 / (1.8 * BANDWIDTH))
            self.kernel = np.exp(-0.5 * np.square(scores[:, None] - scores))
            if size > GROUPS:
                self.groups = (self.ranks * GROUPS).astype(np.intp)
        self.group_count = int(self.groups.max(initial=0)) + 1

    def smoothed(self, counts: Floats) -> Floats:
        return counts if self.kernel is None else counts @ self.kernel

    def grouped(self, pairs: Counts) -> Floats:
        """Counts by class, this attribute's state and another's, with this one's summed in its groups."""
        if self.kernel is None:
            return pairs.astype(np.float64)
        return (self.groups == np.arange(self.group_count)[:, None]).astype(np.float64) @ pairs


class Ratios:
    """Counts by class, parent's group and state, over those expected if the class did not matter."""

    def __init__(self, counts: Floats, states: Neighbours, prior: float) -> None:
        self.counts, self.states, self.prior = counts, states, prior
        self.smoothed = states.smoothed(counts)
        self.totals = counts.sum(axis=2, keepdims=True)
        self.shares = self.smoothed.sum(axis=0) / np.maximum(self.totals.sum(axis=0), 1e-300)
        self.logs = np.log((self.smoothed + prior) / (self.shares * self.totals + prior))

    def logs_without(self, weight: float) -> Floats:
        """Each cell's log, if it lost a row of that weight."""
        expected = self.shares * np.maximum(self.totals - weight, 0)
        return np.log((np.maximum(self.smoothed - weight, 0) + self.prior) / (expected + self.prior))

    def log_base(self) -> Floats:
        """P(state | parent's group), unscaled. A row's neighbours share it by how common they are."""
        shares, smoothed = self.states.shares, self.states.smoothed
        return np.log((smoothed(self.counts.sum(axis=0) / smoothed(shares)) + BASE_PRIOR) * shares)


def own_ratios(states: Neighbours) -> Ratios:
    return Ratios(states.counts[:, None], states, OWN_PRIOR)


def paired_ratios(states: Neighbours, parent: Neighbours, pairs: Counts) -> Ratios:
    return Ratios(parent.grouped(pairs), states, PAIRED_PRIOR)


def tuned_logs(
    attribute: Discrete | TextAttribute,
    link: Link,
    classes: tuple[str, ...],
    parent: tuple[Discrete, Counts] | None = None,
) -> Floats:
    """Log probabilities by class, parent's state and state. `parent` comes with the pairs' counts."""
    assert link.weights is not None
    own = own_ratios(states := Neighbours(attribute))
    logits = link.weights[0] * own.logs
    if link.shifts and not isinstance(attribute, TextAttribute):
        by_class = (link.shifts.get(name, {}) for name in classes)
        logits += np.array([[[each.get(state, 0.0) for state in attribute.states]] for each in by_class])
    if parent is None:
        logits += np.log(states.shares)
    else:
        paired = paired_ratios(states, above := Neighbours(parent[0]), parent[1])
        logits = (logits + link.weights[1] * paired.logs + paired.log_base())[:, above.groups]
    logits = np.maximum(logits - logits.max(axis=2, keepdims=True), LOWEST_LOGIT)
    return logits - np.log(np.exp(logits).sum(axis=2, keepdims=True))
