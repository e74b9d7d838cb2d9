"""Matrices in place of plans, where few states link the slices.

A kind's matrix takes a run of its plan from each linked state, so only a common kind gains by one of its own.
But most findings are sensors', which only weigh each new linked state. A kind can then take the matrix of its
base, which lacks those, and weights that take a single run.
"""

from typing import NamedTuple

import numpy as np

from beliefd.engine.kernels.series.matrices import Matrices
from beliefd.engine.kernels.series.messages import LOG_TINY, Sweep
from beliefd.engine.series.plans import MAX_MATRIX_CELLS, Task
from beliefd.engine.series.sweeper import NO_PLACES, Shortcuts, Sweeper
from beliefd.model.probabilities import Floats

MAX_WEIGHTS = 1 << 20
# In a plan's products: an entry of a matrix, and finding any matrices at all.
MATRIX_CELL_FLOPS, SETUP_FLOPS = 0.15, 3e5


class Choice(NamedTuple):
    """The kinds that take a matrix, and for each the kind whose matrix that is."""

    kinds: np.ndarray
    owners: np.ndarray


def choose(sweeper: Sweeper, tasks: list[Task]) -> Choice:
    """For a forward sweep, and perhaps a backward one."""
    kinds, size, costs = sweeper.kinds, sweeper.sliced.size, sweeper.plans(tasks[0])[1]
    # The slices at a series' ends take their plans.
    if size * size > MAX_MATRIX_CELLS or len(kinds.of_slices) <= 2 or costs.max() == np.inf:
        return Choice(NO_PLACES, NO_PLACES)
    every, is_in_midst = np.arange(len(costs)), ~(kinds.is_opening | kinds.is_end)
    uses = kinds.counts * sum(sweeper.is_told(task) for task in tasks) * is_in_midst
    # Counts are of every table, so those cannot be put down to a matrix that lacks some.
    owners = every if tasks[-1].counts else kinds.bases
    savings = (uses * (costs - MATRIX_CELL_FLOPS * size * size) - costs * (owners != every)).clip(0)
    savings[np.argsort(-savings, kind="stable")[MAX_WEIGHTS // size :]] = 0
    gains = np.bincount(owners, savings, len(costs)) - size * costs
    gains[np.argsort(-gains, kind="stable")[MAX_MATRIX_CELLS // (size * size) :]] = 0
    is_worth_it = gains.clip(0).sum() > SETUP_FLOPS
    chosen = np.flatnonzero((savings > 0) & (gains[owners] > 0) & is_worth_it)
    return Choice(chosen, owners[chosen])


def shortcuts_for(sweeper: Sweeper, choice: Choice, *, maximises: bool) -> Shortcuts:
    shortcuts, size, task = sweeper.without_shortcuts(), sweeper.sliced.size, Task(maximises=maximises)
    if not len(choice.kinds):
        return shortcuts
    records, (owners, numbers) = shortcuts.records, np.unique(choice.owners, return_inverse=True)
    logs = _logs_from(sweeper.run(task, _from_each_state(sweeper, task, owners))).reshape(-1, size * size)
    records["matrix"][choice.kinds], records["log_scale"][choice.kinds] = numbers, _scale(logs)[numbers]
    is_weighed = choice.kinds != choice.owners
    weighed = choice.kinds[is_weighed]
    log_weights = np.zeros((1 + len(weighed), size))  # the first row is UNWEIGHTED
    if len(weighed):
        # From any one message, the weights are what a kind gives over what its base does.
        kinds = np.concatenate([owners, weighed])
        given = _logs_from(sweeper.run(task, _apart(sweeper, task, kinds, np.ones((len(kinds), size)))))
        own = given[len(owners) :]
        np.subtract(own, given[numbers[is_weighed]], out=own, where=own > -np.inf)
        records["log_scale"][weighed] += _scale(own)
        records["weights"][weighed], log_weights[1:] = 1 + np.arange(len(weighed)), own
    records["scale"] = np.exp(records["log_scale"])
    squares = logs.reshape(-1, size, size)
    matrices = _both_ways(_plain(squares)), _both_ways(squares)
    return Shortcuts(records, Matrices(*matrices, _plain(log_weights), log_weights, np.zeros(squares.shape)))


def add_gradient_through(
    sweeper: Sweeper, task: Task, choice: Choice, matrices: Matrices, gradient: Floats
) -> None:
    """The chain rule, from the matrices' entries to those of the tables, by a run for each row."""
    if not len(choice.kinds):
        return
    plain = matrices.plain[:, 0].reshape(-1, sweeper.sliced.size)
    pairs = np.where(plain > 0, matrices.pairs.reshape(plain.shape), 0.0)
    copies = (pairs * plain).sum(axis=1)
    with np.errstate(divide="ignore"):
        _scale(afters := np.log(pairs))
    sweep = _from_each_state(sweeper, task, choice.kinds)
    afters = np.exp(afters, out=afters, where=(afters >= LOG_TINY) | (afters == -np.inf))
    evidences = np.where(copies == 0, -np.inf, 0.0)
    sweeper.run(task, sweep._replace(afters=afters, evidences=evidences, copies=copies, gradient=gradient))


def _apart(sweeper: Sweeper, task: Task, kinds: np.ndarray, befores: Floats) -> Sweep:
    """Slices that do not follow each other, each from a message of its own."""
    rows = np.arange(len(kinds), dtype=np.int32)
    return sweeper.sweep(task, kinds.astype(np.int32), rows, rows, befores)


def _from_each_state(sweeper: Sweeper, task: Task, kinds: np.ndarray) -> Sweep:
    size = sweeper.sliced.size
    return _apart(sweeper, task, np.repeat(kinds, size), np.tile(np.eye(size), (len(kinds), 1)))


def _logs_from(sweep: Sweep) -> Floats:
    """Of each slice's message before it was scaled."""
    with np.errstate(divide="ignore"):
        logs = np.log(sweep.befores, out=sweep.befores, where=sweep.befores >= 0)
    return logs + sweep.evidences[:, None]


def _scale(logs: Floats) -> Floats:
    """Brings each row's largest to 0, and returns what it was."""
    peaks = np.nan_to_num(logs.max(axis=1), neginf=0.0)
    logs -= peaks[:, None]
    return peaks


def _plain(logs: Floats) -> Floats:
    return np.exp(logs, out=np.zeros(logs.shape), where=logs >= LOG_TINY)


def _both_ways(squares: Floats) -> Floats:
    both = np.empty((len(squares), 2, *squares.shape[1:]))
    both[:, 0], both[:, 1] = squares, squares.transpose(0, 2, 1)
    return both
