"""The text of a proposition, parsed into a tree that still holds names."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args

from beliefd.errors import InvalidRequest, TooLarge
from beliefd.limits import Limits
from beliefd.model.names import quoted

WORD = r"""(?!["'])(?:[^\s=!<>&|(){},"¬∧∨→↔≠≤≥-]|-(?!>))++"""
QUOTED = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
GRAMMAR = r"""
?start: equivalence
?equivalence: implication (_IFF implication)*
?implication: disjunction (_IMPLIES disjunction)*
?disjunction: conjunction (_or conjunction)*
?conjunction: literal (_and literal)*
?literal: (NOT | NOT_SIGN)* atom
?atom: _OPEN equivalence _CLOSE
     | _name                                    -> bare
     | _name COMPARISON _name                   -> comparison
     | _name [NOT] _IN "{" _name ("," _name)* "}" -> membership
_name: WORD | QUOTED
_or: _OR | _OR_SIGN
_and: _AND | _AND_SIGN

_OPEN: "("
_CLOSE: ")"
_IFF.3: "<->" | "<=>" | "↔"
_IMPLIES.3: "->" | "=>" | "→"
COMPARISON.2: "!=" | "<=" | ">=" | "==" | "=" | "<" | ">" | "≠" | "≤" | "≥"
_OR: "or"i
_AND: "and"i
_IN: "in"i
NOT: "not"i
_OR_SIGN: "||" | "|" | "∨"
_AND_SIGN: "&&" | "&" | "∧"
NOT_SIGN: "!" | "¬"
%ignore /\s+/
"""
NAMES = f"WORD: /{WORD}/\nQUOTED: /{QUOTED}/s\n"
# An opening quote that is never closed takes the rest, or each later one would search to the end again.
PIECES = re.compile(rf"""{QUOTED}|{WORD}|["'].*|\|\||[|(),{{}}]""", re.DOTALL)

EXPECTATIONS = {
    "WORD": "a name",
    "COMPARISON": "a comparison",
    "_AND": "'and'",
    "_OR": "'or'",
    "_IN": "'in'",
    "_CLOSE": "')'",
    "LBRACE": "'{'",
    "RBRACE": "'}'",
    "COMMA": "','",
}
SPELLINGS = {"==": "=", "≠": "!=", "≤": "<=", "≥": ">="}
# Room for every term to be a negated comparison in parentheses, or a short list of states.
TOKENS_PER_TERM = 20
LONGEST_CACHED = 2_000
# A stored formula passed the limits of its day, and must still open if they are lowered.
STORED_FORMULA_LIMITS = Limits(proposition_terms=2**40, proposition_depth=2**40)
CONSTANTS = {"true": True, "false": False}


@dataclass(frozen=True, slots=True)
class Name:
    text: str
    is_quoted: bool
    column: int

    @property
    def constant(self) -> bool | None:
        return None if self.is_quoted else CONSTANTS.get(self.text.lower())


@dataclass(frozen=True, slots=True)
class Test:
    """`operator` is a comparison, `in`, or empty for a bare name."""

    subject: Name
    operator: str = ""
    operands: tuple[Name, ...] = ()


@dataclass(frozen=True, slots=True)
class Compound:
    """`connective` is `not`, `and`, `or`, `->` or `<->`."""

    connective: str
    terms: tuple["Syntax", ...]


Syntax = Test | Compound


def _name(token: Token) -> Name:
    is_quoted = token.type == "QUOTED"
    text = re.sub(r"""\\(["'\\])""", r"\1", token[1:-1]) if is_quoted else str(token)
    return Name(text, is_quoted, (token.start_pos or 0) + 1)


@v_args(inline=True)
class _Builder(Transformer):
    def bare(self, subject: Token) -> Syntax:
        return Test(_name(subject))

    def comparison(self, subject: Token, operator: Token, operand: Token) -> Syntax:
        return Test(_name(subject), SPELLINGS.get(operator, str(operator)), (_name(operand),))

    def membership(self, subject: Token, negated: Token | None, *members: Token) -> Syntax:
        test = Test(_name(subject), "in", tuple(map(_name, members)))
        return Compound("not", (test,)) if negated else test

    def literal(self, *negations_and_atom: Syntax) -> Syntax:
        *negations, atom = negations_and_atom
        return Compound("not", (atom,)) if len(negations) % 2 else atom

    def conjunction(self, *terms: Syntax) -> Syntax:
        return Compound("and", terms)

    def disjunction(self, *terms: Syntax) -> Syntax:
        return Compound("or", terms)

    def implication(self, *terms: Syntax) -> Syntax:
        return Compound("->", terms)

    def equivalence(self, *terms: Syntax) -> Syntax:
        return Compound("<->", terms)


