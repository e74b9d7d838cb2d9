"""Finds the graph with the highest score: exactly for a few variables, and otherwise by local search.

How long it searches is counted in moves and in work, never in seconds, so that a seed has one result.
"""

import math
from collections.abc import Sequence
from itertools import combinations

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
# The moves for each variable in each round: as a rule, on a sample of the rows, and on all rows after that.
USUAL_ROUNDS, SAMPLE_ROUNDS, TALL_ROUNDS = (0, 5, 10, 12), (0, 5, 10, 20, 40, 20), (0, 6, 10, 10, 10)
# A small table gets as many moves as one with this many variables.
MIN_MOVING_VARIABLES = 25
# Many rows make local optima deep and costly to leave, so the search starts from the best graph for a sample.
MANY_ROWS, SAMPLED_SHARE = 20_000, 1 / 12
# For each parameter, on a sample, where chance alone gains a half. BIC's would leave out weak arcs that all
# the rows will want, and the arcs around those would then point the wrong way.
SAMPLE_PENALTY = 1.1
# Candidates that a variable takes before each round.
NEW_CANDIDATES = 3
# Later ones are sought among its candidates' candidates, and this many of those that say most about it alone.
RUNNERS_UP = 40
# One that would lower the score may yet raise it beside other parents, so it is forgiven this much, and this
# share of its penalty.
NEAR_MISS, FORGIVEN_SHARE = 2.0, 0.7
# In words of a popcount: a few seconds.
MAX_WORK = 2e10
CACHED_FAMILIES_PER_VARIABLE = 400


def best_graph(
    families: Families, constraints: Constraints, seed: int, deadline: float, effort: float = 1.0
) -> tuple[Graph, bool]:
    """And whether the deadline cut the search short. `effort` is its share of the usual work."""
    if len(families.sizes) <= MAX_EXACT_VARIABLES:
        graph, is_late = _exact(families, constraints, deadline), families.is_late
    else:
        graph, is_late = _climbed(families, constraints, seed, deadline, int(effort * MAX_WORK), USUAL_ROUNDS)
    families.stop_at(np.inf)
    return graph, is_late


def _climbed(
    families: Families, constraints: Constraints, seed: int, deadline: float, work: int, rounds: Sequence[int]
) -> tuple[Graph, bool]:
    start, was_late = constraints.required, False
    if is_tall := min(families.codes.shape[1], families.total) >= MANY_ROWS:
        sample, work = _sample(families, seed), work // 2
        start, was_late = _climbed(sample, constraints, seed, deadline, work, SAMPLE_ROUNDS)
    search = _LocalSearch(families, constraints, seed, start)
    graph, is_late = search.run(TALL_ROUNDS if is_tall else rounds, is_tall, deadline, work)
    return graph, was_late or is_late


