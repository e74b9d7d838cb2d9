"""Moves of the two-state causes of noisy-OR findings, in every run at once.

A finding keeps its chance of being absent, which a flip of one cause only multiplies. Weighing that flip
then takes one product for each of the cause's findings, where a chain of links takes three small tables.
"""

from typing import NamedTuple

import numpy as np

from beliefd.engine.kernels.sampling.sweeps import RUNS, Runs
from beliefd.engine.kernels.structures import NONE, Array, Domains, Graph, record, values_of
from beliefd.jit import entry_point, inlined, kernel

# No leak is below this, nor any cause's chance of failing, so subtracting and dividing leave enough digits.
LEAST_CHANCE = 1e-8
# A flip changes no finding's likelihood by more than 1 / LEAST_CHANCE, so this many cannot overflow.
FACTORS_BETWEEN_LOGS = 32

GATE = record(variable=np.int64, absent=np.int64, leak_fails=np.float64)
# The chances that the cause, in its first state and in its second, fails to set the gate off.
ARC = record(cause=np.int64, gate=np.int64, first_fails=np.float64, second_fails=np.float64)
# A gate's rows: its chance of being absent, its finding's weights, and its log likelihood's slope by the
# log of that chance.
CHANCE, IF_ABSENT, IF_PRESENT, SLOPE = range(4)


class Gates(NamedTuple):
    gates: Array
    arcs: Array  # in order of cause
    starts: Array  # by variable, in `arcs`


@entry_point
def move_causes(
    graph: Graph,
    domains: Domains,
    gates: Gates,
    pairs: Array,
    turns: Array,
    weights: Array,
    chances: Array,
    runs: Runs,
) -> None:
    """Offers each pair a flip of both (Metropolis), then redraws each of `turns` (Gibbs), then each gate.

    `chances` is uniform, with a row for each of those. A pair must be as likely to come in either order.
    A cause's belief is the mean over its turns.
    """
    rows, flips = np.empty((len(gates.gates), 4, RUNS)), np.empty(RUNS, np.bool_)
    odds, others, logs = np.empty(RUNS), np.empty(RUNS), np.empty(RUNS)
    _start_rows(domains, gates, weights, runs, rows)
    for place in range(len(pairs)):
        first, second = pairs[place, 0], pairs[place, 1]
        _odds_of_flip(graph, domains, gates, weights, runs, rows, first, logs, odds)
        for run in range(RUNS):
            flips[run] = True
        _flip(gates, runs, rows, first, flips)
        _odds_of_flip(graph, domains, gates, weights, runs, rows, second, logs, others)
        for run in range(RUNS):
            flips[run] = chances[place, run] < odds[run] * others[run] < np.inf
        _flip(gates, runs, rows, second, flips)
        for run in range(RUNS):
            flips[run] = not flips[run]
        _flip(gates, runs, rows, first, flips)
    visits = np.zeros(len(gates.starts))
    for place, cause in enumerate(turns):
        visits[cause] += 1
        new = 1 / visits[cause]
        _odds_of_flip(graph, domains, gates, weights, runs, rows, cause, logs, odds)
        states, slot = runs.states[cause], graph.variables[cause].first_slot
        firsts, seconds, own = runs.beliefs[slot], runs.beliefs[slot + 1], chances[len(pairs) + place]
        for run in range(len(own)):
            ratio = min(odds[run], 1e300) if odds[run] >= 0 else 0.0
            stays = 1 / (1 + ratio)
            moves = ratio * stays
            firsts[run] = (1 - new) * firsts[run] + new * (moves if states[run] else stays)
            seconds[run] = (1 - new) * seconds[run] + new * (stays if states[run] else moves)
            flips[run] = own[run] < moves
        _flip(gates, runs, rows, cause, flips)
    for place, gate in enumerate(gates.gates):
        slot = graph.variables[gate.variable].first_slot
        for run in range(RUNS):
            absent = rows[place, IF_ABSENT, run] * rows[place, CHANCE, run]
            share = absent / (absent + rows[place, IF_PRESENT, run] * (1 - rows[place, CHANCE, run]))
            runs.beliefs[slot + gate.absent, run], runs.beliefs[slot + 1 - gate.absent, run] = (
                share,
                1 - share,
            )
            is_present = chances[len(pairs) + len(turns) + place, run] >= share
            runs.states[gate.variable, run] = gate.absent ^ is_present


