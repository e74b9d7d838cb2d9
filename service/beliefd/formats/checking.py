"""The last step of every upload or edit of a network: the model's own checks, and then the engine's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from beliefd.budget import Budget
from beliefd.limits import Limits
from beliefd.model.distributions import Decision
from beliefd.model.network import Network, Node, Utility
from beliefd.model.network_checks import checked_network
from beliefd.model.temporal import BEFORE, TemporalNetwork, checked_temporal, name_of
from beliefd.queries.impossible_rows import check_impossible_rows, check_impossible_rows_in_time


def checked(nodes: Sequence[Node], limits: Limits, **settings: Any) -> tuple[Network, list[str]]:
    """As `checked_network`, with its blank rows confirmed."""
    network, warnings = checked_network(nodes, limits, **settings)
    check_impossible_rows(network, Budget(limits))
    return network, warnings


def checked_in_time(
    nodes: Sequence[Node],
    transitions: Sequence[Node | Utility],
    times: Mapping[str, str],
    slices: int,
    limits: Limits,
    **settings: Any,
) -> tuple[TemporalNetwork, list[str]]:
    """As `checked_temporal`, with its blank rows confirmed."""
    # States cannot come from the data once a transition's numbers are laid out by them.
    closed = {
        name.removesuffix(BEFORE)
        for each in transitions
        if isinstance(each, Utility) or not isinstance(each.distribution, Decision | None)
        for name in (name_of(each), *each.parents)
    }
    nodes = [
        replace(node, states_from_data=False) if node.variable.name in closed else node for node in nodes
    ]
    model, warnings = checked_temporal(nodes, transitions, times, slices, limits, **settings)
    check_impossible_rows_in_time(model, Budget(limits))
    return model, warnings
