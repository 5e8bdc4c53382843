"""Describe each region of a position by a row of numbers, from which `value` estimates the chance to win it.

The shipped weights were fitted to exactly these, so any change here needs `python -m benchmarks.value`.
"""

import math
from typing import NamedTuple

import numpy as np

from mines_agents.search.fifty_fifty import forced_fifty_fifty
from mines_agents.search.progress import progress_chance
from mines_agents.search.safest import SAME_CHANCE, mark_certain, opening_chance
from mines_env.plumbing.compiling import at, compiled, inlined, int64, kernel
from mines_env.solver.clues import BORDER, HIDDEN, SAFE, Position, offsets, spots_with, sum_around
from mines_env.solver.counting import Odds

# Rows of `around`, which counts each spot's neighbours: hidden cells, numbers, and hidden cells that touch a number.
_ROOM = 0
_NUMBERS = 1
_FRONTIER = 2
_NEARLY_SAFEST = 0.1


@compiled
def find_regions(position: Position) -> tuple[np.ndarray, np.ndarray]:
    """Return `spots` and `starts`. Region r, with its numbers and safe cells, is `spots[starts[r] : starts[r + 1]]`."""
    clues, stride, _ = position
    spots = np.empty(len(clues) + 1, np.int64)
    starts = np.zeros(len(clues), np.int64)
    unreached = clues.copy()
    regions = 0
    found = 0
    walked = 0
    for start in spots_with(clues, int64(HIDDEN)):
        if unreached[start] == BORDER:
            continue
        spots[found] = start
        unreached[start] = BORDER
        found += 1
        while walked < found:
            spot = spots[at(walked)]
            walked += 1
            is_hidden = clues[at(spot)] == HIDDEN
            for offset in offsets(stride):
                near = unreached[at(spot + offset)]
                if near == HIDDEN or (is_hidden and near <= SAFE):
                    spots[at(found)] = spot + offset
                    unreached[at(spot + offset)] = BORDER
                    found += 1
        regions += 1
        starts[regions] = found
    return spots, starts[: regions + 1]


# A `log_` feature is log(1 + x), but for `log_cells`. A cell *frees* others if its number proves them safe.
class Surroundings(NamedTuple):
    """A region's place in the whole position."""

    log_mines_elsewhere: float
    log_log_layouts: float
    has_whole_mines: float  # 1 if its mean number of mines is whole, as it is when that number is fixed.
    has_forced_fifty_fifty: float


class Shape(NamedTuple):
    """Its size, density and doubt. The *doubt* of a cell of risk p is p * (1 - p)."""

    log_cells: float
    root_cells: float
    density: float
    interior_density: float
    log_interior: float
    log_frontier: float
    log_frontier_mines: float
    log_corners: float  # Interior cells with at most three hidden neighbours,
    log_walled: float  # and with fewer than eight.
    log_numbers: float
    log_either_ors: float  # Numbers with two hidden neighbours.
    log_doubt: float  # Summed over the frontier,
    log_cramped_doubt: float  # and over those of its cells that have at most two hidden neighbours.
    log_nearly_safe: float  # Soft counts of the frontier's cells with a risk near 0,
    log_nearly_mined: float  # and near 1.


class SafeCells(NamedTuple):
    """How far the cells that are free to open are likely to lead."""

    has_any: float
    scarcity: float  # 1 / (1 + their number).
    log_count: float
    chance_none_frees: float
    chance_none_is_zero: float
    best_progress_chance: float
    log_frontier_touched: float
    log_interior_touched: float
    log_tightness: float  # Each adds 1 / its hidden neighbours.


class Guesses(NamedTuple):
    """The risk and the promise of its best guesses. A *merit* is a cell's safety, with a bonus for progress."""

    lowest_risk: float
    second_risk: float
    third_risk: float
    root_lowest_risk: float
    uniqueness: float  # 1 / (1 + the frontier's cells that tie for the lowest risk).
    best_merit: float
    second_merit: float
    bold_merit: float  # With a larger bonus.
    zero_merit: float  # With a bonus for showing a zero instead.
    its_risk: float  # This and the rest describe the cell of the best merit.
    its_progress_chance: float
    its_zero_chance: float
    its_hidden_neighbours: float
    its_numbers: float
    its_frontier_neighbours: float
    its_neighbours_doubt: float


FEATURE_NAMES = Surroundings._fields + Shape._fields + SafeCells._fields + Guesses._fields
FEATURES = len(FEATURE_NAMES)


@compiled
def describe(position: Position, odds: Odds) -> np.ndarray:
    """float64 (regions, FEATURES). This marks the position's certain cells in place."""
    position = mark_certain(position, odds.chances)
    spots, starts = find_regions(position)
    around = _count_neighbours(position)
    flip = forced_fifty_fifty(position)
    rows = np.zeros((len(starts) - 1, FEATURES))
    for region in range(len(rows)):
        members = spots[starts[region] : starts[region + 1]]
        shape, mines = _shape(position, odds.chances, members, around)
        flips = 0.0
        for spot in members:
            flips += spot == flip
        surroundings = Surroundings(
            log_mines_elsewhere=math.log1p(max(position.mines - mines, 0.0)),
            log_log_layouts=math.log1p(max(odds.log_layouts, 0.0)),
            has_whole_mines=1.0 if abs(mines - round(mines)) < SAME_CHANCE else 0.0,
            has_forced_fifty_fifty=flips,
        )
        rest = _put(_put(rows[region], surroundings), shape)
        rest = _put(rest, _safe_cells(position, odds.chances, members, around))
        _put(rest, _guesses(position, odds.chances, members, around))
    return rows


@compiled
def _put(row: np.ndarray, features: tuple[float, ...]) -> np.ndarray:
    """Write features at the start of a row, and return the rest of it."""
    for column in range(len(features)):
        row[column] = features[column]
    return row[len(features) :]


