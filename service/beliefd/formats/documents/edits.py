"""An edit to a network: a part of a document, which replaces just what it mentions.

What an edit gives is read as in an upload, and the whole network is then checked as one is.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from difflib import SequenceMatcher
from string import digits
from typing import Any, NamedTuple

import numpy as np

from beliefd.budget import Budget, BytesPer
from beliefd.errors import InvalidModel, InvalidRequest, TooLarge, UnknownVariable
from beliefd.formats.checking import checked
from beliefd.formats.documents import reading, rows
from beliefd.formats.documents.nodes import (
    DISTRIBUTION_FIELDS,
    distribution_members,
    marked_if_open,
    read_node,
    read_utility,
)
from beliefd.formats.documents.reading import Members
from beliefd.formats.documents.writing import variable_members, without_nulls
from beliefd.formats.reading import CellCount
from beliefd.model.distributions import CPT, NO_OUTCOME, Decision, Deterministic, NoisyMax
from beliefd.model.names import NameIndex, folded, listed, quoted
from beliefd.model.network import Network, Node, Utility
from beliefd.model.network_checks import unchecked
from beliefd.model.probabilities import FLOAT_NOISE, Floats
from beliefd.model.temporal import TemporalNetwork
from beliefd.model.variable import Variable, VariableIndex, check_variables, combinations, invalid_variable

# These hold numbers by the positions of states and parents. The rest go by names, and outlive a change.
POSITIONAL = (CPT, Deterministic, NoisyMax)
# Fields that only someone who means to add an entry has much cause to give.
DECLARING = ("name", "states", "parents")
# Two letters swapped in a name of four.
TYPO_SIMILARITY = 0.75

# By exact name, what an edit says of each variable or utility. None removes it.
Entries = dict[str, Members | None]


class Edited(NamedTuple):
    network: Network | TemporalNetwork
    warnings: list[str]
    added: list[str]
    removed: list[str]


class Editor:
    """`edit` is what `NetworkEdit` loads, less anything about time."""

    def __init__(self, base: Network, edit: Members, budget: Budget) -> None:
        self.base, self.edit, self.budget = base, edit, budget
        self.normalize = bool(edit.get("normalize"))
        stated = edit.get("structure_only")
        self.structure_only = base.structure_only if stated is None else stated
        self.cells = CellCount(budget.limits)
        self.warnings: list[str] = []
        self.old_nodes = {node.variable.name: node for node in base.nodes}
        self.old_utilities = {utility.name: utility for utility in base.utilities}
        self.nodes = self._entries("variables", list(self.old_nodes), list(self.old_utilities))
        self.utilities = self._entries("utilities", list(self.old_utilities), list(self.old_nodes))
        variables = [self._variable(name) for name in _remaining(self.old_nodes, self.nodes)]
        check_variables(variables, budget.limits)
        self.utility_names = _remaining(self.old_utilities, self.utilities)
        self.index = VariableIndex(variables, utilities=self.utility_names)

    def edited(self) -> Edited:
        nodes, utilities = self.parts()
        with self.reserve_for(nodes):
            return self.reported(*checked(nodes, self.budget.limits, utilities=utilities, **self.settings))

    def parts(self) -> tuple[list[Node], list[Utility]]:
        """As a reader gives them, yet to be checked."""
        self._check_dependents()
        return list(map(self._node, self.index.variables)), list(map(self._utility, self.utility_names))

    @property
    def settings(self) -> Members:
        about = {name: self.edit.get(name, getattr(self.base, name)) for name in ("title", "description")}
        return about | {"normalize": self.normalize, "structure_only": self.structure_only}

    def reserve_for(self, parts: Sequence[Node | Utility]) -> AbstractContextManager[None]:
        tables = [part.distribution for part in parts if isinstance(part, Node)]
        cells = sum([table.rows.size for table in tables if isinstance(table, CPT)])
        return self.budget.reserve(min(BytesPer.EDITED_CELL * cells, self.budget.bytes_left))

    def reported(self, network: Network, warnings: list[str]) -> Edited:
        self._warn_of_lost_arcs(network)
        added = [name for name in self.nodes if name not in self.old_nodes]
        added += [name for name in self.utilities if name not in self.old_utilities]
        removed = [name for name, entry in (*self.nodes.items(), *self.utilities.items()) if entry is None]
        return Edited(network, self.warnings + warnings, added, removed)

    def _entries(self, field: str, names: list[str], others: list[str]) -> Entries:
        """`others` are the names that belong under the other field."""
        given: Entries = self.edit.get(field) or {}
        index, entries = NameIndex(names), Entries()
        for key, entry in given.items():
            position = index.find(key)
            name = key if position is None else names[position]
            if name in entries:
                raise InvalidRequest(f"{quoted(name)} is given twice in {field!r}. Keep one.", variable=name)
            if entry and entry.get("name", key) not in (key, name):
                raise InvalidRequest(
                    f"{quoted(key)} is given the name {quoted(entry['name'])}, but an edit cannot rename. "
                    "Remove it and add the other, or export the network and upload it with the new name.",
                    variable=name,
                )
            entries[name] = entry
        # A name that the edit also mentions is not one that it misspells.
        unmentioned = NameIndex([name for name in names if name not in entries])
        for name, entry in entries.items():
            if name not in index.exact and not (entry and "name" in entry and self._is_whole(entry, field)):
                self._check_new(name, entry, field, unmentioned, name in others)
        return entries

    def _is_whole(self, entry: Members, field: str) -> bool:
        """Whether it could stand in a document."""
        if entry.get("rows") is not None:
            return bool(entry.get("parents") or (entry["rows"] and not entry["rows"][0].get("given")))
        if any(entry.get(name) for name in DISTRIBUTION_FIELDS):
            return True
        # Without its numbers it is refused later, unless the network is yet to be fitted.
        return any(name in entry for name in DECLARING) and field == "variables" and self.structure_only

    def _check_new(
        self, name: str, entry: Members | None, field: str, existing: NameIndex, is_misplaced: bool
    ) -> None:
        """A name that the network lacks is either a new one or a slip."""
        noun, other = ("variable", "utilities") if field == "variables" else ("utility", "variables")
        near = existing.near(name)
        alike = [each for each in near if _could_be_typo(name, each)]
        if entry is None:
            way_on = ""
        elif not self._is_whole(entry, field):
            way_on = " To add it, give its parents and its whole table."
        elif not alike:
            return
        elif not any(declaring in entry for declaring in DECLARING):
            way_on = " To add it all the same, give it a 'name' too."
        else:
            self.warnings.append(f"{quoted(name)} was added as a new {noun}, beside {listed(alike)}.")
            return
        hint = f" Did you mean {listed(near)}?" if near else ""
        if is_misplaced:
            hint, way_on = f" It belongs under {other!r}.", ""
        raise UnknownVariable(f"The model has no {noun} {quoted(name)}.{hint}{way_on}", near_matches=near)

    def _variable(self, name: str) -> Variable:
        old = self.old_nodes.get(name)
        if old and name not in self.nodes:
            return old.variable
        entry = self.nodes[name] or {}
        variable = reading.variable_of(
            (variable_members(old.variable) if old else {}) | entry | {"name": name}
        )
        if old and old.variable.declares_numbers and not entry.keys() & {"intervals", "values"}:
            places = old.variable.state_index.exact
            if any(places.get(state, place) != place for place, state in enumerate(variable.states)):
                raise invalid_variable(
                    variable, "has states that move, so give its intervals or values again, or null."
                )
        return variable

    def _parent_names(self, old: Node | Utility | None, entry: Members) -> Sequence[str]:
        """As a document would list them. A new formula or gate implies its own, so for it there are none."""
        if "parents" in entry or old is None:
            return entry.get("parents") or ()
        if isinstance(old, Node) and (text := entry.get("formula")) is not None:
            return old.parents if getattr(old.distribution, "text", None) == text else ()
        if "causes" in (gate := entry.get("noisy_or") or entry.get("noisy_max") or {}):
            causes = set(map(self.base.index.find, gate["causes"]))
            return old.parents if causes == set(map(self.base.index.find, old.parents)) else ()
        return old.parents

    def _parents(self, name: str, old: Node | Utility | None, entry: Members) -> list[Variable]:
        place = f"{'Variable' if name in self.index.exact else 'Utility'} {quoted(name)}: 'parents'"
        return reading.variables_named(list(self._parent_names(old, entry)), self.index, place)

    def _check_dependents(self) -> None:
        """Nothing may lose a parent unasked, or keep numbers that were for other states or parents."""
        staying: list[tuple[str, Node | Utility, Members]] = [
            (name, old, entry)
            for olds, entries in ((self.old_nodes, self.nodes), (self.old_utilities, self.utilities))
            for name, old in olds.items()
            if (entry := entries.get(name, {})) is not None
        ]
        orphans: dict[str, list[str]] = {}
        for name, old, entry in staying:
            for parent in self._parent_names(old, entry):
                if self.nodes.get(parent, {}) is None:
                    orphans.setdefault(parent, []).append(name)
        for parent, children in orphans.items():
            raise InvalidModel(
                f"{quoted(parent)} cannot be removed while it is a parent of {listed(children)}. In the same "
                "edit, remove each of those, or give it other parents and a new table.",
                variable=parent,
                dependents=children,
            )
        stale: dict[tuple[str, str], list[str]] = {}
        for name, old, entry in staying:
            if (change := self._change_under(name, old, entry)) and self._needs_old_numbers(name, old, entry):
                stale.setdefault(change, []).append(name)
        for (changed, what), dependents in stale.items():
            raise InvalidModel(
                f"The {what} of {quoted(changed)} change, so the old numbers of {listed(dependents)} no "
                "longer fit. In the same edit, give each a whole new table, or all of its rows.",
                variable=changed,
                dependents=dependents,
            )

    def _change_under(self, name: str, old: Node | Utility, entry: Members) -> tuple[str, str] | None:
        """Whose states or parents, of those that lay out its table, are not what they were."""
        parents = old.parents
        if "parents" in entry:
            parents = tuple([parent.name for parent in self._parents(name, old, entry)])
        for each in (name, *parents) if isinstance(old, Node) else parents:
            before = self.old_nodes.get(each)
            if before and before.variable.states != self.index.variables[self.index.exact[each]].states:
                return each, "states"
        return None if parents == old.parents else (name, "parents")

    def _needs_old_numbers(self, name: str, old: Node | Utility, entry: Members) -> bool:
        if entry.get("rows") is not None:
            return len(entry["rows"]) < combinations(self._parents(name, old, entry))
        if isinstance(old, Utility):
            return "table" not in entry
        return isinstance(old.distribution, POSITIONAL) and self._keeps_distribution(old, entry)

    def _keeps_distribution(self, old: Node, entry: Members) -> bool:
        if reading.one_of(entry, DISTRIBUTION_FIELDS, f"Variable {quoted(old.variable.name)}"):
            return False
        return not entry.keys() & distribution_members(self.base, old).keys()

    def _node(self, variable: Variable) -> Node:
        name = variable.name
        old, entry = self.old_nodes.get(name), self.nodes.get(name) or {}
        if old and not entry:
            return unchecked(old, variable)
        members = entry | {"parents": self._parent_names(old, entry)}
        if old and self._keeps_distribution(old, entry):
            if isinstance(old.distribution, POSITIONAL):
                return unchecked(old, variable)
            members |= distribution_members(self.base, old)
        elif old and entry.get("rows") is not None and self._has_rows_to_keep(old, entry):
            return self._with_rows(old, variable, entry["rows"])
        node = read_node(variable, members, self.index, self.cells, self.normalize)
        keeps_states = old and not old.states_from_data and "states" not in entry
        return node if keeps_states else marked_if_open(node, entry)

    def _has_rows_to_keep(self, old: Node, entry: Members) -> bool:
        has_rows = not isinstance(old.distribution, Decision | None)
        return has_rows and not self._change_under(old.variable.name, old, entry)

    def _with_rows(self, old: Node, variable: Variable, given: list[Members]) -> Node:
        parents = self._parents(variable.name, old, {})
        new = rows.read_probabilities(given, variable, parents, self.normalize)
        kept = unchecked(old, variable)
        if not new:
            return kept
        numbers, table = list(new), np.array(list(new.values()))
        if isinstance(kept.distribution, CPT):
            whole = kept.distribution.rows.copy()
            # A remainder that differs only in its last digits is the number that was there.
            has_remainder = np.array([len(row.get("probabilities", ())) < table.shape[1] for row in given])
            is_same = has_remainder & _alike(table, whole[numbers]) & ((table != whole[numbers]).sum(1) <= 1)
            whole[numbers] = np.where(is_same[:, None], whole[numbers], table)
            return Node(variable, old.parents, CPT(whole))
        if isinstance(kept.distribution, Deterministic):
            if np.isin(table, (0, 1)).all() and (table.sum(1) <= 1).all():
                outcomes = kept.distribution.outcomes.copy()
                outcomes[numbers] = np.where(table.any(1), table.argmax(1), NO_OUTCOME)
                return Node(variable, old.parents, Deterministic(outcomes))
        # Python's integers, since a gate can have more rows than 64 bits count.
        elif _alike(table, self.base.rows_of(old, np.array(numbers, dtype=object))).all():
            return kept
        whole = self._written_out(old, parents)
        whole[numbers] = table
        return Node(variable, old.parents, CPT(whole))

    def _written_out(self, old: Node, parents: Sequence[Variable]) -> Floats:
        """The full table of a gate, a formula or outcomes."""
        name, (field,) = old.variable.name, distribution_members(self.base, old)
        cells = combinations(parents) * len(old.variable.states)
        try:
            self.cells.add(cells)
        except TooLarge as problem:
            raise TooLarge(
                f"To change a row of {quoted(name)}, its {field!r} must become a full table. "
                f"{problem.detail} Give it a new {field!r} instead.",
                variable=name,
            ) from None
        with self.budget.reserve(BytesPer.EDITED_CELL * cells):
            table = self.base.table_of(old, self.budget.limits)
        table[list(old.impossible_rows)] = 0
        self.warnings.append(f"{quoted(name)} now has a table, in place of its {field!r}.")
        return table

    def _utility(self, name: str) -> Utility:
        old, entry = self.old_utilities.get(name), self.utilities.get(name) or {}
        if old and not entry:
            return old
        members = without_nulls(**(old.describe() if old else {}) | entry | {"name": name})
        if old is None or "table" in entry or self._change_under(name, old, entry):
            return read_utility(members, self.index)
        new = rows.read_payoffs(members.pop("rows", []), name, self._parents(name, old, {}))
        table = old.table.copy()
        table[list(new)] = list(new.values())
        kept: Members = {"parents": old.parents, "table": table}
        return Utility(**members | kept)

    def _warn_of_lost_arcs(self, network: Network) -> None:
        """A gate is replaced whole, which someone who sent just one of its causes may not expect."""
        for name, entry in self.nodes.items():
            if entry and "parents" not in entry and (old := self.old_nodes.get(name)):
                parents = set(network.nodes[network.index.exact[name]].parents)
                if lost := [each for each in old.parents if each not in parents and each in self.index.exact]:
                    self.warnings.append(
                        f"{quoted(name)} no longer depends on {listed(lost)}, which its new formula or gate "
                        "leaves out."
                    )


def _remaining(olds: dict[str, Any], entries: Entries) -> list[str]:
    """The old names in their order, then the new."""
    return [name for name in olds | entries if entries.get(name, {}) is not None]


def _could_be_typo(name: str, other: str) -> bool:
    """Sensor2 is no slip for Sensor1."""
    first, second = (folded(each).rstrip(digits) for each in (name, other))
    return first != second and SequenceMatcher(None, first, second).ratio() >= TYPO_SIMILARITY


def _alike(first: Floats, second: Floats) -> np.ndarray:
    """Which rows differ by no more than arithmetic's noise. A tiny probability is not mere noise."""
    gaps = np.abs(first - second)
    return np.all((gaps <= FLOAT_NOISE) & (gaps <= 1e-6 * second), axis=1)
