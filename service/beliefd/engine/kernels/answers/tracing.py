"""Walks the upward steps backwards, choosing a state for the variable that each one removed.

By the time a step is reached, every axis of its result has a state, so the choice is a small one. Here a
variable's entry in `chosen` is a place among its live states.
"""

import numpy as np

from beliefd.engine.kernels.planning.building import axes_of, place_of
from beliefd.engine.kernels.structures import NONE, Array, Domains, Graph, Plan, Record, record
from beliefd.jit import entry_point, inlined, int64

# Another choice than the best at one step, and how much log probability it gives up.
DETOUR = record(loss=np.float64, step=np.int64, option=np.int64)


@inlined
def _options(plan: Plan, step: Record) -> int:
    return 1 if step.removes == NONE else plan.variables[step.removes].size


@inlined
def _take(step: Record, option: int, chosen: Array) -> None:
    if step.removes != NONE:
        chosen[step.removes] = option


@inlined
def _entry(plan: Plan, tensor: int, work: Array, lane: int, chosen: Array) -> float:
    cell = 0
    for variable in axes_of(plan, tensor):
        cell = cell * plan.variables[variable].size + chosen[variable]
    return work[place_of(plan.tensors[tensor], cell, lane)]


@inlined
def _try(
    plan: Plan, step: Record, option: int, work: Array, in_logs: bool, lane: int, chosen: Array
) -> float:
    _take(step, option, chosen)
    left, right = _entry(plan, step.left, work, lane, chosen), _entry(plan, step.right, work, lane, chosen)
    return left + right if in_logs else left * right


@entry_point
def draw_samples(
    graph: Graph, domains: Domains, plan: Plan, work: Array, in_logs: bool, chances: Array, samples: Array
) -> None:
    """Fills in the relevant variables of each sample. `chances` is uniform, and shaped like `samples`.

    A plan with lanes gives one sample from each.
    """
    chosen = np.zeros(len(graph.variables), np.int64)
    for sample in range(len(samples)):
        for index in range(plan.totals[0].upward_steps - 1, -1, -1):
            step = plan.steps[index]
            if step.removes == NONE:
                continue
            total = _entry(plan, step.out, work, sample, chosen)
            remaining, last_possible = chances[sample, step.removes], 0
            for option in range(_options(plan, step)):
                weight = _try(plan, step, option, work, in_logs, sample, chosen)
                share = np.exp(weight - total) if in_logs else weight / total
                if share > 0:
                    remaining, last_possible = remaining - share, option
                    if remaining < 0:
                        break
            _take(step, last_possible, chosen)
        for variable in domains.relevant:
            slot = graph.variables[variable].first_slot + chosen[variable]
            samples[sample, variable] = domains.live_states[slot]


@inlined
def choose_best(plan: Plan, work: Array, chosen: Array) -> None:
    """For a plan whose every step maximises. It lists no detours, and so allocates nothing."""
    for index in range(plan.totals[0].upward_steps - 1, -1, -1):
        step, peak, best = plan.steps[index], -np.inf, int64(0)
        for option in range(_options(plan, step)):
            log = _try(plan, step, option, work, step.maximises, int64(0), chosen)
            if log > peak:
                peak, best = log, option
        _take(step, best, chosen)


@entry_point
def complete_best(plan: Plan, work: Array, first_step: int, first_option: int, chosen: Array) -> Array:
    """Takes the given option at `first_step`, if there is such a step, then the best at each maximising
    step below it. Returns the detours passed on the way.
    """
    if first_step < plan.totals[0].upward_steps:
        _take(plan.steps[first_step], first_option, chosen)
    most = 0
    for step in plan.steps[:first_step]:
        most += _options(plan, step) if step.maximises else 0
    detours, count = np.empty(most, DETOUR), 0
    for index in range(first_step - 1, -1, -1):
        step = plan.steps[index]
        if not step.maximises:
            continue
        peak, best = _entry(plan, step.out, work, int64(0), chosen), -1
        for option in range(_options(plan, step)):
            loss = peak - _try(plan, step, option, work, step.maximises, int64(0), chosen)
            if loss <= 0 and best < 0:
                best = option
            elif loss < np.inf:
                detours[count].loss, detours[count].step, detours[count].option = loss, index, option
                count += 1
        _take(step, best, chosen)
    return detours[:count]
