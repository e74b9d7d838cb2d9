"""An author's layout, with room made for boxes that are larger than the nodes it was drawn for."""

from collections.abc import Sequence

import numpy as np

from beliefd.explorer.diagram import Diagram
from beliefd.explorer.placing import Pairs, Point
from beliefd.model.probabilities import Floats

# Across and down: the gap that the scale aims for, which has room for an arc, and the least that is left.
ROOMY, TIGHT = np.array([30.0, 36.0]), np.array([20.0, 26.0])
# The scale gives this share of the boxes a roomy gap. The rest are moved, so one close pair costs little.
SHARE_WITH_ROOM = 0.6
# It is worth this much more scale to move none.
SCALE_FOR_ALL = 1.25
WIDEST_EMPTY_BAND = 500
# So that no distance overflows.
FARTHEST = 1e100


def saved_centres(diagram: Diagram, sizes: Pairs) -> list[Point] | None:
    """None unless most boxes have a place of their own: some tools save every node at the origin."""
    known = [box for box, each in enumerate(diagram.boxes) if each.position]
    saved = np.clip([diagram.boxes[box].position or () for box in known], -FARTHEST, FARTHEST).round(9)
    if len(known) < 2 or len(np.unique(saved, axis=0)) < max(2, 0.7 * len(sizes)):
        return None
    halves, centres = np.array(sizes) / 2, np.zeros((len(sizes), 2))
    scale = _scale(saved, halves[known])
    centres[known] = np.column_stack([_without_wide_bands(scale * axis) for axis in saved.T])
    # A variable that was added later goes under the rest, near those that it is joined to.
    bottom, is_known = (centres + halves)[known, 1].max() + ROOMY[1], set(known)
    for box in sorted(set(range(len(sizes))) - is_known):
        joined = [other for arc in diagram.arcs if box in arc for other in arc if other in is_known]
        centres[box] = centres[joined or known, 0].mean(), bottom + halves[box, 1]
    order = np.lexsort(centres.T)
    for done, box in enumerate(order):
        earlier = order[:done]
        centres[box] = _clear_of(centres[box], centres[earlier], halves[earlier] + halves[box] + TIGHT)
    return [(x, y) for x, y in centres.tolist()]


def _scale(centres: Floats, halves: Floats) -> float:
    needs = []
    with np.errstate(divide="ignore"):
        for centre, half in zip(centres, halves, strict=True):
            to_clear = ((halves + half + ROOMY) / np.abs(centres - centre)).min(axis=1)
            needs.append(to_clear.max(where=np.isfinite(to_clear), initial=0))
    for_most = float(np.quantile(needs, SHARE_WITH_ROOM))
    return max(needs) if max(needs) <= SCALE_FOR_ALL * for_most else for_most


def _without_wide_bands(coordinates: Floats) -> Floats:
    distinct, places = np.unique(coordinates, return_inverse=True)
    return np.minimum(np.diff(distinct, prepend=distinct[0]), WIDEST_EMPTY_BAND).cumsum()[places]


def _clear_of(centre: Floats, others: Floats, reaches: Floats) -> Floats:
    """The nearest free spot beside or below a box that it would cover, or else the foot of its column."""

    def covered_at(spot: Floats) -> Sequence[int]:
        return np.flatnonzero((np.abs(others - spot) < reaches - 0.01).all(axis=1)).tolist()

    if not (covered := covered_at(centre)):
        return centre
    x, y = centre
    lefts, (rights, bottoms) = (others - reaches)[covered, 0], (others + reaches)[covered].T
    spots = np.array([(lefts.min(), y), (rights.max(), y), (x, bottoms.max())])
    in_column = np.abs(others[:, 0] - x) < reaches[:, 0]
    foot = np.array([x, (others + reaches)[in_column, 1].max()])
    return min(
        [foot, *(spot for spot in spots if not covered_at(spot))],
        key=lambda spot: np.abs(spot - centre).sum(),
    )
