"""The plain game, behind those of our own wrappers that a model's spaces show."""

import math
from dataclasses import asdict
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation

from mines_agents.sb3.observations import ASK_FOR_ENV, have_same_values
from mines_env.config import Configuration
from mines_env.engine.mixed_batch import RULE_KEY
from mines_env.engine.observations import PLANES, observation_with
from mines_env.env import MinesweeperEnv
from mines_env.mixed.env import MinesweeperMixedEnv
from mines_env.mixed.padding import Padding
from mines_env.plumbing.checks import InputError
from mines_env.wrappers import MaskInObservation, MinesInObservation, RowColumnActions


class PlainGame:
    """Makes an environment of any board, with the spaces of one model."""

    def __init__(self, model: Any, normaliser: Any) -> None:
        self._observation_space = (model if normaliser is None else normaliser.venv).observation_space
        self._action_space = model.action_space
        self._checked: set[Configuration] = set()

    def __call__(self, config: Configuration) -> gymnasium.Env:
        env = self._showing(self._observation_space, config)
        if isinstance(self._action_space, spaces.MultiDiscrete):
            env = RowColumnActions(env)
        if config not in self._checked:
            self._require_the_models_spaces(env, config)
            self._checked.add(config)
        return env

    def _require_the_models_spaces(self, env: gymnasium.Env, config: Configuration) -> None:
        if not have_same_values(self._observation_space, env.observation_space):
            raise InputError(
                f"the model was trained on observations in {self._observation_space}, which a {config} board does "
                f"not give. If a wrapper made them, {ASK_FOR_ENV}"
            )
        if self._action_space != env.action_space:
            raise InputError(
                f"the model's actions are {self._action_space}, and those of a {config} board are "
                f"{env.action_space}: {ASK_FOR_ENV}"
            )

    def _showing(self, space: Any, config: Configuration) -> gymnasium.Env:
        """The environment whose observations come nearest to `space`."""
        if not isinstance(space, spaces.Dict):
            return MinesweeperEnv(observation=_observation_for(space, config.cells), **asdict(config))
        if space.keys() - {RULE_KEY} == {"observation", "mines"}:
            return self._with_mine_count(space, config)
        mask_keys = [key for key, part in space.items() if part.dtype == np.int8]
        if len(space) != 2 or len(mask_keys) != 1:
            return MinesweeperEnv(**asdict(config))
        (board_key,) = space.keys() - mask_keys
        board = space[board_key]
        is_flat = len(board.shape or ()) == 1
        return MaskInObservation(self._showing(board, config), board_key, mask_keys[0], flatten=is_flat)

    def _with_mine_count(self, space: spaces.Dict, config: Configuration) -> gymnasium.Env:
        board = space["observation"]
        shape = board.shape or ()
        env: gymnasium.Env
        if len(shape) < 2 or shape[-2:] == config.shape:
            env = MinesInObservation(self._showing(board, config))
        else:
            env = self._padded(config, Padding(*shape[-2:]), observation_with(shape))
        if RULE_KEY not in space.keys():  # noqa: SIM118  # For a space, `in` asks about values.
            return env
        rule = {RULE_KEY: np.array([config.promises_zero], np.uint8)}
        with_rule = spaces.Dict(dict(env.observation_space) | {RULE_KEY: space[RULE_KEY]})  # type: ignore[call-overload]
        return TransformObservation(env, lambda observation: observation | rule, with_rule)

    def _padded(self, config: Configuration, padding: Padding, observation: str) -> gymnasium.Env:
        largest = Configuration(width=padding.width, height=padding.height, mines=0)
        env = MinesweeperMixedEnv(boards=[largest], observation=observation)
        env.set_boards([config])
        return env


def _observation_for(space: Any, cells: int) -> str:
    """Which of our observations a space may hold, flattened or not."""
    if math.prod(space.shape or ()) == PLANES * cells:
        return "one_hot"
    is_scaled = isinstance(space, spaces.Box) and space.low.min() < 0
    return "scaled" if is_scaled else "state"
