"""Each cell's exact chance of a mine."""

from typing import Any

import numpy as np

from mines_env._support.checks import InputError, check_grid, check_integer
from mines_env._support.compiling import compiled
from mines_env.config import MAX_SIDE, OPENED_MINE, SolverLimitError
from mines_env.solver.clues import read_position, settle_fully
from mines_env.solver.counting import FULL_BUDGET, NO_LAYOUT, PAST_BUDGET, count_layouts


def mine_probabilities(state: Any, mines: int) -> np.ndarray:
    """Each cell's chance of a mine, with every layout that fits the position equally likely.

    Args:
        state: A state layer, (height, width). Flags count as unopened, since they can be wrong.
        mines: The mines on the whole board, an opened one included.

    Returns:
        float64 (height, width). Exactly 0.0 or 1.0 for certain cells, and for no others.

    Raises:
        ValueError: No layout fits the position.
        SolverLimitError: Counting would take more than a fixed number of operations.
    """
    grid, mines = check_position(state, mines)
    chances = np.empty(grid.shape)
    require_odds(fill_chances(grid, mines, FULL_BUDGET, chances), mines)
    return chances


def check_position(state: Any, mines: Any) -> tuple[np.ndarray, int]:
    grid = check_grid("state", state, OPENED_MINE)
    if max(grid.shape) > MAX_SIDE:
        raise InputError(f"state must have sides from 1 to {MAX_SIDE}, got the shape {grid.shape}")
    return grid, check_integer("mines", mines, 0, grid.size)


def require_odds(log_layouts: float, mines: int) -> None:
    if log_layouts == NO_LAYOUT:
        raise no_layout_error(mines)
    if log_layouts == PAST_BUDGET:
        raise SolverLimitError("this position's numbers are too entangled to count within the solver's budget")


def no_layout_error(mines: int) -> ValueError:
    return InputError(f"no layout with mines={mines} fits the numbers of this position")


@compiled
def fill_chances(state: np.ndarray, mines: int, budget: int, chances: np.ndarray) -> float:
    """Write the chances of a checked state layer, and return `Odds.log_layouts`."""
    position = settle_fully(read_position(state, mines))
    odds = count_layouts(position, budget)
    for y in range(state.shape[0]):
        for x in range(state.shape[1]):
            chances[y, x] = odds.chances[(y + 1) * position.stride + x + 1]
    return odds.log_layouts
