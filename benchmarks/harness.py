"""What every benchmark shares: its rows, its settings, timers, and a capped child for a peer."""

import multiprocessing
import random
import resource
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.serving import Server

PEER_MEMORY_BYTES = 10 << 30
WARMING_SECONDS = 0.05


@dataclass
class Row:
    """Times are in seconds. `theirs` is None where there is no peer, or the peer could not finish.

    Rows with the same `group` get a geometric mean. `target` is the least ratio, theirs / ours, aimed at.
    """

    group: str
    case: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    target: float | None = None
    peak_bytes: int | None = None
    note: str = ""

    @property
    def ratio(self):
        return None if self.theirs is None else self.theirs / self.ours


@dataclass
class Context:
    """`quick` asks for small sizes, to check that a benchmark works. `scratch` is removed afterwards."""

    seed: int
    data: Path
    scratch: Path
    quick: bool = False
    networks: tuple[str, ...] = ()

    @cached_property
    def server(self):
        """`beliefd serve` with one worker on SQLite, and otherwise its defaults."""
        return Server(self.scratch)

    def random(self, *purpose):
        """The same cases for the same seed, whichever other benchmarks run."""
        return random.Random(repr((self.seed, *purpose)))

    def close(self):
        if "server" in vars(self):
            vars(self).pop("server").stop()


def timed(function, *arguments):
    """Its seconds and its result."""
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result


def warm(function, *arguments):
    """Calls it at least once, and until the processor has woken up. Peers get the same."""
    until = time.perf_counter() + WARMING_SECONDS
    function(*arguments)
    while time.perf_counter() < until:
        function(*arguments)


def median_over(cases, function):
    """The median seconds for a case, and every result."""
    warm(function, cases[0])
    seconds, results = zip(*(timed(function, case) for case in cases), strict=True)
    return statistics.median(seconds), list(results)


def median_of(function, repeats=5):
    """The median seconds for a warm call, and the last result."""
    seconds, results = median_over(range(repeats), lambda _: function())
    return seconds, results[-1]


def in_child(function, *arguments, seconds=60):
    """The result of a module-level function, or None if it ran out of time or memory."""
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["numpy", "pyagrum", __name__])
    receiver, sender = processes.Pipe(duplex=False)
    child = processes.Process(target=_run_capped, args=(sender, function, arguments))
    child.start()
    sender.close()
    try:
        result = receiver.recv() if receiver.poll(seconds) else None
    except EOFError:
        result = None
    child.kill()
    child.join()
    if isinstance(result, Exception):
        raise result
    return result


def _run_capped(sender, function, arguments):
    resource.setrlimit(resource.RLIMIT_AS, (PEER_MEMORY_BYTES, PEER_MEMORY_BYTES))
    try:
        sender.send(function(*arguments))
    except Exception as error:
        is_out_of_memory = isinstance(error, MemoryError) or "bad_alloc" in str(error)
        sender.send(None if is_out_of_memory else RuntimeError(f"The peer failed: {error}"))


def has_r_package(name):
    command = ["Rscript", "-e", f"library({name})"]
    return bool(shutil.which("Rscript")) and subprocess.run(command, capture_output=True).returncode == 0
