"""The streams of `engine.randomness`, on pairs of 32-bit words, since JAX has no wider integers by default."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from mines_env.engine.randomness import LAYOUT_STREAM, SCRAMBLE_ROUNDS, STREAM_STEP


class Wide(NamedTuple):
    """A uint64. Its arithmetic wraps round."""

    high: Any
    low: Any


def layout_stream(seed: Wide, number: Array, first_layout: int, num_layouts: int | None) -> Wide:
    """The stream that lays a game's mines, as in `layout_key`."""
    if num_layouts:
        draw = _stream_start(seed, Wide(jnp.full_like(number, LAYOUT_STREAM >> 32), number)).high
        offset = _product(draw, np.uint32(num_layouts)).high
        seed = _sum(Wide(*map(np.uint32, divmod(first_layout, 2**32))), Wide(jnp.zeros_like(offset), offset))
        number = jnp.zeros_like(number)
    return _stream_start(seed, Wide(jnp.zeros_like(number), number))


def draw_cells(start: Wide, numbers: Array, cells: int) -> Array:
    """A stream's draws of those numbers, from 1. One that fails Lemire's test is `cells`, and so off the board."""
    scaled = _product(_scramble(_advanced(start, numbers)).high, np.uint32(cells))
    return jnp.where(scaled.low >= np.uint32(2**32 % cells), scaled.high, cells).astype(jnp.int32)


def _stream_start(seed: Wide, number: Wide) -> Wide:
    return _scramble(_sum(_scramble(_advanced(seed, np.uint32(1))), _times(number, int(STREAM_STEP))))


def _advanced(value: Wide, steps: Any) -> Wide:
    return _sum(value, _times(Wide(jnp.zeros_like(steps), jnp.asarray(steps)), int(STREAM_STEP)))


def _sum(value: Wide, other: Wide) -> Wide:
    low = value.low + other.low
    return Wide(value.high + other.high + (low < other.low).astype(jnp.uint32), low)


def _scramble(value: Wide) -> Wide:
    for shift, factor in SCRAMBLE_ROUNDS:
        high, low = value
        value = _times(Wide(high ^ high >> shift, low ^ (low >> shift | high << 32 - shift)), factor)
    return value


def _times(value: Wide, factor: int) -> Wide:
    high, low = map(np.uint32, divmod(factor, 2**32))
    product = _product(value.low, low)
    return Wide(product.high + value.high * low + value.low * high, product.low)


def _product(word: Array, factor: np.uint32) -> Wide:
    """All 64 bits of it, from halves."""
    word_high = word >> 16
    word_low = word & 0xFFFF
    high, low = map(np.uint32, divmod(int(factor), 2**16))
    middle = word_high * low + (word_low * low >> 16)
    return Wide(word_high * high + (middle >> 16) + ((middle & 0xFFFF) + word_low * high >> 16), word * factor)
