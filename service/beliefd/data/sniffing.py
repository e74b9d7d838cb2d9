"""Which format a file's opening says it is."""

import codecs
import re
from collections.abc import Collection, Sequence

import orjson

from beliefd.errors import MalformedBody

# Enough for any licence notice or DTD that comes before the model.
OPENING_BYTES = 1 << 18
TABLE_FORMATS = ("csv", "xlsx", "parquet", "jsonl")
TITLES = {"xlsx": "workbooks (.xlsx, .xls, .ods)", "parquet": "Parquet", "jsonl": "JSON Lines"}

ZIP, OFFICE_97, PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
# A zip archive keeps its members' names as they are, and an old Office file its streams' in UTF-16.
WORKBOOK_PARTS = {
    ZIP: (b"xl/workbook.", b"opendocument.spreadsheet"),
    OFFICE_97: ("Workbook".encode("utf-16-le"), "Book\0".encode("utf-16-le")),
}
ENCRYPTED_OFFICE = "EncryptedPackage".encode("utf-16-le")

_GAP = r"(?:\s++|//[^\r\n]*+|[%#][^\r\n]*+|/\*.*?\*/)*+"
_NAME = r'(?:"[^"]*+"|[^{}",;\r\n]*+)'
# All that comes before the first root that we know, which a comment may mention too.
_XML = r"\s*+(?=<)(?:[^<]++|<!--.*?(?:-->|\Z)|<(?!(?:smile|(?:\w++:)?BIF)[\s>]))*+"
_PATTERNS = {
    # In one JSON value, an object never follows another without a comma.
    "jsonl": rf"{_GAP}(?:```\w*+\s*+)?+\{{[^\r\n]*\}}[ \t]*+[\r\n]{_GAP}\{{",
    "json": rf"{_GAP}(?:```\w*+\s*+)?+(?:\{{|\[\s*+[\[{{\]])",
    "xdsl": rf"{_XML}<smile",
    "xmlbif": rf"{_XML}<",
    # These two are not read, but would pass for BIF and DNE.
    "dsc": rf"{_GAP}belief\s++network\s*+(?:\"|\w*+{_GAP}(?:\{{|node\b|properties\b))",
    "elvira": rf"{_GAP}(?:bnet|idiagram)\s{_NAME}{_GAP}\{{"
    r".*?(?:\(\s*+finite-states\s*+\)|default node states\s*+=)",
    "bif": rf"{_GAP}(?:(?:network|variable)\b{_NAME}{_GAP}\{{|probability\s*+\([^(){{}}]*+\){_GAP}\{{)",
    "net": rf"{_GAP}(?:net|(?:class|(?:(?:discrete|continuous)\s++)?node|decision|utility)\s++\w++){_GAP}\{{",
    "dne": rf"{_GAP}bnet\s++\w++{_GAP}[({{]|.{{0,500}}?~->\[DNET-1\]->~",
    "uai": rf"{_GAP}(?:BAYES|MARKOV)(?=[\s#]){_GAP}\d++(?:[\s#]|\Z)",
    "arff": rf"{_GAP}@(?:relation|attribute)\b",
    "dsl": rf"{_GAP}net\s++\w++{_GAP}\{{",
    # A CSV's header may open with <DATE>,<TIME>.
    "xml": r"\s*+<(?:[?!]|[a-z][\w:.-]*+(?:\s++[\w:.-]++\s*+=|\s*+/?>(?:\s*+\Z|(?!\t)\s*+<|[^<,;\t|]*+</)))",
}
OPENINGS = {name: re.compile(pattern, re.DOTALL | re.IGNORECASE) for name, pattern in _PATTERNS.items()}
# BIF allows any text before its first block.
BIF_DECLARATION = re.compile(r"\{[^{}]*?\btype\s++discrete\s*+\[\s*+\d++\s*+\]\s*+\{")
BLOCKS = re.compile(rf"{_GAP}\w++(?: ++{_NAME})?\s*+\{{\s", re.DOTALL)
SEPARATOR = re.compile(rb"[,;\t|]")
CONTROL_CODE = re.compile(rb"[\x01-\x08\x0e-\x19]")
ALL_BUT_CONTROL_CODES = CONTROL_CODE.sub(b"", bytes(range(256)))
FLAT_OBJECT = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*+(\{(?:"(?:[^"\\\n]++|\\.)*+"|[^"{}\[\]\n]++)++\})[ \t\r]*+\n\s*+'
)
KEY = re.compile(rb'("(?:[^"\\]++|\\.)*+")\s*+(:?)')

