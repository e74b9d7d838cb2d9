"""Redraws as many variables at once as the engine can solve cheaply, given a cutset of the others.

Such a move crosses the zeros and near-zeros at which single variables stick, and gives exact marginals for
the block. Every move has a new cutset, which keeps away from one *centre*, so that none is held for ever.
"""

import math

import numpy as np

from beliefd.engine.encoding import NO_VARIABLES
from beliefd.engine.estimation.layout import Layout
from beliefd.engine.kernels.planning.plans import BY_TURN, make_plan
from beliefd.engine.kernels.running.execution import run_plan
from beliefd.engine.kernels.sampling.blocks import add_marginals, choose_cutset, read_lanes
from beliefd.engine.kernels.sampling.sweeps import RUNS, Runs
from beliefd.engine.kernels.structures import SAMPLES, Domains, Findings, Plan
from beliefd.engine.solver import Solver
from beliefd.limits import MEBIBYTE
from beliefd.model.probabilities import Floats

# Blocks have this workspace, whatever the memory limit. More would only leave the cache.
WORK_BYTES = 8 * MEBIBYTE
# The most cells of a block's pass up, for one run, at first. Each block has its own share of that, since
# large ones free more and small ones cost less.
CELLS, CELLS_PER_TABLE, SIZE_RANGE = 80_000, 40, 6.0
# A cutset is chosen from a plan, which says little about what is left once it must shrink by more than this.
MAX_SHRINKING = 2.0**14
# Choosing a cutset takes time with the square of the reach.
FIRST_REACH, MAX_REACH = 32, 2000
# In products. A plan of the whole core is made once, and is worth a search.
WHOLE_SEARCH = 1e7
# Closeness to the centre spreads this many tables away, and protects up to this many variables.
SPREAD, MAX_PROTECTED = 4, 40
# In logs of a variable's willingness to be held: what full kinship with the centre takes off, and the noise.
RELUCTANCE, NOISE = 10.0, 0.5
# What a move is reckoned to take.
SECONDS_PER_MOVE, SECONDS_PER_PLANNED_TABLE = 3e-4, 2e-6
SECONDS_PER_STEP, SECONDS_PER_LANE_STEP, SECONDS_PER_PRODUCT = 1.5e-7, 2e-8, 6e-10
SLOWER_IN_LOGS = 20
# Added to a divisor that may be 0.
TINY = 1e-300


