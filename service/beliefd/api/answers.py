"""Responses. Views return these, so no schema has to dump an answer."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import orjson
from flask import Response, send_from_directory

from beliefd.api.context import request
from beliefd.resources import PACKAGE

JSON = "application/json"
CSV = "text/csv; charset=utf-8"
JSON_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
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
    return Response(orjson.dumps(document, option=JSON_OPTIONS), status, headers, content_type=JSON)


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
