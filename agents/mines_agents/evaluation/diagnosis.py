"""Judging a move by the exact probabilities: was it a blunder, a poor guess, or the best on offer?"""

import math

import numpy as np

from mines_agents.evaluation.results import BAD_LUCK, BLUNDER, POOR_GUESS, UNKNOWN
from mines_env.config import UNOPENED, Configuration
from mines_env.shared.compiling import compiled
from mines_env.solver.chances import SAME_CHANCE, chances_of
from mines_env.solver.clues import SAFE, read_position, spot_of
from mines_env.solver.positions import is_protected


def judge_moves(states: np.ndarray, actions: np.ndarray, config: Configuration) -> np.ndarray:
    """For each move, its chance of a mine and the lowest on the board: (moves, 2), NaN past the budget.

    A protected first click has no risk. Neither has a move on an opened cell.
    """
    risks, is_doubtful = np.zeros((len(states), 2)), ~is_protected(states, config.first_click)
    _clear_the_obvious(states, actions.astype(np.int64), config.mines, is_doubtful)
    if len(moves := np.flatnonzero(is_doubtful)):
        chances = chances_of(states[moves], config.mines)[0].reshape(len(moves), -1)
        risks[moves, 0] = chances[np.arange(len(moves)), actions[moves]]
        risks[moves, 1] = chances.min(axis=1, where=states[moves].reshape(chances.shape) == UNOPENED, initial=1)
    return risks


def excess_risks(risks: np.ndarray) -> np.ndarray:
    """For what `judge_moves` gave: each move's risk above the lowest, or 0 where that is not known."""
    excess = risks[:, 0] - risks[:, 1]
    return np.where(excess >= SAME_CHANCE, excess, 0)


@compiled
def _clear_the_obvious(states: np.ndarray, actions: np.ndarray, mines: int, is_doubtful: np.ndarray) -> None:
    """Most moves are on a cell that one number proves safe, and need no counting."""
    for index in range(len(states)):
        y, x = divmod(actions[index], states.shape[2])
        position = read_position(states[index], mines)
        if states[index, y, x] != UNOPENED or position.clues[spot_of(actions[index], position.stride)] == SAFE:
            is_doubtful[index] = False


def loss_class(risk: float, lowest_risk: float) -> str:
    """The class of a move that hit a mine."""
    if math.isnan(risk):
        return UNKNOWN
    if lowest_risk == 0:
        return BLUNDER
    return POOR_GUESS if risk > lowest_risk + SAME_CHANCE else BAD_LUCK
