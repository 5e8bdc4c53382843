"""Sixty-four cells of a layer at once: as a vector of bytes, or as the bits of a word, lowest first."""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from mines_env.plumbing.intrinsics import instruction, repeated, vector_type

LANES = 64
ByteVector = Any


def load(layer: np.ndarray, first: int) -> ByteVector:
    """The cells from `first` on. All must lie within the layer."""
    return layer[first : first + LANES].copy()


def load_window(layer: np.ndarray, first: int) -> ByteVector:
    """As `load`, but a layer may be shorter than a vector, if `first` is 0. The other lanes are then arbitrary."""
    return np.resize(layer[first : first + LANES], LANES)


def store_window(layer: np.ndarray, first: int, lanes: ByteVector) -> None:
    layer[first : first + LANES] = lanes[: len(layer)]


def bits_where(lanes: ByteVector, code: int) -> np.uint64:
    return np.packbits(lanes == code, bitorder="little").view("<u8")[0]


def choose(bits: np.uint64, where_set: ByteVector, elsewhere: ByteVector) -> ByteVector:
    return np.where(bits >> np.arange(LANES, dtype=np.uint64) & 1, where_set, elsewhere)


def all_lanes(code: int) -> ByteVector:
    return np.full(LANES, code, np.uint8)


def count_bits(bits: np.uint64) -> int:
    return int(bits).bit_count()


# Two vectors of 32. One of 64 is slower where a processor lowers its clock for such instructions.
_HALF = ir.VectorType(ir.IntType(8), LANES // 2)
_BYTE = ir.IntType(8)
_WORD = ir.IntType(64)
_PAIR = ir.ArrayType(_HALF, 2)
_LANES = vector_type("Cells", _PAIR)
_LAYER = types.uint8[::1]


def _halves(builder: Any, pair: Any) -> list[Any]:
    return [builder.extract_value(pair, half) for half in range(2)]


def _pair(builder: Any, halves: Any) -> Any:
    low, high = halves
    return builder.insert_value(builder.insert_value(_PAIR(None), low, 0), high, 1)


def _pointers(builder: Any, start: Any) -> list[Any]:
    return [builder.bitcast(builder.gep(start, [_WORD(skip)]), _HALF.as_pointer()) for skip in (0, LANES // 2)]


def _read(builder: Any, start: Any) -> Any:
    return _pair(builder, [builder.load(pointer, align=1) for pointer in _pointers(builder, start)])


def _window(builder: Any, layer: Any, first: Any) -> tuple[Any, Any]:
    """Where a window is, and whether the layer is so short that a buffer stands in for it."""
    with builder.goto_entry_block():
        buffer = builder.alloca(_BYTE, LANES)
    is_short = builder.icmp_signed("<", layer.nitems, _WORD(LANES))
    return builder.select(is_short, buffer, builder.gep(layer.data, [first])), is_short


def _copy(builder: Any, is_needed: Any, target: Any, source: Any, count: Any) -> None:
    memcpy = builder.module.declare_intrinsic("llvm.memcpy", [target.type, source.type, _WORD])
    with builder.if_then(is_needed, likely=False):
        builder.call(memcpy, [target, source, count, ir.IntType(1)(0)])


@instruction(load, _LANES, _LAYER, types.int64)
def _load(builder: Any, layer: Any, first: Any) -> Any:
    return _read(builder, builder.gep(layer.data, [first]))


@instruction(load_window, _LANES, _LAYER, types.int64)
def _load_window(builder: Any, layer: Any, first: Any) -> Any:
    start, is_short = _window(builder, layer, first)
    _copy(builder, is_short, start, layer.data, layer.nitems)
    return _read(builder, start)


@instruction(store_window, types.none, _LAYER, types.int64, _LANES)
def _store_window(builder: Any, layer: Any, first: Any, lanes: Any) -> None:
    start, is_short = _window(builder, layer, first)
    for half, pointer in zip(_halves(builder, lanes), _pointers(builder, start), strict=True):
        builder.store(half, pointer, align=1)
    _copy(builder, is_short, layer.data, start, layer.nitems)


@instruction(bits_where, types.uint64, _LANES, types.uint8)
def _bits_where(builder: Any, lanes: Any, code: Any) -> Any:
    flags = [builder.icmp_unsigned("==", half, repeated(builder, code, LANES // 2)) for half in _halves(builder, lanes)]
    low, high = (builder.zext(builder.bitcast(half, ir.IntType(32)), _WORD) for half in flags)
    return builder.or_(low, builder.shl(high, _WORD(32)))


@instruction(choose, _LANES, types.uint64, _LANES, _LANES)
def _choose(builder: Any, bits: Any, where_set: Any, elsewhere: Any) -> Any:
    words = (builder.trunc(word, ir.IntType(32)) for word in (bits, builder.lshr(bits, _WORD(32))))
    flags = [builder.bitcast(word, ir.VectorType(ir.IntType(1), 32)) for word in words]
    return _pair(builder, map(builder.select, flags, _halves(builder, where_set), _halves(builder, elsewhere)))


def _lane_by_lane(name: str) -> Any:
    return lambda builder, *pairs: _pair(
        builder, map(getattr(builder, name), *(_halves(builder, one) for one in pairs))
    )


instruction(all_lanes, _LANES, types.uint8)(lambda builder, code: _pair(builder, [repeated(builder, code, 32)] * 2))
instruction(count_bits, types.int64, types.uint64)(lambda builder, bits: builder.ctpop(bits))
instruction(operator.add, _LANES, _LANES, _LANES)(_lane_by_lane("add"))
instruction(operator.and_, _LANES, _LANES, _LANES)(_lane_by_lane("and_"))
