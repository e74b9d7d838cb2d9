"""Brings runs from the prior to the posterior, by annealed importance sampling (Neal, 2001).

No log weight of a finding is below -`depth`, which grows from 0. A run may thus contradict a finding at
first, and works its way to a state that has all of them, however unlikely they are and whatever the zeros.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from beliefd.engine.estimation.chains import Chains, Move
from beliefd.engine.estimation.layout import Layout
from beliefd.engine.estimation.scouts import KINDS, PLAIN, SCOUTS, scouting
from beliefd.engine.kernels.sampling.sweeps import RUNS
from beliefd.engine.solver import Solver
from beliefd.errors import TooComplex
from beliefd.model.probabilities import Floats

# Depth grows by even steps up to about the first, then by even factors: to the second in the planned length.
SHALLOW, DEEP, DEEPEST = 3.0, 25.0, 300.0
# It ends early once the rest of the way has been worth less than this to every run for so many steps. To stop
# at the first such step would favour the evidence.
NEGLIGIBLE_LAG, CALM_STEPS = 0.05, 12
# Of the planned length: how long runs that still contradict a finding are given.
PATIENCE = 3.0
MIN_ARRIVALS = RUNS // 2
# How much oftener than others a variable with a rare state is a block's centre.
RARE_NEED = 5.0


class Annealed(NamedTuple):
    states: np.ndarray  # by variable and run
    seconds: float  # as moves are reckoned
    # Of the runs that are no scouts: each one's log importance, and the slots of all of their states.
    log_importance: Floats
    slots: np.ndarray
    # The most that one step took off the log importance of them all, for the sake of one finding.
    leap: float

    def log_evidence(self, marginals: Floats) -> tuple[float, float]:
        """With its standard error. NaN if annealing missed a state that the runs have since found likely."""
        if np.delete(marginals, self.slots).max(initial=0.0) > 0.5:
            return math.nan, math.nan
        logs = self.log_importance
        weights, finite = np.exp(logs - logs.max()), logs[logs > -np.inf]
        spread = 2 * float(np.mean((finite - np.median(finite)).clip(0) ** 2))
        # The weights' own variance understates a long tail. That of the larger logs shows it.
        variance = max(weights.var(ddof=1) / weights.mean() ** 2, math.expm1(min(spread, DEEPEST)))
        error = min(math.sqrt(variance / len(logs)), max(spread, 1.0))
        # Runs that fare alike show no variance, yet one more might have met that finding and lost nothing.
        unseen = float(np.logaddexp(0, self.leap - math.log(len(logs))))
        return float(logs.max() + np.log(weights.mean())), max(error, unseen)


def anneal(
    solver: Solver, layout: Layout, random: np.random.Generator, progress: Callable[[float, int], float]
) -> Annealed:
    """`progress` says how much of the planned length has passed, after some seconds' work and moves."""
    findings, records = layout.case.findings, layout.graph.variables
    seen, final = findings.weighted, findings.log_weights[0]
    starts, scouts = layout.starts_of(seen), scouting(layout, solver.deadline)
    # A finding with no parents, as an intervention is, can hold from the start.
    is_root = records["scope_end"][seen] - records["scope_start"][seen] == 1
    is_firm, log_importance = np.repeat(is_root, layout.sizes[seen]), np.full(RUNS, layout.case.log_scale[0])
    for variable, start in zip(seen[is_root], starts[is_root], strict=True):
        with np.errstate(divide="ignore"):
            logs = np.log(layout.rows_of(variable)[0])
        log_importance += np.logaddexp.reduce(logs + final[start:][: len(logs)])
    weighted = np.append(seen, np.setdiff1d(scouts.leading, seen))
    boosts, leads = (each[:, layout.slots_of(weighted)] for each in (scouts.boosts, scouts.leads))

    def at(depth: float) -> Floats:
        return np.where(is_firm, final, np.maximum(final, -depth))

    def for_each_kind(logs: Floats, own: Floats = boosts) -> Floats:
        return own + np.append(logs, np.zeros(own.shape[1] - len(logs)))

    current = at(0.0)
    weakest = findings._replace(weighted=weighted, log_weights=for_each_kind(current)[[PLAIN]])
    chains = Chains(solver, layout, weakest, random)
    chains.weigh(for_each_kind(current, leads), KINDS)
    chains.draw_from_tables()
    chains.weigh(for_each_kind(current), KINDS)
    needs, moves, calm, leap = chains.blocks.needs, 0, 0, 0.0
    needs[scouts.rare] *= RARE_NEED
    while True:
        shares = _shares_of_findings(chains)
        lags, passed = _log_ratios(shares, starts, current, final), progress(chains.seconds, moves)
        calm = calm + 1 if lags.sum(axis=0).min() > -NEGLIGIBLE_LAG else 0
        if calm > CALM_STEPS or passed > (1 if (lags > -np.inf).all() else PATIENCE):
            break
        deeper = at(min(SHALLOW * math.expm1(passed * math.log1p(DEEP / SHALLOW)), DEEPEST))
        ratios = _log_ratios(shares, starts, current, deeper)
        log_importance += ratios.sum(axis=0)
        leap = max(leap, _leap(ratios))
        chains.weigh(for_each_kind(current := deeper), KINDS)
        # Half of the blocks go to the findings that are still contradicted.
        lagging = np.bincount(seen, -np.expm1(lags.clip(max=0)).sum(axis=1), len(needs))
        chains.blocks.needs = needs + lagging * (needs.sum() / max(lagging.sum(), 1))
        moves += 1
        while chains.move()[0] is Move.BLOCK:
            moves += 1
    log_importance += lags.sum(axis=0)
    states = _replacing_the_lost(chains.runs.states, log_importance > -np.inf, random)
    drawn = layout.drawn_in(layout.core)
    slots = records["first_slot"][drawn, None] + states[drawn, SCOUTS:]
    slots = np.append(slots, layout.slots_of(seen))
    return Annealed(states, chains.seconds, log_importance[SCOUTS:], slots, max(leap, _leap(lags)))


def _shares_of_findings(chains: Chains) -> Floats:
    """After a sweep, the findings' distributions given all else. One with children has just its state."""
    seen = chains.layout.case.findings.weighted
    return chains.layout.shares_of(seen, chains.runs, ~chains.layout.is_summed)


def _log_ratios(shares: Floats, starts: np.ndarray, before: Floats, after: Floats) -> Floats:
    """By finding and run, the log of what a change of weights multiplies the run's probability by."""
    logs = np.subtract(after, before, out=np.zeros(len(after)), where=after < before)
    with np.errstate(divide="ignore"):
        return np.logaddexp.reduceat(np.log(shares) + logs[:, None], starts)


def _leap(log_ratios: Floats) -> float:
    return -float(log_ratios[:, SCOUTS:].max(axis=1).min(initial=0.0))


def _replacing_the_lost(
    states: np.ndarray, has_arrived: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """A run that still contradicts a finding starts where another does."""
    arrived = np.flatnonzero(has_arrived)
    if len(arrived) < MIN_ARRIVALS:
        raise TooComplex(
            f"Only {len(arrived)} of {RUNS} runs found states that agree with all of the findings, which "
            "may be impossible together. Check them, or raise seconds or count.",
            estimate={"runs": len(arrived)},
            budget={"runs": MIN_ARRIVALS},
        )
    states[:, ~has_arrived] = states[:, random.choice(arrived, RUNS - len(arrived), replace=False)]
    return states
