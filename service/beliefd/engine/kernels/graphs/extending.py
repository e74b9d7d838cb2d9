"""Lays new tables out after a graph's own."""

import numpy as np

from beliefd.engine.kernels.graphs.supports import find_supports, words_for
from beliefd.engine.kernels.structures import NONE, VARIABLE, Array, Graph, record, supports_of, values_of
from beliefd.jit import entry_point, inlined, int64

NEW_TABLE = record(owner=np.int64, scope_length=np.int64, states=np.int64, cells=np.int64)


@entry_point
def extended(base: Graph, count: int, tables: Array, new_scopes: Array, values: Array) -> Graph:
    """A graph of `count` variables. `values` holds those of the `tables`, which become its added ones."""
    variables = np.zeros(count, VARIABLE)
    _copy(base.variables, variables, int64(0))
    scope_end, cells, words = len(base.scopes), len(base.values), len(base.supports)
    for table in tables:
        variable = variables[table.owner]
        variable.states, variable.rows = table.states, table.cells // table.states
        variable.scope_start, variable.table_start, variable.supports_start = scope_end, cells, words
        scope_end, cells = scope_end + table.scope_length, cells + table.cells
        variable.scope_end, variable.is_link, variable.absent = scope_end, False, NONE
        words += variable.rows * words_for(variable.states)

    scopes, supports = np.empty(scope_end, np.int64), np.empty(words - len(base.supports), np.uint64)
    _copy(base.scopes, scopes, int64(0))
    _copy(new_scopes, scopes, len(base.scopes))

    slots, most_rows, most_states = 0, 1, 1
    for variable in variables:
        variable.first_slot = slots
        slots += variable.states
        most_rows, most_states = max(most_rows, variable.rows), max(most_states, variable.states)
    graph = Graph(
        variables, scopes, base.values, base.supports, values, supports, slots, most_rows, most_states
    )
    for table in tables:
        variable = variables[table.owner]
        find_supports(variable, values_of(graph, variable), supports_of(graph, variable))
    return graph


@inlined
def _copy(source: Array, target: Array, start: int) -> None:
    """Assigning to a slice would take seconds longer to compile."""
    for place in range(len(source)):
        target[np.uint64(start + place)] = source[place]
