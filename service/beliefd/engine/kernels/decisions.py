"""One stage of backward induction: each option's expected utility, for each thing that may be known.

A utility becomes a child of its parents, whose first two states have the chances of its gains and its losses,
rescaled. Its expectation is then read off a joint table. Gains and losses stay apart so that small payoffs
keep their digits beside large ones.
"""

from typing import NamedTuple

import numpy as np

from beliefd.engine.kernels.answers.joint_cells import read_joint
from beliefd.engine.kernels.cases import LIGHT_SEARCH
from beliefd.engine.kernels.graphs.extending import NEW_TABLE, extended
from beliefd.engine.kernels.planning.narrowing import narrow
from beliefd.engine.kernels.planning.plans import is_light, make_plan
from beliefd.engine.kernels.running.execution import run
from beliefd.engine.kernels.running.loops import new_scratch
from beliefd.engine.kernels.structures import JOINT, NONE, VARIABLE, Array, Findings, Graph, values_of
from beliefd.jit import NO, YES, allocating, entry_point, inlined, int64, kernel, pasted, unvectorised

GAIN, LOSS, NEITHER, OUTCOMES = 0, 1, 2, 3
# Two expectations this close, for the size of the payoffs in them, differ only by rounding.
ROUNDING = 2e-14


class Question(NamedTuple):
    """By positions in the whole graph. The `members` after the first `with_tables` are merely given."""

    members: Array
    with_tables: int
    asked: Array  # what is known, and then the decision if there is one
    payoff_parents: Array  # each payoff's, ended by NONE
    payoffs: Array  # their tables, one after another


class Part(NamedTuple):
    """A graph of just the members and, last, a child for each payoff."""

    graph: Graph
    findings: Findings
    targets: Array  # those asked, and a place for one child
    scales: Array  # a payoff is its offset + its scale × (P(gain) − P(loss))
    offset: float  # of them all


class Solution(NamedTuple):
    """A row for each thing that may be known. Expected utilities lack the part's offset."""

    options: Array
    regrets: Array  # how far each option falls short, without rounding
    log_chances: Array  # of the row together with the findings
    choices: Array  # NONE in a row that cannot occur
    values: Array  # of the choice


@unvectorised
@entry_point
def solve_light_stage(
    graph: Graph,
    findings: Findings,
    question: Question,
    solution: Solution,
    most_cells: float,
    deadline: float,
) -> float:
    """The offset. NaN if some payoff is too heavy to do here, or the deadline cut it off."""
    part, logs = part_for(graph, findings, question), np.empty(solution.options.size * OUTCOMES)
    for payoff in range(len(part.scales)):
        part.targets[-1] = len(question.members) + payoff
        # The last payoff is always inferred, since it leaves the chance of each row.
        is_read = payoff < len(part.scales) - 1 and len(logs) <= most_cells and _read_off(part, logs)
        if not (is_read or _light_joint(part.graph, part.findings, part.targets, logs, most_cells, deadline)):
            return np.nan
        add_payoff(solution, logs, part.scales[payoff])
    return part.offset


@kernel
def _read_off(part: Part, logs: Array) -> bool:
    """A payoff on just those asked, as a choice's price is, needs no inference. False for any other."""
    variables, child = part.graph.variables, part.graph.variables[part.targets[-1]]
    for cell in range(len(logs)):
        entry = 0
        for member in part.graph.scopes[child.scope_start : child.scope_end]:
            place, stride = len(part.targets) - 1, 1
            while place >= 0 and part.targets[place] != member:
                place, stride = place - 1, stride * variables[part.targets[place]].states
            if place < 0:
                return False
            entry = entry * variables[member].states + cell // stride % variables[member].states
        logs[cell] = np.log(values_of(part.graph, child)[entry])
    return True


@pasted
def _light_joint(
    graph: Graph, findings: Findings, targets: Array, logs: Array, most_cells: float, deadline: float
) -> bool:
    """Fills in one case's log evidence with each assignment. False if too heavy, or cut off."""
    for cell in range(len(logs)):
        logs[cell] = -np.inf
    domains = narrow(graph, findings, int64(0), targets, YES)
    if not domains.possible:
        return True
    plan = make_plan(graph, domains, targets, int64(JOINT), 1.0, LIGHT_SEARCH)
    if not is_light(plan.totals[0].flops, plan.totals[0].cells, most_cells):
        return False
    work, scratch, in_logs = np.empty(int(plan.totals[0].cells)), new_scratch(graph.most_states), NO
    while True:
        in_logs = run(graph, domains, plan, findings, int64(0), work, scratch, in_logs, deadline)
        log_evidence = scratch.log_evidences[0]
        if not log_evidence > -np.inf:
            return not np.isnan(log_evidence)
        if read_joint(graph, domains, plan, work, in_logs, targets, log_evidence, logs):
            return True
        in_logs = YES


