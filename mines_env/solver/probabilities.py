"""Each cell's exact chance of a mine."""

import warnings
from typing import Any

import numpy as np

from mines_env.config import MAX_SIDE, OPENED_MINE, SolverLimitError
from mines_env.shared.checks import InputError, check_grid, check_integer
from mines_env.shared.compiling import compiled
from mines_env.solver.clues import read_position, settle_fully
from mines_env.solver.counting import FULL_BUDGET, NO_LAYOUT, PAST_BUDGET, count_layouts


def mine_probabilities(state: Any, mines: int, *, shape: Any = None) -> np.ndarray:
    """Each cell's chance of a mine, with every layout that fits the position equally likely.

    Args:
        state: A state layer, (height, width). Flags count as unopened, since they can be wrong.
        mines: The mines on the whole board, an opened one included.
        shape: The board's own (height, width), if `state` is padded. The result is padded too, with zeros.

    Returns:
        float64 (height, width). Exactly 0.0 or 1.0 for certain cells, and for no others.

    Raises:
        ValueError: No layout fits the position.
        SolverLimitError: Counting would take more than a fixed number of operations.
    """
    grid, mines = check_position(state, mines, shape)
    chances = np.empty(grid.shape)
    require_odds(fill_chances(grid, mines, FULL_BUDGET, chances), mines)
    return chances if shape is None else padded_with_zeros(chances, np.shape(state))


def check_position(state: Any, mines: Any, shape: Any = None) -> tuple[np.ndarray, int]:
    """A state layer without its padding, and its mine count."""
    grid = check_grid("state", state, OPENED_MINE)
    if max(grid.shape) > MAX_SIDE:
        raise InputError(f"state must have sides from 1 to {MAX_SIDE}, got the shape {grid.shape}")
    if shape is not None:
        grid = _without_padding(grid, shape)
    if grid[-1, -1] == OPENED_MINE and any(
        len(edge) > 1 and edge.min() == OPENED_MINE for edge in (grid[-1], grid.T[-1])
    ):
        warnings.warn(
            "the last row or column of state holds only code 11, and each of those cells counts as an opened mine. "
            "If they are padding, give the board's own size as shape=(height, width)",
            stacklevel=3,
        )
    return grid, check_integer("mines", mines, 0, grid.size)


def padded_with_zeros(layers: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    padded = np.zeros((*layers.shape[:-2], *shape), layers.dtype)
    padded[..., : layers.shape[-2], : layers.shape[-1]] = layers
    return padded


def _without_padding(grid: np.ndarray, shape: Any) -> np.ndarray:
    if not isinstance(shape, tuple | list | np.ndarray):
        raise TypeError(f"shape must be (height, width), got {shape!r}")
    if np.array(shape, object).shape != (2,):
        raise InputError(f"shape must be (height, width), got {shape!r}")
    height = check_integer("the height in shape", shape[0], 1, grid.shape[0])
    width = check_integer("the width in shape", shape[1], 1, grid.shape[1])
    if (grid[height:] != OPENED_MINE).any() or (grid[:, width:] != OPENED_MINE).any():
        raise InputError(
            f"shape=({height}, {width}) leaves out cells of state that are not padding, whose code is 11. "
            "It must be the board's (height, width)"
        )
    return np.ascontiguousarray(grid[:height, :width])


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
