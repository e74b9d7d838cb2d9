"""Time in XDSL and NET: the nodes that repeat in each slice, their transitions, and running totals."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from beliefd.errors import Problem, UnsupportedModel
from beliefd.formats.checking import checked_in_time
from beliefd.formats.networks.draft import Draft, Place
from beliefd.formats.networks.table_orders import over_parents
from beliefd.formats.networks.utilities import Payoffs, WeightedSum, overall_weights
from beliefd.formats.reading import ModelOptions
from beliefd.model.distributions import CPT
from beliefd.model.names import quoted
from beliefd.model.network import Network, Node, Utility
from beliefd.model.probabilities import Floats
from beliefd.model.temporal import BEFORE, DEFAULT_SLICES, LAST, NOW, TemporalNetwork, in_slice, variable_at
from beliefd.model.variable import Variable


class TemporalDraft(Draft):
    """A transition is defined like any table, over *copies* of the nodes, named with BEFORE or NOW.

    The network is an ordinary one unless `set_slices` is called.
    """

    def __init__(self, options: ModelOptions, line_of: Callable[[Place], int]) -> None:
        super().__init__(options, line_of)
        self.slices: int | None = None
        # The nodes that do not repeat.
        self.times: dict[str, str] = {}
        self._copies: set[str] = set()

    def set_slices(self, place: Place, text: str, least: int = 1) -> None:
        """`text` is empty if the file gives no number."""
        if text and not re.fullmatch("[0-9]{1,9}", text):
            raise self.fault(place, f"expected a number of slices, but found {quoted(text)}.")
        self.slices = max(int(text or DEFAULT_SLICES), least)

    def reaches_too_far(self, place: Place, name: str) -> Problem:
        detail = (
            f"{quoted(name)} reaches back more than one slice. Add a variable that holds the earlier value, "
            "so that each arc crosses one slice at most."
        )
        return self.fault(place, detail, UnsupportedModel, variable=name)

    def copy_of(self, place: Place, name: str, end: str) -> str:
        """Declares a repeating node as a transition sees it, BEFORE or NOW, and returns that name."""
        if name in self.times:
            detail = f"{quoted(name)} does not repeat in each slice, so no arc across time can touch it."
            raise self.fault(place, detail, variable=name)
        if (copy := name + end) in self._copies:
            return copy
        if copy in self.variables or copy in self.utilities:
            raise self._declared_twice(place, copy)
        self._copies.add(copy)
        if name in self.utilities:
            self.utilities.add(copy)
        else:
            self.variables[copy], self._places[copy] = variable_at(self.family(place, [name])[0], end), place
        if name in self.decisions:
            self.decisions.add(copy)
        return copy

    def repeat(
        self, place: Place, names: Sequence[str], previous: Mapping[str, str], read: Callable[[], Payoffs]
    ) -> None:
        """Makes a node's table in slice 0 its transition too, with `previous` in place of those parents.

        `read` gives the table if it is a utility's.
        """
        name, *parents = names
        copy, order = self.copy_of(place, name, NOW), sorted(parents, key=previous.__contains__)
        later = [self.copy_of(place, previous[each], BEFORE) if each in previous else each for each in order]

        def moved(table: Floats) -> Floats:
            return over_parents(table, self._find(place, name, parents), self._find(place, name, order))

        if name in self.utilities:
            self.declare_utility(
                place, Variable(copy, ()), lambda: Payoffs(tuple(later), moved(read().table))
            )
        else:
            own = self._nodes[name].distribution
            self.define(place, [copy, *later], CPT(moved(own.rows)) if isinstance(own, CPT) else None)

    def _owner(self, name: str) -> str:
        return name.removesuffix(NOW) if name in self._copies else name

    def _weights(self, nodes: Mapping[str, Payoffs | WeightedSum]) -> Mapping[str, float]:
        weights = super()._weights(nodes)  # which refuses a cycle
        if self.slices is None:
            return weights
        steady = {}
        for name, by_slice in _weights_by_slice(nodes, self.times).items():
            if not math.isclose(min(by_slice), max(by_slice)):
                raise self.unsupported(self._places[name], name, "counts more in some slices than in others")
            steady[name] = by_slice[0]
        return steady

    def _model(
        self, nodes: Sequence[Node], utilities: Sequence[Utility], **settings: Any
    ) -> tuple[Network | TemporalNetwork, list[str]]:
        if self.slices is None:
            return super()._model(nodes, utilities, **settings)
        transitions: list[Node | Utility] = [
            replace(node, variable=self.variables[owner])
            for name, node in self._nodes.items()
            if (owner := self._owner(name)) != name
        ]
        transitions += [
            replace(each, name=self._owner(each.name)) for each in utilities if each.name in self._copies
        ]
        nodes = [node for node in nodes if node.variable.name not in self._copies]
        utilities = [each for each in utilities if each.name not in self._copies]
        return checked_in_time(
            nodes, transitions, self.times, self.slices, self.options.limits, utilities=utilities, **settings
        )


def _weights_by_slice(
    nodes: Mapping[str, Payoffs | WeightedSum], times: Mapping[str, str]
) -> dict[str, list[float]]:
    """How much each utility node counts in the total, in each slice of some short unrollings."""

    def placed(name: str, number: int) -> str:
        return name if name in times else in_slice(name.removesuffix(BEFORE), number - name.endswith(BEFORE))

    found: dict[str, list[float]] = defaultdict(list)
    # A slice's weights follow from the next one's, so once two in the middle agree, any number would.
    for slices in (1, 4):
        owners, unrolled = {}, {}
        for name in [name for name in nodes if not name.endswith(NOW)]:
            numbers = range(slices) if name not in times else [slices - 1 if times[name] == LAST else 0]
            for number in numbers:
                node = nodes.get(name + NOW, nodes[name]) if number else nodes[name]
                if isinstance(node, WeightedSum):
                    node = WeightedSum({placed(each, number): by for each, by in node.weights.items()})
                owners[placed(name, number)], unrolled[placed(name, number)] = name, node
        for name, weight in overall_weights(unrolled).items():
            found[owners[name]].append(weight)
    return found
