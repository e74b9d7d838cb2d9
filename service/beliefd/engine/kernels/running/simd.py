"""A *pack* of numbers that one instruction works on. LLVM splits it where the registers are narrower.

Left to vectorise a loop itself, the compiler keeps no sums in registers, and is slow on short runs.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

PACK = 8  # numbers
Pack = Any

# A caller leaves out the first argument, which type hints cannot express.
primitive: Callable[[Any], Any] = intrinsic

_IR_PACK = ir.VectorType(ir.DoubleType(), PACK)


class _PackType(types.Type):
    pass


_pack = _PackType(f"Pack{PACK}")


@register_model(_PackType)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pack_type: Any) -> None:
        super().__init__(manager, pack_type, _IR_PACK)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, at: Any) -> Any:
    """To the pack that starts there. Both of its ends are checked, where Numba checks bounds."""
    array = context.make_array(array_type)(context, builder, array)
    for place in (builder.add(at, at.type(PACK - 1)), at):
        pointer = cgutils.get_item_pointer(
            context, builder, array_type, array, [place], boundscheck=context.enable_boundscheck
        )
    return builder.bitcast(pointer, _IR_PACK.as_pointer())


@primitive
def load(_typing_context: Any, array: Any, _at: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *arguments), align=8)

    return _pack(array, types.uint64), generate


@primitive
def store(_typing_context: Any, array: Any, _at: Any, _numbers: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, array, *arguments[:2]), align=8)

    return types.void(array, types.uint64, _pack), generate


@primitive
def repeat(_typing_context: Any, _number: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_IR_PACK(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), PACK)(None))

    return _pack(types.float64), generate


@primitive
def add_product(_typing_context: Any, _total: Any, _left: Any, _right: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        total, left, right = arguments
        return builder.fadd(total, builder.fmul(left, right, flags=["contract"]), flags=["contract"])

    return _pack(_pack, _pack, _pack), generate
