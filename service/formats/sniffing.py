"""Which format a file's opening says it is."""

import re

# Room for any licence notice or DTD that comes before the model.
OPENING_BYTES = 1 << 18

_GAP = r"(?:\s++|//[^\r\n]*+|[%#][^\r\n]*+|/\*.*?\*/)*+"
_NAME = r'(?:"[^"]*+"|[^{}",;\r\n]*+)'
# All that comes before the first root that we know, which a comment may mention too.
_XML = r"\s*+(?=<)(?:[^<]++|<!--.*?(?:-->|\Z)|<(?!(?:smile|(?:\w++:)?BIF)[\s>]))*+"
_PATTERNS = {
    "json": rf"{_GAP}(?:```\w*+\s*+)?+(?:\{{|\[\s*+[\[{{\]])",
    "xdsl": rf"{_XML}<smile",
    "xmlbif": rf"{_XML}<",
    "bif": rf"{_GAP}(?:(?:network|variable)\b{_NAME}{_GAP}\{{|probability\s*+\([^(){{}}]*+\){_GAP}\{{)",
    "net": rf"{_GAP}(?:net|(?:class|(?:(?:discrete|continuous)\s++)?node|decision|utility)\s++\w++){_GAP}\{{",
    "dne": rf"{_GAP}bnet\s++\w++{_GAP}[({{]|.{{0,500}}?~->\[DNET-1\]->~",
    "uai": rf"{_GAP}(?:BAYES|MARKOV)(?=[\s#]){_GAP}\d++(?:[\s#]|\Z)",
    "arff": rf"{_GAP}@(?:relation|attribute)\b",
}
OPENINGS = {name: re.compile(pattern, re.DOTALL | re.IGNORECASE) for name, pattern in _PATTERNS.items()}
# BIF allows any text before its first block.
BIF_DECLARATION = re.compile(r"\{[^{}]*?\btype\s++discrete\s*+\[\s*+\d++\s*+\]\s*+\{")
SEPARATOR = re.compile(rb"[,;\t|]")
CONTROL_CODE = re.compile(rb"[\x01-\x08\x0e-\x19]")


def could_be_a_table(data: bytes) -> bool:
    opening = data[:OPENING_BYTES]
    return SEPARATOR.search(opening) is not None and CONTROL_CODE.search(opening) is None


def sniff(data: bytes) -> str | None:
    """None for CSV, which has no opening of its own, and for anything else."""
    # Every opening is ASCII, which reads the same in all encodings once UTF-16's padding is dropped.
    opening = data[:OPENING_BYTES].replace(b"\0", b"").decode("ascii", errors="ignore")
    for name, pattern in OPENINGS.items():
        if pattern.match(opening):
            return name
    return "bif" if BIF_DECLARATION.search(opening) else None
