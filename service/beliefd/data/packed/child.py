"""Runs a reader in a process of its own, under the memory limit.

A few kilobytes can declare billions of cells. The libraries allocate first, and abort their process when
that fails, which must not be a worker.
"""

import pickle
import resource
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from beliefd.caller import as_program, run_while_wanted
from beliefd.errors import MalformedBody, Problem, TooLarge
from beliefd.limits import MEBIBYTE, Limits
from beliefd.model.names import quoted

Result = TypeVar("Result")

# What Python and the libraries have mapped before they read anything.
STARTING_BYTES = 512 * MEBIBYTE
LONGEST_SECONDS = 300


def read_in_child(
    reader: Callable[..., Result], what: str, limits: Limits, *arguments: Any, count: Callable[[int], None]
) -> Result:
    """`reader(limits, *arguments)`. `what` names the file in a refusal, and `count` gets the bytes."""
    try:
        child = run_while_wanted(
            given=pickle.dumps((reader, what, limits, arguments)),
            seconds=LONGEST_SECONDS,
            stderr=subprocess.PIPE,
            # Each thread's stack and heap count against the limit.
            **as_program(__name__, POLARS_MAX_THREADS="2", OPENBLAS_NUM_THREADS="1"),
        )
    except subprocess.TimeoutExpired:
        raise TooLarge(f"{what} was not read in {LONGEST_SECONDS} seconds. Save it as CSV.") from None
    if child.returncode < 0:
        raise _too_large(what, limits)
    if child.returncode:
        raise RuntimeError(f"The reading process failed: {child.stderr.decode(errors='replace')}")
    count(len(child.stdout))
    result: Result | Problem = pickle.loads(child.stdout)
    if isinstance(result, Problem):
        raise result
    return result


def _too_large(what: str, limits: Limits) -> TooLarge:
    return TooLarge(
        f"{what} unpacks to more than the limit of {limits.memory_bytes:,} bytes of memory, or is damaged. "
        "Remove any stray cells far from the table, or send fewer rows at a time."
    )


def _main() -> None:
    reader, what, limits, arguments = pickle.load(sys.stdin.buffer)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # the system's own limit is lower
        resource.setrlimit(resource.RLIMIT_DATA, (STARTING_BYTES + limits.memory_bytes,) * 2)
    try:
        result = reader(limits, *arguments)
    except Problem as problem:
        result = problem
    except MemoryError:
        result = _too_large(what, limits)
    except BaseException as error:  # a panic in Rust is no Exception
        cause = str(error).partition("\n")[0]
        result = MalformedBody(
            f"{what} is damaged, cut off or encrypted: {quoted(cause)}. Save it again with no password. With "
            "curl, send it with -T or --data-binary, since -d alters files."
        )
    pickle.dump(result, sys.stdout.buffer)


if __name__ == "__main__":
    _main()
