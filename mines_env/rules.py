"""The rules, compiled. This is the only copy: the game, the environments and the solver all call it.

A board is a `GAME` record and two flat uint8 layers, indexed by `cell = y * width + x`:
`state` holds what the player sees, and `mines` holds 1 for a mine. A count is worked out only when
its cell opens, so a game that ends early costs little. Nothing here checks bounds; callers do.
"""

from typing import Any

import numpy as np

from mines_env.compiling import inlined, kernel
from mines_env.config import FIRST_CLICKS, LOST, OPENED_0, OPENED_MINE, PLAYING, UNOPENED, WON
from mines_env.randomness import STREAM_STEP, scramble, stream_start

GAME = np.dtype(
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
    ],
    align=True,
)
ANY, SAFE = FIRST_CLICKS.index("any"), FIRST_CLICKS.index("safe")

# Numba tests each signed index for wrap-around, and skips the test for an unsigned one.
at = np.uint64

# The queue holds each cell as (y << 16) + x, which spares a division.
_ROW_SHIFT = 16
_COLUMN_BITS = (1 << _ROW_SHIFT) - 1


@kernel
def start_game(game: Any, state: np.ndarray, mines: np.ndarray, mine_count: int) -> None:
    """Go on to the seed's next game."""
    for cell in range(len(state)):
        state[cell] = UNOPENED
    game.number += 1
    game.mine_count = mine_count
    game.safe_left = len(state) - mine_count
    game.moves = 0
    game.status = PLAYING
    game.truncated = False
    game.placed = False
    if game.first_click == ANY:
        place_mines(game, mines, np.int64(0))


@kernel
def place_mines(game: Any, mines: np.ndarray, first_cell: int) -> None:
    """Lay the mines uniformly, away from the cells that the first-click rule keeps clear.

    Cells are drawn from the game's stream, skipping those taken or kept clear. The stream does not
    depend on the click, so two safe first clicks give layouts that differ by at most one mine.
    On a board that is more than half mines the safe cells are drawn instead, so few draws are wasted.
    """
    cells = len(mines)
    dense = 2 * game.mine_count > cells
    drawn = np.uint8(not dense)
    for cell in range(cells):
        mines[cell] = dense
    kept_clear = _fill_first_click(game, mines, first_cell, drawn)
    to_draw = cells - kept_clear - game.mine_count if dense else game.mine_count

    stream = stream_start(game.seed, game.number)
    uneven = np.uint32(np.uint32(-cells) % np.uint32(cells))
    while to_draw > 0:
        stream += STREAM_STEP
        scaled = (scramble(stream) >> at(32)) * at(cells)
        if np.uint32(scaled) >= uneven:  # Lemire's test, which makes every cell exactly as likely.
            to_draw -= mines[scaled >> at(32)] != drawn
            mines[scaled >> at(32)] = drawn

    _fill_first_click(game, mines, first_cell, np.uint8(0))
    game.placed = True


@inlined
def _fill_first_click(game: Any, mines: np.ndarray, first_cell: int, value: np.uint8) -> int:
    """Set the cells that the first-click rule keeps clear, and return their number."""
    if game.first_click == ANY:
        return 0
    if game.first_click == SAFE:
        mines[first_cell] = value
        return 1
    y, x = divmod(first_cell, game.width)
    filled = 0
    for row in range(max(y - 1, 0), min(y + 2, game.height)):
        for column in range(max(x - 1, 0), min(x + 2, game.width)):
            mines[row * game.width + column] = value
            filled += 1
    return filled


@kernel
def open_cell(game: Any, state: np.ndarray, mines: np.ndarray, queue: np.ndarray, cell: int) -> int:
    """Open a cell, and return how many safe cells opened. `queue` is room for cells + 1 int32."""
    if game.status != PLAYING or state[at(cell)] != UNOPENED:
        return 0
    if not game.placed:
        place_mines(game, mines, cell)
    if mines[at(cell)]:
        state[at(cell)] = OPENED_MINE
        game.status = LOST
        return 0
    opened = _spread(state, mines, queue, game.width, game.height, cell)
    game.safe_left -= opened
    if game.safe_left == 0:
        game.status = WON
    return opened


@inlined
def _spread(state: np.ndarray, mines: np.ndarray, queue: np.ndarray, width: int, height: int, cell: int) -> int:
    """Open a safe cell and, breadth-first, the neighbours of every zero.

    A step that would leave the board has length 0. It lands on a cell that is visited anyway,
    so edges need no branches, which the processor could not predict.
    """
    first_row = np.uint32(cell) // np.uint32(width)
    queue[0] = (first_row << _ROW_SHIFT) + cell - np.int64(first_row) * width
    head, tail = 0, 1
    while head < tail:
        entry = queue[at(head)]
        head += 1
        y, x = entry >> _ROW_SHIFT, entry & _COLUMN_BITS
        cell = y * width + x
        left, right, up, down = int(x > 0), int(x < width - 1), int(y > 0), int(y < height - 1)
        count = (
            _mines_in_row(mines, cell - up * width, left, right) * up
            + _mines_in_row(mines, cell, left, right)
            + _mines_in_row(mines, cell + down * width, left, right) * down
        )
        state[at(cell)] = OPENED_0 + count
        if count == 0:
            for dy in (-up, down):
                row_cell, row_entry = cell + dy * width, entry + (dy << _ROW_SHIFT)
                tail = _enqueue(state, queue, tail, row_cell - left, row_entry - left)
                tail = _enqueue(state, queue, tail, row_cell, row_entry)
                tail = _enqueue(state, queue, tail, row_cell + right, row_entry + right)
            tail = _enqueue(state, queue, tail, cell - left, entry - left)
            tail = _enqueue(state, queue, tail, cell + right, entry + right)
    return tail


@inlined
def _mines_in_row(mines: np.ndarray, cell: int, left: int, right: int) -> int:
    return (mines[at(cell - left)] & left) + np.int64(mines[at(cell)]) + (mines[at(cell + right)] & right)


@inlined
def _enqueue(state: np.ndarray, queue: np.ndarray, tail: int, cell: int, entry: int) -> int:
    """Queue a cell if it is unopened. Marking it at once keeps it from being queued twice."""
    code = state[at(cell)]
    state[at(cell)] = max(code, np.uint8(OPENED_0))
    queue[at(tail)] = entry
    return tail + (code == UNOPENED)