@entry_point
def add_payoff(solution: Solution, logs: Array, scale: float) -> None:
    """`logs` is the joint of those asked and the payoff's child. The choices are then the best so far."""
    rows, options = solution.options.shape
    means, sizes = np.empty(options), np.empty(options)
    for row in range(rows):
        highest = -np.inf
        for option in range(options):
            cell = logs[(row * options + option) * OUTCOMES :]
            peak = max(cell[GAIN], cell[LOSS], cell[NEITHER])
            means[option] = sizes[option] = 0.0
            if peak > -np.inf:
                gain, loss = np.exp(cell[GAIN] - peak), np.exp(cell[LOSS] - peak)
                total = gain + loss + np.exp(cell[NEITHER] - peak)
                means[option] = scale * ((gain - loss) / total)
                sizes[option] = scale * ((gain + loss) / total)
                peak += np.log(total)
            solution.log_chances[row], highest = peak, max(highest, means[option])
        for option in range(options):
            solution.options[row, option] += means[option]
            # Rounding in a large utility that the choice does not affect must not outweigh a small one.
            if highest - means[option] > ROUNDING * sizes[option]:
                solution.regrets[row, option] += highest - means[option]
        choice = _least(solution.regrets[row])
        solution.values[row] = solution.options[row, choice]
        solution.choices[row] = choice if solution.log_chances[row] > -np.inf else NONE


@inlined
def _least(regrets: Array) -> int:
    """The first of those that tie."""
    best = 0
    for option in range(len(regrets)):
        if regrets[option] * (1 + ROUNDING) < regrets[best]:
            best = option
    return best


@unvectorised
@entry_point
def part_for(graph: Graph, findings: Findings, question: Question) -> Part:
    """It shares the graph's values, which must hold all of its tables."""
    places = np.full(len(graph.variables), NONE)
    for place, member in enumerate(question.members):
        places[member] = place
    targets = np.empty(len(question.asked) + 1, np.int64)
    for place, variable in enumerate(question.asked):
        targets[place] = places[variable]

    given, payoffs, cells = question.members[question.with_tables :], 0, OUTCOMES * len(question.payoffs)
    for parent in question.payoff_parents:
        payoffs += parent == NONE
    for member in given:
        cells += graph.variables[member].states
    tables, values = np.empty(len(given) + payoffs, NEW_TABLE), np.ones(cells)
    scopes, scales = np.empty(len(given) + len(question.payoff_parents), np.int64), np.empty(payoffs)
    for place, member in enumerate(given):
        table = tables[payoffs + place]
        table.owner = scopes[len(question.payoff_parents) + place] = places[member]
        table.scope_length = 1
        table.states = table.cells = graph.variables[member].states
    payoff, scope_start, start, rows, offset = 0, 0, 0, 1, 0.0
    for place, parent in enumerate(question.payoff_parents):
        if parent != NONE:
            scopes[place], rows = places[parent], rows * graph.variables[parent].states
            continue
        table = tables[payoff]
        table.owner = scopes[place] = len(question.members) + payoff
        table.scope_length, table.states, table.cells = place + 1 - scope_start, OUTCOMES, OUTCOMES * rows
        own_offset, scales[payoff] = _as_child(
            question.payoffs[start : start + rows], values[OUTCOMES * start :]
        )
        payoff, scope_start, start, rows, offset = payoff + 1, place + 1, start + rows, 1, offset + own_offset

    base = _renumbered(graph, question.members[: question.with_tables], places)
    part = extended(base, len(question.members) + payoffs, tables, scopes, values)
    return Part(part, _findings_on(graph, findings, places), targets, scales, offset)


@kernel
def _as_child(payoff: Array, rows: Array) -> tuple[float, float]:
    """Fills in the child's table, and returns the payoff's offset and scale."""
    lowest, highest = np.inf, -np.inf
    for value in payoff:
        lowest, highest = min(lowest, value), max(highest, value)
    offset = min(max(lowest, 0.0), highest)
    scale = max(highest - offset, offset - lowest)
    for row in range(len(payoff)):
        share = (payoff[row] - offset) / scale if scale else 0.0
        rows[OUTCOMES * row + GAIN], rows[OUTCOMES * row + LOSS] = max(share, 0.0), max(-share, 0.0)
        rows[OUTCOMES * row + NEITHER] = 1 - abs(share)
    return offset, scale


@allocating
def _renumbered(graph: Graph, members: Array, places: Array) -> Graph:
    variables, scopes, end = np.empty(len(members), VARIABLE), np.empty(len(graph.scopes), np.int64), 0
    for place, member in enumerate(members):
        variables[place] = graph.variables[member]
        variable, start = variables[place], end
        for each in graph.scopes[variable.scope_start : variable.scope_end]:
            scopes[end], end = places[each], end + 1
        variable.scope_start, variable.scope_end = start, end
    _, _, values, supports, no_values, no_supports, slots, most_rows, most_states = graph
    return Graph(
        variables, scopes[:end], values, supports, no_values, no_supports, slots, most_rows, most_states
    )


@allocating
def _findings_on(graph: Graph, findings: Findings, places: Array) -> Findings:
    """One case's, on the variables that have a place."""
    observed, states, count = np.empty_like(findings.observed), np.empty(len(findings.observed), np.int32), 0
    for column, variable in enumerate(findings.observed):
        if places[variable] != NONE:
            observed[count], states[count], count = places[variable], findings.states[0, column], count + 1
    weighted, logs = np.empty_like(findings.weighted), np.empty(findings.log_weights.size)
    kept, end, start = 0, 0, 0
    for variable in findings.weighted:
        if places[variable] != NONE:
            weighted[kept], kept = places[variable], kept + 1
            for state in range(graph.variables[variable].states):
                logs[end], end = findings.log_weights[0, start + state], end + 1
        start += graph.variables[variable].states
    return Findings(
        observed[:count], states[:count].reshape(1, count), weighted[:kept], logs[:end].reshape(1, end)
    )
