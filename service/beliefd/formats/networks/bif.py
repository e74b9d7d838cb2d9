"""The Bayesian Interchange Format, as JavaBayes, bnlearn, aGrUM and pgmpy write it.

Commas and bars are optional, and some tools leave spaces in names unquoted.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

import numpy as np

from beliefd.formats.networks import kernels, writing
from beliefd.formats.networks.annotations import as_properties, from_properties, read_properties
from beliefd.formats.networks.draft import Draft
from beliefd.formats.networks.scanner import STRING, Scanner, Syntax, unquoted
from beliefd.formats.networks.table_orders import child_fastest, sums_to_one
from beliefd.formats.reading import ModelOptions, Upload
from beliefd.limits import Limits
from beliefd.model.distributions import CPT
from beliefd.model.names import listed, quoted
from beliefd.model.network import Network
from beliefd.model.network_checks import row_place
from beliefd.model.probabilities import Floats
from beliefd.model.variable import Variable, check_variable_count, combinations

SYNTAX = Syntax("/")

_NAME = r'(?:[^{};"/\n]++|<opaque>)*+'
BLOCK = SYNTAX.pattern(
    rf"~(?:variable\b~(?P<variable>{_NAME})"
    r'|probability~\((?P<family>(?:[^{};"/)]++|<opaque>|\)(?!~\{))*+)\)'
    rf"|network\b~(?P<network>{_NAME}))~\{{"
)
CLOSE = SYNTAX.pattern(r"~\}(?:\s*+;)?+")
REST_OF_BLOCK = SYNTAX.pattern(r'(?:[^}"/]++|<opaque>)*+\}(?:\s*+;)?+')
TYPE = SYNTAX.pattern(
    r'~type~discrete~(?:\[~(?P<count>\d{1,18})~\]~)?\{(?P<states>(?:[^{}"/]++|<opaque>)*+)\}~;?'
    r"(?P<close>~\}(?:\s*+;)?+)?+"
)
# The format allows any text between blocks. A line with a brace or a keyword is taken for a broken block.
FREE_TEXT = SYNTAX.pattern(r"(?:~(?!(?:network|variable|probability)\b|/\*)[^{}\n]++(?:\n|\Z))++")
# A property that lacks its semicolon ends where the next line starts something else.
PROPERTY = SYNTAX.pattern(
    r'~property\b((?:[^;"\\\n]++|\\[^;\n]|"(?:[^"\\\n]++|\\[^\n])*+"|["\\]'
    r"|\n\s*+(?!(?:property|type|table|default|variable|probability)\b|[(}/]))*+);?"
)
WORDS = re.compile(rf'{STRING}|[^\s",|]++', re.DOTALL)

CONTINUOUS = SYNTAX.pattern(r"~type~continuous\b")
BARE_NAME = re.compile(r"(?:[\w.+<>=-]|(?<=\w)/(?=\w))+")
KEYWORDS = {"network", "variable", "probability", "property", "type", "discrete", "default", "table"}

# A label runs to the parenthesis that a number follows, as an unquoted state may hold others.
ENTRY = SYNTAX.pattern(
    r'~(?:\((?P<label>(?:[^)"/{}]++|<opaque>|\)(?!~[-+.\d;]|\s*+[a-zA-Z]{3}\b))*+)\)'
    r"|(?P<keyword>table|default)\b|(?=[.\d]))"
)
GATE = re.compile(r"function\s*+=?\s*+(?:max|or|plus|min|and)\b", re.IGNORECASE)
END_OF_STATE, END_OF_PARENT = bytes([kernels.END_OF_STATE]), bytes([kernels.END_OF_PARENT])
NO_ROWS: np.ndarray = np.empty(0)


def read(data: bytes, options: ModelOptions) -> Upload:
    return _Reader(data, options).read()


class _Reader:
    def __init__(self, data: bytes, options: ModelOptions) -> None:
        self.scanner = Scanner(data, SYNTAX, options)
        self.draft = Draft(options, self.scanner.line_of)
        self.tables = _CPTReader(self.scanner, self.draft)
        # Large networks use the same few lists of states over and over.
        self.state_lists: dict[tuple[bytes, ...], tuple[str, ...]] = {}
        self.tables_before_their_variables: list[re.Match[bytes]] = []
        self.has_network = False

    def read(self) -> Upload:
        scanner = self.scanner
        self._blocks()
        while scanner.take(FREE_TEXT):
            self._blocks()
        if not scanner.is_at_end():
            raise scanner.error("'network NAME {', 'variable NAME {' or 'probability (NAMES) {'")
        for block in self.tables_before_their_variables:
            scanner.at = block.end()
            self.tables.read(block.start(), self._family(block)[0])
        return self.draft.finish()

    def _blocks(self) -> None:
        while block := self.scanner.take(BLOCK):
            if block.lastgroup == "variable":
                self._variable(block)
            elif block.lastgroup == "network":
                self._network(block)
            else:
                self._probability(block)

    def _probability(self, block: re.Match[bytes]) -> None:
        names, are_declared = self._family(block)
        if are_declared:
            self.tables.read(block.start(), names)
            return
        self.tables_before_their_variables.append(block)
        check_variable_count(len(self.tables_before_their_variables), self.scanner.limits)
        self.scanner.expect(REST_OF_BLOCK, "a table that ends with '}'")

    def _network(self, block: re.Match[bytes]) -> None:
        if self.has_network:
            raise self.draft.fault(block.start(), "a second network starts here. Upload each by itself.")
        self.has_network = True
        about = self._about()
        self._blocks()
        about |= self._about()
        self.scanner.expect(CLOSE, "'property' or '}'")
        self.draft.title = about.get("title") or _name(block["network"])
        self.draft.description = about.get("description")

    def _variable(self, block: re.Match[bytes]) -> None:
        scanner, name, about = self.scanner, _name(block["variable"]), {}
        if not (declaration := scanner.take(TYPE)):
            about = self._about()
            if scanner.take(CONTINUOUS):
                raise self.draft.unsupported(block.start(), name, "is a continuous node")
            declaration = scanner.expect(TYPE, "'type discrete [ COUNT ] { STATES };'")
        if not declaration["close"]:
            about |= self._about()
            scanner.expect(CLOSE, "'property' or '}'")
        if (states := self.state_lists.get(key := declaration.group("count", "states"))) is None:
            states = self.state_lists[key] = self._states(declaration, name)
        self.draft.declare(block.start(), from_properties(name, states, about), about)

    def _states(self, declaration: re.Match[bytes], name: str) -> tuple[str, ...]:
        count = declaration["count"] and int(declaration["count"])
        for states in _name_lists(self.scanner.text(declaration["states"])):
            if len(states) == count or (count is None and len(states) > 1):
                break
        if count is not None and len(states) != count:
            detail = f"expected {count:,} states for {quoted(name)}, but found {len(states):,}."
            raise self.draft.fault(declaration.start(), detail, variable=name)
        return tuple(states)

    def _about(self) -> dict[str, str]:
        return read_properties(_take_properties(self.scanner), unquoted)

    def _family(self, block: re.Match[bytes]) -> tuple[list[str], bool]:
        """The child and its parents, and whether all are declared by now."""
        for names in _name_lists(self.scanner.text(block["family"]), bars=True):
            if not names:
                raise self.draft.fault(block.start(), "expected a variable's name after 'probability ('.")
            if all(map(self.draft.variables.__contains__, names)):
                return names, True
        return names, False


def _name(raw: bytes) -> str:
    return unquoted(SYNTAX.without_comments(raw.decode()).strip())


def _packed(states: tuple[str, ...]) -> bytes:
    """A parent's states as `read_plain_rows` takes them."""
    return END_OF_STATE.join(map(str.encode, states)) + END_OF_STATE + END_OF_PARENT


