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


class PackType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Pack({dtype})")


@register_model(PackType)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pack: PackType) -> None:
        super().__init__(manager, pack, ir.VectorType(manager.lookup(pack.dtype).get_value_type(), PACK))


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, at: Any) -> Any:
    """To the pack that starts there. Both of its ends are checked, where Numba checks bounds."""
    array = context.make_array(array_type)(context, builder, array)
    for place in (builder.add(at, at.type(PACK - 1)), at):
        pointer = cgutils.get_item_pointer(
            context, builder, array_type, array, [place], boundscheck=context.enable_boundscheck
        )
    return builder.bitcast(pointer, context.get_value_type(PackType(array_type.dtype)).as_pointer())


@primitive
def load(_typing_context: Any, array: Any, _at: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *arguments), align=1)

    return PackType(array.dtype)(array, types.uint64), generate


@primitive
def store(_typing_context: Any, array: Any, _at: Any, _numbers: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, array, *arguments[:2]), align=1)

    return types.void(array, types.uint64, PackType(array.dtype)), generate


def of_one(build: Callable[..., Any], signature: Any) -> Any:
    """An operation for kernels, from a function of LLVM's builder and the argument."""
    return primitive(lambda _, _one: (signature, lambda _, builder, _types, given: build(builder, *given)))


def of_two(build: Callable[..., Any]) -> Any:
    """The same, from two packs to a third."""
    return primitive(
        lambda _, pack, _other: (pack(pack, pack), lambda _, builder, _types, given: build(builder, *given))
    )


def build_repeat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, PACK)(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), PACK)(None))


# With `contract`, a product and the sum that takes it become one instruction.
def build_add(builder: Any, one: Any, other: Any) -> Any:
    return builder.fadd(one, other, flags=["contract"])


def build_multiply(builder: Any, one: Any, other: Any) -> Any:
    return builder.fmul(one, other, flags=["contract"])


repeat = of_one(build_repeat, PackType(types.float64)(types.float64))
add, multiply = of_two(build_add), of_two(build_multiply)
