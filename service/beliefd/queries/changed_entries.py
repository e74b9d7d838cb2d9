"""The numbers that differ between two versions, matched by the names of variables and states."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from beliefd.engine.compile import CompiledModel
from beliefd.errors import TooLarge
from beliefd.limits import Limits
from beliefd.model.classifier_attributes import BinnedAttribute, NumericAttribute
from beliefd.model.distributions import Decision, Formula, NoisyMax, NoisyOr, as_noisy_max
from beliefd.model.joint import JointTable
from beliefd.model.network import Network, Node
from beliefd.model.probabilities import Floats
from beliefd.model.variable import Variable, assignment_at, combinations
from beliefd.queries.answers import Answer, gate_entry, gate_rows, table_entry
from beliefd.queries.conditions import class_position

# Rescaling a row moves its last digits.
ROUNDING = 1e-14
# A gate or formula is written out for comparison only up to this many rows.
MAX_ROWS_EXPANDED = 1 << 16


class Aligned(NamedTuple):
    """The same entries in both versions. `before` is None where they cannot be matched up."""

    variable: str | None
    before: Floats | None = None
    after: Floats = np.empty(0)
    name: Callable[[int], Answer] = lambda _: {}


def changed_entries(before: CompiledModel, after: CompiledModel, top: int, limits: Limits) -> Answer:
    """`tables` names each variable whose distribution changed; `entries` has the largest changes."""
    tables: dict[str | None, None] = {}
    largest, count = [], 0
    for aligned in _aligned(before, after, limits):
        if aligned.before is None:
            tables[aligned.variable] = None
            continue
        gaps = np.abs(aligned.after - aligned.before)
        changed = (gaps > ROUNDING).nonzero()[0]
        if not len(changed):
            continue
        tables[aligned.variable] = None
        count += len(changed)
        places = changed[(-gaps[changed]).argsort(kind="stable")[:top]]
        for place, old, new in zip(
            places.tolist(), aligned.before[places].tolist(), aligned.after[places].tolist(), strict=True
        ):
            largest.append((abs(new - old), aligned.name, place, old, new))
    largest.sort(key=lambda entry: -entry[0])
    return {
        "tables": [name for name in tables if name is not None],
        "entries": [name(at) | {"before": old, "after": new} for _, name, at, old, new in largest[:top]],
        "entries_changed": count,
    }


def _aligned(before: CompiledModel, after: CompiledModel, limits: Limits) -> Iterator[Aligned]:
    if before.joint and after.joint and _are_alike(before.variables, after.variables):
        yield _of_joint_tables(before.joint, after.joint)
    if (old_network := before.network) and (network := after.network):
        for node in network.nodes:
            if (position := old_network.index.exact.get(node.variable.name)) is not None:
                yield _of_nodes(old_network, old_network.nodes[position], network, node, limits)
        yield from _of_utilities(old_network, network)
    for name in after.measurements:
        if name in before.measurements and _tallies(before, name) != _tallies(after, name):
            yield Aligned(name)


def _tallies(compiled: CompiledModel, name: str) -> dict[str, object]:
    """All that training learned of a numeric or text attribute, by class."""
    attribute, classes = compiled.measurements[name], compiled.variables[class_position(compiled)].states
    if isinstance(attribute, BinnedAttribute):
        rows = [(attribute.cuts, row.astype(float).tobytes()) for row in attribute.counts]
        return dict(zip(classes, rows, strict=True))
    if isinstance(attribute, NumericAttribute):
        return dict(zip(classes, attribute.moments, strict=True))
    if attribute.tuned is not None:
        return {
            each: (attribute.words, row.tolist())
            for each, row in zip(classes, attribute.tuned.round(12), strict=True)
        }
    return {
        each: (attribute.words, words.tobytes(), amounts.astype(float).tobytes())
        for each, (words, amounts) in zip(classes, attribute.counts.by_class(), strict=True)
    }


def _are_in_step(old: Sequence[Variable], new: Sequence[Variable]) -> bool:
    return [(each.name, each.states) for each in old] == [(each.name, each.states) for each in new]


def _are_alike(old: Sequence[Variable], new: Sequence[Variable]) -> bool:
    """The same variables with the same states, in any order."""
    return {each.name: set(each.states) for each in old} == {each.name: set(each.states) for each in new}


def _old_positions(old: Variable, new: Variable) -> np.ndarray:
    return np.array([old.state_index.exact[state] for state in new.states])


def _in_new_order(cells: Floats, old: Sequence[Variable], new: Sequence[Variable]) -> Floats:
    """A flat table over the old variables, rearranged as one over the new."""
    if _are_in_step(old, new):
        return cells.ravel()
    strides, stride = {}, 1
    for variable in reversed(old):
        strides[variable.name], stride = (variable, stride), stride * len(variable.states)
    places = np.zeros(1, np.int64)
    for variable in new:
        earlier, stride = strides[variable.name]
        places = np.add.outer(places, stride * _old_positions(earlier, variable)).ravel()
    return cells.ravel()[places]


def _of_nodes(old_network: Network, old: Node, network: Network, new: Node, limits: Limits) -> Aligned:
    variable, parents = new.variable, network.parents_of(new)
    old_scope, scope = [*old_network.parents_of(old), old.variable], [*parents, variable]
    unmatched, unchanged = Aligned(variable.name), Aligned(variable.name, np.empty(0))
    if not _are_alike(old_scope, scope) or (old.distribution is None) != (new.distribution is None):
        return unmatched
    match old.distribution, new.distribution:
        case (None, None) | (Decision(), Decision()):
            return unchanged
        case (Decision(), _) | (_, Decision()):
            return unmatched
        case Formula(old_text), Formula(text) if old_text == text:
            return unchanged
        case (NoisyOr() | NoisyMax()) as old_gate, (NoisyOr() | NoisyMax()) as gate:
            old_gate = as_noisy_max(old_gate, old.variable, old_scope[:-1])
            gate = as_noisy_max(gate, variable, parents)
            if _weakest_first(old.variable, old_gate) == _weakest_first(variable, gate):
                return _of_gates(old_scope, old_gate, scope, gate)
    is_compact = any(isinstance(node.distribution, Formula | NoisyOr | NoisyMax) for node in (old, new))
    if is_compact and combinations(parents) > MAX_ROWS_EXPANDED:
        return unmatched
    try:
        old_rows, rows = old_network.table_of(old, limits), network.table_of(new, limits)
    except TooLarge:
        return unmatched

    name = partial(table_entry, variable, parents)
    return Aligned(variable.name, _in_new_order(old_rows, old_scope, scope), rows.ravel(), name)


def _of_utilities(old: Network, new: Network) -> Iterator[Aligned]:
    """Payoffs are compared with their weights multiplied in."""
    earlier = {utility.name: utility for utility in old.utilities}
    for utility in new.utilities:
        before, parents = earlier.pop(utility.name, None), new.parents_of(utility)
        if before is None or not _are_alike(old.parents_of(before), parents):
            yield Aligned(utility.name)
            continue
        payoffs = _in_new_order(before.weight * before.table, old.parents_of(before), parents)
        yield Aligned(
            utility.name, payoffs, utility.weight * utility.table, partial(_payoff, utility.name, parents)
        )
    yield from map(Aligned, earlier)


def _payoff(name: str, parents: list[Variable], place: int) -> Answer:
    return {"variable": name, "given": assignment_at(parents, place)}


def _weakest_first(variable: Variable, gate: NoisyMax) -> tuple[str, ...]:
    return variable.states[::-1] if gate.absent else variable.states


def _of_gates(old_scope: list[Variable], old: NoisyMax, scope: list[Variable], new: NoisyMax) -> Aligned:
    """By their own parameters: the leak, then each parent's effects."""
    (*old_parents, old_variable), (*parents, variable) = old_scope, scope
    old_effects = {
        parent.name: (parent, effect) for parent, effect in zip(old_parents, old.effects, strict=True)
    }
    before = [_in_new_order(old.leak, [old_variable], [variable])]
    for parent in parents:
        old_parent, effect = old_effects[parent.name]
        before.append(_in_new_order(effect, [old_parent, old_variable], [parent, variable]))
    name = partial(gate_entry, variable, gate_rows(parents))
    return Aligned(
        variable.name, np.concatenate(before), np.concatenate([new.leak, *new.effects], axis=None), name
    )


def _of_joint_tables(old: JointTable, new: JointTable) -> Aligned:
    """Over the cells that either version holds, so two sparse tables stay sparse."""
    columns = []
    for position, variable in enumerate(new.variables):
        earlier = old.index.exact[variable.name]
        old_states = _old_positions(variable, old.variables[earlier])[old.states_of(earlier)]
        columns.append(np.concatenate([old_states, new.states_of(position)]).astype(np.int32))
    both = JointTable(new.variables, np.empty(0), np.stack(columns, axis=1))
    cells, members = both.group_rows(np.arange(len(columns[0])), range(len(columns)))
    before, after = np.zeros((2, len(members)))
    before[cells[: len(old.probabilities)]] = old.probabilities
    after[cells[len(old.probabilities) :]] = new.probabilities
    return Aligned(None, before, after, lambda place: {"assignment": both.assignment(members[place])})
