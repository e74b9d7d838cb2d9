"""Finds the graph with the highest score: exactly for a few variables, and otherwise by local search.

How long it searches is counted in moves and in work, never in seconds, so that a seed has one result.
"""

from collections.abc import Sequence
from itertools import combinations
from operator import itemgetter

import numpy as np

from beliefd.caller import check_caller
from beliefd.jit import clock
from beliefd.learning.structure.constraints import Constraints, Graph
from beliefd.learning.structure.families import Families, padded
from beliefd.learning.structure.kernels.climbing import (
    CLIMBING,
    KNOWN,
    MAX_PARENTS,
    MAX_REGION,
    MEMBER,
    NODE,
    SAME_GAIN,
    Climber,
    climb,
)
from beliefd.model.probabilities import Floats

MAX_EXACT_VARIABLES = 7
# For each start, the moves for each variable in each round. Many rows make local optima too deep to climb out
# of, so those get several starts. On a wide table each start would get some part wrong. It has one long one
# instead, from the best graph for a sample of the rows, whose optima are shallow and cheap to leave.
USUAL_STARTS, TALL_STARTS, TALL_AND_WIDE_STARTS = [(0, 10, 10, 20)], [(0, 10, 10)] * 3, [(0, 10, 10, 20, 30)]
MANY_ROWS, MANY_VARIABLES, SAMPLED_ROWS = 20_000, 100, 4096
# A small table gets as many moves as one with this many variables.
MIN_MOVING_VARIABLES = 25
# Candidates that a variable takes before the first round, and before each later one.
FIRST_CANDIDATES, MORE_CANDIDATES = 8, 3
# Later ones are sought among its candidates' candidates, and this many of those that say most about it alone.
RUNNERS_UP = 40
# One that would lower the score by less than this may yet raise it beside other parents.
NEAR_MISS = 2.0
# In words of a popcount: a few seconds.
MAX_WORK = 2e10
CACHED_FAMILIES_PER_VARIABLE = 400

Schedule = Sequence[Sequence[int]]


def best_graph(
    families: Families, constraints: Constraints, seed: int, deadline: float, effort: float = 1.0
) -> tuple[Graph, bool]:
    """And whether the deadline cut the search short. `effort` is its share of the usual work."""
    count, rows = families.codes.shape
    if count <= MAX_EXACT_VARIABLES:
        graph, is_late = _exact(families, constraints, deadline), families.is_late
    else:
        graph, was_late = constraints.required, False
        schedule: Schedule = TALL_STARTS if rows >= MANY_ROWS else USUAL_STARTS
        if rows >= MANY_ROWS and count >= MANY_VARIABLES:
            graph, was_late = best_graph(_sample(families, seed), constraints, seed, deadline, effort / 2)
            schedule = TALL_AND_WIDE_STARTS
        search = _LocalSearch(families, constraints, seed)
        graph, is_late = search.run(graph, schedule, deadline, int(effort * MAX_WORK))
        is_late |= was_late
    families.stop_at(np.inf)
    return graph, is_late


def _sample(families: Families, seed: int) -> Families:
    rows = np.random.default_rng(seed).choice(families.codes.shape[1], SAMPLED_ROWS, replace=False)
    weights = None if families.weights is None else families.weights[rows]
    return Families(families.codes.take(rows, axis=1), families.sizes, weights, families.score)


def _exact(families: Families, constraints: Constraints, deadline: float) -> Graph:
    """Dynamic programming over the subsets, each a bit mask: the best graph on one has some variable last."""
    count, required = len(families.sizes), constraints.required
    options = list(enumerate(required))
    gains = families.gains(*zip(*options, strict=True)).tolist()
    free = [np.flatnonzero(own).tolist() for own in constraints.optional]
    larger = [
        (child, [*own, *added])
        for size in range(1, count)
        for child, own in enumerate(required)
        if len(own) + size <= constraints.max_parents
        for added in combinations(free[child], size)
    ]
    families.stop_at(deadline)
    gains += families.gains([child for child, _ in larger], [own for _, own in larger]).tolist()
    # The best parents within each subset. Of equals, the first is kept, which has the fewest.
    best_gains, best = np.full((count, 1 << count), -np.inf), np.zeros((count, 1 << count), np.int64)
    subsets, options = np.arange(1 << count), options + larger
    for option, ((child, parents), gain) in enumerate(zip(options, gains, strict=True)):
        mask = sum(1 << parent for parent in parents)
        if gain > best_gains[child, mask] + SAME_GAIN:
            is_better = (subsets & mask == mask) & (gain > best_gains[child] + SAME_GAIN)
            best_gains[child, is_better], best[child, is_better] = gain, option
    totals, lasts, within = [0.0] + [-np.inf] * len(subsets), [0] * len(subsets), best_gains.tolist()
    for subset in range(1, len(subsets)):
        for last in reversed(range(count)):
            rest = subset & ~(1 << last)
            if rest != subset and (total := totals[rest] + within[last][rest]) > totals[subset] + SAME_GAIN:
                totals[subset], lasts[subset] = total, last
    graph, subset = list(required), len(subsets) - 1
    while subset:
        last = lasts[subset]
        subset ^= 1 << last
        graph[last] = options[best[last, subset]][1]
    return graph


