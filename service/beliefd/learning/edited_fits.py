"""What an edit of a fitted network means for its record: the rows stay, and so do the numbers that it set."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from beliefd.data.fit_record import FitRecord
from beliefd.errors import InvalidModel, InvalidRequest
from beliefd.learning.fitting import is_learned
from beliefd.model.distributions import CPT
from beliefd.model.names import NameIndex, listed, quoted
from beliefd.model.network import Network, Node

# Checking a network may rescale a long row by this much, which is no edit.
RESCALING = 1e-12


def after_edit(record: FitRecord, base: Network, network: Network) -> tuple[FitRecord, list[str]]:
    """The record for an edit of `base`, and warnings. Numbers that the edit set stay out of later fits."""
    if record.weight is not None and network.index.find(record.weight) is not None:
        raise InvalidModel(
            f"The stored rows keep their weights in {quoted(record.weight)}. Give the variable another name.",
            variable=record.weight,
        )
    nodes, edited, newly = [], {}, []
    keeps_counts = base.index.names == network.index.names
    for node in network.nodes:
        name = node.variable.name
        old = base.nodes[base.index.exact[name]] if name in base.index.exact else None
        if old and _layout(base, old) != _layout(network, node):
            old = None  # its numbers are no longer this table's
        keeps_counts &= old is not None and _counts_alike(old, node)
        if not isinstance(node.distribution, CPT):
            nodes.append(node)
            continue
        table = node.distribution.rows
        if old and isinstance(old.distribution, CPT):
            is_same = np.isclose(table, old.distribution.rows, RESCALING, 0).all(axis=1)
            rows = np.flatnonzero(~is_same).tolist()
            nodes.append(_with_rows(record.origin.nodes[base.index.exact[name]], node, rows))
        else:
            rows = list(range(len(table)))
            nodes.append(node)
        # A new zero may rule out a stored row, which only reading them can show.
        keeps_counts &= bool(table[rows].all())
        newly += [name] if rows else []
        if rows := sorted({*rows, *(record.edited.get(name, ()) if old else ())}):
            edited[name] = rows
    note = f"The edited rows in the tables of {listed(newly)} will stay as they are when data is added."
    if record.structure and (newly or not keeps_counts or network.utilities):
        record = replace(record, structure={**record.structure, "edited": True})
    added = NameIndex([name for name in network.index.names if name not in base.index.exact])
    record = replace(
        record,
        origin=replace(network, nodes=tuple(nodes)),
        edited=edited,
        counts=record.counts if keeps_counts else None,
        ignored=tuple(name for name in record.ignored if added.find(name) is None),
        open_states=tuple(
            name for name in record.open_states if _states(base, name) == _states(network, name)
        ),
    )
    return record, [note] if newly else []


def relearning(record: FitRecord, names: Sequence[str]) -> FitRecord:
    """With the edited rows of these variables' tables open to the data again."""
    index = record.origin.index
    exact = [index.names[index.position(name)] for name in names]
    if others := [name for name in exact if name not in record.edited]:
        raise InvalidRequest(
            f"The tables of {listed(others)} have no edited rows. Leave them out of 'relearn'."
        )
    return replace(record, edited={name: rows for name, rows in record.edited.items() if name not in exact})


def _states(network: Network, name: str) -> tuple[str, ...] | None:
    return network.variables[network.index.exact[name]].states if name in network.index.exact else None


def _layout(network: Network, node: Node) -> list[tuple[str, tuple[str, ...]]]:
    return [(each.name, each.states) for each in (*network.parents_of(node), node.variable)]


def _counts_alike(old: Node, new: Node) -> bool:
    """Whether a row is read, and weighs on the likelihood, as it did."""
    if (old.variable.intervals, old.variable.values) != (new.variable.intervals, new.variable.values):
        return False
    if is_learned(old) or is_learned(new):
        return is_learned(old) and is_learned(new)
    first, second = old.distribution, new.distribution
    assert first is not None
    return type(first) is type(second) and all(
        np.array_equal(getattr(first, each.name), getattr(second, each.name)) for each in fields(first)
    )


def _with_rows(origin: Node, edited: Node, rows: list[int]) -> Node:
    """The origin's numbers, but for these rows. All else about it is the edit's."""
    if not rows:
        return replace(origin, variable=edited.variable)
    assert isinstance(edited.distribution, CPT)
    table = np.full_like(edited.distribution.rows, 1 / len(edited.variable.states))
    if isinstance(origin.distribution, CPT):
        table[:] = origin.distribution.rows
    table[rows] = edited.distribution.rows[rows]
    blank = {*origin.impossible_rows}.difference(rows) | {*edited.impossible_rows}.intersection(rows)
    return replace(edited, distribution=CPT(table), impossible_rows=tuple(sorted(blank)))
