"""All the cells that one look at a position proves safe."""

import math

import numpy as np

from mines_env.plumbing.compiling import compiled, int64
from mines_env.solver.clues import HIDDEN, SAFE, cell_of, read_position, spots_with
from mines_env.solver.counting import count_layouts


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
