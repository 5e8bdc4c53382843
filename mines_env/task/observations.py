"""The forms in which an environment shows a board."""

import numpy as np
from gymnasium import spaces

from mines_env.config import OPENED_MINE, FieldState

PLANES = len(FieldState)


def one_hot(states: np.ndarray) -> np.ndarray:
    """State layers (..., height, width) as the one-hot observation (..., 12, height, width)."""
    codes = np.arange(PLANES, dtype=np.uint8)[:, None, None]
    return (states[..., None, :, :] == codes).view(np.uint8)


def space_of_board(shape: tuple[int, int], is_one_hot: bool) -> spaces.Box:
    if is_one_hot:
        return spaces.Box(0, 1, (PLANES, *shape), np.uint8)
    return spaces.Box(0, OPENED_MINE, shape, np.uint8)


def space_with_mines(board: spaces.Space, cells: int) -> spaces.Dict:
    return spaces.Dict({"observation": board, "mines": spaces.Box(0, cells, (1,), np.int32)})
