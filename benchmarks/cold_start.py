"""From an empty cache of kernels to the first posterior over HTTP, and on to every kernel.

The peer is release 0.1.0, if BELIEFD_RELEASE_CHECKOUT names a checkout of it in which `make .venv/has-serve`
has been run. It needs libraries that we no longer install.
"""

import os
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from benchmarks.harness import Row
from benchmarks.serving import Connection
from tests.support.needs import eventually
from tests.support.server import FIRST_START_SECONDS, ROOT, Server

GROUP = "Starting with an empty cache"


class Release(Server):
    def command(self):
        return [self.package_folder / ".venv/bin/python", "-m", "service", "serve"]


def run(context):
    if context.quick:
        return
    first, whole = _start(Server(context.scratch), "Compiled the remaining")
    if checkout := os.environ.get("BELIEFD_RELEASE_CHECKOUT"):
        release = Release(context.scratch)
        release.package_folder = Path(checkout).resolve()
        yield Row(GROUP, "the first posterior", first, "0.1.0", _start(release, "Listening")[0], target=2)
    else:
        yield Row(GROUP, "the first posterior", first)
    yield Row(GROUP, "every kernel", whole)


def _start(server, last_logged):
    """The seconds until the posterior, and until that is logged. The number of workers is the default."""
    del server.settings["workers"]
    with patch.dict(os.environ, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=server.folder)):
        started = time.perf_counter()
        server.launch()
    try:
        connection = Connection(server.wait_until_ready().port)
        connection.put("asia", (ROOT / "examples/asia.bif").read_bytes())
        connection.ask("asia", "posterior", {"evidence": {"smoke": "yes"}})
        first = time.perf_counter() - started
        eventually(lambda: last_logged in server.log, FIRST_START_SECONDS)
        return first, time.perf_counter() - started
    finally:
        server.stop()
