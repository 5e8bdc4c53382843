"""Judging a move by the exact probabilities: was it a blunder, a poor guess, or the best on offer?"""

import math

import numpy as np

from mines_agents.evaluation.results import BAD_LUCK, BLUNDER, POOR_GUESS, UNKNOWN
from mines_agents.search.safest import SAME_CHANCE
from mines_env.config import FLAG, UNOPENED, Configuration
from mines_env.shared.compiling import compiled, int64
from mines_env.solver.clues import SAFE, read_position, spot_of
from mines_env.solver.counting import FULL_BUDGET
from mines_env.solver.probabilities import fill_chances


def judge_moves(states: np.ndarray, actions: np.ndarray, config: Configuration) -> np.ndarray:
    """For each move, its chance of a mine and the lowest on the board: (moves, 2), NaN past the budget.

    A protected first click has no risk. Neither has a move on an opened cell.
    """
    risks = np.zeros((len(states), 2))
    at_risk = np.flatnonzero(~is_protected(states, config.first_click))
    _judge(states, actions.astype(np.int64), at_risk, config.mines, risks)
    return risks


def is_protected(states: np.ndarray, first_click: str) -> np.ndarray:
    """Whether the next move on a state layer, or on each of several, is a first click that cannot lose."""
    return ((states == UNOPENED) | (states == FLAG)).all(axis=(-2, -1)) & (first_click != "any")


@compiled
def _judge(states: np.ndarray, actions: np.ndarray, chosen: np.ndarray, mines: int, risks: np.ndarray) -> None:
    chances = np.empty((states.shape[1], states.shape[2]))
    for index in chosen:
        state = states[index]
        y, x = divmod(actions[index], state.shape[1])
        position = read_position(state, mines)
        if state[y, x] != UNOPENED or position.clues[spot_of(actions[index], position.stride)] == SAFE:
            continue
        if not math.isfinite(fill_chances(state, mines, int64(FULL_BUDGET), chances)):
            risks[index, 0] = risks[index, 1] = math.nan
            continue
        risks[index, 0] = risks[index, 1] = chances[y, x]
        for cell in np.ndindex(state.shape):
            if state[cell] == UNOPENED:
                risks[index, 1] = min(risks[index, 1], chances[cell])


def loss_class(risk: float, lowest_risk: float) -> str:
    """The class of a move that hit a mine."""
    if math.isnan(risk):
        return UNKNOWN
    if lowest_risk == 0:
        return BLUNDER
    return POOR_GUESS if risk > lowest_risk + SAME_CHANCE else BAD_LUCK
