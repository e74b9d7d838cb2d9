"""Temporal networks (dynamic Bayesian networks). `checked_temporal` makes one from untrusted parts.

Each table is held once, in an ordinary network called the template, so that checks, storage, edits and
comparisons need nothing new. Its nodes are, in this order:

    Rain       each variable, with its table in slice 0, and in later slices too unless it has a transition
    Rain[t-1]  a stand-in for each variable that a transition reads in the previous slice
    Rain[t]    each transition. Its parents in its own slice go by their plain names.

Utilities have transitions in the same way.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np

from beliefd.errors import InvalidModel, TooLarge
from beliefd.limits import Limits
from beliefd.model.distributions import CPT, Decision, Formula
from beliefd.model.names import quoted
from beliefd.model.network import Network, Node, Utility
from beliefd.model.network_checks import check_no_cycle, checked_network, compiled_cells, unchecked
from beliefd.model.probabilities import check_cell_count
from beliefd.model.proposition_syntax import with_names
from beliefd.model.variable import Variable, VariableIndex

STATIC, FIRST, LAST = TIMES = ("static", "first", "last")
# The fewest that show every table.
DEFAULT_SLICES = 2
BEFORE, NOW = "[t-1]", "[t]"
SLICED = re.compile(r"(.*)\[(?:[0-9]+|t|t-1)\]", re.DOTALL)
# By a child's time, those that its parents may have. None is for what repeats.
PARENT_TIMES: dict[str | None, set[str | None]] = {
    STATIC: {STATIC, FIRST},
    FIRST: {STATIC, FIRST},
    None: {STATIC, FIRST, None},
    LAST: {STATIC, None, LAST},
}

Part = TypeVar("Part", Node, Utility)


def in_slice(name: str, number: int | str) -> str:
    return f"{name}[{number}]"


def name_of(part: Node | Utility) -> str:
    return part.variable.name if isinstance(part, Node) else part.name


@dataclass(frozen=True, eq=False)
class TemporalNetwork:
    """`times` has one of TIMES for each variable or utility that does not repeat."""

    kind: ClassVar[str] = Network.kind

    template: Network
    times: Mapping[str, str]
    slices: int

    @cached_property
    def nodes(self) -> list[Node]:
        """Each variable's own, without the stand-ins and transitions."""
        return self._own(self.template.nodes)

    @cached_property
    def utilities(self) -> list[Utility]:
        return self._own(self.template.utilities)

    @property
    def parts(self) -> list[Any]:
        return [*self.nodes, *self.utilities]

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        return tuple([node.variable for node in self.nodes])

    @cached_property
    def index(self) -> VariableIndex:
        return VariableIndex(self.variables, utilities=[utility.name for utility in self.utilities])

    @cached_property
    def previous(self) -> dict[str, str]:
        """By each stand-in's name, that of its variable."""
        names = self.template.index.exact
        return {
            name + BEFORE: name for name in self.index.names if self._repeats(name) and name + BEFORE in names
        }

    @property
    def title(self) -> str | None:
        return self.template.title

    @property
    def description(self) -> str | None:
        return self.template.description

    @property
    def structure_only(self) -> bool:
        return self.template.structure_only

    @property
    def parameters(self) -> int:
        stand_ins = [self.variables[self.index.exact[name]] for name in self.previous.values()]
        return self.template.parameters - sum(len(variable.states) - 1 for variable in stand_ins)

    def transition_of(self, part: Part) -> Part | None:
        name = name_of(part)
        return self._by_name.get(name + NOW) if self._repeats(name) else None

    @property
    def transitions(self) -> list[Node | Utility]:
        """As `checked_temporal` takes them."""
        return [transition_as(part, found) for part in self.parts if (found := self.transition_of(part))]

    def written_arcs(self, part: Any) -> dict[str, list[str]]:
        """Those of its transition, as a document gives them: without `parents` if they are the usual ones."""
        arcs = self.arcs_of(self._by_name[name_of(part) + NOW])
        if arcs["parents"] == [parent for parent in part.parents if self.times.get(parent) != FIRST]:
            del arcs["parents"]
        return arcs

    def arcs_of(self, transition: Node | Utility) -> dict[str, list[str]]:
        """Its `parents` in its own slice, and its `previous` ones, all by their plain names."""
        return {
            "parents": [name for name in transition.parents if name not in self.previous],
            "previous": [self.previous[name] for name in transition.parents if name in self.previous],
        }

    def describe(self) -> dict[str, Any]:
        described = Network(tuple(self.nodes), utilities=tuple(self.utilities)).describe()
        entries = [*described["variables"], *described.get("utilities", ())]
        for part, entry in zip(self.parts, entries, strict=True):
            if (transition := self.transition_of(part)) is not None:
                entry["transition"] = self.arcs_of(transition)
            elif not self._repeats(entry["name"]):
                entry["time"] = self.times[entry["name"]]
        return described | {"structure_only": self.structure_only, "slices": self.slices}

    def check_slices(self, slices: int, limits: Limits) -> None:
        """Refuses to unroll to more than an ordinary network may hold."""
        first, second = (self.unrolled(count) for count in (1, 2))

        def grown(size: Callable[[Network], int]) -> int:
            return size(first) + (slices - 1) * (size(second) - size(first))

        what = f"Unrolled to {slices:,} slices, the network"
        if (count := grown(lambda each: len(each.nodes) + len(each.utilities))) > limits.variables:
            raise TooLarge(
                f"{what} has {count:,} variables; the limit is {limits.variables:,}. Lower 'slices'. It does "
                "not bound filter, smooth or most-probable-sequence, which never unroll."
            )
        check_cell_count(grown(compiled_cells), what, limits)

    def unrolled(self, slices: int) -> Network:
        """What repeats is named as in `Rain[3]`. The slices share their tables' memory."""
        nodes, utilities = self._unrolled(self.nodes, slices), self._unrolled(self.utilities, slices)
        return Network(tuple(nodes), self.title, self.description, tuple(utilities))

    def any_slice(self) -> Network:
        """A slice after the first, and its end, as if all that it reads from before could be anything."""
        read = [*self.previous, *(name for name in self.index.names if self.times.get(name) == STATIC)]
        nodes = [stand_in(self._by_name[name].variable) for name in read]
        for node in self.nodes:
            if self.times.get(node.variable.name) in (None, LAST):
                nodes.append(replace(self.transition_of(node) or node, variable=node.variable))
        return Network(tuple(nodes))

    @cached_property
    def _by_name(self) -> dict[str, Any]:
        """Every node and utility of the template."""
        return {
            name_of(part): part for parts in (self.template.nodes, self.template.utilities) for part in parts
        }

    def _repeats(self, name: str) -> bool:
        return name not in self.times

    def _own(self, parts: Iterable[Part]) -> list[Part]:
        made = {name + end for name in self._by_name if self._repeats(name) for end in (BEFORE, NOW)}
        return [part for part in parts if name_of(part) not in made]

    def _unrolled(self, parts: Sequence[Part], slices: int) -> list[Part]:
        def at(times: Sequence[str | None]) -> list[Part]:
            return [part for part in parts if self.times.get(name_of(part)) in times]

        unrolled = [self._placed(part, part, 0) for part in at([STATIC, FIRST, None])]
        later = [(part, self.transition_of(part) or part) for part in at([None])]
        unrolled += [self._placed(*pair, number) for number in range(1, slices) for pair in later]
        return unrolled + [self._placed(part, part, slices - 1) for part in at([LAST])]

    def _placed(self, part: Node | Utility, table: Any, number: int) -> Any:
        """`part` in that slice, with the parents and numbers of `table`."""

        def placed(name: str) -> str:
            if name in self.previous:
                return in_slice(self.previous[name], number - 1)
            return in_slice(name, number) if self._repeats(name) else name

        def about(own: Variable | Utility) -> dict[str, Any]:
            """A saved position is for one copy alone, so the drawing lays them all out afresh."""
            title = in_slice(own.title, number) if own.title and self._repeats(own.name) else own.title
            return {"name": placed(own.name), "title": title, "position": None}

        parents = tuple(map(placed, table.parents))
        if isinstance(part, Utility):
            return replace(table, parents=parents, description=part.description, **about(part))
        distribution, index = table.distribution, self.template.index
        if isinstance(distribution, Formula):
            text = with_names(distribution.text, lambda name: placed(index.names[index.position(name)]))
            distribution = Formula(text)
        return Node(
            replace(part.variable, **about(part.variable)), parents, distribution, table.impossible_rows
        )


