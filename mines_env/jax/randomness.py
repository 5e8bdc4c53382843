"""The streams of `engine.randomness`, on pairs of 32-bit words, since JAX has no wider integers by default."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from mines_env.engine.randomness import SCRAMBLE_ROUNDS, STREAM_STEP


class Wide(NamedTuple):
    """A uint64. Its arithmetic wraps round."""

    high: Any
    low: Any


def stream_start(seed: Wide, number: Array) -> Wide:
    return _scramble(_advanced(_scramble(_advanced(seed, np.uint32(1))), number))


def draw_cells(start: Wide, numbers: Array, cells: int) -> Array:
    """A stream's draws of those numbers, from 1. One that fails Lemire's test is `cells`, and so off the board."""
    scaled = _product(_scramble(_advanced(start, numbers)).high, np.uint32(cells))
    return jnp.where(scaled.low >= np.uint32(2**32 % cells), scaled.high, cells).astype(jnp.int32)


def _advanced(value: Wide, steps: Any) -> Wide:
    distance = _times(Wide(jnp.zeros_like(steps), jnp.asarray(steps)), int(STREAM_STEP))
    low = value.low + distance.low
    return Wide(value.high + distance.high + (low < distance.low), low)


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
    (word_high, word_low), (high, low) = (word >> 16, word & 0xFFFF), map(np.uint32, divmod(int(factor), 2**16))
    middle = word_high * low + (word_low * low >> 16)
    return Wide(word_high * high + (middle >> 16) + ((middle & 0xFFFF) + word_low * high >> 16), word * factor)
