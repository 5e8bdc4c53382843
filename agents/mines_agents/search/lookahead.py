"""Choose a guess by what follows it.

For each cell that is nearly the safest, and each number that it could show, count the layouts again.
A guess scores its chance of surviving itself and the moves after it, with a bonus for freeing cells.
"""

import math
from typing import NamedTuple

import numpy as np

from mines_agents.search.coin_flips import flip_chances
from mines_agents.search.safest import NO_SPOT, SAME_CHANCE, first_spot_with, mark_certain, opening_chance
from mines_env.compiling import compiled, int64, kernel
from mines_env.solver.clues import HIDDEN, SAFE, Position, count_around, offsets, spots_with
from mines_env.solver.counting import Odds, count_layouts


class Outlook(NamedTuple):
    """How widely to look, and how to value a position where the looking stops."""

    margin: float = 0.1  # Candidates are within this share of the best safety.
    breadth: int = 16  # The most candidates.
    progress: float = 0.02  # The bonus for a position with a safe cell.
    more_progress: float = 0.04
    second_best: float = 0.2  # The weight of the second-safest cell, in a position without one.
    flip: float = 0.9  # How much of a cell's 50/50 risk counts as lost anyway.
    promise: float = 0.1
    enabler: float = 0.5
    living: int = 1
    lone: float = 0.0
    zero: float = 0.0
    unveil: float = 0.0
    budget: int = 2**13  # For each count.


@compiled
def rank_candidates(position: Position, odds: Odds, outlook: Outlook) -> tuple[np.ndarray, np.ndarray]:
    """The spots worth a look, most promising first, and each one's chance of being a 50/50's mine."""
    spots = spots_with(position.clues, int64(HIDDEN))
    members, enabling, free_guess = flip_chances(position, odds, outlook.budget)
    if free_guess != NO_SPOT:
        return np.full(1, free_guess), np.full(1, odds.chances[free_guess])
    flips, merits, best_safety = np.empty(len(spots)), np.empty(len(spots)), 0.0
    remote_seen = np.zeros(9, np.bool_)  # Remote cells with equally many neighbours are alike, so one will do.
    for index, spot in enumerate(spots):
        flips[index] = min(members[spot] + outlook.enabler * enabling[spot], odds.chances[spot], 1 - odds.chances[spot])
        safety = 1 - odds.chances[spot] + outlook.flip * flips[index]
        if count_around(position.clues, position.stride, spot, HIDDEN) > 0:
            best_safety = max(best_safety, safety)
        merits[index] = safety * (1 + outlook.promise * opening_chance(position, odds.chances, spot))
        if flips[index] == 0 and _is_remote(position, spot):
            room = count_around(position.clues, position.stride, spot, HIDDEN)
            merits[index] *= not remote_seen[room]
            remote_seen[room] = True
    count = 0
    while count < min(outlook.breadth, len(spots)):
        best = count + np.argmax(merits[count:])
        if merits[best] < best_safety * (1 - outlook.margin):
            break
        spots[count], spots[best] = spots[best], spots[count]
        flips[count], flips[best] = flips[best], flips[count]
        merits[best] = merits[count]
        count += 1
    return spots[:count], flips[:count]


@kernel
def _is_remote(position: Position, spot: int) -> bool:
    """Whether neither a spot nor any of its hidden neighbours touches a number."""
    for step in (0,) + offsets(position.stride):  # noqa: RUF005
        if position.clues[spot + step] == HIDDEN:
            for offset in offsets(position.stride):
                if position.clues[spot + step + offset] < HIDDEN:
                    return False
    return True


@compiled
def best_guess(
    position: Position, odds: Odds, spots: np.ndarray, flips: np.ndarray, depth: int, outlook: Outlook
) -> tuple[int, float]:
    """The best of the candidate spots over the next `depth` moves, and its score."""
    clues, stride, mines = position
    ceiling = (1 + outlook.progress + outlook.more_progress) * (1 + 3 * outlook.unveil)
    best, best_score, best_is_alive = NO_SPOT, 0.0, False
    for index, spot in enumerate(spots):
        safety = 1 - odds.chances[spot]
        credit = 1 + outlook.flip * flips[index] / safety
        score, outcomes, unseen = 0.0, 0, safety
        for number in range(count_around(clues, stride, spot, HIDDEN) + 1):
            if unseen < SAME_CHANCE or (best_is_alive and (score + unseen * ceiling) * credit <= best_score):
                break
            after = Position(clues.copy(), stride, mines)
            after.clues[spot] = number
            after_odds = count_layouts(after, outlook.budget)
            if not math.isfinite(after_odds.log_layouts):
                continue
            value, safe_cells = _judge(after, after_odds.chances, outlook)
            if depth > 2 and 0 <= safe_cells < depth - 1:
                after = mark_certain(after, after_odds.chances)
                if safe_cells:
                    next_spots, next_flips = np.full(1, first_spot_with(after, SAFE)), np.zeros(1)
                else:
                    next_spots, next_flips = rank_candidates(after, after_odds, outlook)
                value = best_guess(after, after_odds, next_spots, next_flips, depth - 1, outlook)[1]
            if outlook.unveil:
                value *= math.exp(outlook.unveil * (odds.log_layouts - after_odds.log_layouts))
            share = math.exp(after_odds.log_layouts - odds.log_layouts)
            score, outcomes, unseen = score + share * value, outcomes + 1, unseen - share
        # A dead cell, which can show only one number, is never better than a living one.
        is_alive = outcomes > 1
        if (is_alive, score * credit) > (best_is_alive, best_score + SAME_CHANCE):
            best, best_score, best_is_alive = spot, score * credit, is_alive
    return best, best_score


@kernel
def _judge(position: Position, chances: np.ndarray, outlook: Outlook) -> tuple[float, int]:
    """A position's value without looking further, and its safe cells (-1 if nothing is left to decide)."""
    clues, stride, _ = position
    safe_cells = undecided = 0
    lowest = second = 1.0
    for spot in range(len(clues)):
        if clues[spot] == SAFE:
            safe_cells += 1
        if clues[spot] != HIDDEN:
            continue
        chance = chances[spot]
        undecided += 0 < chance < 1
        if outlook.living and chance < second:
            company = 0
            for offset in offsets(stride):
                company += 0 < chances[spot + offset] < 1
            if company == 0:
                continue
        safe_cells += chance == 0
        if chance == 0:
            continue
        if chance < second:
            lowest, second = min(lowest, chance), max(lowest, chance)
    if lowest == 1:
        lowest = second = 0.5
    if undecided == 0:
        return 1 + outlook.progress + outlook.more_progress, -1
    if safe_cells:
        return 1 + outlook.progress + outlook.more_progress * (
            1 - 1 / safe_cells
        ) - outlook.lone * lowest / safe_cells**2, safe_cells
    return 1 - lowest - outlook.second_best * (second - lowest), 0
