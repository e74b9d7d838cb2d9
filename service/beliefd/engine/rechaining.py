"""Puts the links of gates' chains in the order in which a query meets their inputs.

Gates that share inputs, chained in unlike orders, cross each other so often that no order of elimination is
good. So an *outline* is planned first, in which a gate is one variable that each of its inputs touches.
The chains are then laid along that plan's tree of products, where a gate costs one axis while it is open.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from beliefd.engine.kernels.planning.plans import make_plan
from beliefd.engine.kernels.structures import GRADIENT, NONE, Domains, Graph, Plan

# A branch that is multiplied out apart from the trunk has two axes for each gate: where the chain comes in,
# and where it leaves. Each of these is tried as the most states that such a branch's gates may have together.
MOST_STATES_APART = (8, np.inf)


class Chains(NamedTuple):
    """The links that may change places, each after the one before it, and the first link of each's chain."""

    links: np.ndarray
    heads: np.ndarray


def absorb_absent_gates(graph: Graph, domains: Domains) -> None:
    """Settles the whole chain of a gate that is absent, which leaves each input a weight of its own.

    Narrowing does that as it drops states. This is for a gradient, which keeps every state that a change of
    some parameter could bring about.
    """
    variables, live = graph.variables, domains.variables["live"]
    absent, first_slots, starts = variables["absent"], variables["first_slot"], variables["scope_start"]
    settled = domains.relevant[live[domains.relevant] == 1]
    waiting = settled[domains.live_states[first_slots[settled]] == absent[settled]]
    while len(waiting):
        before = graph.scopes[starts[waiting]]
        waiting = before[before != waiting]
        live[waiting], domains.live_states[first_slots[waiting]] = 1, absent[waiting]


def rechained(
    graph: Graph, domains: Domains, targets: np.ndarray, goal: int, longest_search: float
) -> tuple[Graph, list[np.ndarray]] | None:
    """The same distribution with other chains, and some orders of elimination that suit them.

    Tables keep their places among the values, so a gradient is laid out as before. None if nothing can move,
    or the outline is hopeless.
    """
    chains = _movable(graph, domains, targets, goal)
    if not len(chains.links):
        return None
    outline = make_plan(*_outline(graph, domains, chains), targets, goal, 1.0, longest_search)
    if outline.totals["flops"].item() == np.inf:
        return None
    walk = _Walk(outline, domains.relevant, chains)
    # Both list one chain after another: the first as they stand, and the second as the walk meets them.
    by_chain = np.argsort(chains.heads, kind="stable")
    by_walk = np.lexsort((walk.time_of_tables(chains.links), chains.heads))
    places, tables = Chains(chains.links[by_chain], chains.heads[by_chain]), chains.links[by_walk]
    return _relinked(graph, places, tables), list(walk.orders(places, tables))


def _movable(graph: Graph, domains: Domains, targets: np.ndarray, goal: int) -> Chains:
    """A chain is taken as two where its links cannot pass each other."""
    variables, live = graph.variables, domains.variables["live"]
    links = domains.relevant[variables["is_link"][domains.relevant]]
    starts = variables["scope_start"][links]
    before, inputs = graph.scopes[starts], graph.scopes[starts + 1]
    goes_on = variables["is_link"][before] & (live[before] > 1)
    # A helper is a target only because the other targets determine it, which must stay so.
    is_settled = live == 1
    is_settled[targets] = True
    goes_on &= ~is_settled[before] | (
        is_settled[links] & is_settled[inputs] & variables["is_determined"][links]
    )
    if goal == GRADIENT:  # the derivative by a variable's weights is read off its own table
        goes_on &= domains.variables["weights_start"][links] == NONE

    heads = np.arange(len(variables))
    heads[links[goes_on]] = before[goes_on]
    while ((further := heads[heads[links]]) != heads[links]).any():
        heads[links] = further
    links = links[np.isin(heads[links], heads[links[goes_on]], kind="table")]
    return Chains(links, heads[links])


def _outline(graph: Graph, domains: Domains, chains: Chains) -> tuple[Graph, Domains]:
    """Only its shape has a meaning. A chain's head stands for all of the helpers in it."""
    links, heads = chains
    starts, is_later = graph.variables["scope_start"][links], links != heads
    scopes, variables = graph.scopes.copy(), domains.variables.copy()
    before = scopes[starts]
    variables["live"][before[is_later | ~graph.variables["is_link"][before]]] = 1
    variables["live"][heads] = graph.variables["states"][heads]
    scopes[starts[is_later]] = heads[is_later]
    # Each link is a step as wide as the gates then open, so of gates that tie, the shortest is closed first.
    np.add.at(variables["turn"], heads, 1)
    return graph._replace(scopes=scopes), domains._replace(variables=variables)


