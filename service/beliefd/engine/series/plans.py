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
# A plan that costs less than this over all of its runs is not worth trimming.
TRIMMING_FLOPS = 1e5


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
        self.findings, roles = series.findings.take(rows, axis=0), roles[rows]
        self.bases = np.arange(len(rows))
        if len(series) >= MIN_SLICES_FOR_BASES and sliced.size**2 <= MAX_MATRIX_CELLS:
            roles = self._add_bases(roles)
        self.counts = np.bincount(self.of_slices, minlength=len(roles))
        self.is_opening, self.is_end = roles % 2 == 1, roles >= 2
        self.state_counts = np.array([sliced.state_counts[each] for each in series.variables], np.int64)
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

    def plans(self, task: Task, unneeded: np.ndarray) -> tuple[Plans, Floats]:
        """With what one slice of each kind costs by its plan, in products. Some kinds' may be `unneeded`."""
        # A base has no slices, but a forward sweep may run it from each linked state.
        runs = np.where(self.counts, self.counts, 0 if task.backwards else self.sliced.size)
        runs[unneeded] = 0
        runs = np.bincount(self.patterns, runs).tolist()
        made = {pattern: self._plan(pattern, task, count) for pattern, count in enumerate(runs) if count}
        # A pattern that is never run still needs a row, and any will do.
        filler = next(iter(made.values()))
        costs, patterns, *arrays = zip(*[made.get(each, filler) for each in range(len(runs))], strict=True)
        plans = Plans(np.array(list(patterns), PATTERN), *map(_stacked, arrays))
        return plans, np.array(costs)[self.patterns]

    def _plan(self, pattern: int, task: Task, runs: float) -> tuple:
        """Its cost, and then a row of each array of `Plans`."""
        sliced, kind, uses = self.sliced, self._examples[pattern], self._uses[pattern]
        is_opening, is_end = bool(self.is_opening[kind]), bool(self.is_end[kind])
        half, places = OPENING if is_opening else LATER, sliced.places_in[is_opening, is_end]
        helpers = [self._afters[half]] if is_opening else [self._afters[half], self._before]
        columns = np.where(uses == UNSEEN, NONE, sliced.places[half][self.variables])
        observed, weighted = columns[uses == SLICED], columns[uses == WEIGHED]
        findings = Findings(observed, np.zeros((1, len(observed)), np.int32), weighted, np.zeros((1, 0)))
        targets = [places[each] for each in task.targets]
        present = np.array([each for each in targets if each != NONE], np.int64)
        # A maximum, unlike a sum, depends on the variables below all that is observed.
        kept = [each for each in (places if task.maximises else targets) if each != NONE]
        domains = narrow(self.graph, findings, 0, np.array(helpers + kept, np.int64), False)
        relevant, is_traced = domains.relevant.tolist(), task.maximises and task.backwards
        goal, asked = (MAXIMUM, domains.relevant) if is_traced else (GRADIENT, present)
        plan = make_plan(self.graph, domains, asked, goal, runs, LONGEST_SEARCH)
        after = 1 + relevant.index(self._afters[half])
        before = NONE if is_opening else 1 + relevant.index(self._before)
        if task.maximises:
            plan.steps["maximises"] = True
        if not (is_traced or task.counts) and TRIMMING_FLOPS < runs * _cost(plan, domains) < np.inf:
            _keep_steps_to(plan, before if task.backwards else after, present)
        totals = plan.totals[0]
        return (
            _cost(plan, domains),
            (len(relevant), before, after),
            columns,
            np.array(targets, np.int64),
            domains.variables,
            domains.relevant,
            domains.live_states,
            plan.variables,
            plan.tensors[: totals["tensors"]],
            plan.axes[: totals["axes"]],
            plan.steps[: totals["steps"]],
            plan.totals,
        )


def _cost(plan: Plan, domains: Domains) -> float:
    totals = plan.totals[0]
    return float(totals["flops"]) + STEP_FLOPS * (int(totals["steps"]) + len(domains.relevant))


def _keep_steps_to(plan: Plan, table: int, targets: np.ndarray) -> None:
    """Drops the downward steps that lead to neither the targets' marginals nor that table's adjoint."""
    totals = plan.totals[0]
    needed = set(plan.variables["marginal"][targets].tolist())
    if table != NONE:
        needed.add(int(plan.tensors["adjoint"][table]))
    downward, kept = plan.steps[totals["upward_steps"] : totals["steps"]], []
    outs, lefts, rights = (downward[field].tolist() for field in ("out", "left", "right"))
    for place in reversed(range(len(downward))):
        if outs[place] in needed:
            needed |= {lefts[place], rights[place]}
            kept.append(place)
    totals["flops"] -= downward["cells"].sum() - downward["cells"][kept].sum()
    downward[: len(kept)] = downward.take(kept[::-1])
    totals["steps"] -= len(downward) - len(kept)


def _stacked(rows: Sequence[np.ndarray]) -> np.ndarray:
    if len(rows) == 1:
        return rows[0][None]
    stacked = np.zeros((len(rows), max(map(len, rows))), rows[0].dtype)
    for row, own in zip(stacked, rows, strict=True):
        row[: len(own)] = own
    return stacked
