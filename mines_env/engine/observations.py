"""The forms in which an environment shows a board."""

import numpy as np
from gymnasium import spaces

from mines_env.config import FLAG, OPENED_0, OPENED_MINE, UNOPENED, FieldState
from mines_env.plumbing.compiling import fixed_types, inlined, kernel

OBSERVATIONS = ("state", "one_hot", "scaled")
PLANES = len(FieldState)


def _scaled_code(code: int) -> np.float32:
    """A count divided by 8, and two values below those."""
    value = (np.float32(code) - np.float32(OPENED_0)) / np.float32(8)
    # On AVX2, comparing the values is nearly twice as quick as comparing the codes.
    if value == np.float32((FLAG - OPENED_0) / 8):
        value = np.float32(-1 / 8)
    if value == np.float32((OPENED_MINE - OPENED_0) / 8):
        value = np.float32(-2 / 8)
    return value


SCALED_CODES = np.array([_scaled_code(code) for code in range(PLANES)])
_compiled_scaled_code = inlined(_scaled_code)  # It is several times as quick as a look into the table.


@fixed_types
@kernel
def scale(codes: np.ndarray, values: np.ndarray) -> None:
    """Write the scaled observations of codes, each (boards, 1, cells)."""
    for cell in range(codes.size):
        values.flat[cell] = _compiled_scaled_code(codes.flat[cell])


@kernel
def observe(states: np.ndarray, observations: np.ndarray, masks: np.ndarray) -> None:
    """Write observations (boards, planes, cells) and masks (boards, cells). One plane is the state."""
    if observations.shape[1] == 1:
        for cell in range(states.size):
            code = states.flat[cell]
            observations.flat[cell] = code
            masks.flat[cell] = code == UNOPENED
        return
    for cell in range(states.size):
        masks.flat[cell] = states.flat[cell] == UNOPENED
    for slot in range(len(states)):
        for plane in range(observations.shape[1]):
            for cell in range(states.shape[1]):
                observations[slot, plane, cell] = states[slot, cell] == np.uint8(plane)


def one_hot(states: np.ndarray) -> np.ndarray:
    """State layers (..., height, width) as the one-hot observation (..., 12, height, width)."""
    codes = np.arange(PLANES, dtype=np.uint8)[:, None, None]
    return (states[..., None, :, :] == codes).view(np.uint8)


def observed(states: np.ndarray, observation: str) -> np.ndarray:
    """A new array, in the form that the keyword `observation` names."""
    if observation == "one_hot":
        return one_hot(states)
    if observation == "scaled":
        return SCALED_CODES.take(states[..., None, :, :])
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
