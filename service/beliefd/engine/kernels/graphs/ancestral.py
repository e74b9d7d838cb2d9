"""Draws variables from their own tables, parents first.

One variable is drawn for all the samples before the next, so that no draw waits for the one before it.
"""

import numpy as np

from beliefd.engine.kernels.structures import Array, Graph, values_of
from beliefd.jit import entry_point, inlined


@entry_point
def draw_forward(graph: Graph, order: Array, chances: Array, samples: Array) -> None:
    """Fills in the variables of `order`, each in proportion to its table's row."""
    count = len(samples)
    rows, running_sums = np.empty(count, np.uint64), np.empty(graph.most_states)
    for position in order:
        _find_rows(graph, position, samples, rows)
        variable = graph.variables[position]
        values, states = values_of(graph, variable), np.uint64(variable.states)
        for sample in range(count):
            row_start, mass = rows[sample] * states, 0.0
            for state in range(states):
                mass += values[row_start + state]
                running_sums[state] = mass
            # The first state at which the running sum passes the threshold, found without a branch.
            threshold, drawn = chances[sample, np.uint64(position)] * mass, 0
            for state in range(states - np.uint64(1)):
                drawn += running_sums[state] <= threshold
            samples[sample, np.uint64(position)] = drawn


@inlined
def _find_rows(graph: Graph, position: int, samples: Array, rows: Array) -> None:
    """The row of the variable's table that its parents pick in each sample."""
    for sample in range(len(rows)):
        rows[sample] = 0
    for place in range(graph.variables[position].scope_start, graph.variables[position].scope_end - 1):
        parent = np.uint64(graph.scopes[place])
        states = np.uint64(graph.variables[parent].states)
        for sample in range(len(rows)):
            rows[sample] = rows[sample] * states + np.uint64(samples[sample, parent])
