"""Describe each region of a position by a row of numbers, from which `value` judges it.

The shipped weights were fitted to exactly these, so any change here needs `python -m benchmarks.value`.
"""

import math

import numpy as np

from mines_agents.search.coin_flips import forced_flip
from mines_agents.search.regions import find_regions
from mines_agents.search.safest import SAME_CHANCE, mark_certain, opening_chance
from mines_env.shared.compiling import at, compiled, inlined, kernel
from mines_env.solver.clues import HIDDEN, SAFE, Position, offsets, sum_around
from mines_env.solver.counting import Odds

# Where each kind of feature starts in a row.
_BOARD, _SHAPE, _SAFE_CELLS, _GUESSES, FEATURES = 0, 4, 19, 28, 44
# Rows of `around`, which counts each spot's neighbours: hidden cells, numbers, and hidden cells that touch a number.
_ROOM, _NUMBERS, _FRONTIER = 0, 1, 2
_NEARLY_SAFEST = 0.1


@compiled
def describe(position: Position, odds: Odds) -> np.ndarray:
    """float64 (regions, FEATURES). This marks the position's certain cells in place."""
    position = mark_certain(position, odds.chances)
    spots, starts = find_regions(position)
    around, flip = _count_neighbours(position), forced_flip(position)
    rows = np.zeros((len(starts) - 1, FEATURES))
    for region in range(len(rows)):
        members, row = spots[starts[region] : starts[region + 1]], rows[region]
        mines = _describe_shape(position, odds.chances, members, around, row[_SHAPE:_SAFE_CELLS])
        _describe_safe_cells(position, odds.chances, members, around, row[_SAFE_CELLS:_GUESSES])
        _describe_guesses(position, odds.chances, members, around, row[_GUESSES:])
        row[_BOARD] = math.log1p(max(position.mines - mines, 0.0))
        row[_BOARD + 1] = math.log1p(max(odds.log_layouts, 0.0))
        row[_BOARD + 2] = abs(mines - round(mines)) < SAME_CHANCE
        for spot in members:
            row[_BOARD + 3] += spot == flip
    return rows


@compiled
def _count_neighbours(position: Position) -> np.ndarray:
    clues, stride, _ = position
    marked, around = np.empty(len(clues), np.uint8), np.zeros((3, len(clues)), np.uint8)
    for spot in range(len(clues)):
        marked[spot] = clues[spot] == HIDDEN
    sum_around(marked, stride, around[_ROOM])
    for spot in range(len(clues)):
        marked[spot] = clues[spot] < HIDDEN
    sum_around(marked, stride, around[_NUMBERS])
    for spot in range(len(clues)):
        marked[spot] = (clues[spot] == HIDDEN) & (around[_NUMBERS, spot] > 0)
    sum_around(marked, stride, around[_FRONTIER])
    return around


@kernel
def _describe_shape(
    position: Position, chances: np.ndarray, members: np.ndarray, around: np.ndarray, out: np.ndarray
) -> float:
    """A region's size, density and doubt. Return the mines that it holds on average."""
    interior = frontier = corners = walled = numbers = either_ors = 0
    interior_mines = frontier_mines = doubt = cramped_doubt = nearly_safe = nearly_mined = 0.0
    for spot in members:
        clue, chance, room = position.clues[at(spot)], chances[at(spot)], around[_ROOM, at(spot)]
        if clue < HIDDEN:
            numbers += 1
            either_ors += room == 2
        elif clue == HIDDEN and around[_NUMBERS, at(spot)] == 0:
            interior += 1
            interior_mines += chance
            corners += room <= 3
            walled += room < 8
        elif clue == HIDDEN:
            frontier += 1
            frontier_mines += chance
            doubt += chance * (1 - chance)
            cramped_doubt += chance * (1 - chance) * (room <= 2)
            nearly_safe += (1 - chance) ** 16
            nearly_mined += chance**8
    cells, mines = interior + frontier, interior_mines + frontier_mines
    out[0], out[1], out[2] = math.log(cells), math.sqrt(cells), mines / cells
    out[3] = interior_mines / interior if interior else mines / cells
    out[4], out[5], out[6] = math.log1p(interior), math.log1p(frontier), math.log1p(frontier_mines)
    out[7], out[8], out[9] = math.log1p(corners), math.log1p(walled), math.log1p(numbers)
    out[10], out[11], out[12] = math.log1p(either_ors), math.log1p(doubt), math.log1p(cramped_doubt)
    out[13], out[14] = math.log1p(nearly_safe), math.log1p(nearly_mined)
    return mines


@kernel
def _describe_safe_cells(
    position: Position, chances: np.ndarray, members: np.ndarray, around: np.ndarray, out: np.ndarray
) -> None:
    """How far the cells that are free to open are likely to lead."""
    count = onto_frontier = onto_interior = 0
    none_frees = none_is_zero = 1.0
    likeliest = tightness = 0.0
    for spot in members:
        if position.clues[at(spot)] == SAFE:
            freeing = _freeing_chance(position, chances, spot)
            count += 1
            onto_frontier += around[_FRONTIER, spot]
            onto_interior += around[_ROOM, spot] - around[_FRONTIER, spot]
            none_frees *= 1 - freeing
            none_is_zero *= 1 - opening_chance(position, chances, spot)
            likeliest, tightness = max(likeliest, freeing), tightness + 1 / around[_ROOM, spot]
    out[0], out[1], out[2] = count > 0, 1 / (1 + count), math.log1p(count)
    out[3], out[4], out[5] = none_frees, none_is_zero, likeliest
    out[6], out[7], out[8] = math.log1p(onto_frontier), math.log1p(onto_interior), math.log1p(tightness)


