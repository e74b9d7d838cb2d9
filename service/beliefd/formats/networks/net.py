"""Reads Hugin's NET language, as Hugin, SamIam, GeNIe, UnBBayes, bnlearn and aGrUM write it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from beliefd.formats.networks.annotations import OWN_PREFIX, TRAITS, Position, centre, described, upside_down
from beliefd.formats.networks.plates import TemporalDraft
from beliefd.formats.networks.scanner import Numbers, Scanner, Syntax, tokens, unquoted
from beliefd.formats.networks.utilities import Payoffs
from beliefd.formats.reading import ModelOptions, Upload
from beliefd.model.distributions import CPT
from beliefd.model.names import quoted
from beliefd.model.temporal import DEFAULT_SLICES, FIRST
from beliefd.model.variable import Variable, check_variable_count

SYNTAX = Syntax("%")
HEADER = SYNTAX.pattern(r"~(?:net|class\s++(?P<class>[^\s{%]++))~\{")
_KIND = r"(?:(?:discrete|continuous)\s++)?+(?:node|decision|utility|function|temporal|instance)"
_NAMES = r'(?:[^(){}|"%]++|<opaque>)*+'
ELEMENT = SYNTAX.pattern(
    rf"~(?:potential~\((?P<child>{_NAMES})(?:\|(?P<parents>{_NAMES}))?+\)~\{{"
    rf"|(?P<kind>{_KIND})\b~(?P<name><string>|<word>)(?P<open>~\{{)?+)"
)
MASTER = SYNTAX.pattern(r"~:~(?P<name><string>|<word>)~\{")
OWN_FIELDS = {f"{OWN_PREFIX}{trait}".encode(): trait for trait in TRAITS}
_KEPT = "data|states|label|position|HR_Desc|subtype|state_values|model_data|name|software"
_KEPT += "|HR_DBN_Num_Slices"
_KEPT += "".join([f"|{name.decode()}" for name in OWN_FIELDS])
# The next field that is kept or broken, or else the closing brace, if either comes. The value of `data` is
# left for the kernel. An expression may hold an equals sign, which elsewhere shows a missing semicolon.
_FIELD = (
    rf"~(?:(?!\}}|(?:{_KEPT})[\s=%])<word>~=<value>;~)*+"
    r"(?:(?P<close>\})|(?P<data>data)~="
    r'|(?P<name>(?P<model>model_data)|<word>)~=(?P<text>(?(model)(?:[^;{}"%]++|<opaque>)*+|<value>)))?'
)
FIRST_FIELD, NEXT_FIELD = SYNTAX.pattern(_FIELD), SYNTAX.pattern(f";{_FIELD}")
FIELD_OR_END = "'NAME = VALUE;' or '}'"
OTHER_NODES = {
    "continuous": "is a continuous node",
    "function": "is a function node",
    "instance": "is an instance of another class",
}
# The subtype of a node whose `state_values` are each of these traits.
SUBTYPES = {"intervals": "interval", "values": "number"}
ROW_COMMENT = re.compile(rb"%([^\n]*)")


@dataclass(slots=True)
class _Block:
    """The header, a node, which has a `kind`, or a potential, whose `names` start with its child's."""

    at: int
    names: list[str]
    fields: dict[bytes, bytes]
    data: Numbers | None = None
    kind: str = ""


def read(data: bytes, options: ModelOptions) -> Upload:
    return _Reader(data, options).read()


