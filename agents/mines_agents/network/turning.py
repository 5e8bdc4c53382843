"""Boards turned and mirrored at random. The game is the same in every such view, so each is a fresh example."""

import numpy as np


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
