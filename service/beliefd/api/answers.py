"""Responses. Views return these, so no schema has to dump an answer."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import orjson
from flask import Response, send_from_directory

from beliefd.api.context import request
from beliefd.budget import LIGHT_BYTES, current_share
from beliefd.resources import PACKAGE
from beliefd.store.refs import Version

JSON = "application/json"
CSV = "text/csv; charset=utf-8"
JSON_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
ENTRIES_AT_ONCE = 1000
# nginx refuses an answer whose headers pass 4 KiB.
LONGEST_WARNINGS_HEADER = 3000
STATIC = PACKAGE / "explorer" / "static"
# For pages: nothing may load from elsewhere, and no inline script may run.
POLICY = {
    "default-src": "'none'",
    "script-src": "'self'",
    "style-src": "'self'",
    "img-src": "'self'",
    "connect-src": "'self'",
    "base-uri": "'none'",
    "form-action": "'none'",
    "frame-ancestors": "'none'",
}


def json_answer(document: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    if (share := current_share.get()) is None or share.kept <= LIGHT_BYTES:
        return Response(orjson.dumps(document, option=JSON_OPTIONS), status, headers, content_type=JSON)
    # orjson keeps the interpreter's lock until it is done, which would hold up other requests.
    output = io.BytesIO()
    output.writelines(stream_json({key: _in_runs(value) for key, value in document.items()}))
    return Response(output.getvalue(), status, headers, content_type=JSON)


def _in_runs(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return (value[start : start + ENTRIES_AT_ONCE] for start in range(0, len(value), ENTRIES_AT_ONCE))


def stream_json(document: Mapping[str, Any]) -> Iterator[bytes]:
    """An object in pieces. A value that is an iterator is one list, and yields runs of its entries."""
    dump = partial(orjson.dumps, option=orjson.OPT_SERIALIZE_NUMPY)
    for place, (key, value) in enumerate(document.items()):
        opening = (b"," if place else b"{") + dump(key) + b":"
        if isinstance(value, Iterator):
            yield opening + b"["
            for count, text in enumerate(map(dump, value)):
                yield (b"," if count else b"") + text[1:-1]
            yield b"]"
        else:
            yield opening + dump(value)
    yield b"}\n"


def csv_answer(version: Version, text: bytes | Iterator[bytes], headers: Mapping[str, str] = {}) -> Response:
    """A CSV has no place for the version that it came from, so a header names it."""
    return Response(text, content_type=CSV, headers={"Model-Version": str(version), **headers})


def no_content(headers: Mapping[str, str] | None = None) -> Response:
    response = Response(status=204, headers=headers)
    del response.headers["Content-Type"]
    return response


def static_file(folder: Path, name: str, policy: Mapping[str, str] = POLICY) -> Response:
    """Browsers check their copy each time, so an upgrade never mixes old and new modules."""
    response = send_from_directory(folder, name)
    response.headers["Content-Security-Policy"] = "; ".join(map(" ".join, policy.items()))
    response.headers["Referrer-Policy"] = "no-referrer"
    return response


def warnings_header(warnings: Sequence[str]) -> dict[str, str]:
    """For an answer whose body has no place for them: a JSON list, all in printable ASCII."""
    shown: list[str] = []
    for warning in warnings:
        if len(json.dumps([*shown, warning])) > LONGEST_WARNINGS_HEADER:
            shown.append(f"In all, there are {len(warnings):,} warnings.")
            break
        shown.append(warning)
    return {"Warnings": json.dumps(shown)} if shown else {}


def link(path: str) -> str:
    """Under any prefix that is set, or that a host program has mounted the app at."""
    return quote(request.script_root) + path


def next_page(path: str | None = None, **position: Any) -> str:
    """The URL of this request, or of `path`, with the parameters that say where to go on."""
    return f"{link(path or request.path)}?{urlencode({**request.args.to_dict(), **position})}"