class _Reader:
    def __init__(self, data: bytes, options: ModelOptions) -> None:
        self.scanner = Scanner(data, SYNTAX, options)
        self.draft = TemporalDraft(options, self.scanner.line_of)
        self.header = _Block(0, [], {})
        self.is_from_agrum = False
        self.nodes: list[_Block] = []
        self.potentials: list[_Block] = []
        self.utility_potentials: dict[str, list[_Block]] = defaultdict(list)
        # By the name of each temporal clone, that of the node whose previous value it stands for.
        self.masters: dict[str, str] = {}
        # Large networks use the same few lists of states over and over.
        self.state_lists: dict[bytes, tuple[str, ...]] = {}

    def read(self) -> Upload:
        self._file()
        draft, text = self.draft, self._text
        draft.title = text(self.header, b"label") or text(self.header, b"name") or draft.title
        draft.description = text(self.header, b"HR_Desc")
        self.is_from_agrum = text(self.header, b"software").startswith("aGrUM")
        positions = upside_down([centre(text(node, b"position")) for node in self.nodes])
        self._fill_in_clones()
        for node, position in zip(self.nodes, positions, strict=True):
            variable = self._variable(node, position)
            if node.kind == "utility":
                draft.declare_utility(node.at, variable, partial(self._payoffs, node))
            else:
                draft.declare(node.at, variable, self._traits(node), is_decision=node.kind == "decision")
        for potential in self.potentials:
            if potential.names[0] in draft.utilities:
                self.utility_potentials[potential.names[0]].append(potential)
            else:
                self._define(potential)
        # A chance node with no potential at all may have lost its parents along with its table.
        if draft.decisions.union([each.names[0] for each in self.potentials]).issuperset(draft.variables):
            draft.make_bare_roots_uniform("Hugin")
        if self.masters:
            self._add_transitions()
        return draft.finish()

    def _fill_in_clones(self) -> None:
        """A clone has its master's states and numbers."""
        nodes = {node.names[0]: node for node in self.nodes} if self.masters else {}
        for name, master in self.masters.items():
            if master in self.masters:
                raise self.draft.reaches_too_far(nodes[name].at, name)
            if master not in nodes or nodes[master].kind != "node":
                detail = f"expected {quoted(name)} to be the clone of a chance node, not of {quoted(master)}."
                raise self.draft.fault(nodes[name].at, detail, variable=name)
            shared = nodes[master].fields.keys() & {b"states", b"subtype", b"state_values"}
            nodes[name].fields |= {field: nodes[master].fields[field] for field in shared}

    def _add_transitions(self) -> None:
        """The clones' own tables are for the moment before slice 0. Later, a clone is its master."""
        slices = self._text(self.header, b"HR_DBN_Num_Slices")
        self.draft.set_slices(self.header.at, slices, least=DEFAULT_SLICES)
        self.draft.times = dict.fromkeys(self.masters, FIRST)
        for potential in self.potentials:
            name, *parents = potential.names
            if name not in self.masters and not self.masters.keys().isdisjoint(parents):
                self.draft.repeat(
                    potential.at, potential.names, self.masters, partial(self._payoffs, potential)
                )

    def _file(self) -> None:
        scanner = self.scanner
        header = scanner.take(HEADER)
        if header and header["class"]:
            self.draft.title = header["class"].decode()
            while not self._fields(self.header):
                if not self._element():
                    raise scanner.error("'node', 'potential' or '}'")
        else:
            if header and not self._fields(self.header):
                raise scanner.error(FIELD_OR_END)
            while self._element():
                pass
        if another := scanner.take(HEADER):
            raise self.draft.unsupported(
                another.start(), (another["class"] or b"net").decode(), "is a second network in the file"
            )
        if not scanner.is_at_end():
            raise scanner.error("'node NAME {' or 'potential (NAME | PARENTS) {'")

    def _element(self) -> bool:
        if not (match := self.scanner.take(ELEMENT)):
            return False
        block = self._node(match) if match["kind"] else self._potential(match)
        if not self._fields(block):
            raise self.scanner.error(FIELD_OR_END)
        blocks = self.nodes if block.kind else self.potentials
        blocks.append(block)
        check_variable_count(len(blocks), self.scanner.limits)
        return True

    def _node(self, match: re.Match[bytes]) -> _Block:
        name, kinds = unquoted(match["name"].decode()), match["kind"].decode().split()
        for kind in kinds:
            if kind in OTHER_NODES:
                raise self.draft.unsupported(match.start(), name, OTHER_NODES[kind])
        if kinds[-1] == "temporal":
            master = self.scanner.expect(MASTER, "': NODE {'")
            self.masters[name] = unquoted(master["name"].decode())
        elif not match["open"]:
            raise self.scanner.error("'{'")
        return _Block(match.start(), [name], {}, kind=kinds[-1])

    def _potential(self, match: re.Match[bytes]) -> _Block:
        at, names = match.start(), self._names(match["child"])
        if not names:
            raise self.draft.fault(at, "expected a node's name after 'potential ('.")
        if len(names) > 1:
            raise self.draft.unsupported(at, names[0], f"shares a potential with {quoted(names[1])}")
        if parents := match["parents"]:
            names += self._names(parents)
        return _Block(at, names, {})

    def _fields(self, block: _Block) -> bool:
        """Reads as many as there are, and says whether a closing brace came after them."""
        scanner = self.scanner
        match = scanner.expect(FIRST_FIELD, "a field")
        while name := match["data"] or match["name"]:
            if name in block.fields:
                place = match.start("data" if match["data"] else "name")
                raise self.draft.fault(place, f"{quoted(name.decode())} is given twice. Keep one.")
            block.fields[name] = match["text"]
            if name == b"data":
                block.data = scanner.numbers(nested=True)
            match = scanner.expect(NEXT_FIELD, "';'")
        return match["close"] is not None

    def _text(self, block: _Block, name: bytes) -> str:
        return unquoted(self.scanner.value(block.fields[name])).strip() if name in block.fields else ""

    def _names(self, raw: bytes) -> list[str]:
        text = self.scanner.value(raw)
        if text.isidentifier():
            return [text]
        return list(map(unquoted, tokens(text))) if '"' in text else tokens(text)

    def _variable(self, node: _Block, position: Position | None) -> Variable:
        states = () if node.kind == "utility" else tuple(self._states(node))
        title, description = self._text(node, b"label"), self._text(node, b"HR_Desc")
        return described(node.names[0], states, title, description, position)

    def _traits(self, node: _Block) -> dict[str, str]:
        traits = {OWN_FIELDS[name]: self._text(node, name) for name in node.fields if name in OWN_FIELDS}
        if b"state_values" in node.fields:
            subtype, numbers = self._text(node, b"subtype"), self._text(node, b"state_values")
            traits |= {trait: numbers for trait in SUBTYPES if SUBTYPES[trait] == subtype}
        return traits

    def _states(self, node: _Block) -> Sequence[str]:
        """Hugin leaves labels empty where the node's subtype says what its states stand for."""
        if (labels := self.state_lists.get(raw := node.fields.get(b"states", b""))) is None:
            labels = self.state_lists[raw] = tuple(map(str.strip, self._names(raw)))
        if labels and all(labels):
            return labels
        values = tokens(self.scanner.value(node.fields.get(b"state_values", b"")))
        match self._text(node, b"subtype"):
            case "boolean":
                values = ["false", "true"]
            case "interval":
                values = [f"{low} - {high}" for low, high in pairwise(values)]
        if labels and len(values) != len(labels):
            self.scanner.text(raw)  # These names are made anew for each node, so they count each time.
            values = [f"State {count}" for count in range(len(labels))]
        return [label or value for label, value in zip(labels, values, strict=True)] if labels else values

    def _saved_table(self, potential: _Block) -> Numbers | None:
        name, data = potential.names[0], potential.data
        has_table = data is not None and len(data.values) > 0
        if self._text(potential, b"model_data").strip("() \t\n"):
            if not has_table:
                raise self.draft.unsupported(potential.at, name, "is an equation node with no saved table")
            self.draft.note("The saved tables were read, not the expressions, of", name)
        return data if has_table else None

    def _payoffs(self, node: _Block) -> Payoffs:
        potential, *others = self.utility_potentials[node.names[0]] or [node]
        if others:
            raise self.draft.second_table(others[0].at, node.names[0], potential.at)
        data = self._saved_table(potential)
        return self.draft.payoffs(potential.at, potential.names, data.values if data else None)

    def _define(self, potential: _Block) -> None:
        draft = self.draft
        family = draft.family(potential.at, potential.names)
        if family[0].name in draft.decisions or not (data := self._saved_table(potential)):
            draft.define(potential.at, potential.names, None)
            return
        # Brackets are only decoration in NET, but when any numbers will do they are the one sign of order.
        rows = draft.bracketed(data, family) if draft.normalize else draft.sized(data.at, family, data.values)
        test = partial(self._is_first_parent_fastest, data, family) if self.is_from_agrum else None
        draft.define(potential.at, potential.names, CPT(draft.in_parent_order(potential.names, rows, test)))

    def _is_first_parent_fastest(self, data: Numbers, family: Sequence[Variable]) -> bool:
        """Early aGrUM wrote rows against the standard's order, which only its comments on them show."""
        comments = ROW_COMMENT.finditer(self.scanner.data, data.at, data.end)
        for first, second in pairwise(comments):
            changed = set(second[1].decode().split()) - set(first[1].decode().split())
            fastest = next(parent for parent in family[1:] if len(parent.states) > 1)
            return any(label.startswith(f"{fastest.name}=") for label in changed)
        software = self._text(self.header, b"software")
        if not software.startswith("aGrUM 0."):
            return False
        raise self.draft.unknown_order(data.at, family[0].name, f"{quoted(software)} wrote the file")
