"""A vector of eight float32 lanes for Numba kernels, with `+`, `-` and `*`.

LLVM maps it to the processor's registers: one with AVX2, two with NEON or SSE. The intrinsics work
only inside a compiled function. They take contiguous float32 arrays and an unchecked flat `index`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

LANE_COUNT = 8
_CACHE_LINE_BYTES = 64
FLOATS_PER_CACHE_LINE = _CACHE_LINE_BYTES // 4
_IR_VECTOR = ir.VectorType(ir.FloatType(), LANE_COUNT)
_IR_INDEX = ir.IntType(32)

Vector = Any
"""Annotates a vector, which has no Python class."""

# A caller omits the first parameter, which Numba's annotations do not express.
_intrinsic: Callable[[Any], Callable[..., Vector]] = intrinsic


def allocate_aligned(*shape: int) -> NDArray[np.float32]:
    """Return an uninitialized array that starts at a cache line, so that no vector spans two."""
    size_bytes = 4 * math.prod(shape)
    memory = np.empty(size_bytes + _CACHE_LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE_BYTES
    return memory[start : start + size_bytes].view(np.float32).reshape(shape)


def copy_aligned(array: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return a contiguous copy of `array` that starts at a cache line."""
    aligned_array = allocate_aligned(*array.shape)
    aligned_array[...] = array
    return aligned_array


class _VectorType(types.Type):
    """Numba's type of a vector."""


_VECTOR = _VectorType(f"float32x{LANE_COUNT}")
register_model(_VectorType)(
    lambda manager, vector_type: models.PrimitiveModel(manager, vector_type, _IR_VECTOR)
)


def _register_operator(function: Any, instruction: str) -> None:
    def make_typer(_context: Any) -> Any:
        return lambda left, right: _VECTOR if left == right == _VECTOR else None

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        # `contract` lets LLVM fuse a multiplication and an addition.
        return getattr(builder, instruction)(*arguments, flags=("contract",))

    type_callable(function)(make_typer)
    lower_builtin(function, _VectorType, _VectorType)(generate)


_register_operator(operator.add, "fadd")
_register_operator(operator.sub, "fsub")
_register_operator(operator.mul, "fmul")


@_intrinsic
def make_vector(_typing_context: Any, value: Any) -> Any:
    """Return a vector with the number `value` in every lane."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _broadcast_scalar(builder, context.cast(builder, arguments[0], value, types.float32))

    return _VECTOR(value), generate


@_intrinsic
def load_broadcast(_typing_context: Any, array: Any, index: Any) -> Any:
    """Return a vector with `array[index]` in every lane."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer = _get_element_pointer(context, builder, array, arguments)
        return _broadcast_scalar(builder, builder.load(pointer))

    return _VECTOR(array, types.intp), generate


@_intrinsic
def load_vector(_typing_context: Any, array: Any, index: Any) -> Any:
    """Return `array[index : index + 8]`."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer = _get_element_pointer(context, builder, array, arguments)
        return builder.load(builder.bitcast(pointer, _IR_VECTOR.as_pointer()), align=4)

    return _VECTOR(array, types.intp), generate


@_intrinsic
def store_vector(_typing_context: Any, array: Any, index: Any, vector: Any) -> Any:
    """Set `array[index : index + 8]` to `vector`."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer = _get_element_pointer(context, builder, array, arguments)
        builder.store(arguments[2], builder.bitcast(pointer, _IR_VECTOR.as_pointer()), align=4)

    return types.void(array, types.intp, vector), generate


@_intrinsic
def multiply_unfused(_typing_context: Any, left: Any, right: Any) -> Any:
    """Return `left * right`, rounded before any addition, as on a processor without FMA."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fmul(*arguments)

    return _VECTOR(left, right), generate


@_intrinsic
def apply_relu(_typing_context: Any, vector: Any) -> Any:
    """Return `vector` with its negative lanes set to 0."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        zero = _IR_VECTOR(None)
        return builder.select(builder.fcmp_ordered("<", arguments[0], zero), zero, arguments[0])

    return _VECTOR(vector), generate


@_intrinsic
def prefetch_line(_typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading the cache line of `array[index]`. An `index` out of bounds is harmless."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        pointer = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [pointer.type, *[_IR_INDEX] * 3])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        # For reading, into the second-level cache, as data.
        builder.call(function, [pointer, *map(_IR_INDEX, (0, 2, 1))])

    return types.void(array, types.intp), generate


def _get_element_pointer(context: Any, builder: Any, array_type: Any, arguments: Any) -> Any:
    array = context.make_array(array_type)(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]], inbounds=True)


def _broadcast_scalar(builder: Any, scalar: Any) -> Any:
    vector = builder.insert_element(_IR_VECTOR(None), scalar, _IR_INDEX(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_IR_INDEX, LANE_COUNT)(None))