class _CPTReader:
    """Reads the inside of `probability` blocks."""

    def __init__(self, scanner: Scanner, draft: Draft) -> None:
        self.scanner = scanner
        self.draft = draft
        self._packed = cache(_packed)

    def read(self, place: int, names: Sequence[str]) -> None:
        family = self.draft.family(place, names)
        rows = self._plain_rows(family)
        if rows is None:
            rows = self._any_entries(place, family)
        self.draft.define(place, names, None if rows is None else CPT(rows))

    def _plain_rows(self, family: Sequence[Variable]) -> Floats | None:
        """The usual block, read in one compiled pass. `_any_entries` reads or refuses all others."""
        scanner, cells, width = self.scanner, combinations(family), len(family[0].states)
        if cells > min(len(scanner.data) - scanner.at, scanner.limits.table_cells):
            return None
        names = b"".join([self._packed(parent.states) for parent in family[1:]])
        # The kernel compares labels as they are written, so it would miss what escapes mean.
        if b"\\" in names:
            return None
        rows = np.empty((cells // width, width))
        if (end := kernels.read_plain_rows(scanner.data, scanner.at, names, rows)) < 0:
            return None
        self.draft.cells.add(cells)
        scanner.at = end
        return rows

    def _any_entries(self, place: int, family: Sequence[Variable]) -> Floats | None:
        scanner, child = self.scanner, family[0]
        by_keyword: dict[str, Floats] = {}
        rows, is_given = NO_ROWS, NO_ROWS
        while not scanner.take(CLOSE):
            if not (entry := scanner.take(ENTRY)):
                self._skip_properties(place, child)
                continue
            key, numbers = self._entry(entry, family)
            if key != "table" and rows is NO_ROWS:
                self.draft.cells.add(combinations(family))
                rows = np.empty((combinations(family[1:]), len(child.states)))
                is_given = np.zeros(len(rows), dtype=np.bool_)
            if key in by_keyword or (isinstance(key, int) and is_given[key]):
                detail = f"the table of {quoted(child.name)} already has this entry. Keep one."
                raise self.draft.fault(entry.start(), detail, variable=child.name)
            if isinstance(key, int):
                rows[key], is_given[key] = numbers, True
            else:
                by_keyword[key] = numbers
        if "table" in by_keyword:
            if rows is not NO_ROWS and is_given.any():
                detail = f"{quoted(child.name)} has both a 'table' and labelled rows. Keep one or the other."
                raise self.draft.fault(place, detail, variable=child.name)
            return by_keyword["table"]
        if "default" in by_keyword:
            np.copyto(rows, by_keyword["default"], where=~is_given[:, None])
        elif not is_given.all():
            missing = row_place(child, family[1:], int(is_given.argmin()))
            raise self.draft.fault(place, f"{missing} is missing.", variable=child.name)
        return None if rows is NO_ROWS else rows

    def _entry(self, entry: re.Match[bytes], family: Sequence[Variable]) -> tuple[int | str, Floats]:
        child, numbers = family[0], self.scanner.numbers().values
        self.scanner.close(b";", "a number or ';'")
        if (key := self._key(entry, family)) == "table":
            return key, self._whole_table(entry.start(), family, numbers)
        if len(numbers) != len(child.states):
            detail = (
                f"expected {len(child.states)} numbers, one for each state of {quoted(child.name)}, "
                f"but found {len(numbers)}."
            )
            raise self.draft.fault(entry.start(), detail, variable=child.name)
        return key, numbers

    def _whole_table(self, place: int, family: Sequence[Variable], numbers: Floats) -> Floats:
        """Typed row by row, it must not be called a bad sum: `normalize` would then misread it."""
        as_typed = self.draft.sized(place, family, numbers)
        if len(family) == 1:
            return as_typed
        rows = child_fastest(as_typed)
        if sums_to_one(as_typed) and not sums_to_one(rows):
            detail = (
                f"the table of {quoted(family[0].name)} sums to 1 only if it is read row by row, but a BIF "
                "'table' lists the first state's numbers first. Label each row, as in (yes) 0.7, 0.3;"
            )
            raise self.draft.fault(place, detail, variable=family[0].name)
        return rows

    def _skip_properties(self, place: int, child: Variable) -> None:
        start = self.scanner.at
        if any(GATE.match(text.lstrip('"')) for text in _take_properties(self.scanner)):
            what = "has a 'function' property, whose rows tools combine in different ways"
            raise self.draft.unsupported(place, child.name, what)
        if self.scanner.at == start:
            raise self.scanner.error("'(STATES) NUMBERS;', 'table', 'default' or '}'")

    def _key(self, entry: re.Match[bytes], family: Sequence[Variable]) -> int | str:
        """The number of the row that an entry gives, or else its keyword."""
        child, *parents = family
        if entry["keyword"] or (entry["label"] is None and not parents):
            return (entry["keyword"] or b"table").decode()
        for labels in _name_lists(self.scanner.text(entry["label"] or b"", is_kept=False)):
            states = [parent.state_index.find(label) for parent, label in zip(parents, labels, strict=False)]
            if len(labels) == len(parents) and None not in states:
                row = 0
                for parent, state in zip(parents, states, strict=True):
                    row = row * len(parent.states) + (state or 0)
                return row
        if len(labels) == len(parents):
            wrong = states.index(None)
            parent = parents[wrong]
            expected, found = (
                f"a state of {quoted(parent.name)} ({listed(parent.states)})",
                quoted(labels[wrong]),
            )
        else:
            expected, found = (
                f"a state for each parent of {quoted(child.name)}, {len(parents)} in all",
                str(len(labels)),
            )
        raise self.draft.fault(entry.start(), f"expected {expected}, but found {found}.", variable=child.name)


def _take_properties(scanner: Scanner) -> Iterator[str]:
    while match := scanner.take(PROPERTY):
        yield match[1].decode().strip()


def _name_lists(text: str, *, bars: bool = False) -> Iterator[list[str]]:
    """The ways to read a list of names: parted by commas alone, then by spaces too."""
    text = SYNTAX.without_comments(text)
    if '"' not in text:
        yield list(map(str.strip, (text.replace("|", ",") if bars else text).split(",")))
    yield list(map(unquoted, WORDS.findall(text)))


def write(network: Network, limits: Limits) -> bytes:
    """Rows are labelled, because tools disagree on the order of a plain table."""
    writing.check_has_no_decision(network, "BIF")
    tables = writing.full_cpts(network, limits, labelled=True)
    spelled = {states: list(map(_spelled, states)) for states in writing.state_lists(network)}
    about = _properties(network)
    parts = [f"network {_spelled(network.title or 'unknown')} {{\n{about}}}\n"]
    for variable in network.variables:
        states = spelled[variable.states]
        parts.append(
            f"variable {_spelled(variable.name)} {{\n"
            f"  type discrete [ {len(states)} ] {{ {', '.join(states)} }};\n"
            f"{_properties(variable)}}}\n"
        )
    for node, table in zip(network.nodes, tables, strict=True):
        given = f" | {', '.join(map(_spelled, node.parents))}" if node.parents else ""
        parts.append(f"probability ( {_spelled(node.variable.name)}{given} ) {{\n")
        if table is not None and node.parents:
            labels = map(", ".join, product(*[spelled[parent.states] for parent in network.parents_of(node)]))
            rows = zip(labels, writing.number_rows(table, ", "), strict=True)
            parts.append("  (" + ";\n  (".join(map(") ".join, rows)) + ";\n")
        elif table is not None:
            parts.append(f"  table {writing.number_rows(table, ', ')[0]};\n")
        parts.append("}\n")
    return "".join(parts).encode()


def _spelled(name: str) -> str:
    is_bare = (name.isidentifier() or BARE_NAME.fullmatch(name)) and name not in KEYWORDS
    return name if is_bare else writing.string(name)


def _properties(subject: Network | Variable) -> str:
    return "".join([f"  property {text};\n" for text in as_properties(subject, writing.string)])
