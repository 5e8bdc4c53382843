"""Wrappers that put more of what a player knows into the observation."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from mines_env._support.checks import InputError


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
        _require_cell_actions(env)
        RecordConstructorArgs.__init__(self, observation_key=observation_key, mask_key=mask_key, flatten=flatten)
        super().__init__(env)
        self._observation_key, self._mask_key, self._flatten = observation_key, mask_key, flatten
        inner = spaces.flatten_space(env.observation_space) if flatten else env.observation_space
        mask = spaces.Box(0, 1, (env.get_wrapper_attr("config").cells,), np.int8)
        self.observation_space = spaces.Dict({observation_key: inner, mask_key: mask})

    def observation(self, observation: Any) -> dict[str, Any]:
        if self._flatten:
            observation = spaces.flatten(self.env.observation_space, observation)
        mask = self.env.get_wrapper_attr("action_masks")().astype(np.int8)
        return {self._observation_key: observation, self._mask_key: mask}


class MinesInObservation(gymnasium.ObservationWrapper, RecordConstructorArgs):
    """A `Dict` of `"observation"` and `"mines"`: the board's mine count, which endgames need, as int32 (1,)."""

    def __init__(self, env: gymnasium.Env) -> None:
        _require_cell_actions(env)
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self.observation_space = mines_in_observation_space(env.observation_space, env.get_wrapper_attr("config").cells)

    def observation(self, observation: Any) -> dict[str, Any]:
        mines = self.env.get_wrapper_attr("game").config.mines
        return {"observation": observation, "mines": np.array([mines], np.int32)}


def mines_in_observation_space(board: spaces.Space, cells: int) -> spaces.Dict:
    return spaces.Dict({"observation": board, "mines": spaces.Box(0, cells, (1,), np.int32)})


def _require_cell_actions(env: Any) -> None:
    if not isinstance(env, gymnasium.Env) or not isinstance(env.action_space, spaces.Discrete):
        raise TypeError(
            f"env must be a single environment whose actions are cells, got {env}; "
            'to wrap a batch, give make_vec wrappers= and vectorization_mode="sync"'
        )
