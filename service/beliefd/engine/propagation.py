"""One case planned and run step by step from Python, where it can be weighed up and wait for memory."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import product
from typing import NamedTuple

import numpy as np

from beliefd.budget import BytesPer
from beliefd.engine.branches import walk_branches
from beliefd.engine.encoding import NO_VARIABLES, Encoded
from beliefd.engine.kernels.answers.joint_cells import read_joint
from beliefd.engine.kernels.planning.narrowing import narrow
from beliefd.engine.kernels.planning.ordering import SEARCH_SHARE
from beliefd.engine.kernels.planning.plans import BY_TURN, PLANNING_FLOPS, is_light, make_plan
from beliefd.engine.kernels.running.execution import run_plan
from beliefd.engine.kernels.structures import (
    GRADIENT,
    HOPELESS,
    JOINT,
    MARGINALS,
    MAXIMUM,
    Domains,
    Graph,
    Plan,
)
from beliefd.engine.memory import best_to_condition_on, shrunk
from beliefd.engine.rechaining import absorb_absent_gates, rechained
from beliefd.engine.solver import Positions, Solver
from beliefd.errors import TooComplex
from beliefd.limits import MEBIBYTE
from beliefd.model.probabilities import Floats

# On the hopeful side: the deadline stops what this lets through.
FLOPS_PER_SECOND = 2e9
# In products. It bounds how long a refusal takes.
LONGEST_SEARCH = 3e8
# For the plan against which chains laid anew are weighed.
SHORT_SEARCH = 1e6
# In products: laying chains anew, for each table; and starting one run of many from Python.
RECHAINING_FLOPS = 5e3
RUN_OVERHEAD_FLOPS = 1e5
# A plan that is this many times cheaper than a short search's is safe from a long one's.
NO_SEARCH_CATCHES_UP = 1000
MANY_TARGETS = 1000
# Small steps are slow for their products, and a refusal is better at once than at the deadline.
CONDITIONING_MARGIN = 2
# A maximum is taken in logarithms, which are this much slower.
SLOWNESS_OF_LOGS = 6
# A workspace past the first size is slow to touch. In slices of the second, more products take less time.
SLOW_BYTES, CACHED_BYTES, CACHE_SPEEDUP = 128 * MEBIBYTE, 16 * MEBIBYTE, 1.3


class Finished(NamedTuple):
    """The first arguments of each kernel that reads a finished run."""

    graph: Graph
    domains: Domains
    plan: Plan
    work: Floats
    in_logs: bool


def domains_of(case: Encoded, targets: Positions, *, drop_states: bool) -> Domains:
    """The part of the graph that the case's findings and the targets need."""
    return narrow(case.graph, case.findings, 0, np.ascontiguousarray(targets, np.int64), drop_states)


