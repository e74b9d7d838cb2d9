"""Large answers, compressed for clients that ask."""

from flask import Flask, Response
from flask_compress import Compress

from beliefd.api.context import request

# Below this, an answer fits in a new connection's first flight of packets.
SMALLEST_COMPRESSED = 14_000
# Best first. Brotli is slower than these, and whoever takes it takes gzip.
CODINGS = ("zstd", "gzip")

# It holds the extension's settings, which leaves those of our app to a host program's own Flask-Compress.
_settings = Flask(__name__)
_settings.config.update(
    COMPRESS_REGISTER=False,
    COMPRESS_ALGORITHM=CODINGS,
    COMPRESS_ALGORITHM_STREAMING=CODINGS,
    # Higher levels take longer, and save next to nothing on numbers.
    COMPRESS_LEVEL=5,
    COMPRESS_ZSTD_LEVEL=1,
    COMPRESS_EVALUATE_CONDITIONAL_REQUEST=False,
    COMPRESS_MIMETYPES=[
        "application/json",
        "application/xml",
        "application/yaml",
        "image/svg+xml",
        "text/csv",
        "text/plain",
    ],
)
_extension = Compress(_settings)


def compress_if_large(response: Response) -> None:
    pieces = response.response
    is_small = isinstance(pieces, list) and sum(map(len, pieces)) < SMALLEST_COMPRESSED
    # The latter is a file on disk, which may be asked for by ranges.
    if is_small or response.direct_passthrough:
        return
    response.vary.add("Accept-Encoding")
    if (coding := request.accept_encodings.best_match((*CODINGS, "identity"))) not in CODINGS:
        return
    # The extension would take `gzip;q=0` for a yes, so it is shown only what has been chosen.
    request.environ["HTTP_ACCEPT_ENCODING"] = coding
    tag = response.headers.get("ETag")
    _extension.after_request(response)
    if tag:
        # It names the version, and comes back in If-Match, so the coding must not be added to it.
        response.headers["ETag"] = tag
    if response.response is not pieces and (close := getattr(pieces, "close", None)):
        response.call_on_close(close)