@compiled
def _count_neighbours(position: Position) -> np.ndarray:
    clues, stride, _ = position
    marked = np.empty(len(clues), np.uint8)
    around = np.zeros((3, len(clues)), np.uint8)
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
def _shape(position: Position, chances: np.ndarray, members: np.ndarray, around: np.ndarray) -> tuple[Shape, float]:
    """Also the mines that the region holds on average."""
    interior = 0
    frontier = 0
    corners = 0
    walled = 0
    numbers = 0
    either_ors = 0
    interior_mines = 0.0
    frontier_mines = 0.0
    doubt = 0.0
    cramped_doubt = 0.0
    nearly_safe = 0.0
    nearly_mined = 0.0
    for spot in members:
        clue = position.clues[at(spot)]
        chance = chances[at(spot)]
        room = around[_ROOM, at(spot)]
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
            if room <= 2:
                cramped_doubt += chance * (1 - chance)
            nearly_safe += (1 - chance) ** 16
            nearly_mined += chance**8
    cells = interior + frontier
    mines = interior_mines + frontier_mines
    shape = Shape(
        log_cells=math.log(cells),
        root_cells=math.sqrt(cells),
        density=mines / cells,
        interior_density=interior_mines / interior if interior else mines / cells,
        log_interior=math.log1p(interior),
        log_frontier=math.log1p(frontier),
        log_frontier_mines=math.log1p(frontier_mines),
        log_corners=math.log1p(corners),
        log_walled=math.log1p(walled),
        log_numbers=math.log1p(numbers),
        log_either_ors=math.log1p(either_ors),
        log_doubt=math.log1p(doubt),
        log_cramped_doubt=math.log1p(cramped_doubt),
        log_nearly_safe=math.log1p(nearly_safe),
        log_nearly_mined=math.log1p(nearly_mined),
    )
    return shape, mines


@kernel
def _safe_cells(position: Position, chances: np.ndarray, members: np.ndarray, around: np.ndarray) -> SafeCells:
    count = 0
    onto_frontier = 0
    onto_interior = 0
    none_frees = 1.0
    none_is_zero = 1.0
    likeliest = 0.0
    tightness = 0.0
    for spot in members:
        if position.clues[at(spot)] == SAFE:
            progress = progress_chance(position, chances, spot)
            count += 1
            onto_frontier += around[_FRONTIER, spot]
            onto_interior += around[_ROOM, spot] - around[_FRONTIER, spot]
            none_frees *= 1 - progress
            none_is_zero *= 1 - opening_chance(position, chances, spot)
            likeliest = max(likeliest, progress)
            tightness = tightness + 1 / around[_ROOM, spot]
    return SafeCells(
        has_any=1.0 if count > 0 else 0.0,
        scarcity=1 / (1 + count),
        log_count=math.log1p(count),
        chance_none_frees=none_frees,
        chance_none_is_zero=none_is_zero,
        best_progress_chance=likeliest,
        log_frontier_touched=math.log1p(onto_frontier),
        log_interior_touched=math.log1p(onto_interior),
        log_tightness=math.log1p(tightness),
    )


@kernel
def _guesses(position: Position, chances: np.ndarray, members: np.ndarray, around: np.ndarray) -> Guesses:
    lowest = 0.5
    second = 0.5
    third = 0.5
    for spot in members:
        chance = chances[at(spot)]
        if chance < third and position.clues[at(spot)] == HIDDEN and around[_ROOM, at(spot)]:
            third = max(second, chance)
            second = min(second, max(lowest, chance))
            lowest = min(lowest, chance)
    best = members[0]
    ties = 0
    best_progress = 0.0
    merit = 0.5
    second_merit = 0.5
    bold_merit = 0.5
    zero_merit = 0.5
    for spot in members:
        chance = chances[at(spot)]
        room = around[_ROOM, at(spot)]
        is_plain = room == 8 and around[_FRONTIER, at(spot)] == 0
        if is_plain or position.clues[at(spot)] != HIDDEN or room == 0 or chance > lowest + _NEARLY_SAFEST:
            continue
        zero = opening_chance(position, chances, spot)
        progress = progress_chance(position, chances, spot) if around[_FRONTIER, spot] else zero
        ties += chance < lowest + SAME_CHANCE and around[_NUMBERS, spot] > 0
        own = (1 - chance) * (1 + 0.12 * progress)
        if own > merit + SAME_CHANCE:
            best = spot
            best_progress = progress
        second_merit = max(second_merit, min(merit, own))
        merit = max(merit, own)
        bold_merit = max(bold_merit, (1 - chance) * (1 + 0.3 * progress))
        zero_merit = max(zero_merit, (1 - chance) * (1 + 0.2 * zero))
    return Guesses(
        lowest_risk=lowest,
        second_risk=second,
        third_risk=third,
        root_lowest_risk=math.sqrt(lowest),
        uniqueness=1 / (1 + ties),
        best_merit=merit,
        second_merit=second_merit,
        bold_merit=bold_merit,
        zero_merit=zero_merit,
        its_risk=chances[best],
        its_progress_chance=best_progress,
        its_zero_chance=opening_chance(position, chances, best),
        its_hidden_neighbours=1.0 * around[_ROOM, best],
        its_numbers=1.0 * around[_NUMBERS, best],
        its_frontier_neighbours=1.0 * around[_FRONTIER, best],
        its_neighbours_doubt=_neighbours_doubt(position, chances, best),
    )


@inlined
def _neighbours_doubt(position: Position, chances: np.ndarray, spot: int) -> float:
    doubt = 0.0
    for offset in offsets(position.stride):
        doubt += chances[spot + offset] * (1 - chances[spot + offset])
    return doubt
