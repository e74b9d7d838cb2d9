"""Splits a request for many marginals where answering in parts is cheaper.

A target that is no ancestor of any finding would be barren, and ties its parents together only because it
was asked about. Thousands of such targets can make one plan hopeless though each is trivial alone.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from beliefd.engine.encoding import NO_VARIABLES, Encoded
from beliefd.engine.kernels.planning.plans import LIGHT_FLOPS, PLANNING_FLOPS
from beliefd.engine.kernels.structures import MARGINALS
from beliefd.engine.propagation import RECHAINING_FLOPS, Propagation, domains_of
from beliefd.engine.solver import Solver
from beliefd.errors import TooComplex

# Every part repeats the work on the findings' ancestors, so a split is tried only well above that cost.
WORTH_SPLITTING = 8
MIN_FLOPS_TO_SPLIT = 2e8
PART_OVERHEAD_FLOPS = 3e5
FIRST_PART = 32  # targets
# The share of the time limit after which the parts so far tell how long the rest would take.
TRIAL_SHARE = 0.03
# The first parts' pace is a rough guide, so it must miss the limit by this much.
HOPE = 1.5

# A part, and whether it is cheap enough to be taken.
Tried = tuple[Propagation, bool]


def plan_in_parts(solver: Solver, case: Encoded, targets: np.ndarray) -> Iterable[Propagation]:
    """Plans that cover the targets between them. Each must be run before the next is asked for."""
    is_core = domains_of(case, NO_VARIABLES, drop_states=False).variables["live"][targets] > 0
    outlying = targets[~is_core]
    if len(targets) < 2 or not len(outlying):
        return [Propagation(solver, case, targets, MARGINALS)]
    whole = Propagation(solver, case, targets, MARGINALS, single_trial=True)
    if whole.is_rechained and whole.flops <= LIGHT_FLOPS:
        return [whole]
    searched = None
    if whole.is_in_time and not whole.is_affordable:
        whole = searched = _fitted(solver, case, targets)
    if whole.flops > MIN_FLOPS_TO_SPLIT or not whole.is_affordable:
        # Neighbours in this order share most of their ancestors.
        outlying = whole.domains.relevant[np.isin(whole.domains.relevant, outlying)]
        core = _fitted(solver, case, targets[is_core])
        tried = _tried_parts(solver, case, outlying, _cost(core))
        if not whole.is_affordable:
            core.check_affordable()
            return chain([core], _while_in_time(solver, tried, len(outlying)))
        if whole.flops > WORTH_SPLITTING * _cost(core) and (groups := _within(tried, whole.flops / 4)):
            # Each is planned again in its turn, since a plan holds arrays as long as the whole graph.
            return chain([core], (_plan_part(solver, case, group) for group in groups))
    return [searched or Propagation(solver, case, targets, MARGINALS)]


def _fitted(solver: Solver, case: Encoded, targets: np.ndarray) -> Propagation:
    propagation = Propagation(solver, case, targets, MARGINALS)
    propagation.fit_memory()
    return propagation


def _plan_part(solver: Solver, case: Encoded, targets: np.ndarray) -> Propagation:
    return Propagation(solver, case, targets, MARGINALS, single_trial=len(targets) > 1)


def _cost(part: Propagation) -> float:
    return part.flops + _overhead(part)


def _overhead(part: Propagation) -> float:
    for_each_table = PLANNING_FLOPS + RECHAINING_FLOPS * part.is_rechained
    return for_each_table * len(part.domains.relevant) + PART_OVERHEAD_FLOPS


def _tried_parts(solver: Solver, case: Encoded, targets: np.ndarray, floor: float) -> Iterator[Tried]:
    """Takes the targets in turn: more at a time while parts are cheap, and fewer when one is not."""
    size, growth = min(FIRST_PART, (len(targets) + 1) // 2), 2.0
    while len(targets):
        part = _plan_part(solver, case, targets[:size])
        size, most = len(part.targets), WORTH_SPLITTING * floor
        if size == 1 or part.flops <= most:
            part.fit_memory()
        is_taken = size == 1 or (part.flops <= most and part.is_affordable)
        yield part, is_taken
        if is_taken:
            targets, size = targets[size:], math.ceil(size * growth) if part.flops < most / 2 else size
        else:
            size, growth = size // 2, 1.25


def _within(tried: Iterable[Tried], allowance: float) -> list[np.ndarray]:
    """Each part's targets. Empty if the parts, with the search for them, cost more than the allowance."""
    groups = []
    for part, is_taken in tried:
        allowance -= _cost(part) if is_taken else _overhead(part)
        if allowance < 0 or (is_taken and not part.is_affordable):
            return []
        if is_taken:
            groups.append(part.targets)
    return groups


def _while_in_time(solver: Solver, tried: Iterable[Tried], count: int) -> Iterator[Propagation]:
    """To plan them all first would take as long as to run them, so their pace decides on a refusal."""
    deadline, limits = solver.deadline, solver.limits
    at_start, done, has_settled = deadline.seconds_left, 0, False
    for part, is_taken in tried:
        has_settled |= not is_taken or len(part.targets) == 1
        if not is_taken:
            continue
        yield part
        done, spent = done + len(part.targets), at_start - deadline.seconds_left
        to_come = spent * (count - done) / done
        if (
            has_settled
            and spent > TRIAL_SHARE * limits.query_seconds
            and to_come > HOPE * deadline.seconds_left
        ):
            seconds = limits.query_seconds - deadline.seconds_left + to_come
            raise TooComplex(
                f"{count:,} of the variables asked about have no finding at or below them, and must be "
                f"answered a few at a time. That would take about {seconds:,.1f} s; the budget is "
                f"{limits.query_seconds:g} s. Name only the variables that you need.",
                estimate={"seconds": seconds, "is_lower_bound": False},
                budget={"memory_bytes": limits.memory_bytes, "seconds": limits.query_seconds},
            )
