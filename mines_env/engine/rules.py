"""The rules, compiled. This is the only copy: the game, the environments and the solver all call it.

A board is a `GAME` record and two flat uint8 layers, indexed by `cell = y * width + x`. `state` holds
what the player sees. `hidden`, the mine layer, holds what each cell will show once it is opened.
Work on a whole layer is written as plain loops without branches, which compile to vector instructions.
Nothing here checks bounds; callers do.
"""

from typing import Any

import numpy as np

from mines_env._support.compiling import at, inlined, int64, kernel
from mines_env.config import FIRST_CLICKS, LOST, OPENED_0, OPENED_MINE, PLAYING, UNOPENED, WON
from mines_env.engine.randomness import STREAM_STEP, scramble, stream_start
from mines_env.engine.scratch import STEP_COLUMNS, Scratch, carve

_FIELDS = np.dtype(
    [
        ("seed", np.uint64),
        ("number", np.int64),  # Games since seeding, from 0.
        ("mine_count", np.int32),
        ("safe_left", np.int32),
        ("moves", np.int64),
        ("width", np.int16),
        ("height", np.int16),
        ("first_click", np.uint8),  # An index into FIRST_CLICKS.
        ("status", np.uint8),
        ("placed", np.bool_),
        ("truncated", np.bool_),
        ("given", np.bool_),  # Whether the layout is the user's.
    ],
    align=True,
)
GAME = np.dtype((np.record, _FIELDS))  # So that fields are attributes without the compiler too.
ANY, SAFE = FIRST_CLICKS.index("any"), FIRST_CLICKS.index("safe")


# Marks during a cascade: an unopened zero that it has yet to reach, and any cell that it has reached.
_WAITING, _REACHED = 1, 2


@inlined
def start_game(game: Any, state: np.ndarray, hidden: np.ndarray, scratch: np.ndarray, mine_count: int) -> None:
    """Go on to the seed's next game."""
    for cell in range(len(state)):
        state[cell] = UNOPENED
    game.number += 1
    game.mine_count = mine_count
    game.safe_left = len(state) - mine_count
    game.moves = 0
    game.status = PLAYING
    game.truncated = False
    game.placed = game.given = False
    if game.first_click == ANY:
        _place_mines(game, hidden, scratch, int64(0))


@kernel
def _place_mines(game: Any, hidden: np.ndarray, scratch: np.ndarray, first_cell: int) -> None:
    """Lay the mines uniformly, away from the cells that the first-click rule keeps clear.

    Cells are drawn from the game's stream, skipping those taken or kept clear. The stream does not
    depend on the click, so two safe first clicks give layouts that differ by at most one mine.
    On a board that is more than half mines the safe cells are drawn instead, so few draws are wasted.
    """
    cells, width = len(hidden), int64(game.width)
    parts = carve(scratch, cells, width)
    mines = parts.mines[width + 1 :]
    dense = 2 * game.mine_count > cells
    drawn = np.uint8(not dense)
    for cell in range(cells):
        mines[cell] = dense
    kept_clear = _fill_first_click(game, mines, first_cell, drawn)
    to_draw = cells - kept_clear - game.mine_count if dense else game.mine_count

    stream = stream_start(game.seed, game.number)
    uneven = np.uint32(np.uint32(2**32 - cells) % np.uint32(cells))
    while to_draw > 0:
        stream += STREAM_STEP
        scaled = (scramble(stream) >> np.uint64(32)) * np.uint64(cells)
        if scaled & np.uint64(2**32 - 1) >= uneven:  # Lemire's test, which makes every cell exactly as likely.
            to_draw -= mines[scaled >> np.uint64(32)] != drawn
            mines[scaled >> np.uint64(32)] = drawn

    _fill_first_click(game, mines, first_cell, np.uint8(0))
    _count_mines(game, hidden, parts)


@inlined
def _fill_first_click(game: Any, mines: np.ndarray, first_cell: int, value: np.uint8) -> int:
    """Set the cells that the first-click rule keeps clear, and return their number."""
    if game.first_click == ANY:
        return 0
    if game.first_click == SAFE:
        mines[first_cell] = value
        return 1
    width = int64(game.width)
    y, x = divmod(first_cell, width)
    filled = 0
    for row in range(max(y - 1, 0), min(y + 2, game.height)):
        for column in range(max(x - 1, 0), min(x + 2, width)):
            mines[row * width + column] = value
            filled += 1
    return filled


