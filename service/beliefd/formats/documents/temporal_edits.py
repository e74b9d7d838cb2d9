"""An edit to a temporal network, or one that makes a network temporal.

It is made as two ordinary edits. The first is to the variables' own tables. The second is to the transitions,
in a network whose other nodes are bare, and are there only to say which states have changed.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from beliefd.budget import Budget
from beliefd.formats.checking import checked_in_time
from beliefd.formats.documents.edits import Edited, Editor, Entries
from beliefd.formats.documents.reading import Members
from beliefd.formats.documents.transitions import TIME_FIELDS, TransitionReader, mentions_time
from beliefd.model.network import Network, Node, Utility
from beliefd.model.temporal import (
    BEFORE,
    DEFAULT_SLICES,
    NOW,
    TemporalNetwork,
    name_of,
    transition_as,
    variable_at,
)

FIELDS = ("variables", "utilities")
# All that decides which state a row's label means.
STATE_FIELDS = ("states", "intervals", "values", "case_matters")


def edit_network(base: Network | TemporalNetwork, edit: Members, budget: Budget) -> Edited:
    """Any network, temporal or not. `edit` is what `NetworkEdit` loads."""
    own_edit = edit | {
        field: {key: _without_time(entry) for key, entry in edit.get(field, {}).items()} for field in FIELDS
    }
    if isinstance(base, Network):
        given = [entry for field in FIELDS for entry in edit.get(field, {}).values() if entry]
        if not mentions_time(edit, given):
            return Editor(base, own_edit, budget).edited()
        base = TemporalNetwork(base, {}, DEFAULT_SLICES)
    own_edit["structure_only"] = (
        base.structure_only if edit.get("structure_only") is None else edit["structure_only"]
    )
    own = Editor(
        Network(tuple(base.nodes), base.title, base.description, tuple(base.utilities)), own_edit, budget
    )
    nodes, utilities = own.parts()
    # The editor keeps the entries in their order, under the network's own names.
    entries: dict[str, Members] = {
        name: entry or {}
        for names, field in zip((own.nodes, own.utilities), FIELDS, strict=True)
        for name, entry in zip(names, edit.get(field, {}).values(), strict=True)
    }
    parts: list[Node | Utility] = [*nodes, *utilities]
    times = {
        name: time
        for name in map(name_of, parts)
        if (time := entries.get(name, {}).get("time", base.times.get(name)))
    }
    reader = TransitionReader([node.variable for node in nodes], times, budget.limits, own.normalize)
    later = _transitions_editor(base, parts, entries, reader, own.normalize, budget)
    edited = {name_of(part): part for each in later.parts() for part in each}
    transitions = [
        transition_as(part, edited[name_of(part) + NOW]) for part in parts if name_of(part) + NOW in edited
    ]
    slices = edit.get("slices", base.slices)
    if not (slices or times or transitions):
        return own.edited()
    with own.reserve_for([*nodes, *transitions]):
        model, warnings = checked_in_time(
            nodes,
            transitions,
            times,
            slices or DEFAULT_SLICES,
            budget.limits,
            utilities=utilities,
            **own.settings,
        )
    return own.reported(model.template, later.warnings + warnings)._replace(network=model)


def _without_time(entry: Members | None) -> Members | None:
    return entry and {field: value for field, value in entry.items() if field not in TIME_FIELDS}


def _transitions_editor(
    base: TemporalNetwork,
    parts: Sequence[Node | Utility],
    entries: Mapping[str, Members],
    reader: TransitionReader,
    normalize: bool,
    budget: Budget,
) -> Editor:
    bare = [Node(each) for variable in base.variables for each in (variable, variable_at(variable, BEFORE))]
    old_nodes = base.template.nodes[len(base.nodes) + len(base.previous) :]
    old_utilities = base.template.utilities[len(base.utilities) :]
    network = Network((*bare, *old_nodes), utilities=old_utilities)
    olds: dict[str, Any] = {name_of(part): part for each in (base.nodes, base.utilities) for part in each}
    edit: dict[str, Entries] = {field: {} for field in FIELDS}
    remaining = set(map(name_of, parts))
    for name, part in olds.items():
        if name not in remaining and isinstance(part, Node):
            edit["variables"] |= dict.fromkeys([name, name + BEFORE])
        if name not in remaining and base.transition_of(part):
            edit[FIELDS[isinstance(part, Utility)]][name + NOW] = None
    for part in parts:
        name, changes = name_of(part), edit[FIELDS[isinstance(part, Utility)]]
        old = olds.get(name)
        transition = old and base.transition_of(old)
        states: Members = {}
        if isinstance(part, Node) and name in entries:
            states = {field: getattr(part.variable, field) for field in STATE_FIELDS}
            changes |= {each: states | {"name": each} for each in (name, name + BEFORE)}
        given = entries.get(name, {}).get("transition", {} if transition else None)
        if given is None:
            changes |= {name + NOW: None} if transition else {}
            continue
        if (
            transition
            and not given
            and not remaining >= {base.previous.get(each, each) for each in transition.parents}
        ):
            continue  # the editor refuses to remove its parent
        arcs = base.written_arcs(old) if old and transition else {}
        members = reader.spelled_out(part, arcs | given)
        if transition and not given and tuple(members["parents"]) == transition.parents:
            members = {}
        if members or states:
            changes[name + NOW] = members | states | {"name": name + NOW}
    return Editor(network, {**edit, "normalize": normalize, "structure_only": True}, budget)
