"""Settle a near tie between guesses by looking one guess further.

The fitted value is least sure of a position that needs another guess at once. Look-ahead from there knows better.
"""

import numpy as np

from mines_agents.search.fifty_fifty import excused_risks, forced_fifty_fifty
from mines_agents.search.lookahead import BUDGET, best_of, credit_for, outcome, rank_candidates, score_guesses
from mines_agents.search.safest import NO_SPOT, SAME_CHANCE, first_spot_with, mark_certain
from mines_agents.search.value import ValueNetwork, fitted_value
from mines_env.plumbing.compiling import compiled, int64, kernel
from mines_env.solver.clues import HIDDEN, SAFE, Position, count_around
from mines_env.solver.counting import Odds

_RIVALS = 3
# For the guess after.
_NEXT_MARGIN = 0.2
_NEXT_BREADTH = 4
_WORTH_A_LOOK = 0.04  # The least chance of an outcome.


@compiled
def look_again(
    position: Position, odds: Odds, excused: np.ndarray, rivals: np.ndarray, network: ValueNetwork
) -> np.ndarray:
    """Each rival's score, as in `score_guesses`, but with the guess after it looked at too."""
    scores = np.zeros(len(rivals))
    for index, spot in enumerate(rivals):
        for number in range(count_around(position.clues, position.stride, spot, HIDDEN) + 1):
            share, after, after_odds = outcome(position, odds, spot, number)
            if share > 0:
                after = mark_certain(after, after_odds.chances)
                value = _best_next_score(after, after_odds, network) if share > _WORTH_A_LOOK else 0.0
                scores[index] += share * (value if value > 0 else fitted_value(after, after_odds, network))
        scores[index] *= credit_for(odds, excused, spot)
    return scores


@compiled
def near_ties(candidates: np.ndarray, scores: np.ndarray, closeness: float) -> np.ndarray:
    """The best few candidates within the share `closeness` of the best score. Of equals, which are alike, the first."""
    rivals = np.empty(_RIVALS, np.int64)
    count = 0
    left = scores.copy()
    lowest = _highest(scores) * (1 - closeness)
    while count < _RIVALS and _highest(left) > max(lowest, SAME_CHANCE):
        rivals[count] = best_of(candidates, left)
        count += 1
        taken = _highest(left)
        for index in range(len(left)):
            left[index] *= left[index] < taken - SAME_CHANCE
    return rivals[:count]


@compiled
def _best_next_score(position: Position, odds: Odds, network: ValueNetwork) -> float:
    """0 unless the next move is one for look-ahead."""
    if first_spot_with(position, int64(SAFE)) != NO_SPOT or forced_fifty_fifty(position) != NO_SPOT:
        return 0.0
    excused, flip = excused_risks(position, odds, int64(BUDGET))
    if flip != NO_SPOT:
        return 0.0
    candidates = rank_candidates(position, odds, excused, _NEXT_MARGIN, int64(_NEXT_BREADTH), len(network.first) > 0)
    return _highest(score_guesses(position, odds, excused, candidates, network, 0.0))


@kernel
def _highest(scores: np.ndarray) -> float:
    highest = 0.0
    for score in scores:
        highest = max(highest, score)
    return highest
