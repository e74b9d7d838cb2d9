"""Work on a large table, shared between threads. Its kernels, hashes and compression all release the GIL."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, TypeVar

from beliefd.caller import check_caller, current_caller

Part = TypeVar("Part")
Result = TypeVar("Result")

MAX_THREADS = min(4, os.cpu_count() or 1)
CELLS_FOR_A_THREAD = 1 << 18
# Smaller parts spend their time in Python, where threads only get in each other's way.
MIN_CELLS_IN_A_PART = 1 << 14


def map_on_threads(function: Callable[[Part], Result], parts: Iterable[Part], cells: int) -> list[Result]:
    """`cells` is how many all the parts have together. Of several errors, the first part's is raised."""

    def if_wanted(part: Part) -> Result:
        check_caller()
        return function(part)

    parts = list(parts)
    threads = min(MAX_THREADS, len(parts), cells // CELLS_FOR_A_THREAD)
    if threads < 2 or cells < MIN_CELLS_IN_A_PART * len(parts):
        return list(map(if_wanted, parts))
    with ThreadPoolExecutor(
        threads, initializer=current_caller.set, initargs=(current_caller.get(),)
    ) as executor:
        return list(executor.map(if_wanted, parts))


class unlocked_property(Generic[Result]):
    """A `cached_property` without the lock that, in Python 3.11, all of a class's instances take turns at."""

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, _owner: type | None = None) -> Result:
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value
