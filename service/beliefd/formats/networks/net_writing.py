"""Writes Hugin's NET language."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from beliefd.formats.networks import writing
from beliefd.formats.networks.annotations import OWN_PREFIX, Position, traits_of, upside_down
from beliefd.formats.networks.net import SUBTYPES
from beliefd.limits import Limits
from beliefd.model.distributions import Decision
from beliefd.model.network import Network, Utility
from beliefd.model.probabilities import Floats
from beliefd.model.variable import Variable

# Within what NumPy and orjson can nest. NET's brackets are only for the eye.
MAX_DEPTH = 32
TO_PARENTHESES = bytes.maketrans(b"[],", b"() ")


def write(network: Network, limits: Limits) -> bytes:
    rule = "a node's name is letters, digits and _ with no digit first, and states lose their outer spaces"
    writing.check_names(network, "NET", rule, holds_name=str.isidentifier, holds_state=_is_trimmed)
    network = writing.with_memory_arcs(network, limits)
    tables = writing.full_cpts(network, limits)
    parts = [f"net\n{{\n{_string('name', network.title)}{_string('HR_Desc', network.description)}}}\n"]
    state_lists = {states: " ".join(map(writing.string, states)) for states in writing.state_lists(network)}
    positions = upside_down([each.position for each in network.variables + network.utilities])
    for node, position in zip(network.nodes, positions, strict=False):
        variable, kind = node.variable, "decision" if isinstance(node.distribution, Decision) else "node"
        about = _about(variable, position) if position or variable.title or variable.description else ""
        states = f"  states = ({state_lists[variable.states]});\n"
        parts.append(f"\n{kind} {variable.name}\n{{\n{states}{about}{_trait_fields(variable)}}}\n")
    for utility, position in zip(network.utilities, positions[len(network.nodes) :], strict=True):
        parts.append(f"\nutility {utility.name}\n{{\n{_about(utility, position)}}}\n")
    size_of = [len(variable.states) for variable in network.variables].__getitem__
    for node, parents, table in zip(network.nodes, network.parent_positions, tables, strict=True):
        data = None if table is None else _nested(table, map(size_of, parents))
        parts.append(_potential(node.variable.name, node.parents, data))
    for utility in network.utilities:
        sizes = [len(parent.states) for parent in network.parents_of(utility)]
        parts.append(
            _potential(utility.name, utility.parents, _nested(writing.weighted_table(utility), sizes[:-1]))
        )
    return "".join(parts).encode()


def _potential(name: str, parents: Sequence[str], data: str | None) -> str:
    given = f" | {' '.join(parents)}" if parents else ""
    body = "" if data is None else f"  data = {data};\n"
    return f"\npotential ({name}{given})\n{{\n{body}}}\n"


def _trait_fields(variable: Variable) -> str:
    """Hugin's own `state_values` must ascend, and aGrUM refuses a file in which they start at -infinity."""
    fields = ""
    for trait, text in traits_of(variable).items():
        if trait in SUBTYPES and _ascends(map(float, ["-inf", *text.split()])):
            fields += (
                f"  subtype = {SUBTYPES[trait]};\n  state_values = ({text.replace('inf', 'infinity')});\n"
            )
        else:
            fields += _string(OWN_PREFIX + trait, text)
    return fields


def _ascends(numbers: Iterable[float]) -> bool:
    return all(low < high for low, high in pairwise(numbers))


def _is_trimmed(name: str) -> bool:
    return name == name.strip()


def _about(node: Variable | Utility, position: Position | None) -> str:
    place = "  position = ({} {});\n".format(*map(round, position)) if position else ""
    return _string("label", node.title) + place + _string("HR_Desc", node.description)


def _string(name: str, text: str | None) -> str:
    return f"  {name} = {writing.string(text)};\n" if text else ""


def _nested(table: Floats, parent_sizes: Iterable[int]) -> str:
    """A row to a line, inside a level of parentheses for each parent."""
    shape = (*parent_sizes, -1)
    lists = writing.as_json(table.reshape(shape) if len(shape) <= MAX_DEPTH else table)
    return lists.replace(b"],", b"]\n    ").translate(TO_PARENTHESES).decode()
