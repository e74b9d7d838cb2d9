"""What a block's move needs beside the planner: a cutset, lanes, and reading the lanes back."""

import numpy as np

from beliefd.engine.kernels.answers.reading import read_log_evidences, read_marginals
from beliefd.engine.kernels.answers.tracing import draw_samples
from beliefd.engine.kernels.planning.building import axes_of
from beliefd.engine.kernels.planning.downward import add_downward_steps
from beliefd.engine.kernels.planning.packing import pack
from beliefd.engine.kernels.planning.sharing import give_lanes
from beliefd.engine.kernels.sampling.sweeps import Runs
from beliefd.engine.kernels.structures import MARGINALS, NONE, SAMPLES, Array, Domains, Graph, Plan
from beliefd.jit import entry_point, int64, unvectorised


@entry_point
def choose_cutset(plan: Plan, willingness: Array, most_cells: float, is_held: Array) -> None:
    """Holds variables, one by one, until the plan's tensors would have no more cells than that.

    The next is the one that saves most, times its `willingness`.
    """
    cells, savings = np.empty(plan.totals[0].tensors), np.empty(len(willingness))
    for tensor in range(len(cells)):
        cells[tensor] = plan.tensors[tensor].cells
    chosen = int64(NONE)
    while True:
        total = 0.0
        for variable in range(len(savings)):
            savings[variable] = 0.0
        for tensor in range(len(cells)):
            for variable in axes_of(plan, tensor):
                cells[tensor] /= plan.variables[variable].size if variable == chosen else 1
            total += cells[tensor]
            for variable in axes_of(plan, tensor):
                savings[variable] += cells[tensor]
        chosen, best = NONE, 0.0
        for variable in range(len(savings)):
            if not is_held[variable] and savings[variable] * willingness[variable] > best:
                chosen, best = variable, savings[variable] * willingness[variable]
        if total <= most_cells or chosen == NONE:
            return
        is_held[chosen] = True


@unvectorised
@entry_point
def add_marginals(
    graph: Graph, domains: Domains, plan: Plan, free: Array, runs: int, most_cells: float
) -> None:
    """To a plan for samples. It also gets as many lanes as fit: the number of runs, or half, or a quarter…"""
    add_downward_steps(plan, free, int64(MARGINALS), len(domains.relevant))
    totals = plan.totals[0]
    totals.lanes = runs
    while totals.lanes > 1 and totals.lanes * totals.cells > most_cells:
        totals.lanes //= 2
    give_lanes(graph, domains, plan, totals.lanes)
    pack(plan, int64(SAMPLES))


@entry_point
def read_lanes(
    graph: Graph,
    domains: Domains,
    plan: Plan,
    work: Array,
    in_logs: bool,
    free: Array,
    chances: Array,
    first_run: int,
    runs: Runs,
) -> bool:
    """Draws the free variables of each lane's run, and keeps their marginals. False if a lane underflowed."""
    lanes = plan.totals[0].lanes
    log_evidences = np.empty(lanes)
    read_log_evidences(plan, work, in_logs, log_evidences, np.empty(lanes))
    for log_evidence in log_evidences:
        if not log_evidence > -np.inf:
            return False
    samples, marginals = np.empty(chances.shape, np.int32), np.empty(graph.slots)
    draw_samples(graph, domains, plan, work, in_logs, chances, samples)
    width = 0
    for variable in free:
        width += graph.variables[variable].states
    for lane in range(lanes):
        for place in range(width):
            marginals[place] = 0.0
        read_marginals(graph, domains, plan, work, in_logs, lane, free, marginals)
        place = 0
        for variable in free:
            runs.states[variable, first_run + lane] = samples[lane, variable]
            first_slot = graph.variables[variable].first_slot
            for slot in range(first_slot, first_slot + graph.variables[variable].states):
                runs.beliefs[slot, first_run + lane] = marginals[place]
                place += 1
    return True
