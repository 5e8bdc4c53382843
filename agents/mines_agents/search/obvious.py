"""Skipping ahead in a game, to the next position that takes thought."""

import numpy as np

from mines_env._support.compiling import compiled, int64
from mines_env.config import PLAYING
from mines_env.engine.boards import Boards
from mines_env.engine.rules import open_cell
from mines_env.solver.clues import SAFE, cell_of, read_position, spots_with


def open_obvious(boards: Boards, chosen: np.ndarray) -> None:
    """On the chosen boards, open the cells that single numbers prove safe, until none are left."""
    _open_obvious(boards.games, boards.states, boards.hidden, boards.scratch, chosen)


@compiled
def _open_obvious(
    games: np.ndarray, states: np.ndarray, hidden: np.ndarray, scratch: np.ndarray, chosen: np.ndarray
) -> None:
    for slot in range(len(games)):
        game = games[slot]
        while chosen[slot] and game.status == PLAYING:
            position = read_position(states[slot].reshape(game.height, game.width), int64(game.mine_count))
            spots = spots_with(position.clues, int64(SAFE))
            if len(spots) == 0:
                break
            for spot in spots:
                open_cell(game, states[slot], hidden[slot], scratch, cell_of(spot, position.stride))
