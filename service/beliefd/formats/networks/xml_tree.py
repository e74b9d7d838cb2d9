"""XML as a tree, with no entities expanded, nothing fetched, and bounded size."""

import re
from collections.abc import Callable
from itertools import islice
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser
from xml.parsers import expat

from beliefd.budget import BytesPer
from beliefd.errors import TooLarge
from beliefd.formats.networks import kernels
from beliefd.formats.networks.plates import TemporalDraft
from beliefd.formats.networks.scanner import fault_on, read_numbers
from beliefd.formats.reading import ModelOptions, check_name_count
from beliefd.model.names import quoted
from beliefd.model.probabilities import Floats

MAX_DEPTH = 200
FIRST_CHUNK = 1 << 16

_QUOTED = r"\"[^\"]*+\"|'[^']*+'"
_DOCTYPE = rf"<!DOCTYPE(?:[^\[>\"']++|{_QUOTED}|\[(?:[^\]<\"']++|<!--.*?-->|<(?!!--)|{_QUOTED})*+\])*+>"
PROLOGUE = re.compile(rf"(?:\s++|<\?.*?\?>|<!--.*?-->|{_DOCTYPE})*+", re.DOTALL)
START_TAGS = re.compile(r"<(?:!--.*?-->|!\[CDATA\[.*?\]\]>|\?.*?\?>|([^/]))", re.DOTALL)
ROOT = re.compile(r"<[^\W\d]")
# Files are often saved again without updating a Western declaration, so only the others are believed.
DECLARED_ENCODING = re.compile(
    rb"""<\?xml[^>]{0,80}encoding=["'](?!utf|us-ascii|ascii|iso-8859-1["']|latin-?1|(?:windows-|cp)1252)([\w-]+)""",
    re.IGNORECASE,
)
# Some releases of aGrUM wrote their comments with single hyphens.
HALF_COMMENT = re.compile(r"<!- [^<>\n]*->")
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
)


class XmlFile:
    """The tree, and the draft to be filled from it. Tags have the case of `root_tag`, and no namespace."""

    def __init__(self, data: bytes, root_tag: str, options: ModelOptions) -> None:
        self.limits = options.limits
        declared = DECLARED_ENCODING.match(data)
        self.text = _from_root(options.decoded(data, declared[1].decode() if declared else None))
        self.root = self._parsed()
        _respell_tags(self.root, str.upper if root_tag.isupper() else str.lower)
        self.draft = TemporalDraft(options, self.line_of)
        if self.root.tag != root_tag:
            raise self.draft.fault(self.root, f"expected <{root_tag}>, but found {quoted(self.root.tag)}.")

    def _parsed(self) -> Element:
        most = self.limits.memory_bytes // BytesPer.XML_ELEMENT
        if (
            len(self.text) > most
            and self.text.count("<") - self.text.count("</") + self.text.count("=") // 4 > most
        ):
            raise TooLarge(f"The XML has more than the limit of {most:,} elements.")
        builder = TreeBuilder()
        # Holding the top lets the depth be watched while the tree grows.
        top = builder.start("top", {})
        parser = XMLParser(target=builder)
        try:
            start, end = 0, FIRST_CHUNK
            while start < len(self.text):
                parser.feed(self.text[start:end])
                _check_depth(top)
                # Expat rereads a tag that a chunk cuts through, so chunks double to keep the time linear.
                start, end = end, 2 * end
            parser.close()
        except ParseError as error:
            line, column = error.position
            reason = expat.ErrorString(error.code)
            if reason in (expat.errors.XML_ERROR_NO_ELEMENTS, expat.errors.XML_ERROR_UNCLOSED_TOKEN):
                reason = "the file ends before its tags are closed"
            elif reason == expat.errors.XML_ERROR_UNDEFINED_ENTITY:
                reason = "entities are never expanded, so write the text in its place"
            raise fault_on(line, f"expected well-formed XML at column {column + 1}: {reason}.") from None
        return top[0]

    def line_of(self, element: Element) -> int:
        """Trees keep no line numbers, so a refusal reads the file again."""
        count = next(count for count, other in enumerate(self.root.iter()) if other is element)
        starts = (match.start() for match in START_TAGS.finditer(self.text) if match[1])
        return self.text.count("\n", 0, next(islice(starts, count, None))) + 1

    def only(self, parent: Element, tag: str) -> Element | None:
        found = parent.findall(tag)
        if len(found) > 1:
            raise self.draft.fault(found[1], f"expected only one <{tag}> in <{parent.tag}>.")
        return found[0] if found else None

    def required(self, parent: Element, tag: str) -> Element:
        if (found := self.only(parent, tag)) is None:
            raise self.draft.fault(parent, f"expected <{tag}> in <{parent.tag}>.")
        return found

    def text_of(self, element: Element | None) -> str:
        if element is None:
            return ""
        if len(element):
            raise self.draft.fault(element[0], f"expected only text in <{element.tag}>.")
        return (element.text or "").strip()

    def words(self, element: Element | None) -> list[str]:
        text = self.text_of(element)
        check_name_count(len(text) // 2, self.limits)
        return text.split()

    def numbers(self, element: Element) -> Floats:
        data = self.text_of(element).encode()
        numbers, end, _, _ = read_numbers(data, 0, kernels.NO_COMMENTS, False, self.limits)
        if end < len(data):
            found = quoted(data[end : end + 100].split()[0].decode(errors="ignore"))
            detail = f"expected a number in <{element.tag}>, but entry {len(numbers) + 1} is {found}."
            raise self.draft.fault(element, detail)
        return numbers


def _from_root(text: str) -> str:
    """The parser is given nothing before the root but line ends, so it never learns of any entity."""
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    start = match.end() if (match := PROLOGUE.match(text)) else 0
    line = text.count("\n", 0, start) + 1
    if not ROOT.match(text, start):
        found = quoted(text[start : start + 20]) if start < len(text) else "the end of the file"
        raise fault_on(line, f"expected an XML element, but found {found}.")
    return "\n" * (line - 1) + HALF_COMMENT.sub("", text[start:])


def _respell_tags(root: Element, in_case: Callable[[str], str]) -> None:
    plain = {tag: in_case(tag.rpartition("}")[2]) for tag in {element.tag for element in root.iter()}}
    if any(tag != spelling for tag, spelling in plain.items()):
        for element in root.iter():
            element.tag = plain[element.tag]


def _check_depth(element: Element) -> None:
    for _ in range(MAX_DEPTH):
        if not len(element):
            return
        element = element[-1]
    raise TooLarge(f"The XML is nested deeper than the limit of {MAX_DEPTH}.")


def escaped(text: str) -> str:
    """For text and attributes alike. Names are checked beforehand, so only prose loses control codes."""
    return text if text.isidentifier() else NOT_IN_XML.sub(" ", text).translate(ESCAPES)


def holds_text(name: str) -> bool:
    return name == name.strip() and not NOT_IN_XML.search(name)
