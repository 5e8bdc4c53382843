"""SplitMix64: random numbers from integer arithmetic alone, so the same on every platform."""

from typing import Any

import numpy as np

from mines_env._support.compiling import inlined, kernel

STREAM_STEP = np.uint64(0x9E3779B97F4A7C15)


@inlined
def scramble(value: Any) -> Any:
    """Hash a uint64, one to one. The values of a stream are `scramble(start + k * STREAM_STEP)`."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inlined
def stream_start(seed: Any, number: Any) -> Any:
    """Where stream `number` of a seed starts. Neighbouring seeds and numbers give unrelated streams."""
    return scramble(scramble(seed + STREAM_STEP) + np.uint64(number) * STREAM_STEP)


def derive_seeds(seeds: Any, number: int) -> np.ndarray:
    """Hash seeds with a number, to a flat uint64 array."""
    derived = np.array(seeds, np.uint64, ndmin=1)
    _derive(derived, np.uint64(number))
    return derived


@kernel
def _derive(seeds: np.ndarray, number: np.uint64) -> None:
    for index in range(len(seeds)):
        seeds[index] = stream_start(seeds[index], number)
