"""A request's body, whatever type it claims to be, and its JSON, query parameters and headers, checked."""

import gzip
import hashlib
import io
import re
import zlib
from collections.abc import Callable
from typing import Any

import orjson
from marshmallow import Schema
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.sansio.multipart import Data, Epilogue, Field, File, MultipartDecoder, NeedData

from beliefd.api.context import real_request, request, services
from beliefd.data.json_outline import PIECE_BYTES
from beliefd.data.json_text import UNMEASURED_BYTES, load_value
from beliefd.data.options import load_options
from beliefd.data.sniffing import is_packed
from beliefd.errors import InvalidRequest, MalformedBody, TooLarge
from beliefd.limits import MEBIBYTE
from beliefd.model.names import listed, quoted
from beliefd.schemas import validated
from beliefd.store.refs import Precondition
from beliefd.store.replays import Idempotency, Safeguards

GZIP_MAGIC = b"\x1f\x8b"
# Parsed, a body takes many times its size, so those larger than this are worked on one at a time.
LARGE = 4 * MEBIBYTE
MAX_PARTS = 20
# Nothing but a byte order mark and blanks, in UTF-8 or UTF-16.
BLANK = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\x00]*+")


def read_body(check_large: Callable[[bytes], None] | None = None) -> bytes:
    """The raw body or its one multipart file, gunzipped. May be called again.

    `check_large` may refuse a large body before it waits for its turn.
    """
    current = real_request()
    if current.body is None:
        data = current.received()
        if current.environ.get("CONTENT_TYPE", "")[:19].lower() == "multipart/form-data":
            data = _only_part(data)
        if data.startswith(GZIP_MAGIC):
            data = _gunzipped(data)
        elif (encoding := current.environ.get("HTTP_CONTENT_ENCODING", "")) not in ("", "identity"):
            raise MalformedBody(
                f"Content-Encoding is {quoted(encoding)}, but the body is not gzip. Send it plain or gzipped."
            )
        if check_large and len(data) > PIECE_BYTES:
            check_large(data)
        if len(data) > LARGE or is_packed(data):
            current.hold_large_slot()
        current.body = data
    return current.body


def _gunzipped(data: bytes) -> bytes:
    try:
        return request.read_within_limits(
            gzip.GzipFile(fileobj=io.BytesIO(data)).read, "Gunzipped, the body", services().limits.body_bytes
        )
    except (OSError, EOFError, zlib.error) as error:
        raise MalformedBody(
            f"The gzipped body is damaged or cut off ({error}). With curl, send it with -T or "
            "--data-binary, since -d alters files."
        ) from None


def _only_part(data: bytes) -> bytes:
    names: list[str] = []
    content = io.BytesIO()
    try:
        decoder = MultipartDecoder(request.mimetype_params["boundary"].encode(), max_parts=MAX_PARTS)
        # A little at a time, since the decoder makes two copies of all that it is given.
        pieces = (data[start : start + MEBIBYTE] for start in range(0, len(data), MEBIBYTE))
        while not isinstance(event := decoder.next_event(), Epilogue):
            if isinstance(event, NeedData):
                decoder.receive_data(next(pieces, None))
            elif isinstance(event, Field | File):
                names.append(event.name)
            elif isinstance(event, Data):
                request.count_body_bytes(content.write(event.data))
    except RequestEntityTooLarge:
        raise TooLarge("The multipart body has too many parts. Send one file.") from None
    except (KeyError, ValueError):
        raise MalformedBody(
            "The multipart body is cut off, or does not match the boundary in its Content-Type."
        ) from None
    if len(names) != 1:
        raise InvalidRequest(
            f"A multipart body must hold one file, but this has {listed(names) or 'none'}. "
            "Options go in the query string."
        )
    return content.getvalue()


def parse_json(data: bytes) -> dict[str, Any]:
    """A JSON object. An empty body is an empty one."""
    limits = services().limits if len(data) > UNMEASURED_BYTES else None
    document = {} if BLANK.fullmatch(data) else load_value(data, limits=limits)
    if not isinstance(document, dict):
        raise InvalidRequest("The body must be a JSON object, in braces.")
    return document


def parse_json_parameter(name: str, text: str) -> Any:
    try:
        return load_value(text.encode(), f"the query parameter {quoted(name)}")
    except MalformedBody:
        raise InvalidRequest(
            f"The query parameter {quoted(name)} must be a JSON object, not {quoted(text)}."
        ) from None


def merged(in_query: dict[str, Any], in_body: dict[str, Any]) -> dict[str, Any]:
    """For a route whose fields may be in either place."""
    refuse_twice(in_query.keys() & in_body.keys())
    return in_query | in_body


def refuse_twice(names: set[str]) -> None:
    if names:
        raise InvalidRequest(f"Both the query string and the body have {listed(sorted(names))}. Keep one.")


def load_json(schema: Schema) -> Any:
    return validated(schema, parse_json(read_body()))


def load_query(schema: Schema) -> Any:
    return load_options(schema, query_parameters())


def query_parameters() -> dict[str, list[str]]:
    current = real_request()
    return current.args.to_dict(flat=False) if current.query_string else {}


def refuse_query_parameters() -> None:
    """For a route that takes none, where ignoring one would hide a mistake."""
    if names := list(query_parameters()):
        raise InvalidRequest(f"This request takes no query parameters, but has {listed(names)}.")


def wants_csv(stated_format: str | None) -> bool:
    """A format that is stated comes before the Accept header."""
    if stated_format is not None:
        return stated_format == "csv"
    return request.accept_mimetypes.best_match(("application/json", "text/csv")) == "text/csv"


def safeguards() -> Safeguards:
    one_of, none_of = (
        frozenset({"*"} if tags.star_tag else tags.as_set(include_weak=True))
        for tags in (request.if_match, request.if_none_match)
    )
    return Safeguards(
        Precondition(one_of if "If-Match" in request.headers else None, none_of), _idempotency()
    )


def _idempotency() -> Idempotency | None:
    """The Idempotency-Key, tied to this route, these parameters and this body."""
    if not (key := request.headers.get("Idempotency-Key")):
        return None
    # Release 0.1.0 took keys on POST alone, and stored them without the method.
    route = request.path if request.method == "POST" else f"{request.method} {request.path}"
    fingerprint = hashlib.sha256(orjson.dumps([route, sorted(query_parameters().items())]))
    fingerprint.update(read_body())
    return Idempotency(hashlib.sha256(key.encode()).hexdigest(), fingerprint.hexdigest())
