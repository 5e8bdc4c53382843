"""Which cells a position proves safe, and how much thought the easiest of them takes."""

import math

import numpy as np

from mines_env.plumbing.compiling import compiled, inlined, int64, kernel
from mines_env.solver.clues import (
    HIDDEN,
    SAFE,
    Position,
    cell_of,
    count_around,
    mark_mine,
    offsets,
    read_position,
    spots_with,
)
from mines_env.solver.counting import FULL_BUDGET, count_layouts, frontier_paths
from mines_env.solver.frontier import find_frontier
from mines_env.solver.paths import END, MINES, SOURCE, TARGET

GRADES = 1, 2, 3, 4, 5
ONE_NUMBER, TWO_NUMBERS, MORE_NUMBERS, MINE_COUNT, GUESS = GRADES
UNGRADED = 0  # Past the solver's budget.

# What two numbers prove.
_NOTHING = 0
_MINES = 1
_A_SAFE_CELL = 2


@compiled
def certain_cells(state: np.ndarray, mines: int, budget: int) -> tuple[np.ndarray, bool]:
    """Those that single numbers prove safe, or if there are none, those that counting does; and whether it counted."""
    position = read_position(state, mines)
    cells = spots_with(position.clues, int64(SAFE))
    found = len(cells)
    has_counted = len(cells) == 0
    if has_counted:
        odds = count_layouts(position, budget)
        if math.isfinite(odds.log_layouts):
            cells = spots_with(position.clues, int64(HIDDEN))
            for spot in cells:
                cells[found] = spot
                found += odds.chances[spot] == 0
    for index in range(found):
        cells[index] = cell_of(cells[index], position.stride)
    return cells[:found], has_counted


@compiled
def grade_positions(states: np.ndarray, mines: int, grades: np.ndarray) -> None:
    """Write the grade of each state layer, from a running game."""
    for index in range(len(states)):
        grades[index] = _grade(read_position(states[index], mines))


@compiled
def _grade(position: Position) -> int:
    if len(spots_with(position.clues, int64(SAFE))):
        return ONE_NUMBER
    if _pairs_prove_safe(Position(clues=position.clues.copy(), stride=position.stride, mines=position.mines)):
        return TWO_NUMBERS
    odds = count_layouts(position, int64(FULL_BUDGET))
    if not math.isfinite(odds.log_layouts):
        return UNGRADED
    for spot in spots_with(position.clues, int64(HIDDEN)):
        if odds.chances[spot] == 0:
            return MORE_NUMBERS if _numbers_prove_safe(position) else MINE_COUNT
    return GUESS


@kernel
def _pairs_prove_safe(position: Position) -> bool:
    """Mark the mines that pairs of numbers prove, until one proves a cell safe. A number may pair with itself."""
    clues, stride, _ = position
    has_marked = True
    while has_marked:
        has_marked = False
        for spot in range(len(clues)):
            if clues[spot] != HIDDEN:
                continue
            for first in offsets(stride):
                for second in offsets(stride):
                    if clues[spot + first] < HIDDEN and clues[spot + second] < HIDDEN:
                        proof = _compare(clues, stride, spot + first, spot + second)
                        if proof == _A_SAFE_CELL:
                            return True
                        has_marked |= proof == _MINES
    return False


@kernel
def _compare(clues: np.ndarray, stride: int, number: int, other: int) -> int:
    """What two numbers prove of the hidden cells around the first. Mines are marked."""
    shared = 0
    for offset in offsets(stride):
        shared += clues[number + offset] == HIDDEN and _touches(number + offset, other, stride)
    own = count_around(clues, stride, number, HIDDEN) - shared
    others = count_around(clues, stride, other, HIDDEN) - shared
    need = int64(clues[number])
    other_need = int64(clues[other])
    # The mines on the shared cells.
    fewest = max(0, need - own, other_need - others)
    most = min(shared, need, other_need)
    if (shared and most == 0) or (own and fewest == need):
        return _A_SAFE_CELL
    proof = _NOTHING
    for offset in offsets(stride):
        spot = number + offset
        if clues[spot] == HIDDEN and (fewest == shared if _touches(spot, other, stride) else need - most == own):
            mark_mine(clues, stride, spot)
            proof = _MINES
    return proof


@inlined
def _touches(spot: int, other: int, stride: int) -> bool:
    return abs(spot // stride - other // stride) <= 1 and abs(spot % stride - other % stride) <= 1


@compiled
def _numbers_prove_safe(position: Position) -> bool:
    """Whether some group is empty on every path through the frontier, whatever mines the path uses."""
    _, order, paths = frontier_paths(find_frontier(position), position.mines, int64(FULL_BUDGET))
    leads_on = np.zeros(len(paths.spans), np.bool_)
    for part in range(len(paths.parts)):
        leads_on[paths.parts[part, END]] = True
    for layer in range(len(order) - 1, -1, -1):
        may_be_mined = False
        for edge in range(paths.layer_starts[layer], paths.layer_starts[layer + 1]):
            if leads_on[paths.edges[edge, TARGET]]:
                leads_on[paths.edges[edge, SOURCE]] = True
                may_be_mined |= paths.edges[edge, MINES] > 0
        if not may_be_mined:
            return True
    return False