def stand_in(variable: Variable) -> Node:
    """A root that may be in any state."""
    count = len(variable.states)
    return Node(variable, (), CPT(np.full((1, count), 1 / count)))


def variable_at(variable: Variable, end: str) -> Variable:
    """As the template has it in the slice BEFORE or NOW: just its states and their numbers."""
    return replace(
        variable, name=variable.name + end, title=None, description=None, position=None, role=None, cost=None
    )


def transition_as(part: Node | Utility, transition: Any) -> Node | Utility:
    """A transition of the template, under its variable's or utility's name. Blank rows are blank again."""
    if isinstance(part, Utility):
        return Utility(part.name, transition.parents, transition.table)
    return unchecked(transition, part.variable)


def check_names(names: Sequence[str], times: Mapping[str, str]) -> None:
    repeating = set(names).difference(times)
    for name in names:
        if (match := SLICED.fullmatch(name)) and match[1] in repeating:
            raise InvalidModel(
                f"{quoted(name)} is what {quoted(match[1])} is called in a slice. Rename one.", variable=name
            )


def checked_temporal(
    nodes: Sequence[Node],
    transitions: Sequence[Node | Utility],
    times: Mapping[str, str],
    slices: int,
    limits: Limits,
    *,
    utilities: Sequence[Utility] = (),
    **settings: Any,
) -> tuple[TemporalNetwork, list[str]]:
    """As `checked_network`, whose `settings` it takes.

    A transition has the name of its variable or utility. Its parents are those in its own slice, and then
    those in the previous one, each of which is named with BEFORE at its end.
    """
    parts: list[Node | Utility] = [*nodes, *utilities]
    check_names(list(map(name_of, parts)), times)
    given: dict[str, Any] = {name_of(transition): transition for transition in transitions}
    read = {parent for transition in transitions for parent in transition.parents}
    variables = [node.variable for node in nodes]
    remembered = [each for each in variables if each.name + BEFORE in read]
    _check_transitions(given, [each.name for each in remembered], times)
    added = [stand_in(variable_at(each, BEFORE)) for each in remembered]
    added += [
        replace(given[each.name], variable=variable_at(each, NOW)) for each in variables if each.name in given
    ]
    payoffs = [
        Utility(each.name + NOW, given[each.name].parents, given[each.name].table, each.weight)
        for each in utilities
        if each.name in given
    ]
    try:
        template, warnings = checked_network(
            [*nodes, *added], limits, utilities=[*utilities, *payoffs], **settings
        )
    except InvalidModel as problem:
        if (name := str(problem.extra.get("variable")).removesuffix(NOW)) in given:
            problem.extra["variable"] = name
        raise
    model = TemporalNetwork(
        template, {name: times[name] for name in map(name_of, parts) if name in times}, slices
    )
    if all(variable.name in times for variable in variables):
        raise InvalidModel("No variable repeats in each slice. Leave out the 'time' of those that do.")
    for part in model.parts:
        _check_parents(model, part)
    check_no_cycle(model.any_slice())
    model.check_slices(slices, limits)
    return model, warnings


