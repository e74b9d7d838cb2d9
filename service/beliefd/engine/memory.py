"""Spends time to save memory, for a plan whose workspace is over the limit.

Recomputing helps where the pass down needs too many tensors kept. Conditioning helps where single tensors
are too large: the plan is made for one state of a few variables, and run for each.
"""

import numpy as np

from beliefd.engine.kernels.planning.packing import pack
from beliefd.engine.kernels.structures import GRADIENT, NONE, Plan

# Each is tried as the share of the workspace for tensors that are worked out again together.
STRETCH_SHARES = (1 / 2, 1 / 4, 1 / 16)
# So that, of variables whose conditioning repeats next to nothing, the one that saves most is chosen.
LEAST_SLOWDOWN = 0.05


def shrunk(plan: Plan, goal: int, most_cells: float) -> Plan:
    """The plan packed, or one that recomputes if that is what it takes to fit."""
    pack(plan, goal)
    totals = plan.totals[0]
    goes_down = totals["steps"] > totals["upward_steps"]
    if goes_down and 2 * plan.tensors["cells"][: totals["tensors"]].max() < most_cells < totals["cells"]:
        for share in STRETCH_SHARES:
            pack(smaller := _recomputing(plan, goal, share * most_cells), goal)
            if smaller.totals["cells"].item() <= most_cells:
                return smaller
    return plan


def _recomputing(plan: Plan, goal: int, stretch_cells: float) -> Plan:
    """The pass up keeps only checkpoints. The pass down works out each stretch between them again, once."""
    totals = plan.totals.copy()
    tensor_count, upward = totals["tensors"].item(), totals["upward_steps"].item()
    steps = plan.steps[: totals["steps"].item()]
    operands = steps[["out", "left", "right"]].tolist()
    makers = _between_checkpoints(plan, operands[:upward], operands[upward:], stretch_cells)
    # Tables are loaded again, unless a gradient is to be read off them.
    inputs = plan.tensors[: totals["upward_tensors"].item()]
    tables = np.flatnonzero((inputs["table"] != NONE) & (inputs["consumer"] != NONE) & (goal != GRADIENT))
    copied = [*tables, *makers]

    taken = list(range(upward))
    for index in range(upward, len(steps)):
        waiting, repeated = list(operands[index][1:]), []
        while waiting:
            if (tensor := waiting.pop()) in makers:
                repeated.append(makers.pop(tensor))
                waiting += operands[repeated[-1]][1:]
        taken += [*sorted(repeated), index]

    steps, copies = steps[taken], np.arange(tensor_count)
    tensors = plan.tensors[[*copies, *copied]]
    copies[copied] = np.arange(tensor_count, len(tensors))
    for role in ("out", "left", "right"):
        steps[role][upward:] = copies[steps[role][upward:]]
    # A table is loaded for the step that is its consumer.
    tensors["consumer"][tensor_count:] = len(steps)
    for role in ("left", "right"):
        reads = np.flatnonzero(steps[role] >= tensor_count)
        np.minimum.at(tensors["consumer"], steps[role][reads], reads)
    totals["tensors"], totals["steps"], totals["flops"] = len(tensors), len(steps), steps["cells"].sum()
    return plan._replace(tensors=tensors, steps=steps, totals=totals)


def _between_checkpoints(plan: Plan, upward: list, downward: list, stretch_cells: float) -> dict[int, int]:
    """The tensors not to keep, each with the step that makes it."""
    tensors = plan.tensors[: plan.totals["upward_tensors"].item()]
    cells, is_root = tensors["cells"].tolist(), (tensors["consumer"] == NONE).tolist()
    read_again = {tensor for _, *read in downward for tensor in read}
    # What must be held at once if a tensor is worked out again, from the checkpoints below it.
    held, makers = np.where(tensors["table"] != NONE, cells, 0).tolist(), {}
    for index, (out, left, right) in enumerate(upward):
        stretch = held[left] + held[right] + (cells[out] if out in read_again else 0)
        if stretch <= stretch_cells and not is_root[out]:
            held[out], makers[out] = stretch, index
    return makers


def best_to_condition_on(plan: Plan, allowed: np.ndarray) -> int | None:
    """The variable that saves most memory for the work that it repeats. None if none saves any."""
    tensors = plan.tensors[: plan.totals["upward_tensors"].item()]
    ranks, cells = tensors["rank"], tensors["cells"].astype(np.float64)
    axes = plan.axes[
        np.repeat(tensors["axes_start"] - ranks.cumsum() + ranks, ranks) + np.arange(ranks.sum())
    ]
    if not len(candidates := np.intersect1d(axes, allowed)):
        return None
    sizes = plan.variables["size"][candidates]

    def left_in_one_run(weights: np.ndarray) -> np.ndarray:
        return 1 - np.bincount(axes, np.repeat(weights, ranks))[candidates] / weights.sum() * (1 - 1 / sizes)

    # Time follows all of the tensors, and memory the largest.
    slowdowns, savings = np.log(sizes * left_in_one_run(cells)), -np.log(left_in_one_run(cells**2))
    return int(candidates[np.argmax(savings / (slowdowns + LEAST_SLOWDOWN))])
