"""Variables whose states come from the rows: in a structure that lists none, or a learned network."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from beliefd.budget import Deadline
from beliefd.data.column import Column, coded_columns
from beliefd.data.doubts import Doubts
from beliefd.data.fit_record import CompleteCounts, FitRecord
from beliefd.data.states import assign_states
from beliefd.data.table import Table
from beliefd.errors import AmbiguousInput
from beliefd.learning.column_types import MAX_WHOLE_STATES, check_inferred_states, inferred_type
from beliefd.limits import Limits
from beliefd.model.classifier_attributes import CategoricalAttribute, gaps_among_numbers
from beliefd.model.distributions import Decision
from beliefd.model.domains import Labels
from beliefd.model.names import listed, quoted
from beliefd.model.network import Network, Node
from beliefd.model.probabilities import check_cell_count
from beliefd.model.variable import DEFAULT_STATES, Variable, combinations
from beliefd.queries.table_cases import read_states


def with_states_from(record: FitRecord, table: Table, limits: Limits) -> tuple[FitRecord, list[str]]:
    """With the states that these rows bring, after those that it has. Also a warning for each that grows."""
    origin, deadline = record.origin, Deadline(limits)
    changed: dict[str, Variable] = {}
    warnings = []
    for node in _open_nodes(record):
        variable, name = node.variable, node.variable.name
        if name not in table.columns or not table.distinct(name)[0]:
            continue
        grown = _grown(variable, table, record.case, deadline, is_first=node.states_from_data)
        if node.states_from_data or grown is not variable:
            changed[name] = grown
        # At a first fit every state is new, but a third beside true and false may stand for a gap.
        is_news = not node.states_from_data or set(DEFAULT_STATES) <= set(grown.states)
        if is_news and (new := [state for state in grown.states if state not in variable.state_index.exact]):
            place = table.place(table.columns[name].first_row(new[0]) or 0)
            warnings.append(f"{quoted(name)} has gained the states {listed(new)}, first in {place}.")
    if not changed:
        return record, []
    network = _with_variables(origin, changed)
    cells = (
        combinations([*network.parents_of(each), each.variable])
        for each in network.nodes
        if not each.distribution
    )
    check_cell_count(sum(cells), "With the states that the rows bring, the network", limits)
    counts = record.counts and _padded(record.counts, origin, network)
    names = tuple(dict.fromkeys([*record.open_states, *changed]))
    return replace(record, origin=network, open_states=names, counts=counts), warnings


def check_can_learn_again(before: FitRecord, after: FitRecord, table: Table, deadline: Deadline) -> list[str]:
    """A learned network's new states get the checks of its next `retrain`. Gives their warnings."""
    if before.structure is None:
        return []
    attributes, doubts = [], Doubts()
    for old, new in zip(before.origin.variables, after.origin.variables, strict=True):
        if len(new.states) > (known := len(old.states)) and new.name not in before.structure["categorical"]:
            codes = read_states(table, new.name, Labels(new), deadline)[0]
            counts = np.bincount(codes[codes >= 0], minlength=len(new.states))
            # The stored rows are not at hand. The checks only ask whether a new state is rare beside them.
            counts[:known] += -(-before.row_count // known)
            attributes.append(CategoricalAttribute(new.name, new.states, counts[None], False))
    warnings = check_inferred_states(attributes, table, doubts, 1.0, appending=True, takes_text=False)
    doubts.refuse_any()
    return warnings


def without_unseen_states(record: FitRecord, table: Table, deadline: Deadline) -> FitRecord:
    """For when rows have been dropped, so that a value which only they had goes with them."""
    changed = {}
    for variable in (node.variable for node in _open_nodes(record) if not node.states_from_data):
        if variable.name in table.columns and variable.states != DEFAULT_STATES:
            seen = np.unique(read_states(table, variable.name, Labels(variable), deadline)[0]).tolist()
            if states := tuple(variable.states[state] for state in seen if state >= 0):
                changed[variable.name] = replace(variable, states=states)
    return replace(record, origin=_with_variables(record.origin, changed), counts=None)


def without_unseen_values(table: Table, variables: Sequence[Variable], limits: Limits) -> Table:
    """Empties the cells that hold no state, with a warning. Held-out rows often have a rare value or two."""
    columns, warnings, deadline = dict(table.columns), list(table.warnings), Deadline(limits)
    for variable in (each for each in variables if each.name in columns):
        name, column = variable.name, columns[variable.name]
        if rows := list(read_states(table, name, Labels(variable), deadline)[1]):
            values = list(dict.fromkeys(column.raw().gather(rows)))
            columns[name] = Column.of_series(column.raw().replace(values, None))
            warnings.append(
                f"{quoted(name)} has no state {listed(values)}, first in {table.place(rows[0])}. Rows "
                f"scored without such a value: {len(rows):,}."
            )
    return replace(table, columns=columns, warnings=warnings)


def _open_nodes(record: FitRecord) -> list[Node]:
    """States are closed once any numbers are laid out by them."""
    network, names = record.origin, set(record.open_states)
    closed = {parent for utility in network.utilities for parent in utility.parents}
    for node in network.nodes:
        if not isinstance(node.distribution, Decision | None):
            closed.update(node.parents, [node.variable.name])
    return [
        node
        for node in network.nodes
        if node.states_from_data or node.variable.name in names
        if node.variable.name not in closed and not node.variable.declares_numbers
    ]


def _grown(
    variable: Variable, table: Table, case: str | None, deadline: Deadline, *, is_first: bool
) -> Variable:
    """`is_first` if no rows have had a value for it yet."""
    name, known, values = variable.name, variable.states, table.distinct(variable.name)[0]
    if known == DEFAULT_STATES and _has_slip(variable, values, is_first=is_first):
        return variable
    if is_first and known == DEFAULT_STATES and variable.find_state(values[0]) is None:
        known = ()
    elif known == DEFAULT_STATES or variable.is_measured:
        # A value need not be a state's name to stand for it.
        faults = read_states(table, name, Labels(variable), deadline)[1]
        if not faults:
            return variable
        table = table.take(np.array(list(faults)))
    states = assign_states(table, name, known, case="keep" if variable.case_matters else case).states
    gaps = gaps_among_numbers(states).difference(known)
    states = tuple(state for state in states if state not in gaps)
    if states == variable.states:
        return variable
    if len(known) <= MAX_WHOLE_STATES < len(states):
        _check_are_labels(name, states, table, is_first=is_first)
    return replace(variable, states=states)


def _has_slip(variable: Variable, values: list[str], *, is_first: bool) -> bool:
    """A misspelt true or false is no third state, and is left to be refused."""
    some = values[:MAX_WHOLE_STATES]
    others = [value for value in some if variable.find_state(value) is None]
    return (others != some or not is_first) and any(map(variable.state_index.near, others))


def _check_are_labels(name: str, states: tuple[str, ...], table: Table, *, is_first: bool) -> None:
    is_given = ~table.columns[name].missing
    cells = int(is_given.sum() if table.weights is None else np.ceil(table.weights) @ is_given)
    found = inferred_type(coded_columns([states])[0], cells)
    if found == "numeric":
        fault, way = "measurements", "Give the variable 'states' and 'intervals'"
    elif is_first and (found == "text" or len(states) >= 0.95 * cells):
        fault, way = "ids or free text", "Remove the variable"
    else:
        return
    raise AmbiguousInput(
        f"{quoted(name)} would have {len(states):,} states, such as {quoted(states[-1])}, which look like "
        f"{fault}. {way}, or list its states if they are labels.",
        variable=name,
    )


def _with_variables(network: Network, variables: Mapping[str, Variable]) -> Network:
    nodes = (
        replace(node, variable=variables[name], states_from_data=False) if name in variables else node
        for name, node in zip(network.index.names, network.nodes, strict=True)
    )
    return replace(network, nodes=tuple(nodes))


def _padded(counts: CompleteCounts, before: Network, after: Network) -> CompleteCounts:
    """A new state has counted nothing so far."""
    tables = {}
    for name, table in counts.tables.items():
        position, inner = before.index.exact[name], 1
        for each in reversed([*before.parent_positions[position], position]):
            old, new = len(before.variables[each].states), len(after.variables[each].states)
            if new != old:
                table = np.pad(table.reshape(-1, old, inner), [(0, 0), (0, new - old), (0, 0)]).ravel()
            inner *= new
        tables[name] = table
    return replace(counts, tables=tables)
