"""Sorts the slices of a series into kinds, and plans once for each pattern of observed variables."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from beliefd.engine.graph import GraphBuilder
from beliefd.engine.kernels.planning.narrowing import narrow
from beliefd.engine.kernels.planning.plans import make_plan
from beliefd.engine.kernels.series.planned import PATTERN, Plans
from beliefd.engine.kernels.structures import GRADIENT, MAXIMUM, NONE, Domains, Findings, Plan
from beliefd.engine.propagation import LONGEST_SEARCH
from beliefd.engine.series.slicing import LATER, OPENING, Series, SlicedModel, number_rows
from beliefd.model.probabilities import Floats

# Rarer patterns share a plan, which takes their findings as weights. Wide slices get fewer plans.
MAX_PATTERNS = 32
MAX_PLANNED_TABLES = 20_000
# Of all the matrices together, so that they stay near the processor. A short series would gain by none.
MAX_MATRIX_CELLS, MIN_SLICES_FOR_BASES = 1 << 19, 50
# What a pattern does with a column.
UNSEEN, SLICED, WEIGHED = 0, 1, 2
# Loading a table or starting a step takes about as long as this many products.
STEP_FLOPS = 100.0


class Task(NamedTuple):
    """What a sweep wants of each slice, beside its message."""

    backwards: bool = False
    maximises: bool = False
    targets: tuple[int, ...] = ()
    counts: bool = False


class SliceKinds:
    """Slices of one kind have the same findings, and the same place at a series' ends.

    A kind's base has its findings but those that only weigh the new linked states.
    """

    def __init__(self, sliced: SlicedModel, series: Series) -> None:
        self.sliced, self.variables = sliced, np.array(series.variables, np.int64)
        roles = series.is_opening + np.int8(2) * series.is_end
        self.of_slices, rows = number_rows([roles, *series.findings.T], len(series))
        self.findings, roles = np.ascontiguousarray(series.findings[rows]), roles[rows]
        self.bases = np.arange(len(rows))
        if len(series) >= MIN_SLICES_FOR_BASES and sliced.size**2 <= MAX_MATRIX_CELLS:
            roles = self._add_bases(roles)
        self.counts = np.bincount(self.of_slices, minlength=len(roles))
        self.is_opening, self.is_end = roles % 2 == 1, roles >= 2
        self.state_counts = np.array(sliced.state_counts)[self.variables]
        self.is_single = (self.findings != NONE) & (self.findings < self.state_counts)
        self.patterns, self._uses, self._examples = self._sorted_into_patterns(roles)

        builder, ones = GraphBuilder(sliced.graph), np.ones((sliced.size, 1))
        self._afters = [
            builder.add(sliced.places[half, sliced.linked].tolist(), ones) for half in (OPENING, LATER)
        ]
        self._before = builder.add(sliced.earlier, ones)
        # Sweeps write to the helpers' tables, which are this request's own.
        self.graph = builder.build()

    def _add_bases(self, roles: np.ndarray) -> np.ndarray:
        """As more kinds, which no slice has. Returns the roles of all."""
        midst = np.flatnonzero(roles == 0)
        stripped = np.where(self.sliced.only_weighs[self.variables], np.int32(NONE), self.findings[midst])
        numbers, rows = number_rows(stripped.T, len(midst))
        self.bases = np.arange(len(roles) + len(rows))
        self.bases[midst] = len(roles) + numbers
        self.findings = np.concatenate([self.findings, stripped[rows]])
        return np.concatenate([roles, roles[midst[rows]]])

    def _sorted_into_patterns(self, roles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each kind's pattern, and each pattern's use of the columns and one of its kinds."""
        uses = np.where(self.is_single, np.int8(SLICED), np.int8(WEIGHED) * (self.findings != NONE))
        patterns, examples = number_rows([roles, *uses.T], len(uses))
        most = min(MAX_PATTERNS, MAX_PLANNED_TABLES // len(self.sliced.graph.variables))
        if len(examples) > most:
            commonest = np.argsort(-np.bincount(patterns, self.counts), kind="stable")[:most]
            is_rare = ~np.isin(patterns, commonest)
            for role in np.unique(roles[is_rare]):
                own = uses[is_own := is_rare & (roles == role)]
                uses[is_own] = np.where((own == own[0]).all(axis=0), own[0], WEIGHED)
            patterns, examples = number_rows([roles, *uses.T], len(uses))
        return patterns, uses[examples], examples

    def plans(self, task: Task) -> tuple[Plans, Floats]:
        """With what one slice of each pattern costs, in products."""
        counts = np.bincount(self.patterns, self.counts)
        rows = [self._plan(pattern, task, count) for pattern, count in enumerate(counts.tolist())]
        patterns, *arrays = zip(*rows, strict=True)
        plans = Plans(np.array(list(patterns), PATTERN), *map(_stacked, arrays))
        totals = plans.totals[:, 0]
        return plans, totals["flops"] + STEP_FLOPS * (totals["steps"] + plans.patterns["tables"])

    def least_products(self, plans: Plans, values: Floats) -> None:
        """Fills in that field of each pattern, for the graph's own tables with these values."""
        starts = self.sliced.graph.variables["table_start"]
        order = np.argsort(starts)
        least = np.ones(len(self.graph.variables))
        least[order] = np.minimum.reduceat(np.where(values > 0, values, 1.0), starts[order])
        for pattern, relevant in zip(plans.patterns, plans.relevant, strict=True):
            pattern["least_product"] = least[relevant[: pattern["tables"]]].prod()

    def _plan(self, pattern: int, task: Task, count: float) -> tuple:
        """A row of each array of `Plans`."""
        sliced, kind, uses = self.sliced, self._examples[pattern], self._uses[pattern]
        is_opening, is_end = self.is_opening[kind], self.is_end[kind]
        half = OPENING if is_opening else LATER
        places = sliced.places[half]
        targets = np.array(
            [places[each] if sliced.is_present(each, is_opening, is_end) else NONE for each in task.targets],
            np.int64,
        )
        present, helpers = (
            targets[targets != NONE],
            [self._afters[half], *([] if is_opening else [self._before])],
        )
        columns = np.where(uses == UNSEEN, NONE, places[self.variables])
        observed, weighted = columns[uses == SLICED], columns[uses == WEIGHED]
        findings = Findings(observed, np.zeros((1, len(observed)), np.int32), weighted, np.zeros((1, 0)))
        # A maximum, unlike a sum, depends on the variables below all that is observed.
        kept = [
            places[at]
            for at in range(len(places))
            if task.maximises and sliced.is_present(at, is_opening, is_end)
        ]
        domains = narrow(self.graph, findings, 0, np.array([*helpers, *present, *kept], np.int64), False)
        is_traced = task.maximises and task.backwards
        goal, asked = (MAXIMUM, domains.relevant) if is_traced else (GRADIENT, present)
        plan = make_plan(self.graph, domains, asked, goal, max(count, 1.0), LONGEST_SEARCH)
        after, *before = (1 + domains.relevant.tolist().index(helper) for helper in helpers)
        totals = plan.totals[0]
        if task.maximises:
            plan.steps["maximises"] = True
        if not (is_traced or task.counts) and totals["flops"] < np.inf:
            _keep_steps_to(plan, before if task.backwards else [after], present)
        used = plan.tensors[: totals["tensors"]], plan.axes[: totals["axes"]], plan.steps[: totals["steps"]]
        record = (len(domains.relevant), before[0] if before else NONE, after, 0.0)
        return record, columns, targets, *_arrays_of(domains), plan.variables, *used, plan.totals


def _arrays_of(domains: Domains) -> tuple[np.ndarray, ...]:
    return domains.variables, domains.relevant, domains.live_states


def _keep_steps_to(plan: Plan, tables: list[int], targets: np.ndarray) -> None:
    """Drops the downward steps that lead to neither these tables' adjoints nor the targets' marginals."""
    totals = plan.totals[0]
    needed = {*plan.tensors["adjoint"][tables].tolist(), *plan.variables["marginal"][targets].tolist()}
    downward = plan.steps[totals["upward_steps"] : totals["steps"]]
    is_kept = []
    for out, left, right in downward[["out", "left", "right"]].tolist()[::-1]:
        is_kept.append(out in needed)
        if out in needed:
            needed |= {left, right}
    kept = downward[np.array(is_kept[::-1], np.bool_)]
    totals["flops"] -= downward["cells"].sum() - kept["cells"].sum()
    totals["steps"] = totals["upward_steps"] + len(kept)
    downward[: len(kept)] = kept


def _stacked(rows: Sequence[np.ndarray]) -> np.ndarray:
    stacked = np.zeros((len(rows), max(map(len, rows))), rows[0].dtype)
    for row, own in zip(stacked, rows, strict=True):
        row[: len(own)] = own
    return stacked
