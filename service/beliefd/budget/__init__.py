"""A worker's memory and a request's time: what things take, who may have how much, and until when."""

from beliefd.budget.deadline import Deadline
from beliefd.budget.estimates import BytesPer, fitting_bytes
from beliefd.budget.shares import (
    LIGHT_BYTES,
    SPARE_BYTES,
    UNCOUNTED_BYTES,
    Budget,
    Part,
    Share,
    current_share,
    hold,
    release,
    stop_refusing,
)

__all__ = [
    "LIGHT_BYTES",
    "SPARE_BYTES",
    "UNCOUNTED_BYTES",
    "Budget",
    "BytesPer",
    "Deadline",
    "Part",
    "Share",
    "current_share",
    "fitting_bytes",
    "hold",
    "release",
    "stop_refusing",
]
