"""50/50s: sets of cells with two fillings that nothing outside them can tell apart.

Half of the layouts that hold one are lost whatever is played, so opening one of its cells costs less
than its chance of a mine says. If a cell is a mine only in such layouts, opening it costs nothing,
and is best done at once, since its number may help elsewhere.
"""

import math

import numpy as np

from mines_agents.search.safest import NO_SPOT, SAME_CHANCE
from mines_env.plumbing.compiling import compiled, inlined, int64
from mines_env.solver.clues import BORDER, HIDDEN, MINE, SAFE, Position, mark_mine, offsets, spots_with, sum_around
from mines_env.solver.counting import Odds, count_layouts

_EXCUSED_SHARE = 0.9  # For a 50/50's own cells.
_SEAL_SHARE = 0.5  # Again, for the mines that would seal it in.
_WORTH_COUNTING = 0.004  # A 50/50 whose mines, taken as independent, are less likely than this is ignored.


@compiled
def forced_fifty_fifty(position: Position) -> int:
    """A spot of a chain of either-or pairs whose two fillings look the same from everywhere else."""
    clues, stride, _ = position
    sides = np.zeros(len(clues), np.int8)  # +1 or -1: in which filling the spot is a mine.
    chain = np.empty(len(clues), np.int64)
    is_link, links_around = _either_ors(position)
    for start in range(len(clues)):
        if links_around[start] == 0 or clues[start] != HIDDEN or sides[start] != 0:
            continue
        sides[start] = 1
        chain[0] = start
        length = 1
        walked = 0
        while walked < length:
            spot = chain[walked]
            walked += 1
            for offset in offsets(stride):
                number = spot + offset
                if is_link[number]:
                    for step in offsets(stride):
                        if clues[number + step] == HIDDEN and sides[number + step] == 0:
                            sides[number + step] = -sides[spot]
                            chain[length] = number + step
                            length += 1
        if _is_sealed(position, chain[:length], sides):
            return start
    return NO_SPOT


@compiled
def _either_ors(position: Position) -> tuple[np.ndarray, np.ndarray]:
    """Which spots are numbers that need one of two hidden cells, and how many of those each spot touches."""
    clues, stride, _ = position
    marked = np.empty(len(clues), np.uint8)
    around = np.zeros(len(clues), np.uint8)
    for spot in range(len(clues)):
        marked[spot] = clues[spot] == HIDDEN
    sum_around(marked, stride, around)
    for spot in range(len(clues)):
        marked[spot] = (clues[spot] == 1) & (around[spot] == 2)
    sum_around(marked, stride, around)
    return marked, around


@compiled
def _is_sealed(position: Position, chain: np.ndarray, sides: np.ndarray) -> bool:
    """Whether the mine count, and every cell that could ever show a number, see both fillings alike."""
    clues, stride, _ = position
    balance = np.zeros(len(clues), np.int8)
    total = 0
    for spot in chain:
        total += sides[spot]
        for offset in offsets(stride):
            balance[spot + offset] += sides[spot]
    for spot in chain:
        balance[spot] = 0
    for spot in chain:
        for offset in offsets(stride):
            if balance[spot + offset] != 0 and clues[spot + offset] != MINE and clues[spot + offset] != BORDER:
                return False
    return total == 0


@compiled
def excused_risks(position: Position, odds: Odds, budget: int) -> tuple[np.ndarray, int]:
    """For each spot, roughly the chance that it is a mine in a layout that a 50/50 would lose anyway.

    Also return a spot that is a mine only as part of a 50/50, or else `NO_SPOT`.
    """
    clues, stride, _ = position
    excused = np.zeros(len(clues))
    # A pattern lists the cells of one filling, those of the other, and then the mines that seal them in.
    pattern = np.empty(8, np.int64)
    for spot in spots_with(clues, int64(HIDDEN)):
        for along, across, size in ((1, stride, 1), (stride, 1, 1), (1, stride, 2)):
            if clues[spot + along] != HIDDEN:
                continue
            if size == 1:  # A pair, which the three cells beyond each end could tell apart.
                pattern[0] = spot
                pattern[1] = spot + along
                for side in range(3):
                    pattern[2 + side] = spot - along + (side - 1) * across
                    pattern[5 + side] = spot + 2 * along + (side - 1) * across
            elif clues[spot + stride] == HIDDEN and clues[spot + stride + 1] == HIDDEN:
                # The diagonals of a block, which the four cells off its corners could tell apart.
                pattern[0] = spot
                pattern[1] = spot + stride + 1
                pattern[2] = spot + 1
                pattern[3] = spot + stride
                pattern[4] = spot - stride - 1
                pattern[5] = spot - stride + 2
                pattern[6] = spot + 2 * stride - 1
                pattern[7] = spot + 2 * stride + 2
            else:
                continue
            if _rough_chance(position, odds, pattern, size) < _WORTH_COUNTING:
                continue
            chance = _chance_of(position, odds, pattern, size, budget)
            for index, member in enumerate(pattern):
                if index < 2 * size and chance >= odds.chances[member] * (1 - SAME_CHANCE):
                    return excused, int64(member)
                excused[member] += chance * (1.0 if index < 2 * size else _SEAL_SHARE)
    for spot in range(len(clues)):
        excused[spot] = _EXCUSED_SHARE * min(excused[spot], odds.chances[spot], 1 - odds.chances[spot])
    return excused, NO_SPOT


@inlined
def _rough_chance(position: Position, odds: Odds, pattern: np.ndarray, size: int) -> float:
    chance = min(odds.chances[pattern[0]], odds.chances[pattern[size]]) ** size
    for spot in pattern[2 * size :]:
        chance *= 1.0 if position.clues[spot] == BORDER else odds.chances[spot]
    return chance


@compiled
def _chance_of(position: Position, odds: Odds, pattern: np.ndarray, size: int, budget: int) -> float:
    """The chance of the pattern's first filling, sealed in. That of the second is the same."""
    clues = position.clues.copy()
    mines = position.mines
    for index, spot in enumerate(pattern):
        if size <= index < 2 * size:
            clues[spot] = SAFE
        elif clues[spot] == HIDDEN:
            mines -= 1
            if not mark_mine(clues, position.stride, spot):
                return 0.0
    log_layouts = count_layouts(Position(clues, position.stride, mines), budget).log_layouts
    return math.exp(log_layouts - odds.log_layouts) if math.isfinite(log_layouts) else 0.0
