"""Everything that must hold of a network, whichever format it came in."""

from collections.abc import Sequence

import numpy as np

from beliefd.errors import InvalidModel, Problem, TooLarge
from beliefd.limits import Limits
from beliefd.model.distributions import (
    CPT,
    NO_OUTCOME,
    Decision,
    Deterministic,
    Formula,
    NoisyMax,
    NoisyOr,
    on_state,
)
from beliefd.model.names import MAX_LISTED, first_repeat, listed, quoted
from beliefd.model.network import Network, Node, Utility
from beliefd.model.probabilities import ROUNDING_BELOW_ZERO, Floats, RowChecker, check_cell_count
from beliefd.model.proposition import mentioned
from beliefd.model.proposition_binding import read_proposition
from beliefd.model.variable import (
    Variable,
    VariableIndex,
    assignment_at,
    check_variable_count,
    check_variables,
    combinations,
    invalid_variable,
)

Shape = tuple[int, int]
# The engine makes each of these a chain of small tables, and never the full one.
CHAINED = {Formula, NoisyOr, NoisyMax}
# So that a sum of payoffs, each times its weight, is still a float.
LARGEST_UTILITY = 1e150


def checked_network(
    nodes: Sequence[Node],
    limits: Limits,
    *,
    utilities: Sequence[Utility] = (),
    title: str | None = None,
    description: str | None = None,
    normalize: bool = False,
    structure_only: bool = False,
) -> tuple[Network, list[str]]:
    """The network with its rows rescaled, and warnings.

    Each node's parents are already distinct and exact names, since only a reader can say where a wrong one
    stands. A formula's may be left empty. Rows of zeros, and those with `NO_OUTCOME`, become impossible rows,
    which the caller must confirm with the engine's `check_impossible_rows`.
    """
    given = Network(tuple(nodes))
    check_variables(given.variables, limits)
    if Formula in {type(node.distribution) for node in nodes}:
        given = Network(tuple([with_formula_parents(node, given.index, limits) for node in nodes]))
    check_no_cycle(given)
    if not structure_only:
        _check_all_have_distributions(nodes)
    shapes = _compiled_shapes(given)
    _check_utilities(given, utilities, limits)
    check_cell_count(_cell_count(shapes, utilities), "The network", limits)
    rows = RowChecker(normalize=normalize)
    tables = _checked_tables(given, shapes, rows)
    checked = [tables.get(node) or _checked_gate(node, given.parents_of(node), rows) for node in given.nodes]
    return Network(tuple(checked), title, description, tuple(utilities)), rows.warnings


def row_place(variable: Variable, parents: Sequence[Variable], row: int) -> str:
    """Names a table's row at the start of a message."""
    if not parents:
        return f"The table of {quoted(variable.name)}"
    given = ", ".join(f"{name} = {state}" for name, state in assignment_at(parents, row).items())
    return f"Row {row + 1} of {quoted(variable.name)} ({given})"


def with_formula_parents(node: Node, index: VariableIndex, limits: Limits) -> Node:
    if not isinstance(node.distribution, Formula):
        return node
    try:
        proposition = read_proposition(node.distribution.text, index, limits)
    except TooLarge:
        raise
    except Problem as problem:
        raise invalid_variable(node.variable, f"has a bad formula. {problem.detail}") from None
    named = tuple([index.names[position] for position in mentioned(proposition)])
    if node.parents and (unlisted := sorted(set(named) - set(node.parents))):
        raise invalid_variable(
            node.variable, f"has a formula over {listed(unlisted)}, which its parents do not include."
        )
    return Node(node.variable, node.parents or named, node.distribution)


