"""The rules, compiled. The game, the environments and the solver all call them. Only `jax/rules.py` has a copy.

A board is a `GAME` record and two flat uint8 layers, indexed by `cell = y * width + x`. `state` holds
what the player sees. `hidden`, the mine layer, holds what each cell will show once it is opened.
Nothing here checks bounds; callers do.
"""

from typing import Any

import numpy as np

from mines_env.config import FIRST_CLICKS, LOST, OPENED_0, OPENED_MINE, PLAYING, UNOPENED, WON
from mines_env.engine.cascade import cascade
from mines_env.engine.randomness import STREAM_STEP, layout_key, scramble, stream_start
from mines_env.engine.scratch import HAS_LEFT, HAS_RIGHT, MINES
from mines_env.engine.simd import LANES, all_lanes, bits_where, choose, load, store_window
from mines_env.plumbing.compiling import at, inlined, int64, kernel

_FIELDS = np.dtype(
    [
        ("seed", np.uint64),
        ("number", np.int64),  # Games since seeding, from 0.
        ("first_layout", np.uint64),
        ("num_layouts", np.uint32),  # 0 for no limit.
        ("mine_count", np.int32),
        ("safe_left", np.int32),
        ("width", np.int16),
        ("height", np.int16),
        ("moves", np.int64),
        ("first_click", np.uint8),  # An index into FIRST_CLICKS.
        ("status", np.uint8),
        ("placed", np.bool_),
        ("truncated", np.bool_),
        ("given", np.bool_),  # Whether the layout is the user's.
    ],
    align=True,
)
GAME = np.dtype((np.record, _FIELDS))  # So that fields are attributes without the compiler too.
ANY = FIRST_CLICKS.index("any")
SAFE = FIRST_CLICKS.index("safe")


@inlined
def start_game(game: Any, state: np.ndarray, hidden: np.ndarray, scratch: np.ndarray, mine_count: int) -> None:
    """Go on to the seed's next game."""
    clear_board(game, state, mine_count)
    if game.first_click == ANY:
        _place_mines(game, hidden, scratch, int64(0))


@inlined
def clear_board(game: Any, state: np.ndarray, mine_count: int) -> None:
    """All of `start_game`, where the mines wait for the first click."""
    for cell in range(len(state)):
        state[cell] = UNOPENED
    game.number += 1
    game.mine_count = mine_count
    game.safe_left = len(state) - mine_count
    game.moves = 0
    game.status = PLAYING
    game.truncated = False
    game.placed = False
    game.given = False


@kernel
def _place_mines(game: Any, hidden: np.ndarray, scratch: np.ndarray, first_cell: int) -> None:
    """Lay the mines uniformly, away from the cells that the first-click rule keeps clear.

    Cells are drawn from the game's stream, skipping those taken or kept clear. The stream does not
    depend on the click, so two safe first clicks give layouts that differ by at most one mine.
    On a board that is more than half mines the safe cells are drawn instead, so few draws are wasted.
    """
    cells = len(hidden)
    mines = scratch[MINES, game.width + 1 :]
    dense = 2 * game.mine_count > cells
    drawn = np.uint8(not dense)
    for cell in range(cells):
        mines[cell] = dense
    kept_clear = _fill_first_click(game, mines, first_cell, drawn)
    to_draw = cells - kept_clear - game.mine_count if dense else game.mine_count

    seed, number = layout_key(game.seed, game.number, game.first_layout, game.num_layouts)
    stream = stream_start(seed, number)
    uneven = np.uint32(np.uint32(2**32 - cells) % np.uint32(cells))
    while to_draw > 0:
        stream += STREAM_STEP
        scaled = (scramble(stream) >> np.uint64(32)) * np.uint64(cells)
        if scaled & np.uint64(2**32 - 1) >= uneven:  # Lemire's test, which makes every cell exactly as likely.
            to_draw -= mines[scaled >> np.uint64(32)] != drawn
            mines[scaled >> np.uint64(32)] = drawn

    _fill_first_click(game, mines, first_cell, np.uint8(0))
    _count_mines(game, hidden, scratch)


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


@inlined
def adopt_layout(game: Any, hidden: np.ndarray, scratch: np.ndarray) -> None:
    """Lay given mines, which `hidden` holds as 1 and 0."""
    for cell in range(len(hidden)):
        scratch[MINES, int64(game.width) + 1 + cell] = hidden[cell]
    _count_mines(game, hidden, scratch)


@inlined
def _count_mines(game: Any, hidden: np.ndarray, scratch: np.ndarray) -> None:
    """Fill the hidden layer from the mines in the scratch array. The sides are masked, so that nothing wraps round."""
    mines = scratch[MINES]
    width = int64(game.width)
    last = len(hidden) - LANES if len(hidden) > LANES else 0
    for start in range(0, len(hidden), LANES):
        first = start if start < last else last
        left = _sum_of_column(mines, first, width) & load(scratch[HAS_LEFT], first)
        right = _sum_of_column(mines, first + 2, width) & load(scratch[HAS_RIGHT], first)
        numbers = all_lanes(OPENED_0) + left + _sum_of_column(mines, first + 1, width) + right
        is_safe = bits_where(load(mines, first + width + 1), 0)
        store_window(hidden, first, choose(is_safe, numbers, all_lanes(OPENED_MINE)))
    game.placed = True


@inlined
def _sum_of_column(mines: np.ndarray, top: int, width: int) -> Any:
    return load(mines, top) + load(mines, top + width) + load(mines, top + 2 * width)


@inlined
def open_cell(game: Any, state: np.ndarray, hidden: np.ndarray, scratch: np.ndarray, cell: int) -> int:
    """Open a cell, and return how many safe cells opened."""
    if game.status != PLAYING or state[at(cell)] != UNOPENED:
        return 0
    if not game.placed:
        _place_mines(game, hidden, scratch, cell)
    if hidden[at(cell)] == OPENED_0:
        opened = cascade(state, hidden, scratch, cell)
    else:
        shown = hidden[at(cell)]
        state[at(cell)] = shown
        if shown == OPENED_MINE:
            game.status = LOST
            return 0
        opened = 1
    game.safe_left -= opened
    if game.safe_left == 0:
        game.status = WON
    return opened
