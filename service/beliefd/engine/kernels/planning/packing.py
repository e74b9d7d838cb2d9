"""Places a plan's tensors in the workspace so that later ones reuse the memory of those that are done.

A small workspace stays in the processor's cache, and a large one is slow to touch for the first time.
"""

import numpy as np

from beliefd.engine.kernels.structures import GRADIENT, NONE, SAMPLES, UNIT, Array, Plan, Record, record
from beliefd.jit import entry_point, inlined, kernel

GAP = record(start=np.int64, length=np.int64)
# Only the largest gaps are remembered, which bounds the search for each tensor.
GAPS = 16


@entry_point
def pack(plan: Plan, goal: int) -> None:
    totals = plan.totals[0]
    for tensor in plan.tensors[: totals.tensors]:
        tensor.last_read = tensor.start = NONE
    _find_last_reads(plan, goal)
    totals.cells = 0
    _place_all(plan, np.zeros(GAPS, GAP))


@kernel
def _find_last_reads(plan: Plan, goal: int) -> None:
    """A tensor from which the answer is read, after the run, has none."""
    totals = plan.totals[0]
    for index in range(totals.steps):
        step = plan.steps[index]
        is_traced = goal == SAMPLES or step.maximises
        for read in (step.left, step.right):
            tensor = plan.tensors[read]
            is_root = read < totals.upward_tensors and tensor.consumer == NONE
            is_kept = read == UNIT or is_root or is_traced or (goal == GRADIENT and tensor.table != NONE)
            if not is_kept:
                tensor.last_read = index


@kernel
def _place_all(plan: Plan, gaps: Array) -> None:
    """A table is loaded just before the step that reads it first, or at the start if it is a root."""
    totals = plan.totals[0]
    _place(plan.tensors[UNIT], gaps, totals)
    for tensor in plan.tensors[: totals.upward_tensors]:
        if tensor.table != NONE and tensor.consumer == NONE:
            _place(tensor, gaps, totals)
    for index in range(totals.steps):
        step = plan.steps[index]
        for used in (step.left, step.right, step.out):
            if plan.tensors[used].start == NONE:
                _place(plan.tensors[used], gaps, totals)
        for read in (step.left, step.right):
            if plan.tensors[read].last_read == index:
                _release(plan.tensors[read], gaps)


@kernel
def _place(tensor: Record, gaps: Array, totals: Record) -> None:
    """In the smallest gap that will do, or else at the end, taking in any gap that lies there."""
    length, end = tensor.cells * tensor.lanes, int(totals.cells)
    best = last = NONE
    for index in range(GAPS):
        gap = gaps[index]
        if gap.length >= length and (best == NONE or gap.length < gaps[best].length):
            best = index
        if gap.length and gap.start + gap.length == end:
            last = index
    if best == NONE and last == NONE:
        tensor.start = end
    else:
        gap = gaps[last if best == NONE else best]
        tensor.start = gap.start
        gap.start, gap.length = gap.start + length, max(gap.length - length, 0)
    totals.cells = max(end, tensor.start + length)


@inlined
def _release(tensor: Record, gaps: Array) -> None:
    start, length, smallest = tensor.start, tensor.cells * tensor.lanes, 0
    for index in range(GAPS):
        gap = gaps[index]
        if gap.length and (gap.start + gap.length == start or gap.start == start + length):
            start, length = min(start, gap.start), length + gap.length
            gap.length = 0
        if gap.length < gaps[smallest].length:
            smallest = index
    if length > gaps[smallest].length:
        gaps[smallest].start, gaps[smallest].length = start, length
