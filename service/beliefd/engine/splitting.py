"""Splits a request for many marginals where answering in parts is cheaper.

A target that is no ancestor of any finding would be barren, and ties its parents together only because it
was asked about. Thousands of such targets can make one plan hopeless though each is trivial alone.
"""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from beliefd.engine.encoding import NO_VARIABLES, Encoded
from beliefd.engine.kernels.planning.plans import LIGHT_FLOPS, PLANNING_FLOPS
from beliefd.engine.kernels.structures import MARGINALS
from beliefd.engine.propagation import Propagation, domains_of
from beliefd.engine.solver import Solver

# Every part repeats the work on the findings' ancestors, so a split is tried only well above that cost.
WORTH_SPLITTING = 8
MIN_FLOPS_TO_SPLIT = 2e8
PART_OVERHEAD_FLOPS = 3e5


def plan_in_parts(solver: Solver, case: Encoded, targets: np.ndarray) -> Iterable[Propagation]:
    """Plans that cover the targets between them."""
    whole = _plan(solver, case, targets, single_trial=True)
    if whole.is_rechained and whole.flops <= LIGHT_FLOPS:
        return [whole]
    is_costly = whole.flops > MIN_FLOPS_TO_SPLIT or not whole.is_affordable
    is_core = domains_of(case, NO_VARIABLES, drop_states=False).variables["live"][targets] > 0
    if is_costly and len(targets) > 1 and not is_core.all():
        core = _plan(solver, case, targets[is_core], single_trial=False)
        core.check_affordable()
        if whole.flops > WORTH_SPLITTING * _cost(core) or not whole.is_affordable:
            # Neighbours in this order share most of their ancestors.
            outlying = whole.domains.relevant[np.isin(whole.domains.relevant, targets[~is_core])]
            allowance = whole.flops / 4 if whole.is_affordable else np.inf
            if parts := _parts(solver, case, outlying, _cost(core), allowance):
                # Each is planned again in its turn, since a plan holds arrays as long as the whole graph.
                return chain([core], (_plan_part(solver, case, group) for group in parts))
    return [Propagation(solver, case, targets, MARGINALS)]


def _plan_part(solver: Solver, case: Encoded, targets: np.ndarray) -> Propagation:
    return _plan(solver, case, targets, single_trial=len(targets) > 1)


def _plan(solver: Solver, case: Encoded, targets: np.ndarray, *, single_trial: bool) -> Propagation:
    propagation = Propagation(solver, case, targets, MARGINALS, single_trial=single_trial)
    propagation.fit_memory()
    return propagation


def _cost(part: Propagation) -> float:
    return part.flops + PLANNING_FLOPS * len(part.domains.relevant) + PART_OVERHEAD_FLOPS


def _parts(
    solver: Solver, case: Encoded, targets: np.ndarray, floor: float, allowance: float
) -> list[np.ndarray]:
    """Halves the targets until each part is cheap. Empty if the parts cost more than the allowance."""
    parts, waiting = [], [half for half in np.array_split(targets, 2) if len(half)]
    while waiting:
        group = waiting.pop()
        part = _plan_part(solver, case, group)
        if len(group) > 1 and (part.flops > WORTH_SPLITTING * floor or not part.is_affordable):
            waiting += np.array_split(group, 2)
            allowance -= _cost(part) - part.flops if part.flops < np.inf else floor
        else:
            parts.append(group)
            allowance -= _cost(part)
        if allowance < floor * len(waiting):
            return []
        if len(group) == 1:
            part.check_affordable()
    return parts
