"""Sixteen floats as one value, which compiled code keeps in vector registers.

Numba cannot be made to keep a tile of a matrix product in registers, and BLAS is slow on matrices this
small. FloatVector add and multiply with each other and with a float. Without the compiler they are NumPy arrays.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from mines_env.plumbing.intrinsics import instruction, repeated, vector_type

LANES = 16
FloatVector = Any


def load(rows: np.ndarray, row: int, column: int) -> FloatVector:
    """The lanes that start at a place in a C-ordered float32 matrix."""
    return rows[row, column : column + LANES].copy()


def store(rows: np.ndarray, row: int, column: int, lanes: FloatVector) -> None:
    rows[row, column : column + LANES] = lanes


def zeros() -> FloatVector:
    return np.zeros(LANES, np.float32)


def relu(lanes: FloatVector) -> FloatVector:
    return np.maximum(lanes, 0)


def total(lanes: FloatVector) -> np.float32:
    return lanes.sum()


_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_LANES = vector_type("Floats", _VECTOR)
_PLACE = (types.float32[:, ::1], types.int64, types.int64)


def _pointer(builder: Any, rows: Any, row: Any, column: Any) -> Any:
    index = builder.add(builder.mul(row, builder.extract_value(rows.shape, 1)), column)
    return builder.bitcast(builder.gep(rows.data, [index]), _VECTOR.as_pointer())


@instruction(load, _LANES, *_PLACE)
def _load(builder: Any, *place: Any) -> Any:
    return builder.load(_pointer(builder, *place), align=4)


@instruction(store, types.none, *_PLACE, _LANES)
def _store(builder: Any, rows: Any, row: Any, column: Any, lanes: Any) -> None:
    builder.store(lanes, _pointer(builder, rows, row, column), align=4)


@instruction(zeros, _LANES)
def _zeros(_: Any) -> Any:
    return _VECTOR(None)


@instruction(relu, _LANES, _LANES)
def _relu(builder: Any, lanes: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", lanes, _VECTOR(None)), lanes, _VECTOR(None))


@instruction(total, types.float32, _LANES)
def _total(builder: Any, lanes: Any) -> Any:
    for step in (8, 4, 2, 1):
        partners = ir.VectorType(ir.IntType(32), LANES)([lane ^ step for lane in range(LANES)])
        lanes = builder.fadd(lanes, builder.shuffle_vector(lanes, lanes, partners))
    return builder.extract_element(lanes, ir.IntType(32)(0))


def _define_operator(symbol: Any, name: str) -> None:
    def apply(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, name)(left, right, flags=["contract"])  # Lets a product and a sum fuse.

    instruction(symbol, _LANES, _LANES, _LANES)(apply)
    instruction(symbol, _LANES, _LANES, types.float32)(
        lambda builder, lanes, number: apply(builder, lanes, repeated(builder, number, LANES))
    )


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
