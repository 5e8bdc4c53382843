"""Which cells are unopened, read from the observations of any policy."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.callbacks import BaseCallback

from mines_agents.envs.observations import have_same_values
from mines_env.config import UNOPENED
from mines_env.engine.observations import SCALED_CODES, space_of_board
from mines_env.plumbing.checks import InputError
from mines_env.wrappers import BOARD_KEYS, MASK_KEYS

_CHECKED_CALLS = 50
_ASK_FOR_MASKS = (
    "give MaskedDQN find_masks, a function from a batch of your observations to bool (n, actions), "
    "which is True where a cell is unopened"
)


class UnopenedCells:
    """A function from a batch of our observations, which may be flattened or in a `Dict`, to bool (n, cells)."""

    def __init__(self, space: spaces.Space, cells: int) -> None:
        self._cells = cells
        self._keys: list[str] = []
        part = space
        while isinstance(part, spaces.Dict):
            keys = [key for key in (*MASK_KEYS, *BOARD_KEYS) if key in part.spaces]
            if not keys:
                raise _unreadable(space)
            self._keys.append(keys[0])
            part = part[keys[0]]
        is_mask = bool(self._keys) and self._keys[-1] in MASK_KEYS
        self._unopened = 1 if is_mask else _number_of_unopened(part, cells)
        if self._unopened is None:
            raise _unreadable(space)

    def __call__(self, observations: Any) -> np.ndarray:
        for key in self._keys:
            observations = observations[key]
        first_plane = np.reshape(observations, (len(observations), -1))[:, : self._cells]
        return np.abs(first_plane - np.float32(self._unopened)) < 0.01  # A normaliser's inverse is not exact.


class MaskCheck(BaseCallback):
    """Compares the first masks with the env's own. A wrapper can keep our space, and change its meaning."""

    def __init__(self, masks_in: Callable[[Any], np.ndarray]) -> None:
        super().__init__()
        self._masks_in = masks_in

    def _on_step(self) -> bool:
        envs = self.training_env
        if self.n_calls > _CHECKED_CALLS or not envs.has_attr("action_masks"):
            return True
        normaliser = self.model.get_vec_normalize_env()
        observations = self.locals["new_obs"] if normaliser is None else normaliser.get_original_obs()
        if (self._masks_in(observations) != np.array(envs.env_method("action_masks"), bool)).any():
            raise InputError(f"a wrapper has changed which cells look unopened: {_ASK_FOR_MASKS}")
        return True


def _number_of_unopened(space: Any, cells: int) -> float | None:
    """What the first plane holds for an unopened cell, if the space is one of ours."""
    numbers = {"state": UNOPENED, "one_hot": 1, "scaled": SCALED_CODES[UNOPENED]}
    for observation, number in numbers.items():
        ours = spaces.flatten_space(space_of_board((1, cells), observation))
        if have_same_values(spaces.flatten_space(space), ours):
            return float(number)
    return None


def _unreadable(space: spaces.Space) -> InputError:
    return InputError(
        f"the observations {space} are not ours, so they do not say which cells are open: {_ASK_FOR_MASKS}"
    )
