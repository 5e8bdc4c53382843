"""Sixteen floats as one value, which compiled code keeps in vector registers.

Numba cannot be made to keep a tile of a matrix product in registers, and BLAS is slow on matrices this
small. Lanes add and multiply with each other and with a float. Without the compiler they are NumPy arrays.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from mines_env._support.compiling import inlined, int64

LANES = 16
Lanes = Any

_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def load(rows: np.ndarray, row: int, column: int) -> Lanes:
    """The lanes that start at a place in a C-ordered float32 matrix."""
    return rows[row, column : column + LANES].copy()


def store(rows: np.ndarray, row: int, column: int, lanes: Lanes) -> None:
    rows[row, column : column + LANES] = lanes


def zeros() -> Lanes:
    return np.zeros(LANES, np.float32)


def relu(lanes: Lanes) -> Lanes:
    return np.maximum(lanes, 0)


def total(lanes: Lanes) -> np.float32:
    return lanes.sum()


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _instruction(result: Any, *arguments: Any) -> Callable[[Any], Any]:
    """Turn a function that emits LLVM instructions into one that compiled code can call, with one tuple."""

    def wrap(emit: Any) -> Any:
        def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
            return emit(builder, *(builder.extract_value(values[0], index) for index in range(len(arguments))))

        return intrinsic(lambda context, values: (result(types.Tuple(arguments)), generate))

    return wrap


def _shuffled(builder: Any, lanes: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(lanes, lanes, ir.VectorType(ir.IntType(32), LANES)(order))


@_instruction(_LANES, types.int64)
def _load(builder: Any, address: Any) -> Any:
    return builder.load(builder.inttoptr(address, _VECTOR.as_pointer()), align=4)


@_instruction(_LANES, types.int64, _LANES)
def _store(builder: Any, address: Any, lanes: Any) -> Any:
    builder.store(lanes, builder.inttoptr(address, _VECTOR.as_pointer()), align=4)
    return lanes


@_instruction(_LANES, types.float32)
def _repeat(builder: Any, value: Any) -> Any:
    return _shuffled(builder, builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0)), [0] * LANES)


@_instruction(_LANES, _LANES)
def _relu(builder: Any, lanes: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", lanes, _VECTOR(None)), lanes, _VECTOR(None))


@_instruction(types.float32, _LANES)
def _total(builder: Any, lanes: Any) -> Any:
    for step in (8, 4, 2, 1):
        lanes = builder.fadd(lanes, _shuffled(builder, lanes, [lane ^ step for lane in range(LANES)]))
    return builder.extract_element(lanes, ir.IntType(32)(0))


def _define_operator(symbol: Any, name: str) -> None:
    @_instruction(_LANES, _LANES, _LANES)
    def apply(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, name)(left, right, flags=["contract"])  # Lets a product and a sum fuse.

    @overload(symbol)
    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba wants the signature of the lambdas.
        if left != _LANES:
            return None
        if right == _LANES:
            return lambda left, right: apply((left, right))
        return lambda left, right: apply((left, _repeat((np.float32(right),))))


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")


@inlined
def _address(rows: np.ndarray, row: int, column: int) -> int:
    return int64(rows.ctypes.data) + 4 * (row * rows.shape[1] + column)


def _compile_as(function: Any, body: Any) -> None:
    overload(function, jit_options={"forceinline": True})(functools.wraps(body)(lambda *_: body))


_compile_as(load, lambda rows, row, column: _load((_address(rows, row, column),)))
_compile_as(store, lambda rows, row, column, lanes: _store((_address(rows, row, column), lanes)))
_compile_as(zeros, lambda: _repeat((np.float32(0),)))
_compile_as(relu, lambda lanes: _relu((lanes,)))
_compile_as(total, lambda lanes: _total((lanes,)))
