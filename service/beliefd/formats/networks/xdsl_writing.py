"""Writes GeNIe's XDSL. Large deterministic and noisy-MAX nodes stay compact."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, assert_never

import numpy as np

from beliefd.errors import UnsupportedModel
from beliefd.formats.networks import writing
from beliefd.formats.networks.annotations import OWN_PREFIX, traits_of
from beliefd.formats.networks.table_orders import over_parents
from beliefd.formats.networks.xdsl import TIMES
from beliefd.formats.networks.xml_tree import escaped, holds_text
from beliefd.limits import Limits
from beliefd.model.distributions import CPT, Decision, Deterministic, Formula, NoisyMax, NoisyOr, as_noisy_max
from beliefd.model.names import quoted
from beliefd.model.network import Network, Node, Utility
from beliefd.model.probabilities import Floats, check_cell_count
from beliefd.model.temporal import FIRST, NOW, STATIC, TemporalNetwork, name_of
from beliefd.model.variable import Variable, combinations

# Only GeNIe reads the compact nodes, so a small one is written as the table that every tool reads.
MAX_EXPANDED_CELLS = 1024
HALF_WIDTH, HALF_HEIGHT = 40, 20
GRID_COLUMNS = 10
STYLE = '<interior color="e5f6f7" /><outline color="000080" /><font color="000000" name="Arial" size="8" />'


def write(model: Network | TemporalNetwork, limits: Limits) -> bytes:
    network = model if isinstance(model, Network) else model.template
    rule = "a variable's name has no spaces, a state's no outer ones, and XML has no control codes"
    writing.check_names(network, "XDSL", rule, holds_name=_is_one_word, holds_state=holds_text)
    writing.check_is_fitted(network, "XDSL")
    identifier = re.sub(r"\W|^(?=[\d_])", "x", network.title or "unknown", flags=re.ASCII)
    opening = f'<?xml version="1.0" encoding="UTF-8"?>\n<smile version="1.0" id="{identifier}">\n'
    parts = _plain_parts(model, limits) if isinstance(model, Network) else _plate_parts(model, limits)
    return "".join([opening, *parts, "</smile>\n"]).encode()


def _plain_parts(network: Network, limits: Limits) -> Iterator[str]:
    network = writing.with_memory_arcs(network, limits)
    forms = _forms(network, limits)
    yield "  <nodes>\n"
    for node in map(network.nodes.__getitem__, network.topological_order()):  # as GeNIe needs
        yield _variable_element(node, *forms[node])
    for utility in network.utilities:
        yield _entry("utility", utility.name, utility.parents, _numbers("utilities", utility.table))
    if total := _total(network):
        yield _entry("mau", total.name, total.parents, _numbers("weights", total.table))
    yield "  </nodes>\n"
    yield from _costs(network)
    yield from _layout(network, network.variables + network.utilities + ((total,) if total else ()))


def _plate_parts(model: TemporalNetwork, limits: Limits) -> Iterator[str]:
    """Arcs for memory would reach back to every slice, so there are none. GeNIe forgets nothing anyway."""
    model = _with_same_arcs_in_each_slice(model, limits)
    pairs = [(node, later) for node in model.nodes if (later := model.transition_of(node))]
    forms = _forms(model.template, limits, pairs)
    for utility in model.template.utilities:
        forms[utility] = "utility", _numbers("utilities", writing.weighted_table(utility))
    places = {time: "" if time == STATIC else f' dynamic="{place}"' for place, time in TIMES.items()}
    parts: list[Any] = [*_in_file_order(model), *model.utilities]
    yield "  <nodes>\n"
    for part in parts:
        (tag, body), place = forms[part], places[model.times.get(name_of(part))]
        if isinstance(part, Node):
            yield _variable_element(part, tag, body, place)
        else:
            yield _entry(tag, part.name, part.parents, body, place)
    yield f'  </nodes>\n  <dynamic numslices="{model.slices}">\n'
    for part in parts:
        if transition := model.transition_of(part):
            tag, body = forms[transition]
            yield _entry(tag, name_of(part), model.arcs_of(transition)["previous"], body, ' order="1"')
    yield "  </dynamic>\n"
    yield from _costs(model.template)
    yield from _layout(model.template, [*model.variables, *model.utilities])


def _with_same_arcs_in_each_slice(model: TemporalNetwork, limits: Limits) -> TemporalNetwork:
    """GeNIe lists a node's parents once. Its transition has them all, less those that feed only slice 0."""
    template, changed = model.template, dict[Any, Any]()
    parts: list[Any] = [*model.nodes, *model.utilities]
    for part in parts:
        if (transition := model.transition_of(part)) is None:
            continue
        parents = [*dict.fromkeys([*part.parents, *model.arcs_of(transition)["parents"]])]
        later = [name for name in parents if model.times.get(name) != FIRST]
        later += [name for name in transition.parents if name in model.previous]
        changed[part] = _with_parents(template, part, parents, limits)
        changed[transition] = _with_parents(template, transition, later, limits)
    nodes = tuple([changed.get(node, node) for node in template.nodes])
    utilities = tuple([changed.get(utility, utility) for utility in template.utilities])
    template = replace(template, nodes=nodes, utilities=utilities)
    if len(template.topological_order()) < len(nodes):
        raise _differing_arcs("arcs that turn round after slice 0")
    return replace(model, template=template)