@kernel
def _start_rows(domains: Domains, gates: Gates, weights: Array, runs: Runs, rows: Array) -> None:
    for place in range(len(rows)):
        gate = gates.gates[place]
        start = domains.variables[gate.variable].weights_start
        for run in range(RUNS):
            rows[place, CHANCE, run] = gate.leak_fails
            rows[place, IF_ABSENT, run] = weights[start + gate.absent, run]
            rows[place, IF_PRESENT, run] = weights[start + 1 - gate.absent, run]
    for place in range(len(gates.arcs)):
        arc = gates.arcs[place]
        chance, states = rows[arc.gate, CHANCE], runs.states[arc.cause]
        first, second = arc.first_fails, arc.second_fails
        for run in range(len(chance)):  # a loop of known length would be unrolled, and not vectorised
            chance[run] *= second if states[run] else first
    for place in range(len(rows)):
        _set_slope(rows[place])


@inlined
def _set_slope(own: Array) -> None:
    for run in range(RUNS):
        varying = (own[IF_ABSENT, run] - own[IF_PRESENT, run]) * own[CHANCE, run]
        own[SLOPE, run] = varying / (own[IF_PRESENT, run] + varying)


@kernel
def _odds_of_flip(
    graph: Graph,
    domains: Domains,
    gates: Gates,
    weights: Array,
    runs: Runs,
    rows: Array,
    cause: int,
    logs: Array,
    odds: Array,
) -> None:
    """How many times as likely each run would be with the cause in its other state."""
    states, start, end = runs.states[cause], gates.starts[cause], gates.starts[cause + 1]
    for run in range(len(odds)):
        odds[run], logs[run] = 1.0, 0.0
    for place in range(start, end):
        arc = gates.arcs[place]
        slopes, up, down = rows[arc.gate, SLOPE], *_factors(arc)
        for run in range(len(odds)):
            odds[run] *= 1 - slopes[run] + (down if states[run] else up) * slopes[run]
        if (place - start + 1) % FACTORS_BETWEEN_LOGS == 0:
            for run in range(len(odds)):
                odds[run], logs[run] = 1.0, logs[run] + np.log(odds[run])
    for run in range(RUNS if end - start >= FACTORS_BETWEEN_LOGS else 0):
        odds[run] = np.exp(logs[run] + np.log(odds[run]))
    variable, weighed = graph.variables[cause], domains.variables[cause].weights_start
    table = values_of(graph, variable)
    if variable.rows == 1:  # the usual case, and one that vectorises
        up, down = table[1] / table[0], table[0] / table[1]
        for run in range(len(odds)):
            odds[run] *= down if states[run] else up
    else:
        for run in range(len(odds)):
            entry = 0
            for member in graph.scopes[variable.scope_start : variable.scope_end]:
                entry = entry * graph.variables[member].states + runs.states[member, run]
            odds[run] *= table[entry ^ 1] / table[entry]
    for run in range(0 if weighed == NONE else RUNS):
        odds[run] *= weights[weighed + 1 - states[run], run] / weights[weighed + states[run], run]


@inlined
def _factors(arc: Array) -> tuple[float, float]:
    """What a flip from the cause's first state, and from its second, multiplies the gate's chance by."""
    return arc.second_fails / arc.first_fails, arc.first_fails / arc.second_fails


@kernel
def _flip(gates: Gates, runs: Runs, rows: Array, cause: int, flips: Array) -> None:
    states, count = runs.states[cause], 0
    for run in range(RUNS):
        count += flips[run]
    for place in range(gates.starts[cause], gates.starts[cause + 1] if count else 0):
        arc = gates.arcs[place]
        own, up, down = rows[arc.gate], *_factors(arc)
        for run in range(RUNS):
            own[CHANCE, run] *= (down if states[run] else up) if flips[run] else 1.0
        _set_slope(own)
    for run in range(RUNS):
        states[run] ^= flips[run]
