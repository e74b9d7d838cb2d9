"""Runs the chains until it is time to stop, and says only what their agreement supports."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from beliefd.budget import LIGHT_BYTES, BytesPer
from beliefd.engine.conditions import Conditions
from beliefd.engine.encoding import as_findings, encode
from beliefd.engine.estimation.annealing import Annealed, anneal
from beliefd.engine.estimation.blocks import WORK_BYTES
from beliefd.engine.estimation.chains import Chains, Move
from beliefd.engine.estimation.layout import Layout
from beliefd.engine.estimation.verdicts import Record, Verdict
from beliefd.engine.gates import add_proposition
from beliefd.engine.graph import GraphBuilder
from beliefd.engine.kernels.sampling.sweeps import RUNS, Runs
from beliefd.engine.kernels.structures import MARGINALS
from beliefd.engine.propagation import FLOPS_PER_SECOND, Propagation, domains_of
from beliefd.engine.solver import Positions, Solver
from beliefd.jit import clock
from beliefd.model.probabilities import Floats
from beliefd.model.proposition import Proposition

# A small error is not believed before this, since a rare state may not have come up yet.
SETTLING_MOVES = 256
# Of the planned work.
ANNEALING_SHARE, EVIDENCE_SHARE = 0.25, 0.1


@dataclass(frozen=True)
class Stop:
    """The first of these ends an estimate. While the runs disagree, only the clock does."""

    at: float  # on the clock
    patient_until: float  # past this, runs that disagree get no more than was planned
    planned_seconds: float  # which decides how slowly to anneal
    work_seconds: float  # as moves are reckoned
    count: float
    tolerance: float


class Estimate(NamedTuple):
    values: Floats
    standard_errors: Floats
    samples: int
    effective_sample_size: float
    # Both NaN if the runs cannot tell.
    log_evidence: float
    log_evidence_error: float


# From a verdict to what was asked for: each run's value of each, and the least error that each may claim.
Summary = Callable[[Verdict], tuple[Floats, Floats]]


def estimate_marginals(
    solver: Solver, conditions: Conditions, targets: Positions, stop: Stop, seed: int
) -> Estimate | None:
    """None, here and below, if the conditions are plainly impossible."""
    return Estimator(solver, conditions, targets).run(stop, seed, lambda seen: (seen.marginals, seen.unseen))


def estimate_event(
    solver: Solver, conditions: Conditions, event: Proposition, stop: Stop, seed: int
) -> Estimate | None:
    test = add_proposition(builder := _builder(solver), event)

    def summary(seen: Verdict) -> tuple[Floats, Floats]:
        unseen = min(seen.unseen[side].max(initial=0.0) for side in (test.allowed, ~test.allowed))
        return seen.marginals[test.allowed].sum(axis=0, keepdims=True), np.array([unseen])

    return Estimator(solver, conditions, [test.variable], builder).run(stop, seed, summary)


def _builder(solver: Solver) -> GraphBuilder:
    assert solver.compiled.graph is not None
    return GraphBuilder(solver.compiled.graph)


class Estimator:
    def __init__(
        self, solver: Solver, conditions: Conditions, targets: Positions, builder: GraphBuilder | None = None
    ) -> None:
        """`builder` has any helpers that are among the targets."""
        builder = builder or _builder(solver)
        findings, graph = as_findings(builder, conditions), builder.build()
        self._solver, self._exact_case = solver, encode(graph, findings)
        # As weights, findings can be made weaker.
        for variable, state in findings.observed.items():
            is_observed = np.arange(graph.variables["states"][variable]) == state
            findings.weigh(variable, np.where(is_observed, 0, -np.inf))
        case = encode(graph, Conditions(log_weights=findings.log_weights))
        self.layout = Layout(case, np.array(targets, np.int64), solver.compiled.gate_links)

    def run(
        self,
        stop: Stop,
        seed: int,
        summary: Summary,
        measure: Callable[[Runs], Floats] | None = None,
        measured_rows: int = 0,
    ) -> Estimate | None:
        """`measure` takes more quantities from the runs, whenever all of their variables have been drawn."""
        solver, layout = self._solver, self.layout
        if not domains_of(layout.case, (), drop_states=True).possible:
            return None
        if (log_evidence := self._exact_log_evidence(stop)) == -math.inf:
            return None
        nbytes = WORK_BYTES + BytesPer.SAMPLED_SLOT * layout.graph.slots
        nbytes += BytesPer.TALLY * (Record.rows_for(layout) + measured_rows)
        # As much as light work may take is an estimate's whatever the limit, since it is the last resort.
        with solver.budget.heavy(max(nbytes - LIGHT_BYTES, 0)):
            random = np.random.default_rng(seed)
            start = anneal(solver, layout, random, _progress(stop))
            record = Record(layout, measured_rows)
            chains = Chains(solver, layout, layout.case.findings, random)
            verdict = _sample(chains, start, record, stop, summary, measure)
            values, errors = _with_errors(*summary(verdict))
        log_error = 0.0
        if math.isnan(log_evidence):
            log_evidence, log_error = start.log_evidence(verdict.core_marginals)
        return Estimate(
            values, errors, verdict.samples, verdict.effective_sample_size, log_evidence, log_error
        )

    def _exact_log_evidence(self, stop: Stop) -> float:
        """NaN unless it is cheap. With no pass down, it often is where the marginals are not."""
        propagation = Propagation(self._solver, self._exact_case, (), MARGINALS, single_trial=True)
        most_flops = EVIDENCE_SHARE * stop.planned_seconds * FLOPS_PER_SECOND
        if propagation.flops <= most_flops:
            propagation.fit_memory()
        if propagation.flops > most_flops or propagation.nbytes > self._solver.budget.bytes_left:
            return math.nan
        propagation.mean(lambda _: np.empty(0))
        return propagation.weighted_log_evidence


def _sample(
    chains: Chains,
    start: Annealed,
    record: Record,
    stop: Stop,
    summary: Summary,
    measure: Callable[[Runs], Floats] | None,
) -> Verdict:
    def is_close_enough(verdict: Verdict) -> bool:
        return bool(stop.tolerance and (_with_errors(*summary(verdict))[1] < stop.tolerance).all())

    chains.start_from(start.states)
    tallies, was_due = record.tallies, False
    while True:
        move, drawn = chains.move()
        record.add(move, drawn, chains.runs.beliefs)
        if measure and (move is Move.BARREN or not chains.has_barren):
            record.add_measured(measure(chains.runs))
        ends_batch, is_late = tallies.end_move(), clock() > stop.at
        is_due = chains.samples >= stop.count or start.seconds + chains.seconds >= stop.work_seconds
        if not (ends_batch or is_late or is_due != was_due):
            continue
        verdict, was_due, is_settled = record.verdict(chains), is_due, tallies.moves >= SETTLING_MOVES
        if verdict.doubt:
            if is_late or (is_due and clock() > stop.patient_until):
                raise verdict.doubt
            if is_settled and verdict.seems_stuck:
                chains.try_harder()
        elif is_late or is_due or (is_settled and is_close_enough(verdict)):
            return verdict
        chains.focus(verdict.gaps)


def _with_errors(by_run: Floats, least_errors: Floats) -> tuple[Floats, Floats]:
    return by_run.mean(axis=1), np.hypot(by_run.std(axis=1, ddof=1) / math.sqrt(RUNS), least_errors)


def _progress(stop: Stop) -> Callable[[float, int], float]:
    """Through the annealing. The clock counts only if work takes far longer than it is reckoned to."""
    started = clock()

    def progress(seconds: float, moves: int) -> float:
        planned = max(seconds / stop.planned_seconds, moves * RUNS / stop.count) / ANNEALING_SHARE
        now = clock()
        return math.inf if now >= stop.at else max(planned, 4 * (now - started) / (stop.at - started) - 1)

    return progress