def _with_parents(network: Network, part: Node | Utility, names: Sequence[str], limits: Limits) -> Any:
    if part.parents == (parents := tuple(names)):
        return part
    had, wanted = network.parents_of(part), network.parents_of(replace(part, parents=parents))
    if isinstance(part, Node) and isinstance(part.distribution, Decision):
        if len(wanted) > len(had):
            what = f"a decision, such as {quoted(name_of(part))}, that sees other things after slice 0"
            raise _differing_arcs(what, variable=name_of(part).removesuffix(NOW))
        return replace(part, parents=parents)
    width = 1 if isinstance(part, Utility) else len(part.variable.states)
    check_cell_count(combinations(wanted) * width, f"The full table of {quoted(name_of(part))}", limits)
    if isinstance(part, Utility):
        return replace(part, parents=parents, table=over_parents(part.table, had, wanted))
    return Node(part.variable, parents, CPT(over_parents(network.table_of(part, limits), had, wanted)))


def _differing_arcs(what: str, **extra: Any) -> UnsupportedModel:
    return UnsupportedModel(f"XDSL cannot hold {what}. Export as json, or unrolled with slices=.", **extra)


def _in_file_order(model: TemporalNetwork) -> list[Node]:
    """Parents before their children, and decisions in the order in which they are made."""
    network = Network(tuple(model.nodes))
    is_decision = [isinstance(node.distribution, Decision) for node in network.nodes]
    return [network.nodes[position] for position in network.topological_order(is_decision)]


def _forms(
    network: Network, limits: Limits, pairs: Sequence[tuple[Node, Node]] = ()
) -> dict[Node | Utility, tuple[str, str]]:
    """Each node's tag, and the elements that hold its numbers. The nodes of a pair must share a tag."""
    forms: dict[Any, tuple[str, str]] = {
        node: form for node in network.nodes if (form := _compact_form(network, node))
    }
    for pair in pairs:
        if len({forms[node][0] if node in forms else None for node in pair}) > 1:
            for node in pair:
                forms.pop(node, None)
    for node, table in zip(network.nodes, writing.full_cpts(network, limits, compact=forms), strict=True):
        if table is not None:
            forms[node] = "cpt", _numbers("probabilities", table)
        elif isinstance(node.distribution, Decision):
            forms[node] = "decision", ""
    return forms


def _variable_element(node: Node, tag: str, body: str, attributes: str = "") -> str:
    variable = node.variable
    attributes += f' diagtype="{variable.role}" ranked="true"' if variable.role else ""
    for trait, text in traits_of(variable).items():
        if trait in ("intervals", "values"):
            body += f'      <property id="{OWN_PREFIX}{trait}">{text}</property>\n'
    states = "".join([f'      <state id="{escaped(state)}" />\n' for state in variable.states])
    return _entry(tag, variable.name, node.parents, body, attributes, states)


