"""Loads the kernels from their cache, so that no request's time is spent on compiling.

Where the cache lacks them, two other processes fill it. Run as a program, this module is one of those.
"""

import fcntl
import gc
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from numba.core import event

from beliefd.budget import current_share
from beliefd.caller import GLANCE_SECONDS, as_program
from beliefd.data import kernels as tables
from beliefd.engine import warm_up as engine
from beliefd.errors import NotCompiled
from beliefd.formats.networks import kernels as readers
from beliefd.jit import cache_root
from beliefd.learning import kernels as learning
from beliefd.learning import tree_kernels as trees
from beliefd.learning import tuning_kernels as tuning
from beliefd.learning.structure import search as structure
from beliefd.model import classifier_kernels as ratios

WarmUp = Callable[[], None]

# In the order in which they are handed out. One that comes before its callees are in the cache compiles them
# a second time. `beliefd serve` listens once it has those that it takes to upload a network for a posterior.
FIRST = (engine.posteriors, engine.running, readers.warm_up, tables.warm_up)
REST = (
    learning.warm_up,
    ratios.warm_up,
    engine.cases,
    trees.warm_up,
    tuning.warm_up,
    engine.other_queries,
    engine.decisions,
    engine.series,
    structure.warm_up,
    engine.sampling,
)
ALL = FIRST + REST
# Numba compiles on one core. A third process would mostly repeat the others' callees.
COMPILERS = 2
# At Python's 700, a twelfth of the time goes on looking for garbage.
OBJECTS_BETWEEN_COLLECTIONS = 200_000

log = logging.getLogger(__name__)


def warm_kernels(warm_ups: Sequence[WarmUp] = ALL) -> None:
    if _are_cached(warm_ups):
        return
    with _turn_to_compile():
        if _are_cached(warm_ups):
            return
        what = "the remaining kernels" if warm_ups is REST else "kernels"
        log.info("Compiling %s. This happens once, and may take a minute.", what)
        started = time.monotonic()
        _fill_cache(warm_ups)
        # Whatever those processes failed to leave in the cache is compiled here.
        for warm_up in warm_ups:
            warm_up()
        log.info("Compiled %s in %.0f s", what, time.monotonic() - started)


def warm_first_kernels() -> None:
    """Any others that the cache lacks come later. A request that needs one meanwhile gets NotCompiled."""
    warm_kernels(FIRST)
    if _are_cached(REST):
        return

    def warm_the_rest() -> None:
        try:
            warm_kernels(REST)
        finally:
            event.unregister("numba:compile", barrier)
            log.info("Requests no longer wait for kernels")

    def can_begin_again() -> bool:
        """A request cannot once it has stored or sent something. It compiles for itself."""
        share = current_share.get()
        return threading.current_thread() is not thread and (share is None or share.may_be_refused)

    thread, barrier = threading.Thread(target=warm_the_rest, daemon=True), _Barrier(can_begin_again)
    event.register("numba:compile", barrier)
    log.info("Requests may wait for kernels")
    thread.start()


def run_warm(job: Callable[[], None]) -> None:
    """Compiles each kernel that the job lacks outside of its time limit, and begins the job again."""
    while True:
        try:
            with _without_compiling():
                return job()
        except NotCompiled as lacking:
            lacking.wait(0)


class _Barrier(event.Listener):
    """Lets kernels be loaded from the cache but not compiled, wherever it `applies`."""

    def __init__(self, applies: Callable[[], bool]) -> None:
        self._applies = applies

    def on_start(self, compiling: event.Event) -> None:
        if self._applies():
            raise NotCompiled(partial(_await_kernel, compiling.data["dispatcher"], compiling.data["args"]))

    def on_end(self, _compiling: event.Event) -> None:
        pass


def _await_kernel(kernel: Any, signature: Any, seconds: float) -> bool:
    time.sleep(seconds)
    try:
        kernel.compile(signature)
    except NotCompiled:
        return False
    return True


def _without_compiling() -> AbstractContextManager[object]:
    ours = threading.current_thread()
    return event.install_listener("numba:compile", _Barrier(lambda: threading.current_thread() is ours))


def _are_cached(warm_ups: Sequence[WarmUp]) -> bool:
    """Only Numba knows whether its cache fits this Python and this processor, so this tries to load them."""
    try:
        with _without_compiling():
            for warm_up in warm_ups:
                warm_up()
    except NotCompiled:
        return False
    return True


@contextmanager
def _turn_to_compile() -> Iterator[None]:
    """Of all the workers and servers that share a cache, one fills it while the others wait."""
    folder = os.open(cache_root(), os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems have no locks. Work is then merely repeated.
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def _fill_cache(warm_ups: Sequence[WarmUp]) -> None:
    """The processes share one pipe, which holds a byte for each warm-up, and take the next as they finish."""
    program = as_program(__name__, NUMBA_CACHE_DIR=str(cache_root()))
    program["args"].append(str(os.getpid()))
    reading, writing = os.pipe()
    os.write(writing, bytes(map(ALL.index, warm_ups)))
    os.close(writing)
    with open(reading) as queue, ExitStack() as running:
        compilers = []
        for _ in range(COMPILERS):
            compilers.append(
                running.enter_context(subprocess.Popen(**program, stdin=queue, stderr=subprocess.DEVNULL))
            )
            running.callback(compilers[-1].kill)
        for compiler in compilers:
            compiler.wait()


def _compile_for(parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(GLANCE_SECONDS)
        os._exit(0)

    # A server that is told to stop still answers the requests that wait for us.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    gc.freeze()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    while place := os.read(sys.stdin.fileno(), 1):
        ALL[ord(place)]()


if __name__ == "__main__":
    _compile_for(int(sys.argv[1]))
