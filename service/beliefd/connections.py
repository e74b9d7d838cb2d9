"""The gunicorn worker of `beliefd serve`, in which no client can hold up another."""

import errno
import logging
import socket
import string
import struct
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import quote
from wsgiref.types import WSGIApplication

import orjson
from gunicorn.http import Request, RequestParser
from gunicorn.http.errors import LimitRequestHeaders, LimitRequestLine, ParseException
from gunicorn.workers.gthread import TConn, ThreadWorker
from werkzeug.wsgi import ClosingIterator

from beliefd.caller import GLANCE_SECONDS, Caller, current_caller
from beliefd.errors import InternalError, MalformedBody, Problem, TooLarge
from beliefd.limits import MEBIBYTE

LONGEST_LINE = 8190
MAX_HEADERS = 100
# Longer than proxies keep an idle connection, so that it is they who close it.
IDLE_SECONDS = 75
# How often a waiting thread looks up from its socket.
TICK_SECONDS = 0.5
SLOWEST_BYTES_PER_SECOND = 1024
# The share of its connections past which a worker drops those that are idle or stalled.
CROWDED = 0.9
ANSWER_OPENING = b"HTTP/1."

log = logging.getLogger(__name__)


class ClientSocket(socket.socket):
    """Gives up on a client that stalls or trickles, for which gunicorn's threads would wait for ever."""

    def __init__(self, accepted: socket.socket, worker: "Worker") -> None:
        super().__init__(fileno=accepted.detach())
        self._worker, self._patience = worker, worker.app.settings.client_seconds
        # The kernel's timeouts, since gunicorn resets Python's for each request.
        for option, seconds in ((socket.SO_RCVTIMEO, TICK_SECONDS), (socket.SO_SNDTIMEO, self._patience)):
            self.setsockopt(
                socket.SOL_SOCKET, option, struct.pack("ll", int(seconds), int(seconds % 1 * 1e6))
            )
        # While the app works on a request: who asked, and when to look for them next.
        self._caller: Caller | None = None
        self._began = self._next_probe = 0.0
        self._sent_early = 0
        self._is_head_next, self._held_head = False, b""
        self._watching = threading.Lock()
        self.await_request()

    def await_request(self) -> None:
        self._is_idle, self._deadline = True, time.monotonic() + IDLE_SECONDS

    def begin_request(self) -> None:
        self._is_idle, self._deadline = False, time.monotonic() + self._patience
        self._is_head_next = True

    def recv(self, size: int, flags: int = 0) -> bytes:
        """Each byte buys a little more time, so a slow upload goes on and a trickle does not."""
        while time.monotonic() < self._deadline:
            try:
                data = super().recv(size, flags)
            except BlockingIOError:
                if self._worker.is_crowded() or (self._is_idle and not self._worker.alive):
                    break
            else:
                earned = self._deadline + len(data) / SLOWEST_BYTES_PER_SECOND
                self._is_idle, self._deadline = False, min(earned, time.monotonic() + self._patience)
                return data
        raise _stalled()

    def sendall(self, data: Any, flags: int = 0) -> None:
        """An answer's head waits for its body. Apart, they take two packets and wake the client twice."""
        if self._is_head_next:
            self._is_head_next, self._held_head, self._sent_early = False, data[self._sent_early :], 0
            return
        head, self._held_head = self._held_head, b""
        try:
            for piece in (head, data) if len(data) > MEBIBYTE else (head + data,):
                super().sendall(piece, flags)
        except BlockingIOError:
            raise _stalled() from None

    def end_answer(self) -> None:
        """Sends a head that no body has followed."""
        if self._held_head:
            self.sendall(b"")

    def call(self, app: WSGIApplication, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        self._began, self._next_probe, self._caller = time.monotonic(), 0.0, Caller()
        current_caller.set(self._caller)
        try:
            answer = app(environ, start_response)
            return self._reset_if_cut(answer) if environ["SERVER_PROTOCOL"] == "HTTP/1.0" else answer
        finally:
            with self._watching:
                self._caller = None

    def _reset_if_cut(self, answer: Iterable[bytes]) -> Iterator[bytes]:
        """In HTTP/1.0, which a plain nginx speaks, a stream ends with its connection. So would a cut one."""
        with closing(ClosingIterator(answer)) as pieces:
            try:
                while (piece := next(pieces, None)) is not None:
                    yield piece
            except BaseException:
                self.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                self.close()
                raise

    def check_on_client(self) -> None:
        """From the watching thread. A client that has gone and one that has only finished sending look alike.

        They differ once they are sent something: the first resets the connection. So we send a byte of the
        answer early, which is possible since all answers open alike. Later ones go at growing intervals.
        """
        with self._watching:
            if self._caller is None or (waited := time.monotonic() - self._began) < GLANCE_SECONDS:
                return
            try:
                if self.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                    raise ConnectionResetError
                has_ended = not super().recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
                if has_ended and waited > self._next_probe and self._sent_early < len(ANSWER_OPENING):
                    self._sent_early += self.send(ANSWER_OPENING[self._sent_early :][:1], socket.MSG_DONTWAIT)
                    self._next_probe = 2 * waited + 1
            except BlockingIOError:
                pass
            except OSError:
                self._caller.leave()

    def linger(self) -> None:
        """Lets a client finish sending what we refused. Closing on unread bytes would lose it the answer."""
        if self._is_idle:
            return
        self._is_idle, end = True, time.monotonic() + self._patience
        with suppress(OSError):
            self.shutdown(socket.SHUT_WR)
            while self.recv(MEBIBYTE) and time.monotonic() < end:
                self._is_idle = True


def _stalled() -> TimeoutError:
    """With this number, gunicorn takes it for a client that left, and logs no traceback."""
    return TimeoutError(errno.ENOTCONN, "The client stalled.")


class _Request(Request):
    def parse_request_line(self, line: bytes) -> None:
        """curl sends ?target=größe as it was typed, which gunicorn would refuse."""
        super().parse_request_line(line if line.isascii() else quote(line, f"{string.punctuation} ").encode())


class _Parser(RequestParser):
    mesg_class = _Request


class Worker(ThreadWorker):
    """Each connection keeps a thread to itself, from its first request until it is closed.

    A slow client then holds up no one else, and a busy one is not passed to the poller between requests.
    """

    def run(self) -> None:
        self._clients: set[ClientSocket] = set()
        threading.Thread(target=self._watch_clients, daemon=True).start()
        super().run()

    def _watch_clients(self) -> None:
        while True:
            time.sleep(GLANCE_SECONDS)
            for client in self._clients.copy():
                client.check_on_client()

    def get_thread_pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.worker_connections)

    def handle(self, conn: TConn) -> None:
        conn.sock = client = ClientSocket(conn.sock, self)
        conn.parser = _Parser(self.cfg, client, conn.client)
        conn.data_ready = True  # The socket does the waiting.
        self._clients.add(client)
        try:
            while super().handle(conn):
                client.await_request()
        finally:
            self._clients.remove(client)
        client.linger()

    def handle_request(self, req: Request, conn: TConn) -> bool:
        conn.sock.begin_request()
        if int(dict(req.headers).get("CONTENT-LENGTH", 0)) > self.app.settings.limits.body_bytes:
            req.force_close()  # It will not be read, so the refusal must not invite another request.
        is_kept_alive = super().handle_request(req, conn)
        conn.sock.end_answer()
        return is_kept_alive

    def finish_request(self, conn: TConn, fs: Future) -> None:
        """Gunicorn's own would linger here, on the thread that accepts connections."""
        self.nr_conns -= 1
        conn.close()

    def handle_error(self, req: Any, client: ClientSocket, addr: Any, exc: Exception) -> None:
        """Gunicorn's own answer and log quote the line at fault, which may hold a key."""
        problem: Problem
        if isinstance(exc, LimitRequestLine | LimitRequestHeaders):
            problem = TooLarge(
                f"The URL or a header is over {LONGEST_LINE:,} bytes, "
                f"or there are over {MAX_HEADERS} headers."
            )
        elif not isinstance(exc, ParseException):
            log.error("A connection failed", exc_info=exc)
            problem = InternalError("This is a fault in beliefd. Its log has the cause.")
        else:
            problem = MalformedBody(f"The request is not valid HTTP ({type(exc).__name__}).")
        body = orjson.dumps(problem.as_document())
        head = (
            f"HTTP/1.1 {problem.status} {HTTPStatus(problem.status).phrase}\r\nConnection: close\r\n"
            f"Content-Type: application/problem+json\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        with suppress(OSError):
            client.sendall(head.encode())
            client.sendall(body)

    def set_accept_enabled(self, enabled: bool) -> None:
        super().set_accept_enabled(enabled)
        # On stopping, serve those in line, then refuse, so that a proxy tries another replica.
        while self.sockets and not self.alive:
            listener, before = self.sockets[-1], self.nr_conns
            listener.setblocking(False)
            self.accept(listener)
            if self.nr_conns == before:
                self.sockets.pop().close()

    def is_parent_alive(self) -> bool:
        """An orphan must stop as on SIGTERM, or its connections would keep it and the port for good."""
        if not (found := super().is_parent_alive()):
            self.alive = False
        return found

    def is_crowded(self) -> bool:
        return self.nr_conns > CROWDED * self.worker_connections
