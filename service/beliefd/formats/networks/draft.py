"""A network as a reader collects it from a file, with the refusals that all formats share."""

from collections.abc import Callable, Mapping, Sequence
from graphlib import CycleError
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from beliefd.errors import AmbiguousInput, InvalidModel, Problem, TooLarge, UnsupportedModel
from beliefd.formats.checking import checked
from beliefd.formats.networks.annotations import TRAITS, with_trait
from beliefd.formats.networks.scanner import Numbers, fault_on
from beliefd.formats.networks.table_orders import last_parent_fastest
from beliefd.formats.networks.utilities import Payoffs, WeightedSum, overall_weights
from beliefd.formats.reading import CellCount, ModelOptions, Upload
from beliefd.model.distributions import CPT, Decision, Distribution
from beliefd.model.names import NameIndex, first_repeat, listed, quoted
from beliefd.model.network import Network, Node, Utility
from beliefd.model.probabilities import Floats
from beliefd.model.temporal import TemporalNetwork
from beliefd.model.variable import Variable, check_variable_count, check_variables, combinations

# Whatever a reader can turn into a line number: an offset, or an XML element.
Place = Any
# What tools call a network that nobody named.
PLACEHOLDERS = {"unknown", "unnamed", "unnamedbn", "untitled"}
WHAT_IS_READ = (
    "Only discrete chance nodes with tables or noisy gates, decisions, and weighted sums of tables of "
    "utilities can be read."
)
ODD_TRAITS = {
    "intervals": "Intervals need bounds in order, one more than the states. They were left out for",
    "values": "Values need a finite number for each state. They were left out for",
    "role": "A role is target or observation. Another was left out for",
    "cost": "A cost is one number, 0 or more, that depends on nothing. Another was left out for",
}
AGRUM_ORDER = (
    "aGrUM wrote this file with the first parent fastest, against the standard (?parent_order=last_fastest "
    "says otherwise). That order was used for"
)


class UtilityNode(NamedTuple):
    """`about` has no states. `read` waits until the end, when it is known whether its faults matter."""

    place: Place
    about: Variable
    read: Callable[[], Payoffs | WeightedSum]