@kernel
def _describe_guesses(
    position: Position, chances: np.ndarray, members: np.ndarray, around: np.ndarray, out: np.ndarray
) -> None:
    """The risk and the promise of a region's best guesses."""
    lowest = second = third = 0.5
    for spot in members:
        chance = chances[at(spot)]
        if chance < third and position.clues[at(spot)] == HIDDEN and around[_ROOM, at(spot)]:
            lowest, second, third = min(lowest, chance), min(second, max(lowest, chance)), max(second, chance)
    best, ties, best_freeing = members[0], 0, 0.0
    merit = second_merit = bold_merit = zero_merit = 0.5
    for spot in members:
        chance, room = chances[at(spot)], around[_ROOM, at(spot)]
        is_plain = room == 8 and around[_FRONTIER, at(spot)] == 0
        if is_plain or position.clues[at(spot)] != HIDDEN or room == 0 or chance > lowest + _NEARLY_SAFEST:
            continue
        zero = opening_chance(position, chances, spot)
        freeing = _freeing_chance(position, chances, spot) if around[_FRONTIER, spot] else zero
        ties += chance < lowest + SAME_CHANCE and around[_NUMBERS, spot] > 0
        own = (1 - chance) * (1 + 0.12 * freeing)
        if own > merit + SAME_CHANCE:
            best, best_freeing = spot, freeing
        merit, second_merit = max(merit, own), max(second_merit, min(merit, own))
        bold_merit = max(bold_merit, (1 - chance) * (1 + 0.3 * freeing))
        zero_merit = max(zero_merit, (1 - chance) * (1 + 0.2 * zero))
    out[0], out[1], out[2], out[3], out[4] = lowest, second, third, math.sqrt(lowest), 1 / (1 + ties)
    out[5], out[6], out[7], out[8] = merit, second_merit, bold_merit, zero_merit
    out[9], out[10], out[11] = chances[best], best_freeing, opening_chance(position, chances, best)
    out[12], out[13], out[14] = around[_ROOM, best], around[_NUMBERS, best], around[_FRONTIER, best]
    out[15] = _neighbours_doubt(position, chances, best)


@inlined
def _neighbours_doubt(position: Position, chances: np.ndarray, spot: int) -> float:
    doubt = 0.0
    for offset in offsets(position.stride):
        doubt += chances[spot + offset] * (1 - chances[spot + offset])
    return doubt


@kernel
def _freeing_chance(position: Position, chances: np.ndarray, spot: int) -> float:
    """Roughly how likely a spot's number is to prove a cell safe, alone or with one number near it."""
    clues, stride, _ = position
    best = opening_chance(position, chances, spot)
    for down in range(-2, 3):
        for right in range(-2, 3):
            other = spot + down * stride + right
            if 0 <= other < len(clues) and 0 < clues[at(other)] < HIDDEN:
                best = max(best, _freeing_together(position, chances, spot, down, right))
    return best


@inlined
def _freeing_together(position: Position, chances: np.ndarray, spot: int, down: int, right: int) -> float:
    """The chance that the cells which only the spot touches are proved safe, or those which only the number does."""
    clues, stride, _ = position
    number = spot + down * stride + right
    ours = theirs = shared = 0
    ours_safe = ours_mined = theirs_safe = theirs_mined = 1.0
    shared_mines = theirs_mines = 0.0
    for y in range(-1, 2):
        for x in range(-1, 2):
            near = spot + y * stride + x
            if near != spot and clues[at(near)] == HIDDEN:
                chance = chances[at(near)]
                if abs(y - down) <= 1 and abs(x - right) <= 1:
                    shared, shared_mines = shared + 1, shared_mines + chance
                else:
                    ours, ours_safe, ours_mined = ours + 1, ours_safe * (1 - chance), ours_mined * chance
            near = number + y * stride + x
            if (abs(y + down) > 1 or abs(x + right) > 1) and clues[at(near)] == HIDDEN:
                chance = chances[at(near)]
                theirs, theirs_safe, theirs_mined = theirs + 1, theirs_safe * (1 - chance), theirs_mined * chance
                theirs_mines += chance
    need = clues[at(number)]
    if shared == 0:
        return 0.0
    if need == 1 and theirs:  # Then this is exact, given that the spot is safe.
        all_shared = shared_mines / (shared_mines + theirs_mines)
        fewest_shared = 1 - all_shared
    else:
        all_shared, fewest_shared = theirs_safe * (shared >= need), theirs_mined * (theirs <= need)
    return min(ours_safe * fewest_shared * (ours > 0) + ours_mined * all_shared * (theirs > 0), 1.0)
