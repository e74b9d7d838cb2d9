"""One slice, by the plan for its pattern of observed variables.

The two messages are the tables of two helpers, each a child of all the linked variables on its side. The
adjoint of either table is then the message that goes on in its place, so one plan for the gradient serves
both ways.
"""

from typing import NamedTuple

import numpy as np

from beliefd.engine.kernels.answers.joint_cells import SAFE_CELL
from beliefd.engine.kernels.answers.reading import add_gradient, read_marginals
from beliefd.engine.kernels.answers.tracing import choose_best
from beliefd.engine.kernels.planning.live_states import list_live_rows
from beliefd.engine.kernels.running.execution import run
from beliefd.engine.kernels.running.loops import Scratch
from beliefd.engine.kernels.series.messages import TINY, Kinds, Sweep, copy, fill, from_logs
from beliefd.engine.kernels.structures import NONE, Array, Domains, Findings, Graph, Plan, record, values_of
from beliefd.jit import YES, inlined, int64, pasted

PATTERN = record(
    tables=np.int64,
    before=np.int64,  # the tensor that holds the message from the past; NONE in slice 0
    after=np.int64,
)


class Plans(NamedTuple):
    """A row for each pattern. The arrays of its `Domains` and its `Plan` are padded to the longest."""

    patterns: Array
    columns: Array  # the variable that each column of findings is about, or NONE
    targets: Array  # each target's variable, or NONE
    domains: Array
    relevant: Array
    live_states: Array
    axes_by_variable: Array
    tensors: Array
    axes: Array
    steps: Array
    totals: Array


class Workspace(NamedTuple):
    least_entries: Array  # above 0, of each table but the two helpers', for which it has 1
    work: Array
    rows: Array  # as in `Domains`
    findings: Findings  # one case, of just weights
    chosen: Array  # a place among each variable's live states
    message: Array  # the one that a slice gives
    spare: Array  # two more rows of its size
    scratch: Scratch


@pasted
def by_plan(
    graph: Graph,
    plans: Plans,
    kinds: Kinds,
    sweep: Sweep,
    space: Workspace,
    number: int,
    deadline: float,
) -> float:
    """The log evidence, NaN past the deadline. Unless it is -inf, fills in the message and answers."""
    kind = sweep.kinds[number]
    at = kinds.kinds[kind].pattern
    pattern, work, scratch = plans.patterns[at], space.work, space.scratch
    domains = Domains(
        plans.domains[at], plans.relevant[at, : pattern.tables], plans.live_states[at], space.rows, YES
    )
    plan = Plan(
        plans.axes_by_variable[at], plans.tensors[at], plans.axes[at], plans.steps[at], plans.totals[at]
    )
    _observe(
        graph, domains, plans.columns[at], kinds.findings[kind], kinds.masks, space.findings.log_weights[0]
    )
    least = _set_table(
        graph, plan.tensors[pattern.after].table, sweep.afters[min(number, len(sweep.afters) - 1)]
    )
    if pattern.before != NONE:
        least *= _set_table(graph, plan.tensors[pattern.before].table, sweep.befores[sweep.reads[number]])
    outgoing = pattern.before if sweep.backwards else pattern.after
    in_logs = sweep.maximises or least == 0
    for variable in domains.relevant:
        least *= space.least_entries[variable]
    while True:
        in_logs = run(graph, domains, plan, space.findings, int64(0), work, scratch, in_logs, deadline)
        if not scratch.log_evidences[0] > -np.inf:
            return scratch.log_evidences[0]
        if sweep.maximises and sweep.backwards:
            choose_best(plan, work, space.chosen)
            _read_choice(graph, domains, plan, space, outgoing, plans.targets[at], sweep.answers[number])
            return scratch.log_evidences[0]
        if outgoing == NONE or _read_message(
            graph, domains, plan, space, outgoing, in_logs, least < SAFE_CELL, sweep.maximises
        ):
            break
        in_logs = not in_logs
    if len(sweep.gradient):
        add_gradient(graph, domains, plan, work, in_logs, int64(0), sweep.copies[number], sweep.gradient)
    targets = plans.targets[at]
    fill(sweep.answers[number], 0.0)
    for place in range(len(targets)):
        if targets[place] != NONE:
            answers = sweep.answers[number][kinds.targets[place].start :]
            read_marginals(graph, domains, plan, work, in_logs, int64(0), targets[place : place + 1], answers)
    return scratch.log_evidences[0]


@inlined
def _observe(
    graph: Graph, domains: Domains, columns: Array, findings: Array, masks: Array, log_weights: Array
) -> None:
    """A variable that the plan did not slice out takes its finding as weights."""
    for column in range(len(columns)):
        if columns[column] == NONE:
            continue
        variable, finding = graph.variables[columns[column]], findings[column]
        start = domains.variables[columns[column]].weights_start
        if start == NONE:
            domains.live_states[variable.first_slot] = finding
            continue
        for state in range(variable.states):
            if finding >= variable.states:
                is_allowed = masks[finding - variable.states + state]
            else:
                is_allowed = (finding == NONE) | (finding == state)
            log_weights[start + state] = 0.0 if is_allowed else -np.inf


@inlined
def _set_table(graph: Graph, helper: int, message: Array) -> float:
    """Returns the least entry above 0, or 0 if any is a logarithm."""
    copy(message, values_of(graph, graph.variables[helper]))
    least = 1.0
    for entry in message:
        least = entry if entry != 0 and entry < least else least
    return max(least, 0.0)


@inlined
def _read_message(
    graph: Graph,
    domains: Domains,
    plan: Plan,
    space: Workspace,
    tensor: int,
    in_logs: bool,
    can_underflow: bool,
    maximises: bool,
) -> bool:
    """From the adjoint of a helper's table. False if the run must be in logs."""
    message, cells = space.message, space.work[plan.tensors[plan.tensors[tensor].adjoint].start :]
    count = list_live_rows(graph, domains, plan.tensors[tensor].table)
    fill(message, -np.inf if in_logs else 0.0)
    if in_logs:
        for place in range(count):
            message[domains.rows[place]] = cells[place]
        from_logs(message, maximises)
        return True
    total = 0.0
    for cell in cells[:count]:
        if cell < SAFE_CELL and can_underflow:
            return False
        total += cell
    for place in range(count):
        share = cells[place] / total
        message[domains.rows[place]] = np.log(share) if 0 < share < TINY else share
    return True


@inlined
def _read_choice(
    graph: Graph, domains: Domains, plan: Plan, space: Workspace, before: int, targets: Array, states: Array
) -> None:
    """The message has a 1 in the linked state that comes before this choice."""
    for place in range(len(targets)):
        if targets[place] != NONE:
            states[place] = _state_of(graph, domains, targets[place], space.chosen)
    if before != NONE:
        helper, cell = graph.variables[plan.tensors[before].table], 0
        for variable in graph.scopes[helper.scope_start : helper.scope_end - 1]:
            cell = cell * graph.variables[variable].states + _state_of(graph, domains, variable, space.chosen)
        fill(space.message, 0.0)
        space.message[cell] = 1.0


@inlined
def _state_of(graph: Graph, domains: Domains, variable: int, chosen: Array) -> int:
    place = chosen[variable] if domains.variables[variable].live > 1 else 0
    return domains.live_states[graph.variables[variable].first_slot + place]
