"""Independent Markov chains over a query's variables, which all make the same move at the same time.

Moves take turns by what they are reckoned to cost, never by the clock, so that a seed repeats them.
"""

from enum import Enum

import numpy as np

from beliefd.engine.estimation.blocks import TINY, Blocks
from beliefd.engine.estimation.causes import Causes
from beliefd.engine.estimation.layout import Layout
from beliefd.engine.kernels.sampling.sweeps import RUNS, Runs, Sweep, sweep
from beliefd.engine.kernels.structures import Findings
from beliefd.engine.propagation import domains_of
from beliefd.engine.solver import Solver
from beliefd.model.probabilities import Floats

# What a sweep is reckoned to take. A term is one product in every run.
SECONDS_PER_SWEEP, SECONDS_PER_TERM = 3e-5, 3e-8
# Beside the time of blocks, for sweeps: where zeros hold every variable still, and more where none does.
MIN_SWEEP_SHARE, MAX_SWEEP_SHARE = 0.05, 5.0
# Added to that most if all that can move are causes of noisy-ORs, which need blocks less.
CAUSES_SHARE = 15.0
BARREN_SHARE, MAX_BARREN_AHEAD = 0.5, 1


class Move(Enum):
    BLOCK, SWEEP, BARREN = range(3)


class Chains:
    """The findings are all weights. Any state that their one row rules out is dropped for good."""

    def __init__(
        self, solver: Solver, layout: Layout, findings: Findings, random: np.random.Generator
    ) -> None:
        self.layout, self.random, self._deadline, graph = layout, random, solver.deadline, layout.graph
        self.runs = Runs(np.zeros((len(graph.variables), RUNS), np.int32), np.zeros((graph.slots, RUNS)))
        self.domains = domains_of(layout.case._replace(findings=findings), layout.targets, drop_states=True)
        self.blocks = Blocks(solver, layout, self.domains, random)
        self.findings = findings
        self.weigh(findings.log_weights, np.zeros(RUNS, np.int64))
        self.drawn = {Move.SWEEP: layout.drawn_in(layout.core), Move.BARREN: layout.drawn_in(layout.barren)}
        self._causes = Causes(layout)
        causes = np.isin(self.blocks.movable, self._causes.variables)
        self._most_share = MAX_SWEEP_SHARE + CAUSES_SHARE * float(causes.sum()) / max(len(causes), 1)
        self._routes = {Move.SWEEP: self._causes.rest, Move.BARREN: layout.barren}
        self._costs = {move: self._cost_of(route) for move, route in self._routes.items()}
        self._spent, self.samples = dict.fromkeys(Move, 0.0), 0
        self._has_zeros, self.has_barren, self._barren_ahead = self._meets_zeros(), False, 0
        # The share of the movable variables that no zeros hold still.
        self._sweepable = 1 - float(self._has_zeros.sum()) / max(len(self._has_zeros), 1)

    @property
    def seconds(self) -> float:
        """What the moves so far are reckoned to have taken."""
        return sum(self._spent.values())

    def weigh(self, log_weights: Floats, kinds: np.ndarray) -> None:
        """`kinds` says which row is each run's."""
        self.findings = self.findings._replace(log_weights=log_weights.take(kinds, axis=0))
        self._weights = np.exp(log_weights.T).take(kinds, axis=1)

    def draw_from_tables(self) -> None:
        """Each variable of the core given its parents: a sweep that is told of no children."""
        self._sweep(self.layout.core._replace(children=self.layout.barren.children))
        self._spent[Move.SWEEP] += self._costs[Move.SWEEP]

    def start_from(self, states: np.ndarray) -> None:
        """From here on, barren variables are drawn too."""
        self.runs.states[:] = states
        self.has_barren = len(self.layout.barren.order) > 0

    def focus(self, gaps: Floats) -> None:
        """On where the runs differ. If zeros hold those variables, sweeps are of little use."""
        self.blocks.focus(gaps)
        self._causes.focus(gaps)
        spreads = (gaps[self.blocks.movable] ** 2).sum(axis=1)
        share = spreads[self._has_zeros].sum() / (spreads.sum() + TINY)
        self._sweepable = min(self._sweepable, 1 - max(share - 0.25, 0.0))

    def try_harder(self) -> None:
        """Where the runs stay apart, it is for blocks to bring them together."""
        self.blocks.enlarge()
        self._sweepable = min(self._sweepable, self._most_share**-0.5)

    def move(self) -> tuple[Move, np.ndarray]:
        """Also returns the variables redrawn."""
        self._deadline.check()
        move = self._next_move()
        if move is Move.BLOCK:
            self.drawn[move] = self.blocks.move(self.findings, self.runs)
            self._spent[move] = self.blocks.seconds
        else:
            self._sweep(self._routes[move])
            self._spent[move] += self._costs[move]
        if move is Move.SWEEP:
            self._spent[move] += self._causes.move(self.domains, self._weights, self.runs, self.random)
        # Barren variables drawn again under the same core are no new sample, unless it has no choice.
        self.samples += RUNS * (move is not Move.BARREN or not len(self.blocks.movable))
        return move, self.drawn[move]

    def _next_move(self) -> Move:
        """Whichever has had least of its share. Sweeps are for variables that blocks seldom take in."""
        shares = {Move.SWEEP: MIN_SWEEP_SHARE + self._most_share * (self._sweepable * self.blocks.held) ** 2}
        if len(self.blocks.movable):
            shares[Move.BLOCK] = 1.0
        if self.has_barren:
            shares[Move.BARREN] = BARREN_SHARE * sum(shares.values()) if len(self.blocks.movable) else 10.0
            # Cheap though it may be, little is learned from drawing the same few variables again and again.
            if self._barren_ahead > MAX_BARREN_AHEAD and len(self.blocks.movable):
                del shares[Move.BARREN]
        move = min(shares, key=lambda each: self._spent[each] / shares[each])
        self._barren_ahead = self._barren_ahead + 1 if move is Move.BARREN else 0
        return move

    def _sweep(self, route: Sweep) -> None:
        chances = self.random.random((len(self.layout.drawn_in(route)), RUNS))
        sweep(self.layout.graph, self.domains, route, self._weights, chances, self.runs)

    def _cost_of(self, route: Sweep) -> float:
        members, owners = self.layout.members_of(route.order)
        live, is_link = self.domains.variables["live"], self.layout.is_link
        is_visited = (members == owners) | (len(route.children) > 0)
        terms = live[members] * np.where(is_link[owners], live[owners], 1) + 2
        return SECONDS_PER_SWEEP + SECONDS_PER_TERM * float(terms[is_visited].sum())

    def _meets_zeros(self) -> np.ndarray:
        """For each movable variable. A gate's zeros, which are in its links, hold nothing still."""
        layout = self.layout
        members, owners = layout.members_of(layout.core.order)
        has_zeros = layout.graph.variables["has_zeros"] & ~(layout.is_link | layout.is_gate)
        return np.isin(self.blocks.movable, members[has_zeros[owners]])
