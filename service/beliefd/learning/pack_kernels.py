"""What tuning needs of packs beyond the engine's `simd`. Single precision has digits enough for it."""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from beliefd.engine.kernels.running.simd import (
    PACK,
    Pack,
    PackType,
    build_add,
    build_multiply,
    build_repeat,
    load,
    of_one,
    of_two,
    store,
)
from beliefd.jit import inlined, int64

# Lower logarithms count as this one, which keeps products of their exponentials clear of underflow.
LOWEST_LOG = -25.0

_pack = PackType(types.float32)
_IR_PACK, _IR_WHOLES = ir.VectorType(ir.FloatType(), PACK), ir.VectorType(ir.IntType(32), PACK)
# A float's exponent lies above these.
_MANTISSA_BITS = _IR_WHOLES(23)


@inlined
def pack_at(array: Any, number: int) -> Pack:
    return load(array, int64(number) * PACK)


@inlined
def set_pack(array: Any, number: int, numbers: Pack) -> None:
    store(array, int64(number) * PACK, numbers)


def _larger(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", one, other), one, other)


def _folded(join: Callable[..., Any]) -> Any:
    def build(builder: Any, numbers: Any) -> Any:
        for distance in (4, 2, 1):
            partners = _IR_WHOLES([place ^ distance for place in range(PACK)])
            numbers = join(builder, numbers, builder.shuffle_vector(numbers, numbers, partners))
        return builder.extract_element(numbers, ir.IntType(32)(0))

    return of_one(build, types.float32(_pack))


def _polynomial(builder: Any, numbers: Any, coefficients: list[float]) -> Any:
    """From the constant up."""
    total = _IR_PACK(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = build_add(builder, build_multiply(builder, total, numbers), _IR_PACK(coefficient))
    return total


def _exp(builder: Any, logs: Any) -> Any:
    """Of numbers up to 0: the nearest power of two, times Taylor's series for what is left."""
    logs = _larger(builder, _IR_PACK(LOWEST_LOG), logs)
    powers = builder.fptosi(_polynomial(builder, logs, [-0.5, 1 / math.log(2)]), _IR_WHOLES)
    left = build_add(
        builder, logs, build_multiply(builder, builder.sitofp(powers, _IR_PACK), _IR_PACK(-math.log(2)))
    )
    series = _polynomial(builder, left, [1 / math.factorial(degree) for degree in range(7)])
    bits = builder.add(builder.bitcast(series, _IR_WHOLES), builder.shl(powers, _MANTISSA_BITS))
    return builder.bitcast(bits, _IR_PACK)


def _log(builder: Any, numbers: Any) -> Any:
    """That of the nearest power of two, plus the series of 2 atanh((x - 1) / (x + 1)) for what is left."""
    bits = builder.bitcast(numbers, _IR_WHOLES)
    powers = builder.ashr(builder.sub(bits, builder.bitcast(_IR_PACK(0.5**0.5), _IR_WHOLES)), _MANTISSA_BITS)
    left = builder.bitcast(builder.sub(bits, builder.shl(powers, _MANTISSA_BITS)), _IR_PACK)
    ratio = builder.fdiv(build_add(builder, left, _IR_PACK(-1.0)), build_add(builder, left, _IR_PACK(1.0)))
    series = _polynomial(builder, build_multiply(builder, ratio, ratio), [2 / odd for odd in (1, 3, 5, 7)])
    whole = build_multiply(builder, builder.sitofp(powers, _IR_PACK), _IR_PACK(math.log(2)))
    return build_add(builder, whole, build_multiply(builder, ratio, series))


repeat = of_one(build_repeat, _pack(types.float32))
exp, log = of_one(_exp, _pack(_pack)), of_one(_log, _pack(_pack))
larger, subtract, divide = of_two(_larger), of_two(ir.IRBuilder.fsub), of_two(ir.IRBuilder.fdiv)
total_of, largest_of = _folded(build_add), _folded(_larger)