def _sample(families: Families, seed: int) -> Families:
    """Rows at even steps of weight, in the order of their hashes, so that their own order does not matter."""
    count, rows = families.codes.shape
    hashes, random = np.zeros(rows, np.int64), np.random.default_rng(seed)
    for codes in families.codes:
        hashes += codes * random.integers(2**63)
    order, size = hashes.argsort(), int(SAMPLED_SHARE * min(rows, families.total))
    ends = np.arange(1, rows + 1) if families.weights is None else families.weights[order].cumsum()
    taken = np.sort(order[ends.searchsorted((np.arange(size) + 0.5) * (families.total / size))])
    sample = Families(families.codes.take(taken, axis=1), families.sizes, None, "bic")
    # The best of many columns gains about the log of their number by chance.
    sample.state["penalty"], sample.state["arc_penalty"] = SAMPLE_PENALTY, math.log(count)
    return sample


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

    The first are those that say most about it alone. Before each later round, many others are tried beside
    the parents that it then has, and in place of each, and the best join them.
    """

    def __init__(self, families: Families, constraints: Constraints, seed: int, start: Graph) -> None:
        """Required parents come first in each list of the `start`."""
        self._families, self._allowed, count = families, constraints.optional, len(start)
        self._is_candidate = np.zeros((count, count), np.bool_)
        self._is_runner_up = self._allowed
        self._tried: set[tuple[int, frozenset[int]]] = set()
        state = np.zeros(1, CLIMBING)
        state["random"] = np.random.SeedSequence(seed).generate_state(1, np.uint64)
        state["max_parents"] = constraints.max_parents
        nodes, children = np.zeros(count, NODE), np.empty((count, count), np.int16)
        nodes["required"], nodes["parents"] = list(map(len, constraints.required)), list(map(len, start))
        nodes["gain"] = families.gains(range(count), start)
        for child in np.flatnonzero(nodes["parents"]):
            children[start[child], nodes["children"][start[child]]] = child
            nodes["children"][start[child]] += 1
        self._climber = Climber(
            nodes,
            padded(start),
            children,
            np.empty((count, count), np.int16),
            np.empty(MAX_REGION, MEMBER),
            np.empty((MAX_REGION, MAX_PARENTS), np.int64),
            np.empty(MAX_PARENTS, np.int64),
            np.empty(count, np.int64),
            np.zeros(1 << (CACHED_FAMILIES_PER_VARIABLE * count).bit_length(), KNOWN),
            state,
        )

    def run(self, rounds: Sequence[int], is_tall: bool, deadline: float, work: int) -> tuple[Graph, bool]:
        families, nodes = self._families, self._climber.nodes
        # Half the time is kept for climbing, so that the pairs scored by then do become arcs.
        families.stop_at((clock() + deadline) / 2)
        self._score_pairs()
        was_late, max_work = families.is_late, work + int(families.state["work"])
        families.stop_at(deadline)
        for turn, moves in enumerate(rounds):
            if families.is_late or (turn and families.state["work"] > max_work):
                break
            check_caller()
            before = nodes["candidates"].copy()
            if turn:
                self._widen()
            centres = np.arange(moves * max(len(nodes), MIN_MOVING_VARIABLES)) % len(nodes)
            # Moves are costly on many rows, so a variable's later rounds need new candidates.
            if is_tall and turn > 1:
                centres = centres[(nodes["candidates"] > before)[centres]]
            climb(families.scorer, self._climber, centres, max_work)
        return self._graph(), was_late or families.is_late

    def _score_pairs(self) -> None:
        # An arc between two lone variables gains the same either way.
        count, is_wanted = len(self._allowed), np.tril(self._allowed | self._allowed.T)
        pairs = self._families.additions(range(count), [()] * count, is_wanted)
        pairs = np.where(self._allowed, np.maximum(pairs, pairs.T), -np.inf)
        if count > RUNNERS_UP:
            self._is_runner_up = pairs >= np.partition(pairs, -RUNNERS_UP, axis=1)[:, -RUNNERS_UP, None]
        self._admit(np.arange(count), pairs)

    def _graph(self) -> Graph:
        counts = self._climber.nodes["parents"].tolist()
        return [own[:count] for own, count in zip(self._climber.parents.tolist(), counts, strict=True)]

    def _widen(self) -> None:
        graph, is_candidate = self._graph(), self._is_candidate
        fresh = [child for child, own in enumerate(graph) if (child, frozenset(own)) not in self._tried]
        self._tried.update((child, frozenset(graph[child])) for child in fresh)
        children, parents = np.array(fresh, np.int64), [graph[child] for child in fresh]
        is_wanted = self._is_runner_up[children]
        for own, child in zip(is_wanted, fresh, strict=True):
            own |= is_candidate[is_candidate[child]].any(axis=0)
        gains = self._promises(children, parents, is_wanted)
        # A parent may be standing in for a better one, which is then likely to be among its own candidates.
        for place in range(max(map(len, parents), default=0)):
            having = [at for at, own in enumerate(parents) if len(own) > place]
            others = [parents[at][:place] + parents[at][place + 1 :] for at in having]
            is_wanted = is_candidate[[parents[at][place] for at in having]]
            swaps = self._promises(children[having], others, is_wanted)
            gains[having] = np.maximum(gains[having], swaps)
        self._admit(children, gains)

    def _promises(self, children: np.ndarray, parents: Graph, is_wanted: np.ndarray) -> Floats:
        """What each child would win with these parents and one that is no candidate yet, once forgiven."""
        families, sizes = self._families, self._families.sizes
        is_wanted &= self._allowed[children] & ~self._is_candidate[children]
        gains = families.additions(children.tolist(), parents, is_wanted)
        gains -= self._climber.nodes["gain"][children, None]
        parameters = [
            (sizes[child] - 1) * math.prod(sizes[parent] for parent in own)
            for child, own in zip(children.tolist(), parents, strict=True)
        ]
        gains += np.outer(parameters, FORGIVEN_SHARE * families.state["penalty"] * (np.array(sizes) - 1))
        return gains

    def _admit(self, children: np.ndarray, gains: Floats) -> None:
        """Each child's best by what they add. It becomes their candidate too, so that the arc can turn."""
        places = np.arange(len(children))
        for _ in range(NEW_CANDIDATES):
            best = gains.argmax(axis=1)
            is_near = gains[places, best] > -NEAR_MISS
            self._is_candidate[children[is_near], best[is_near]] = True
            gains[places, best] = -np.inf
        # Turning the arcs into a child links its parents, so they are each other's candidates.
        links = [link for child, own in enumerate(self._graph()) for link in combinations([child, *own], 2)]
        self._is_candidate[[first for first, _ in links], [second for _, second in links]] = True
        self._is_candidate = (self._is_candidate | self._is_candidate.T) & self._allowed
        counts = self._climber.nodes["candidates"] = self._is_candidate.sum(axis=1)
        self._climber.candidates[np.arange(len(counts)) < counts[:, None]] = self._is_candidate.nonzero()[1]


def warm_up() -> None:
    count = MAX_EXACT_VARIABLES + 1
    families = Families(np.zeros((count, 1), np.int16), [2] * count, None, "bic")
    best_graph(families, Constraints.none(count), 0, np.inf)
