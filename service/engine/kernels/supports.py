"""Finds the zeros in a graph's tables, once, so that each query can narrow without reading the numbers.

A row's support is the set of states that it allows, as bits, in as many words as the states need.
"""

import numpy as np

from service.engine.kernels.jit import inlined, kernel
from service.engine.kernels.structures import Array, Record

WORD = 64


@inlined
def words_for(states: int) -> int:
    return (states + WORD - 1) // WORD


@inlined
def bit_of(state: int) -> np.uint64:
    """Within its word."""
    return np.uint64(1) << np.uint64(state & (WORD - 1))


@kernel
def find_supports(variable: Record, values: Array, supports: Array) -> None:
    """Fills in the variable's part of `supports`, and sets its flags."""
    for word in range(words_for(variable.states)):
        everything = allowed_anywhere = np.uint64(0)
        for row in range(variable.rows):
            support, row_start = np.uint64(0), variable.table_start + row * variable.states
            for state in range(word * WORD, min((word + 1) * WORD, variable.states)):
                everything |= bit_of(state)
                support |= bit_of(state) if values[row_start + state] > 0 else np.uint64(0)
            supports[variable.supports_start + word * variable.rows + row] = support
            allowed_anywhere |= support
            variable.has_zeros |= support != everything
        variable.has_dead_states |= allowed_anywhere != everything
