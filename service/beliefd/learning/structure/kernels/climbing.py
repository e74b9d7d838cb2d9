"""The search over graphs: greedy additions, then large neighbourhood search.

Its one move takes the parents from a few neighbouring variables, and lets each in turn choose new ones among
those that are not below it. That adds, removes, swaps and reverses arcs, several at once. A move that changes
nothing in the score is kept, so the search also drifts among equivalent graphs.
"""

from typing import NamedTuple

import numpy as np

from beliefd.engine.kernels.structures import Array, record
from beliefd.jit import entry_point, inlined, int64, kernel
from beliefd.learning.structure.kernels.scoring import Scorer, gain_with, key_of, spend

# As many two-state parents as fit in the largest table.
MAX_PARENTS = 16
MAX_REGION, MAX_NEIGHBOURS = 24, 6
# Gains this close differ only by rounding.
SAME_GAIN = 1e-6
CACHE_PROBES = 4
WORDS_PER_VISIT = 20

NODE = record(
    gain=np.float64,
    parents=np.int64,
    required=np.int64,  # its first parents, which stay
    children=np.int64,
    candidates=np.int64,
    mark=np.int64,
    promise=np.float64,  # what its best further parent added, when last looked at
)
# A variable of the region, as it was before the move.
MEMBER = record(variable=np.int64, parents=np.int64, gain=np.float64)
KNOWN = record(key=np.int64, gain=np.float64)
CLIMBING = record(random=np.uint64, max_parents=np.int64, mark=np.int64)


class Climber(NamedTuple):
    nodes: Array
    # A row for each variable, of which its node says how much is in use.
    parents: Array
    children: Array
    candidates: Array
    region: Array
    old_parents: Array  # a row for each member of the region
    chosen: Array  # the parents that one variable is choosing
    queue: Array
    cache: Array  # a hash table of KNOWN, whose length is a power of two
    state: Array  # one CLIMBING record


@entry_point
def climb(scorer: Scorer, climber: Climber, centres: Array, max_work: int) -> None:
    """Adds arcs while any helps, then tries a move around each centre in turn."""
    _add_greedily(scorer, climber)
    for centre in centres:
        if scorer.state[0].is_late or scorer.state[0].work > max_work:
            return
        goes_up = _below(climber, int64(3)) == 0
        _move(
            scorer,
            climber,
            _pick_ancestors(climber, centre) if goes_up else _pick_neighbours(climber, centre),
        )


@inlined
def _add_greedily(scorer: Scorer, climber: Climber) -> None:
    """The best arc first. A variable's promise is checked when it is the highest, as cycles may bar it."""
    nodes = climber.nodes
    for node in nodes:
        node.promise = np.inf
    while not scorer.state[0].is_late:
        child = int64(0)
        for other in range(len(nodes)):
            if nodes[other].promise > nodes[child].promise:
                child = other
        node = nodes[child]
        if not node.promise > 0:
            return
        _mark_descendants(scorer, climber, child)
        added, gain = _best_addition(scorer, climber, child, climber.parents[child], node.parents, node.gain)
        if gain - node.gain < node.promise:
            node.promise = gain - node.gain
        else:
            climber.parents[child, node.parents] = added
            _link(climber, added, child)
            node.parents, node.gain, node.promise = node.parents + 1, gain, np.inf


@inlined
def _pick_neighbours(climber: Climber, centre: int) -> int:
    """Fills the region with variables linked to the centre, or nearly so, shuffled. Gives their number."""
    queue, size = climber.queue, int64(1)
    queue[0] = centre
    for _ in range(_below(climber, int64(MAX_NEIGHBOURS + 1))):
        source = queue[_below(climber, size)]
        node, found = climber.nodes[source], source
        pick = _below(climber, node.parents + node.children + 1)
        if pick < node.parents:
            found = climber.parents[source, pick]
        elif pick < node.parents + node.children:
            found = climber.children[source, pick - node.parents]
        elif node.candidates:
            found = climber.candidates[source, _below(climber, node.candidates)]
        if not _is_among(found, queue, size):
            place = _below(climber, size + 1)
            queue[size] = queue[place]
            queue[place] = found
            size += 1
    for place in range(size):
        climber.region[place].variable = queue[place]
    return size


@inlined
def _pick_ancestors(climber: Climber, centre: int) -> int:
    """Likewise with its nearest ancestors, farthest first, so that the move turns their arcs around.

    Some are passed over, since it may pay to turn just one branch.
    """
    queue, done, size = climber.queue, 0, int64(1)
    limit = 2 + _below(climber, 1 + _below(climber, int64(MAX_REGION - 1)))  # more often small than large
    queue[0] = centre
    while done < size:
        child = queue[done]
        done += 1
        for place in range(climber.nodes[child].parents):
            parent = climber.parents[child, place]
            if size < limit and _below(climber, int64(4)) and not _is_among(parent, queue, size):
                queue[size] = parent
                size += 1
    for place in range(size):
        climber.region[place].variable = queue[size - 1 - place]
    return size