_CONVERT = "Save it in one of the formats that are read."
_AS_TABLE = "Save its table as CSV or Parquet."
# What a format that is not read is called, and the way on.
OTHER_FORMATS = {
    "dsc": f"a network in Microsoft's DSC format. {_CONVERT}",
    "elvira": f"a network in Elvira's format. {_CONVERT}",
    "dsl": "a network in GeNIe's old DSL format. In GeNIe, save it as .xdsl.",
    "xml": f"XML or HTML, but neither XMLBIF nor XDSL. {_CONVERT}",
    "blocks": f"in a language of blocks in braces that is not known here. {_CONVERT}",
    "zip": "a zip archive that holds no workbook, or is cut off. Send the one file in it, plain or gzipped.",
    "encrypted": "an encrypted file. Save it with no password.",
    "office": f"an Office file that holds no workbook, or is cut off. {_AS_TABLE}",
    "pdf": "a PDF document. Send the model or table that it was made from.",
    "r": "saved R data (.rda, .rds). Write a table with write.csv, or a network with bnlearn's write.bif.",
    "arrow": f"an Arrow or Feather file. {_AS_TABLE}",
    "sqlite": f"an SQLite database. {_AS_TABLE}",
    "compressed": "compressed, but not with gzip. Send it plain or gzipped.",
    "binary": "a binary file of no known format. If it is Netica's .neta, save it as .dne; if "
    "Hugin's .hkb, as .net. If it is text, name its encoding with encoding=.",
}
SIGNATURES = {
    "zip": rb"PK\x03\x04|PK\x05\x06",
    "encrypted": rb"PARE\x15|PARE.*PARE\Z",
    "office": re.escape(OFFICE_97),
    "pdf": rb"%PDF-\d",
    "r": rb"RD[XAB][23]\n|X\n\x00\x00\x00[\x02\x03]",
    "arrow": rb"ARROW1\x00",
    "sqlite": rb"SQLite format 3\x00",
    "compressed": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a",
}
SIGNATURE = re.compile(
    b"|".join(b"(?P<%b>%b)" % (name.encode(), s) for name, s in SIGNATURES.items()), re.DOTALL
)
BINARY_SAMPLE, MIN_CONTROL_CODES = 4096, 3


def could_be_a_table(data: bytes) -> bool:
    opening = data[:OPENING_BYTES]
    return SEPARATOR.search(opening) is not None and CONTROL_CODE.search(opening) is None


def is_packed(data: bytes) -> bool:
    """Whether it may be a workbook or a Parquet file, whose size says little of its table's."""
    return data.startswith((ZIP, OFFICE_97, PARQUET))


def sniff(data: bytes, *, is_text: bool = False) -> str | None:
    """A format that is read, or one of OTHER_FORMATS. None for CSV, which has no opening of its own."""
    if data.startswith(PARQUET) and (data.endswith(PARQUET) or data[4:5] == b"\x15"):
        return "parquet"
    if data.startswith(OFFICE_97) and ENCRYPTED_OFFICE in data:
        return "encrypted"
    if any(part in data for part in WORKBOOK_PARTS.get(data[:4], ())):
        return "xlsx"
    if signature := SIGNATURE.match(data):
        return signature.lastgroup
    if not is_text and _is_binary(data):
        return "binary"
    # Every opening is ASCII, which reads the same in all encodings once UTF-16's padding is dropped.
    opening = data[:OPENING_BYTES].replace(b"\0", b"").decode("ascii", errors="ignore")
    for name, pattern in OPENINGS.items():
        if pattern.match(opening):
            return name
    if BIF_DECLARATION.search(opening):
        return "bif"
    return "blocks" if BLOCKS.match(opening) else None


def _is_binary(data: bytes) -> bool:
    """Text may have a stray control code or two, and in UTF-16 is full of them."""
    sample = data[:BINARY_SAMPLE]
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return False
    codes = sample.translate(None, ALL_BUT_CONTROL_CODES)
    is_dense = len(set(codes)) >= MIN_CONTROL_CODES and 100 * len(codes) > len(sample)
    return is_dense or b"\0\0" in sample.rstrip(b"\0") or (b"\0" in sample and 10 * len(codes) > len(sample))


def is_one_json_row(data: bytes, fields: Collection[str]) -> bool:
    """JSON Lines of one row: an ended line of plain values, with few of a JSON body's `fields`."""
    if not (line := FLAT_OBJECT.fullmatch(data)):
        return False
    try:
        keys = [orjson.loads(key) for key, colon in KEY.findall(line[1]) if colon]
    except orjson.JSONDecodeError:
        return False
    return 2 * sum(key in fields for key in keys) <= len(keys) > 0


def unread_format(found: str, formats: Sequence[str]) -> MalformedBody:
    """For a file that `sniff` knows, and that is in none of the `formats` that the route takes."""
    what = OTHER_FORMATS.get(found) or f"in the format {found.upper()}, which this route does not take."
    return MalformedBody(f"The body is {what} {formats_read(formats)}")


def formats_read(formats: Sequence[str]) -> str:
    *others, last = [TITLES.get(name, name.upper()) for name in formats]
    return f"What is read: {', '.join(others)} and {last}; ?format= names a file's format."