class Blocks:
    def __init__(self, solver: Solver, layout: Layout, domains: Domains, random: np.random.Generator) -> None:
        self._deadline, self._random = solver.deadline, random
        self._count, core = layout.core_size, domains.relevant[: layout.core_size]
        self._graph = layout.graph._replace(variables=layout.graph.variables[: self._count])
        self._domains = domains._replace(variables=domains.variables[: self._count], relevant=core)
        is_open = domains.variables["live"] > 1
        self._drawn = core[is_open[core] & ~layout.is_link[core]]
        # Those that a cutset may hold, and the families that tie them together.
        self.movable = self._drawn[~layout.is_summed[self._drawn]]
        members, owners = layout.members_of(core)
        is_tie = is_open[members] & ~layout.is_link[members]
        self._members, self._families = members[is_tie], layout.family[owners[is_tie]]
        self._family_sizes = np.bincount(self._families, minlength=self._count).clip(1)
        # Those with a parent or child that is movable too, and so could hold them still.
        is_arc = (self._members != self._families) & np.isin(self._families, self.movable)
        self.tied = np.union1d(self._members[is_arc], self._families[is_arc])
        self._work = np.empty(max(WORK_BYTES // 8, CELLS_PER_TABLE * len(core)))
        self._cells = min(CELLS + CELLS_PER_TABLE * len(core), len(self._work) / 3)
        # How many of the variables nearest the centre may be in a block.
        self._reach = float(min(FIRST_REACH, MAX_REACH))
        self._gaps = np.zeros((len(self.movable), RUNS))
        # Each variable's odds of being a centre.
        self.needs = np.bincount(self.movable, minlength=self._count).astype(np.float64)
        self._whole: Plan | None = None
        # The time that moves are reckoned to have taken, and the share of variables that the last few held.
        self.seconds, self.held = 0.0, 1.0

    def focus(self, gaps: Floats) -> None:
        """Half of the blocks are then centred where the runs differ. `gaps` is by variable and run."""
        self._gaps = gaps[self.movable]
        spreads = (self._gaps**2).sum(axis=1) ** 2
        self.needs[self.movable] = 1 + len(self.movable) * spreads / (spreads.sum() + TINY)

    def enlarge(self) -> None:
        self._cells = min(2 * self._cells, len(self._work) / 3)

    def move(self, findings: Findings, runs: Runs) -> np.ndarray:
        """Returns the variables that were redrawn. `findings` has each run's weights."""
        running = np.cumsum(self.needs)
        centre = int(np.searchsorted(running, running[-1] * self._random.random(), "right"))
        is_held, domains = self._choose(centre)
        cutset, free = np.flatnonzero(is_held), self._drawn[~is_held[self._drawn]]
        findings = findings._replace(observed=cutset, states=np.ascontiguousarray(runs.states[cutset].T))
        done = self._redraw(domains, findings, free, runs, 0, len(findings.states))
        if done < len(findings.states):  # only a run alone can be worked out in logarithms
            self._redraw(domains, findings, free, runs, done, 1)
        self.seconds += SECONDS_PER_MOVE
        self.held += (len(cutset) / len(self.movable) - self.held) / 4
        return free

    def _choose(self, centre: int) -> tuple[np.ndarray, Domains]:
        nearest, willingness = self._ranked(centre)
        while True:
            self._deadline.check()
            is_held = np.zeros(self._count, np.bool_)
            is_held[nearest[int(self._reach) :]] = True
            if is_held.any():
                plan = self._plan(self._holding(is_held))
            else:
                plan = self._whole = self._whole or self._plan(self._domains, WHOLE_SEARCH)
            if _cells_of(plan) <= MAX_SHRINKING * self._cells or self._reach < 1:
                break
            self._reach *= 0.8 if _cells_of(plan) < math.inf else 0.5
        if _cells_of(plan) < math.sqrt(MAX_SHRINKING) * self._cells:
            self._reach = min((2 if _cells_of(plan) < self._cells else 1.2) * self._reach + 1, MAX_REACH)
        choose_cutset(plan, willingness, self._cells * SIZE_RANGE ** -self._random.random(), is_held)
        domains = self._holding(is_held)
        domains.variables["turn"] = plan.variables["position"]
        return is_held, domains

    def _ranked(self, centre: int) -> tuple[np.ndarray, Floats]:
        """The movable variables, nearest the centre first, and how willingly a cutset may hold each.

        Those whose means go from run to run as the centre's does are likely to be stuck together with it.
        """
        spreads = np.einsum("ij,ij->i", self._gaps, self._gaps)
        own = np.flatnonzero(self.movable == centre)
        kinship = (self._gaps @ self._gaps[own].sum(axis=0)) ** 2 / (spreads * spreads[own].sum() + TINY)
        closeness = self._closeness(centre)[self.movable] + kinship**4 / 2
        order = np.lexsort((self._random.random(len(closeness)), -closeness))
        willingness, protected = np.zeros(self._count), MAX_PROTECTED ** self._random.random()
        willingness[self.movable] = self._random.lognormal(-RELUCTANCE * kinship, NOISE)
        willingness[self.movable[order]] *= np.minimum((np.arange(len(order)) + 0.01) / protected, 1) ** 3
        return self.movable[order], willingness

    def _closeness(self, centre: int) -> Floats:
        """Causes that share many effects are close, since one may have to give way to the other."""
        closeness = np.zeros(self._count)
        closeness[centre] = spreading = 1.0
        for _ in range(SPREAD):
            shared = np.bincount(self._families, closeness[self._members], self._count) / self._family_sizes
            near = np.bincount(self._members, shared[self._families], self._count)
            spreading /= 2
            closeness += near * (spreading / (near.max() + TINY))
        return closeness

    def _holding(self, is_held: np.ndarray) -> Domains:
        variables = self._domains.variables.copy()
        variables["live"][is_held], variables["column"][is_held] = 1, np.arange(np.count_nonzero(is_held))
        return self._domains._replace(variables=variables, live_states=self._domains.live_states.copy())

    def _plan(self, domains: Domains, search: float = 0.0) -> Plan:
        self.seconds += SECONDS_PER_PLANNED_TABLE * len(domains.relevant)
        return make_plan(self._graph, domains, NO_VARIABLES, SAMPLES, 100.0, search)

    def _redraw(
        self,
        domains: Domains,
        findings: Findings,
        free: np.ndarray,
        runs: Runs,
        start: int,
        most_lanes: int,
    ) -> int:
        """The runs from `start` on. Returns the first that it left, if a lane underflowed."""
        graph, plan = self._graph, self._plan(domains, BY_TURN)
        add_marginals(graph, domains, plan, free, most_lanes, float(len(self._work)))
        totals, held_slots = plan.totals[0], graph.variables["first_slot"][findings.observed]
        lanes, steps, flops = totals["lanes"].item(), totals["steps"].item(), totals["flops"].item()
        if totals["cells"] > len(self._work):
            self._work = np.empty(int(totals["cells"]))
        for first in range(start, len(findings.states), lanes):
            own = findings._replace(states=findings.states[first:], log_weights=findings.log_weights[first:])
            domains.live_states[held_slots] = own.states[0]
            log_evidence, in_logs = run_plan(graph, domains, plan, own, self._work, False, self._deadline.at)
            if math.isnan(log_evidence):
                raise self._deadline.exceeded()
            slowness = SLOWER_IN_LOGS if in_logs else 1
            each_lane = SECONDS_PER_LANE_STEP * steps + SECONDS_PER_PRODUCT * flops * slowness
            self.seconds += SECONDS_PER_STEP * steps + lanes * each_lane
            chances = self._random.random((lanes, self._count))
            if not read_lanes(graph, domains, plan, self._work, in_logs, free, chances, first, runs):
                return first
        return len(findings.states)


def _cells_of(plan: Plan) -> float:
    totals = plan.totals[0]
    return totals["cells"].item() if totals["flops"] < math.inf else math.inf
