"""Turns each kind of model into factors, once for each version."""

from array import array
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, assert_never

import numpy as np

from beliefd.budget import BytesPer
from beliefd.engine.gates import set_formula, set_noisy_max
from beliefd.engine.graph import Factor, GraphBuilder, one_hot, parents_in, table_in
from beliefd.engine.kernels.structures import Graph
from beliefd.model.classifier import Classifier
from beliefd.model.classifier_attributes import NumericAttribute, TextAttribute
from beliefd.model.distributions import (
    CPT,
    Decision,
    Deterministic,
    Formula,
    NoisyMax,
    NoisyOr,
    as_noisy_max,
    on_state,
)
from beliefd.model.domains import Domain, FreeText, Ignored, Labels, Reals
from beliefd.model.joint import JointTable
from beliefd.model.kinds import Model
from beliefd.model.network import Network
from beliefd.model.probabilities import Floats
from beliefd.model.temporal import TemporalNetwork
from beliefd.model.variable import Variable, VariableIndex


class Payoff(NamedTuple):
    """A utility by positions, with its weight multiplied in."""

    parents: Sequence[int]
    table: Floats


@dataclass(frozen=True, eq=False)
class CompiledModel:
    """All that queries need to know of a model, whatever its kind.

    The graph's first variables are the model's discrete ones, in order; any others are helpers. There is no
    graph for a network without tables, or for a joint table held as rows.
    """

    model: Model
    index: VariableIndex
    graph: Graph | None = None
    gate_links: Mapping[int, list[int]] = field(default_factory=dict)
    # The model's arcs and tables, or else its table of every assignment.
    network: Network | None = None
    joint: JointTable | None = None
    # The variable that it is there to predict, and the columns whose values become weights on that.
    target: int | None = None
    measurements: Mapping[str, NumericAttribute | TextAttribute] = field(default_factory=dict)
    # What to tell someone whose evidence is impossible.
    way_out: str | None = None

    @cached_property
    def domains(self) -> list[Domain]:
        """For each of the index's names."""
        # A classifier's bins hold every number, so whatever they lack is a mistake and no new value.
        labels = [
            Labels(each, self.target not in (None, at) and not each.declares_numbers)
            for at, each in enumerate(self.variables)
        ]
        others: dict[str, Callable[[str], Domain]] = {"numeric": Reals, "text": FreeText, "ignored": Ignored}
        return [*labels, *(others[kind](name) for name, kind in self.index.others.items())]

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(self.index.variables)

    @cached_property
    def all_positions(self) -> Sequence[int]:
        return array("q", range(len(self.variables)))

    @cached_property
    def state_counts(self) -> list[int]:
        return [len(variable.states) for variable in self.variables]

    @cached_property
    def labels(self) -> list[tuple[str, tuple[str, ...]]]:
        return [(variable.name, variable.states) for variable in self.variables]

    @cached_property
    def state_positions(self) -> list[tuple[str, dict[str, int]]]:
        """As `labels`. Variables with the same states share a dictionary, which then stays in the cache."""
        alike = {variable.states: variable for variable in self.variables}
        return [(variable.name, alike[variable.states].state_index.exact) for variable in self.variables]

    @cached_property
    def exact_states(self) -> dict[str, tuple[int, dict[str, int]]]:
        """Each variable's position and its states' positions, for names spelled just as the model's are."""
        return {name: (position, states) for position, (name, states) in enumerate(self.state_positions)}

    @cached_property
    def decisions(self) -> Sequence[int]:
        return self.network.decisions if self.network else ()

    @property
    def has_numbers(self) -> bool:
        return self.graph is not None or self.joint is not None

    @cached_property
    def payoffs(self) -> list[Payoff]:
        utilities = self.network.utilities if self.network else ()
        return [
            Payoff([self.index.exact[name] for name in each.parents], each.weight * each.table)
            for each in utilities
        ]

    @cached_property
    def factors(self) -> list[Factor]:
        """The graph unpacked, helpers and all, for work that takes it apart."""
        graph = self.graph
        assert graph is not None
        return [
            Factor(parents_in(graph, each), table_in(graph, each, graph.values))
            for each in range(len(graph.variables))
        ]

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.factors]
        for child, (parents, _) in enumerate(self.factors):
            for parent in parents:
                children[parent].append(child)
        return children

    @cached_property
    def nbytes(self) -> int:
        sizes, nbytes = list(self.state_counts), 0
        for each in self.measurements.values():
            sizes.append(len(each.words) if isinstance(each, TextAttribute) else each.parameters)
            nbytes += BytesPer.PLAN_CELL * each.numbers_held if isinstance(each, TextAttribute) else 0
        nbytes += BytesPer.VARIABLE * len(sizes) + BytesPer.STATE * sum(sizes)
        if self.graph:  # whose numbers are a copy of the model's
            nbytes += 2 * self.graph.values.nbytes + self.graph.supports.nbytes
        if self.joint and self.joint.assignments is not None:
            nbytes += self.joint.assignments.nbytes + self.joint.probabilities.nbytes
        return nbytes + 2 * sum(payoff.table.nbytes for payoff in self.payoffs)


