"""The steps that carry marginals and derivatives back down.

A tensor's `adjoint` is everything else in its component, summed onto its axes: the derivative of the evidence
by that tensor. If out = left × right, then left's adjoint is out's adjoint × right. Nothing is divided, so
zeros need no care. Only the adjoints that an answer needs are planned.
"""

from beliefd.engine.kernels.planning.building import add_step, add_tensor, axes_of
from beliefd.engine.kernels.structures import GRADIENT, NONE, UNIT, Array, Plan, Record
from beliefd.jit import inlined, kernel

WANTED = -2


@kernel
def add_downward_steps(plan: Plan, targets: Array, goal: int, tables: int) -> None:
    if goal == GRADIENT:
        for table in range(1, tables + 1):
            plan.tensors[table].adjoint = WANTED
    for target in targets:
        if plan.variables[target].size > 1:
            plan.tensors[_holder_at_removal(plan, target, tables)].adjoint = WANTED
            plan.variables[target].marginal = WANTED
    _want_adjoints_above(plan)
    # Each marginal is taken as soon as it can be, so that its tensors are still in the cache, and can go.
    for index in range(plan.totals[0].upward_steps - 1, -1, -1):
        step = plan.steps[index]
        for tensor, sibling in ((step.left, step.right), (step.right, step.left)):
            if tensor != UNIT and plan.tensors[tensor].adjoint == WANTED:
                _add_adjoint(plan, tensor, sibling, step, goal)
                _add_marginals(plan, tensor)


@inlined
def _holder_at_removal(plan: Plan, variable: int, tables: int) -> int:
    """The tensor nearest the root that has this axis. A product's adjoint is likely needed anyway."""
    step = plan.steps[plan.variables[variable].removed_by]
    in_left = in_right = False
    for other in axes_of(plan, step.left):
        in_left |= other == variable
    for other in axes_of(plan, step.right):
        in_right |= other == variable
    prefers_left = step.left > tables >= step.right
    return step.left if in_left and (prefers_left or not in_right) else step.right


@inlined
def _want_adjoints_above(plan: Plan) -> None:
    """Also picks each marginal's source. Any tensor times its adjoint is the joint of its axes, so the
    smallest will do.
    """
    for index in range(1, plan.totals[0].upward_tensors):
        tensor = plan.tensors[index]
        if tensor.adjoint != WANTED:
            continue
        if tensor.consumer == NONE:
            tensor.adjoint = UNIT
        else:
            plan.tensors[plan.steps[tensor.consumer].out].adjoint = WANTED
        for variable in axes_of(plan, index):
            axis = plan.variables[variable]
            if axis.source == NONE or tensor.cells < plan.tensors[axis.source].cells:
                axis.source = index


@inlined
def _add_adjoint(plan: Plan, index: int, sibling: int, step: Record, goal: int) -> None:
    tensor, above = plan.tensors[index], plan.tensors[step.out].adjoint
    is_read = goal == GRADIENT and tensor.table != NONE
    if (sibling == UNIT or above == UNIT) and step.cells == tensor.cells and not is_read:
        # The step would only repeat the other along more axes, which the steps that use it do anyway.
        tensor.adjoint = above if sibling == UNIT else sibling
        return
    tensor.adjoint = add_tensor(plan, tensor.axes_start, tensor.axes_start + tensor.rank)
    add_step(plan, tensor.adjoint, above, sibling, step.cells)


@inlined
def _add_marginals(plan: Plan, source: int) -> None:
    tensor = plan.tensors[source]
    for place in range(tensor.axes_start, tensor.axes_start + tensor.rank):
        axis = plan.variables[plan.axes[place]]
        if axis.source == source and axis.marginal == WANTED:
            axis.marginal = add_tensor(plan, place, place + 1)
            add_step(plan, axis.marginal, source, tensor.adjoint, float(tensor.cells))