def _entry(
    tag: str, name: str, parents: Sequence[str], body: str, attributes: str = "", states: str = ""
) -> str:
    arcs = _element("parents", " ".join(map(escaped, parents)))
    return f'    <{tag} id="{escaped(name)}"{attributes}>\n{states}{arcs}{body}    </{tag}>\n'


def _numbers(tag: str, numbers: Floats) -> str:
    return _element(tag, writing.number_list(numbers))


def _total(network: Network) -> Utility | None:
    """The `mau` node that holds the weights, as its table, if any is needed."""
    if all(utility.weight == 1 for utility in network.utilities):
        return None
    parents = tuple([utility.name for utility in network.utilities])
    taken = {*network.index.names, *parents}
    name = next(name for number in count() if (name := f"Total{number or ''}") not in taken)
    return Utility(name, parents, np.array([utility.weight for utility in network.utilities], np.float64))


def _costs(network: Network) -> list[str]:
    costs = [
        f'    <node id="{escaped(variable.name)}"><cost>{traits_of(variable)["cost"]}</cost></node>\n'
        for variable in network.variables
        if variable.cost is not None
    ]
    return ["  <observationcost>\n", *costs, "  </observationcost>\n"] if costs else []


def _is_one_word(name: str) -> bool:
    return holds_text(name) and len(name.split()) == 1


def _element(tag: str, text: str) -> str:
    return f"      <{tag}>{text}</{tag}>\n" if text else ""


def _compact_form(network: Network, node: Node) -> tuple[str, str] | None:
    """The tag and body of a large gate, if XDSL has a form for it."""
    match gate := node.distribution:
        case CPT() | Formula() | Decision() | None:
            return None
        case Deterministic() | NoisyOr() | NoisyMax():
            parents = network.parents_of(node)
        case _:
            assert_never(gate)
    if combinations(parents) * len(node.variable.states) <= MAX_EXPANDED_CELLS:
        return None
    if isinstance(gate, Deterministic):
        return _deterministic_form(gate, node.variable.states)
    return _noisy_max_form(as_noisy_max(gate, node.variable, parents))


def _deterministic_form(gate: Deterministic, states: Sequence[str]) -> tuple[str, str] | None:
    if not all(map(_is_one_word, states)):
        return None
    names = list(map(escaped, states))
    outcomes = " ".join([names[state] for state in gate.outcomes.tolist()])
    return "deterministic", _element("resultingstates", outcomes)


def _noisy_max_form(gate: NoisyMax) -> tuple[str, str] | None:
    """GeNIe needs the absent state last, and each parent to have a state with no effect, listed last."""
    strengths, rows = [], []
    for effect in gate.effects:
        is_idle = ~effect[:, :-1].any(axis=1)
        if gate.absent != len(gate.leak) - 1 or not is_idle.any():
            return None
        order = np.argsort(is_idle, kind="stable")
        strengths += order.tolist()
        rows.append(effect[order])
    parameters = _numbers("parameters", np.vstack([*rows, gate.leak]))
    return "noisymax", _element("strengths", " ".join(map(str, strengths))) + parameters


def _layout(network: Network, nodes: Sequence[Variable | Utility]) -> Iterator[str]:
    title = escaped(network.title or "unknown")
    yield f'  <extensions>\n    <genie version="1.0" app="beliefd" name="{title}">\n'
    yield _element("comment", _comment_text(network.description))
    for place, node in enumerate(nodes):
        row, column = divmod(place, GRID_COLUMNS)
        x, y = map(round, node.position or (HALF_WIDTH * (2 + 3 * column), HALF_HEIGHT * (2 + 4 * row)))
        comment = f"<comment>{_comment_text(node.description)}</comment>" if node.description else ""
        box = f"{x - HALF_WIDTH} {y - HALF_HEIGHT} {x + HALF_WIDTH} {y + HALF_HEIGHT}"
        name, title = escaped(node.name), escaped(node.title or node.name)
        yield f'      <node id="{name}"><name>{title}</name>{STYLE}'
        yield f"<position>{box}</position>{comment}</node>\n"
    yield "    </genie>\n  </extensions>\n"


def _comment_text(text: str | None) -> str:
    return escaped(text.replace("\n", "\\n")) if text else ""
