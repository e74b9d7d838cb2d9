"""From coded rows to the arcs of a network, each with its strength and whether its direction is settled."""

from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter

import numpy as np

from beliefd.data.structure_options import StructureOptions
from beliefd.jit import clock
from beliefd.learning.structure.constraints import Constraints, Graph
from beliefd.learning.structure.density import Arc, is_answerable, thinned
from beliefd.learning.structure.families import Families
from beliefd.learning.structure.imputation import Imputer, spread_out
from beliefd.learning.structure.search import best_graph
from beliefd.limits import Limits
from beliefd.model.probabilities import Floats

# Of structural EM, after the first search.
ROUNDS = 3
# Of the time, for the search itself. The rest is for thinning.
SEARCH_SHARE = 0.8


@dataclass(frozen=True)
class Structure:
    graph: Graph
    strengths: dict[Arc, float]
    score: float
    # How many arcs of the best graph were given up for the sake of queries.
    thinned_arcs: int
    is_cut_short: bool
    # The rows as they were last scored, with a value in every cell.
    families: Families


def learn_structure(
    codes: np.ndarray,
    sizes: Sequence[int],
    weights: Floats | None,
    constraints: Constraints,
    options: StructureOptions,
    limits: Limits,
    deadline: float,
) -> Structure:
    """`codes` is variables × rows, with -1 for an empty cell."""
    search_deadline = clock() + SEARCH_SHARE * (deadline - clock())
    rounds = ROUNDS if codes.min() < 0 else 0
    codes, weights = spread_out(codes, weights)
    families, effort = Families(codes, sizes, weights, options.score), 1 / (1 + rounds)
    graph, is_cut_short = best_graph(families, constraints, options.seed, search_deadline, effort)
    if rounds:
        imputer = Imputer(codes, sizes, weights, options.seed)
        for _ in range(rounds):
            imputer.redraw(graph, search_deadline)
            families = Families(imputer.completed, sizes, weights, options.score)
            found, is_late = best_graph(families, constraints, options.seed, search_deadline, effort)
            if not is_late or _gain(families, found) > _gain(families, graph):
                graph = found
            is_cut_short |= is_late
            if is_cut_short:
                break
    graph, strengths = _pruned(graph, constraints, families, codes)
    arc_count = len(strengths)
    while not is_answerable(graph, sizes, limits):
        graph, is_late = thinned(constraints.required, strengths, sizes, limits, deadline)
        graph, strengths = _pruned(graph, constraints, families, codes)
        is_cut_short |= is_late
    score = families.score_without_arcs() + _gain(families, graph)
    return Structure(graph, strengths, score, arc_count - len(strengths), is_cut_short, families)


def _gain(families: Families, graph: Graph) -> float:
    return float(families.gains(range(len(graph)), graph).sum())


def _pruned(
    graph: Graph, constraints: Constraints, families: Families, observed: np.ndarray
) -> tuple[Graph, dict[Arc, float]]:
    """Without the arcs that have no strength, the weakest of a family first. Also the others' strengths."""
    graph = [sorted(own) for own in graph]
    strengths: dict[Arc, float] = {}
    children = [child for child, own in enumerate(graph) if own]
    while children:
        strengths |= _strengths(graph, children, families, observed)
        changed = []
        for child in children:
            optional = [
                (parent, child) for parent in graph[child] if parent not in constraints.required[child]
            ]
            if optional and strengths[weakest := min(optional, key=strengths.__getitem__)] <= 0:
                graph[child].remove(weakest[0])
                del strengths[weakest]
                changed.append(child)
        children = changed
    return graph, strengths


def _strengths(
    graph: Graph, children: Sequence[int], families: Families, observed: np.ndarray
) -> dict[Arc, float]:
    """What the score would lose without each arc into these children, on the rows that have both its ends.

    Drawn values only repeat what the graph already says, so they are no evidence for their own arcs.
    """
    arcs = [(parent, child) for child in children for parent in graph[child]]
    others = [[each for each in graph[child] if each != parent] for parent, child in arcs]
    whole = dict(zip(children, families.gains(children, [graph[child] for child in children]), strict=True))
    without = families.gains([child for _, child in arcs], others)
    strengths = {arc: float(whole[arc[1]] - gain) for arc, gain in zip(arcs, without, strict=True)}
    if observed is families.codes:
        return strengths
    for (parent, child), rest in zip(arcs, others, strict=True):
        if (is_drawn := (observed[parent] | observed[child]) < 0).any():
            members = [child, *rest, parent]
            codes, sizes = families.codes[members], [families.sizes[each] for each in members]
            codes[0] |= -is_drawn.astype(codes.dtype)  # -1, far sooner than by indexing with the mask
            positions = list(range(1, len(members)))
            gains = Families(codes, sizes, families.weights, families.score).gains(
                [0, 0], [positions, positions[:-1]]
            )
            # These gains are scaled up to all rows, which is more evidence than there is.
            share = np.average(~is_drawn, weights=families.weights)
            strengths[parent, child] = float((gains[0] - gains[1]) * share)
    return strengths


def compelled_arcs(graph: Graph) -> set[Arc]:
    """Those that point the same way in every graph with the same independences (Chickering's labelling)."""
    order = list(TopologicalSorter(dict(enumerate(graph))).static_order())
    ranks = {variable: rank for rank, variable in enumerate(order)}
    compelled: list[set[int]] = [set() for _ in graph]
    for child in order:
        if parents := set(graph[child]):
            last = max(parents, key=ranks.__getitem__)
            # Turning the arc from the last parent would make a v-structure, or break one.
            is_fixed = not compelled[last] <= parents or not parents <= {last, *graph[last]}
            compelled[child] = parents if is_fixed else compelled[last]
    return {(parent, child) for child, parents in enumerate(compelled) for parent in parents}
