"""Two processor instructions that numba does not offer. They work only in compiled loops."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray


def _prefetch(typing: Any, array: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        address = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        # For reading, into every cache, as data: see llvm.prefetch in the LLVM language reference.
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind),
            [address, number(0), number(3), number(1)],
        )
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


def _trailing_zeros(typing: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate


# Asks for memory before it is needed. A position outside the (flattened) array does no harm.
prefetch = cast("Callable[[NDArray[Any], Any], None]", intrinsic(_prefetch))
trailing_zeros = cast("Callable[[Any], int]", intrinsic(_trailing_zeros))
