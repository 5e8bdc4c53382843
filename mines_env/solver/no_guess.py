"""Layouts that certain cells alone can clear.

Layouts are drawn as for an opening until one can be cleared, so all such layouts are equally likely.
"""

import numpy as np

from mines_env._support.compiling import compiled, int64
from mines_env.config import OPENED_MINE, PLAYING, Configuration, SolverLimitError
from mines_env.engine.randomness import stream_start
from mines_env.engine.rules import open_cell, start_game
from mines_env.engine.scratch import new_scratch
from mines_env.solver.clues import HIDDEN, SAFE, cell_of, read_position, spots_with
from mines_env.solver.counting import count_layouts

# For one layout: each look at the board costs its cells, plus a fixed part.
BUDGET = 10**9
_COST_OF_A_LOOK = 500
_COUNTING_BUDGET = 2**13


def no_guess_layouts(config: Configuration, games: np.ndarray, first_cells: np.ndarray) -> np.ndarray:
    """A layout for each game record and its first click, as bool (games, cells)."""
    hidden, scratch = np.empty((len(games), config.cells), np.uint8), new_scratch(config.width, config.height)
    for index, cell in enumerate(first_cells):
        if not _find_layout(games[index : index + 1].copy(), hidden[index], scratch, cell):
            raise SolverLimitError(
                f"no layout that needs no guess turned up for {config}, a mine density of "
                f"{config.mines / config.cells:.1%}: use fewer mines, or first_click='opening'"
            )
    return hidden == OPENED_MINE


@compiled
def _find_layout(games: np.ndarray, hidden: np.ndarray, scratch: np.ndarray, first_cell: int) -> bool:
    trial = games[0]
    trial.seed = stream_start(trial.seed, trial.number)  # Its trials are the games of a seed of their own.
    state = np.empty(len(hidden), np.uint8)
    spent = 0
    while spent < BUDGET:
        start_game(trial, state, hidden, scratch, int64(trial.mine_count))
        open_cell(trial, state, hidden, scratch, first_cell)
        while trial.status == PLAYING and spent < BUDGET:
            cells, looks = _certain_cells(state.reshape(trial.height, trial.width), int64(trial.mine_count))
            spent += looks * (len(state) + _COST_OF_A_LOOK)
            if len(cells) == 0:
                break
            for cell in cells:
                open_cell(trial, state, hidden, scratch, cell)
        if trial.status != PLAYING:
            return True
    return False


@compiled
def _certain_cells(state: np.ndarray, mines: int) -> tuple[np.ndarray, int]:
    """Some certainly safe cells, if there are any, and the cost of finding them in looks."""
    position = read_position(state, mines)
    looks = 1
    spots = spots_with(position.clues, int64(SAFE))
    if len(spots) == 0:
        looks = 8
        odds = count_layouts(position, int64(_COUNTING_BUDGET))
        if np.isfinite(odds.log_layouts):
            hidden = spots_with(position.clues, int64(HIDDEN))
            spots = hidden[odds.chances[hidden] == 0]
    for index in range(len(spots)):
        spots[index] = cell_of(spots[index], position.stride)
    return spots, looks
