"""A *pack* of single-precision numbers that one instruction works on, for `tuning_kernels`.

The engine's packs are of doubles. Tuning needs few digits, and goes twice as fast without the rest.
"""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

PACK = 8  # numbers
# Lower logarithms count as this one, which keeps products of their exponentials clear of underflow.
LOWEST_LOG = -25.0

# A caller leaves out the first argument, which type hints cannot express.
primitive: Callable[[Any], Any] = intrinsic

_IR_PACK, _IR_WHOLES = ir.VectorType(ir.FloatType(), PACK), ir.VectorType(ir.IntType(32), PACK)
# A float's exponent lies above these.
_MANTISSA_BITS = _IR_WHOLES(23)


class _SinglesType(types.Type):
    pass


_pack = _SinglesType(f"Singles{PACK}")


@register_model(_SinglesType)
class _SinglesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pack_type: Any) -> None:
        super().__init__(manager, pack_type, _IR_PACK)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, number: Any) -> Any:
    """To an array's pack of that number. Its end is checked, where Numba checks bounds."""
    array, first = (
        context.make_array(array_type)(context, builder, array),
        builder.mul(number, number.type(PACK)),
    )
    for place in (builder.add(first, first.type(PACK - 1)), first):
        pointer = cgutils.get_item_pointer(
            context, builder, array_type, array, [place], boundscheck=context.enable_boundscheck
        )
    return builder.bitcast(pointer, _IR_PACK.as_pointer())


@primitive
def load(_typing_context: Any, array: Any, _number: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *arguments), align=4)

    return _pack(array, types.uint64), generate


@primitive
def store(_typing_context: Any, array: Any, _number: Any, _numbers: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, array, *arguments[:2]), align=4)

    return types.void(array, types.uint64, _pack), generate


def _of_one(build: Callable[..., Any], signature: Any) -> Any:
    return primitive(lambda _, _one: (signature, lambda _, builder, _types, given: build(builder, *given)))


def _of_two(build: Callable[..., Any]) -> Any:
    signature = _pack(_pack, _pack)
    return primitive(lambda _, _a, _b: (signature, lambda _, builder, _types, given: build(builder, *given)))


def _repeat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_IR_PACK(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _IR_WHOLES(None))


def _add(builder: Any, one: Any, other: Any) -> Any:
    return builder.fadd(one, other, flags=["contract"])


def _multiply(builder: Any, one: Any, other: Any) -> Any:
    return builder.fmul(one, other, flags=["contract"])


def _larger(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", one, other), one, other)


def _folded(join: Callable[..., Any]) -> Any:
    def build(builder: Any, numbers: Any) -> Any:
        for distance in (4, 2, 1):
            partners = _IR_WHOLES([place ^ distance for place in range(PACK)])
            numbers = join(builder, numbers, builder.shuffle_vector(numbers, numbers, partners))
        return builder.extract_element(numbers, ir.IntType(32)(0))

    return _of_one(build, types.float32(_pack))


def _polynomial(builder: Any, numbers: Any, coefficients: list[float]) -> Any:
    """From the constant up."""
    total = _IR_PACK(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = _add(builder, _multiply(builder, total, numbers), _IR_PACK(coefficient))
    return total


def _exp(builder: Any, logs: Any) -> Any:
    """Of numbers up to 0: the nearest power of two, times Taylor's series for what is left."""
    logs = _larger(builder, _IR_PACK(LOWEST_LOG), logs)
    powers = builder.fptosi(_polynomial(builder, logs, [-0.5, 1 / math.log(2)]), _IR_WHOLES)
    left = _add(builder, logs, _multiply(builder, builder.sitofp(powers, _IR_PACK), _IR_PACK(-math.log(2))))
    series = _polynomial(builder, left, [1 / math.factorial(degree) for degree in range(7)])
    bits = builder.add(builder.bitcast(series, _IR_WHOLES), builder.shl(powers, _MANTISSA_BITS))
    return builder.bitcast(bits, _IR_PACK)


def _log(builder: Any, numbers: Any) -> Any:
    """That of the nearest power of two, plus the series of 2 atanh((x - 1) / (x + 1)) for what is left."""
    bits = builder.bitcast(numbers, _IR_WHOLES)
    powers = builder.ashr(builder.sub(bits, builder.bitcast(_IR_PACK(0.5**0.5), _IR_WHOLES)), _MANTISSA_BITS)
    left = builder.bitcast(builder.sub(bits, builder.shl(powers, _MANTISSA_BITS)), _IR_PACK)
    ratio = builder.fdiv(_add(builder, left, _IR_PACK(-1.0)), _add(builder, left, _IR_PACK(1.0)))
    series = _polynomial(builder, _multiply(builder, ratio, ratio), [2 / odd for odd in (1, 3, 5, 7)])
    whole = _multiply(builder, builder.sitofp(powers, _IR_PACK), _IR_PACK(math.log(2)))
    return _add(builder, whole, _multiply(builder, ratio, series))


repeat, exp, log = (
    _of_one(_repeat, _pack(types.float32)),
    _of_one(_exp, _pack(_pack)),
    _of_one(_log, _pack(_pack)),
)
add, multiply, larger = _of_two(_add), _of_two(_multiply), _of_two(_larger)
subtract, divide = _of_two(ir.IRBuilder.fsub), _of_two(ir.IRBuilder.fdiv)
total_of, largest_of = _folded(_add), _folded(_larger)
