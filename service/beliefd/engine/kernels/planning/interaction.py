"""The graph of variables that share a tensor, with each one's score kept current as others are eliminated.

A variable's `fill` is the sum, over pairs of its neighbours that are not yet joined, of the product of their
weights. It is updated edge by edge, so a hub with thousands of neighbours is never scanned.
"""

from typing import NamedTuple

import numpy as np

from beliefd.engine.kernels.structures import NONE, Array, Record, record
from beliefd.jit import inlined, int64, kernel

NODE = record(
    weight=np.int64,
    weight_around=np.int64,
    fill=np.int64,
    log_size=np.float64,
    log_clique=np.float64,  # of the node with its neighbours
    noise=np.float64,
    score=np.float64,
    first_link=np.int32,
    links=np.int32,  # links to eliminated nodes stay in the list
    heap_place=np.int32,
    is_gone=np.bool_,
    is_peeled=np.bool_,  # eliminated before the graph is made
    ties=np.int32,  # until then: how many tensors have it and other variables too
    tied_by=np.int64,  # and the sum of those, which is the one if there is just one
)
LINK = record(node=np.int32, next=np.int32)
COUNTS = record(links=np.int64, heap=np.int64, visits=np.int64, by_size=np.bool_, is_full=np.bool_)


class Interaction(NamedTuple):
    nodes: Array
    links: Array
    edges: Array  # an open-addressed hash set, whose length is a power of two; 0 is empty
    heap: Array  # the nodes that may go next, lowest score first
    counts: Array  # one record


@inlined
def _edge_key(first: int, second: int) -> int:
    return (int64(min(first, second)) << 32) | int64(max(first, second))


@inlined
def _edge_place(edges: Array, key: int) -> np.uint64:
    mask = np.uint64(len(edges) - 1)
    place = (np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(36)) & mask
    while edges[place] != 0 and edges[place] != key:
        place = (place + np.uint64(1)) & mask
    return place


@inlined
def connect(graph: Interaction, first: int, second: int) -> None:
    key = _edge_key(first, second)
    place = _edge_place(graph.edges, key)
    if graph.edges[place]:
        return
    if graph.counts[0].links + 2 > len(graph.links):
        graph.counts[0].is_full = True
        return
    graph.edges[place] = key
    if graph.nodes[first].links > graph.nodes[second].links:
        first, second = second, first
    pair_weight, shared_weight = graph.nodes[first].weight * graph.nodes[second].weight, 0
    graph.counts[0].visits += 2 + graph.nodes[first].links
    link = graph.nodes[first].first_link
    while link != NONE:
        neighbour = graph.links[link].node
        node = graph.nodes[neighbour]
        if not node.is_gone and graph.edges[_edge_place(graph.edges, _edge_key(neighbour, second))]:
            shared_weight += node.weight
            node.fill -= pair_weight
            if node.heap_place != NONE:
                rescore(graph.nodes, graph.heap, graph.counts[0], neighbour)
        link = graph.links[link].next
    _link(graph, first, second, shared_weight)
    _link(graph, second, first, shared_weight)


@inlined
def _link(graph: Interaction, source: int, destination: int, shared_weight: int) -> None:
    node, other, link = graph.nodes[source], graph.nodes[destination], graph.counts[0].links
    node.fill += other.weight * (node.weight_around - shared_weight)
    node.weight_around += other.weight
    node.log_clique += other.log_size
    graph.links[link].node, graph.links[link].next = destination, node.first_link
    node.first_link = link
    node.links += 1
    graph.counts[0].links += 1


@inlined
def eliminate(graph: Interaction, leaving: int, neighbours: Array) -> None:
    """Joins the node's neighbours to each other, and removes it. `neighbours` is scratch space."""
    node, count = graph.nodes[leaving], 0
    link = node.first_link
    while link != NONE:
        if not graph.nodes[graph.links[link].node].is_gone:
            neighbours[count] = graph.links[link].node
            count += 1
        link = graph.links[link].next
    for first in range(count):
        if node.fill:
            for second in range(first + 1, count):
                connect(graph, neighbours[first], neighbours[second])
    node.is_gone = True
    graph.counts[0].visits += 4 + 2 * count
    for neighbour in neighbours[:count]:
        other = graph.nodes[neighbour]
        other.weight_around -= node.weight
        other.log_clique -= node.log_size
        # The leaving node was unjoined to just those of the other's neighbours that are not its own.
        other.fill -= node.weight * (other.weight_around - (node.weight_around - other.weight))
        if other.heap_place != NONE:
            rescore(graph.nodes, graph.heap, graph.counts[0], neighbour)


@inlined
def enqueue(graph: Interaction, node: int) -> None:
    counts = graph.counts[0]
    graph.nodes[node].heap_place = counts.heap
    counts.heap += 1
    rescore(graph.nodes, graph.heap, counts, np.int32(node))  # type: ignore[arg-type]


@inlined
def take_best(graph: Interaction) -> int:
    counts, best = graph.counts[0], graph.heap[0]
    counts.heap -= 1
    if counts.heap:
        last = graph.heap[counts.heap]
        graph.nodes[last].heap_place = 0
        rescore(graph.nodes, graph.heap, counts, last)
    graph.nodes[best].heap_place = NONE
    return best


@kernel
def rescore(nodes: Array, heap: Array, counts: Record, moving: int) -> None:
    """Scores a node afresh, and moves it up or down the heap to suit."""
    node = nodes[moving]
    if counts.by_size and node.fill:
        node.score = 1 + node.log_clique + node.noise
    else:
        node.score = node.fill * node.noise + 1e-3 * node.log_clique  # the smaller clique wins a tie
    place = int64(node.heap_place)
    while True:
        other = (place - 1) >> 1
        if place == 0 or nodes[heap[other]].score <= node.score:
            other = 2 * place + 1
            if other + 1 < counts.heap and nodes[heap[other + 1]].score < nodes[heap[other]].score:
                other += 1
            if other >= counts.heap or nodes[heap[other]].score >= node.score:
                break
        heap[place] = heap[other]
        nodes[heap[place]].heap_place = place
        place = other
    heap[place], node.heap_place = moving, place