def check_no_cycle(network: Network) -> None:
    # Files often list parents first, which is far quicker to confirm than an order is to find.
    if _has_parents_first(network.nodes) or len(placed := network.topological_order()) == len(network.nodes):
        return
    # Whatever is left out has a parent that is left out too, so going upwards must come round.
    left_out = set(range(len(network.nodes))).difference(placed)
    steps: dict[int, int] = {}
    position = min(left_out)
    while position not in steps:
        steps[position] = len(steps)
        position = next(parent for parent in network.parent_positions[position] if parent in left_out)
    cycle = [network.index.names[each] for each in (position, *reversed(list(steps)[steps[position] :]))]
    shown = " → ".join(map(quoted, cycle[:MAX_LISTED])) + (" → …" if len(cycle) > MAX_LISTED else "")
    raise InvalidModel(f"The arcs form a cycle: {shown}. Remove one of them.", variable=cycle[0])


def _has_parents_first(nodes: Sequence[Node]) -> bool:
    seen: set[str] = set()
    for node in nodes:
        if not seen.issuperset(node.parents):
            return False
        seen.add(node.variable.name)
    return True


def _check_all_have_distributions(nodes: Sequence[Node]) -> None:
    if bare := [node.variable.name for node in nodes if node.distribution is None]:
        raise InvalidModel(
            f"There is no table for {listed(bare)}. Give each variable its probabilities, or set "
            "structure_only to true if the network is there to be fitted.",
            variable=bare[0],
        )


def _check_utilities(network: Network, utilities: Sequence[Utility], limits: Limits) -> None:
    if not utilities:
        return
    check_variable_count(len(network.nodes) + len(utilities), limits)
    if (repeat := first_repeat([*network.index.names, *(each.name for each in utilities)])) is not None:
        raise InvalidModel(
            f"{quoted(repeat)} names a utility, and something else too. Rename one.", variable=repeat
        )
    for utility in utilities:
        size = combinations(network.parents_of(utility))
        if not utility.name.strip():
            fault = "has no name"
        elif utility.table.shape != (size,):
            fault = f"needs {size:,} numbers, one for each combination of its parents' states, "
            fault += f"but has {utility.table.size:,}"
        elif not (abs(utility.weight) <= LARGEST_UTILITY and np.abs(utility.table).max() <= LARGEST_UTILITY):
            fault = f"holds something that is no number, or is past ±{LARGEST_UTILITY:g}"
        else:
            continue
        raise InvalidModel(f"The utility {quoted(utility.name)} {fault}.", variable=utility.name)


def compiled_cells(network: Network) -> int:
    return _cell_count(_compiled_shapes(network), network.utilities)


def _cell_count(shapes: Sequence[Shape], utilities: Sequence[Utility]) -> int:
    return sum([rows * states for rows, states in shapes]) + sum([each.table.size for each in utilities])


def _compiled_shapes(network: Network) -> list[Shape]:
    """How many rows and columns of numbers each node stands for."""
    sizes, shapes = {variable.name: len(variable.states) for variable in network.variables}, []
    for node in network.nodes:
        rows, states = 1, len(node.variable.states)
        if type(node.distribution) in CHAINED:
            rows = states * sum(map(sizes.__getitem__, node.parents))
        elif type(node.distribution) is not Decision:
            for parent in node.parents:
                rows *= sizes[parent]
        shapes.append((rows, states))
    return shapes


def _checked_tables(network: Network, shapes: Sequence[Shape], rows: RowChecker) -> dict[Node, Node]:
    owners, tables = [], []
    for node, shape in zip(network.nodes, shapes, strict=True):
        if isinstance(node.distribution, CPT):
            table = node.distribution.rows
            owners.append(node)
            tables.append(table if table.shape == shape else _unflattened(node, table, shape))

    def locate(table: int, row: int) -> tuple[str, dict[str, str]]:
        owner = owners[table]
        return row_place(owner.variable, network.parents_of(owner), row), {"variable": owner.variable.name}

    checked = rows.all_checked(tables, locate, allow_blank=True)
    return {
        node: Node(node.variable, node.parents, CPT(table), rows.blank_rows.get(number, ()))
        for number, (node, table) in enumerate(zip(owners, checked, strict=True))
    }


