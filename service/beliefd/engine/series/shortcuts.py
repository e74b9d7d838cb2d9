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
from beliefd.engine.series.sweeper import Shortcuts, Sweeper
from beliefd.model.probabilities import Floats

MAX_WEIGHTS = 1 << 20
# In a plan's products: an entry of a matrix, weighing a message, and finding any matrices at all.
MATRIX_CELL_FLOPS, WEIGHING_FLOPS, SETUP_FLOPS = 0.5, 60.0, 3e5
# With more linked states than this, one matrix that stays in the cache is quicker than several.
MAX_SMALL_MESSAGE = 16


class Choice(NamedTuple):
    """The kinds that take a matrix, and for each the kind whose matrix that is."""

    kinds: np.ndarray
    owners: np.ndarray


def choose(sweeper: Sweeper, tasks: list[Task]) -> Choice:
    """For a forward sweep, and perhaps a backward one."""
    kinds, size, costs = sweeper.kinds, sweeper.sliced.size, sweeper.plans(tasks[0])[1]
    every, is_in_midst = np.arange(len(costs)), ~(kinds.is_opening | kinds.is_end)
    if size * size > MAX_MATRIX_CELLS or not is_in_midst.any() or costs.max() == np.inf:
        return Choice(every[:0], every[:0])
    uses = kinds.counts * sum(sweeper.is_told(task) for task in tasks) * is_in_midst
    # Counts are of every table, so those cannot be put down to a matrix that lacks some.
    needs_own = tasks[-1].counts | ((size <= MAX_SMALL_MESSAGE) & (uses * WEIGHING_FLOPS > size * costs))
    owners = np.where(needs_own, every, kinds.bases)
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
    owners, numbers = np.unique(choice.owners, return_inverse=True)
    logs: Floats = _logs_from(sweeper.run(task, _from_each_state(sweeper, task, owners))).reshape(
        -1, size * size
    )
    records = shortcuts.records
    records["matrix"][choice.kinds], records["log_scale"][choice.kinds] = numbers, _scale(logs)[numbers]
    squares = logs.reshape(-1, size, size)
    logs = np.ascontiguousarray(np.stack([squares, squares.transpose(0, 2, 1)], axis=1))
    plain, weights = np.exp(logs, out=np.zeros(logs.shape), where=logs >= LOG_TINY), np.empty((0, size))
    if (is_weighed := choice.kinds != choice.owners).any():
        # From any one message, the weights are what a kind gives over what its base does.
        kinds = np.concatenate([owners, weighed := choice.kinds[is_weighed]])
        given = _logs_from(sweeper.run(task, _apart(sweeper, task, kinds, np.ones((len(kinds), size)))))
        weights = given[len(owners) :]
        np.subtract(weights, given[numbers[is_weighed]], out=weights, where=weights > -np.inf)
        records["weights"][weighed] = np.arange(len(weighed))
        records["log_scale"][weighed] += _scale(weights)
    return Shortcuts(
        records, Matrices(plain, logs, _as_messages(weights), np.zeros((len(owners), size, size)))
    )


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
    sweep.log_evidences[copies == 0] = -np.inf
    sweeper.run(task, sweep._replace(afters=_as_messages(afters), copies=copies, gradient=gradient))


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
    return logs + sweep.log_evidences[:, None]


def _scale(logs: Floats) -> Floats:
    """Brings each row's largest to 0, and returns what it was."""
    peaks = np.nan_to_num(logs.max(axis=1), neginf=0.0)
    logs -= peaks[:, None]
    return peaks


def _as_messages(logs: Floats) -> Floats:
    return np.exp(logs, out=logs.copy(), where=(logs >= LOG_TINY) | (logs == -np.inf))