@kernel
def adopt_layout(game: Any, hidden: np.ndarray, scratch: np.ndarray) -> None:
    """Lay given mines, which `hidden` holds as 1 and 0."""
    width = int64(game.width)
    parts = carve(scratch, len(hidden), width)
    for cell in range(len(hidden)):
        parts.mines[width + 1 + cell] = hidden[cell]
    _count_mines(game, hidden, parts)


@inlined
def _count_mines(game: Any, hidden: np.ndarray, parts: Scratch) -> None:
    """Fill the hidden layer from the mines in the scratch array."""
    rows = _three_rows(parts.mines, int64(game.width))
    for cell in range(len(hidden)):
        number = np.uint8(OPENED_0 + _sum_of_block(rows, parts, cell))
        hidden[cell] = np.uint8(OPENED_MINE) if rows[1][cell + 1] else number
    game.placed = True


@inlined
def _three_rows(margined: np.ndarray, width: int) -> Any:
    """Views in which a cell's index gives its upper left, left and lower left neighbour."""
    return margined, margined[width:], margined[2 * width :]


@inlined
def _sum_of_block(rows: Any, parts: Scratch, cell: int) -> np.uint8:
    """The sum over a cell and its neighbours. The sides are masked, so that nothing wraps round."""
    above, beside, below = rows
    left = (above[cell] + beside[cell] + below[cell]) & np.uint8(-parts.has_left[cell])
    right = (above[cell + 2] + beside[cell + 2] + below[cell + 2]) & np.uint8(-parts.has_right[cell])
    return np.uint8(left + above[cell + 1] + beside[cell + 1] + below[cell + 1] + right)


@inlined
def open_cell(game: Any, state: np.ndarray, hidden: np.ndarray, scratch: np.ndarray, cell: int) -> int:
    """Open a cell, and return how many safe cells opened."""
    if game.status != PLAYING or state[at(cell)] != UNOPENED:
        return 0
    if not game.placed:
        _place_mines(game, hidden, scratch, cell)
    state[at(cell)] = shown = hidden[at(cell)]
    if shown == OPENED_MINE:
        game.status = LOST
        return 0
    opened = 1 + _spread(state, hidden, scratch, int64(game.width), cell) if shown == OPENED_0 else 1
    game.safe_left -= opened
    if game.safe_left == 0:
        game.status = WON
    return opened


@kernel
def _spread(state: np.ndarray, hidden: np.ndarray, scratch: np.ndarray, width: int, first_zero: int) -> int:
    """Open the neighbours of a zero, and of each zero among them. Return how many cells opened."""
    parts = carve(scratch, len(state), width)
    marks = parts.marks[width + 1 :]
    for cell in range(len(state)):
        marks[cell] = (state[cell] == UNOPENED) & (hidden[cell] == OPENED_0)
    _search(parts, width, first_zero)
    opened = np.int32(0)
    for cell in range(len(state)):
        opens = np.uint8((marks[cell] == _REACHED) & (state[cell] == UNOPENED))
        state[cell] |= hidden[cell] & np.uint8(-opens)
        opened = np.int32(opened + opens)
    return int64(opened)


@inlined
def _search(parts: Scratch, width: int, first_zero: int) -> None:
    """Mark the cells that a cascade reaches, breadth-first, queueing each zero once.

    There are no branches for the processor to mispredict. A step off the side has length 0, a step off
    the top or bottom lands in the margin, and a table gives the steps to the zeros that were waiting.
    """
    queue, (above, beside, below) = parts.queue, _three_rows(parts.marks[1:], width)
    queue[0], head, tail = first_zero, 0, 1
    while head < tail:
        zero = int64(queue[at(head)])
        head += 1
        left, right = zero - int64(parts.has_left[at(zero)]), zero + int64(parts.has_right[at(zero)])
        # In the order of DIRECTIONS. Straight steps come first, so that one of length 0 finds nothing new.
        found = _reach(above, zero) + 2 * _reach(below, zero) + 4 * _reach(beside, left) + 8 * _reach(beside, right)
        found += (
            16 * _reach(above, left) + 32 * _reach(above, right) + 64 * _reach(below, left) + 128 * _reach(below, right)
        )
        for step in range(8):
            queue[at(tail + step)] = zero + int64(parts.steps[at(STEP_COLUMNS * found + step)])
        tail += int64(parts.steps[at(STEP_COLUMNS * found + 8)])


@inlined
def _reach(marks: np.ndarray, index: int) -> int:
    was_waiting = int64(marks[at(index)]) & _WAITING
    marks[at(index)] = _REACHED
    return was_waiting
