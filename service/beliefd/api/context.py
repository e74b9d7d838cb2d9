"""What an app's requests share, and the request under way, with the shares that it holds."""

import io
import math
import os
import random
import re
import string
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import IO, Any, cast
from urllib.parse import quote

import flask
from werkzeug.utils import cached_property
from werkzeug.wsgi import get_content_length

from beliefd.api.metrics import Metrics
from beliefd.budget import UNCOUNTED_BYTES, Budget, Part, Share, current_share, hold, release
from beliefd.caller import wait_while_wanted
from beliefd.engine.compile import CompiledModel, compile_model
from beliefd.errors import MalformedBody, Problem, TooLarge, Unavailable
from beliefd.limits import MEBIBYTE
from beliefd.settings import Settings
from beliefd.store.cache import ModelCache
from beliefd.store.refs import Version
from beliefd.store.store import Store

# Each may take a little memory without asking the budget. Well over the number that can be heavy or waiting.
QUERIES_AT_ONCE = 16
REQUEST_ID = re.compile(r"[\w.:=/+-]{1,128}", re.ASCII)

# Apart from the host program's generator, which it may have seeded.
_ids = random.Random()
os.register_at_fork(after_in_child=_ids.seed)


class Services:
    """One app's store and cache, and the bounds on what it takes on at once."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.limits = settings.limits
        self.store = Store(settings.database)
        self.cache = ModelCache(settings.cache_bytes, self._compile)
        self.metrics = Metrics()
        self.budget = Budget(settings.limits)
        self.query_slots = threading.Semaphore(QUERIES_AT_ONCE)
        self.large_slot = threading.Semaphore(1)

    def _compile(self, version: Version) -> CompiledModel:
        compiled = compile_model(self.cache.find_plain(version) or self.store.catalog.load(version))
        release(Part.MODEL)  # The cache counts it from here on.
        return compiled


class Request(flask.Request):
    # What `read_body` made of the bytes received.
    body: bytes | None = None
    # What the Server-Timing header says after the total.
    server_timing = ""
    # For the log.
    version: Version | None = None
    problem_code: str | None = None
    # Of the budget, until the view is done or the answer takes it over.
    share: Share | None = None
    # What the open blocks of `queued_if_large` have asked for.
    job_bytes = 0

    def __init__(self, environ: dict[str, Any], *arguments: Any, **options: Any) -> None:
        super().__init__(environ, *arguments, **options)
        self.started = time.perf_counter()
        offered = environ.get("HTTP_X_REQUEST_ID")
        self.id: str = offered if offered and REQUEST_ID.fullmatch(offered) else _ids.randbytes(8).hex()
        if not self.query_string.isascii():
            # curl sends ?target=größe as it was typed, and not always in UTF-8.
            self.query_string = quote(self.query_string, string.punctuation).encode()
        self._received: bytes | Problem | None = None
        self._body_bytes = 0
        self._slots: list[threading.Semaphore] = []

    @cached_property
    def stream(self) -> IO[bytes]:  # type: ignore[override]
        """`get_json`, `get_data` and `form` all read this, so they keep to our limits and use nothing up."""
        return io.BytesIO(self.received())

    def received(self) -> bytes:
        """The whole body as it was sent. A refusal is final, or what is left could pass for the body."""
        if self._received is None:
            try:
                self._received = self._receive()
            except Problem as problem:
                self._received = type(problem)(problem.detail)  # a fresh one holds no frames
        if isinstance(self._received, Problem):
            raise type(self._received)(self._received.detail)
        return self._received

    def _receive(self) -> bytes:
        shared = services()
        declared, limit = get_content_length(self.environ), shared.limits.body_bytes
        # A host program may set a lower one.
        limit = min(limit, self.max_content_length or limit, shared.budget.largest_share)
        if declared is None and not self.environ.get("wsgi.input_terminated"):
            if "HTTP_TRANSFER_ENCODING" in self.environ:
                raise MalformedBody("This server cannot read a body in chunks. Send a Content-Length.")
            return b""
        if declared is not None and declared > limit:
            raise TooLarge(f"The body has {declared:,} bytes; the limit is {limit:,}.")
        data = self.read_within_limits(self._read_input, "The body", limit, declared)
        if declared is not None and len(data) < declared:
            raise MalformedBody(
                f"The body was cut off after {len(data):,} of {declared:,} bytes, so nothing was done. "
                "Send it again."
            )
        return data

    def _read_input(self, size: int) -> bytes:
        try:
            return self.environ["wsgi.input"].read(size)
        except TimeoutError:
            raise MalformedBody("The body stopped arriving, so nothing was done. Send it again.") from None
        except Exception:  # Each server has errors of its own for broken framing.
            raise MalformedBody("The body was cut off, so nothing was done. Send it again.") from None

    def read_within_limits(
        self, read: Callable[[int], bytes], what: str, limit: int, length: int | None = None
    ) -> bytes:
        """Up to `length` bytes, or to the end."""
        whole = io.BytesIO()
        left = limit + 1 if length is None else length
        while left and (piece := read(min(left, MEBIBYTE))):
            left -= whole.write(piece)
            if whole.tell() > limit:
                raise TooLarge(f"{what} is over the limit of {limit:,} bytes.")
            self.count_body_bytes(len(piece))
        return whole.getvalue()

    def count_body_bytes(self, nbytes: int) -> None:
        """As they arrive, so a client that only announces a large body holds nothing."""
        self._body_bytes += nbytes
        if self._body_bytes > UNCOUNTED_BYTES:
            hold(Part.BODY, self._body_bytes)

    def hold_query_slot(self) -> None:
        shared = services()
        self._hold(shared.query_slots, shared.limits.query_seconds / 3, "queries")

    def hold_large_slot(self) -> None:
        shared = services()
        if shared.query_slots in self._slots:  # A queue of large requests must not shut out small ones.
            self._slots.remove(shared.query_slots)
            shared.query_slots.release()
        self._hold(shared.large_slot, shared.limits.query_seconds * 2, "large requests")

    def _hold(self, slots: threading.Semaphore, patience: float, what: str) -> None:
        if slots not in self._slots:
            if not (slots.acquire(False) or wait_while_wanted(partial(slots.acquire, True), patience)):
                raise Unavailable(f"This worker has too many {what} waiting. Try again shortly.")
            self._slots.append(slots)

    def stand_aside(self, wait: Callable[[float], bool]) -> None:
        """Holds up no other request until `wait` succeeds. The view will begin again, from the body alone."""
        was_large = services().large_slot in self._slots
        self._give_back_slots()
        if (share := self.share) is not None:
            for part in set(Part) - {Part.BODY}:
                share.release(part)
            share.kept = 0
            share.work(0, has_slot=False)
        wait_while_wanted(wait, math.inf)
        if was_large:
            self.hold_large_slot()

    def open_share(self, budget: Budget) -> None:
        self.share, self._outer_share = Share(budget), current_share.get()
        current_share.set(self.share)

    def give_back_shares(self) -> None:
        if self.share is not None:
            current_share.set(self._outer_share)
            if not self.share.is_sending:
                self.share.close()
            self.share = None
        self._give_back_slots()

    def _give_back_slots(self) -> None:
        while self._slots:
            self._slots.pop().release()


# Flask's own, with our type.
request = cast(Request, flask.request)


def real_request() -> Request:
    """The object behind that proxy, for code on every request's path that uses it many times."""
    return flask.request._get_current_object()  # type: ignore[attr-defined]


def services() -> Services:
    return flask.current_app.services  # type: ignore[attr-defined]


def record_engine_time(started: float) -> None:
    """Adds the time since `started`, a `time.perf_counter()`, to the Server-Timing header."""
    real_request().server_timing += f", engine;dur={(time.perf_counter() - started) * 1000:.3f}"


@contextmanager
def queued_if_large(nbytes: int, part: Part = Part.INPUT) -> Iterator[None]:
    """For reading, training or exporting that takes about this much memory.

    Large jobs go one at a time, which leaves a heavy slot for queries and lets a burst of uploads queue.
    """
    current, budget = real_request(), services().budget
    if is_large := not budget.is_light(nbytes):
        current.hold_large_slot()
    current.job_bytes += nbytes
    try:
        hold(part, current.job_bytes)
        with budget.heavy(0) if is_large else nullcontext():
            yield
    finally:
        current.job_bytes -= nbytes
