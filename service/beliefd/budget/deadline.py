"""When a request's work must stop."""

from typing import Any

import numpy as np

from beliefd.caller import check_caller, current_caller
from beliefd.errors import OutOfTime
from beliefd.jit import clock
from beliefd.limits import Limits


class Deadline:
    """`at` is on the clock that kernels read.

    It is an array of no dimensions, which a kernel compares as it would a float. So it can be moved while
    one runs, as it is when the client goes.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.at: Any = np.array(clock() + limits.query_seconds)
        if (caller := current_caller.get()) is not None:
            caller.watch(self.at)

    @property
    def seconds_left(self) -> float:
        return self.at.item() - clock()

    def check(self) -> None:
        """For between pieces of work. Whether a piece was finished is for that piece to say."""
        if clock() > self.at.item():
            raise self.exceeded()

    def exceeded(self) -> OutOfTime:
        check_caller()
        seconds = self._limits.query_seconds
        return OutOfTime(
            f"The work was stopped at the time limit of {seconds:g} s. Ask for less at a time.",
            estimate={"seconds": seconds, "is_lower_bound": True},
            budget={"memory_bytes": self._limits.memory_bytes, "seconds": seconds},
        )
