"""A message is a table over the variables that link two slices, last fastest, scaled to sum to 1.

An entry below TINY is held as its logarithm, which its sign tells apart. So a state that has been all but
ruled out for a million slices is still there when it turns out to be the only one. In a message of maxima,
which is scaled to a largest entry of 1, all the others are held in that way.
"""

from typing import NamedTuple

import numpy as np

from beliefd.engine.kernels.structures import Array, record
from beliefd.jit import inlined, kernel

# The product of two such is still a normal float.
TINY = 1e-140
LOG_TINY = float(np.log(TINY))


class Sweep(NamedTuple):
    """One pass over some slices. Each array but the messages has a row for each slice, or else no rows."""

    backwards: bool
    maximises: bool
    kinds: Array  # slices of one kind have the same findings, and the same place at a series' ends
    reads: Array  # the row of `befores` that the slice starts from; NONE in slice 0
    writes: Array  # the row in which a forward sweep leaves its message
    befores: Array  # messages from the past
    afters: Array  # a message from the future, which a backward sweep carries along; or one for each slice
    # Of each slice given those before it. A backward sweep reads their logs. A forward one may leave either
    # the number or its log, as in a message, since NumPy takes logarithms several times as fast as a kernel.
    evidences: Array
    # The targets' distributions or, in a sweep of maxima, their states. In a backward sweep of sums, a
    # slice's row may be that of the message which it wrote on the way forwards.
    answers: Array
    copies: Array  # how many times each slice counts in the gradient
    gradient: Array  # laid out as the graph's values and added values


KIND = record(
    pattern=np.int32,
    matrix=np.int32,  # or NONE, for a kind that takes its pattern's plan
    weights=np.int32,  # a row of those that multiply what the matrix gives
    scale=np.float64,  # what the two were divided by
    log_scale=np.float64,
)

TARGET = record(
    start=np.int64,  # in a row of answers
    states=np.int64,
    stride=np.int64,  # in a message; 0 unless it links slices
    column=np.int64,  # of the findings, or NONE
)


class Kinds(NamedTuple):
    kinds: Array
    findings: Array  # kinds × columns: a state, NONE, or the count of states plus a place in `masks`
    masks: Array  # the states that each finding of several allows
    targets: Array


@inlined
def log_of(entry: float) -> float:
    return entry if entry < 0 else np.log(entry)


@inlined
def as_entry(log: float) -> float:
    """One from which `log_of` gives it back."""
    return log if log < 0 else np.exp(log)


@kernel
def from_logs(cells: Array, maximises: bool) -> float:
    """Makes a message of logarithms, in place. Returns the log of what it was divided by."""
    peak = -np.inf
    for cell in cells:
        peak = max(peak, cell)
    if peak == -np.inf:
        return peak
    total = 1.0 if maximises else 0.0
    for place in range(0 if maximises else len(cells)):
        total += np.exp(cells[place] - peak) if cells[place] - peak > LOG_TINY else 0.0
    log_total, least = np.log(total), 0.0 if maximises else LOG_TINY
    for place in range(len(cells)):
        log = cells[place] - peak - log_total
        cells[place] = np.exp(log) if log >= least else log if log > -np.inf else 0.0
    return peak + log_total


@inlined
def fill(cells: Array, value: float) -> None:
    for place in range(len(cells)):
        cells[place] = value


@inlined
def copy(source: Array, cells: Array) -> None:
    for place in range(len(source)):
        cells[place] = source[place]
