"""The variables and utilities in a network's JSON document, each with its table, formula or gate."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, assert_never, get_args

import numpy as np

from beliefd.errors import InvalidModel, InvalidRequest
from beliefd.formats.documents import reading, rows
from beliefd.formats.documents.reading import Members, variables_named
from beliefd.formats.documents.writing import variable_members, without_nulls
from beliefd.formats.reading import CellCount
from beliefd.limits import Limits
from beliefd.model.distributions import (
    CPT,
    NO_OUTCOME,
    Decision,
    Deterministic,
    Distribution,
    Formula,
    NoisyMax,
    NoisyOr,
)
from beliefd.model.names import listed, quoted
from beliefd.model.network import Network, Node, Utility
from beliefd.model.probabilities import Floats
from beliefd.model.variable import Variable, VariableIndex

DistributionField = Literal["table", "rows", "outcomes", "formula", "noisy_or", "noisy_max", "decision"]
DISTRIBUTION_FIELDS: tuple[DistributionField, ...] = get_args(DistributionField)


def read_parts(
    document: Members, variables: Sequence[Variable], limits: Limits, normalize: bool
) -> tuple[list[Node], list[Utility]]:
    index = VariableIndex(variables, utilities=[each["name"] for each in document.get("utilities") or ()])
    cells = CellCount(limits)
    nodes = [
        read_node(variable, members, index, cells, normalize)
        for variable, members in zip(variables, document["variables"], strict=True)
    ]
    return nodes, [read_utility(members, index) for members in document.get("utilities") or ()]


def read_node(
    variable: Variable, members: Members, index: VariableIndex, cells: CellCount, normalize: bool
) -> Node:
    place = f"Variable {quoted(variable.name)}"
    parents = variables_named(members.get("parents") or [], index, f"{place}: 'parents'")
    distribution: Distribution | None
    match field := reading.one_of(members, DISTRIBUTION_FIELDS, place):
        case "table":
            distribution = CPT(_table(members[field], variable, parents))
        case "rows":
            by_number = rows.read_probabilities(members[field], variable, parents, normalize)
            distribution = CPT(rows.whole_table(by_number, variable.name, parents))
        case "outcomes":
            distribution = _deterministic(members[field], variable, f"{place}: 'outcomes'")
        case "formula":
            distribution = Formula(members[field])
        case "noisy_or":
            parents, distribution = _noisy_or(members[field], variable, parents, index)
        case "noisy_max":
            parents, distribution = _noisy_max(members[field], variable, parents, index, cells)
        case "decision":
            distribution = Decision()
        case None:
            distribution = None
        case _:
            assert_never(field)
    return Node(variable, tuple([parent.name for parent in parents]), distribution)


def marked_if_open(node: Node, members: Members) -> Node:
    """A variable with neither states nor numbers takes its states from the rows that it is fitted to."""
    is_open = (
        node.distribution is None and members.get("states") is None and not node.variable.declares_numbers
    )
    return replace(node, states_from_data=True) if is_open else node


def read_utility(members: Members, index: VariableIndex) -> Utility:
    name = members["name"]
    place = f"Utility {quoted(name)}"
    parents = variables_named(members.get("parents") or [], index, f"{place}: 'parents'")
    match reading.one_of(members, ("table", "rows"), place):
        case "table":
            table = reading.numbers(members["table"], f"{place}: 'table'")
            reading.check_nesting(table, parents, f"{place}: 'table'")
        case "rows":
            table = rows.whole_table(rows.read_payoffs(members["rows"], name, parents), name, parents)
        case _:
            raise InvalidRequest(f"{place} needs the field 'table', or 'rows'.")
    payoffs = {"parents": tuple(parent.name for parent in parents), "table": table.ravel()}
    return Utility(**without_nulls(**members | payoffs | dict.fromkeys(("rows", "time", "transition"))))


def _table(table: list[Any], variable: Variable, parents: Sequence[Variable]) -> Floats:
    place = f"The table of {quoted(variable.name)}"
    numbers = reading.numbers(table, place)
    if numbers.ndim <= 2:
        return numbers
    reading.check_nesting(numbers, [*parents, variable], place)
    return numbers.ravel()


def _deterministic(outcomes: list[Any], variable: Variable, place: str) -> Deterministic:
    states = [NO_OUTCOME if state is None else reading.state_of(variable, state, place) for state in outcomes]
    return Deterministic(np.array(states, dtype=np.int64))


def _noisy_or(
    gate: Members, variable: Variable, parents: list[Variable], index: VariableIndex
) -> tuple[list[Variable], NoisyOr]:
    place = f"The noisy_or of {quoted(variable.name)}"
    causes = _causes(gate, parents, index, place)
    strengths = tuple(strength for _, strength in causes)
    return [cause for cause, _ in causes], NoisyOr(gate.get("leak", 0.0), strengths)


def _noisy_max(
    gate: Members, variable: Variable, parents: list[Variable], index: VariableIndex, cells: CellCount
) -> tuple[list[Variable], NoisyMax]:
    place = f"The noisy_max of {quoted(variable.name)}"
    absent = reading.state_of(variable, gate["absent"], f"{place}: 'absent'")
    causes = _causes(gate, parents, index, place)
    cells.add(len(variable.states) * sum(len(cause.states) for cause, _ in causes))

    def draw(chances: Any, place: str) -> list[float]:
        given = reading.numbers_by_state(chances, variable, place)
        others = {state: 0.0 for state in range(len(variable.states)) if state != absent}
        return reading.with_remainder(others | given, len(variable.states))

    def effect(cause: Variable, by_state: Members) -> Floats:
        here = f"{place}, cause {quoted(cause.name)}"
        draws = np.zeros((len(cause.states), len(variable.states)))
        draws[:, absent] = 1
        for state, chances in reading.by_state(by_state, cause, here).items():
            draws[state] = draw(chances, f"{here} = {quoted(cause.states[state])}")
        return draws

    leak = np.array(draw(gate.get("leak", {}), f"{place}: 'leak'"))
    effects = tuple(effect(cause, by_state) for cause, by_state in causes)
    return [cause for cause, _ in causes], NoisyMax(leak, effects, absent)


def _causes(
    gate: Members, parents: Sequence[Variable], index: VariableIndex, place: str
) -> list[tuple[Variable, Any]]:
    """Each cause with what is said of it, in the order of `parents` if those are listed."""
    said = gate.get("causes", {})
    causes = list(zip(variables_named(list(said), index, place), said.values(), strict=True))
    if not parents:
        return causes
    by_name = {cause.name: (cause, value) for cause, value in causes}
    if differing := sorted(by_name.keys() ^ {parent.name for parent in parents}):
        raise InvalidModel(
            f"{place} must have the same causes as parents, but {listed(differing)} is not both."
        )
    return [by_name[parent.name] for parent in parents]


def members_of(network: Network, labelled: bool) -> Members:
    """With `labelled`, each table is written as `rows`."""
    members = without_nulls(
        kind=network.kind,
        title=network.title,
        description=network.description,
        structure_only=network.structure_only or None,
    )
    members["variables"] = [_node_members(network, node, labelled) for node in network.nodes]
    if network.utilities:
        members["utilities"] = [_utility_members(network, each, labelled) for each in network.utilities]
    return members


def _utility_members(network: Network, utility: Utility, labelled: bool) -> Members:
    if labelled:
        return utility.describe() | {"rows": rows.write_payoffs(utility.table, network.parents_of(utility))}
    return utility.describe() | {"table": utility.table}


def _node_members(network: Network, node: Node, labelled: bool) -> Members:
    members = variable_members(node.variable)
    if node.states_from_data:
        del members["states"]
    if node.parents:
        members["parents"] = node.parents
    return members | distribution_members(network, node, labelled)


def distribution_members(network: Network, node: Node, labelled: bool = False) -> Members:
    match node.distribution:
        case CPT(table):
            if node.impossible_rows:
                table = table.copy()
                table[list(node.impossible_rows)] = 0
            if labelled:
                return {"rows": rows.write_probabilities(table, node.variable, network.parents_of(node))}
            return {"table": table if node.parents else table[0]}
        case Deterministic(outcomes):
            states: list[str | None] = [node.variable.states[state] for state in outcomes.tolist()]
            for row in node.impossible_rows:
                states[row] = None
            return {"outcomes": states}
        case Formula(text):
            return {"formula": text}
        case NoisyOr(leak, strengths):
            return {"noisy_or": {"leak": leak, "causes": dict(zip(node.parents, strengths, strict=True))}}
        case NoisyMax() as gate:
            return {"noisy_max": _noisy_max_members(gate, node.variable, network.parents_of(node))}
        case Decision():
            return {"decision": True}
        case None:
            return {}
        case _:
            assert_never(node.distribution)


def _noisy_max_members(gate: NoisyMax, variable: Variable, parents: Sequence[Variable]) -> Members:
    no_effect = {variable.states[gate.absent]: 1.0}

    def draw(row: Floats) -> dict[str, float]:
        """The absent state is written too, as a remainder could differ in its last digit."""
        chances = enumerate(row.tolist())
        return {variable.states[state]: chance for state, chance in chances if chance or state == gate.absent}

    def effect(parent: Variable, table: Floats) -> Members:
        draws = zip(parent.states, map(draw, table), strict=True)
        return {state: chances for state, chances in draws if chances != no_effect}

    return {
        "absent": variable.states[gate.absent],
        "leak": draw(gate.leak),
        "causes": {
            parent.name: effect(parent, table) for parent, table in zip(parents, gate.effects, strict=True)
        },
    }
