"""What measuring one of a classifier's numeric attributes would tell, in bits.

Such an attribute is no variable of the network, and depends only on the class. Its bins, or the nodes of a
quadrature, serve as its states.
"""

import math
from collections.abc import Sequence

import numpy as np

from beliefd.budget import BytesPer
from beliefd.engine.conditions import Conditions
from beliefd.engine.information import NOISE, bits_by_state, normalised
from beliefd.engine.solver import Solver
from beliefd.model.classifier_attributes import BinnedAttribute, NumericAttribute, bin_likelihoods
from beliefd.model.probabilities import Floats

NODES, WEIGHTS = np.polynomial.legendre.leggauss(8)
# Panels are from a quarter to a half of a deviation wide, so this many reach 7 deviations from a mean.
PANELS = 28
CELLS_AT_ONCE = 1 << 16


def measured_information(
    solver: Solver, conditions: Conditions, targets: list[int], attributes: Sequence[NumericAttribute]
) -> list[float]:
    """The mutual information of each with the targets together. The conditions must be possible."""
    class_position, counts = solver.compiled.target, solver.compiled.state_counts
    if not attributes or not targets:
        return [0.0] * len(attributes)
    assert class_position is not None
    # Given the class, the other targets add nothing.
    others = [] if class_position in targets else targets
    cells = math.prod(counts[each] for each in (class_position, *others))
    with solver.budget.reserve(BytesPer.STATE_PAIR * max(cells, CELLS_AT_ONCE)):
        joint = normalised(solver.log_joint(conditions, [class_position, *others]))
        joint = joint.reshape(counts[class_position], -1) if others else joint
        bits = [_bits(solver, attribute, joint) for attribute in attributes]
    return [each if each > 100 * NOISE else 0.0 for each in bits]


def _bits(solver: Solver, attribute: NumericAttribute, joint: Floats) -> float:
    """`joint` is the classes' probabilities, or has a row for each class and a column for each assignment."""
    beliefs = joint if joint.ndim == 1 else joint.sum(axis=0)

    def bits_in(chances: Floats) -> float:
        solver.deadline.check()
        return float(bits_by_state(chances * joint if joint.ndim == 1 else chances @ joint, beliefs).sum())

    if isinstance(attribute, BinnedAttribute):
        return sum(bits_in(row[None]) for row in bin_likelihoods(attribute.counts).T)
    if not attribute.variances[0]:
        return 0.0
    # About the overall mean, or a column of timestamps would have no digits left for its panels.
    means, deviations = attribute.means - attribute.means.mean(), np.sqrt(attribute.variances)
    nodes, weights = _quadrature(means, deviations)
    step, bits = max(CELLS_AT_ONCE // max(joint.shape), 1), 0.0
    for start in range(0, len(nodes), step):
        scores = (nodes[start : start + step, None] - means) / deviations
        densities = np.exp(-0.5 * scores**2) / (deviations * math.sqrt(2 * math.pi))
        bits += bits_in(densities * weights[start : start + step, None])
    return bits


def _quadrature(means: Floats, deviations: Floats) -> tuple[Floats, Floats]:
    """Gauss-Legendre panels, fine where a narrow class lies. At powers of two, classes share edges."""
    widths = 2.0 ** np.floor(np.log2(deviations) - 1)[:, None]
    edges = np.unique((np.round(means[:, None] / widths) + np.arange(-PANELS, PANELS + 1)) * widths)
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (1 + NODES)).ravel(), (halves * WEIGHTS).ravel()
