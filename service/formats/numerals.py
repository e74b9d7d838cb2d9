"""Numbers in text, for the kernels that read files. They round exactly as Python's `float` does.

Something other than a digit must follow `data` in memory, to stop the C library's `strtod`. The closing NUL
of a `bytes` object does.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload
from numpy.typing import NDArray

from service.engine.kernels.jit import inlined, int64

Bytes = NDArray[np.uint8]

SPACE, COMMA, SEMICOLON, OPEN, CLOSE = b" ,;()"
PLUS, MINUS, POINT, ZERO, NINE, SMALL_E, CAPITAL_E = b"+-.09eE"
# In place of the byte that opens a comment. It never occurs in UTF-8.
NO_COMMENTS = 0xFF
# A whole number and a power of ten that a float holds exactly give a rightly rounded quotient.
EXACT_POWERS = np.array([float(10**power) for power in range(23)])
EXACT_DIGITS = 2**53


def _rounded(data: Bytes, start: int, end: int) -> float:
    return float(data[start:end].tobytes())


@overload(_rounded)
def _rounded_when_compiled(data: Any, start: Any, end: Any) -> Callable[..., float]:
    strtod: Any = types.ExternalFunction("strtod", types.float64(types.intp, types.intp))

    def rounded(data: Any, start: Any, end: Any) -> float:
        return strtod(np.intp(data.ctypes.data) + start, 0)

    return rounded


@inlined
def byte_at(data: Bytes, at: int) -> int:
    """-1 past the end."""
    return int64(data[np.uint64(at)]) if at < len(data) else -1


@inlined
def number_at(data: Bytes, start: int, comment: int) -> tuple[float, int]:
    """The number at `start` and where it ends, which is `start` if there is none."""
    sign = byte_at(data, start)
    at = start + (sign in (PLUS, MINUS))
    digits, count, point = 0, 0, -1
    while True:
        byte = byte_at(data, at)
        if ZERO <= byte <= NINE:
            if digits <= EXACT_DIGITS:
                digits = digits * 10 + byte - ZERO
            count += 1
        elif byte == POINT and point < 0:
            point = count
        else:
            break
        at += 1
    power = 0 if point < 0 else point - count
    if byte in (SMALL_E, CAPITAL_E):
        exponent_sign = byte_at(data, at + 1)
        at = first = at + 1 + (exponent_sign in (PLUS, MINUS))
        exponent, byte = 0, byte_at(data, at)
        while ZERO <= byte <= NINE:
            exponent = min(exponent * 10 + byte - ZERO, EXACT_DIGITS)
            at += 1
            byte = byte_at(data, at)
        count *= at > first
        power += -exponent if exponent_sign == MINUS else exponent
    if count == 0 or not (byte <= SPACE or byte in (COMMA, SEMICOLON, OPEN, CLOSE) or byte == comment):
        return 0.0, start
    if digits > EXACT_DIGITS or not -len(EXACT_POWERS) < power <= 0:
        return _rounded(data, start, at), at
    value = digits / EXACT_POWERS[-power]
    return -value if sign == MINUS else value, at
