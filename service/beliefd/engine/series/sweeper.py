"""Hands the kernel a sweep over some slices, with the plans and the workspace that it needs."""

from typing import NamedTuple

import numpy as np

from beliefd.budget import Deadline
from beliefd.engine.kernels.running.loops import new_scratch
from beliefd.engine.kernels.series.matrices import Matrices
from beliefd.engine.kernels.series.messages import KIND, TARGET, Kinds, Sweep
from beliefd.engine.kernels.series.planned import Plans, Workspace
from beliefd.engine.kernels.series.sweeping import sweep_slices
from beliefd.engine.kernels.structures import NONE, Findings
from beliefd.engine.series.plans import SliceKinds, Task
from beliefd.engine.series.slicing import Series, SlicedModel, least_entries
from beliefd.model.probabilities import Floats

NO_PLACES, NO_NUMBERS, NO_ROWS = np.empty(0, np.int64), np.empty(0), np.empty((0, 0))
NO_MATRICES = Matrices(np.empty((0, 2, 0, 0)), np.empty((0, 2, 0, 0)), NO_ROWS, NO_ROWS, np.empty((0, 0, 0)))


class Shortcuts(NamedTuple):
    """The matrices, and a record for each kind that says which is its own."""

    records: np.ndarray
    matrices: Matrices


class Sweeper:
    def __init__(self, sliced: SlicedModel, series: Series, deadline: Deadline) -> None:
        self.sliced, self._series, self._deadline = sliced, series, deadline
        self.kinds = SliceKinds(sliced, series)
        self.graph, self._least_entries = self.kinds.graph, sliced.least_entries
        self._planned: dict[Task, tuple[Plans, Floats]] = {}

    def set_values(self, values: Floats) -> None:
        """Of the model's tables. The plans still hold, as they drop no states."""
        self.graph = self.graph._replace(values=values)
        self._least_entries = least_entries(self.sliced.graph._replace(values=values))

    def plans(self, task: Task, unneeded: np.ndarray = NO_PLACES) -> tuple[Plans, Floats]:
        """As `SliceKinds.plans`. They are made at the first call for a task."""
        if task not in self._planned:
            self._planned[task] = self.kinds.plans(task, unneeded)
            self._deadline.check()
        return self._planned[task]

    def is_told(self, task: Task) -> np.ndarray:
        """The kinds whose every target can be read off the messages, or else is observed."""
        is_told = np.ones(len(self.kinds.counts), np.bool_)
        columns = dict(zip(self._series.variables, self.kinds.is_single.T, strict=True))
        for target in set(task.targets).difference(self.sliced.linked):
            if self.sliced.is_present(target, False, False):
                is_told &= columns.get(target, False)
        return is_told

    def widths(self, task: Task) -> list[int]:
        return [1 if task.maximises else self.sliced.state_counts[target] for target in task.targets]

    def sweep(
        self, task: Task, kinds: np.ndarray, reads: np.ndarray, writes: np.ndarray, befores: Floats
    ) -> Sweep:
        """Yet to be run, with nothing known of the future."""
        afters, width = np.ones((1, self.sliced.size)), sum(self.widths(task))
        # With few linked states, fresh memory takes as long as the arithmetic, so answers replace messages.
        fits = task.backwards and not task.maximises and width == self.sliced.size
        answers = befores[1:] if fits else np.zeros((len(kinds), width))
        results = NO_NUMBERS if task.backwards else np.empty(len(kinds)), answers, NO_NUMBERS, NO_NUMBERS
        return Sweep(task.backwards, task.maximises, kinds, reads, writes, befores, afters, *results)

    def without_shortcuts(self) -> Shortcuts:
        records = np.zeros(len(self.kinds.counts), KIND)
        records["pattern"], records["matrix"] = self.kinds.patterns, NONE
        return Shortcuts(records, NO_MATRICES)

    def run(self, task: Task, sweep: Sweep, shortcuts: Shortcuts | None = None) -> Sweep:
        """Afterwards, all of its `evidences` are logs."""
        graph, kinds, (plans, _) = self.graph, self.kinds, self.plans(task)
        records, matrices = shortcuts or self.without_shortcuts()
        if len(matrices.plain):
            records = records.copy()
            records["matrix"][~self.is_told(task)] = NONE
        weights = np.empty((1, sum(kinds.state_counts.tolist())))
        space = Workspace(
            self._least_entries,
            np.empty(int(max(plans.totals["cells"].flat))),
            np.empty(graph.most_rows, np.int64),
            Findings(NO_PLACES, np.empty((1, 0), np.int32), NO_PLACES, weights),
            np.zeros(len(graph.variables), np.int64),
            np.empty(self.sliced.size),
            np.empty((2, self.sliced.size)),
            new_scratch(graph.most_states),
        )
        told = Kinds(records, kinds.findings, self._series.masks, self._targets(task))
        if not sweep_slices(graph, plans, told, matrices, sweep, space, self._deadline.at):
            raise self._deadline.exceeded()
        if not task.backwards:
            np.log(sweep.evidences, out=sweep.evidences, where=sweep.evidences > 0)
        return sweep

    def _targets(self, task: Task) -> np.ndarray:
        counts = self.sliced.state_counts
        columns = {variable: at for at, variable in enumerate(self._series.variables)}
        strides, stride = {}, 1
        for variable in reversed(self.sliced.linked):
            strides[variable], stride = stride, stride * counts[variable]
        records, start = [], 0
        for target, width in zip(task.targets, self.widths(task), strict=True):
            records.append((start, counts[target], strides.get(target, 0), columns.get(target, NONE)))
            start += width
        return np.array(records, TARGET)
