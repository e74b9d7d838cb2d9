"""Runs a plan on bits, one for each case, to find which cases are possible at all.

AND stands for a product and OR for a sum, so a word does the work of 64 lanes. Each cell of a tensor is a row
of `work`. Likewise, each state's slot has a row of `allowing`: the cases whose findings allow that state.
"""

import numpy as np

from beliefd.engine.kernels.graphs.supports import WORD, bit_of
from beliefd.engine.kernels.running.loops import LOOP, MOST_LOOPS, OFFSET, advance, list_loops
from beliefd.engine.kernels.structures import NONE, UNIT, Array, Findings, Graph, Plan, Record, values_of
from beliefd.jit import entry_point, inlined, kernel

EVERY_CASE = ~np.uint64(0)


@entry_point
def find_possible(graph: Graph, plan: Plan, findings: Findings, work: Array, is_possible: Array) -> None:
    """The plan is packed, and has no targets. It slices out only variables that every case observes."""
    words, totals = work.shape[1], plan.totals[0]
    allowing, loops = np.empty((graph.slots + 1, words), np.uint64), np.empty(MOST_LOOPS, LOOP)
    offsets = np.empty(1, OFFSET)
    _note_findings(graph, findings, allowing)
    _fill(work, plan.tensors[UNIT].start, 1, EVERY_CASE)
    for tensor in plan.tensors[: totals.tensors]:
        if tensor.table != NONE and tensor.consumer == NONE:
            _load(graph, plan, tensor, allowing, work)
    for step in plan.steps[: totals.steps]:
        for read in (step.left, step.right):
            if plan.tensors[read].table != NONE:
                _load(graph, plan, plan.tensors[read], allowing, work)
        _contract(plan, step, loops, offsets[0], work)
    _read_roots(plan, work, is_possible)


@inlined
def _fill(rows: Array, start: int, count: int, bits: np.uint64) -> None:
    for row in range(start, start + count):
        for word in range(rows.shape[1]):
            rows[np.uint64(row), word] = bits


@inlined
def _note_findings(graph: Graph, findings: Findings, allowing: Array) -> None:
    _fill(allowing, 0, graph.slots, EVERY_CASE)
    for column in range(len(findings.observed)):
        variable = graph.variables[findings.observed[column]]
        _fill(allowing, variable.first_slot, variable.states, np.uint64(0))
        for case in range(len(findings.states)):
            seen = findings.states[case, column]
            for state in range(max(seen, 0), variable.states if seen == NONE else seen + 1):
                allowing[variable.first_slot + state, case // WORD] |= bit_of(case)


@kernel
def _load(graph: Graph, plan: Plan, tensor: Record, allowing: Array, work: Array) -> None:
    """A cell gets the cases that allow any of its entries above 0. The last row of `allowing` is scratch."""
    owner = graph.variables[tensor.table]
    values, is_axis, by_row = values_of(graph, owner), plan.variables[tensor.table].size > 1, allowing[-1]
    _fill(work, tensor.start, tensor.cells, np.uint64(0))
    for row in range(owner.rows):
        _fill(allowing, graph.slots, 1, EVERY_CASE)
        cell, stride, rest = tensor.start, plan.variables[tensor.table].size, row
        for place in range(owner.scope_end - 2, owner.scope_start - 1, -1):
            parent, size = graph.variables[graph.scopes[place]], plan.variables[graph.scopes[place]].size
            rest, state = divmod(rest, parent.states)
            cell, stride = cell + state * stride * (size > 1), stride * size
            for word in range(len(by_row)):
                by_row[word] &= allowing[np.uint64(parent.first_slot + state), word]
        for state in range(owner.states):
            if values[np.uint64(row * owner.states + state)] > 0:
                _add_product(work[cell + state * is_axis], by_row, allowing[owner.first_slot + state])


@inlined
def _add_product(out: Array, left: Array, right: Array) -> None:
    for word in range(len(out)):
        out[word] |= left[word] & right[word]


@inlined
def _contract(plan: Plan, step: Record, loops: Array, at: Record, work: Array) -> None:
    loops, out = loops[: list_loops(plan, step.out, step.left, step.right, loops)], plan.tensors[step.out]
    at.out, at.left, at.right = out.start, plan.tensors[step.left].start, plan.tensors[step.right].start
    _fill(work, out.start, out.cells, np.uint64(0))
    for _ in range(int(step.cells)):
        _add_product(work[at.out], work[at.left], work[at.right])
        advance(loops, at)


@inlined
def _read_roots(plan: Plan, work: Array, is_possible: Array) -> None:
    """A tensor that no step reads is one cell, which is a factor of the evidence."""
    possible = work[plan.tensors[UNIT].start]
    for index in range(plan.totals[0].tensors):
        if plan.tensors[index].consumer == NONE:
            for word in range(len(possible)):
                possible[word] &= work[plan.tensors[index].start, word]
    for case in range(len(is_possible)):
        is_possible[case] = possible[case // WORD] & bit_of(case) != 0
