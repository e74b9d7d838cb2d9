"""A plan's pass up as a tree: each tensor is the product of two branches, and the leaves are tables."""

from typing import NamedTuple

import numpy as np

from beliefd.engine.kernels.structures import NONE, Plan


class Walk(NamedTuple):
    """When a depth-first walk enters and leaves each tensor, and removes each variable (0 for never)."""

    begins: list[int]
    ends: list[int]
    removals: np.ndarray


def walk_branches(plan: Plan, relevant: np.ndarray, urgent: np.ndarray) -> Walk:
    """Of two branches, the one that removes more `urgent` variables goes first, or else the costlier."""
    count, steps = plan.totals["upward_tensors"].item(), plan.steps[: plan.totals["upward_steps"].item()]
    removed_by = plan.variables["removed_by"]
    removed = relevant[removed_by[relevant] != NONE]
    urgency = np.bincount(steps["out"][removed_by[np.intersect1d(removed, urgent)]], minlength=count).tolist()
    sizes, work, products = [1] * count, [0.0] * count, []
    for out, first, second, cells in steps[["out", "left", "right", "cells"]].tolist():
        if (urgency[first], work[first]) < (urgency[second], work[second]):
            first, second = second, first
        urgency[out] += urgency[first] + urgency[second]
        sizes[out] += sizes[first] + sizes[second]
        work[out] = cells + work[first] + work[second]
        products.append((out, first, second))

    begins, time = [0] * count, 0
    for root in np.flatnonzero(plan.tensors["consumer"][:count] == NONE).tolist():
        begins[root], time = time, time + sizes[root]
    for out, first, second in reversed(products):
        begins[first], begins[second] = begins[out], begins[out] + sizes[first]
    ends, removals = np.add(begins, sizes), np.zeros(len(plan.variables))
    removals[removed] = ends[steps["out"][removed_by[removed]]]
    return Walk(begins, ends.tolist(), removals)


def sum_over_axes(plan: Plan, by_variable: np.ndarray) -> np.ndarray:
    """For each tensor of the pass up."""
    tensors, axes = (
        plan.tensors[: plan.totals["upward_tensors"].item()],
        plan.axes[: plan.totals["axes"].item()],
    )
    sums = np.append(0.0, by_variable[axes].cumsum())
    return sums[tensors["axes_start"] + tensors["rank"]] - sums[tensors["axes_start"]]
