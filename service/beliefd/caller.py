"""Whether anyone still waits for the work under way. The server says when a client has gone."""

import math
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar
from typing import Any

import numpy as np

from beliefd.errors import Abandoned

# How often a thread that waits looks up to see whether its client is still there.
GLANCE_SECONDS = 0.2


class Caller:
    """One request's client. `leave` is called from another thread."""

    __slots__ = ("_deadlines", "has_left")

    def __init__(self) -> None:
        self.has_left = False
        self._deadlines: list[np.ndarray] = []

    def watch(self, deadline: np.ndarray) -> None:
        self._deadlines.append(deadline)
        if self.has_left:
            self.leave()

    def leave(self) -> None:
        """Moves every deadline into the past, which a kernel sees when it next reads the clock."""
        self.has_left = True
        for deadline in self._deadlines:
            deadline.fill(0.0)


current_caller: ContextVar[Caller | None] = ContextVar("caller", default=None)


def check_caller() -> None:
    """For between pieces of long work that has no deadline, and before anything is stored."""
    if (caller := current_caller.get()) is not None and caller.has_left:
        raise Abandoned("The client has gone, so its work was stopped and nothing was stored.")


def wait_while_wanted(attempt: Callable[[float], bool], seconds: float) -> bool:
    """Repeats `attempt`, which may block for the time that it is given. False if it never succeeded."""
    end = time.monotonic() + seconds
    while not attempt(max(0.0, min(GLANCE_SECONDS, end - time.monotonic()))):
        check_caller()
        if time.monotonic() >= end:
            return False
    return True


def run_while_wanted(
    args: list[str], given: bytes, seconds: float = math.inf, **options: Any
) -> subprocess.CompletedProcess[bytes]:
    """As `subprocess.run` with its output captured, but the child also ends when the client goes."""
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(args, stdin=pipe, stdout=pipe, **options) as child,
        ThreadPoolExecutor(1) as thread,
    ):
        output = thread.submit(child.communicate, given)
        try:
            if not wait_while_wanted(lambda glance: bool(wait([output], glance).done), seconds):
                raise subprocess.TimeoutExpired(args, seconds)
        finally:
            child.kill()
    return subprocess.CompletedProcess(args, child.returncode, *output.result())


def as_program(module: str, **variables: str) -> dict[str, Any]:
    """What `subprocess` needs to run a module of ours, wherever this process found it."""
    variables["PYTHONPATH"] = os.pathsep.join(map(str, sys.path))
    return {"args": [sys.executable, "-P", "-m", module], "env": os.environ | variables}
