"""Choose a guess by what follows it.

For each cell that is nearly the safest, and each number that it could show, count the layouts again.
A guess scores its chance of surviving itself and the move after it, with a bonus for freeing cells.
"""

import math

import numpy as np

from mines_agents.search.safest import NO_SPOT, SAME_CHANCE, opening_chance
from mines_env._support.compiling import compiled, inlined, int64, kernel
from mines_env.solver.clues import HIDDEN, Position, count_around, offsets, spots_with
from mines_env.solver.counting import Odds, count_layouts

BUDGET = 2**13  # For each count.

# Tuned on paired Expert games. Win rates are flat around all of these.
_FREED_ONE, _FREED_MANY = 1.02, 1.06  # A position with one safe cell, and with very many.
_SECOND_SAFEST = 0.2  # Its weight in a position with none.
_PROMISE = 0.1  # How much a likely opening lifts a candidate's rank.


@compiled
def rank_candidates(position: Position, odds: Odds, excused: np.ndarray, margin: float, breadth: int) -> np.ndarray:
    """At most `breadth` spots within `margin` of the best safety, the most promising first.

    `excused` is the part of each spot's risk that a 50/50 would cost anyway.
    """
    clues, stride, _ = position
    spots = spots_with(clues, int64(HIDDEN))
    merits, best_safety = np.empty(len(spots)), 0.0
    remote_seen = np.zeros(9, np.bool_)
    for index, spot in enumerate(spots):
        safety, room = 1 - odds.chances[spot] + excused[spot], count_around(clues, stride, spot, HIDDEN)
        best_safety = max(best_safety, safety if room else 0.0)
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
        spots[count], spots[best], merits[best] = spots[best], spots[count], merits[count]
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


@compiled
def best_guess(position: Position, odds: Odds, excused: np.ndarray, candidates: np.ndarray) -> int:
    """The candidate with the best score, or `NO_SPOT` if every count was past the budget."""
    clues, stride, mines = position
    best, best_score, best_is_alive = NO_SPOT, 0.0, False
    for spot in candidates:
        unseen = 1 - odds.chances[spot]
        credit, score, outcomes = 1 + excused[spot] / unseen, 0.0, 0
        for number in range(count_around(clues, stride, spot, HIDDEN) + 1):
            if unseen < SAME_CHANCE or (best_is_alive and (score + unseen * _FREED_MANY) * credit <= best_score):
                break
            after = Position(clues.copy(), stride, mines)
            after.clues[spot] = number
            after_odds = count_layouts(after, int64(BUDGET))
            if math.isfinite(after_odds.log_layouts):
                share = math.exp(after_odds.log_layouts - odds.log_layouts)
                score += share * _value(after, after_odds.chances)
                outcomes, unseen = outcomes + 1, unseen - share
        # A dead cell, which can show only one number, is never better than a living one.
        is_alive = outcomes > 1
        if (is_alive, score * credit) > (best_is_alive, best_score + SAME_CHANCE):
            best, best_score, best_is_alive = spot, score * credit, is_alive
    return best


@kernel
def _value(position: Position, chances: np.ndarray) -> float:
    """How good a position is for its next move. A cell that could tell nothing does not count."""
    safe_cells = undecided = 0
    lowest = second = 1.0
    for spot in range(len(position.clues)):
        if position.clues[spot] != HIDDEN:
            continue
        chance = chances[spot]
        undecided += 0 < chance < 1
        if chance < second and _has_undecided_neighbour(position, chances, spot):
            if chance == 0:
                safe_cells += 1
            else:
                lowest, second = min(lowest, chance), max(lowest, chance)
    if undecided == 0:
        return _FREED_MANY
    if safe_cells:
        return _FREED_MANY - (_FREED_MANY - _FREED_ONE) / safe_cells
    return 0.5 if lowest == 1 else 1 - lowest - _SECOND_SAFEST * (second - lowest)


@inlined
def _has_undecided_neighbour(position: Position, chances: np.ndarray, spot: int) -> bool:
    undecided = 0
    for offset in offsets(position.stride):
        undecided += 0 < chances[spot + offset] < 1
    return undecided > 0
