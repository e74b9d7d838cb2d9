"""Bayesian networks. `network_checks.checked_network` makes one from untrusted parts."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Final, assert_never

import numpy as np

from beliefd.limits import Limits
from beliefd.model.distributions import (
    CPT,
    Decision,
    Deterministic,
    Distribution,
    Formula,
    NoisyMax,
    NoisyOr,
    as_noisy_max,
    on_state,
)
from beliefd.model.names import quoted
from beliefd.model.probabilities import Floats, check_cell_count
from beliefd.model.proposition import Proposition, holds
from beliefd.model.proposition_binding import read_proposition
from beliefd.model.proposition_syntax import STORED_FORMULA_LIMITS
from beliefd.model.variable import Variable, VariableIndex, combinations


@dataclass(slots=True, eq=False)
class Node:
    """`distribution` is None only in a network that is there to be fitted.

    `impossible_rows` are those left blank because their parent states cannot occur. A table holds a uniform
    row in their place, and a deterministic node its first state; no answer may depend on these.
    """

    variable: Final[Variable]
    parents: Final[tuple[str, ...]] = ()
    distribution: Final[Distribution | None] = None
    impossible_rows: Final[tuple[int, ...]] = ()
    # For one with no distribution: a fit may add to its states, or replace the default ones.
    states_from_data: Final[bool] = False


@dataclass(frozen=True, eq=False)
class Utility:
    """A payoff for each combination of parent states, last fastest. Utilities add, each by its weight."""

    name: str
    parents: tuple[str, ...]
    table: Floats
    weight: float = 1.0
    title: str | None = None
    description: str | None = None
    position: tuple[float, float] | None = None

    def describe(self) -> dict[str, Any]:
        optional = {"title": self.title, "description": self.description, "position": self.position}
        given = {key: value for key, value in optional.items() if value is not None}
        return {"name": self.name, "parents": self.parents, "weight": self.weight, **given}


@dataclass(frozen=True, eq=False)
class Network:
    """With decisions and utilities, an influence diagram."""

    kind: ClassVar[str] = "network"

    nodes: tuple[Node, ...]
    title: str | None = None
    description: str | None = None
    utilities: tuple[Utility, ...] = ()

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        return tuple([node.variable for node in self.nodes])

    @cached_property
    def index(self) -> VariableIndex:
        return VariableIndex(self.variables, utilities=[utility.name for utility in self.utilities])

    @cached_property
    def parent_positions(self) -> tuple[tuple[int, ...], ...]:
        position_of = self.index.exact.__getitem__
        return tuple([tuple(map(position_of, node.parents)) for node in self.nodes])

    @cached_property
    def child_positions(self) -> tuple[list[int], ...]:
        children: tuple[list[int], ...] = tuple([[] for _ in self.nodes])
        for child, parents in enumerate(self.parent_positions):
            for parent in parents:
                children[parent].append(child)
        return children

    def topological_order(self, is_late: Sequence[bool] = ()) -> list[int]:
        """Each position after its parents', and otherwise in order. A cycle leaves out all below it."""
        children, waiting = self.child_positions, list(map(len, self.parent_positions))
        size = len(waiting)
        keys = [position + size * late for position, late in enumerate(is_late)] or range(size)
        ready = sorted([keys[position] for position, count in enumerate(waiting) if not count])
        order = []
        while ready:
            order.append(position := heapq.heappop(ready) % size)
            for child in children[position]:
                waiting[child] -= 1
                if not waiting[child]:
                    heapq.heappush(ready, keys[child])
        return order

    @cached_property
    def decisions(self) -> tuple[int, ...]:
        """In the order in which they are made: along the arcs, and otherwise as they are listed."""
        is_decision = [isinstance(node.distribution, Decision) for node in self.nodes]
        if not any(is_decision):
            return ()
        # Every chance node that is ready goes first, so that none holds a decision back.
        return tuple(filter(is_decision.__getitem__, self.topological_order(is_decision)))

    def with_memory(self) -> "Network":
        """With the arcs that no-forgetting implies: a decision knows the earlier ones, and what they knew."""
        nodes = list(self.nodes)
        known: dict[str, None] = {}
        for decision in self.decisions:
            node = nodes[decision]
            known |= dict.fromkeys(node.parents)
            nodes[decision] = Node(node.variable, tuple(known), node.distribution)
            known[node.variable.name] = None
        return Network(tuple(nodes)) if known else self

    def ancestors(self, variables: Iterable[int]) -> set[int]:
        """The variables themselves included."""
        found = set(variables)
        waiting = list(found)
        while waiting:
            for parent in self.parent_positions[waiting.pop()]:
                if parent not in found:
                    found.add(parent)
                    waiting.append(parent)
        return found

    @cached_property
    def with_impossible_rows(self) -> list[int]:
        """The positions of the nodes that have any, parents first."""
        if not any(node.impossible_rows for node in self.nodes):
            return []
        return [position for position in self.topological_order() if self.nodes[position].impossible_rows]

    @property
    def structure_only(self) -> bool:
        return any(node.distribution is None for node in self.nodes)

    @property
    def parameters(self) -> int:
        """How many numbers could be chosen freely."""
        return sum(map(self._free_numbers, self.nodes))

    def describe(self) -> dict[str, Any]:
        variables = [node.variable.describe(node.parents) for node in self.nodes]
        for decision in self.decisions:
            variables[decision]["decision"] = True
        for described, node in zip(variables, self.nodes, strict=True):
            if node.states_from_data:
                described["states_from_data"] = True
        utilities = {"utilities": [each.describe() for each in self.utilities]} if self.utilities else {}
        return {"structure_only": self.structure_only, "variables": variables, **utilities}

    def parents_of(self, node: Node | Utility) -> list[Variable]:
        return [self.variables[self.index.exact[parent]] for parent in node.parents]

    def proposition_of(self, formula: Formula) -> Proposition:
        return read_proposition(formula.text, self.index, STORED_FORMULA_LIMITS)

    def table_of(self, node: Node, limits: Limits) -> Floats:
        """The node's distribution written out in full, as `CPT.rows`."""
        if isinstance(node.distribution, CPT):
            return node.distribution.rows
        parents = self.parents_of(node)
        row_count = combinations(parents)
        check_cell_count(
            row_count * len(node.variable.states), f"The full table of {quoted(node.variable.name)}", limits
        )
        return self.rows_of(node, np.arange(row_count))

    def rows_of(self, node: Node, rows: np.ndarray) -> Floats:
        """Some rows of the node's full table, by number."""
        parents = self.parents_of(node)
        strides, stride = {}, 1
        for parent in reversed(parents):
            strides[parent.name], stride = stride, stride * len(parent.states)

        def states_of(parent: Variable) -> np.ndarray:
            return np.asarray(rows // strides[parent.name] % len(parent.states), dtype=np.int64)

        match node.distribution:
            case CPT(table):
                return table[rows.astype(np.int64)]
            case Deterministic(outcomes):
                chosen = outcomes[rows.astype(np.int64)]
            case Formula() as formula:
                truth = holds(self.proposition_of(formula), lambda parent: states_of(self.variables[parent]))
                on = on_state(node.variable)
                chosen = np.broadcast_to(np.where(truth, on, 1 - on), rows.shape)
            case NoisyOr() | NoisyMax() as gate:
                noisy_max = as_noisy_max(gate, node.variable, parents)
                result = np.tile(noisy_max.leak, (len(rows), 1))
                for parent, effect in zip(parents, noisy_max.effects, strict=True):
                    result = _winner_of(result, effect[states_of(parent)], noisy_max.absent)
                return result
            case Decision() | None:
                raise ValueError(f"{node.variable.name} has no distribution")
            case _:
                assert_never(node.distribution)
        return (chosen[:, None] == np.arange(len(node.variable.states))).astype(np.float64)

    def _free_numbers(self, node: Node) -> int:
        free_in_row = len(node.variable.states) - 1
        match node.distribution:
            case CPT():
                return free_in_row * len(node.distribution.rows)
            case Deterministic() | Formula() | Decision():
                return 0
            case NoisyOr(_, strengths):
                return 1 + len(strengths)
            case NoisyMax(_, effects, absent):
                return free_in_row * (1 + sum(int((effect[:, absent] < 1).sum()) for effect in effects))
            case None:
                return free_in_row * combinations(self.parents_of(node))
            case _:
                assert_never(node.distribution)


def _winner_of(first: Floats, second: Floats, absent: int) -> Floats:
    """Row by row, the distribution of the stronger of two draws. No subtraction, so tiny odds survive."""
    weakest_first = slice(None, None, 1 if absent == 0 else -1)
    first, second = first[:, weakest_first], second[:, weakest_first]
    winner = first * second.cumsum(axis=1)
    winner[:, 1:] += second[:, 1:] * first.cumsum(axis=1)[:, :-1]
    return np.ascontiguousarray(winner[:, weakest_first])
