"""Checks that the rows which a network leaves blank, as impossible, really cannot occur.

The stand-ins that fill those rows cannot hide one: of the rows that can occur, the one furthest upstream is
reached without passing through any other.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from beliefd.budget import Budget
from beliefd.engine.compile import compile_model
from beliefd.engine.conditions import Conditions
from beliefd.errors import InvalidModel, InvalidRequest, TooComplex
from beliefd.model.distributions import CPT
from beliefd.model.names import listed, quoted
from beliefd.model.network import Network, Node
from beliefd.model.network_checks import row_place
from beliefd.model.temporal import TemporalNetwork
from beliefd.queries.context import QueryContext


def check_impossible_rows(network: Network, budget: Budget) -> None:
    """A network that still lacks tables is checked once it is fitted."""
    if not network.with_impossible_rows or network.structure_only:
        return
    for node, rows in _reached(QueryContext(compile_model(network), budget), network, Conditions()):
        raise InvalidModel(
            f"{_place(network, node, rows)} sums to 0, or is marked as impossible or "
            "undefined, but those parent states can occur. Fill in the row.",
            variable=node.variable.name,
        )


def check_impossible_rows_in_time(model: TemporalNetwork, budget: Budget) -> None:
    """After slice 0, a blank row must be impossible whatever the slice before holds."""
    if model.template.with_impossible_rows and not model.structure_only:
        for network in (model.unrolled(1), model.any_slice()):
            check_impossible_rows(network, budget)


def check_intervention(context: QueryContext, conditions: Conditions) -> None:
    """Setting a variable can bring about parent states that never occur by themselves."""
    network = context.compiled.network
    if network is None or not network.with_impossible_rows:
        return
    chosen = conditions.only([*conditions.intervened, *network.decisions], ())
    for node, rows in _reached(context, network, chosen):
        raise InvalidRequest(
            f"{_place(network, node, rows)} is marked impossible and has no "
            f"probabilities, but 'do' lets it occur. Set {quoted(node.variable.name)} with 'do' as well, or "
            "store a version that fills in the row.",
            variable=node.variable.name,
        )


def settled_after_fit(network: Network, kept: Collection[str], budget: Budget) -> tuple[Network, list[str]]:
    """A learned table's row that can now occur becomes an ordinary one, with a warning. The rest stay blank.

    `kept` names the variables about which the data said nothing.
    """
    if not network.with_impossible_rows:
        return network, []
    reached = dict(_reached(QueryContext(compile_model(network), budget), network, Conditions()))
    nodes = list(network.nodes)
    for position in network.with_impossible_rows:
        node = nodes[position]
        if isinstance(node.distribution, CPT) and node.variable.name not in kept:
            blank = sorted(set(node.impossible_rows).difference(reached.get(node, ())))
            table = node.distribution.rows.copy()
            table[blank] = 1 / table.shape[1]
            nodes[position] = replace(node, distribution=CPT(table), impossible_rows=tuple(blank))
        elif node in reached:
            raise InvalidRequest(
                f"{_place(network, node, reached[node])} is marked impossible and cannot be learned, but the "
                "fitted tables let it occur. Store a version that fills in the row, and fit that.",
                variable=node.variable.name,
            )
    warning = (
        f"Rows of {listed([node.variable.name for node in reached])} that were marked impossible can now "
        "occur. They were learned from the data, and are uniform where it has no cases."
    )
    return replace(network, nodes=tuple(nodes)), [warning] if reached else []


def _place(network: Network, node: Node, rows: list[int]) -> str:
    return row_place(node.variable, network.parents_of(node), rows[0])


def _reached(
    context: QueryContext, network: Network, conditions: Conditions
) -> Iterator[tuple[Node, list[int]]]:
    """Upstream first, each node with those of its impossible rows that can occur, if any can."""
    for position in network.with_impossible_rows:
        node, parents = network.nodes[position], network.parent_positions[position]
        if position in conditions.intervened:
            continue
        if conditions.intervened and network.ancestors(parents).isdisjoint(conditions.intervened):
            continue
        rows = np.array(node.impossible_rows)
        try:
            rows = rows[context.solver.log_joint(conditions, parents)[rows] > -np.inf]
            context.deadline.check()
        except TooComplex as problem:
            raise type(problem)(
                f"It is too hard to confirm that the blank rows of {quoted(node.variable.name)} cannot "
                f"occur. Fill them in. {problem.detail}",
                **problem.extra,
            ) from None
        if len(rows):
            yield node, rows.tolist()