def compile_model(model: Model) -> CompiledModel:
    match model:
        case Network():
            graph, links = (None, {}) if model.structure_only else _network_graph(model)
            return CompiledModel(model, model.index, graph, links, network=model)
        case TemporalNetwork():
            return replace(compile_model(model.unrolled(model.slices)), model=model)
        case JointTable():
            graph = _chain_rule(model) if model.assignments is None else None
            return CompiledModel(model, model.index, graph, joint=model)
        case Classifier():
            others = {name: attribute.type for name, attribute in model.measurements.items()}
            smooth = "With m = 0, one unseen value rules a class out: retrain with m above 0 for smoothing."
            return CompiledModel(
                model,
                VariableIndex(model.variables, others | dict.fromkeys(model.ignored, "ignored")),
                *_network_graph(model.network),
                network=model.network,
                target=model.target_position,
                measurements=model.measurements,
                way_out=smooth if model.m == 0 else None,
            )
        case _:
            assert_never(model)


def _network_graph(network: Network) -> tuple[Graph, dict[int, list[int]]]:
    builder = GraphBuilder(reserved=len(network.nodes))
    gate_links = {}
    for position, (node, parents) in enumerate(zip(network.nodes, network.parent_positions, strict=True)):
        match node.distribution:
            case CPT(rows):
                builder.set(position, parents, rows)
            case Deterministic(outcomes):
                builder.set(position, parents, one_hot(outcomes, len(node.variable.states)))
            case Formula() as formula:
                set_formula(builder, position, network.proposition_of(formula), on_state(node.variable))
            case NoisyOr() | NoisyMax() as gate:
                noisy_max = as_noisy_max(gate, node.variable, network.parents_of(node))
                gate_links[position] = set_noisy_max(builder, position, parents, noisy_max)
            case Decision():
                # Any choice may be made, until a query sets its policy.
                builder.set(position, (), np.full(len(node.variable.states), 1 / len(node.variable.states)))
            case None:
                raise ValueError("Only a network with all of its tables has factors.")
            case _:
                assert_never(node.distribution)
    return builder.build(), gate_links


def _chain_rule(table: JointTable) -> Graph:
    """P(A) P(B | A) P(C | A, B)…: at most twice the cells, and a network like any other."""
    builder = GraphBuilder(reserved=len(table.variables))
    varying = [position for position, variable in enumerate(table.variables) if len(variable.states) > 1]
    for position in set(range(len(table.variables))).difference(varying):
        builder.set(position, (), np.ones(1))
    cells = table.probabilities
    while varying:
        position = varying.pop()
        rows = cells.reshape(-1, len(table.variables[position].states))
        cells = rows.sum(axis=1)
        # A row whose parents cannot happen is never used, but it must sum to one like the rest.
        unused = np.full(rows.shape, 1 / rows.shape[1])
        builder.set(
            position, tuple(varying), np.divide(rows, cells[:, None], unused, where=cells[:, None] > 0)
        )
    return builder.build()
