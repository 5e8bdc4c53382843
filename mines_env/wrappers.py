"""Wrappers that put more of what a player knows into the observation, or reshape the actions."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from mines_env.engine.observations import space_with_mines
from mines_env.plumbing.checks import InputError, check_integer

# Where these wrappers put the board and the mask, by default or as other libraries want it.
BOARD_KEYS = ("observation", "observations", "obs")
MASK_KEYS = ("action_mask", "mask")


class MaskInObservation(gymnasium.ObservationWrapper, RecordConstructorArgs):
    """A `Dict` of the observation and the action mask, as RLlib, TorchRL and Tianshou want it.

    Args:
        observation_key: Tianshou wants `"obs"`.
        mask_key: Tianshou wants `"mask"`.
        flatten: Make the observation one-dimensional, as RLlib's default encoder wants it.
    """

    def __init__(
        self,
        env: gymnasium.Env,
        observation_key: str = "observations",
        mask_key: str = "action_mask",
        flatten: bool = False,
    ) -> None:
        if observation_key == mask_key:
            raise InputError(f"observation_key and mask_key must differ, got {mask_key!r} for both")
        cells = _cell_actions(env)
        RecordConstructorArgs.__init__(self, observation_key=observation_key, mask_key=mask_key, flatten=flatten)
        super().__init__(env)
        self._observation_key = observation_key
        self._mask_key = mask_key
        self._flatten = flatten
        inner = spaces.flatten_space(env.observation_space) if flatten else env.observation_space
        mask = spaces.Box(0, 1, (cells,), np.int8)
        self.observation_space = spaces.Dict({observation_key: inner, mask_key: mask})

    def observation(self, observation: Any) -> dict[str, Any]:
        """The observation beside the mask, which is flat int8."""
        if self._flatten:
            observation = spaces.flatten(self.env.observation_space, observation)
        mask = self.env.get_wrapper_attr("action_masks")().astype(np.int8)
        return {self._observation_key: observation, self._mask_key: mask}


class MinesInObservation(gymnasium.ObservationWrapper, RecordConstructorArgs):
    """A `Dict` of `"observation"` and `"mines"`: the board's mine count, which endgames need, as int32 (1,)."""

    def __init__(self, env: gymnasium.Env) -> None:
        cells = _cell_actions(env)
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self.observation_space = space_with_mines(env.observation_space, cells)

    def observation(self, observation: Any) -> dict[str, Any]:
        """The observation beside the mine count."""
        mines = self.env.get_wrapper_attr("game").config.mines
        return {"observation": observation, "mines": np.array([mines], np.int32)}


class RowColumnActions(gymnasium.ActionWrapper, RecordConstructorArgs):
    """Actions as `MultiDiscrete([height, width])`: the row, and then the column, as in Jumanji and EnvPool."""

    def __init__(self, env: gymnasium.Env) -> None:
        _cell_actions(env)
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        inner = env.unwrapped.observation_space
        board: Any = inner["observation"] if isinstance(inner, spaces.Dict) else inner
        self._height, self._width = board.shape[-2:]
        self.action_space = spaces.MultiDiscrete([self._height, self._width])

    def action(self, action: Any) -> int:
        """The cell of a (row, column)."""
        if np.shape(action) != (2,):
            raise InputError(f"action must be a row and a column, got {action!r}")
        row = check_integer("the action's row", action[0], 0, self._height - 1)
        return row * self._width + check_integer("the action's column", action[1], 0, self._width - 1)

    def action_masks(self) -> np.ndarray:
        """The rows and then the columns that have an unopened cell, as MaskablePPO wants them."""
        unopened = self.env.get_wrapper_attr("action_masks")().reshape(self._height, self._width)
        return np.concatenate([unopened.any(axis=1), unopened.any(axis=0)])


def _cell_actions(env: Any) -> int:
    if not isinstance(env, gymnasium.Env) or not isinstance(env.action_space, spaces.Discrete):
        raise TypeError(
            f"env must be a single environment whose actions are cells, got {env}; "
            'to wrap a batch, give make_vec wrappers= and vectorization_mode="sync"'
        )
    return int(env.action_space.n)