@cache
def _parser() -> Lark:
    return Lark(GRAMMAR + NAMES, parser="lalr", transformer=_Builder())


def parse(text: str, limits: Limits) -> Syntax:
    return (_parse_short if len(text) <= LONGEST_CACHED else _parse)(text, limits)


def _parse(text: str, limits: Limits) -> Syntax:
    parser = _parser().parse_interactive(text)
    size = _SizeCheck(limits)
    try:
        for token in parser.iter_parse():
            size.count(token)
        return parser.feed_eof()  # type: ignore[return-value]
    except UnexpectedInput as error:
        raise _syntax_error(text, error, parser.accepts()) from None


_parse_short = lru_cache(maxsize=1024)(_parse)


def with_names(text: str, rename: Callable[[str], str], limits: Limits = STORED_FORMULA_LIMITS) -> str:
    """The same proposition about other variables."""
    pieces, end = [], 0
    for subject in _subjects(parse(text, limits)):
        if (name := rename(subject.text)) != subject.text:
            token = PIECES.match(text, subject.column - 1)
            assert token is not None
            if subject.is_quoted or not re.fullmatch(WORD, name):
                name = '"' + re.sub(r'(["\\])', r"\\\1", name) + '"'
            pieces += [text[end : token.start()], name]
            end = token.end()
    return "".join([*pieces, text[end:]])


def _subjects(syntax: Syntax) -> Iterator[Name]:
    if isinstance(syntax, Compound):
        for term in syntax.terms:
            yield from _subjects(term)
    elif syntax.operator or syntax.subject.constant is None:
        yield syntax.subject


def outer_pieces(text: str) -> Iterator[re.Match[str]]:
    """The names, bars and commas outside all brackets, even of a text that does not parse."""
    depth = 0
    for piece in PIECES.finditer(text):
        if piece[0] in "({":
            depth += 1
        elif piece[0] in ")}":
            depth -= 1
        elif not depth:
            yield piece


class _SizeCheck:
    """Counts while the parser reads, so that an oversized proposition is refused at the limit."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.tokens = 0
        self.terms = 1
        self.negations = 0
        self.depths = [0]

    def count(self, token: Token) -> None:
        self.tokens += 1
        self.terms += token.type.startswith(("_AND", "_OR", "_IFF", "_IMPLIES"))
        self.negations += token.type.startswith("NOT")
        depth = self.depths[-1] + self.negations + (token.type == "_OPEN")
        if token.type == "_OPEN":
            self.depths.append(depth)
        elif token.type == "_CLOSE" and len(self.depths) > 1:
            self.depths.pop()
        if not token.type.startswith("NOT"):
            self.negations = 0
        most_terms = self.limits.proposition_terms
        if self.terms > most_terms or self.tokens > TOKENS_PER_TERM * most_terms:
            raise TooLarge(f"The proposition is longer than the limit of {most_terms:,} terms.")
        if depth > self.limits.proposition_depth:
            raise TooLarge(
                f"The proposition is nested deeper than the limit of {self.limits.proposition_depth} "
                f"at column {(token.start_pos or 0) + 1}."
            )


def _syntax_error(text: str, error: UnexpectedInput, accepted: set[str]) -> InvalidRequest:
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        column, found = len(text) + 1, "the end"
    else:
        column = (error.pos_in_stream or 0) + 1
        found = quoted(error.token if isinstance(error, UnexpectedToken) else text[column - 1])
    expected = [words for terminal, words in EXPECTATIONS.items() if terminal in accepted]
    return InvalidRequest(
        f"The proposition {quoted(text)} has a syntax error at column {column}: found {found}, expected "
        f"{' or '.join(expected) or 'the end'}. Put quotes around a name with spaces or signs in it.",
        column=column,
    )