class Draft:
    """A reader declares each node, defines each table, and then calls `finish`."""

    def __init__(self, options: ModelOptions, line_of: Callable[[Place], int]) -> None:
        self.options = options
        self.line_of = line_of
        self.normalize = bool(options.normalize)
        self.title: str | None = None
        self.description: str | None = None
        self._notes: dict[str, list[str]] = {}
        self.variables: dict[str, Variable] = {}
        self.decisions: set[str] = set()
        self.utilities: set[str] = set()
        self._utility_nodes: list[UtilityNode] = []
        self.cells = CellCount(options.limits)
        self._nodes: dict[str, Node] = {}
        self._places: dict[str, Place] = {}

    def fault(self, place: Place, detail: str, kind: type[Problem] = InvalidModel, **extra: Any) -> Problem:
        return fault_on(self.line_of(place), detail, kind, **extra)

    def unsupported(self, place: Place, name: str, what: str) -> Problem:
        """`what` says what the node is or has, as in "is a continuous node"."""
        detail = f"{quoted(name)} {what}. {WHAT_IS_READ}"
        return self.fault(place, detail, UnsupportedModel, variable=name)

    def note(self, warning: str, name: str) -> None:
        """One warning, which ends with the names of all the nodes that it is about."""
        self._notes.setdefault(warning, []).append(name)

    def declare(
        self, place: Place, variable: Variable, traits: Mapping[str, str] = {}, *, is_decision: bool = False
    ) -> None:
        name = variable.name
        if name in self.variables or name in self.utilities:
            raise self._declared_twice(place, name)
        if not variable.states:
            raise self.fault(place, f"expected at least one state for {quoted(name)}.", variable=name)
        check_variable_count(len(self.variables) + 1, self.options.limits)
        self.variables[name] = self._with_traits(variable, traits) if traits else variable
        self._places[name] = place
        if is_decision:
            self.decisions.add(name)

    def _with_traits(self, variable: Variable, traits: Mapping[str, str]) -> Variable:
        """No probability depends on a trait, so an odd one is no reason to refuse a model."""
        for trait in filter(traits.get, TRAITS):
            try:
                check_variables([fuller := with_trait(variable, trait, traits[trait])], self.options.limits)
                variable = fuller
            except (ValueError, InvalidModel):
                self.note(ODD_TRAITS[trait], variable.name)
        return variable

    def declare_utility(
        self, place: Place, about: Variable, read: Callable[[], Payoffs | WeightedSum]
    ) -> None:
        if about.name in self.variables:
            raise self._declared_twice(place, about.name)
        check_variable_count(len(self._utility_nodes) + 1, self.options.limits)
        self.utilities.add(about.name)
        self._utility_nodes.append(UtilityNode(place, about, read))

    def _declared_twice(self, place: Place, name: str) -> Problem:
        return self.fault(place, f"{quoted(name)} is declared twice. Rename one.", variable=name)

    def second_table(self, place: Place, name: str, first: Place) -> Problem:
        detail = f"{quoted(name)} already has a table, on line {self.line_of(first)}. Keep one."
        return self.fault(place, detail, variable=name)

    def family(self, place: Place, names: Sequence[str]) -> list[Variable]:
        """The variables with these names: a child, then its parents."""
        return self._find(place, names[0], names)

    def _find(self, place: Place, child: str, names: Sequence[str]) -> list[Variable]:
        try:
            found = list(map(self.variables.__getitem__, names))
        except KeyError as error:
            unknown = error.args[0]
            if unknown in self.utilities:
                raise self.unsupported(
                    place, child, f"has the utility node {quoted(unknown)} as a parent"
                ) from None
            near = NameIndex(list(self.variables)).near(unknown)
            hint = f" Did you mean {listed(near)}?" if near else ""
            raise self.fault(
                place, f"expected a declared variable, but found {quoted(unknown)}.{hint}"
            ) from None
        if len(set(names)) < len(names):
            detail = f"{quoted(first_repeat(names))} is listed twice among {quoted(child)} and its parents."
            raise self.fault(place, detail, variable=child)
        return found

    def payoffs(self, place: Place, names: Sequence[str], numbers: Floats | None) -> Payoffs:
        """`names` are a utility's and then its parents'."""
        name, parents = names[0], tuple(names[1:])
        cells = combinations(self._find(place, name, parents))
        if numbers is None or not numbers.size:
            raise self.fault(place, f"the utility {quoted(name)} has no table. Give it one.", variable=name)
        if numbers.size != cells:
            raise self._wrong_size(place, name, cells, numbers)
        return Payoffs(parents, self.in_parent_order(names, numbers, None) + 0.0)

    def _wrong_size(self, place: Place, name: str, cells: int, numbers: Floats) -> Problem:
        expected = f"{cells:,}" if cells < 10**18 else "far more"
        detail = f"expected {expected} numbers for {quoted(name)}, but found {numbers.size:,}."
        return self.fault(place, detail, variable=name)

    def sized(self, place: Place, family: Sequence[Variable], numbers: Floats) -> Floats:
        """The numbers as a table's rows, if there are as many as it has cells."""
        if numbers.size != (cells := combinations(family)):
            raise self._wrong_size(place, family[0].name, cells, numbers)
        return numbers.reshape(-1, len(family[0].states))

    def bracketed(self, numbers: Numbers, family: Sequence[Variable]) -> Floats:
        """As `sized`, for a list that is flat or has each row in parentheses. Others may be transposed."""
        rows, name = self.sized(numbers.at, family, numbers.values), family[0].name
        if numbers.lists > 1 and numbers.lists != len(rows):
            detail = (
                f"expected {len(rows):,} rows in the table of {quoted(name)}, but found {numbers.lists:,}."
            )
            raise self.fault(numbers.at, detail, variable=name)
        return rows

    def in_parent_order(
        self, names: Sequence[str], rows: np.ndarray, is_first_fastest: Callable[[], bool] | None
    ) -> np.ndarray:
        """The rows with the last parent fastest. No sum can tell this order: the reader or user must.

        `is_first_fastest` is None unless the file comes from a tool that is known to reverse it.
        """
        if self.options.parent_order == "last_fastest" or not (self.options.parent_order or is_first_fastest):
            return rows
        sizes = [size for parent in names[1:] if (size := len(self.variables[parent].states)) > 1]
        if len(sizes) < 2:
            return rows
        if self.options.parent_order is None and is_first_fastest:
            if not is_first_fastest():
                return rows
            self.note(AGRUM_ORDER, names[0])
        return last_parent_fastest(rows, sizes)

    def unknown_order(self, place: Place, name: str, reason: str) -> Problem:
        detail = (
            f"{reason}, so the rows of {quoted(name)} may have the first parent fastest. Say which with "
            "?parent_order=first_fastest or ?parent_order=last_fastest."
        )
        return self.fault(place, detail, AmbiguousInput, variable=name)

    def outcomes(
        self, place: Place, child: Variable, entries: Sequence[str], states: Mapping[str, int]
    ) -> NDArray[np.int64]:
        """The states that the entries of a deterministic table name."""
        try:
            return np.fromiter(map(states.__getitem__, entries), dtype=np.int64)
        except KeyError as error:
            detail = f"expected a state of {quoted(child.name)}, but found {quoted(error.args[0])}."
            raise self.fault(place, detail, variable=child.name) from None

    def define(self, place: Place, names: Sequence[str], distribution: Distribution | None) -> None:
        """`names` are those that `family` has found. A decision is given None for its policy."""
        child = self.variables[name := names[0]]
        if name in self._nodes:
            self._check_repeat(place, name, tuple(names[1:]))
            return
        if name in self.decisions:
            distribution = Decision()
        elif distribution is None and len(child.states) == 1:
            self.cells.add(rows := combinations(self.family(place, names)))
            distribution = CPT(np.ones((rows, 1)))
        self._nodes[name] = Node(child, tuple(names[1:]), distribution)
        self._places[name] = place

    def _check_repeat(self, place: Place, name: str, parents: tuple[str, ...]) -> None:
        """Only a decision may be defined again, and in the same way."""
        if name not in self.decisions:
            raise self.second_table(place, name, self._places[name])
        if self._nodes[name].parents != parents:
            earlier = self.line_of(self._places[name])
            detail = f"{quoted(name)} is already defined, on line {earlier}, with other parents. Keep one."
            raise self.fault(place, detail, variable=name)

    def make_bare_roots_uniform(self, tool: str) -> None:
        """For a tool that does the same. A file with no tables, or that lacks others, is a mere structure."""
        chance = [node for name, node in self._nodes.items() if name not in self.decisions]
        bare = [node for node in chance if node.distribution is None]
        has_tables = any(node.distribution and node.variable.states[1:] for node in chance)
        if self.options.structure_only or not has_tables or any(node.parents for node in bare):
            return
        for node in bare:
            name, states = node.variable.name, len(node.variable.states)
            self._nodes[name] = Node(node.variable, (), CPT(np.full((1, states), 1 / states)))
            self.note(f"A root with no table is uniform, as in {tool}. That was assumed for", name)

    def finish(self) -> Upload:
        for name in self.variables:
            if name not in self._nodes:
                self.define(self._places[name], [name], None)
        try:
            network, warnings = self._checked(self._read_utilities())
        except (InvalidModel, UnsupportedModel, TooLarge) as problem:
            if self.decisions or not self.utilities:
                raise
            # With no decision they bear on no probability. All go, since part of a total would mislead.
            network, warnings = self._checked([])
            names = listed([*dict.fromkeys(self._owner(node.about.name) for node in self._utility_nodes)])
            warnings.append(f"These utility nodes were left out: {names}. {problem.detail}")
        return Upload(network, [f"{note} {listed(names)}." for note, names in self._notes.items()] + warnings)

    def _read_utilities(self) -> list[Utility]:
        """The tables, each weighted by the sums that it is part of."""
        if not self._utility_nodes:
            return []
        nodes: dict[str, Payoffs | WeightedSum] = {}
        for place, about, read in self._utility_nodes:
            if about.name in nodes:
                raise self._declared_twice(place, about.name)
            nodes[about.name], self._places[about.name] = read(), place
        weights = self._weights(nodes)
        # A sum has a table only for its constant term, in slice 0 or later.
        kept = {
            self._owner(name) for name, node in nodes.items() if isinstance(node, Payoffs) or node.constant
        }
        utilities = []
        for (name, node), (_, about, _) in zip(nodes.items(), self._utility_nodes, strict=True):
            if (owner := self._owner(name)) in kept:
                parents, table = node if isinstance(node, Payoffs) else ((), np.array([node.constant]))
                utilities.append(
                    Utility(
                        name, parents, table, weights[owner], about.title, about.description, about.position
                    )
                )
        return utilities

    def _checked(self, utilities: Sequence[Utility]) -> tuple[Network | TemporalNetwork, list[str]]:
        title = None if (self.title or "").lower() in PLACEHOLDERS else self.title
        try:
            return self._model(
                [self._nodes[name] for name in self.variables],
                utilities,
                title=self.options.title or title or None,
                description=self.options.description or self.description or None,
                normalize=self.normalize,
                structure_only=bool(self.options.structure_only),
            )
        except InvalidModel as problem:
            if (place := self._places.get(problem.extra.get("variable", ""))) is None:
                raise
            raise self.fault(place, problem.detail, **problem.extra) from None

    # `plates.TemporalDraft` extends the rest.

    def _owner(self, name: str) -> str:
        """The node of the file that a table belongs to."""
        return name

    def _weights(self, nodes: Mapping[str, Payoffs | WeightedSum]) -> Mapping[str, float]:
        try:
            return overall_weights(nodes)
        except CycleError as error:
            name = error.args[1][0]
            detail = f"the utility {quoted(name)} is part of its own sum. Remove an arc of the cycle."
            raise self.fault(self._places[name], detail, variable=name) from None

    def _model(
        self, nodes: Sequence[Node], utilities: Sequence[Utility], **settings: Any
    ) -> tuple[Network | TemporalNetwork, list[str]]:
        return checked(nodes, self.options.limits, utilities=utilities, **settings)
