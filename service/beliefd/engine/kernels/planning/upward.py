"""Bucket elimination as steps over two tensors each, so that no clique is ever built whole."""

import numpy as np

from beliefd.engine.kernels.planning.building import add_axis, add_step, add_tensor, axes_of
from beliefd.engine.kernels.structures import HOPELESS, JOINT, MAXIMUM, NONE, SAMPLES, UNIT, Array, Plan
from beliefd.jit import inlined, int64, kernel

# How many of a bucket's tensors are compared when choosing a pair. Bounded, as a bucket may hold thousands.
WINDOW = 8
# In products. A smaller step keeps the order of its larger input, which suits `vectors`.
SMALLEST_SORTED = 768


@kernel
def add_upward_steps(plan: Plan, order: Array, goal: int, buckets: Array, waiting: Array) -> None:
    """`buckets` and `waiting` are scratch space. A joint's own variables share one last bucket, and stay."""
    last = len(order)
    for position in range(last):
        axis = plan.variables[order[position]]
        axis.position = last if goal == JOINT and axis.goes_last else position
    for position in range(last + 1):
        buckets[position] = NONE
    for tensor in range(plan.totals[0].tensors):
        _file(plan, tensor, buckets)
    for position in range(last + 1):
        count, tensor = 0, buckets[position]
        while tensor != NONE:
            waiting[count] = tensor
            count += 1
            tensor = plan.tensors[tensor].next_in_bucket
        if count == 0 or (count == 1 and position == last):
            continue
        if count == 1:
            waiting[1] = UNIT
            count = 2
        own = order[position] if position < last else NONE
        is_late = own != NONE and plan.variables[own].goes_last
        while count > 1:
            _move_best_pair_to_end(plan, waiting[max(count - WINDOW, 0) : count])
            count -= 1
            waiting[count - 1] = _multiply(plan, waiting[count - 1], waiting[count], own, is_late, goal)
            if plan.totals[0].flops >= HOPELESS:
                plan.totals[0].flops = np.inf
                return
        if position < last:
            _file(plan, waiting[0], buckets)


@kernel
def add_regrouped_steps(plan: Plan, steps: Array, goal: int, consumers: Array, renamed: Array) -> None:
    """Each as soon as its inputs are there, while they are in the cache. The last two are scratch space."""
    tables = plan.totals[0].tensors - 1
    for tensor in range(len(renamed)):
        consumers[tensor], renamed[tensor] = NONE, tensor if tensor <= tables else NONE
    for index in range(len(steps)):
        consumers[steps[index].left] = consumers[steps[index].right] = index
    for index in range(len(steps)):
        while index != NONE:
            step = steps[index]
            left, right = renamed[step.left], renamed[step.right]
            if renamed[step.out] != NONE or left == NONE or right == NONE:
                break
            index = consumers[step.out]
            if plan.tensors[left].cells < plan.tensors[right].cells:
                left, right = right, left
            renamed[step.out] = _multiply(
                plan, left, right, int64(NONE), index == NONE and goal != JOINT, goal
            )


@inlined
def _file(plan: Plan, tensor: int, buckets: Array) -> None:
    """A tensor waits in the bucket of whichever of its variables goes first."""
    if plan.tensors[tensor].rank:
        first = len(buckets)
        for variable in axes_of(plan, tensor):
            first = min(first, plan.variables[variable].position)
        plan.tensors[tensor].next_in_bucket = buckets[first]
        buckets[first] = tensor


@inlined
def _move_best_pair_to_end(plan: Plan, tensors: Array) -> None:
    """The smallest tensor, and the partner with which its product is smallest."""
    last = len(tensors) - 1
    for place in range(last):
        if plan.tensors[tensors[place]].cells < plan.tensors[tensors[last]].cells:
            tensors[place], tensors[last] = tensors[last], tensors[place]
    if last == 1:
        return
    _mark_axes(plan, tensors[last])
    best_place, best_cells = 0, np.inf
    for place in range(last):
        cells = float(plan.tensors[tensors[last]].cells)
        for variable in axes_of(plan, tensors[place]):
            if plan.variables[variable].mark != tensors[last]:
                cells *= plan.variables[variable].size
        if cells < best_cells:
            best_place, best_cells = place, cells
    tensors[best_place], tensors[last - 1] = tensors[last - 1], tensors[best_place]


@inlined
def _mark_axes(plan: Plan, tensor: int) -> None:
    for variable in axes_of(plan, tensor):
        plan.variables[variable].mark = tensor


@inlined
def _multiply(plan: Plan, large: int, small: int, own: int, is_late: bool, goal: int) -> int:
    """Adds the step, which also removes each variable that no other tensor holds.

    Variables that go last are removed only in their buckets: a maximum must not come before a sum. A step
    that will be walked backwards removes only the bucket's `own` variable, to have few options to scan.
    """
    totals, maximises = plan.totals[0], is_late and goal == MAXIMUM
    is_traced = maximises or goal == SAMPLES
    start, cells = totals.axes, _list_axes(plan, large, small)
    kept_end = start
    for place in range(start, totals.axes):
        variable = plan.axes[place]
        axis = plan.variables[variable]
        if axis.holders == 1 and (is_late or not axis.goes_last) and (variable == own or not is_traced):
            axis.removed_by = totals.steps
        else:
            plan.axes[place], plan.axes[kept_end] = plan.axes[kept_end], variable
            kept_end += 1
    if cells >= SMALLEST_SORTED:
        _sort_axes(plan, plan.axes[start:kept_end])
    product = add_tensor(plan, start, kept_end)
    step = add_step(plan, product, large, small, cells)
    plan.steps[step].removes = own if is_traced and kept_end < totals.axes else NONE
    plan.steps[step].maximises = maximises
    plan.tensors[large].consumer = plan.tensors[small].consumer = step
    return product


@inlined
def _list_axes(plan: Plan, large: int, small: int) -> float:
    """Lists the axes of their product, and returns its size.

    The large tensor's own axes go innermost, in order, so that it is read as the result is written.
    """
    cells, start = float(plan.tensors[large].cells), plan.totals[0].axes
    _mark_axes(plan, large)
    for variable in axes_of(plan, small):
        if plan.variables[variable].mark == large:
            plan.variables[variable].holders -= 1
        else:
            add_axis(plan, variable)
            cells *= plan.variables[variable].size
    is_matrix_product = plan.totals[0].axes > start
    if is_matrix_product:
        _mark_axes(plan, small)
        for variable in axes_of(plan, large):
            if plan.variables[variable].mark == small:
                add_axis(plan, variable)
    for variable in axes_of(plan, large):
        if plan.variables[variable].mark == large:
            add_axis(plan, variable)
    return cells


@inlined
def _sort_axes(plan: Plan, axes: Array) -> None:
    """Those that go last are innermost. They are shared the longest, so large tensors lie in step."""
    for end in range(1, len(axes)):
        variable, place = axes[end], end
        while place and plan.variables[axes[place - 1]].position > plan.variables[variable].position:
            axes[place] = axes[place - 1]
            place -= 1
        axes[place] = variable
