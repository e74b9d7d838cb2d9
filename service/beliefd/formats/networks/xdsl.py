"""GeNIe's XDSL. Its deterministic and noisy-MAX nodes stay compact."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, count
from typing import Any, assert_never
from xml.etree.ElementTree import Element

import numpy as np

from beliefd.formats.networks import writing
from beliefd.formats.networks.annotations import OWN_PREFIX, centre, traits_of
from beliefd.formats.networks.plates import in_file_order, with_same_arcs_in_each_slice
from beliefd.formats.networks.utilities import Payoffs, WeightedSum, added, as_weighted_sum
from beliefd.formats.networks.xml_tree import XmlFile, escaped, holds_text
from beliefd.formats.reading import ModelOptions, Upload
from beliefd.limits import Limits
from beliefd.model.distributions import (
    CPT,
    Decision,
    Deterministic,
    Distribution,
    Formula,
    NoisyMax,
    NoisyOr,
    as_noisy_max,
)
from beliefd.model.names import listed, quoted
from beliefd.model.network import Network, Node, Utility
from beliefd.model.probabilities import Floats
from beliefd.model.temporal import BEFORE, FIRST, LAST, NOW, STATIC, TemporalNetwork, name_of
from beliefd.model.variable import ROLES, Variable, combinations

VARIABLE_NODES = ("cpt", "deterministic", "noisymax", "decision")
UTILITY_NODES = ("utility", "mau", "maux")
# By a node's `dynamic` attribute. One in the plate repeats.
TIMES = {"plate": None, "contemporal": STATIC, "anchor": FIRST, "terminal": LAST}
NO_LAYOUT = Element("node")
OTHER_NODES = {"equation": "is an equation node"}
# aGrUM lists rows with the first parent fastest, unlike GeNIe. A later release may have mended that.
LAST_AGRUM_KNOWN_TO_REVERSE = (3, 3, 1)

# Only GeNIe reads the compact nodes, so a small one is written as the table that every tool reads.
MAX_EXPANDED_CELLS = 1024
HALF_WIDTH, HALF_HEIGHT = 40, 20
GRID_COLUMNS = 10
STYLE = '<interior color="e5f6f7" /><outline color="000080" /><font color="000000" name="Arial" size="8" />'


def read(data: bytes, options: ModelOptions) -> Upload:
    file = XmlFile(data, "smile", options)
    draft, nodes = file.draft, file.required(file.root, "nodes")
    layout: dict[str | None, Element] = {}
    draft.title, application = file.root.get("id"), ""
    for genie in file.root.findall("extensions/genie"):
        draft.title, draft.description = genie.get("name") or draft.title, _comment(genie)
        application = genie.get("app", "")
        # Submodels only group the nodes on screen.
        layout = {node.get("id"): node for node in genie.iter("node")}
    costs = {node.get("id"): node.findtext("cost", "") for node in file.root.findall("observationcost/node")}
    for node in nodes:
        _declare(file, node, layout.get(node.get("id"), NO_LAYOUT), costs.get(node.get("id"), ""))
    for node in nodes:
        if node.tag in VARIABLE_NODES:
            names = [node.get("id", ""), *_parent_names(file, node)]
            draft.define(node, names, _distribution(file, node, names, application))
    _read_plate(file, nodes, application)
    return draft.finish()


def _read_plate(file: XmlFile, nodes: Element, application: str) -> None:
    """The entries under <nodes> hold for slice 0, and those under <dynamic> from then on."""
    draft, dynamic = file.draft, file.only(file.root, "dynamic")
    own = {node.attrib["id"]: node for node in nodes}
    for name, node in own.items():
        if (place := node.get("dynamic", "contemporal")) not in TIMES:
            detail = f"expected {quoted(name)} to be one of {listed(list(TIMES))}, but found {quoted(place)}."
            raise draft.fault(node, detail, variable=name)
        if time := TIMES[place]:
            draft.times[name] = time
    if len(draft.times) < len(own):
        draft.set_slices(dynamic, "" if dynamic is None else dynamic.get("numslices", ""))
    for entry in () if dynamic is None else dynamic:
        if (name := entry.get("id", "")) not in own or entry.tag != own[name].tag:
            raise draft.fault(entry, f"expected a <{entry.tag}> with the id {quoted(name)} under <nodes>.")
        if entry.get("order", "1") != "1":
            raise draft.reaches_too_far(entry, name)
        copy = draft.copy_of(entry, name, NOW)
        parents = [each for each in _parent_names(file, own[name]) if draft.times.get(each) != FIRST]
        parents += [draft.copy_of(entry, each, BEFORE) for each in _parent_names(file, entry)]
        if entry.tag in UTILITY_NODES:
            draft.declare_utility(entry, Variable(copy, ()), partial(_utility, file, copy, entry, parents))
        else:
            draft.define(entry, [copy, *parents], _distribution(file, entry, [copy, *parents], application))


def _parent_names(file: XmlFile, node: Element) -> list[str]:
    return file.words(file.only(node, "parents"))


def _comment(element: Element) -> str:
    return element.findtext("comment", "").replace("\\n", "\n").strip()


def _declare(file: XmlFile, node: Element, layout: Element, cost: str) -> None:
    draft = file.draft
    if (name := node.get("id")) is None:
        raise draft.fault(node, f"expected an id on the node {quoted(node.tag)}.")
    if node.tag in UTILITY_NODES:
        read = partial(_utility, file, name, node, _parent_names(file, node))
        draft.declare_utility(node, _variable(name, node, layout), read)
        return
    if node.tag not in VARIABLE_NODES:
        raise draft.unsupported(
            node, name, OTHER_NODES.get(node.tag, f"is a node of type {quoted(node.tag)}")
        )
    traits = _traits(node, cost)
    draft.declare(node, _variable(name, node, layout), traits, is_decision=node.tag == "decision")


def _traits(node: Element, cost: str) -> dict[str, str]:
    traits = {
        key.removeprefix(OWN_PREFIX): entry.text or ""
        for entry in node.findall("property")
        if (key := entry.get("id", "")).startswith(OWN_PREFIX)
    }
    if (role := node.get("diagtype", "")) in ROLES:
        traits["role"] = role
    if cost:
        traits["cost"] = cost
    return traits


def _utility(file: XmlFile, name: str, node: Element, parents: Sequence[str]) -> Payoffs | WeightedSum:
    draft = file.draft
    if node.tag == "utility":
        table = file.only(node, "utilities")
        return draft.payoffs(node, [name, *parents], None if table is None else file.numbers(table))
    for parent in parents:
        if parent in draft.variables:
            raise draft.unsupported(
                node, name, f"combines utilities in a way that depends on {quoted(parent)}"
            )
        if parent not in draft.utilities:
            raise draft.fault(
                node, f"expected a declared utility, but found {quoted(parent)}.", variable=name
            )
    if node.tag == "maux":
        expression = file.text_of(file.required(node, "expression"))
        if (total := as_weighted_sum(expression, parents)) is None:
            what = f"combines utilities by {quoted(expression)}, which is no weighted sum of its parents"
            raise draft.unsupported(node, name, what)
        return total
    weights = file.numbers(file.required(node, "weights")).tolist() if parents else []
    if len(weights) != len(parents):
        detail = f"expected {len(parents):,} weights for {quoted(name)}, but found {len(weights):,}."
        raise draft.fault(node, detail, variable=name)
    return added([WeightedSum({parent: weight}) for parent, weight in zip(parents, weights, strict=True)])


def _variable(name: str, node: Element, layout: Element) -> Variable:
    # GeNIe lets states that stand for intervals or values go without an id.
    states = [state.get("id") or f"State{place}" for place, state in enumerate(node.findall("state"))]
    return Variable(
        name,
        tuple(states),
        title=layout.findtext("name", "").strip() or None,
        description=_comment(layout) or None,
        position=centre(layout.findtext("position", "")),
    )


def _distribution(
    file: XmlFile, node: Element, names: Sequence[str], application: str
) -> Distribution | None:
    family = file.draft.family(node, names)
    if node.tag == "decision":
        return None
    if node.tag == "deterministic":
        return _deterministic(file, file.required(node, "resultingstates"), family[0])
    if node.tag == "noisymax":
        return _noisy_max(file, node, family)
    table = file.only(node, "probabilities")
    if table is None:
        return None
    rows = file.draft.sized(table, family, file.numbers(table))
    test = partial(_is_reversing_agrum, file, node, application) if application.startswith("aGrUM") else None
    return CPT(file.draft.in_parent_order(names, rows, test))


def _is_reversing_agrum(file: XmlFile, node: Element, application: str) -> bool:
    if tuple(map(int, re.findall("[0-9]{1,9}", application)[:3])) > LAST_AGRUM_KNOWN_TO_REVERSE:
        raise file.draft.unknown_order(node, node.attrib["id"], f"{quoted(application)} wrote the file")
    return True


def _deterministic(file: XmlFile, element: Element, child: Variable) -> Deterministic:
    return Deterministic(file.draft.outcomes(element, child, file.words(element), child.state_index.exact))


def _noisy_max(file: XmlFile, node: Element, family: Sequence[Variable]) -> NoisyMax:
    """There is a row for each state of each parent, in the order of any `strengths`, and then the leak."""
    child, *parents = family
    starts = [0, *accumulate(len(parent.states) for parent in parents)]
    parameters = file.required(node, "parameters")
    numbers, cells = file.numbers(parameters), (starts[-1] + 1) * len(child.states)
    if len(numbers) != cells:
        detail = f"expected {cells:,} parameters for {quoted(child.name)}, but found {len(numbers):,}."
        raise file.draft.fault(parameters, detail, variable=child.name)
    rows = numbers.reshape(-1, len(child.states))
    if file.text_of(given := file.only(node, "strengths")) and given is not None:
        strengths = file.numbers(given)
    else:
        strengths = np.array([state for parent in parents for state in range(len(parent.states))], np.float64)
    effects = []
    for parent, start in zip(parents, starts, strict=False):
        order = strengths[start : start + len(parent.states)]
        if len(strengths) != starts[-1] or sorted(order.tolist()) != list(range(len(parent.states))):
            detail = (
                f"expected the strengths of {quoted(child.name)} to number each state of each parent once."
            )
            raise file.draft.fault(node, detail, variable=child.name)
        effects.append(rows[start + np.argsort(order)])
    return NoisyMax(rows[-1], tuple(effects), absent=len(child.states) - 1)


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
    model = with_same_arcs_in_each_slice(model, limits)
    pairs = [(node, later) for node in model.nodes if (later := model.transition_of(node))]
    forms = _forms(model.template, limits, pairs)
    for utility in model.template.utilities:
        forms[utility] = "utility", _numbers("utilities", writing.weighted_table(utility))
    places = {time: "" if time == STATIC else f' dynamic="{place}"' for place, time in TIMES.items()}
    parts: list[Any] = [*in_file_order(model), *model.utilities]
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
