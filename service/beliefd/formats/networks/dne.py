"""Netica's DNET text files (.dne, .dnet): nested blocks of `field = value;`."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise, zip_longest

import numpy as np

from beliefd.budget import BytesPer
from beliefd.data.text import decode
from beliefd.errors import TooLarge
from beliefd.formats.networks.annotations import centre, described
from beliefd.formats.networks.draft import Draft
from beliefd.formats.networks.scanner import STRING, Numbers, Scanner, Syntax, tokens
from beliefd.formats.networks.utilities import Payoffs
from beliefd.formats.reading import ModelOptions, Upload, remainder
from beliefd.model.distributions import CPT, NO_OUTCOME, Deterministic, Distribution
from beliefd.model.names import first_repeat, quoted
from beliefd.model.network_checks import row_place
from beliefd.model.probabilities import Floats
from beliefd.model.variable import Variable, check_variable_count, combinations

SYNTAX = Syntax("/")
MAX_DEPTH = 20
FIELD = SYNTAX.pattern(r"~(<word>)~=")
BLOCK = SYNTAX.pattern(
    r"~(?P<define>define\s++)?+(?P<type><word>)~(?P<name><word>)?+~(?:\((?P<classes>[^(){};\"]*+)\)~)?+\{"
)
# A row may leave out its last number, so a blank elsewhere in it must not pass for that.
UP_TO_A_BLANK = SYNTAX.pattern(r"(?:[^(,/]++|<opaque>|[(,](?!~,))*+[(,]")
# In place of a table's entries: the parent states cannot occur, or nobody has filled in the row.
MARKS = ("@imposs", "@undef", "*")
MARK = re.compile("|".join(map(re.escape, MARKS)).encode())
UP_TO_A_MARK = SYNTAX.pattern(r"(?:[^;@*/]++|<opaque>)*+[@*]")
CLOSE = SYNTAX.pattern(r"~\}(?:~;)?+")
KEPT_FIELDS = {
    *("kind", "discrete", "states", "statetitles", "numstates", "levels", "parents", "probs", "functable"),
    *("equation", "delays", "evidence", "value", "likelihood", "title", "comment", "center"),
}

# A string goes on after a backslash that ends its line, and a `\|` marks where the next one's indent ends.
ESCAPE = re.compile(r"\\\n\s*+(?:\\\|)?|((?:\\[0-9A-Fa-f]{2})++)|\\(.)", re.DOTALL)
LETTER_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
ENTRIES = re.compile(rf'(?<=[(,])\s*+({STRING}|[^(),"]*+)', re.DOTALL)
FLAT_LIST = re.compile(rf'\((?:{STRING}|[^()"]++)*+\)', re.DOTALL)
NOT_IN_MODEL = ("CONSTANT", "ASSUME", "DISCONNECTED")


@dataclass
class Block:
    type: str
    name: str
    at: int
    classes: list[str]
    fields: dict[str, str] = field(default_factory=dict)
    probabilities: Numbers | None = None
    blocks: list["Block"] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return self.fields.get("kind", "NATURE").upper()

    @property
    def family_names(self) -> list[str]:
        return [self.name, *tokens(self.fields.get("parents", ""))]


def read(data: bytes, options: ModelOptions) -> Upload:
    scanner = Scanner(data, SYNTAX, options)
    draft = Draft(options, scanner.line_of)
    network = _read_block(scanner, draft)
    if network is None or network.type != "bnet":
        scanner.at = 0
        raise scanner.error("'bnet NAME {'")
    if not scanner.is_at_end():
        raise scanner.error("the end of the file, after its one network")
    draft.title = _text(network.fields.get("title", "")) or network.name
    draft.description = _text(network.fields.get("comment", ""))
    blocks = _with_inherited_fields(network, draft)
    kinds = {block.name: block.kind for block in blocks}
    nodes = [block for block in blocks if block.kind not in ("UTILITY", *NOT_IN_MODEL)]
    for node in nodes:
        _refuse_unsupported(node, kinds, draft)
    # A table takes a byte a state at the very least, so a larger `numstates` can only be a mistake.
    states_left = min(len(scanner.data), options.limits.memory_bytes // BytesPer.NAME)
    for node in nodes:
        states = _states(node, draft, states_left)
        states_left -= len(states)
        traits = {"intervals" if _is_continuous(node) else "values": node.fields.get("levels", "")}
        draft.declare(node.at, _variable(node, states), traits, is_decision=node.kind == "DECISION")
    for block in blocks:
        if block.kind == "UTILITY":
            draft.declare_utility(block.at, _variable(block, []), partial(_payoffs, block, kinds, draft))
    for node in nodes:
        family = draft.family(node.at, names := node.family_names)
        draft.define(node.at, names, None if node.kind == "DECISION" else _distribution(node, family, draft))
        if node.fields.keys() & {"evidence", "value", "likelihood"}:
            draft.note("Saved findings are no part of a model, and were left out for", node.name)
    draft.make_bare_roots_uniform("Netica")
    return draft.finish()


def _read_block(scanner: Scanner, draft: Draft, depth: int = 0) -> Block | None:
    if not (opening := scanner.take(BLOCK)):
        return None
    if depth > MAX_DEPTH:
        raise TooLarge(
            f"Line {scanner.line_of(opening.start())} is nested deeper than the limit of {MAX_DEPTH}."
        )
    define, kind, name, classes = (scanner.text(part) for part in opening.groups(b""))
    block = Block("define" if define else kind, name, opening.start(), tokens(classes))
    while not scanner.take(CLOSE):
        if assignment := scanner.take(FIELD):
            _read_value(scanner, draft, block, assignment[1].decode(), depth)
        elif not (inner := _read_block(scanner, draft, depth + 1)):
            raise scanner.error("'NAME = VALUE;', a block or '}'")
        elif _is_kept(inner, block):
            block.blocks.append(inner)
            check_variable_count(len(block.blocks), scanner.limits)
        elif inner.type != "user" and inner.fields.keys() & {"probs", "functable", "parents"}:
            detail = f"expected 'node NAME {{' directly inside the bnet, but found {quoted(inner.type)}."
            raise draft.fault(inner.at, detail)
    return block


def _is_kept(inner: Block, outer: Block) -> bool:
    """A network's nodes, and each node's first drawing."""
    if outer.type == "node":
        return inner.type == "visual" and not outer.blocks
    return outer.type == "bnet" and inner.type in ("node", "param", "define")


def _read_value(scanner: Scanner, draft: Draft, block: Block, name: str, depth: int) -> None:
    is_of_model = block.type in ("node", "define")
    if is_of_model and name in block.fields:
        raise draft.fault(scanner.at, f"{quoted(block.name)} gives {quoted(name)} twice. Keep one.")
    if name == "probs" and block.type != "user":
        has_marks = UP_TO_A_MARK.match(scanner.data, scanner.at)
        block.probabilities = scanner.numbers_with_marks(MARK) if has_marks else scanner.numbers(nested=True)
        block.fields[name] = ""
        if blank := UP_TO_A_BLANK.match(scanner.data, block.probabilities.at, scanner.at):
            scanner.at = blank.end()
            raise scanner.error("a number")
    elif name in KEPT_FIELDS:
        block.fields[name] = scanner.value(scanner.expect(SYNTAX.value, "a value")[0])
    elif _read_block(scanner, draft, depth + 1):
        return
    else:
        scanner.take(SYNTAX.value)
    scanner.close(b";", "';'")


def _with_inherited_fields(network: Block, draft: Draft) -> list[Block]:
    """`define node CLASS {…}` gives its fields to each later `node NAME (CLASS) {…}` that lacks them."""
    classes: dict[str, Block] = {}
    for block in network.blocks:
        inherited: dict[str, str] = {}
        for name in block.classes:
            if (base := classes.get(name)) is None:
                raise draft.fault(
                    block.at, f"expected 'define node {name[:80]}' before {quoted(block.name)}."
                )
            if clash := (inherited.keys() & base.fields.keys()) - block.fields.keys():
                raise draft.unsupported(
                    block.at, block.name, f"inherits {quoted(min(clash))} from two classes"
                )
            inherited |= base.fields
            block.probabilities = block.probabilities or base.probabilities
        draft.cells.add(sum(map(len, inherited.values())))
        block.fields = inherited | block.fields
        if block.type == "define":
            classes[block.name] = block
    return [block for block in network.blocks if block.type != "define"]


def _refuse_unsupported(block: Block, kinds: dict[str, str], draft: Draft) -> None:
    if block.kind not in ("NATURE", "DECISION", "UTILITY"):
        raise draft.unsupported(block.at, block.name, f"is a node of kind {quoted(block.kind)}")
    if any(delay.strip("0.") for delay in tokens(block.fields.get("delays", ""))):
        raise draft.unsupported(block.at, block.name, "is a temporal node, as only XDSL and NET may have")
    for parent in tokens(block.fields.get("parents", "")):
        if kinds.get(parent) in NOT_IN_MODEL:
            raise draft.unsupported(
                block.at, block.name, f"has the {kinds[parent].lower()} parent {quoted(parent)}"
            )


def _variable(node: Block, states: list[str]) -> Variable:
    title, comment = _text(node.fields.get("title", "")), _text(node.fields.get("comment", ""))
    position = centre(node.blocks[0].fields.get("center", "")) if node.blocks else None
    return described(node.name, tuple(states), title, comment, position)


def _text(token: str) -> str:
    def meaning(escape: re.Match[str]) -> str:
        if escape[1]:
            return decode(bytes.fromhex(escape[1].replace("\\", "")))
        return LETTER_ESCAPES.get(escape[2], escape[2] or "")

    return ESCAPE.sub(meaning, token[1:-1] if token.startswith('"') else token).strip()


def _is_continuous(node: Block) -> bool:
    return node.fields.get("discrete", "TRUE").upper() == "FALSE"


def _entries(node: Block, key: str, draft: Draft) -> list[str]:
    """The entries of a flat list, any of which may be blank."""
    if (text := node.fields.get(key)) is None:
        return []
    if not FLAT_LIST.fullmatch(text):
        raise draft.fault(node.at, f"expected one list in parentheses as the {key} of {quoted(node.name)}.")
    return list(map(_text, ENTRIES.findall(text)))


def _states(node: Block, draft: Draft, most: int) -> list[str]:
    """Names if every state has its own, else titles, else what the levels say, else `state0` and so on."""
    names, titles = _entries(node, "states", draft), _entries(node, "statetitles", draft)
    levels = tokens(node.fields.get("levels", ""))
    if _is_continuous(node):
        if not levels and not any(names):
            raise draft.unsupported(node.at, node.name, "is a continuous node")
        levels = [low if low == high else f"{low} to {high}" for low, high in pairwise(levels)]
    count = len(names) if any(names) else max(len(titles), len(levels))
    if declared := node.fields.get("numstates"):
        if (
            not re.fullmatch("[0-9]{1,12}", declared)
            or int(declared) > most
            or (count and int(declared) != count)
        ):
            raise draft.fault(
                node.at, f"expected a 'numstates' for {quoted(node.name)} that fits its states."
            )
        count = int(declared)
    if names and all(names):
        return names
    for states in (titles, levels):
        if len(states) == count and all(states) and first_repeat(states) is None:
            return states
    return [name or f"state{state}" for state, name in zip_longest(range(count), names[:count])]


def _distribution(node: Block, family: Sequence[Variable], draft: Draft) -> Distribution | None:
    distribution: Distribution | None = None
    # A table of nothing but marks is one that nobody has filled in.
    if node.probabilities and not np.isnan(node.probabilities.values).all():
        draft.cells.add(len(node.probabilities.values))
        distribution = CPT(_rows(node.probabilities, family, draft))
    elif set(entries := tokens(node.fields.get("functable", ""))).difference(MARKS):
        distribution = Deterministic(
            draft.outcomes(node.at, family[0], entries, _meanings(node, family[0], entries))
        )
    _check_equation(node, distribution is not None, draft)
    return distribution


def _check_equation(node: Block, has_table: bool, draft: Draft) -> None:
    if _text(node.fields.get("equation", "")):
        if not has_table:
            raise draft.unsupported(node.at, node.name, "is an equation node with no saved table")
        draft.note("The saved tables were read, not the equations, of", node.name)


def _payoffs(node: Block, kinds: dict[str, str], draft: Draft) -> Payoffs:
    """A discrete utility's entries may stand for its levels: as #0, or by the name of a state."""
    _refuse_unsupported(node, kinds, draft)
    entries = tokens(node.fields.get("functable", ""))
    _check_equation(node, has_table := bool(set(entries).difference(MARKS)), draft)
    if not has_table:
        if node.probabilities:
            raise draft.unsupported(node.at, node.name, "is a utility given by probabilities")
        return draft.payoffs(node.at, node.family_names, None)
    levels = [] if _is_continuous(node) else tokens(node.fields.get("levels", ""))
    meanings = {f"#{state}": level for state, level in enumerate(levels)}
    meanings |= dict(zip(_entries(node, "states", draft), levels, strict=False))
    numbers = np.array([_value(meanings.get(entry, entry)) for entry in entries])
    for place in np.flatnonzero(np.isnan(numbers))[:1]:
        detail = (
            f"expected a number for each row of the utility {quoted(node.name)}, "
            f"but entry {place + 1} is {quoted(entries[place])}."
        )
        raise draft.fault(node.at, detail, variable=node.name)
    return draft.payoffs(node.at, node.family_names, numbers)