def _relinked(graph: Graph, places: Chains, tables: np.ndarray) -> Graph:
    """Each link in `places` takes the table and the input of the one in `tables`."""
    variables, scopes, links = graph.variables.copy(), graph.scopes.copy(), places.links
    old_starts, starts = variables["scope_start"][links], variables["scope_start"][tables]
    variables[links] = graph.variables[tables]
    variables["first_slot"][links] = graph.variables["first_slot"][links]
    scopes[starts], scopes[starts + 2] = graph.scopes[old_starts], links
    return graph._replace(variables=variables, scopes=scopes)


class _Walk:
    """Through the outline's tensors, each after the two that it is the product of."""

    def __init__(self, outline: Plan, relevant: np.ndarray, chains: Chains) -> None:
        totals = outline.totals[0]
        self._outline, self._relevant = outline, relevant
        self._tensors = outline.tensors[: totals["upward_tensors"]]
        self._steps = outline.steps[: totals["upward_steps"]]
        self._is_head = np.zeros(len(outline.variables), np.bool_)
        self._is_head[chains.heads] = True
        self._tensor_of = np.empty(len(outline.variables), np.int64)
        self._tensor_of[relevant] = np.arange(1, len(relevant) + 1)
        self._begins, self._ends = self._times()

    def _times(self) -> tuple[list[int], list[int]]:
        """When the walk enters and leaves each tensor. The branch that closes more gates goes first."""
        steps, count = self._steps, len(self._tensors)
        closings = self._outline.variables["removed_by"][self._is_head]
        closed = np.bincount(steps["out"][closings[closings != NONE]], minlength=count).tolist()
        sizes, work, products = [1] * count, [0.0] * count, []
        for out, first, second, cells in steps[["out", "left", "right", "cells"]].tolist():
            if (closed[first], work[first]) < (closed[second], work[second]):
                first, second = second, first
            closed[out] += closed[first] + closed[second]
            sizes[out] += sizes[first] + sizes[second]
            work[out] = cells + work[first] + work[second]
            products.append((out, first, second))
        begins, time = [0] * count, 0
        for root in np.flatnonzero(self._tensors["consumer"] == NONE).tolist():
            begins[root], time = time, time + sizes[root]
        for out, first, second in reversed(products):
            begins[first], begins[second] = begins[out], begins[out] + sizes[first]
        return begins, [begin + size for begin, size in zip(begins, sizes, strict=True)]

    def time_of_tables(self, owners: np.ndarray) -> np.ndarray:
        return np.array(self._ends)[self._tensor_of[owners]]

    def orders(self, places: Chains, tables: np.ndarray) -> Iterator[np.ndarray]:
        """A variable goes when the outline removes it, and a helper once both of its links have been met."""
        relevant, steps, ends = self._relevant, self._steps, np.array(self._ends)
        times = np.zeros(len(self._is_head))
        removals = self._outline.variables["removed_by"][relevant]
        times[relevant[removals != NONE]] = ends[steps["out"][removals[removals != NONE]]]
        # A gate's own variable must not drag its last link in early.
        times[places.links] = np.maximum(times[places.links], self.time_of_tables(tables) + 0.5)

        is_inner = np.append(places.heads[1:] == places.heads[:-1], False)
        tensors = self._tensor_of[tables]
        pairs = list(zip(tensors[is_inner].tolist(), tensors[1:][is_inner[:-1]].tolist(), strict=True))
        above, gate_states = steps["out"][self._tensors["consumer"]].tolist(), self._gate_states()
        for most in MOST_STATES_APART:
            is_apart = (gate_states < most + 0.5).tolist()
            joins = [self._joining_time(earlier, later, above, is_apart) for earlier, later in pairs]
            times[places.links[is_inner]] = np.array(joins) + 0.25
            yield relevant[np.argsort(times[relevant], kind="stable")]

    def _joining_time(self, earlier: int, later: int, above: list[int], is_apart: list[bool]) -> int:
        """When the later link is met, or else at the end of the largest branch apart that has just it."""
        branch = tensor = later
        while self._begins[tensor] >= self._ends[earlier]:
            if is_apart[tensor]:
                branch = tensor
            tensor = above[tensor]
        return self._ends[branch]

    def _gate_states(self) -> np.ndarray:
        """For each tensor, the product of the sizes of its axes that are gates."""
        axes = self._outline.axes[: self._outline.totals["axes"].item()]
        logs = np.where(self._is_head[axes], np.log(self._outline.variables["size"][axes]), 0.0)
        sums, starts = np.append(0.0, logs.cumsum()), self._tensors["axes_start"]
        return np.exp(sums[starts + self._tensors["rank"]] - sums[starts])