@inlined
def _move(scorer: Scorer, climber: Climber, size: int) -> None:
    nodes, region, chosen, old_parents = climber.nodes, climber.region, climber.chosen, climber.old_parents
    for place in range(size):
        member = region[place]
        node, own = nodes[member.variable], climber.parents[member.variable]
        member.parents, member.gain = node.parents, node.gain
        for turn in range(node.parents):
            old_parents[place, turn] = own[turn]
        _set_parents(climber, member.variable, own, node.required, 0.0)
    # A third of the members, two thirds or all begin from the parents that they had, and the rest from none.
    won, keeping = 0.0, _below(climber, int64(3))
    for place in range(size):
        member, old = region[place], old_parents[place]
        child, required = member.variable, nodes[member.variable].required
        mark = _mark_descendants(scorer, climber, child)
        # Greedy choice is blind to a better set that lacks its favourite, so a lone variable is denied one.
        if size == 1 and member.parents > required:
            nodes[old[required + _below(climber, member.parents - required)]].mark = mark
        count, keeps_old = int64(0), _below(climber, int64(3)) <= keeping
        for turn in range(member.parents):
            if turn < required or (keeps_old and nodes[old[turn]].mark != mark):
                chosen[count] = old[turn]
                count += 1
        count, gain = _grow_and_shrink(scorer, climber, child, count)
        _set_parents(climber, child, chosen, count, gain)
        won += gain - member.gain
    if won < -SAME_GAIN:
        for place in range(size):
            member = region[place]
            _set_parents(climber, member.variable, old_parents[place], member.parents, member.gain)


@inlined
def _grow_and_shrink(scorer: Scorer, climber: Climber, child: int, count: int) -> tuple[int, float]:
    """Improves the first `count` of `chosen` a parent at a time. Gives their new number, and their gain."""
    chosen = climber.chosen
    gain = _gain_of(scorer, climber, child, count)
    while True:
        added, gain = _best_addition(scorer, climber, child, chosen, count, gain)
        if added >= 0:
            chosen[count] = added
            count += 1
            continue
        before = count
        for place in range(count - 1, climber.nodes[child].required - 1, -1):
            chosen[place], chosen[count - 1] = chosen[count - 1], chosen[place]
            without = _gain_of(scorer, climber, child, count - 1)
            if without >= gain:
                count, gain = count - 1, without
        if count == before:
            return count, gain


@kernel
def _best_addition(
    scorer: Scorer, climber: Climber, child: int, parents: Array, count: int, gain: float
) -> tuple[int, float]:
    """The unmarked candidate that raises the gain most, or -1, and the gain with it."""
    columns, best, best_gain = scorer.columns, -1, gain
    if count >= climber.state[0].max_parents:
        return best, gain
    key, rows = key_of(scorer, child, parents, count), 1
    for place in range(count):
        rows *= columns[parents[place]].states
    row_penalty = scorer.state[0].penalty * (columns[child].states - 1)
    unexplained = columns[child].entropy - gain - row_penalty * (rows - 1)
    for place in range(climber.nodes[child].candidates):
        added = int64(climber.candidates[child, place])
        if climber.nodes[added].mark == climber.state[0].mark or _is_among(added, parents, count):
            continue
        # A parent tells no more than is left to tell, nor more than it holds.
        most = min(unexplained, columns[added].entropy) - row_penalty * rows * (columns[added].states - 1)
        if not row_penalty or gain + most > best_gain:
            found = _cached_gain(scorer, climber, child, parents, count, key, added)
            if found > best_gain + SAME_GAIN:
                best, best_gain = added, found
    return best, best_gain


@kernel
def _gain_of(scorer: Scorer, climber: Climber, child: int, count: int) -> float:
    """Given the first `count` of `chosen`."""
    if not count:
        return 0.0
    chosen = climber.chosen
    key = key_of(scorer, child, chosen, count - 1)
    return _cached_gain(scorer, climber, child, chosen, count - 1, key, chosen[count - 1])


@inlined
def _cached_gain(
    scorer: Scorer, climber: Climber, child: int, parents: Array, count: int, key: int, added: int
) -> float:
    """Where all of a family's places are taken, it replaces another."""
    whole = key ^ scorer.columns[added].parent_key
    for probe in range(CACHE_PROBES):
        known = climber.cache[np.uint64((whole + probe) & (len(climber.cache) - 1))]
        if known.key == whole:
            return known.gain
        if not known.key:
            break
    known.key, known.gain = whole, gain_with(scorer, child, parents, count, key, added)
    return known.gain


@inlined
def _mark_descendants(scorer: Scorer, climber: Climber, top: int) -> int:
    """And itself: all that would close a cycle as its parents. Gives the mark."""
    nodes, queue, state = climber.nodes, climber.queue, climber.state[0]
    state.mark += 1
    queue[0], nodes[top].mark, done, found = top, state.mark, 0, 1
    while done < found:
        variable = queue[done]
        done += 1
        for place in range(nodes[variable].children):
            child = climber.children[variable, place]
            if nodes[child].mark != state.mark:
                queue[found], nodes[child].mark = child, state.mark
                found += 1
    spend(scorer, WORDS_PER_VISIT * (found + 3 * nodes[top].candidates))
    return state.mark


@kernel
def _set_parents(climber: Climber, child: int, parents: Array, count: int, gain: float) -> None:
    node = climber.nodes[child]
    for place in range(node.parents):
        parent = climber.parents[child, place]
        siblings, own = climber.children[parent], 0
        while siblings[own] != child:
            own += 1
        climber.nodes[parent].children -= 1
        siblings[own] = siblings[climber.nodes[parent].children]
    for place in range(count):
        climber.parents[child, place] = parents[place]
        _link(climber, parents[place], child)
    node.parents, node.gain = count, gain


@inlined
def _link(climber: Climber, parent: int, child: int) -> None:
    climber.children[parent, climber.nodes[parent].children] = child
    climber.nodes[parent].children += 1


@inlined
def _is_among(variable: int, variables: Array, count: int) -> bool:
    is_found = False
    for place in range(count):
        is_found |= variables[place] == variable
    return is_found


@inlined
def _below(climber: Climber, limit: int) -> int:
    """A random whole number, from the high bits of Knuth's 64-bit linear congruential generator."""
    state = climber.state[0]
    state.random = state.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return int64(state.random >> np.uint64(33)) * limit >> 31
