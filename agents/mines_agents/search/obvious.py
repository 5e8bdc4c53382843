"""Skipping ahead in a game, to the next position that takes thought."""

from collections.abc import Iterator

import numpy as np

from mines_agents.search.safest import MOVE_BUDGET
from mines_env.config import PLAYING, UNOPENED
from mines_env.engine.boards import Boards
from mines_env.engine.rules import open_cell
from mines_env.plumbing.compiling import compiled, int64
from mines_env.solver.clues import SAFE, cell_of, read_position, spots_with
from mines_env.solver.deduction import certain_cells


def open_obvious(boards: Boards, chosen: np.ndarray) -> None:
    """On the chosen boards, open the cells that single numbers prove safe, until none are left."""
    _open_obvious(boards.games, boards.states, boards.hidden, boards.scratch, chosen)


def open_certain(boards: Boards, slot: int) -> Iterator[np.ndarray]:
    """Open certainly safe cells until none are left, all that one look finds at a time, and yield those moves."""
    moves = np.empty(boards.config.cells, np.int32)
    while True:
        count = _open_certain(boards.games, boards.states, boards.hidden, boards.scratch, slot, moves)
        if not count:
            return
        yield moves[:count].copy()


@compiled
def _open_certain(
    games: np.ndarray, states: np.ndarray, hidden: np.ndarray, scratch: np.ndarray, slot: int, moves: np.ndarray
) -> int:
    game = games[slot]
    state = states[slot]
    count = 0
    if game.status == PLAYING:
        board = state.reshape(game.height, game.width)
        for cell in certain_cells(board, int64(game.mine_count), int64(MOVE_BUDGET))[0]:
            if state[cell] == UNOPENED:  # An earlier one's cascade may have reached it.
                open_cell(game, state, hidden[slot], scratch, cell)
                moves[count] = cell
                count += 1
    game.moves += count
    return count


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
