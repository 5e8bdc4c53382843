"""A position as the solver sees it, and the deductions that one number allows.

`clues` is the board with a border of one cell, flat, so a *spot*'s neighbours lie at fixed offsets.
A number holds what it still needs: its count, less the certain mines around it.
"""

from typing import NamedTuple

import numpy as np

from mines_env.config import OPENED_0, OPENED_MINE
from mines_env.plumbing.compiling import at, compiled, inlined, int64, kernel

# Codes above the numbers 0 to 8.
HIDDEN = 9  # Unopened, and not decided.
SAFE = 10  # Unopened, and certainly safe.
MINE = 11
BORDER = 12

# What `Position.mines` holds once the numbers have contradicted each other.
CONTRADICTION = -1


class Position(NamedTuple):
    clues: np.ndarray
    stride: int  # The width, border included.
    mines: int  # Mines among the hidden cells.


@inlined
def offsets(stride: int) -> tuple[int, ...]:
    return (-stride - 1, -stride, -stride + 1, -1, 1, stride - 1, stride, stride + 1)


@inlined
def cell_of(spot: int, stride: int) -> int:
    """The action that opens a spot."""
    return (spot // stride - 1) * (stride - 2) + spot % stride - 1


@inlined
def spot_of(cell: int, stride: int) -> int:
    return (cell // (stride - 2) + 1) * stride + cell % (stride - 2) + 1


@inlined
def count_around(clues: np.ndarray, stride: int, spot: int, code: int) -> int:
    count = 0
    for offset in offsets(stride):
        count += clues[at(spot + offset)] == code
    return count


@compiled
def spots_with(clues: np.ndarray, code: int) -> np.ndarray:
    spots = np.empty(len(clues) + 1, np.int64)
    count = 0
    for spot in range(len(clues)):
        spots[at(count)] = spot
        count += clues[spot] == code
    return spots[:count]


@kernel
def mark_mine(clues: np.ndarray, stride: int, spot: int) -> bool:
    """Take a mine off the numbers around it. Return False if one of them had none to give."""
    clues[spot] = MINE
    for offset in offsets(stride):
        if clues[spot + offset] == 0:
            return False
        clues[spot + offset] -= clues[spot + offset] < HIDDEN
    return True


@compiled
def read_position(state: np.ndarray, mines: int) -> Position:
    """A state layer as a position, after one round of `settle`. Flags count as hidden."""
    height, width = state.shape
    stride = width + 2
    clues = np.full((height + 2) * stride, BORDER, np.uint8)
    exploded = 0
    for y in range(height):
        for x in range(width):
            number = np.uint8(state[y, x] - OPENED_0)
            clues[at((y + 1) * stride + x + 1)] = min(number, np.uint8(HIDDEN))
            exploded |= state[y, x] == OPENED_MINE
    if exploded:
        for cell in range(state.size):
            if state[cell // width, cell % width] == OPENED_MINE:
                mines = mines - 1 if mark_mine(clues, stride, spot_of(cell, stride)) else CONTRADICTION
    return settle(Position(clues, stride, mines))


@compiled
def settle(position: Position) -> Position:
    """One round of single-number deductions, in place, as whole-board passes that vectorise.

    A number that needs all its hidden neighbours makes them mines. One that needs none makes them safe.
    """
    clues, stride, mines = position
    marked = np.empty(len(clues), np.uint8)
    around = np.zeros(len(clues), np.uint8)
    for spot in range(len(clues)):
        marked[spot] = clues[spot] == HIDDEN
    sum_around(marked, stride, around)
    for spot in range(len(clues)):
        marked[spot] = (clues[spot] < HIDDEN) & (clues[spot] == around[spot])
    sum_around(marked, stride, around)
    for spot in range(len(clues)):
        marked[spot] = (clues[spot] == HIDDEN) & (around[spot] > 0)
        mines -= int64(marked[spot])
    sum_around(marked, stride, around)
    overdrawn = False
    for spot in range(len(clues)):
        clue = clues[spot]
        taken = around[spot] if clue < HIDDEN else np.uint8(0)
        overdrawn |= taken > clue
        clues[spot] = np.uint8(MINE) if marked[spot] else np.uint8(clue - min(taken, clue))
    for spot in range(len(clues)):
        marked[spot] = clues[spot] == 0
    sum_around(marked, stride, around)
    for spot in range(len(clues)):
        clues[spot] += (clues[spot] == HIDDEN) & (around[spot] > 0)  # SAFE is HIDDEN + 1.
    return Position(clues=clues, stride=stride, mines=CONTRADICTION if overdrawn else mines)


@kernel
def sum_around(values: np.ndarray, stride: int, sums: np.ndarray) -> None:
    for spot in range(stride + 1, len(sums) - stride - 1):
        total = np.uint8(0)
        for offset in offsets(stride):
            total = np.uint8(total + values[at(spot + offset)])
        sums[at(spot)] = total


@compiled
def settle_fully(position: Position) -> Position:
    """Settle until nothing changes. The rounds are limited, since counting finds whatever they miss."""
    hidden = -1
    for _ in range(64):
        before = hidden
        hidden = 0
        for spot in range(len(position.clues)):
            hidden += position.clues[spot] == HIDDEN
        if hidden == before:
            break
        position = settle(position)
    return position
