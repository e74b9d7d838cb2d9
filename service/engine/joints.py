"""The totals of every assignment of some variables, from one pass that sums out the rest."""

from collections.abc import Sequence

import numpy as np

from service.engine.encoding import Encoded
from service.engine.kernels.structures import JOINT, NONE
from service.engine.propagation import Finished, Propagation
from service.engine.solver import Solver
from service.model.probabilities import Floats

# A joint's cell below this may have lost digits to underflow.
SAFE_CELL = 1e-250


def log_joint(solver: Solver, case: Encoded, variables: Sequence[int]) -> Floats:
    propagation = Propagation(solver, case, variables, JOINT)
    table = np.full(int(case.graph.variables["states"][list(variables)].prod()), -np.inf)
    for in_logs in (False, True):
        with propagation.run(in_logs=in_logs) as run:
            if not run:
                break
            places, cells = _joint_cells(run, variables)
            if run.in_logs or cells.min() >= SAFE_CELL:
                logs = cells if run.in_logs else np.log(cells)
                peak = logs.max()
                table[places] = logs - peak - np.log(np.exp(logs - peak).sum()) + propagation.log_total
                break
    return table + case.log_scale


def _joint_cells(run: Finished, variables: Sequence[int]) -> tuple[np.ndarray, Floats]:
    """The live cells of a JOINT plan's result, and where each goes in the whole table."""
    tensors = run.plan.tensors[: run.plan.totals["upward_tensors"][0]]
    places, cells, axes = np.zeros(1, np.int64), np.ones(1), []
    for root in tensors[(tensors["consumer"] == NONE) & (tensors["rank"] > 0)]:
        cells = run.work[root["start"] : root["start"] + root["cells"]]
        axes = run.plan.axes[root["axes_start"] : root["axes_start"] + root["rank"]].tolist()
    shifts, stride = {}, 1
    for variable in reversed(variables):
        first_slot, live = (
            run.graph.variables["first_slot"][variable],
            run.domains.variables["live"][variable],
        )
        shifts[variable] = stride * run.domains.live_states[first_slot : first_slot + live].astype(np.int64)
        stride *= int(run.graph.variables["states"][variable])
    for variable in (*(shifts.keys() - axes), *axes):
        places = np.add.outer(places, shifts[variable]).ravel()
    return places, cells
