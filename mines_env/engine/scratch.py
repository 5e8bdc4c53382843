"""The rules' working memory and tables for one board size. They share one array, which is quick to pass."""

from typing import NamedTuple

import numpy as np

from mines_env._support.compiling import inlined

# As (dx, dy). A set of directions is a byte, in which the first is the lowest bit.
DIRECTIONS = ((0, -1), (0, 1), (-1, 0), (1, 0), (-1, -1), (1, -1), (-1, 1), (1, 1))
STEP_COLUMNS = 9

_IN_SET = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_MEMBERS_FIRST = np.argsort(1 - _IN_SET, axis=1, kind="stable")
_STEP_BYTES = 2 * 256 * STEP_COLUMNS
_QUEUE_SPARE = 8  # A whole row of steps is written, however few of them count.


class Scratch(NamedTuple):
    steps: np.ndarray  # A row for each set of directions: the steps to those cells, and last how many they are.
    queue: np.ndarray
    has_left: np.ndarray  # 1 where a cell has a neighbour on that side.
    has_right: np.ndarray
    mines: np.ndarray  # These two layers have a margin of width + 1 cells at each end.
    marks: np.ndarray


def new_scratch(width: int, height: int) -> np.ndarray:
    """Each thread needs its own."""
    cells = width * height
    scratch = np.zeros(_STEP_BYTES + 4 * (cells + _QUEUE_SPARE) + 4 * (cells + width + 1), np.uint8)
    parts = getattr(carve, "py_func", carve)(scratch, cells, width)  # Not worth compiling.
    steps = np.array([dy * width + dx for dx, dy in DIRECTIONS])
    parts.steps[:] = np.column_stack([steps[_MEMBERS_FIRST], _IN_SET.sum(axis=1, dtype=int)]).ravel()
    parts.has_left.reshape(height, width)[:, 1:] = parts.has_right.reshape(height, width)[:, :-1] = 1
    return scratch


@inlined
def carve(scratch: np.ndarray, cells: int, width: int) -> Scratch:
    sides = _STEP_BYTES + 4 * (cells + _QUEUE_SPARE)
    mines = sides + 2 * cells
    marks = mines + cells + 2 * (width + 1)
    steps, queue = scratch[:_STEP_BYTES].view(np.int16), scratch[_STEP_BYTES:sides].view(np.int32)
    return Scratch(
        steps,
        queue,
        scratch[sides : sides + cells],
        scratch[sides + cells : mines],
        scratch[mines:marks],
        scratch[marks:],
    )
