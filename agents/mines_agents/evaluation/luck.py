"""Win rates with the luck of the guesses taken out.

A guess of exact risk p loses with chance p, so `(lost - p) * worth` has mean zero for any worth that is fixed before
the guess. Adding those terms to a game's result keeps the mean. It takes the most spread away if the worth is the
chance to win once the guess is survived, which is estimated from the agent's other games.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mines_agents.evaluation.intervals import Interval

Guess = tuple[int, float]  # The safe cells that were left before it, and its risk.

FEWEST_WINS_AND_LOSSES = 20
_PRIOR_GUESSES = 8  # How many guesses a broader estimate counts for in a narrower one.
_RISK_BANDS = (0.1, 0.25, 0.45)


class Adjusted(NamedTuple):
    """A win rate with the luck of the guesses taken out.

    Attributes:
        win_rate: An estimate of the same win rate as the plain one.
        interval: Its 95% interval.
    """

    win_rate: float
    interval: Interval


def scores_without_luck(
    won: np.ndarray, lost_by_last: np.ndarray, guesses: Sequence[Sequence[Guess]], safe_cells: int
) -> np.ndarray:
    """Each game's result, less its luck. `lost_by_last` says whether the last of its `guesses` hit a mine."""
    counts = np.array([len(own) for own in guesses])
    games = np.repeat(np.arange(len(won)), counts)
    left, risks = np.array([guess for own in guesses for guess in own]).reshape(-1, 2).T
    is_lost = np.zeros(len(games), bool)
    is_lost[np.cumsum(counts)[lost_by_last & (counts > 0)] - 1] = True

    stages = np.where(left < 4, left, 4 + 12 * np.sqrt(left / safe_cells)).astype(int)
    worth = np.zeros(len(games))
    for kinds in (np.zeros_like(stages), stages, stages * (len(_RISK_BANDS) + 1) + np.digitize(risks, _RISK_BANDS)):
        wins, survived = (_sum_of_other_games(values, kinds, games) for values in (won[games], ~is_lost))
        worth = (wins + _PRIOR_GUESSES * worth) / (survived + _PRIOR_GUESSES)
    worth[left == 1] = 1  # Surviving it wins.
    return won + np.bincount(games, (is_lost - risks) * worth, len(won))


def _sum_of_other_games(values: np.ndarray, kinds: np.ndarray, games: np.ndarray) -> np.ndarray:
    """For each guess, the sum over the guesses of its kind, but for those of its own game."""
    own = np.unique(games * (kinds.max(initial=0) + 1) + kinds, return_inverse=True)[1]
    return np.bincount(kinds, values)[kinds] - np.bincount(own, values)[own]
