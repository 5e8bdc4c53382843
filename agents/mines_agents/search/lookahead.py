"""Choose a guess by what follows it, among those that are worth the cost.

For each candidate, and each number that it could show, count the layouts again. A guess scores the value of each
position that it may lead to, times its chance. That value is the fitted one of `value`, or without a network the chance
to survive the next move, with a bonus for progress cells.
"""

import math

import numpy as np

from mines_agents.search.safest import NO_SPOT, SAME_CHANCE, opening_chance
from mines_agents.search.value import ValueNetwork, fitted_value
from mines_env.plumbing.compiling import compiled, inlined, int64, kernel
from mines_env.solver.clues import HIDDEN, Position, count_around, offsets, spots_with
from mines_env.solver.counting import Odds, count_layouts

_PROMISE = 0.1  # How much a likely opening lifts a candidate's rank.
# The fitted value has other tastes. Ranked by these, its choice is nearly always among the first 12.
_BY_A_NUMBER = 0.1
_A_NEIGHBOUR_FEWER = 0.03


BUDGET = 2**13  # For each count.

# Tuned on paired Expert games. Win rates are flat around all of these.
_FREED_ONE = 1.02  # A position with one safe cell.
_FREED_MANY = 1.06  # One with very many.
_SECOND_SAFEST = 0.2  # Its weight in a position with none.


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


@compiled
def score_guesses(
    position: Position, odds: Odds, excused: np.ndarray, candidates: np.ndarray, network: ValueNetwork, closeness: float
) -> np.ndarray:
    """Each candidate's score. It is left incomplete once it cannot come within the share `closeness` of the best.

    A dead cell, which can show only one number, scores 0 if any other is alive.
    """
    scores = np.zeros(len(candidates))
    is_alive = np.zeros(len(candidates), np.bool_)
    best = 0.0
    is_fitted = len(network.first) > 0
    ceiling = 0.0 if is_fitted else _FREED_MANY  # A fitted value has no useful bound, so the highest yet stands in.
    for index, spot in enumerate(candidates):
        unseen = 1 - odds.chances[spot]
        credit = credit_for(odds, excused, spot)
        score = 0.0
        outcomes = 0
        for number in range(count_around(position.clues, position.stride, spot, HIDDEN) + 1):
            is_beaten = best > 0 and (score + unseen * ceiling) * credit <= best * (1 - closeness)
            if is_beaten or unseen < SAME_CHANCE:
                break
            share, after, after_odds = outcome(position, odds, spot, number)
            if share > 0:
                value = fitted_value(after, after_odds, network) if is_fitted else _value(after, after_odds.chances)
                score = score + share * value
                ceiling = max(ceiling, value)
                outcomes = outcomes + 1
                unseen = unseen - share
        scores[index] = score * credit
        is_alive[index] = outcomes > 1
        best = max(best, scores[index] if is_alive[index] else 0.0)
    for index in range(len(scores)):
        scores[index] *= is_alive[index] or best == 0
    return scores


@kernel
def best_of(candidates: np.ndarray, scores: np.ndarray) -> int:
    """The first candidate with the best score, or `NO_SPOT` if every count was past the budget."""
    best = NO_SPOT
    best_score = 0.0
    for index, spot in enumerate(candidates):
        if scores[index] > best_score + SAME_CHANCE:
            best = spot
            best_score = scores[index]
    return best


@compiled
def outcome(position: Position, odds: Odds, spot: int, number: int) -> tuple[float, Position, Odds]:
    """The chance that a spot has `number` mines among its hidden neighbours, and the position that then follows.

    The chance is also 0 where the count is past the budget.
    """
    after = Position(clues=position.clues.copy(), stride=position.stride, mines=position.mines)
    after.clues[spot] = number
    after_odds = count_layouts(after, int64(BUDGET))
    is_counted = math.isfinite(after_odds.log_layouts)
    return math.exp(after_odds.log_layouts - odds.log_layouts) if is_counted else 0.0, after, after_odds


@inlined
def credit_for(odds: Odds, excused: np.ndarray, spot: int) -> float:
    """The factor that makes up for the part of a guess's risk that a 50/50 would cost anyway."""
    return 1 + excused[spot] / (1 - odds.chances[spot])


@kernel
def _value(position: Position, chances: np.ndarray) -> float:
    """How good a position is for its next move. A cell that could tell nothing does not count."""
    safe_cells = 0
    undecided = 0
    lowest = 1.0
    second = 1.0
    for spot in range(len(position.clues)):
        if position.clues[spot] != HIDDEN:
            continue
        chance = chances[spot]
        undecided += 0 < chance < 1
        if chance < second and _has_undecided_neighbour(position, chances, spot):
            if chance == 0:
                safe_cells += 1
            else:
                second = max(lowest, chance)
                lowest = min(lowest, chance)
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