class Propagation:
    def __init__(
        self, solver: Solver, case: Encoded, targets: Positions, goal: int, *, single_trial: bool = False
    ):
        """A `single_trial` plan tries one order only, to judge what the question would cost."""
        self._solver, self._case, self._goal = solver, case, goal
        self.targets = np.ascontiguousarray(targets, np.int64)
        self.domains = self._narrowed(case)
        self.log_evidence = -np.inf
        self.flops = self.nbytes = 0.0
        self.is_rechained = False
        # The variables conditioned on, each with its live states, and the memory needed without that.
        self._cutset: dict[int, list[int]] = {}
        self._unconditioned_bytes = 0
        if self.domains.possible:
            search = 0.0 if single_trial else LONGEST_SEARCH
            if self._has_gates:
                self._plan_gates(search)
            else:
                self._adopt(self._planned(case, self.domains, search))
        solver.deadline.check()

    @property
    def _has_gates(self) -> bool:
        return bool(np.count_nonzero(self._case.graph.variables["is_link"]))

    def _narrowed(self, case: Encoded) -> Domains:
        domains = domains_of(case, self.targets, drop_states=self._goal != GRADIENT)
        if self._goal == GRADIENT:
            absorb_absent_gates(case.graph, domains)
        return domains

    def _planned(self, case: Encoded, domains: Domains, search: float) -> Plan:
        self._solver.deadline.check()  # the planner reads no clock
        return make_plan(case.graph, domains, self.targets, self._goal, 1.0, search)

    def _planned_by(self, times: np.ndarray, case: Encoded, domains: Domains) -> Plan:
        """`times` says when each variable is eliminated."""
        order = domains.relevant[np.argsort(times[domains.relevant], kind="stable")]
        domains.variables["turn"][order] = np.arange(len(order))
        return self._planned(case, domains, BY_TURN)

    def _adopt(self, plan: Plan) -> None:
        self._plan = plan
        self.flops, self.nbytes = _flops(plan), BytesPer.PLAN_CELL * plan.totals["cells"].item()

    def _plan_gates(self, search: float) -> None:
        """With the chains as they stand or laid anew, whichever is cheaper."""
        case, domains = self._case, self.domains
        if stride := len(self.targets) // MANY_TARGETS * 4:
            # That a few of them are hopeless already is far quicker to find out.
            few = Propagation(self._solver, case, self.targets[::stride], MARGINALS, single_trial=True)
            if few.flops == np.inf:
                self.flops = np.inf
                return
        self._adopt(self._planned(case, domains, min(search, SHORT_SEARCH)))
        if self.flops <= SHORT_SEARCH + RECHAINING_FLOPS * len(domains.relevant):
            return
        self._solver.deadline.check()
        if found := rechained(case.graph, domains, self.targets, self._goal, search):
            graph, timings = found
            if not timings:
                return
            other = case._replace(graph=graph)
            narrowed = self._narrowed(other)
            if not narrowed.possible:
                self.domains, self.flops, self.nbytes = narrowed, 0.0, 0.0
                return
            plan = min((self._planned_by(times, other, narrowed) for times in timings), key=_flops)
            if _flops(plan) < self.flops / NO_SEARCH_CATCHES_UP:
                search = 0.0
            if _flops(plan) < self.flops:
                self._case, self.domains, self.is_rechained = other, narrowed, True
                self._adopt(plan)
        if (search := min(search, SEARCH_SHARE * self.flops)) > SHORT_SEARCH:
            plan = self._planned(case, domains, search)
            if _flops(plan) < self.flops:
                self._case, self.domains, self.is_rechained = case, domains, False
                self._adopt(plan)

    def fit_memory(self) -> None:
        """Does more to need less, if that is quicker or brings it within the limits. It then needs `runs`."""
        if self._cutset or not self.is_in_time:
            return
        bytes_left = self._solver.budget.bytes_left
        flops_left = FLOPS_PER_SECOND * self._solver.deadline.seconds_left
        if self.nbytes > SLOW_BYTES and self._goal == MARGINALS:
            self._shrink(min(CACHED_BYTES, bytes_left), min(CACHE_SPEEDUP * self.flops, flops_left))
        if self.nbytes > bytes_left:
            margin = CONDITIONING_MARGIN * (SLOWNESS_OF_LOGS if self._goal == MAXIMUM else 1)
            self._shrink(bytes_left, flops_left, margin)

    def _shrink(self, most_bytes: float, most_flops: float, margin: float = 1) -> None:
        """Changes nothing if it cannot keep to both. A plan that conditions must do so by the `margin`."""
        case, relevant, most_cells = self._case, self.domains.relevant, most_bytes / BytesPer.PLAN_CELL
        # One branch is finished before the next is begun, so that few tensors wait.
        times = walk_branches(self._plan, relevant, urgent=NO_VARIABLES).removals
        domains = self.domains._replace(variables=self.domains.variables.copy())
        # A maximum cannot be taken inside a sum.
        allowed = self.targets if self._goal == MAXIMUM else relevant
        overhead = RUN_OVERHEAD_FLOPS + PLANNING_FLOPS * len(relevant) + len(case.graph.variables)
        cutset: dict[int, list[int]] = {}
        while True:
            plan = shrunk(self._planned_by(times, case, domains), self._goal, most_cells)
            flops = math.prod(map(len, cutset.values())) * (_flops(plan) + overhead)
            if flops * (margin if cutset else 1) > most_flops:
                return
            if plan.totals["cells"].item() <= most_cells:
                break
            if (variable := best_to_condition_on(plan, allowed)) is None:
                return
            first_slot, live = case.graph.variables["first_slot"][variable], domains.variables["live"]
            cutset[variable] = domains.live_states[first_slot:][: live[variable]].tolist()
            live[variable] = 1
        self._unconditioned_bytes = int(self.nbytes)
        self._adopt(plan)
        self.domains, self._cutset, self.flops = domains, cutset, flops

    @property
    def is_in_time(self) -> bool:
        return self.flops / FLOPS_PER_SECOND <= self._solver.deadline.seconds_left

    @property
    def is_affordable(self) -> bool:
        return self.is_in_time and self.nbytes <= self._solver.limits.memory_bytes

    def check_affordable(self) -> None:
        if self.domains.possible and not self.is_affordable:
            raise self._refusal(self.flops, int(self.nbytes))

    def _refusal(self, flops: float, nbytes: int) -> TooComplex:
        limits, gave_up = self._solver.limits, flops == np.inf
        nbytes = int(HOPELESS) if gave_up else nbytes
        seconds = min(flops, HOPELESS) / FLOPS_PER_SECOND
        way_out = "Ask about fewer variables"
        way_out += (
            "; for an estimate by sampling, posterior, probability, classify and next-observation take "
            '"method": "auto".'
            if self._goal == MARGINALS
            else "."
        )
        return TooComplex(
            f"An exact answer would take {'over' if gave_up else 'about'} {nbytes / MEBIBYTE:,.0f} MiB and "
            f"{seconds:,.1f} s; the budget is {limits.memory_bytes / MEBIBYTE:,.0f} MiB and "
            f"{limits.query_seconds:g} s. {way_out}",
            estimate={"memory_bytes": nbytes, "seconds": seconds, "is_lower_bound": gave_up},
            budget={"memory_bytes": limits.memory_bytes, "seconds": limits.query_seconds},
        )

    @property
    def weighted_log_evidence(self) -> float:
        """After a run: `log_evidence`, with what encoding divided out of the weights put back."""
        return self.log_evidence + self._case.log_scale.item()

    @contextmanager
    def run(self, *, in_logs: bool = False) -> Iterator[Finished | None]:
        """Sets `log_evidence`, and holds the workspace while the caller reads it. None if impossible.

        A caller that goes on to more work must drop the result, or the workspace outlives its reservation.
        """
        assert not self._cutset
        with self._workspace() as work:
            yield self._run(work, in_logs)

    @contextmanager
    def runs(self, *, in_logs: bool = False) -> Iterator[Iterator[Finished]]:
        """As `run`, but within the memory limit: a run for each possible state of what is conditioned on.

        Each sets `log_evidence` to its own part, and overwrites the one before.
        """
        self.fit_memory()
        with self._workspace() as work:
            yield self._each_run(work, in_logs)

    def mean(self, read: Callable[[Finished], Floats]) -> Floats | None:
        """Of what is read off each run, weighted by its evidence. Sets `log_evidence`. None if impossible."""
        mean, log_total = None, -np.inf
        with self.runs() as runs:
            for run in runs:
                if mean is None:
                    mean, log_total = read(run), self.log_evidence
                    continue
                log_before, log_total = log_total, float(np.logaddexp(log_total, self.log_evidence))
                mean *= math.exp(log_before - log_total)
                mean += math.exp(self.log_evidence - log_total) * read(run)
        self.log_evidence = log_total
        return mean

    @contextmanager
    def _workspace(self) -> Iterator[Floats]:
        self.check_affordable()
        budget, cells = self._solver.budget, int(self.nbytes) // BytesPer.PLAN_CELL
        runs_at_once = is_light(self.flops, float(cells), budget.light_cells)
        with nullcontext() if runs_at_once else budget.heavy(int(self.nbytes)):
            # NumPy asks for huge pages, which makes a large workspace several times cheaper to touch.
            yield np.empty(cells)

    def _each_run(self, work: Floats, in_logs: bool) -> Iterator[Finished]:
        for states in product(*self._cutset.values()):
            if run := (not states or self._condition_on(states)) and self._run(work, in_logs):
                yield run
            elif states and self._goal == GRADIENT:
                # What is impossible still has derivatives, which a run cannot give.
                raise self._refusal(self.flops, self._unconditioned_bytes)

    def _condition_on(self, states: tuple[int, ...]) -> bool:
        """False if the zeros rule those states out, which a run would take long to be sure of."""
        self._solver.deadline.check()
        (graph, findings, _), cutset = self._case, list(self._cutset)
        self.domains.live_states[graph.variables["first_slot"][cutset]] = states
        findings = findings._replace(
            observed=np.append(findings.observed, cutset),
            states=np.append(findings.states, np.array([states], np.int32), axis=1),
        )
        return narrow(graph, findings, 0, self.targets, True).possible

    def _run(self, work: Floats, in_logs: bool) -> Finished | None:
        if not self.domains.possible:
            return None
        (graph, findings, _), deadline = self._case, self._solver.deadline
        log_evidence, in_logs = run_plan(
            graph, self.domains, self._plan, findings, work, in_logs, deadline.at
        )
        if math.isnan(log_evidence):  # how a run says that the deadline stopped it
            raise deadline.exceeded()
        self.log_evidence = log_evidence
        return Finished(graph, self.domains, self._plan, work, in_logs) if log_evidence > -np.inf else None


def _flops(plan: Plan) -> float:
    return plan.totals["flops"].item()


def log_joint(solver: Solver, case: Encoded, variables: Positions) -> Floats:
    propagation = Propagation(solver, case, variables, JOINT)
    # The evidence can be safe from underflow where one of its cells is not.
    table = _log_joint(propagation, case, in_logs=False)
    if table is None:
        table = _log_joint(propagation, case, in_logs=True)
    assert table is not None
    return table


def _log_joint(propagation: Propagation, case: Encoded, *, in_logs: bool) -> Floats | None:
    size = math.prod(case.graph.variables["states"][propagation.targets].tolist())
    table = np.full(size, -np.inf)
    with propagation.runs(in_logs=in_logs) as runs:
        for count, run in enumerate(runs):
            part = np.full(size, -np.inf) if count else table
            if not read_joint(*run, propagation.targets, propagation.weighted_log_evidence, part):
                return None
            if count:
                np.logaddexp(table, part, out=table)
    return table
