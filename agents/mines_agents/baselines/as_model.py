"""An agent as a model with `predict`, for tools that expect one of Stable-Baselines3."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mines_agents.agent import Agent, agent_name, as_agent, check_states, takes
from mines_agents.baselines.loading import acting_agent_of
from mines_agents.baselines.names import Name
from mines_env.config import OPENED_MINE, Configuration, config_of
from mines_env.engine.observations import PLANES, is_scaled, states_in
from mines_env.plumbing.checks import InputError, check_seed
from mines_env.wrappers import BOARD_KEYS


def as_model(agent: Agent | Callable[..., Any] | Name, config: Configuration | str, *, seed: int = 0) -> "AgentModel":
    """Give any agent the `predict` of Stable-Baselines3, so that tools such as `evaluate_policy` can play it.

    Args:
        agent: An object with `act(states, config)`, such a function, or whatever `load_agent` takes.
        config: The board that it will play, or a level's name or id.
        seed: Fixes the moves of an agent that needs chance.
    """
    return AgentModel(as_agent(acting_agent_of(agent)), config_of(config), check_seed(seed))


class AgentModel:
    """What `as_model` returns."""

    def __init__(self, agent: Agent, config: Configuration, seed: int) -> None:
        self.name = agent_name(agent)
        self._agent = agent
        self._config = config
        self._random = np.random.default_rng(seed) if takes(agent.act, "seeds") else None

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        seeds: np.ndarray | None = None,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, Any]:
        """The action for one observation, or those for a batch, and `state` as it came.

        An observation is a state layer, or a one-hot or scaled board. It may be padded, or in a `Dict` of our wrappers.
        sb3-contrib's tools pass `action_masks`. They are not used, since the board shows the same.
        """
        config = self._config
        boards = self._boards_in(observation)
        states = boards.reshape(-1, *boards.shape[-2:])
        padding = np.ones(states.shape[1:], bool)
        padding[: config.height, : config.width] = False
        if (states[:, padding] != OPENED_MINE).any():
            raise InputError(f"observation must be of a {config} board, as config says, got the shape {boards.shape}")
        extra = {}
        if self._random is not None:
            extra["seeds"] = self._random.integers(2**64, size=len(states), dtype=np.uint64) if seeds is None else seeds
        cells = self._agent.act(check_states(states[:, : config.height, : config.width], config), config, **extra)
        y, x = np.divmod(cells, config.width)
        return (y * states.shape[2] + x).reshape(boards.shape[:-2]), state

    def _boards_in(self, observation: Any) -> np.ndarray:
        """One state layer, or a batch of them."""
        while isinstance(observation, dict):
            mines = np.asarray(observation.get("mines", self._config.mines))
            if (mines != self._config.mines).any():
                raise InputError(f"observation has mines={np.unique(mines)}, and config has {self._config.mines}")
            keys = [key for key in BOARD_KEYS if key in observation]
            if not keys:
                raise InputError(f"observation must hold the board under one of {BOARD_KEYS}, got {list(observation)}")
            observation = observation[keys[0]]
        boards = np.asarray(observation)
        if is_scaled(boards) and boards.min() < 0:
            boards = states_in(boards, "scaled")
        if boards.dtype.kind == "f" and (boards == boards.round()).all():
            boards = boards.astype(np.int64)
        # No twelve positions of real games have exactly one code 1 for every cell, and zeros otherwise.
        if boards.ndim in (3, 4) and boards.shape[-3] == PLANES and (boards.sum(axis=-3) == 1).all():
            boards = boards.argmax(axis=-3)
        if boards.ndim not in (2, 3):
            raise InputError(
                f"observation must be a state layer, a one-hot or scaled board, or a batch, got {boards.shape}"
            )
        return boards
