"""Exact inference along series of any length, by messages over the variables that link the slices."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

import numpy as np

from beliefd.budget import Budget, BytesPer, Deadline
from beliefd.engine.kernels.planning.plans import is_light
from beliefd.engine.kernels.series.messages import Sweep
from beliefd.engine.kernels.structures import HOPELESS, NONE
from beliefd.engine.propagation import FLOPS_PER_SECOND
from beliefd.engine.series import shortcuts
from beliefd.engine.series.plans import Task
from beliefd.engine.series.slicing import Series, SlicedModel
from beliefd.engine.series.sweeper import NO_NUMBERS, NO_PLACES, NO_ROWS, Shortcuts, Sweeper
from beliefd.errors import TooComplex
from beliefd.limits import MEBIBYTE
from beliefd.model.probabilities import Floats


class Followed(NamedTuple):
    """A row for each slice. From an impossible one on, its series' log evidences are -inf."""

    log_evidences: Floats  # of each slice, given those before it
    # The targets' distributions, or their states. Where a slice lacks a target, its cells mean nothing.
    answers: Floats
    # From filtering: each series' message after its last possible slice that is not a prediction.
    messages: Floats = NO_ROWS


class SeriesSolver:
    """For series that each have a slice or more."""

    def __init__(self, sliced: SlicedModel, series: Series, budget: Budget, deadline: Deadline) -> None:
        self.sliced, self._series, self._budget = sliced, series, budget
        with budget.reserve(BytesPer.LINKED_CELL * sliced.size):
            self._sweeper = Sweeper(sliced, series, deadline)

    def filter(self, targets: Sequence[int], ahead: int = 0) -> Followed:
        """The last `ahead` slices of each series are predictions. Each series has just the one message."""
        series, task = self._series, Task(targets=tuple(targets))
        count = len(series.starts)
        with self._affording([task], messages=count + 1) as choice:
            writes = np.arange(count, dtype=np.int32).repeat(series.lengths)
            if ahead:
                writes[series.last_rows(ahead)] = count
            sweep, _ = self._forwards(task, choice, writes, count + 1)
        return Followed(sweep.evidences, sweep.answers, sweep.befores[:count])

    def smooth(self, targets: Sequence[int], *, maximises: bool = False) -> Followed:
        """With `maximises`, it gives the best sequence, and the log evidences add up to its own."""
        sweep = self._there_and_back(Task(backwards=True, maximises=maximises, targets=tuple(targets)))
        return Followed(sweep.evidences, sweep.answers)

    def gradient(self, values: Floats, copies: Floats) -> tuple[Floats, Floats]:
        """With other values in the graph: each slice's log evidence, and the derivative of their sum.

        In that, each slice counts as many times as its series does, which `copies` has for each.
        """
        self._sweeper.set_values(values)
        sweep = self._there_and_back(Task(backwards=True, counts=True), copies)
        return sweep.evidences, sweep.gradient[: len(values)]

    def _there_and_back(self, task: Task, copies: Floats = NO_NUMBERS) -> Sweep:
        series, sweeper, forward = self._series, self._sweeper, Task(maximises=task.maximises)
        with self._affording([forward, task], messages=len(series) + 1) as choice:
            writes = np.arange(1, len(series) + 1, dtype=np.int32)
            there, found = self._forwards(forward, choice, writes, len(series) + 1)
            logs, graph = there.evidences, sweeper.graph
            is_lost = logs[series.ends] == -np.inf
            back = sweeper.sweep(task, there.kinds, there.reads, writes, there.befores)._replace(
                evidences=np.where(is_lost.repeat(series.lengths), -np.inf, logs) if is_lost.any() else logs,
                copies=copies,
                gradient=np.zeros(task.counts * (len(graph.values) + len(graph.added_values))),
            )
            sweeper.run(task, back, found)
            if task.counts:
                shortcuts.add_gradient_through(sweeper, task, choice, found.matrices, back.gradient)
        return back._replace(evidences=logs, befores=NO_ROWS)

    def _forwards(
        self, task: Task, choice: shortcuts.Choice, writes: np.ndarray, messages: int
    ) -> tuple[Sweep, Shortcuts]:
        """A series that carries on starts from the first of the messages."""
        sweeper, reads, befores = self._sweeper, np.empty_like(writes), np.empty((messages, self.sliced.size))
        reads[1:] = writes[:-1]
        reads[self._series.starts] = NONE
        if self._series.past is not None:
            reads[0], befores[0] = 0, self._series.past
        found = shortcuts.shortcuts_for(sweeper, choice, maximises=task.maximises)
        sweep = sweeper.sweep(task, sweeper.kinds.of_slices, reads, writes, befores)
        return sweeper.run(task, sweep, found), found

    @contextmanager
    def _affording(self, tasks: list[Task], messages: int) -> Iterator[shortcuts.Choice]:
        """Refuses what would not fit the limits, and holds the memory of the rest."""
        sweeper, size, count = self._sweeper, self.sliced.size, len(self._series)
        choice, flops, cells = shortcuts.choose(sweeper, tasks), 0.0, 0.0
        for task in tasks:
            by_matrix = choice.kinds[sweeper.is_told(task)[choice.kinds]] if len(choice.kinds) else NO_PLACES
            # A matrix gives way to the plan only at an impossible slice, or for counts that would underflow.
            plans, costs = sweeper.plans(task, by_matrix if task.backwards and not task.counts else NO_PLACES)
            costs = np.minimum(costs, HOPELESS)
            costs[by_matrix] = shortcuts.MATRIX_CELL_FLOPS * size * size
            flops += float(costs @ sweeper.kinds.counts)
            cells = max(cells, *plans.totals["cells"].ravel().tolist())
        cells = min(cells, HOPELESS) + messages * size + count * sum(sweeper.widths(tasks[-1]))
        nbytes = int(BytesPer.PLAN_CELL * cells) + BytesPer.SLICE * count + BytesPer.LINKED_CELL * size
        nbytes += BytesPer.MATRIX_CELL * size * (len(choice.kinds) + size * len(set(choice.owners.tolist())))
        limits, seconds = self._budget.limits, flops / FLOPS_PER_SECOND
        if nbytes > limits.memory_bytes or seconds > limits.query_seconds:
            way_out = "Send fewer at a time: filter carries on from its state."
            if nbytes - BytesPer.PLAN_CELL * messages * size > limits.memory_bytes:
                way_out = "Link the slices by fewer variables, or give each fewer parents."
            raise TooComplex(
                f"With {size:,} joint states between slices, these {count:,} would take about "
                f"{nbytes / MEBIBYTE:,.0f} MiB and {seconds:,.1f} s; the budget is "
                f"{limits.memory_bytes / MEBIBYTE:,.0f} MiB and {limits.query_seconds:g} s. {way_out}",
                estimate={"memory_bytes": nbytes, "seconds": seconds, "is_lower_bound": flops >= HOPELESS},
                budget={"memory_bytes": limits.memory_bytes, "seconds": limits.query_seconds},
            )
        runs_at_once = is_light(flops, nbytes / BytesPer.PLAN_CELL, self._budget.light_cells)
        with nullcontext() if runs_at_once else self._budget.heavy(nbytes):
            yield choice