class _LocalSearch:
    """Each variable chooses its parents among a few candidates, as in the sparse candidate algorithm.

    The first are those that say most about it alone. Before each later round, many others are tried
    beside the parents that it then has, and the best join them.
    """

    def __init__(self, families: Families, constraints: Constraints, seed: int) -> None:
        self._families, self._allowed = families, constraints.optional
        count, self._required = len(families.sizes), constraints.required
        self._is_candidate = np.zeros((count, count), np.bool_)
        self._is_runner_up = self._allowed
        self._tried: set[tuple[int, frozenset[int]]] = {(child, frozenset()) for child in range(count)}
        state = np.zeros(1, CLIMBING)
        state["random"] = np.random.SeedSequence(seed).generate_state(1, np.uint64)
        state["max_parents"] = constraints.max_parents
        self._climber = Climber(
            np.zeros(count, NODE),
            padded(self._required),
            np.empty((count, count), np.int16),
            np.empty((count, count), np.int16),
            np.empty(MAX_REGION, MEMBER),
            np.empty((MAX_REGION, MAX_PARENTS), np.int64),
            np.empty(MAX_PARENTS, np.int64),
            np.empty(count, np.int64),
            np.zeros(1 << (CACHED_FAMILIES_PER_VARIABLE * count).bit_length(), KNOWN),
            state,
        )

    def run(self, start: Graph, schedule: Schedule, deadline: float, max_work: int) -> tuple[Graph, bool]:
        families, count = self._families, len(self._allowed)
        # Half the time is kept for climbing, so that the pairs scored by then do become arcs.
        families.stop_at((clock() + deadline) / 2)
        # An arc between two lone variables gains the same either way.
        is_wanted = np.tril(self._allowed | self._allowed.T)
        pairs = families.additions(range(count), [()] * count, is_wanted)
        pairs = np.where(self._allowed, np.maximum(pairs, pairs.T), -np.inf)
        if count > RUNNERS_UP:
            self._is_runner_up = pairs >= np.partition(pairs, -RUNNERS_UP, axis=1)[:, -RUNNERS_UP, None]
        for child, parents in enumerate(start):
            self._is_candidate[child, parents] = True
        self._admit(np.arange(count), pairs, FIRST_CANDIDATES)
        was_late, max_work = families.is_late, max_work + int(families.state["work"])
        families.stop_at(deadline)
        found = [self._climbed(start, schedule[0], max_work)]
        for rounds in schedule[1:]:
            if not families.is_late and families.state["work"] < max_work:
                found.append(self._climbed(start, rounds, max_work))
        return max(found, key=itemgetter(0))[1], was_late or families.is_late

    def _climbed(self, start: Graph, rounds: Sequence[int], max_work: int) -> tuple[float, Graph]:
        """With the candidates and scores of any earlier start. Required parents come first in each list."""
        families, climber, nodes = self._families, self._climber, self._climber.nodes
        nodes["required"], nodes["parents"] = list(map(len, self._required)), list(map(len, start))
        climber.parents[:], nodes["children"], nodes["gain"] = padded(start), 0, 0.0
        if any(start):
            deadline = families.state["deadline"].item()
            families.stop_at(np.inf)
            nodes["gain"] = families.gains(range(len(start)), start)
            families.stop_at(deadline)
        for child in np.flatnonzero(nodes["parents"]):
            climber.children[start[child], nodes["children"][start[child]]] = child
            nodes["children"][start[child]] += 1
        for turn, moves in enumerate(rounds):
            if families.is_late or (turn and families.state["work"] > max_work):
                break
            check_caller()
            if turn:
                self._widen()
            climb(families.scorer, climber, moves * max(len(nodes), MIN_MOVING_VARIABLES), max_work)
        return nodes["gain"].sum(), self._graph()

    def _graph(self) -> Graph:
        counts = self._climber.nodes["parents"].tolist()
        return [own[:count] for own, count in zip(self._climber.parents.tolist(), counts, strict=True)]

    def _widen(self) -> None:
        graph, max_parents = self._graph(), self._climber.state["max_parents"].item()
        # A variable that has all the parents that it may have could still swap its last.
        graph = [own[: max(max_parents - 1, 0)] for own in graph]
        fresh = [child for child, own in enumerate(graph) if (child, frozenset(own)) not in self._tried]
        self._tried.update((child, frozenset(graph[child])) for child in fresh)
        children, parents = np.array(fresh, np.int64), [graph[child] for child in fresh]
        is_wanted = self._is_runner_up[children]
        for own, child in zip(is_wanted, fresh, strict=True):
            own |= self._is_candidate[self._is_candidate[child]].any(axis=0)
        is_wanted &= self._allowed[children] & ~self._is_candidate[children]
        gains = self._families.additions(fresh, parents, is_wanted)
        self._admit(children, gains - self._climber.nodes["gain"][children, None], MORE_CANDIDATES)

    def _admit(self, children: np.ndarray, gains: Floats, count: int) -> None:
        """Each child's best by what they add. It becomes their candidate too, so that the arc can turn."""
        places = np.arange(len(children))
        for _ in range(count):
            best = gains.argmax(axis=1)
            is_near = gains[places, best] > -NEAR_MISS
            self._is_candidate[children[is_near], best[is_near]] = True
            gains[places, best] = -np.inf
        self._is_candidate = (self._is_candidate | self._is_candidate.T) & self._allowed
        counts = self._climber.nodes["candidates"] = self._is_candidate.sum(axis=1)
        self._climber.candidates[np.arange(len(counts)) < counts[:, None]] = self._is_candidate.nonzero()[1]


def warm_up() -> None:
    count = MAX_EXACT_VARIABLES + 1
    families = Families(np.zeros((count, 1), np.int16), [2] * count, None, "bic")
    best_graph(families, Constraints.none(count), 0, np.inf)
