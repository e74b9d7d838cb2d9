"""Splits a request for many marginals where answering in parts is cheaper.

A target that is no ancestor of any finding ties its parents together only because it was asked about.
Thousands of such targets can make one plan hopeless though each is trivial alone.
"""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from service.engine.encoding import NO_VARIABLES, Encoded
from service.engine.kernels.planning.plans import PLANNING_PRODUCTS
from service.engine.kernels.structures import MARGINALS
from service.engine.propagation import Propagation, domains_of
from service.engine.solver import Solver

# Every part repeats the work on the findings' ancestors, so a split is tried only well above that cost.
WORTH_SPLITTING = 8
FEWEST_PRODUCTS_SPLIT = 2e8
PART_OVERHEAD_PRODUCTS = 3e5


def plan_in_parts(solver: Solver, case: Encoded, targets: np.ndarray) -> Iterable[Propagation]:
    """Plans that cover the targets between them."""
    whole = Propagation(solver, case, targets, MARGINALS, hasty=True)
    is_dear = whole.products > FEWEST_PRODUCTS_SPLIT or not whole.is_affordable
    is_core = domains_of(case, NO_VARIABLES, drop_states=False).variables["live"][targets] > 0
    if is_dear and len(targets) > 1 and not is_core.all():
        core = Propagation(solver, case, targets[is_core], MARGINALS)
        core.check_affordable()
        if whole.products > WORTH_SPLITTING * _cost(core) or not whole.is_affordable:
            # Neighbours in this order share most of their ancestors.
            outlying = whole.domains.relevant[np.isin(whole.domains.relevant, targets[~is_core])]
            allowance = whole.products / 4 if whole.is_affordable else np.inf
            if parts := _parts(solver, case, outlying, _cost(core), allowance):
                # Each is planned again in its turn, since a plan holds arrays as long as the whole graph.
                return chain([core], (_plan_part(solver, case, group) for group in parts))
    return [Propagation(solver, case, targets, MARGINALS)]


def _plan_part(solver: Solver, case: Encoded, targets: np.ndarray) -> Propagation:
    return Propagation(solver, case, targets, MARGINALS, hasty=len(targets) > 1)


def _cost(part: Propagation) -> float:
    return part.products + PLANNING_PRODUCTS * len(part.domains.relevant) + PART_OVERHEAD_PRODUCTS


def _parts(
    solver: Solver, case: Encoded, targets: np.ndarray, floor: float, allowance: float
) -> list[np.ndarray]:
    """Halves the targets until each part is cheap. Empty if the parts cost more than the allowance."""
    parts, waiting = [], [half for half in np.array_split(targets, 2) if len(half)]
    while waiting:
        group = waiting.pop()
        part = _plan_part(solver, case, group)
        if len(group) > 1 and (part.products > WORTH_SPLITTING * floor or not part.is_affordable):
            waiting += np.array_split(group, 2)
            allowance -= _cost(part) - part.products if part.products < np.inf else floor
        else:
            parts.append(group)
            allowance -= _cost(part)
        if allowance < floor * len(waiting):
            return []
        if len(group) == 1:
            part.check_affordable()
    return parts
