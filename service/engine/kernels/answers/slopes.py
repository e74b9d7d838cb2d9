"""From the slopes of two log totals to the derivatives of a probability."""

import numpy as np

from service.engine.kernels.jit import entry_point
from service.engine.kernels.structures import Array

# Two slopes this close, for their size, differ only by rounding.
ROUNDING = 1e-14


@entry_point
def subtract_slopes(first: Array, second: Array, scale: float) -> None:
    """Leaves scale × (first − second) in `first`.

    The slopes by a tiny entry are vast, so the rounding in two equal ones could outrank any real difference.
    """
    for place in range(len(first)):
        gap = first[place] - second[place]
        first[place] = 0.0 if abs(gap) < ROUNDING * abs(first[place]) else scale * gap


@entry_point
def covary(values: Array, slopes: Array, row_lengths: Array) -> Array:
    """Each slope when the row's other entries give way in proportion, or evenly if they are all 0."""
    derivatives, start = np.zeros(len(values)), 0
    for length in row_lengths:
        # An entry near 1 is kept out of the sums, or subtracting it would leave only rounding.
        largest = start
        for place in range(start, start + length):
            largest = place if values[place] > values[largest] else largest
        mass = weighted = plain = 0.0
        for place in range(start, start + length):
            if place != largest:
                mass, plain = mass + values[place], plain + slopes[place]
                weighted += values[place] * slopes[place] if values[place] else 0.0
        derivatives[largest] = slopes[largest] - (weighted / mass if mass else plain / max(length - 1, 1))
        mass, weighted = mass + values[largest], weighted + values[largest] * slopes[largest]
        for place in range(start, start + length):
            if place != largest:
                own = values[place] * slopes[place] if values[place] else 0.0
                derivatives[place] = slopes[place] - (weighted - own) / (mass - values[place])
        start += length
    return derivatives
