"""Classing a move by the exact probabilities: was it a blunder, a poor guess, or the best on offer?"""

import math

import numpy as np

from mines_agents.evaluation.luck import Guess
from mines_agents.evaluation.results import BAD_LUCK, BLUNDER, POOR_GUESS, STALLED, UNKNOWN, GameRecord
from mines_env.config import UNOPENED, Configuration
from mines_env.plumbing.compiling import compiled
from mines_env.solver.chances import SAME_CHANCE, chances_of
from mines_env.solver.clues import SAFE, read_position, spot_of
from mines_env.solver.positions import is_protected


class Diagnosis:
    """What the exact risks say of the moves in some games."""

    def __init__(self, config: Configuration, games: int) -> None:
        self._config = config
        self._last_moves = np.zeros((games, 2))  # As `move_risks` gives them.
        self._excess = np.zeros(games)
        self._guesses = np.zeros(games, int)
        self._risks: list[list[Guess]] = [[] for _ in range(games)]

    def add(self, games: np.ndarray, states: np.ndarray, cells: np.ndarray, safe_left: np.ndarray) -> None:
        """Take in one move in each of these games, before it is made."""
        risk_pairs = move_risks(states, cells, self._config)
        risks, lowest_risks = risk_pairs.T
        excess = risks - lowest_risks
        self._last_moves[games] = risk_pairs
        self._excess[games] += np.where(excess >= SAME_CHANCE, excess, 0)  # NaN counts as 0.
        self._guesses[games] += risks != 0
        for row in np.flatnonzero(risks > 0):
            self._risks[games[row]].append((int(safe_left[row]), _as_kept(risks[row])))

    def added_to(self, record: GameRecord, game: int, hit_a_mine: bool) -> GameRecord:
        verdict = STALLED if record.truncated else ""
        if hit_a_mine:
            verdict = loss_class(*self._last_moves[game])
        return record._replace(
            guesses=int(self._guesses[game]),
            loss_class=verdict,
            risks=tuple(self._risks[game]),
            excess_risk=_as_kept(self._excess[game]),
        )


def _as_kept(risk: float) -> float:
    """Rounded as records keep it, so that they give the same metrics."""
    return float(f"{risk:.7g}")


def move_risks(states: np.ndarray, actions: np.ndarray, config: Configuration) -> np.ndarray:
    """For each move, its chance of a mine and the lowest on the board: (moves, 2), NaN past the budget.

    A protected first click has no risk. Neither has a move on an opened cell.
    """
    risks = np.zeros((len(states), 2))
    is_doubtful = ~is_protected(states, config.first_click)
    _clear_the_obvious(states, actions.astype(np.int64), config.mines, is_doubtful)
    moves = np.flatnonzero(is_doubtful)
    if len(moves):
        chances = chances_of(states[moves], config.mines)[0].reshape(len(moves), -1)
        risks[moves, 0] = chances[np.arange(len(moves)), actions[moves]]
        risks[moves, 1] = chances.min(axis=1, where=states[moves].reshape(chances.shape) == UNOPENED, initial=1)
    return risks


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