def _rows(numbers: Numbers, family: Sequence[Variable], draft: Draft) -> Floats:
    child, row_count = family[0], combinations(family[1:])
    # Old files leave out each row's last number. They bracket every row, unlike a flat list cut short.
    if numbers.lists == row_count and len(numbers.values) == row_count * (len(child.states) - 1):
        draft.note("Each row lacks its last number, which was taken to be the remainder, in", child.name)
        given = numbers.values.reshape(row_count, -1)
        rows = np.column_stack([given, [remainder(row.tolist()) for row in given]])
    else:
        rows = given = draft.bracketed(numbers, family)
    if not (is_marked := np.isnan(given)).any():
        return rows
    is_blank = np.logical_and.reduce(is_marked, axis=1)
    for row in np.flatnonzero(is_marked.any(axis=1) & ~is_blank)[:1]:
        place = row_place(child, family[1:], int(row))
        detail = f"{place} has both numbers and marks such as @undef. Fill in all of it."
        raise draft.fault(numbers.at, detail, variable=child.name)
    return np.where(is_blank[:, None], 0.0, rows)


def _meanings(node: Block, child: Variable, entries: Sequence[str]) -> dict[str, int]:
    """The state that each entry of a `functable` stands for: by name, as #0, or by its value."""
    meanings = {f"#{state}": state for state in range(len(child.states))}
    levels = [_value(level) for level in tokens(node.fields.get("levels", ""))]
    state_at = {level: state for state, level in enumerate(levels)}
    sign = -1 if levels and levels[0] > levels[-1] else 1
    for entry in set(entries):
        value = _value(entry)
        if not _is_continuous(node):
            if value in state_at:
                meanings[entry] = state_at[value]
        elif levels and sign * levels[0] <= sign * value <= sign * levels[-1]:
            meanings[entry] = _interval_of(value, levels, sign)
    return dict.fromkeys(MARKS, NO_OUTCOME) | meanings | child.state_index.exact


def _interval_of(value: float, levels: Sequence[float], sign: int) -> int:
    """An interval holds its lower end, and the outermost holds both. One of no width holds its point."""
    first = bisect_left(levels, sign * value, key=lambda level: sign * level)
    after = bisect_right(levels, sign * value, key=lambda level: sign * level)
    state = first if after - first > 1 else after - 1 if sign > 0 else first - 1
    return min(max(state, 0), len(levels) - 2)


def _value(token: str) -> float:
    try:
        return float(token)
    except ValueError:
        return math.nan
