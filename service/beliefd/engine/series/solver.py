"""Exact inference along series of any length, by messages over the variables that link the slices."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

import numpy as np

from beliefd.budget import Budget, BytesPer, Deadline
from beliefd.engine.kernels.planning.plans import is_light
from beliefd.engine.kernels.series.matrices import Matrices
from beliefd.engine.kernels.series.messages import KIND, LOG_TINY, TARGET, TINY, Kinds, Sweep
from beliefd.engine.kernels.series.planned import Workspace
from beliefd.engine.kernels.series.sweeping import sweep_slices
from beliefd.engine.kernels.structures import HOPELESS, NONE, Findings
from beliefd.engine.propagation import FLOPS_PER_SECOND
from beliefd.engine.series.plans import SliceKinds, Task
from beliefd.engine.series.slicing import Series, SlicedModel
from beliefd.errors import TooComplex
from beliefd.limits import MEBIBYTE
from beliefd.model.probabilities import Floats

# Of all the matrices together, so that they stay near the processor.
MAX_MATRIX_CELLS = 1 << 19
# What an entry of a matrix costs, and what finding the matrices at all does, in a plan's products.
MATRIX_CELL_FLOPS, MATRIX_SETUP_FLOPS = 0.5, 3e5
NO_NUMBERS, NO_ROWS = np.empty(0), np.empty((0, 0))
NO_MATRICES = Matrices(np.empty((0, 2, 0, 0)), np.empty((0, 2, 0, 0)), NO_NUMBERS, np.empty((0, 0, 0)))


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
        self.sliced, self.series, self._budget, self._deadline = sliced, series, budget, deadline
        self._kinds = SliceKinds(sliced, series)
        self._graph = self._kinds.graph
        self._planned: dict[Task, tuple] = {}

    def filter(self, targets: Sequence[int], ahead: int = 0) -> Followed:
        """The last `ahead` slices of each series are predictions. Each series has just the one message."""
        series, task = self.series, Task(targets=tuple(targets))
        count = len(series.starts)
        with self._affording([task], messages=count + 1):
            writes = np.repeat(np.arange(count, dtype=np.int32), series.lengths)
            writes[np.subtract.outer(series.ends, np.arange(ahead))] = count
            sweep = self._forwards(task, writes, count + 1, self._matrices(task))
        return Followed(sweep.log_evidences, sweep.answers, sweep.befores[:count])

    def smooth(self, targets: Sequence[int], *, maximises: bool = False) -> Followed:
        """With `maximises`, it gives the best sequence, and the log evidences add up to its own."""
        task = Task(backwards=True, maximises=maximises, targets=tuple(targets))
        with self._there_and_back(task) as (sweep, _, _):
            return Followed(sweep.log_evidences, sweep.answers)

    def gradient(self, values: Floats, copies: Floats) -> tuple[Floats, Floats]:
        """With other values in the graph: each slice's log evidence, and the derivative of their sum.

        In that, each slice counts as many times as its series does, which `copies` has for each.
        """
        self._graph, task = self._graph._replace(values=values), Task(backwards=True, counts=True)
        with self._there_and_back(task, copies) as (sweep, kinds, matrices):
            if len(kinds):
                self._add_gradient_through(task, kinds, matrices, sweep.gradient)
        return sweep.log_evidences, sweep.gradient[: len(values)]

    @contextmanager
    def _there_and_back(
        self, task: Task, copies: Floats = NO_NUMBERS
    ) -> Iterator[tuple[Sweep, np.ndarray, Matrices]]:
        series, forward = self.series, Task(maximises=task.maximises)
        with self._affording([forward, task], messages=len(series) + 1):
            found = self._matrices(forward)
            sweep = self._forwards(
                forward, np.arange(1, len(series) + 1, dtype=np.int32), len(series) + 1, found
            )
            logs = sweep.log_evidences
            is_lost = np.repeat(logs[series.ends] == -np.inf, series.lengths)
            sweep = sweep._replace(
                backwards=True,
                copies=copies,
                log_evidences=np.where(is_lost, -np.inf, logs),
                answers=self._blank_answers(task, len(series)),
                gradient=np.zeros(task.counts * (len(self._graph.values) + len(self._graph.added_values))),
            )
            self._run(task, sweep, *found)
            yield sweep._replace(log_evidences=logs), *found

    def _forwards(
        self, task: Task, writes: np.ndarray, messages: int, found: tuple[np.ndarray, Matrices]
    ) -> Sweep:
        """A series that carries on starts from the first of the messages."""
        reads, befores = np.roll(writes, 1), np.empty((messages, self.sliced.size))
        reads[self.series.starts] = NONE
        if self.series.past is not None:
            reads[0], befores[0] = 0, self.series.past
        sweep = self._sweep(task, self._kinds.of_slices, reads, writes, befores)
        self._run(task, sweep, *found)
        return sweep

    def _sweep(
        self, task: Task, kinds: np.ndarray, reads: np.ndarray, writes: np.ndarray, befores: Floats
    ) -> Sweep:
        afters, answers = np.ones((1, self.sliced.size)), self._blank_answers(task, len(kinds))
        results = np.zeros(len(kinds)), answers, NO_NUMBERS, NO_NUMBERS
        return Sweep(task.backwards, task.maximises, kinds, reads, writes, befores, afters, *results)

    def _widths(self, task: Task) -> list[int]:
        return [1 if task.maximises else self.sliced.state_counts[target] for target in task.targets]

    def _blank_answers(self, task: Task, count: int) -> Floats:
        return np.zeros((count, sum(self._widths(task))))

    def _plans(self, task: Task) -> tuple:
        if task not in self._planned:
            self._planned[task] = self._kinds.plans(task)
            self._deadline.check()
        return self._planned[task]

    def _kinds_with_matrices(self, task: Task) -> np.ndarray:
        """A matrix takes a run of the plan for each of its rows, so only a common kind gains by one."""
        kinds, size = self._kinds, self.sliced.size
        costs = self._plans(task)[1][kinds.patterns]
        if size * size > MAX_MATRIX_CELLS or costs.max() == np.inf:
            return np.empty(0, np.int32)
        gains = kinds.counts * (costs - MATRIX_CELL_FLOPS * size * size) - size * costs
        gaining = np.flatnonzero((gains > 0) & ~kinds.is_opening & ~kinds.is_end & self._is_told(task))
        best = gaining[np.argsort(-gains[gaining], kind="stable")[: MAX_MATRIX_CELLS // (size * size)]]
        return best[: len(best) if gains[best].sum() > MATRIX_SETUP_FLOPS else 0].astype(np.int32)

    def _is_told(self, task: Task) -> np.ndarray:
        """The kinds in the midst of a series whose every target either links slices or is observed."""
        kinds, sliced = self._kinds, self.sliced
        is_told, columns = (
            np.ones(len(kinds.counts), np.bool_),
            dict(zip(self.series.variables, kinds.is_single.T, strict=True)),
        )
        for target in set(task.targets).difference(sliced.linked):
            if sliced.is_present(target, False, False):
                is_told &= columns.get(target, False)
        return is_told

    def _each_row(self, task: Task, kinds: np.ndarray) -> Sweep:
        """A slice of each kind from each linked state, none of which follows another."""
        size = self.sliced.size
        rows = np.arange(len(kinds) * size, dtype=np.int32)
        return self._sweep(task, np.repeat(kinds, size), rows, rows, np.tile(np.eye(size), (len(kinds), 1)))

    def _matrices(self, task: Task) -> tuple[np.ndarray, Matrices]:
        """The kinds that have one, and those."""
        if not len(kinds := self._kinds_with_matrices(task)):
            return kinds, NO_MATRICES
        size, bare = self.sliced.size, Task(maximises=task.maximises)
        self._run(bare, sweep := self._each_row(bare, kinds), kinds[:0], NO_MATRICES)
        with np.errstate(divide="ignore"):
            logs = np.log(sweep.befores, out=sweep.befores, where=sweep.befores >= 0)
        logs = (logs + sweep.log_evidences[:, None]).reshape(-1, size, size)
        log_scales = np.nan_to_num(logs.max(axis=(1, 2)), neginf=0.0)
        logs -= log_scales[:, None, None]
        logs = np.ascontiguousarray(np.stack([logs, logs.transpose(0, 2, 1)], axis=1))
        plain = np.exp(logs, out=np.zeros(logs.shape), where=logs >= LOG_TINY)
        return kinds, Matrices(plain, logs, log_scales, np.zeros((len(kinds), size, size)))

    def _add_gradient_through(
        self, task: Task, kinds: np.ndarray, matrices: Matrices, gradient: Floats
    ) -> None:
        """The chain rule, from the matrices' entries to those of the tables, by a run for each row."""
        pairs = np.where(matrices.plain[:, 0] > 0, matrices.pairs, 0.0).reshape(-1, self.sliced.size)
        copies = (pairs * matrices.plain[:, 0].reshape(pairs.shape)).sum(axis=1)
        afters = pairs / np.maximum(pairs.max(axis=1, keepdims=True), np.finfo(np.float64).tiny)
        np.log(afters, out=afters, where=(afters > 0) & (afters < TINY))
        sweep = self._each_row(task, kinds)._replace(afters=afters, copies=copies, gradient=gradient)
        sweep.log_evidences[copies == 0] = -np.inf
        self._run(task, sweep, kinds[:0], NO_MATRICES)

    def _run(self, task: Task, sweep: Sweep, with_matrices: np.ndarray, matrices: Matrices) -> None:
        graph, kinds, (plans, _) = self._graph, self._kinds, self._plans(task)
        kinds.least_products(plans, graph.values)
        records = np.empty(len(kinds.counts), KIND)
        records["pattern"], records["matrix"] = kinds.patterns, NONE
        if len(with_matrices):
            records["matrix"][with_matrices] = np.arange(len(with_matrices))
            records["matrix"][~self._is_told(task)] = NONE
        nothing = np.empty(0, np.int64)
        space = Workspace(
            np.empty(int(plans.totals["cells"].max())),
            np.empty(graph.most_rows, np.int64),
            Findings(nothing, np.empty((1, 0), np.int32), nothing, np.empty((1, kinds.state_counts.sum()))),
            np.zeros(len(graph.variables), np.int64),
            *np.empty((2, self.sliced.size)),
        )
        told = Kinds(records, kinds.findings, self.series.masks, self._targets(task))
        if not sweep_slices(graph, plans, told, matrices, sweep, space, self._deadline.at):
            raise self._deadline.exceeded()

    def _targets(self, task: Task) -> np.ndarray:
        sliced, columns = self.sliced, {variable: at for at, variable in enumerate(self.series.variables)}
        strides, stride = {}, 1
        for variable in reversed(sliced.linked):
            strides[variable], stride = stride, stride * sliced.state_counts[variable]
        records, start = [], 0
        for target, width in zip(task.targets, self._widths(task), strict=True):
            records.append(
                (start, sliced.state_counts[target], strides.get(target, 0), columns.get(target, NONE))
            )
            start += width
        return np.array(records, TARGET)

    @contextmanager
    def _affording(self, tasks: list[Task], messages: int) -> Iterator[None]:
        """Refuses what would not fit the limits, and holds the memory of the rest."""
        kinds, size, limits = self._kinds, self.sliced.size, self._budget.limits
        quick, flops, cells = self._kinds_with_matrices(tasks[0]), 0.0, 0.0
        for task in tasks:
            plans, costs = self._plans(task)
            costs = costs[kinds.patterns]
            costs[quick[self._is_told(task)[quick]]] = MATRIX_CELL_FLOPS * size * size
            flops, cells = flops + float(costs @ kinds.counts), max(cells, plans.totals["cells"].max())
        cells += messages * size + len(self.series) * sum(self._widths(tasks[-1]))
        nbytes = BytesPer.PLAN_CELL * min(cells, HOPELESS) + BytesPer.LINKED_CELL * size * (
            1 + len(quick) * size
        )
        nbytes, seconds = (
            int(nbytes + BytesPer.SLICE * len(self.series)),
            min(flops, HOPELESS) / FLOPS_PER_SECOND,
        )
        if nbytes > limits.memory_bytes or seconds > limits.query_seconds:
            raise TooComplex(
                f"With {size:,} joint states between slices, these {len(self.series):,} would take about "
                f"{nbytes / MEBIBYTE:,.0f} MiB and {seconds:,.1f} s; the budget is "
                f"{limits.memory_bytes / MEBIBYTE:,.0f} MiB and {limits.query_seconds:g} s. Send fewer at a "
                "time: filter carries on from its state.",
                estimate={"memory_bytes": nbytes, "seconds": seconds, "is_lower_bound": flops >= HOPELESS},
                budget={"memory_bytes": limits.memory_bytes, "seconds": limits.query_seconds},
            )
        runs_at_once = is_light(flops, nbytes / BytesPer.PLAN_CELL, self._budget.light_cells)
        with nullcontext() if runs_at_once else self._budget.heavy(nbytes):
            yield
