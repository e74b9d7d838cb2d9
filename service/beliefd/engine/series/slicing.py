"""A temporal network as one graph of two unconnected halves: slice 0, and any later slice."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from beliefd.budget import BytesPer
from beliefd.engine.compile import compile_model
from beliefd.engine.graph import GraphBuilder, parents_in
from beliefd.engine.kernels.structures import HOPELESS, NONE, Graph
from beliefd.errors import TooComplex
from beliefd.limits import MEBIBYTE, Limits
from beliefd.model.distributions import CPT, Decision, NoisyMax, NoisyOr
from beliefd.model.names import listed
from beliefd.model.network import Network
from beliefd.model.probabilities import Floats
from beliefd.model.temporal import BEFORE, FIRST, LAST, NOW, STATIC, TemporalNetwork, in_slice

# The halves, by whether a slice has one before it.
OPENING, LATER = 0, 1
# A request adds one for the message from the future to each half, and one for that from the past.
HELPERS = 3


@dataclass(frozen=True)
class Series:
    """The findings of one series, or of several end to end. Variables go by their places in the model."""

    variables: Sequence[int]
    # Slices × variables: a state, NONE, or for one of several the count of states plus a place in `masks`.
    findings: NDArray[np.int32]
    starts: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int64))
    masks: NDArray[np.bool_] = field(default_factory=lambda: np.empty(0, np.bool_))
    # For a lone series that carries on: the message from the slices before it.
    past: Floats | None = None

    def __len__(self) -> int:
        return len(self.findings)

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.ends + 1 - self.starts

    @cached_property
    def ends(self) -> np.ndarray:
        """Each series' last row."""
        return np.array([*self.starts[1:].tolist(), len(self)]) - 1

    @cached_property
    def is_opening(self) -> NDArray[np.bool_]:
        """Which rows are a slice 0."""
        return self._marked(self.starts if self.past is None else self.starts[:0])

    @cached_property
    def is_end(self) -> NDArray[np.bool_]:
        return self._marked(self.ends)

    def _marked(self, rows: np.ndarray) -> NDArray[np.bool_]:
        marks = np.zeros(len(self), np.bool_)
        marks[rows[: len(self)]] = True
        return marks

    def last_rows(self, count: int) -> np.ndarray:
        """That many of each series."""
        return np.subtract.outer(self.ends, np.arange(count))

    def owner_of(self, row: int) -> int:
        """Which series a row is in."""
        return int(self.starts.searchsorted(row, "right")) - 1

    def part(self, start: int, end: int, past: Floats | None) -> "Series":
        return Series(self.variables, self.findings[start:end], masks=self.masks, past=past)

    def with_gaps_after(self, count: int) -> "Series":
        """Each series goes on for that many slices, with no findings."""
        if not count:
            return self
        findings = np.insert(self.findings, np.repeat(self.ends + 1, count), NONE, axis=0)
        return replace(self, findings=findings, starts=self.starts + count * np.arange(len(self.starts)))


