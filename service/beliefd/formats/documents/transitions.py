"""What time adds to a network's JSON document: `slices`, `time` and `transition`."""

from collections.abc import Callable, Mapping, Sequence

from beliefd.errors import InvalidModel, InvalidRequest
from beliefd.formats.documents import reading
from beliefd.formats.documents.nodes import read_node, read_utility
from beliefd.formats.documents.reading import Members, variables_named
from beliefd.formats.reading import CellCount
from beliefd.limits import Limits
from beliefd.model.distributions import Decision
from beliefd.model.names import quoted
from beliefd.model.network import Node, Utility
from beliefd.model.network_checks import with_formula_parents
from beliefd.model.proposition_syntax import with_names
from beliefd.model.temporal import BEFORE, FIRST, NOW, check_names, name_of, variable_at
from beliefd.model.variable import Variable, VariableIndex

TIME_FIELDS = ("time", "transition")
GATES = ("noisy_or", "noisy_max")


def mentions_time(document: Members, entries: Sequence[Members]) -> bool:
    return bool(document.get("slices")) or any(
        each.get(field) is not None for each in entries for field in TIME_FIELDS
    )


class TransitionReader:
    """Spells out which slice each name in a transition means, and then reads it as any other table."""

    def __init__(
        self, variables: Sequence[Variable], times: Mapping[str, str], limits: Limits, normalize: bool
    ) -> None:
        check_names([variable.name for variable in variables], times)
        self._times, self._limits, self._normalize = times, limits, normalize
        self._own = VariableIndex(variables)
        self._index = VariableIndex([*variables, *(variable_at(each, BEFORE) for each in variables)])
        self._cells = CellCount(limits)

    def read(self, part: Node | Utility, transition: Members) -> Node | Utility:
        """As `checked_temporal` takes it."""
        members, name = self.spelled_out(part, transition), name_of(part)
        if isinstance(part, Utility):
            utility = read_utility(members | {"name": name + NOW}, self._index)
            return Utility(name, utility.parents, utility.table)
        node = read_node(variable_at(part.variable, NOW), members, self._index, self._cells, self._normalize)
        return Node(part.variable, node.parents, node.distribution)

    def spelled_out(self, part: Node | Utility, transition: Members) -> Members:
        """With `previous` among its `parents`, and each mention of those ending in BEFORE."""
        name, members = name_of(part), dict(transition)
        place = f"The transition of {quoted(name)}"
        if isinstance(part, Node) and isinstance(part.distribution, Decision):
            members.setdefault("decision", True)
        previous = _exact_names(members.pop("previous", None) or [], f"{place}: 'previous'", self._own)
        if (listed := members.get("parents")) is None:
            own = with_formula_parents(part, self._own, self._limits) if isinstance(part, Node) else part
            parents = [parent for parent in own.parents if self._times.get(parent) != FIRST]
        else:
            parents = _exact_names(listed, f"{place}: 'parents'", self._own)
        # A plain name means the previous slice wherever it can mean nothing else.
        earlier = {*previous, name}.difference(parents)
        scope = dict.fromkeys([*parents, *(each + BEFORE for each in previous)])

        def spelled(mention: str) -> str:
            if (position := self._index.find(mention)) is None:
                return mention
            found = self._index.names[position]
            return found + BEFORE if found in earlier else found

        def cause(mention: str) -> str:
            """A gate or formula adds those that it names to the parents."""
            (found,) = _exact_names([spelled(mention)], place, self._index)
            scope[found] = None
            return found

        if members.get("rows") is not None:
            members["rows"] = [
                row | {"given": _rekeyed(row.get("given", {}), spelled, place)} for row in members["rows"]
            ]
        if members.get("formula") is not None:
            with reading.naming(f"{place} has a bad formula", (InvalidRequest,)):
                members["formula"] = with_names(members["formula"], cause, self._limits)
        for gate in GATES:
            if members.get(gate) is not None:
                members[gate] = members[gate] | {
                    "causes": _rekeyed(members[gate].get("causes", {}), cause, place)
                }
        return members | {"parents": sorted(scope, key=lambda each: each not in self._own.exact)}


def _exact_names(names: list[str], place: str, index: VariableIndex) -> list[str]:
    return [variable.name for variable in variables_named(names, index, place)]


def _rekeyed(members: Members, rename: Callable[[str], str], place: str) -> Members:
    renamed = {rename(name): value for name, value in members.items()}
    if len(renamed) < len(members):
        raise InvalidModel(
            f"{place} names one variable twice. In the previous slice, end its name with {BEFORE}."
        )
    return renamed
