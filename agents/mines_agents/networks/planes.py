"""What a user's module sees, and its augmentation. Nothing here needs PyTorch."""

from typing import Any

import numpy as np

from mines_env.config import FLAG, OPENED_MINE, UNOPENED
from mines_env.engine.observations import one_hot
from mines_env.plumbing.checks import check_grid
from mines_env.solver.positions import check_each


def to_planes(states: Any, mines: Any) -> np.ndarray:
    """What a module of your own sees, so that you can train it yourself.

    Args:
        states: State layers, (n, height, width). They may be padded.
        mines: The mines on the whole board: one count, or one for each.

    Returns:
        float32 (n, 12, height, width). Padding is 0 in every plane.
    """
    states = check_grid("states", states, OPENED_MINE, ndim=3)
    cells = np.full(len(states), states.shape[1] * states.shape[2])
    return planes_of(states, check_each("mines", mines, cells))


def planes_of(states: np.ndarray, mines: np.ndarray | int) -> np.ndarray:
    planes = one_hot(states).astype(np.float32)
    unopened = np.count_nonzero((states == UNOPENED) | (states == FLAG), axis=(1, 2))
    density = mines / np.maximum(unopened, 1)
    planes[:, -1] = (states != OPENED_MINE) * density[:, None, None]
    return planes


def random_views(sizes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """For each board, the cell that takes each cell's place, as (n, cells). Padding stays where it is.

    `sizes` has each board's height and width within `shape`. Only a square board is turned.
    """
    heights, widths = sizes.T[:, :, None]
    y, x = np.divmod(np.arange(shape[0] * shape[1]), shape[1])
    flips_y, flips_x, swaps = np.random.random((3, len(sizes), 1)) < 0.5  # noqa: NPY002  # SB3 seeds this generator.
    swaps &= heights == widths
    new_y = np.where(flips_y, heights - 1 - y, y)
    new_x = np.where(flips_x, widths - 1 - x, x)
    sources = np.where(swaps, new_x * shape[1] + new_y, new_y * shape[1] + new_x)
    return np.where((y < heights) & (x < widths), sources, y * shape[1] + x)
