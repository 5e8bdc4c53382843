"""SplitMix64: random numbers from integer arithmetic alone, so the same on every platform."""

from typing import Any

import numpy as np

from mines_env.plumbing.compiling import inlined, kernel

STREAM_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST_FACTOR = 0xBF58476D1CE4E5B9
_SECOND_FACTOR = 0x94D049BB133111EB
SCRAMBLE_ROUNDS = ((30, _FIRST_FACTOR), (27, _SECOND_FACTOR), (31, 1))  # Each a shift and a factor.

# Streams far from the game numbers, which lay the mines. These two pick a game's layout seed and its board.
LAYOUT_STREAM = 2**60
BOARD_STREAM = 2**62


@inlined
def scramble(value: Any) -> Any:
    """Hash a uint64, one to one. The values of a stream are `scramble(start + k * STREAM_STEP)`."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(_FIRST_FACTOR)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(_SECOND_FACTOR)
    return value ^ (value >> np.uint64(31))


@inlined
def stream_start(seed: Any, number: Any) -> Any:
    """Where stream `number` of a seed starts. Neighbouring seeds and numbers give unrelated streams."""
    return scramble(scramble(seed + STREAM_STEP) + np.uint64(number) * STREAM_STEP)


def first_game_seed(seed: int, number: int) -> int:
    """The seed whose games are those of `seed` from game `number` on. It exists because `scramble` is one to one."""
    step = int(STREAM_STEP)
    wrap = 2**64
    value = (seed + step) % wrap
    for shift, factor in SCRAMBLE_ROUNDS:
        value = (value ^ value >> shift) * factor % wrap
    value = (value + number * step) % wrap
    for shift, factor in reversed(SCRAMBLE_ROUNDS):
        value = value * pow(factor, -1, wrap) % wrap
        value ^= value >> shift ^ value >> 2 * shift
    return (value - step) % wrap


def derive_seeds(seeds: Any, number: int) -> np.ndarray:
    """Hash seeds with a number, to a flat uint64 array."""
    derived = np.array(seeds, np.uint64, ndmin=1)
    _derive(derived, np.uint64(number))
    return derived


@kernel
def _derive(seeds: np.ndarray, number: np.uint64) -> None:
    for index in range(len(seeds)):
        seeds[index] = stream_start(seeds[index], number)


@inlined
def layout_key(seed: Any, number: Any, first_layout: Any, num_layouts: Any) -> tuple[Any, Any]:
    """The seed and the game number that lay the mines of a game. With no `num_layouts`, they are its own."""
    if num_layouts == 0:
        return np.uint64(seed), np.int64(number)
    draw = stream_start(seed, number + LAYOUT_STREAM) >> np.uint64(32)
    return np.uint64(first_layout) + (draw * np.uint64(num_layouts) >> np.uint64(32)), np.int64(0)
