"""The forms in which an environment shows a board."""

import numpy as np
from gymnasium import spaces

from mines_env.config import FLAG, OPENED_0, OPENED_MINE, UNOPENED, FieldState

PLANES = len(FieldState)

# The scaled observation of each code: a count divided by 8, and two values below those.
SCALED_CODES = (np.arange(PLANES, dtype=np.float32) - OPENED_0) / 8
SCALED_CODES[FLAG] = SCALED_CODES[UNOPENED]
SCALED_CODES[OPENED_MINE] = -2 / 8


def one_hot(states: np.ndarray) -> np.ndarray:
    """State layers (..., height, width) as the one-hot observation (..., 12, height, width)."""
    codes = np.arange(PLANES, dtype=np.uint8)[:, None, None]
    return (states[..., None, :, :] == codes).view(np.uint8)


def scaled(states: np.ndarray) -> np.ndarray:
    """State layers (..., height, width) as the scaled observation, float32 (..., 1, height, width)."""
    return SCALED_CODES.take(states[..., None, :, :])


def observed(states: np.ndarray, observation: str) -> np.ndarray:
    """A new array, in the form that the keyword `observation` names."""
    if observation == "one_hot":
        return one_hot(states)
    if observation == "scaled":
        return scaled(states)
    return states.copy()


def observation_with(shape: tuple[int, ...]) -> str:
    """The name of the observation that has this shape for one board."""
    if len(shape) == 2:
        return "state"
    return "scaled" if shape[0] == 1 else "one_hot"


def states_in(boards: np.ndarray, observation: str) -> np.ndarray:
    """The state layers that observations show. In a scaled one, a flag counts as unopened."""
    if observation == "one_hot":
        return boards.argmax(axis=-3)
    if observation == "scaled":
        counts = (8 * boards[..., 0, :, :]).astype(np.int64)
        return np.where(counts == -2, OPENED_MINE, counts + OPENED_0)
    return boards


def is_scaled(boards: np.ndarray) -> bool:
    """Whether it could be a scaled observation, or a batch of them."""
    has_one_plane = boards.ndim >= 3 and boards.shape[-3] == 1
    return has_one_plane and boards.dtype.kind == "f" and bool(np.isin(boards, SCALED_CODES).all())


def space_of_board(shape: tuple[int, int], observation: str) -> spaces.Box:
    if observation == "one_hot":
        return spaces.Box(0, 1, (PLANES, *shape), np.uint8)
    if observation == "scaled":
        return spaces.Box(SCALED_CODES.min(), SCALED_CODES.max(), (1, *shape), np.float32)
    return spaces.Box(0, OPENED_MINE, shape, np.uint8)


def space_with_mines(board: spaces.Space, cells: int) -> spaces.Dict:
    return spaces.Dict({"observation": board, "mines": spaces.Box(0, cells, (1,), np.int32)})
