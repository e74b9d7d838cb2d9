"""JSON text to Python values, losing nothing on the way. Every request's JSON is read here.

orjson is quick, but keeps only the last of two equal keys, and rounds any number that outgrows 64 bits.
Its result is kept if, written out again, it has the same colons and digits. Otherwise `json` reads the text.
"""

import json
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Any

import orjson

from beliefd.budget import BytesPer, Part, hold
from beliefd.data.json_outline import PIECE_BYTES, CannotBeCut, Outline
from beliefd.data.options import FileOptions
from beliefd.data.text import decode
from beliefd.errors import InvalidRequest, MalformedBody, TooLarge
from beliefd.limits import Limits
from beliefd.model.names import first_repeat, quoted
from beliefd.model.variable import LongNumber

NOT_FINITE = ("NaN", "Infinity", "-Infinity")
# A text this short is parsed without asking the budget.
UNMEASURED_BYTES = 4096

# A lost key takes its colon with it, unless an escape hides one. Rounding changes a digit or an exponent.
NOT_TELLTALE = bytes(set(range(256)).difference(b":\\0123456789.e"))


class _Repeat(dict[str, Any]):
    """An object that gave `key` twice."""

    key: str


def load_document(data: bytes, options: FileOptions) -> dict[str, Any]:
    """An upload, or a body with rows."""
    # Python writes NaN, though JSON lacks it. Reading on lets the refusal name the variable.
    document = load_value(
        data, encoding=options.encoding, warnings=options.assumptions, allow_nan=True, limits=options.limits
    )
    if not isinstance(document, dict):
        raise InvalidRequest(
            "The body must be a JSON object. A model has a 'kind', and a list of rows goes under 'rows'."
        )
    return document


def load_value(
    data: bytes,
    place: str = "the body",
    *,
    encoding: str | None = None,
    warnings: list[str] | None = None,
    allow_nan: bool = False,
    limits: Limits | None = None,
) -> Any:
    """Whole numbers are exact at any length, and a fraction with too many digits is a `LongNumber`."""
    try:
        if encoding is None:
            try:
                return _load(data, place, limits)
            except orjson.JSONDecodeError:
                pass  # Windows tools add a byte order mark, or write UTF-16.
        hold(Part.INPUT, BytesPer.FILE_BYTE * len(data))
        text = decode(data, encoding, warnings)
        try:
            return _load(text.encode(), place, limits)
        except orjson.JSONDecodeError as error:
            if not (allow_nan and text.startswith(NOT_FINITE, error.pos)):
                raise
            # orjson has not yet had its say on the rest: half of a surrogate pair, or deep nesting.
            orjson.dumps(json.loads(text, parse_int=lambda digits: float(int(digits))))
            return _load_slowly(text, place)
    except json.JSONDecodeError as error:
        near = quoted(error.doc[max(0, error.pos - 30) : error.pos + 10])
        raise MalformedBody(
            f"{place.capitalize()} is not valid JSON at line {error.lineno}, column {error.colno}, "
            f"near {near}: {error.msg}.",
            line=error.lineno,
        ) from None
    except (orjson.JSONEncodeError, RecursionError, ValueError, ArithmeticError):
        raise MalformedBody("The JSON is nested too deeply, or holds a value that is out of range.") from None


def _load(data: bytes, place: str, limits: Limits | None) -> Any:
    if limits and len(data) > UNMEASURED_BYTES and (outline := Outline.of(data)):
        if outline.parsed_bytes > limits.memory_bytes:
            raise TooLarge(
                f"The JSON has more values than fit in the limit of {limits.memory_bytes:,} bytes of memory. "
                "A BIF or CSV file needs far less."
            )
        hold(Part.INPUT, outline.parsed_bytes)
        if len(data) > PIECE_BYTES:
            with suppress(CannotBeCut, InvalidRequest, orjson.JSONDecodeError):
                return outline.load(partial(_load_whole, place=place))
            hold(Part.INPUT, outline.parsed_bytes + BytesPer.FILE_BYTE * len(data))
    return _load_whole(data, place)


def _load_whole(data: bytes, place: str) -> Any:
    document = orjson.loads(data)
    if orjson.dumps(document).translate(None, NOT_TELLTALE) == data.translate(None, NOT_TELLTALE):
        return document
    del document
    return _load_slowly(data.decode(), place)


def _load_slowly(text: str, place: str) -> Any:
    repeats = []

    def as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(members := dict(pairs)) == len(pairs):
            return members
        repeats.append(marked := _Repeat(members))
        marked.key = first_repeat(key for key, _ in pairs) or ""
        return marked

    document = json.loads(text, object_pairs_hook=as_object, parse_float=_fraction)
    if repeats:
        _refuse_repeat(document, "", place)
    return document


def _fraction(text: str) -> float:
    shortest = repr(number := float(text))
    return number if shortest == text or Decimal(shortest) == Decimal(text) else LongNumber(text)


def _refuse_repeat(value: Any, pointer: str, place: str) -> None:
    if isinstance(value, _Repeat):
        raise InvalidRequest(f"The key {quoted(value.key)} is given twice in {pointer or place}. Keep one.")
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            _refuse_repeat(member, f"{pointer}/{key}", place)
