"""`beliefd serve`: gunicorn's master process, its options, and how it sets up each worker's process."""

import ctypes
import gc
import logging
import math
import os
import platform
import resource
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from wsgiref.types import WSGIApplication

from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from beliefd.connections import LONGEST_LINE, MAX_HEADERS, Worker
from beliefd.settings import Settings

# A small query takes the interpreter back several times, and each time may wait this long for a busy thread.
SWITCH_SECONDS = 0.001
OPEN_FILES = 65536
# At Python's 700, a large batch spends a quarter of its time searching its own cases for garbage.
OBJECTS_BETWEEN_COLLECTIONS = 20_000
# glibc gives threads heaps of their own, and each would keep what its requests have freed, past any budget.
M_ARENA_MAX, MALLOC_ARENAS = -8, 2

log = logging.getLogger(__name__)


class Master(BaseApplication):
    """`make_app` is called in each worker, since polars starts threads that a fork would leave behind."""

    def __init__(self, make_app: Callable[[], WSGIApplication], settings: Settings, **hooks: Any) -> None:
        self._make_app, self.settings, self._hooks = make_app, settings, hooks
        host = settings.host.strip("[]")
        self._address = f"[{host}]:{settings.port}" if ":" in host else f"{host}:{settings.port}"
        # Each worker takes a byte when it is ready, and the one that gets the last says that all are.
        self._countdown, writing = os.pipe()
        os.write(writing, b"!".rjust(settings.workers))
        os.close(writing)
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": self._address,
            "workers": self.settings.workers,
            "worker_class": Worker,
            "worker_connections": self.settings.connections,
            # Only Linux spreads connections evenly among sockets that share a port.
            "reuse_port": sys.platform == "linux" and self.settings.workers > 1,
            "timeout": 120,
            "graceful_timeout": math.ceil(self.settings.limits.query_seconds) + 5,
            "limit_request_line": LONGEST_LINE,
            "limit_request_field_size": LONGEST_LINE,
            "limit_request_fields": MAX_HEADERS,
            "http_parser": "python",
            # It would wait for a stalled reader for ever.
            "sendfile": False,
            "forwarded_allow_ips": "",
            "control_socket_disable": True,
            "worker_tmp_dir": "/dev/shm" if os.access("/dev/shm", os.W_OK) else None,
            "logger_class": _Logger,
            "post_worker_init": self._announce,
        }
        for name, value in (options | self._hooks).items():
            self.cfg.set(name, value)

    def load(self) -> WSGIApplication:
        if platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).mallopt(M_ARENA_MAX, MALLOC_ARENAS)
        self.flask_app = app = self._make_app()
        sys.setswitchinterval(SWITCH_SECONDS)
        # What is loaded by now lives for good, so collections need not walk it.
        gc.freeze()
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()
        return lambda environ, start_response: environ["gunicorn.socket"].call(app, environ, start_response)

    def run(self) -> None:
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, OPEN_FILES)), hard))
        super().run()

    def _announce(self, _worker: Worker) -> None:
        if os.read(self._countdown, 1) == b"!":
            log.info("Listening on http://%s", self._address)


class _Logger(Logger):
    """Sends gunicorn's warnings to our log. Requests are logged by the app."""

    access_log_enabled = False

    def setup(self, cfg: Any) -> None:
        self.loglevel = logging.WARNING
        self.error_log.propagate = True


def free_port(host: str, port: int) -> int:
    """The port, or a free one for 0. Raises OSError if it is taken, even by sockets that would share it."""
    family, _, _, _, address = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)[0]
    with socket.socket(family) as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind(address)
        return probe.getsockname()[1]
