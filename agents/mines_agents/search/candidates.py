"""Which guesses are worth the cost of look-ahead."""

import numpy as np

from mines_agents.search.safest import opening_chance
from mines_env.plumbing.compiling import compiled, int64, kernel
from mines_env.solver.clues import HIDDEN, Position, count_around, offsets, spots_with
from mines_env.solver.counting import Odds

_PROMISE = 0.1  # How much a likely opening lifts a candidate's rank.
# The fitted value has other tastes. Ranked by these, its choice is nearly always among the first 12.
_BY_A_NUMBER = 0.1
_A_NEIGHBOUR_FEWER = 0.03


@compiled
def rank_candidates(
    position: Position, odds: Odds, excused: np.ndarray, margin: float, breadth: int, is_fitted: bool
) -> np.ndarray:
    """At most `breadth` spots within `margin` of the best safety, the most promising first.

    `excused` is the part of each spot's risk that a 50/50 would cost anyway.
    """
    clues, stride, _ = position
    spots = spots_with(clues, int64(HIDDEN))
    merits = np.empty(len(spots))
    best_safety = 0.0
    remote_seen = np.zeros(9, np.bool_)
    for index, spot in enumerate(spots):
        safety = 1 - odds.chances[spot] + excused[spot]
        room = count_around(clues, stride, spot, HIDDEN)
        best_safety = max(best_safety, safety if room else 0.0)
        if is_fitted:
            lift = _A_NEIGHBOUR_FEWER * (8 - room)
            if _numbers_around(clues, stride, spot) > 0:
                lift += _BY_A_NUMBER
            merits[index] = safety * (1 + lift) if room > 0 else safety
        else:
            merits[index] = safety * (1 + _PROMISE * opening_chance(position, odds.chances, spot))
        if excused[spot] == 0 and _is_remote(position, spot):
            # Remote cells with equally many neighbours are alike, and would crowd out all others.
            merits[index] = -1.0 if remote_seen[room] else merits[index]
            remote_seen[room] = True
    count = 0
    while count < min(breadth, len(spots)):
        best = count
        for index in range(count + 1, len(spots)):
            best = index if merits[index] > merits[best] else best
        if merits[best] < best_safety * (1 - margin):
            break
        spots[count], spots[best] = spots[best], spots[count]
        merits[best] = merits[count]
        count += 1
    return spots[:count]


@kernel
def _is_remote(position: Position, spot: int) -> bool:
    """Whether neither a spot nor any of its hidden neighbours touches a number."""
    clues, stride, _ = position
    numbers = _numbers_around(clues, stride, spot)
    for step in offsets(stride):
        if clues[spot + step] == HIDDEN:
            numbers += _numbers_around(clues, stride, spot + step)
    return numbers == 0


@kernel
def _numbers_around(clues: np.ndarray, stride: int, spot: int) -> int:
    count = 0
    for offset in offsets(stride):
        count += clues[spot + offset] < HIDDEN
    return count
