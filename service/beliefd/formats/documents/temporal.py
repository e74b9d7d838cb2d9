"""A temporal network as a JSON document: an ordinary one, with `slices`, `time` and `transition`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from beliefd.budget import Budget
from beliefd.errors import InvalidModel, InvalidRequest
from beliefd.formats.documents import network as ordinary
from beliefd.formats.documents import reading
from beliefd.formats.documents.reading import Members, variables_named
from beliefd.formats.documents.schemas import NetworkDocument
from beliefd.formats.documents.writing import dump
from beliefd.formats.reading import CellCount, ModelOptions, Upload
from beliefd.limits import Limits
from beliefd.model.distributions import Decision
from beliefd.model.names import quoted
from beliefd.model.network import Network, Node, Utility
from beliefd.model.network_checks import with_formula_parents
from beliefd.model.proposition_syntax import with_names
from beliefd.model.temporal import (
    BEFORE,
    DEFAULT_SLICES,
    FIRST,
    NOW,
    TemporalNetwork,
    check_names,
    checked_temporal,
    name_of,
    variable_at,
)
from beliefd.model.variable import Variable, VariableIndex
from beliefd.queries.impossible_rows import check_impossible_rows_in_time

TIME_FIELDS = ("time", "transition")
GATES = ("noisy_or", "noisy_max")


def read(document: Members, options: ModelOptions) -> Upload:
    """Any network's document, temporal or not."""
    document, variables = reading.load(NetworkDocument(), {"kind": "network", **document}, options.limits)
    settings = reading.settings(document, options, "normalize", "structure_only")
    entries = [*document["variables"], *(document.get("utilities") or ())]
    nodes, utilities = ordinary.read_parts(document, variables, options.limits, settings["normalize"])
    nodes = list(map(ordinary.marked_if_open, nodes, document["variables"]))
    if not mentions_time(document, entries):
        return Upload(*ordinary.checked(nodes, utilities, options.limits, **settings))
    times = {entry["name"]: entry["time"] for entry in entries if entry.get("time")}
    reader = TransitionReader(variables, times, options.limits, settings["normalize"])
    parts: list[Node | Utility] = [*nodes, *utilities]
    transitions = [
        reader.read(part, entry["transition"])
        for part, entry in zip(parts, entries, strict=True)
        if entry.get("transition") is not None
    ]
    slices = document.get("slices") or DEFAULT_SLICES
    return Upload(
        *checked(nodes, transitions, times, slices, options.limits, utilities=utilities, **settings)
    )


def mentions_time(document: Members, entries: Sequence[Members]) -> bool:
    return bool(document.get("slices")) or any(
        each.get(field) is not None for each in entries for field in TIME_FIELDS
    )


def checked(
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


class TransitionReader:
    """Spells out which slice each name in a transition means, and then reads it as any other table."""

    def __init__(
        self, variables: Sequence[Variable], times: Mapping[str, str], limits: Limits, normalize: bool
    ) -> None:
        check_names([variable.name for variable in variables], times)
        self._times, self._limits, self._normalize = times, limits, normalize
        self._own = VariableIndex(variables)
        self._index = VariableIndex([*variables, *(variable_at(each, BEFORE) for each in variables)])
        self._cells = CellCount(limits)

    def read(self, part: Node | Utility, transition: Members) -> Node | Utility:
        """As `checked_temporal` takes it."""
        members, name = self.spelled_out(part, transition), name_of(part)
        if isinstance(part, Utility):
            utility = ordinary.read_utility(members | {"name": name + NOW}, self._index)
            return Utility(name, utility.parents, utility.table)
        node = ordinary.read_node(
            variable_at(part.variable, NOW), members, self._index, self._cells, self._normalize
        )
        return Node(part.variable, node.parents, node.distribution)

    def spelled_out(self, part: Node | Utility, transition: Members) -> Members:
        """With `previous` among its `parents`, and each mention of those ending in BEFORE."""
        name, members = name_of(part), dict(transition)
        place = f"The transition of {quoted(name)}"
        if isinstance(part, Node) and isinstance(part.distribution, Decision):
            members.setdefault("decision", True)
        previous = self._names(members.pop("previous", None) or [], f"{place}: 'previous'", self._own)
        if (listed := members.get("parents")) is None:
            own = with_formula_parents(part, self._own, self._limits) if isinstance(part, Node) else part
            parents = [parent for parent in own.parents if self._times.get(parent) != FIRST]
        else:
            parents = self._names(listed, f"{place}: 'parents'", self._own)
        # A plain name means the previous slice wherever it can mean nothing else.
        earlier = {*previous, name}.difference(parents)
        scope = dict.fromkeys([*parents, *(each + BEFORE for each in previous)])

        def spelled(mention: str) -> str:
            if (position := self._index.find(mention)) is None:
                return mention
            found = self._index.names[position]
            return found + BEFORE if found in earlier else found

        def cause(mention: str) -> str:
            """A gate or formula adds those that it names to the parents."""
            (found,) = self._names([spelled(mention)], place, self._index)
            scope[found] = None
            return found

        if members.get("rows") is not None:
            members["rows"] = [
                row | {"given": _rekeyed(row.get("given", {}), spelled, place)} for row in members["rows"]
            ]
        if members.get("formula") is not None:
            with reading.naming(f"{place} has a bad formula", (InvalidRequest,)):
                members["formula"] = with_names(members["formula"], cause, self._limits)
        for gate in GATES:
            if members.get(gate) is not None:
                members[gate] = members[gate] | {
                    "causes": _rekeyed(members[gate].get("causes", {}), cause, place)
                }
        return members | {"parents": sorted(scope, key=lambda each: each not in self._own.exact)}

    def _names(self, names: list[str], place: str, index: VariableIndex) -> list[str]:
        return [variable.name for variable in variables_named(names, index, place)]


def _rekeyed(members: Members, rename: Callable[[str], str], place: str) -> Members:
    renamed = {rename(name): value for name, value in members.items()}
    if len(renamed) < len(members):
        raise InvalidModel(
            f"{place} names one variable twice. In the previous slice, end its name with {BEFORE}."
        )
    return renamed


def write(model: Network | TemporalNetwork, *, labelled: bool = False) -> bytes:
    """Any network's document. With `labelled`, each table is written as `rows`."""
    if isinstance(model, Network):
        return dump(ordinary.members_of(model, labelled))
    members = ordinary.members_of(model.template, labelled)
    tables = {
        entry["name"]: entry for field in ("variables", "utilities") for entry in members.get(field, ())
    }

    def entry_of(part: Any) -> Members:
        name = name_of(part)
        if model.transition_of(part) is None:
            return tables[name] | ({"time": model.times[name]} if name in model.times else {})
        numbers = {
            key: value for key, value in tables[name + NOW].items() if key in ordinary.DISTRIBUTION_FIELDS
        }
        return tables[name] | {"transition": model.written_arcs(part) | numbers}

    lists = {"variables": list(map(entry_of, model.nodes)), "utilities": list(map(entry_of, model.utilities))}
    head = {key: value for key, value in members.items() if key not in lists}
    return dump(head | {"slices": model.slices} | {key: value for key, value in lists.items() if value})
