"""50/50s: sets of cells with two fillings that nothing outside them can tell apart.

Half of the layouts that hold one are lost whatever is played, so opening one of its cells costs less
than its chance of a mine says. If a cell is a mine only in such layouts, opening it costs nothing,
and is best done at once, since its number may help elsewhere.
"""

import math

import numpy as np

from mines_agents.search.safest import NO_SPOT
from mines_env.compiling import compiled, inlined
from mines_env.solver.clues import BORDER, HIDDEN, MINE, SAFE, Position, count_around, mark_mine, offsets, spots_with
from mines_env.solver.counting import Odds, count_layouts

_WORTH_COUNTING = 0.004  # A 50/50 whose mines, taken as independent, are less likely than this is ignored.


@compiled
def forced_flip(position: Position) -> int:
    """A spot of a chain of either-or pairs whose two fillings look the same from everywhere else."""
    clues, stride, _ = position
    sides = np.zeros(len(clues), np.int8)  # +1 or -1: in which filling the spot is a mine.
    chain = np.empty(len(clues), np.int64)
    for start in spots_with(clues, np.int64(HIDDEN)):
        if sides[start] != 0:
            continue
        sides[start], chain[0], length, walked = 1, start, 1, 0
        while walked < length:
            spot = chain[walked]
            walked += 1
            for offset in offsets(stride):
                number = spot + offset
                if clues[number] == 1 and count_around(clues, stride, number, HIDDEN) == 2:
                    for step in offsets(stride):
                        if clues[number + step] == HIDDEN and sides[number + step] == 0:
                            sides[number + step], chain[length] = -sides[spot], number + step
                            length += 1
        if length > 1 and _is_sealed(position, chain[:length], sides):
            return start
    return NO_SPOT


@compiled
def _is_sealed(position: Position, chain: np.ndarray, sides: np.ndarray) -> bool:
    """Whether the mine count, and every cell that could ever show a number, see both fillings alike."""
    clues, stride, _ = position
    balance, total = np.zeros(len(clues), np.int8), 0
    for spot in chain:
        total += sides[spot]
        for offset in offsets(stride):
            balance[spot + offset] += sides[spot]
    for spot in chain:
        balance[spot] = 0
    for spot in range(len(clues)):
        if balance[spot] != 0 and clues[spot] != MINE and clues[spot] != BORDER:
            return False
    return total == 0


@compiled
def flip_chances(position: Position, odds: Odds, spots: np.ndarray, budget: int) -> np.ndarray:
    """For each spot, the chance that it is the mine of a 50/50: its likeliest pair or two-by-two block."""
    stride = position.stride
    chances = np.zeros(len(spots))
    mines, safe = np.empty(7, np.int64), np.empty(2, np.int64)
    for index, spot in enumerate(spots):
        for along, across in ((1, stride), (-1, stride), (stride, 1), (-stride, 1)):
            # A pair can be told apart from the three cells beyond each of its ends.
            if position.clues[spot + along] == HIDDEN:
                mines[0], safe[0] = spot, spot + along
                for side in range(3):
                    mines[1 + side] = spot - along + (side - 1) * across
                    mines[4 + side] = spot + 2 * along + (side - 1) * across
                if _rough_chance(position, odds, mines) >= _WORTH_COUNTING:
                    chances[index] = max(chances[index], _chance_of(position, odds, mines, safe[:1], budget))
        for along, across in ((1, stride), (-1, stride), (1, -stride), (-1, -stride)):
            # The two diagonals of a block can be told apart from the four cells off its corners.
            opposite = spot + along + across
            if position.clues[spot + along] == position.clues[spot + across] == position.clues[opposite] == HIDDEN:
                mines[0], mines[1], safe[0], safe[1] = spot, opposite, spot + along, spot + across
                mines[2], mines[3] = spot - along - across, opposite + along + across
                mines[4], mines[5] = spot + 2 * along - across, spot - along + 2 * across
                if _rough_chance(position, odds, mines[:6]) >= _WORTH_COUNTING:
                    chances[index] = max(chances[index], _chance_of(position, odds, mines[:6], safe, budget))
    return chances


@inlined
def _rough_chance(position: Position, odds: Odds, mines: np.ndarray) -> float:
    chance = 1.0
    for spot in mines:
        chance *= 1.0 if position.clues[spot] == BORDER else odds.chances[spot]
    return chance


@compiled
def _chance_of(position: Position, odds: Odds, mines: np.ndarray, safe: np.ndarray, budget: int) -> float:
    """The chance that each of `mines` on the board is a mine, and none of `safe` is."""
    clues, missing = position.clues.copy(), 0
    for spot in safe:
        clues[spot] = SAFE
    for spot in mines:
        if clues[spot] == HIDDEN:
            missing += 1
            if not mark_mine(clues, position.stride, spot):
                return 0.0
    log_layouts = count_layouts(Position(clues, position.stride, position.mines - missing), budget).log_layouts
    return math.exp(log_layouts - odds.log_layouts) if math.isfinite(log_layouts) else 0.0
