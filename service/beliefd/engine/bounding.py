"""The best assignments by branch and bound, for when a maximising plan would tie too many variables together.

No assignment is likelier than any one of its states, so one pass for marginals bounds every branch, and rules
out each state that falls short of the assignments already found. Where a few assignments stand out, as they
do in diagnosis, that settles most variables at once.
"""

import heapq
import math
from bisect import insort
from collections.abc import Iterator, Sequence
from itertools import count as counter

import numpy as np

from beliefd.engine.conditions import Conditions
from beliefd.engine.solver import Explanation, Solver

# A search takes about as many branches as the inverse of the chance that it must beat. It is given up if,
# after a few branches for each assignment wanted, that chance is still below this.
FEW_BRANCHES, LEAST_CHANCE = 30, 1e-7


def search_best(
    solver: Solver, conditions: Conditions, variables: Sequence[int], count: int, seconds: float
) -> list[Explanation] | None:
    """As `Solver.best`. None if the search would take longer than `seconds`."""
    search, give_up_at = _Search(solver, conditions, variables, count), solver.deadline.seconds_left - seconds
    # Each branch has its bound, negated so that the highest comes first.
    tickets, turns = counter(), 0
    branches = [(-math.inf, next(tickets), search.every_state, 0)]
    while branches and -branches[0][0] > search.to_beat:
        is_flat = turns > FEW_BRANCHES * count and search.to_beat < search.log_total + math.log(LEAST_CHANCE)
        if is_flat or solver.deadline.seconds_left < give_up_at:
            return None
        for bound, others, slot in search.split(*heapq.heappop(branches)[2:]):
            heapq.heappush(branches, (-bound, next(tickets), others, slot))
        turns += 1
    return search.best


class _Search:
    """The variables' states are laid end to end, each in a slot."""

    def __init__(self, solver: Solver, conditions: Conditions, variables: Sequence[int], count: int) -> None:
        self._solver, self._conditions, self._variables, self._count = solver, conditions, variables, count
        sizes = np.array([solver.compiled.state_counts[variable] for variable in variables])
        self._starts, self._owners = sizes.cumsum() - sizes, np.repeat(np.arange(len(sizes)), sizes)
        self._slices = list(map(slice, self._starts.tolist(), sizes.cumsum().tolist()))
        self._tried: set[bytes] = set()
        self.every_state = np.ones(len(self._owners), np.bool_)
        self.best: list[Explanation] = []
        self.log_total = -math.inf

    @property
    def to_beat(self) -> float:
        return self.best[-1].log_weight if len(self.best) == self._count else -math.inf

    def split(self, others: np.ndarray, slot: int) -> Iterator[tuple[float, np.ndarray, int]]:
        """The branches of this one that may hold something better than has been found, with their bounds.

        A branch allows a slot of its own, and the `others`, which it shares with its siblings.
        """
        allowed = others.copy()
        allowed[slot] = True
        log_evidence, probabilities = self._solver.marginals(self._within(allowed), self._variables)
        if log_evidence == -math.inf:
            return
        self.log_total, starts, owners = max(self.log_total, log_evidence), self._starts, self._owners
        with np.errstate(divide="ignore"):
            bounds = log_evidence + np.log(probabilities)
        # By variable, and then from its likeliest state down.
        ranked = np.lexsort((-bounds, owners))
        self._try(likeliest := ranked[starts])
        allowed = bounds > self.to_beat
        left = np.add.reduceat(allowed, starts, dtype=np.int64)
        if left.min() == 0 or left.max() == 1:
            return
        runners_up = ranked[starts[left > 1] + 1]
        closest = runners_up[bounds[runners_up].argmax()]
        likeliest[owners[closest]] = closest
        self._try(likeliest)
        is_split = owners == owners[closest]
        others = allowed & ~is_split
        for slot in np.flatnonzero(is_split & allowed).tolist():
            yield bounds[slot], others, slot

    def _try(self, slots: np.ndarray) -> None:
        allowed = ~self.every_state
        allowed[slots] = True
        if (key := np.packbits(allowed).tobytes()) in self._tried:
            return
        self._tried.add(key)
        if (log_weight := self._solver.log_evidence(self._within(allowed))) > self.to_beat:
            found = Explanation((slots - self._starts).tolist(), log_weight)
            insort(self.best, found, key=lambda each: -each.log_weight)
            del self.best[self._count :]

    def _within(self, allowed: np.ndarray) -> Conditions:
        narrowed = self._conditions.copy()
        for variable, own in zip(self._variables, self._slices, strict=True):
            narrowed.restrict(variable, allowed[own])
        return narrowed
