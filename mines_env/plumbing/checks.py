"""Checks on arguments and on optional dependencies. Each message names what is wrong and what is allowed."""

import math
import numbers
import reprlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

MAX_SEED = 2**64 - 1


class InputError(ValueError):
    """A bad value, file or option from the user. Any other `ValueError` is a fault in a program."""


def check_integer(name: str, value: Any, low: int, high: int | None = None) -> int:
    """Return a Python int, a NumPy int or a 0-d integer array as an int from `low` to `high`."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    is_integer = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if is_integer and low <= value and (high is None or value <= high):
        return int(value)
    allowed = f"an integer of at least {low}" if high is None else f"an integer from {low} to {high}"
    if is_integer:
        raise InputError(f"{name} must be {allowed}, got {value}")
    raise TypeError(f"{name} must be {allowed}, got {reprlib.repr(value)}")


def check_seed(seed: Any) -> int:
    return check_integer("seed", seed, 0, MAX_SEED)


def check_boolean(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {reprlib.repr(value)}")
    return bool(value)


def check_finite(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a finite number, got {reprlib.repr(value)}")
    if not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, got {value}")
    return float(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    error = InputError if isinstance(value, str) else TypeError
    raise error(f"{name} must be one of {', '.join(map(repr, choices))}, got {reprlib.repr(value)}")


def check_grid(name: str, value: Any, highest: int, ndim: int = 2) -> np.ndarray:
    """Return boards of integers from 0 to `highest` as a C-ordered, writable uint8 array."""
    shape = "(height, width)" if ndim == 2 else "(n, height, width)"
    try:
        grid = np.asarray(value)
    except ValueError:
        raise InputError(f"{name} must have the shape {shape}, got rows of different lengths") from None
    if grid.ndim != ndim or 0 in grid.shape[-2:]:
        raise InputError(f"{name} must have the shape {shape}, got {grid.shape}")
    if grid.dtype.kind not in "biu":
        raise TypeError(f"{name} must hold integers from 0 to {highest}, got dtype {grid.dtype}")
    is_negative = grid.dtype.kind == "i" and grid.min(initial=0) < 0
    if is_negative or (grid.dtype != bool and grid.max(initial=0) > highest):
        stray = grid[(grid < 0) | (grid > highest)][0]
        raise InputError(f"{name} must hold integers from 0 to {highest}, got {stray}")
    # One array type, so that each kernel compiles once.
    return grid.astype(np.uint8, order="C", copy=not grid.flags.writeable)


def check_layout(layout: Any) -> np.ndarray:
    """Return a copy of a layout as bool (height, width), if it leaves a safe cell."""
    mines = check_grid("layout", layout, 1).astype(bool)
    if np.count_nonzero(mines) == mines.size:
        raise InputError(f"layout must leave a safe cell, got mines in all {mines.size} cells")
    return mines


class MissingExtraError(ImportError):
    """A feature needs an optional dependency that is not installed."""


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Turn a failed import into advice on what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{feature} needs {error.name}, which comes with the extra {extra!r}: "
            f'run pip install ".[{extra}]" in a clone of mines-env'
        ) from error
