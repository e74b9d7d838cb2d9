"""Runs a plan on bits, one for each case, to find which cases are possible at all.

AND stands for a product and OR for a sum, so a word does the work of 64 lanes. Each cell of a tensor is a row
of `work`. Likewise, each state's slot has a row of `allowing`: the cases whose findings allow that state.
"""

import numpy as np

from beliefd.engine.kernels.graphs.supports import WORD, bit_of
from beliefd.engine.kernels.structures import (
    MAX_RANK,
    NONE,
    UNIT,
    Array,
    Findings,
    Graph,
    Plan,
    Record,
    record,
    values_of,
)
from beliefd.jit import entry_point, inlined, kernel

EVERY_CASE = ~np.uint64(0)
# One axis of a step: where it stands, and how far a move along it goes in each tensor.
LOOP = record(variable=np.int64, place=np.int64, out=np.int64, left=np.int64, right=np.int64)


@entry_point
def find_possible(graph: Graph, plan: Plan, findings: Findings, work: Array, is_possible: Array) -> None:
    """The plan is packed, and has no targets. It slices out only variables that every case observes."""
    words, totals = work.shape[1], plan.totals[0]
    allowing, loops = np.empty((graph.slots + 1, words), np.uint64), np.empty(MAX_RANK + 1, LOOP)
    _note_findings(graph, findings, allowing)
    _fill(work, plan.tensors[UNIT].start, 1, EVERY_CASE)
    for tensor in plan.tensors[: totals.tensors]:
        if tensor.table != NONE and tensor.consumer == NONE:
            _load(graph, plan, tensor, allowing, work)
    for step in plan.steps[: totals.steps]:
        for read in (step.left, step.right):
            if plan.tensors[read].table != NONE:
                _load(graph, plan, plan.tensors[read], allowing, work)
        _contract(plan, step, loops, work)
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
def _contract(plan: Plan, step: Record, loops: Array, work: Array) -> None:
    depth = _list_loops(plan, step, loops)
    out, left, right = (
        plan.tensors[step.out].start,
        plan.tensors[step.left].start,
        plan.tensors[step.right].start,
    )
    _fill(work, out, plan.tensors[step.out].cells, np.uint64(0))
    for _ in range(int(step.cells)):
        _add_product(work[np.uint64(out)], work[np.uint64(left)], work[np.uint64(right)])
        for level in range(depth):
            loop = loops[level]
            moved = 1 if loop.place + 1 < plan.variables[loop.variable].size else -loop.place
            loop.place += moved
            out, left, right = out + moved * loop.out, left + moved * loop.left, right + moved * loop.right
            if loop.place:
                break


@inlined
def _list_loops(plan: Plan, step: Record, loops: Array) -> int:
    """One for each axis of either factor, innermost first. Gives their number."""
    depth = 0
    for read in (step.left, step.right):
        tensor = plan.tensors[read]
        for place in range(tensor.axes_start + tensor.rank - 1, tensor.axes_start - 1, -1):
            loop, variable = loops[depth], plan.axes[place]
            loop.variable, loop.place, loop.out = variable, 0, _stride(plan, step.out, variable)
            loop.left, loop.right = _stride(plan, step.left, variable), _stride(plan, step.right, variable)
            depth += read == step.left or not loop.left
    return depth


@kernel
def _stride(plan: Plan, index: int, variable: int) -> int:
    """0 if the tensor has no such axis."""
    tensor, stride = plan.tensors[index], 0
    for place in range(tensor.axes_start, tensor.axes_start + tensor.rank):
        stride = 1 if plan.axes[place] == variable else stride * plan.variables[plan.axes[place]].size
    return stride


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
