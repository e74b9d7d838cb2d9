"""A network as a JSON document, temporal or not."""

from typing import Any

from beliefd.formats.checking import checked, checked_in_time
from beliefd.formats.documents import reading
from beliefd.formats.documents.nodes import DISTRIBUTION_FIELDS, marked_if_open, members_of, read_parts
from beliefd.formats.documents.reading import Members
from beliefd.formats.documents.schemas import NetworkDocument
from beliefd.formats.documents.transitions import TransitionReader, mentions_time
from beliefd.formats.documents.writing import dump
from beliefd.formats.reading import ModelOptions, Upload
from beliefd.model.network import Network, Node, Utility
from beliefd.model.temporal import DEFAULT_SLICES, NOW, TemporalNetwork, name_of

DOCUMENT = NetworkDocument()


def read(document: Members, options: ModelOptions) -> Upload:
    document, variables = reading.load(DOCUMENT, {"kind": "network", **document}, options.limits)
    settings = reading.settings(document, options, "normalize", "structure_only")
    entries = [*document["variables"], *(document.get("utilities") or ())]
    nodes, utilities = read_parts(document, variables, options.limits, settings["normalize"])
    nodes = list(map(marked_if_open, nodes, document["variables"]))
    if not mentions_time(document, entries):
        return Upload(*checked(nodes, options.limits, utilities=utilities, **settings))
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
        *checked_in_time(nodes, transitions, times, slices, options.limits, utilities=utilities, **settings)
    )


def write(model: Network | TemporalNetwork, *, labelled: bool = False) -> bytes:
    """With `labelled`, each table is written as `rows`."""
    if isinstance(model, Network):
        return dump(members_of(model, labelled))
    members = members_of(model.template, labelled)
    tables = {
        entry["name"]: entry for field in ("variables", "utilities") for entry in members.get(field, ())
    }

    def entry_of(part: Any) -> Members:
        name = name_of(part)
        if model.transition_of(part) is None:
            return tables[name] | ({"time": model.times[name]} if name in model.times else {})
        numbers = {key: value for key, value in tables[name + NOW].items() if key in DISTRIBUTION_FIELDS}
        return tables[name] | {"transition": model.written_arcs(part) | numbers}

    lists = {"variables": list(map(entry_of, model.nodes)), "utilities": list(map(entry_of, model.utilities))}
    head = {key: value for key, value in members.items() if key not in lists}
    return dump(head | {"slices": model.slices} | {key: value for key, value in lists.items() if value})
