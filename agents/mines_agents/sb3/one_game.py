"""An environment that plays one game of an evaluation, under a user's wrappers."""

from dataclasses import asdict
from typing import Any

import gymnasium
import numpy as np

from mines_agents.sb3.observations import ASK_FOR_ENV, observations_for, padding_of
from mines_env.config import Configuration
from mines_env.env import MinesweeperEnv
from mines_env.game import RecordedGame
from mines_env.shared.checks import InputError, check_integer


class OneGame(MinesweeperEnv):
    """Plays one given game, whatever a reset asks for."""

    history: list[RecordedGame]

    def __init__(self, config: Configuration, reset: dict[str, Any], space: gymnasium.Space, to_nearest: bool) -> None:
        super().__init__(**asdict(config))
        self._reset, self._padding, self._to_nearest = reset, padding_of(space, config), to_nearest
        self.observation_space, self.action_space = space, gymnasium.spaces.Discrete(self._padding.cells)
        self.is_over = False
        self.history = []
        self.reset()

    def reset(self, **_: Any) -> tuple[Any, dict[str, Any]]:
        if any(game.moves for game in self.history):
            raise InputError(f"a wrapper of the model's env resets a game that has begun: {ASK_FOR_ENV}")
        state, info = super().reset(**self._reset)
        return self._observed(state), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        action = check_integer("action", action, 0, self._padding.cells - 1)
        state, *rest = self._step(int(self._padding.cells_of(action, self.config, self._to_nearest)))
        return self._observed(state), *rest  # type: ignore[return-value]

    def action_masks(self) -> np.ndarray:
        return self._padding.masks(super().action_masks()[None], self.config)[0]

    def _observed(self, state: np.ndarray) -> Any:
        batch = observations_for(self.observation_space, state[None], self.game.config)
        return {key: rows[0] for key, rows in batch.items()} if isinstance(batch, dict) else batch[0]


class NeverDone(gymnasium.Wrapper):
    """Holds a finished game's last observation, so that a `VecEnv` does not start another."""

    def __init__(self, env: gymnasium.Env, game: OneGame) -> None:
        super().__init__(env)
        self._one_game, self._steps_left = game, 16 * game.config.cells  # In case a wrapper swallows moves.

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._one_game.is_over:
            self._last, _, terminated, truncated, _ = self.env.step(action)
            self._steps_left -= 1
            self._one_game.is_over = terminated or truncated or self._steps_left == 0
        return self._last, 0.0, False, False, {}
