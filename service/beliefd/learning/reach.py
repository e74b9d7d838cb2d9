"""Which of a network's numbers some cases can speak about. A fit leaves the others as they are."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from beliefd.engine.kernels.structures import NONE
from beliefd.learning.observations import Observations
from beliefd.model.distributions import CPT
from beliefd.model.network import Network, Node

# Kruskal's condition: with fewer separate views of a hidden variable, many tables fit the cases equally well.
VIEWS_THAT_IDENTIFY = 3


def is_blank(node: Node) -> bool:
    """Its table is absent or uniform."""
    table = node.distribution
    return table is None or (isinstance(table, CPT) and bool(np.ptp(table.rows) < 1e-9))


class Reach:
    """`hidden` variables have no values but an observed descendant. Those with neither are barren."""

    def __init__(self, network: Network, observations: Observations) -> None:
        self._network = network
        self._columns = dict(zip(observations.variables, observations.states.T, strict=True))
        self._relevant = network.ancestors(observations.variables)
        self.hidden = self._relevant.difference(observations.variables)

    def shown_rows(self, variable: int) -> np.ndarray:
        """For each row of its table, whether some case shows the variable with those parents."""
        parents = self._network.parent_positions[variable]
        if not self._columns.keys() >= {variable, *parents}:
            return np.zeros(math.prod(self._shape(parents)), np.bool_)
        entries = self._shown([*parents, variable]).reshape(-1, *self._shape([variable]))
        return np.logical_or.reduce(entries, axis=1)

    def unreached_rows(self, variable: int) -> np.ndarray:
        """For each row of its table, whether it is out of reach, whatever share EM might give it."""
        # Any number of parents may have a single state, and an array has only so many axes.
        parents = [each for each in self._network.parent_positions[variable] if self._shape([each]) != [1]]
        shape = self._shape(parents)
        if variable not in self._relevant or (variable in self.hidden and self._is_beyond_telling(variable)):
            return np.ones(shape, np.bool_).ravel()
        observed = [parent for parent in parents if parent in self._columns]
        if not observed or self._is_blank(variable):
            return np.zeros(shape, np.bool_).ravel()
        seen = self._seen_combinations(observed)
        seen = seen.reshape(
            [size if each in observed else 1 for each, size in zip(parents, shape, strict=True)]
        )
        return ~np.broadcast_to(seen, shape).ravel()

    def needs_random_start(self, variable: int) -> bool:
        """From uniform tables a hidden variable's states all look alike, and EM would never part them."""
        parents = self._network.parent_positions[variable]
        return (
            variable in self._relevant
            and self._is_blank(variable)
            and any(self._views.get(each, 0) > 1 for each in (*parents, variable) if parents)
        )

    def _shown(self, variables: list[int]) -> np.ndarray:
        """For each combination of their states, last variable fastest, whether some case has it."""
        shape = self._shape(variables)
        cases = len(self._columns[variables[0]])
        places, is_whole = np.zeros(cases, np.int64), np.ones(cases, np.bool_)
        for variable, size in zip(variables, shape, strict=True):
            column = self._columns[variable]
            places, is_whole = places * size + column, is_whole & (column != NONE)
        shown = np.zeros(math.prod(shape), np.bool_)
        shown[places[is_whole]] = True
        return shown

    def _seen_combinations(self, parents: list[int]) -> np.ndarray:
        """A case with gaps is put down to the combinations that others show, unless it fits none."""
        shown = self._shown(parents).reshape(self._shape(parents))
        if shown.all():
            return shown
        states, seen = np.array([self._columns[parent] for parent in parents]), shown.copy()
        with_gaps = states[:, states.min(axis=0) == NONE]
        # Repeats are found far sooner among numbers than among rows.
        numbers = np.ravel_multi_index(tuple(with_gaps - NONE), [size + 1 for size in shown.shape])
        for case in with_gaps.T[np.unique(numbers, return_index=True)[1]].tolist():
            fitting = tuple(slice(None) if state == NONE else state for state in case)
            if not shown[fitting].any():
                seen[fitting] = True
        return seen

    def _is_beyond_telling(self, variable: int) -> bool:
        """Whether the tables below a hidden variable can account for the cases, whatever its own holds."""
        if self._views[variable] >= VIEWS_THAT_IDENTIFY:
            return False
        if any(map(self._is_rigid, self._observed_below[variable])):
            return False
        if self._network.nodes[variable].distribution is None:
            return False
        # Even odds at a root are an opinion, unless the tables around it are placeholders too.
        is_placeholder = self._is_blank(variable) and (
            self._network.parent_positions[variable] or any(map(self._is_blank, self._children(variable)))
        )
        return not is_placeholder

    @cached_property
    def _hidden_in_order(self) -> list[int]:
        return [variable for variable in self._network.topological_order() if variable in self.hidden]

    @cached_property
    def _observed_below(self) -> dict[int, list[int]]:
        """For each hidden variable, a few of the first observed ones on the way down, rigid ones first."""
        below: dict[int, list[int]] = {}
        for variable in reversed(self._hidden_in_order):
            found = {each for child in self._children(variable) for each in below.get(child, [child])}
            below[variable] = sorted(found, key=self._is_rigid, reverse=True)[:VIEWS_THAT_IDENTIFY]
        return below

    @cached_property
    def _views(self) -> dict[int, int]:
        """For each hidden variable, how many of its arcs lead to something observed. Parents count once."""
        views: dict[int, int] = {}
        for variable in self._hidden_in_order:
            # A hidden parent that has only the one view has it through this variable.
            above = any(views.get(parent, 2) > 1 for parent in self._network.parent_positions[variable])
            views[variable] = above + min(len(self._children(variable)), len(self._observed_below[variable]))
        return views

    def _children(self, variable: int) -> list[int]:
        return [child for child in self._network.child_positions[variable] if child in self._relevant]

    def _shape(self, variables: Sequence[int]) -> list[int]:
        return [len(self._network.variables[variable].states) for variable in variables]

    def _is_blank(self, variable: int) -> bool:
        return is_blank(self._network.nodes[variable])

    def _is_rigid(self, variable: int) -> bool:
        """A formula, a gate, or a table of zeros and ones: EM cannot move it."""
        table = self._network.nodes[variable].distribution
        return bool((table.rows.max(axis=1) == 1).all()) if isinstance(table, CPT) else table is not None
