"""XMLBIF 0.3 (BIFXML), as Weka, JavaBayes, SamIam, AIspace, aGrUM and pgmpy write it, and the older 0.2."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from beliefd.errors import AmbiguousInput
from beliefd.formats.networks import writing
from beliefd.formats.networks.annotations import as_properties, from_properties, read_properties
from beliefd.formats.networks.table_orders import child_fastest, sums_to_one
from beliefd.formats.networks.utilities import Payoffs
from beliefd.formats.networks.xml_tree import XmlFile, escaped, holds_text
from beliefd.formats.reading import ModelOptions, Upload
from beliefd.limits import Limits
from beliefd.model.distributions import CPT, Decision
from beliefd.model.names import quoted
from beliefd.model.network import Network, Utility
from beliefd.model.probabilities import Floats
from beliefd.model.variable import Variable

VARIABLE_TYPES = ("nature", "chance", "discrete", "decision")


def read(data: bytes, options: ModelOptions) -> Upload:
    file = XmlFile(data, "BIF", options)
    network, draft = file.required(file.root, "NETWORK"), file.draft
    about = _about(network)
    draft.title = about.get("title") or file.text_of(network.find("NAME"))
    draft.description = about.get("description")
    utility_definitions: dict[str, list[Element]] = defaultdict(list)
    for variable in network.findall("VARIABLE"):
        _declare(file, variable, utility_definitions)
    says_new = _attribute(file.root, "VERSION").startswith("0.3")
    is_old = not says_new and network.find("VARIABLE/VALUE") is not None
    for element in network:
        if element.tag in ("DEFINITION", "PROBABILITY"):
            name = file.text_of(file.required(element, "FOR"))
            if name in draft.utilities:
                utility_definitions[name].append(element)
            else:
                _define(file, name, element, is_old)
    return draft.finish()


def _attribute(element: Element, name: str) -> str:
    return (element.get(name) or element.get(name.lower()) or element.get(name.title(), "")).strip().lower()


def _about(element: Element) -> dict[str, str]:
    entries = element.findall("PROPERTY")
    return read_properties([entry.text or "" for entry in entries]) if entries else {}


def _declare(file: XmlFile, element: Element, utility_definitions: Mapping[str, Sequence[Element]]) -> None:
    draft, name, about = file.draft, file.text_of(file.required(element, "NAME")), _about(element)
    kinds = (_attribute(element, "TYPE"), file.text_of(element.find("TYPE")).lower())
    for kind in kinds:
        if kind == "utility":
            draft.declare_utility(
                element,
                from_properties(name, (), about),
                lambda: _payoffs(file, name, element, utility_definitions[name]),
            )
            return
        if kind and kind not in VARIABLE_TYPES:
            raise draft.unsupported(element, name, f"is a node of type {quoted(kind)}")
    states = tuple([file.text_of(state) for state in element if state.tag in ("OUTCOME", "VALUE")])
    draft.declare(element, from_properties(name, states, about), about, is_decision="decision" in kinds)


def _family_names(file: XmlFile, name: str, definition: Element) -> list[str]:
    names = [name]
    for part in definition:
        if part.tag == "GIVEN":
            names.append(file.text_of(part))
        elif part.tag not in ("FOR", "TABLE", "PROPERTY"):
            detail = f"expected <GIVEN> or <TABLE> for {quoted(name)}, but found {quoted(part.tag)}."
            raise file.draft.fault(part, detail)
    return names


def _payoffs(file: XmlFile, name: str, declaration: Element, definitions: Sequence[Element]) -> Payoffs:
    if not definitions:
        return file.draft.payoffs(declaration, [name], None)
    if len(definitions) > 1:
        raise file.draft.second_table(definitions[1], name, definitions[0])
    names, table = _family_names(file, name, definitions[0]), file.only(definitions[0], "TABLE")
    return file.draft.payoffs(definitions[0], names, None if table is None else file.numbers(table))


def _define(file: XmlFile, name: str, element: Element, is_old: bool) -> None:
    draft, names = file.draft, _family_names(file, name, element)
    family = draft.family(element, names)
    table = file.only(element, "TABLE")
    if table is None or name in draft.decisions or not len(numbers := file.numbers(table)):
        draft.define(element, names, None)
        return
    rows = draft.sized(table, family, numbers)
    if element.tag == "PROBABILITY":
        rows = child_fastest(rows) if is_old else _in_the_order_that_fits(file, table, name, rows)
    draft.define(table, names, CPT(rows))


def _in_the_order_that_fits(file: XmlFile, table: Element, name: str, rows: Floats) -> Floats:
    """0.2 lists the child slowest and 0.3 fastest, so in a file that mixes their tags the sums must tell."""
    other = child_fastest(rows)
    if sums_to_one(rows) != sums_to_one(other) or np.array_equal(rows, other):
        return rows if sums_to_one(rows) else other
    detail = (
        f"the file mixes the tags of XMLBIF 0.2 and 0.3, so the order of the table of {quoted(name)} is "
        "unclear. Use <DEFINITION>, with its own states fastest."
    )
    raise file.draft.fault(table, detail, AmbiguousInput, variable=name)


def write(network: Network, limits: Limits) -> bytes:
    rule = "names lose their outer spaces, and XML has no control codes"
    writing.check_names(network, "XMLBIF", rule, holds_name=holds_text, holds_state=holds_text)
    network = writing.with_memory_arcs(network, limits)
    tables = writing.full_cpts(network, limits)
    parts = [
        '<?xml version="1.0" encoding="UTF-8"?>\n<BIF VERSION="0.3">\n<NETWORK>\n'
        f"  <NAME>{escaped(network.title or 'unknown')}</NAME>\n",
        *[f"  <PROPERTY>{escaped(text)}</PROPERTY>\n" for text in as_properties(network)],
    ]
    for node in network.nodes:
        kind = "decision" if isinstance(node.distribution, Decision) else "nature"
        parts += _declaration(kind, node.variable, node.variable.states)
    for utility in network.utilities:
        parts += _declaration("utility", utility, ["0"])  # aGrUM needs the one outcome
    for node, table in zip(network.nodes, tables, strict=True):
        parts += _definition(node.variable.name, node.parents, table)
    for utility in network.utilities:
        parents, payoffs = utility.parents, writing.weighted_table(utility)
        if not parents and network.decisions:
            # aGrUM cannot solve a diagram whose utility has no parent, so a constant is paid for any choice.
            first = network.variables[network.decisions[0]]
            parents, payoffs = (first.name,), payoffs.repeat(len(first.states))
        parts += _definition(utility.name, parents, payoffs)
    parts.append("</NETWORK>\n</BIF>\n")
    return "".join(parts).encode()


def _declaration(kind: str, subject: Variable | Utility, states: Iterable[str]) -> list[str]:
    return [
        f'  <VARIABLE TYPE="{kind}">\n    <NAME>{escaped(subject.name)}</NAME>\n',
        *[f"    <OUTCOME>{escaped(state)}</OUTCOME>\n" for state in states],
        *[f"    <PROPERTY>{escaped(text)}</PROPERTY>\n" for text in as_properties(subject)],
        "  </VARIABLE>\n",
    ]


def _definition(name: str, parents: Iterable[str], table: Floats | None) -> list[str]:
    return [
        f"  <DEFINITION>\n    <FOR>{escaped(name)}</FOR>\n",
        *[f"    <GIVEN>{escaped(parent)}</GIVEN>\n" for parent in parents],
        "" if table is None else f"    <TABLE>{writing.number_list(table)}</TABLE>\n",
        "  </DEFINITION>\n",
    ]
