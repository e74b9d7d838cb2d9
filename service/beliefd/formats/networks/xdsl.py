"""Reads GeNIe's XDSL. Its deterministic and noisy-MAX nodes stay compact."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from xml.etree.ElementTree import Element

import numpy as np

from beliefd.formats.networks.annotations import OWN_PREFIX, centre, described
from beliefd.formats.networks.utilities import Payoffs, WeightedSum, added, as_weighted_sum
from beliefd.formats.networks.xml_tree import XmlFile
from beliefd.formats.reading import ModelOptions, Upload
from beliefd.model.distributions import CPT, Deterministic, Distribution, NoisyMax
from beliefd.model.names import listed, quoted
from beliefd.model.temporal import BEFORE, FIRST, LAST, NOW, STATIC
from beliefd.model.variable import ROLES, Variable, combinations

VARIABLE_NODES = ("cpt", "deterministic", "noisymax", "decision")
UTILITY_NODES = ("utility", "mau", "maux")
# By a node's `dynamic` attribute. One in the plate repeats.
TIMES = {"plate": None, "contemporal": STATIC, "anchor": FIRST, "terminal": LAST}
NO_LAYOUT = Element("node")
# aGrUM lists rows with the first parent fastest, unlike GeNIe. A later release may have mended that.
LAST_AGRUM_KNOWN_TO_REVERSE = (3, 3, 1)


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
        what = "is an equation node" if node.tag == "equation" else f"is a node of type {quoted(node.tag)}"
        raise draft.unsupported(node, name, what)
    traits = _traits(node, cost)
    draft.declare(node, _variable(name, node, layout), traits, is_decision=node.tag == "decision")


def _traits(node: Element, cost: str) -> dict[str, str]:
    traits = {}
    for entry in node.findall("property"):
        if (key := entry.get("id", "")).startswith(OWN_PREFIX):
            traits[key.removeprefix(OWN_PREFIX)] = entry.text or ""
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
    title, position = layout.findtext("name", "").strip(), centre(layout.findtext("position", ""))
    return described(name, tuple(states), title, _comment(layout), position)


def _distribution(
    file: XmlFile, node: Element, names: Sequence[str], application: str
) -> Distribution | None:
    family = file.draft.family(node, names)
    if node.tag == "decision":
        return None
    if node.tag == "deterministic":
        return _deterministic(file, file.required(node, "resultingstates"), family)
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


def _deterministic(file: XmlFile, element: Element, family: Sequence[Variable]) -> Deterministic:
    child, *parents = family
    outcomes = file.draft.outcomes(element, child, file.words(element), child.state_index.exact)
    if len(outcomes) == combinations(parents):  # Any other count is refused with the model's checks.
        outcomes = file.draft.in_parent_order([each.name for each in family], outcomes, None)
    return Deterministic(outcomes)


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
