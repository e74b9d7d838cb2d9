"""Estimates of entropy and mutual information, in bits.

Neither is a mean, so each run's part in one is its jackknife pseudo-value. That also removes the first
order of the bias that noise gives them.
"""

import math
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from beliefd.engine.conditions import Conditions
from beliefd.engine.estimation.estimator import Estimate, Estimator, Stop
from beliefd.engine.estimation.layout import Layout
from beliefd.engine.estimation.verdicts import Verdict
from beliefd.engine.information import FEW_ASSIGNMENTS, assignments_of, boundaries_of
from beliefd.engine.kernels.sampling.sweeps import RUNS, Runs
from beliefd.engine.propagation import domains_of
from beliefd.engine.solver import Solver
from beliefd.errors import TooComplex
from beliefd.model.names import listed, quoted
from beliefd.model.probabilities import Floats

# Of the targets that a candidate bears on. With more, too many would never come up.
MAX_ASSIGNMENTS = 256


def estimate_information(
    solver: Solver, conditions: Conditions, targets: list[int], candidates: list[int], stop: Stop, seed: int
) -> Estimate | None:
    """The values are the targets' entropy, NaN if they are many, and then what each candidate tells."""
    estimator = Estimator(solver, conditions, [*targets, *candidates])
    tables = _Tables(solver, estimator.layout, conditions, targets, candidates)
    found = estimator.run(stop, seed, tables.summary, tables.measure, tables.rows)
    if found and not tables.are_few:
        found.values[0] = math.nan
    return found and found._replace(values=found.values.clip(0))


class _Tables:
    """For each candidate, its joint distribution with the targets that it bears on.

    One whose parents are all targets or observed needs none, however many they are: the targets leave it
    just the entropy of its table's row.
    """

    def __init__(
        self,
        solver: Solver,
        layout: Layout,
        conditions: Conditions,
        targets: list[int],
        candidates: list[int],
    ) -> None:
        self._layout, self._sizes, places = layout, layout.sizes, layout.places
        self._targets, self._candidates = places[targets], places[candidates]
        # Only a variable that nothing else rests on was drawn from its row alone.
        self._is_barren = domains_of(layout.case, self._targets, drop_states=False).variables["live"] == 0
        self.are_few = len(targets) == 1 or assignments_of(solver, targets) <= FEW_ASSIGNMENTS
        groups: dict[tuple[int, ...], list[int]] = defaultdict(list)
        explained: list[int] = []
        if self.are_few:
            groups[tuple(targets)] = candidates
        else:
            members, owners = layout.members_of(layout.barren.order)
            is_known = layout.is_link[members] | np.isin(members, places[[*targets, *conditions.observed]])
            is_explained = self._is_barren.copy()
            is_explained[layout.family[owners[(members != owners) & ~is_known]]] = False
            for candidate, boundary in boundaries_of(solver, conditions, targets, candidates)[0].items():
                if boundary and is_explained[places[candidate]]:
                    explained.append(candidate)
                elif boundary:
                    _check_few(solver, candidate, sorted(boundary))
                    groups[tuple(sorted(boundary))].append(candidate)
        self._explained = places[explained]
        self._groups = [(places[list(given)], places[group]) for given, group in groups.items()]
        # A group's first row is for no candidate, and so has the targets' own distribution.
        heights = [
            self._sizes[given].prod() * (1 + self._sizes[group].sum()) for given, group in self._groups
        ]
        self._ends = np.cumsum([*heights, self._sizes[self._explained].sum(), len(explained)])
        self.rows = int(self._ends[-1])

    def measure(self, runs: Runs) -> Floats:
        parts = []
        for given, group in self._groups:
            sizes = self._sizes[given]
            assignment = (sizes.prod() // sizes.cumprod()) @ runs.states[given]
            is_assignment = np.arange(sizes.prod())[:, None] == assignment
            shares = np.vstack([np.ones(RUNS), self._layout.shares_of(group, runs, ~self._is_barren)])
            parts.append((shares[:, None] * is_assignment).reshape(-1, RUNS))
        rows = self._layout.shares_of(self._explained, runs, ~self._is_barren)
        return np.vstack([*parts, rows, self._by_variable(self._explained, _bits(rows))])

    def summary(self, seen: Verdict) -> tuple[Floats, Floats]:
        by_run = _jackknifed(self._information, seen.measured)
        asked = self._layout.targets
        unseen = np.maximum.reduceat(seen.unseen, self._layout.starts_of(asked))
        of_targets = unseen[: len(self._targets)].max(initial=0.0)
        of_candidates = unseen[len(self._targets) :]
        # Where either side is certain, or they are independent by their arcs, there is nothing to miss.
        dependent = np.concatenate([self._explained, *(group for _, group in self._groups)])
        may_tell = np.isin(self._candidates, dependent) & (of_candidates > 0) & (of_targets > 0)
        return by_run, _bits(np.append(of_targets * self.are_few, may_tell * of_candidates.clip(of_targets)))

    def _information(self, measured: Floats) -> Floats:
        """A column of the entropy and each candidate's bits, for each column of means."""
        columns = measured.shape[1]
        *joints, rows, left = np.split(measured, self._ends[:-1])
        entropy, bits = np.zeros(columns), np.zeros((len(self._sizes), columns))
        bits[self._explained] = self._by_variable(self._explained, _bits(rows)) - left
        for (given, group), joint in zip(self._groups, joints, strict=True):
            joint = joint.reshape(-1, self._sizes[given].prod(), columns)
            entropy = _bits(joint[0]).sum(axis=0)
            by_state = _bits(joint[1:].sum(axis=1)) - _bits(joint[1:]).sum(axis=1)
            bits[group] = entropy + self._by_variable(group, by_state)
        return np.vstack([entropy * self.are_few, bits[self._candidates]])

    def _by_variable(self, variables: np.ndarray, by_state: Floats) -> Floats:
        return np.add.reduceat(by_state, self._layout.starts_of(variables))


def _check_few(solver: Solver, candidate: int, boundary: list[int]) -> None:
    if assignments_of(solver, boundary) > MAX_ASSIGNMENTS:
        name, *targets = (solver.compiled.labels[each][0] for each in (candidate, *boundary))
        raise TooComplex(
            f"{quoted(name)} bears on too many targets at once to estimate what it tells: {listed(targets)}. "
            "Name fewer in targets, or leave such variables out of candidates.",
            variable=name,
            estimate={"assignments": assignments_of(solver, boundary)},
            budget={"assignments": MAX_ASSIGNMENTS},
        )


def _bits(shares: Floats) -> Floats:
    """Each probability's term of an entropy."""
    return -shares * np.log2(shares, out=np.zeros(shares.shape), where=shares > 0)


def _jackknifed(function: Callable[[Floats], Floats], by_run: Floats) -> Floats:
    total = by_run.sum(axis=1, keepdims=True)
    return RUNS * function(total / RUNS) - (RUNS - 1) * function((total - by_run) / (RUNS - 1))
