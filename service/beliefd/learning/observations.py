"""A table's rows as cases for a network."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from beliefd.budget import Deadline
from beliefd.data.table import Table
from beliefd.engine.kernels.structures import NONE
from beliefd.errors import InvalidRequest, Problem
from beliefd.model.domains import Labels
from beliefd.model.network import Network
from beliefd.model.probabilities import Floats
from beliefd.queries.table_cases import read_states

STORED_ROW = "stored row"


@dataclass(frozen=True)
class Observations:
    variables: list[int]
    states: NDArray[np.int32]  # cases × variables, NONE where a cell is empty
    copies: Floats
    lines: np.ndarray  # where each case first occurs; negative for a stored row among new ones
    unit: str

    def place(self, case: int) -> str:
        return f"{self.unit if self.lines[case] > 0 else STORED_ROW} {abs(self.lines[case]):,}"

    @cached_property
    def has_gaps(self) -> bool:
        return bool(self.states.min() == NONE)


def read_observations(network: Network, table: Table, deadline: Deadline) -> Observations:
    """The columns have the network's own names, and no row has the weight 0.

    A column that is empty, or names no variable, is left out.
    """
    variables: list[int] = []
    by_variable = np.empty((len(table.names), table.height), np.int32)
    for position in sorted(network.index.exact[name] for name in table.names if name in network.index.exact):
        variable = network.variables[position]
        by_variable[len(variables)], faults = read_states(table, variable.name, Labels(variable), deadline)
        for row, fault in faults.items():
            assert isinstance(fault, Problem)
            raise type(fault)(f"In {table.place(row)}: {fault.detail}", **fault.extra)
        if by_variable[len(variables)].max() != NONE:
            variables.append(position)
    return observations_of(network, variables, by_variable[: len(variables)].T, table)


def observations_of(
    network: Network, variables: list[int], states: NDArray[np.int32], table: Table
) -> Observations:
    """`states` is what the table's rows hold for those variables."""
    if not variables:
        raise InvalidRequest("Every cell is empty, so there is nothing to learn from.")
    copies = np.ones(len(states)) if table.weights is None else table.weights.astype(np.float64)
    found = Observations(variables, states, copies, table.lines, table.unit)
    # Complete cases are only counted, which is quicker than finding their repeats.
    is_complete = len(variables) == len(network.variables) and not found.has_gaps
    return found if is_complete else _without_repeats(found)


def joined(stored: Observations, new: Observations) -> Observations:
    variables = sorted({*stored.variables, *new.variables})
    states = np.full((len(stored.states) + len(new.states), len(variables)), NONE, np.int32)
    for part, own in zip(np.split(states, [len(stored.states)]), (stored, new), strict=True):
        part[:, np.searchsorted(variables, own.variables)] = own.states
    copies, lines = np.concatenate([stored.copies, new.copies]), np.concatenate([-stored.lines, new.lines])
    return _without_repeats(Observations(variables, states, copies, lines, new.unit))


def _without_repeats(cases: Observations) -> Observations:
    states = np.ascontiguousarray(cases.states)
    # With the gaps first in the key, cases that lack the same cells sort together, and so share a plan.
    narrow_states = (states + 1).astype(np.min_scalar_type(int(states.max()) + 1))
    keys = np.hstack([np.packbits(states == NONE, axis=1), narrow_states.view(np.uint8)])
    _, firsts, groups = np.unique(
        keys.view(f"V{keys.shape[1]}").ravel(), return_index=True, return_inverse=True
    )
    copies = np.bincount(groups, cases.copies).astype(np.float64, copy=False)
    return Observations(cases.variables, states[firsts], copies, cases.lines[firsts], cases.unit)