def _check_transitions(changing: Iterable[str], read: Iterable[str], times: Mapping[str, str]) -> None:
    for names, fault in (
        (changing, "it can have no transition"),
        (read, "it has no previous value. List it among the parents"),
    ):
        for name in names:
            if name in times:
                raise InvalidModel(f"{quoted(name)} has the time {times[name]!r}, so {fault}.", variable=name)


def _check_parents(model: TemporalNetwork, part: Part) -> None:
    name, times = name_of(part), model.times
    time, transition = times.get(name), model.transition_of(part)

    def described(name: str) -> str:
        when = f"has the time {times[name]!r}" if name in times else "repeats in each slice"
        return f"{quoted(name)}, which {when}"

    def refuse(parent: str, way_out: str) -> InvalidModel:
        return InvalidModel(
            f"{described(name)}, cannot depend on {described(parent)}{way_out}", variable=name
        )

    for parent in part.parents:
        if parent not in model.index.exact:
            raise InvalidModel(
                f"{quoted(name)} can depend on {quoted(parent)} only in its transition.", variable=name
            )
        if times.get(parent) not in PARENT_TIMES[time]:
            raise refuse(parent, ". Change the time of one of them.")
    distributions = [getattr(each, "distribution", None) for each in (part, transition or part)]
    if isinstance(distributions[0], Decision) != isinstance(distributions[1], Decision):
        raise InvalidModel(
            f"{quoted(name)} must be a decision in its transition too, or in neither.", variable=name
        )
    for parent in (transition or part).parents if time is None else ():
        if times.get(parent) in (FIRST, LAST):
            raise refuse(parent, ", after slice 0. Give it a transition without that parent.")
