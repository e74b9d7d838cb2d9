"""Answers many cases, or one, in a single call."""

from typing import NamedTuple

import numpy as np

from beliefd.engine.kernels.answers.reading import add_gradient, read_marginals
from beliefd.engine.kernels.planning.narrowing import narrow, observe
from beliefd.engine.kernels.planning.plans import is_light, make_plan
from beliefd.engine.kernels.planning.sharing import cost_alone, share_plan
from beliefd.engine.kernels.running.execution import run
from beliefd.engine.kernels.running.loops import Scratch, new_scratch
from beliefd.engine.kernels.structures import (
    GRADIENT,
    MARGINALS,
    NONE,
    Array,
    Domains,
    Findings,
    GradientSum,
    Graph,
    Plan,
)
from beliefd.jit import NO, YES, entry_point, inlined, int64, now, pasted, unvectorised

LIGHT_SEARCH = 5e6
MIN_SHARING = 4


class Job(NamedTuple):
    graph: Graph
    targets: Array
    sums: GradientSum
    answers: Array
    scratch: Scratch
    deadline: float


@unvectorised
@entry_point
def solve_cases(
    graph: Graph, findings: Findings, targets: Array, sums: GradientSum, most_cells: float, deadline: float
) -> Array:
    """For each case, a row of its log evidence and then the targets' marginals. `sums` gets the gradient.

    The evidence is NaN for a case that is too heavy to do here, or that the deadline cut off.
    """
    goal = GRADIENT if len(sums.gradient) else MARGINALS
    answers = np.zeros((len(findings.states), _row_length(graph, targets)))
    for case in range(len(answers)):
        answers[case, 0] = np.nan
    job = Job(graph, targets, sums, answers, new_scratch(graph.most_states), deadline)
    # Of neighbouring cases that observe the same variables, the first tries for a plan that all can share.
    alike_until, may_share = int64(0), False
    for case in range(len(answers)):
        if case == alike_until:
            alike_until, may_share = _end_of_alike(findings, case), True
        if not np.isnan(answers[case, 0]):
            continue
        if case and now() > deadline:
            break
        # A zero entry has a derivative too, so a gradient keeps every state.
        domains = narrow(graph, findings, case, targets, goal != GRADIENT)
        if not domains.possible:
            answers[case, 0] = -np.inf
            continue
        plan = make_plan(graph, domains, targets, goal, 1.0, LIGHT_SEARCH)
        if may_share and alike_until - case >= MIN_SHARING:
            may_share, whole = False, narrow(graph, findings, case, targets, NO)
            to_beat = cost_alone(domains, plan)
            shared = share_plan(graph, whole, targets, goal, alike_until - case, to_beat, most_cells)
            if shared.totals[0].lanes > 1:
                work = np.empty(int(shared.totals[0].cells))
                _answer(job, whole, shared, _up_to(findings, alike_until), case, work)
        if np.isnan(answers[case, 0]) and is_light(plan.totals[0].flops, plan.totals[0].cells, most_cells):
            _answer(job, domains, plan, _up_to(findings, case + 1), case, np.empty(int(plan.totals[0].cells)))
    return answers


@unvectorised
@entry_point
def solve_observed(
    fields: tuple, question: Array, count: int, most_cells: float, deadline: float
) -> list[float]:
    """One case's row. `question` is a buffer of `count` observed variables, their states, and the targets.

    Passing NumPy arrays in and out would take longer than answering a small query. So would matching a named
    tuple's type, which is why the graph comes as its `fields`.
    """
    graph = Graph(*fields)
    numbers, states = np.frombuffer(question, np.int64), np.empty((1, count), np.int32)
    for column in range(count):
        states[0, column] = numbers[count + column]
    findings = Findings(numbers[:count], states, numbers[:0], np.empty((1, 0)))
    targets = numbers[2 * count :]
    row = np.zeros(_row_length(graph, targets))
    # Not through `solve_cases`, which would be compiled once more in here before the first answer.
    domains = narrow(graph, findings, int64(0), targets, YES)
    row[0] = np.nan if domains.possible else -np.inf
    if domains.possible:
        plan = make_plan(graph, domains, targets, int64(MARGINALS), 1.0, LIGHT_SEARCH)
        if is_light(plan.totals[0].flops, plan.totals[0].cells, most_cells):
            work, scratch = np.empty(int(plan.totals[0].cells)), new_scratch(graph.most_states)
            in_logs = run(graph, domains, plan, findings, int64(0), work, scratch, NO, deadline)
            row[0] = scratch.log_evidences[0]
            if row[0] > -np.inf:
                read_marginals(graph, domains, plan, work, in_logs, int64(0), targets, row[1:])
    return list(row)


@pasted
def _up_to(findings: Findings, end: int) -> Findings:
    return Findings(findings.observed, findings.states[:end], findings.weighted, findings.log_weights[:end])


@pasted
def _answer(job: Job, domains: Domains, plan: Plan, findings: Findings, start: int, work: Array) -> None:
    """The cases from `start` on. One whose lane underflows is left to be answered alone."""
    graph, lanes = job.graph, plan.totals[0].lanes
    for first in range(start, len(findings.states), lanes):
        if first > start and now() > job.deadline:
            return
        observe(graph, domains, findings, first)
        in_logs = run(graph, domains, plan, findings, first, work, job.scratch, NO, job.deadline)
        for lane in range(min(lanes, len(findings.states) - first)):
            case, log_evidence = first + lane, job.scratch.log_evidences[lane]
            if lanes == 1 or log_evidence > -np.inf:
                job.answers[case, 0] = log_evidence
            if not log_evidence > -np.inf:
                continue
            if lane:
                observe(graph, domains, findings, case)
            if len(job.sums.gradient):
                copies = job.sums.copies[case]
                add_gradient(graph, domains, plan, work, in_logs, lane, copies, job.sums.gradient)
            else:
                read_marginals(graph, domains, plan, work, in_logs, lane, job.targets, job.answers[case, 1:])


@inlined
def _row_length(graph: Graph, targets: Array) -> int:
    length = 1
    for target in targets:
        length += graph.variables[target].states
    return length


@inlined
def _end_of_alike(findings: Findings, first: int) -> int:
    """The first later case in which other variables are observed."""
    for case in range(first + 1, len(findings.states)):
        for column in range(len(findings.observed)):
            if (findings.states[case, column] == NONE) != (findings.states[first, column] == NONE):
                return case
    return len(findings.states)
