"""Layouts that certain cells alone can clear.

Layouts are drawn as for an opening until one can be cleared, so all such layouts are equally likely.
"""

import numpy as np

from mines_env.config import LOST, OPENED_MINE, UNOPENED, WON, SolverLimitError
from mines_env.engine.boards import NO_MOVE, Boards
from mines_env.engine.randomness import derive_seeds
from mines_env.engine.rules import open_cell, start_game
from mines_env.plumbing.compiling import compiled, int64
from mines_env.solver.deduction import certain_cells

# For one layout: each look at the board costs its cells, plus a fixed part.
BUDGET = 10**9
_WORK_A_CALL = 10**7  # Python sees Ctrl-C only between calls.
_COST_OF_A_LOOK = 500
_LOOKS_A_COUNT = 8
_COUNTING_BUDGET = 2**13


class NoGuessBoards(Boards):
    """Boards whose mines are laid just before the first click, with the solver's help."""

    needs_preparing = True

    def prepare(self, cells: np.ndarray) -> None:
        """Lay a layout wherever `cells` holds a first click. On failure nothing changes."""
        games = self.games
        waiting = np.flatnonzero(~games["placed"] & ~games["truncated"] & (cells != NO_MOVE))
        waiting = waiting[self.states[waiting, cells[waiting]] == UNOPENED]
        if len(waiting):
            self._lay(waiting, np.array([self._find_layout(slot, int(cells[slot])) for slot in waiting]))

    def _find_layout(self, slot: int, first_cell: int) -> np.ndarray:
        config = self.config
        trials = self.games[slot : slot + 1].copy()
        # Its trials are the games of a seed of their own.
        seeds, numbers = self.layout_keys([slot])
        trials["seed"] = derive_seeds(seeds, numbers[0])
        trials["number"] = 0
        trials["num_layouts"] = 0
        trials["status"] = LOST
        state, hidden = np.empty((2, config.cells), np.uint8)
        spent = 0
        while trials["status"][0] != WON:
            if spent >= BUDGET:
                raise SolverLimitError(
                    f"no layout that needs no guess turned up for {config}, a mine density of "
                    f"{config.mines / config.cells:.1%}: use fewer mines, or first_click='opening'"
                )
            spent += _try_layouts(trials, state, hidden, self.scratch, first_cell)
        return hidden == OPENED_MINE


@compiled
def _try_layouts(trials: np.ndarray, state: np.ndarray, hidden: np.ndarray, scratch: np.ndarray, first: int) -> int:
    """Go on until a trial is won, or for a while, and return the work done. One that needs a guess is lost."""
    trial = trials[0]
    spent = 0
    while trial.status != WON and spent < _WORK_A_CALL:
        if trial.status == LOST:
            start_game(trial, state, hidden, scratch, int64(trial.mine_count))
            open_cell(trial, state, hidden, scratch, first)
            continue
        board = state.reshape(trial.height, trial.width)
        cells, has_counted = certain_cells(board, int64(trial.mine_count), int64(_COUNTING_BUDGET))
        spent += (_LOOKS_A_COUNT if has_counted else 1) * (len(state) + _COST_OF_A_LOOK)
        if len(cells) == 0:
            trial.status = LOST
        for cell in cells:
            open_cell(trial, state, hidden, scratch, cell)
    return spent
