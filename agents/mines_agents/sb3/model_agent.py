"""A user's own Stable-Baselines3 model as an agent."""

import inspect
from typing import Any

import numpy as np
from gymnasium import spaces

from mines_agents.agent import Agent, PlaysAlone
from mines_agents.network.agent import NetworkAgent
from mines_agents.network.module import as_arrays
from mines_agents.network.storage import checksum
from mines_agents.sb3.observations import observations_for, require_plain_observations
from mines_agents.sb3.transfer import network_of
from mines_agents.sb3.wrapping import Wrapping
from mines_env._support.checks import InputError
from mines_env.config import UNOPENED, Configuration


def agent_of_model(model: Any) -> Agent | PlaysAlone:
    if (network := network_of(model)) is not None:
        require_plain_observations(model)
        return NetworkAgent(network, type(model).__name__)
    wrapping = Wrapping(model)
    has_memory = hasattr(getattr(model, "policy", model), "lstm_actor")
    return ModelInItsEnv(model, wrapping) if has_memory or wrapping.matters else ModelAgent(model)


class _Model:
    """Plays a model's most likely move, with masks if it takes them."""

    def __init__(self, model: Any) -> None:
        self.name = type(model).__name__
        self._policy = getattr(model, "policy", model)  # Unlike the model, this can be sent to a worker.
        self._takes_masks = "action_masks" in inspect.signature(self._policy.predict).parameters
        self.weights_hash = checksum(as_arrays(self._policy.state_dict()))


class ModelAgent(_Model):
    """A model without memory, on observations that the position alone gives."""

    def act(self, states: np.ndarray, config: Configuration) -> np.ndarray:
        observations = observations_for(self._policy.observation_space, states, config)
        if self._policy.action_space != spaces.Discrete(config.cells):
            raise InputError(
                f"the model's actions are {self._policy.action_space}, and a {config} board's are its {config.cells} "
                "cells: give the model its env, with model.set_env, so that its wrappers can be used"
            )
        masks = {"action_masks": states.reshape(len(states), -1) == UNOPENED} if self._takes_masks else {}
        return self._policy.predict(observations, deterministic=True, **masks)[0]


class ModelInItsEnv(_Model):
    """A model with memory, or behind wrappers. It plays in copies of its own environment."""

    def __init__(self, model: Any, wrapping: Wrapping) -> None:
        super().__init__(model)
        self._wrapping = wrapping
        if statistics := wrapping.statistics():
            self.weights_hash = checksum(statistics, self.weights_hash)

    def play_alone(self, config: Configuration, seeds: np.ndarray, layouts: np.ndarray | None) -> list[list[int]]:
        size, moves = self._wrapping.batch_size or len(seeds), []
        for first in range(0, len(seeds), size):
            games = np.arange(first, first + size).clip(max=len(seeds) - 1)  # The last batch may need filling.
            moves += self._play_batch(config, seeds[games], None if layouts is None else layouts[games])
        return moves[: len(seeds)]

    def _play_batch(self, config: Configuration, seeds: np.ndarray, layouts: np.ndarray | None) -> list[list[int]]:
        envs, games = self._wrapping.new_envs(config, seeds, layouts)
        observations, memory, starts = envs.reset(), None, np.ones(len(seeds), bool)
        while not all(game.is_over for game in games):
            masks = {"action_masks": np.stack(envs.env_method("action_masks"))} if self._takes_masks else {}
            actions, memory = self._policy.predict(observations, memory, starts, deterministic=True, **masks)
            observations, _, starts, _ = envs.step(actions)
        return [game.checked_moves() for game in games]
