"""Networks: every node's numbers end to end in one array, in the order of the nodes, then the utilities'."""

import math
from typing import assert_never

import numpy as np

from beliefd.model.distributions import CPT, Decision, Deterministic, Distribution, Formula, NoisyMax, NoisyOr
from beliefd.model.network import Network, Node, Utility
from beliefd.model.temporal import TemporalNetwork
from beliefd.model.variable import Variable, combinations
from beliefd.store.codecs.variable import Arrays, Structure, decode_variable, encode_variable


def encode(network: Network | TemporalNetwork) -> tuple[Structure, Arrays]:
    if isinstance(network, TemporalNetwork):
        template, arrays = encode(network.template)
        return template | {"times": network.times, "slices": network.slices}, arrays
    numbers: list[np.ndarray] = [np.empty(0, np.float64)]
    outcomes: list[np.ndarray] = [np.empty(0, np.int64)]
    nodes = []
    for node, parents in zip(network.nodes, network.parent_positions, strict=True):
        stored = {**encode_variable(node.variable), "parents": parents}
        match node.distribution:
            case CPT(rows):
                stored["type"] = "table"
                numbers.append(rows.ravel())
            case Deterministic(chosen):
                stored["type"] = "deterministic"
                outcomes.append(chosen)
            case Formula(text):
                stored.update(type="formula", text=text)
            case NoisyOr(leak, strengths):
                stored["type"] = "noisy_or"
                numbers.append(np.array([leak, *strengths], np.float64))
            case NoisyMax(leak, effects, absent):
                stored.update(type="noisy_max", absent=int(absent))
                numbers += [leak, *(effect.ravel() for effect in effects)]
            case Decision():
                stored["type"] = "decision"
            case None:
                pass
            case _:
                assert_never(node.distribution)
        if node.impossible_rows:
            stored["impossible_rows"] = node.impossible_rows
        if node.states_from_data:
            stored["states_from_data"] = True
        nodes.append(stored)
    structure: Structure = {"title": network.title, "description": network.description, "nodes": nodes}
    if network.utilities:
        structure["utilities"] = [_encode_utility(utility, network) for utility in network.utilities]
        numbers += [utility.table + 0.0 for utility in network.utilities]
    return structure, {"numbers": np.concatenate(numbers), "outcomes": np.concatenate(outcomes)}


def decode(structure: Structure, arrays: Arrays) -> Network | TemporalNetwork:
    variables = [decode_variable(stored) for stored in structure["nodes"]]
    numbers, outcomes = _Tape(arrays["numbers"]), _Tape(arrays["outcomes"])
    nodes = []
    for variable, stored in zip(variables, structure["nodes"], strict=True):
        parents = [variables[position] for position in stored["parents"]]
        states, sizes = len(variable.states), [len(parent.states) for parent in parents]
        distribution: Distribution | None = None
        match stored.get("type"):
            case "table":
                distribution = CPT(numbers.take(math.prod(sizes), states))
            case "deterministic":
                distribution = Deterministic(outcomes.take(math.prod(sizes)))
            case "decision":
                distribution = Decision()
            case "formula":
                distribution = Formula(stored["text"])
            case "noisy_or":
                leak, *strengths = numbers.take(1 + len(parents)).tolist()
                distribution = NoisyOr(leak, tuple(strengths))
            case "noisy_max":
                leak = numbers.take(states)
                effects = tuple(numbers.take(size, states) for size in sizes)
                distribution = NoisyMax(leak, effects, stored["absent"])
        impossible_rows = tuple(stored.get("impossible_rows", ()))
        names = tuple(parent.name for parent in parents)
        nodes.append(Node(variable, names, distribution, impossible_rows, "states_from_data" in stored))
    utilities = tuple(
        _decode_utility(stored, variables, numbers) for stored in structure.get("utilities", ())
    )
    network = Network(tuple(nodes), structure["title"], structure["description"], utilities)
    return (
        TemporalNetwork(network, structure["times"], structure["slices"])
        if "slices" in structure
        else network
    )


def _encode_utility(utility: Utility, network: Network) -> Structure:
    return {
        "name": utility.name,
        "parents": [network.index.exact[parent] for parent in utility.parents],
        "weight": utility.weight + 0.0,
        "title": utility.title,
        "description": utility.description,
        "position": utility.position and [coordinate + 0.0 for coordinate in utility.position],
    }


def _decode_utility(stored: Structure, variables: list[Variable], numbers: "_Tape") -> Utility:
    parents, position = [variables[parent] for parent in stored["parents"]], stored["position"]
    return Utility(
        stored["name"],
        tuple(parent.name for parent in parents),
        numbers.take(combinations(parents)),
        stored["weight"],
        stored["title"],
        stored["description"],
        position and tuple(position),
    )


class _Tape:
    """Hands out an array's numbers in order, without copying them."""

    def __init__(self, array: np.ndarray) -> None:
        self._array = array
        self._position = 0

    def take(self, *shape: int) -> np.ndarray:
        start = self._position
        self._position += math.prod(shape)
        return self._array[start : self._position].reshape(shape)
