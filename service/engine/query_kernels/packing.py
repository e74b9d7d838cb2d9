"""Lays new tables out after a graph's own."""

import numpy as np

from service.engine.kernels.jit import entry_point, inlined
from service.engine.kernels.spans import find_spans
from service.engine.kernels.structures import SPAN, VARIABLE, Array, Graph, record

NEW_TABLE = record(owner=np.int64, scope_length=np.int64, states=np.int64, cells=np.int64)


@entry_point
def extended(base: Graph, count: int, tables: Array, new_scopes: Array, values: Array) -> Graph:
    """A graph of `count` variables. `values` holds the base's, and then those of each of the `tables`."""
    added, row_counts = np.zeros(len(tables), VARIABLE), np.empty(len(tables), np.int64)
    scope_end, cells, rows = len(base.scopes), len(base.values), 0
    most_rows, most_states = base.most_rows, base.most_states
    for place in range(len(tables)):
        table, variable = tables[place], added[place]
        variable.states, variable.table_start, variable.first_row = table.states, cells, rows
        variable.scope_start, variable.scope_end = scope_end, scope_end + table.scope_length
        row_counts[place] = table.cells // table.states
        scope_end, cells, rows = variable.scope_end, cells + table.cells, rows + row_counts[place]
        most_rows, most_states = max(most_rows, row_counts[place]), max(most_states, table.states)
    spans, scopes = np.empty(len(base.spans) + rows, SPAN), np.empty(scope_end, np.int64)
    _copy(base.spans, spans, 0)
    _copy(find_spans(added, values, row_counts), spans, len(base.spans))
    _copy(base.scopes, scopes, 0)
    _copy(new_scopes, scopes, len(base.scopes))

    variables, slots = np.empty(count, VARIABLE), 0
    _copy(base.variables, variables, 0)
    for place in range(len(tables)):
        added[place].first_row += len(base.spans)
        variables[tables[place].owner] = added[place]
    for position in range(count):
        variables[position].first_slot = slots
        slots += variables[position].states
    return Graph(variables, scopes, values, spans, slots, most_rows, most_states)


@inlined
def _copy(source: Array, target: Array, start: int) -> None:
    """Assigning to a slice would take seconds longer to compile."""
    for place in range(len(source)):
        target[np.uint64(start + place)] = source[place]
