"""A Stable-Baselines3 model in the plain game, which it is shown as its spaces ask. It needs no environments."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from mines_agents.agent import move_seeds
from mines_agents.envs.observations import ASK_FOR_ENV, have_same_values
from mines_agents.evaluation.chunks import Chunk
from mines_agents.evaluation.players import Player
from mines_agents.models.predictor import Predictor
from mines_env.config import UNOPENED
from mines_env.engine.mixed_batch import RULE_KEY
from mines_env.engine.observations import PLANES, observed, space_of_board
from mines_env.mixed.padding import Padding
from mines_env.plumbing.checks import InputError


class InPlainGame(Player):
    method = "predict"
    goes_on_after_no_move = True  # A move on the padding is a repeat.

    def __init__(self, predictor: Predictor, observation_space: spaces.Space, action_space: spaces.Space) -> None:
        super().__init__(predictor)
        self._observation_space = observation_space
        self._action_space = action_space

    def begin(self, chunk: Chunk) -> None:
        super().begin(chunk)
        self._padding = Padding(*_padded_shape(self._observation_space) or chunk.config.shape)
        self._padding.require_fit(chunk.config)
        self._states = np.zeros((chunk.games, *self._padding), np.uint8)
        self._memory = None
        self._require_spaces()

    def choose(self, states: np.ndarray, games: np.ndarray, move: int) -> np.ndarray:
        padded = self._padding.boards(states)
        opened_nothing = np.zeros(len(self._states), bool)
        opened_nothing[games] = (padded == self._states[games]).all(axis=(1, 2)) & (move > 0)
        self._states[games] = padded
        rows = games if self._memory is None else np.arange(len(self._states))  # A memory has a row for every game.
        shown = self._states[rows]
        is_running = np.isin(rows, games)
        actions, self._memory = self.agent.predict(
            self._observations(self._observation_space, shown),
            self._memory,
            episode_start=~is_running | (move == 0),
            deterministic=True,
            seeds=move_seeds(self._seeds[rows], move),
            opened_nothing=opened_nothing[rows],
            action_masks=self._masks(shown == UNOPENED),
        )
        if isinstance(self._action_space, spaces.MultiDiscrete):
            actions = np.ravel_multi_index(tuple(actions.T), self._padding)
        return self._padding.cells_of(self._checked(actions, len(rows), self._padding.cells)[is_running], self._config)

    def _observations(self, space: Any, states: np.ndarray, key: str = "") -> Any:
        if isinstance(space, spaces.Dict):
            return {key: self._observations(part, states, key) for key, part in space.items()}
        if key == "mines":
            return np.full((len(states), 1), self._config.mines, np.int32)
        if key == RULE_KEY:
            return np.full((len(states), 1), self._config.promises_zero, np.uint8)
        if _is_mask(space, key):
            return (states == UNOPENED).reshape(len(states), -1).view(np.int8)
        return observed(states, _observation_for(space, self._padding.cells)).reshape(len(states), *space.shape)

    def _masks(self, unopened: np.ndarray) -> np.ndarray:
        if isinstance(self._action_space, spaces.MultiDiscrete):
            return np.concatenate([unopened.any(axis=2), unopened.any(axis=1)], axis=1)
        return unopened.reshape(len(unopened), -1)

    def _require_spaces(self) -> None:
        if not self._can_show(self._observation_space):
            raise InputError(
                f"the model was trained on observations in {self._observation_space}, which a {self._config} board "
                f"does not give. If a wrapper made them, {ASK_FOR_ENV}"
            )
        cells = spaces.Discrete(self._padding.cells)
        if self._action_space not in (cells, spaces.MultiDiscrete(list(self._padding))):
            raise InputError(
                f"the model's actions are {self._action_space}, and those of a {self._config} board are {cells}: "
                f"{ASK_FOR_ENV}"
            )

    def _can_show(self, space: Any, key: str = "") -> bool:
        """Whether the plain game or our own wrappers give this space."""
        cells = self._padding.cells
        if isinstance(space, spaces.Dict):
            has_mask = len(space) == 2 and sum(_is_mask(part, key) for key, part in space.items()) == 1
            is_ours = has_mask or space.keys() - {RULE_KEY} == {"observation", "mines"}
            return is_ours and all(self._can_show(part, key) for key, part in space.items())
        if key in ("mines", RULE_KEY):
            return have_same_values(space, spaces.Box(0, cells if key == "mines" else 1, (1,)))
        if _is_mask(space, key):
            return have_same_values(space, spaces.Box(0, 1, (cells,)))
        board = space_of_board(self._padding, _observation_for(space, cells))
        return have_same_values(space, board) or (bool(key) and have_same_values(space, spaces.flatten_space(board)))


def _is_mask(space: Any, key: str) -> bool:
    return bool(key) and space.dtype == np.int8


def _padded_shape(space: Any) -> tuple[int, ...]:
    """Only boards that come with their mine count may be padded. For any others it is empty."""
    if not isinstance(space, spaces.Dict):
        return ()
    if space.keys() >= {"observation", "mines"} and len(space["observation"].shape or ()) >= 2:
        return space["observation"].shape[-2:]  # type: ignore[index]
    return max(map(_padded_shape, space.values()), default=())


def _observation_for(space: Any, cells: int) -> str:
    """Which of our observations a space may hold, flattened or not."""
    if math.prod(space.shape or ()) == PLANES * cells:
        return "one_hot"
    is_scaled = isinstance(space, spaces.Box) and space.low.min() < 0
    return "scaled" if is_scaled else "state"