def _unflattened(node: Node, table: Floats, shape: Shape) -> Floats:
    if table.shape != (shape[0] * shape[1],):
        raise invalid_variable(
            node.variable,
            f"needs a table of {shape[0]} × {shape[1]} numbers (a row for each combination of "
            f"parent states, a column for each state), but has {' × '.join(map(str, table.shape))}.",
        )
    return table.reshape(shape)


def _checked_gate(node: Node, parents: Sequence[Variable], rows: RowChecker) -> Node:
    match node.distribution:
        case Deterministic() as gate:
            return _checked_deterministic(node, gate, parents)
        case NoisyOr() as gate:
            return Node(node.variable, node.parents, _checked_noisy_or(node, gate, parents))
        case NoisyMax() as gate:
            return Node(node.variable, node.parents, _checked_noisy_max(node, gate, parents, rows))
        case Formula():
            on_state(node.variable)
    return node


def _checked_deterministic(node: Node, gate: Deterministic, parents: Sequence[Variable]) -> Node:
    outcomes = gate.outcomes
    if outcomes.shape != (combinations(parents),):
        raise invalid_variable(
            node.variable,
            f"needs {combinations(parents)} outcomes, one for each combination of parent states, "
            f"but has {outcomes.size}.",
        )
    if outcomes.min() < NO_OUTCOME or not 0 <= outcomes.max() < len(node.variable.states):
        raise invalid_variable(node.variable, "has an outcome that is not one of its states.")
    impossible = tuple(np.flatnonzero(outcomes == NO_OUTCOME).tolist())
    return Node(node.variable, node.parents, Deterministic(outcomes.clip(0).astype(np.int64)), impossible)


def _checked_noisy_or(node: Node, gate: NoisyOr, parents: Sequence[Variable]) -> NoisyOr:
    for variable in (node.variable, *parents):
        on_state(variable)
    if len(gate.strengths) != len(parents):
        raise invalid_variable(node.variable, f"has {len(parents)} parents but {len(gate.strengths)} causes.")
    for source, probability in zip(("leak", *node.parents), (gate.leak, *gate.strengths), strict=True):
        if not -ROUNDING_BELOW_ZERO <= probability <= 1 + ROUNDING_BELOW_ZERO:
            raise invalid_variable(
                node.variable, f"gives {quoted(source)} the strength {probability}; it must be from 0 to 1."
            )
    leak, *strengths = [min(max(0.0, probability), 1.0) for probability in (gate.leak, *gate.strengths)]
    return NoisyOr(leak, tuple(strengths))


def _checked_noisy_max(node: Node, gate: NoisyMax, parents: Sequence[Variable], rows: RowChecker) -> NoisyMax:
    name, states = node.variable.name, len(node.variable.states)
    if gate.absent not in (0, states - 1):
        raise invalid_variable(
            node.variable, "must list its states in order of strength, with the absent one first or last."
        )
    shapes = [(len(parent.states), states) for parent in parents]
    if gate.leak.shape != (states,) or [effect.shape for effect in gate.effects] != shapes:
        raise invalid_variable(
            node.variable, f"needs {states} numbers for the leak, and as many for each state of each parent."
        )

    def checked_effect(parent: Variable, effect: np.ndarray) -> np.ndarray:
        def place(row: int) -> str:
            return f"The effect of {parent.name} = {parent.states[row]} on {quoted(name)}"

        return rows.checked(effect, place, variable=name)

    leak = rows.checked(gate.leak[None], lambda _: f"The leak of {quoted(name)}", variable=name)[0]
    return NoisyMax(leak, tuple(map(checked_effect, parents, gate.effects)), gate.absent)


def unchecked(node: Node, variable: Variable) -> Node:
    """As a reader gives it, with its impossible rows blank again."""
    distribution, blank = node.distribution, list(node.impossible_rows)
    if blank and isinstance(distribution, CPT):
        distribution = CPT(distribution.rows.copy())
        distribution.rows[blank] = 0
    elif blank and isinstance(distribution, Deterministic):
        distribution = Deterministic(distribution.outcomes.copy())
        distribution.outcomes[blank] = NO_OUTCOME
    return Node(variable, node.parents, distribution, states_from_data=node.states_from_data)
