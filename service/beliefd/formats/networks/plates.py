"""Where files hold time otherwise than we do: sums of utilities across slices, and transitions' parents."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from beliefd.errors import UnsupportedModel
from beliefd.formats.networks.utilities import Payoffs, WeightedSum, overall_weights
from beliefd.limits import Limits
from beliefd.model.distributions import CPT, Decision
from beliefd.model.names import quoted
from beliefd.model.network import Network, Node, Utility
from beliefd.model.probabilities import Floats, check_cell_count
from beliefd.model.temporal import BEFORE, FIRST, LAST, NOW, TemporalNetwork, in_slice, name_of
from beliefd.model.variable import Variable, combinations


def steady_weights(
    nodes: Mapping[str, Payoffs | WeightedSum], times: Mapping[str, str]
) -> dict[str, float | None]:
    """How much each node counts in the total of all slices, or None if that varies among them."""

    def placed(name: str, number: int) -> str:
        return name if name in times else in_slice(name.removesuffix(BEFORE), number - name.endswith(BEFORE))

    found: dict[str, list[float]] = defaultdict(list)
    # A slice's weights follow from the next one's, so once two in the middle agree, any number would.
    for slices in (1, 4):
        owners, unrolled = {}, {}
        for name in [name for name in nodes if not name.endswith(NOW)]:
            numbers = range(slices) if name not in times else [slices - 1 if times[name] == LAST else 0]
            for number in numbers:
                node = nodes.get(name + NOW, nodes[name]) if number else nodes[name]
                if isinstance(node, WeightedSum):
                    node = WeightedSum({placed(each, number): by for each, by in node.weights.items()})
                owners[placed(name, number)], unrolled[placed(name, number)] = name, node
        for name, weight in overall_weights(unrolled).items():
            found[owners[name]].append(weight)
    return {name: each[0] if math.isclose(min(each), max(each)) else None for name, each in found.items()}


def over_parents(table: Floats, parents: Sequence[Variable], wanted: Sequence[Variable]) -> Floats:
    """The same table or payoffs with the parents in another order, and repeated for any that it lacked."""
    sizes = [len(parent.states) for parent in wanted]
    rows, numbers = np.zeros(math.prod(sizes), np.int64), np.arange(math.prod(sizes))
    names = [parent.name for parent in wanted]
    for place in [names.index(parent.name) for parent in parents]:
        rows = rows * sizes[place] + numbers // math.prod(sizes[place + 1 :]) % sizes[place]
    return table[rows]


def with_same_arcs_in_each_slice(model: TemporalNetwork, limits: Limits) -> TemporalNetwork:
    """GeNIe lists a node's parents once. Its transition has them all, less those that feed only slice 0."""
    template, changed = model.template, dict[Any, Any]()
    parts: list[Any] = [*model.nodes, *model.utilities]
    for part in parts:
        if (transition := model.transition_of(part)) is None:
            continue
        parents = [*dict.fromkeys([*part.parents, *model.arcs_of(transition)["parents"]])]
        later = [name for name in parents if model.times.get(name) != FIRST]
        later += [name for name in transition.parents if name in model.previous]
        changed[part] = _with_parents(template, part, parents, limits)
        changed[transition] = _with_parents(template, transition, later, limits)
    nodes = tuple([changed.get(node, node) for node in template.nodes])
    utilities = tuple([changed.get(utility, utility) for utility in template.utilities])
    template = replace(template, nodes=nodes, utilities=utilities)
    if len(template.topological_order()) < len(nodes):
        raise _differing_arcs("arcs that turn round after slice 0")
    return replace(model, template=template)


def _with_parents(network: Network, part: Node | Utility, names: Sequence[str], limits: Limits) -> Any:
    if part.parents == (parents := tuple(names)):
        return part
    had, wanted = network.parents_of(part), network.parents_of(replace(part, parents=parents))
    if isinstance(part, Node) and isinstance(part.distribution, Decision):
        if len(wanted) > len(had):
            what = f"a decision, such as {quoted(name_of(part))}, that sees other things after slice 0"
            raise _differing_arcs(what, variable=name_of(part).removesuffix(NOW))
        return replace(part, parents=parents)
    width = 1 if isinstance(part, Utility) else len(part.variable.states)
    check_cell_count(combinations(wanted) * width, f"The full table of {quoted(name_of(part))}", limits)
    if isinstance(part, Utility):
        return replace(part, parents=parents, table=over_parents(part.table, had, wanted))
    return Node(part.variable, parents, CPT(over_parents(network.table_of(part, limits), had, wanted)))


def _differing_arcs(what: str, **extra: Any) -> UnsupportedModel:
    return UnsupportedModel(f"XDSL cannot hold {what}. Export as json, or unrolled with slices=.", **extra)


def in_file_order(model: TemporalNetwork) -> list[Node]:
    """Parents before their children, and decisions in the order in which they are made."""
    network = Network(tuple(model.nodes))
    is_decision = [isinstance(node.distribution, Decision) for node in network.nodes]
    return [network.nodes[position] for position in network.topological_order(is_decision)]