class SlicedModel:
    """`linked` are the variables in a message: those that the next slice reads, and the static ones.

    A noisy gate's helpers must be summed out before any maximum, so for maxima its table is `written_out`.
    """

    def __init__(self, model: TemporalNetwork, limits: Limits, *, written_out: bool = False) -> None:
        self.model, names = model, model.index.names
        self.times = [model.times.get(name) for name in names]
        self.state_counts = [len(variable.states) for variable in model.variables]
        self.linked = [
            at for at, name in enumerate(names) if name + BEFORE in model.previous or self.times[at] == STATIC
        ]
        self.decisions = [
            at for at, node in enumerate(model.nodes) if isinstance(node.distribution, Decision)
        ]
        self.size = math.prod(self.state_counts[variable] for variable in self.linked)
        self._check_size(limits)
        halves = model.unrolled(1), model.any_slice()
        builder = GraphBuilder()
        for half in halves:
            start = len(builder.tables)
            for parents, rows in compile_model(_written_out(half, limits) if written_out else half).factors:
                builder.add([start + parent for parent in parents], rows)
        opening, later = (half.index.exact for half in halves)
        # By half, each of the model's variables in the graph, or NONE.
        self.places = np.array(
            [
                [opening[name if name in model.times else in_slice(name, 0)] for name in names],
                [start + later[name] if name in later else NONE for name in names],
            ]
        )
        self.earlier = [start + later[names[at] + ("" if self.times[at] else BEFORE)] for at in self.linked]
        for variable, at in zip(self.earlier, self.linked, strict=True):
            builder.set(variable, (), np.ones(self.state_counts[at]))  # the message has their weights
        self.graph = builder.build()
        self.nbytes = BytesPer.VARIABLE * len(self.graph.variables) + BytesPer.STATE * self.graph.slots
        self.nbytes += 2 * self.graph.values.nbytes + self.graph.supports.nbytes

    @cached_property
    def places_in(self) -> dict[tuple[bool, bool], list[int]]:
        """By whether a slice opens its series and whether it ends it, the places of the variables it has."""
        return {
            (is_opening, is_end): [
                place if self.is_present(variable, is_opening, is_end) else NONE
                for variable, place in enumerate(self.places[OPENING if is_opening else LATER].tolist())
            ]
            for is_opening, is_end in product((False, True), repeat=2)
        }

    @cached_property
    def least_entries(self) -> Floats:
        return least_entries(self.graph)

    @cached_property
    def children(self) -> list[list[int]]:
        """In the graph."""
        children: list[list[int]] = [[] for _ in self.graph.variables]
        for child in range(len(children)):
            for parent in parents_in(self.graph, child):
                children[parent].append(child)
        return children

    @cached_property
    def only_weighs(self) -> NDArray[np.bool_]:
        """For each variable, whether, given the linked ones, it says nothing of the slice before."""
        linked = set(self.places[LATER, self.linked].tolist())
        reached, waiting = set[int](), list(self.earlier)
        while waiting:
            if (variable := waiting.pop()) not in reached and variable not in linked:
                reached.add(variable)
                for owner in (variable, *self.children[variable]):
                    waiting += [owner, *parents_in(self.graph, owner)]
        return ~np.isin(self.places[LATER], list(reached))

    def copies_of(self, name: str) -> list[int]:
        """The variables of the graph that hold the table of this node of the template."""
        model = self.model
        if (position := model.index.exact.get(name)) is None:
            return [self.places[LATER, model.index.exact[name.removesuffix(NOW)]]]
        is_tied = self.times[position] in (None, LAST) and model.transition_of(model.nodes[position]) is None
        return self.places[: 1 + is_tied, position].tolist()

    def is_present(
        self, variable: int, is_opening: bool | np.ndarray, is_end: bool | np.ndarray
    ) -> bool | np.ndarray:
        """Whether slices at such places in their series have the variable."""
        return {FIRST: is_opening, LAST: is_end}.get(self.times[variable] or "", True)

    def _check_size(self, limits: Limits) -> None:
        if (nbytes := BytesPer.LINKED_CELL * self.size) <= limits.memory_bytes:
            return
        names = [self.model.index.names[variable] for variable in self.linked]
        raise TooComplex(
            f"The {len(names):,} variables that link the slices have about 2^{self.size.bit_length() - 1} "
            f"joint states, which is past the budget of {limits.memory_bytes / MEBIBYTE:,.0f} MiB: "
            f"{listed(names)}. Give fewer of them a previous value or the time 'static', or ask posterior "
            "about a few slices.",
            estimate={"memory_bytes": min(nbytes, int(HOPELESS)), "is_lower_bound": True},
            budget={"memory_bytes": limits.memory_bytes, "seconds": limits.query_seconds},
        )


def _written_out(network: Network, limits: Limits) -> Network:
    nodes = [
        replace(node, distribution=CPT(network.table_of(node, limits)))
        if isinstance(node.distribution, NoisyOr | NoisyMax)
        else node
        for node in network.nodes
    ]
    return Network(tuple(nodes))


def least_entries(graph: Graph) -> Floats:
    """Each table's least entry above 0, and then a 1 for each of the helpers that hold messages."""
    starts = graph.variables["table_start"]
    order, least = np.argsort(starts), np.ones(len(starts) + HELPERS)
    least[order] = np.minimum.reduceat(np.where(graph.values > 0, graph.values, 1.0), starts[order])
    return least


def number_rows(columns: Iterable[np.ndarray], count: int) -> tuple[NDArray[np.int32], np.ndarray]:
    """Gives equal rows one number, from 0 up, and finds a row for each number. No cell is below NONE."""
    keys: np.ndarray = np.zeros(count, np.int32)
    if count <= 1:
        return keys, keys
    span = 1
    for column in columns:
        if span * (size := int(column.max(initial=0)) + 2) >= 2**62:
            found, keys = np.unique(keys, return_inverse=True)
            span = len(found)
        keys = keys.astype(np.int64 if span * size >= 2**31 else keys.dtype, copy=False)
        keys *= size
        keys += column
        keys += 1
        span *= size
    if span > 4 * count:
        _, rows, numbers = np.unique(keys, return_index=True, return_inverse=True)
        return numbers.astype(np.int32), rows
    rows = np.full(span, NONE, np.int32)
    rows[keys] = np.arange(count, dtype=np.int32)
    return (np.cumsum(rows != NONE, dtype=np.int32) - 1).take(keys), rows[rows != NONE]
