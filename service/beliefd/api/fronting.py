"""What callers on another origin, or behind a proxy's path, need. Neither costs anything unless it is set."""

import re
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask
from flask_cors import CORS
from werkzeug.middleware.dispatcher import DispatcherMiddleware

# A page's script sees only the headers that are named.
EXPOSED_HEADERS = (
    "Allow",
    "Content-Disposition",
    "ETag",
    "Inference-Header-Content-Length",
    "Location",
    "Model-Version",
    "Retry-After",
    "Server-Timing",
    "Warnings",
    "WWW-Authenticate",
    "X-Request-Id",
)
PREFLIGHT_SECONDS = 600


def allow_origins(app: Flask, origins: Iterable[str]) -> None:
    CORS(
        app,
        # Or the brackets of an IPv6 address would be taken for a pattern.
        origins=[each if each == "*" else re.compile(re.escape(each)) for each in origins],
        expose_headers=EXPOSED_HEADERS,
        max_age=PREFLIGHT_SECONDS,
        allow_private_network=True,
        always_send=False,
    )


def under_prefix(app: WSGIApplication, prefix: str) -> WSGIApplication:
    """Answers whether or not the proxy has taken the prefix off, so health checks need not know of it."""

    def stripped(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        environ["SCRIPT_NAME"] += prefix
        return app(environ, start_response)

    return DispatcherMiddleware(stripped, {prefix: app})
