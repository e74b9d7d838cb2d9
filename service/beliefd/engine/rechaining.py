"""Puts the links of gates' chains in the order in which a query meets their inputs.

Gates that share inputs, chained in unlike orders, cross each other so often that no order of elimination is
good. So an *outline* is planned first, in which a gate is one variable that each of its inputs touches.
The chains are then laid along that plan's tree of products, where a gate costs one axis while it is open.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from beliefd.engine.branches import Walk, sum_over_axes, walk_branches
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
    """The same distribution with other chains, and some times of elimination that suit them.

    Tables keep their places among the values, so a gradient is laid out as before. None if nothing can move.
    There are no times if the outline is hopeless, and then so are any chains.
    """
    chains = _movable(graph, domains, targets, goal)
    if not len(chains.links):
        return None
    outline = make_plan(*_outline(graph, domains, chains), targets, goal, 1.0, longest_search)
    if outline.totals["flops"].item() == np.inf:
        return graph, []
    relevant, tensor_of = domains.relevant, np.empty(len(graph.variables), np.int64)
    tensor_of[relevant] = np.arange(1, len(relevant) + 1)
    # A gate that is closed early widens fewer steps.
    walk = walk_branches(outline, relevant, urgent=chains.heads)
    # Both list one chain after another: the first as they stand, and the second as the walk meets them.
    by_chain = np.argsort(chains.heads, kind="stable")
    by_walk = np.lexsort((np.array(walk.ends)[tensor_of[chains.links]], chains.heads))
    places, tables = Chains(chains.links[by_chain], chains.heads[by_chain]), chains.links[by_walk]
    return relinked(graph, places, tables), list(_timings(outline, walk, places, tensor_of[tables]))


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


def relinked(graph: Graph, places: Chains, tables: np.ndarray) -> Graph:
    """Each link in `places` takes the table and the input of the one in `tables`."""
    variables, scopes, links = graph.variables.copy(), graph.scopes.copy(), places.links
    old_starts, starts = variables["scope_start"][links], variables["scope_start"][tables]
    variables[links] = graph.variables[tables]
    variables["first_slot"][links] = graph.variables["first_slot"][links]
    scopes[starts], scopes[starts + 2] = graph.scopes[old_starts], links
    return graph._replace(variables=variables, scopes=scopes)


def _timings(outline: Plan, walk: Walk, places: Chains, tensors: np.ndarray) -> Iterator[np.ndarray]:
    """When to eliminate each variable: as the outline does, and a helper once both of its links are met.

    `tensors` has the outline's for the table in each place.
    """
    (links, heads), (begins, ends, times) = places, walk
    # A gate's own variable must not drag its last link in early.
    times[links] = np.maximum(times[links], np.array(ends)[tensors] + 0.5)
    is_inner = np.append(heads[1:] == heads[:-1], False)
    pairs = list(zip(tensors[is_inner].tolist(), tensors[1:][is_inner[:-1]].tolist(), strict=True))
    above = outline.steps["out"][outline.tensors["consumer"][: len(ends)]].tolist()
    log_sizes = np.zeros(len(times))
    log_sizes[heads] = np.log(outline.variables["size"][heads])
    log_gate_states = sum_over_axes(outline, log_sizes)
    for most in MOST_STATES_APART:
        is_apart, joins = (log_gate_states < np.log(most + 0.5)).tolist(), []
        for earlier, later in pairs:
            # If the later link is in a branch apart that lacks the earlier, that branch is finished first.
            branch = tensor = later
            while begins[tensor] >= ends[earlier]:
                if is_apart[tensor]:
                    branch = tensor
                tensor = above[tensor]
            joins.append(ends[branch] + 0.25)
        times[links[is_inner]] = joins
        yield times.copy()
