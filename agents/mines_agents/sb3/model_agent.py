"""A Stable-Baselines3 model that is scored without `make_env`, on what its own environment shows of its wrappers."""

from typing import Any

import numpy as np
from gymnasium import spaces

from mines_agents.agent import Agent, PlaysAlone, agent_name
from mines_agents.network.agent import NetworkAgent
from mines_agents.sb3.observations import (
    ASK_FOR_ENV,
    observations_for,
    padding_of,
    require_plain_observations,
    require_unwrapped,
)
from mines_agents.sb3.policy import MinesweeperPolicy
from mines_agents.sb3.predictor import Predictor
from mines_agents.sb3.transfer import network_of
from mines_agents.sb3.trials import doubt_about
from mines_agents.sb3.wrapping import Wrapping
from mines_env.config import UNOPENED, Configuration
from mines_env.game import RecordedGame
from mines_env.shared.checks import InputError


def agent_of_model(model: Any, mask: bool = False) -> tuple[Agent | PlaysAlone, str]:
    """The agent, and any doubt to warn of."""
    policy = getattr(model, "policy", model)
    if (network := network_of(model)) is not None:
        require_plain_observations(model)
        doubt = doubt_about(model, copies_wrappers=False)
        if type(policy) is not MinesweeperPolicy:
            doubt = f"only the network of {type(policy).__name__} is played, and not its own code: {ASK_FOR_ENV}"
        return NetworkAgent(network, agent_name(model)), doubt
    wrapping = Wrapping(model)
    if not wrapping.matters:
        require_unwrapped(model)
    kind = ModelInItsEnv if hasattr(policy, "lstm_actor") or wrapping.matters else ModelAgent
    return kind(model, wrapping, mask), doubt_about(model, copies_wrappers=True)


class _Model:
    may_pass = True  # An action on the padding of mixed boards is no move.

    def __init__(self, model: Any, wrapping: Wrapping, mask: bool) -> None:
        self._predictor, self._wrapping = Predictor(model, mask, wrapping.layers), wrapping
        self._predictor.add_to_hash(wrapping.statistics())
        self._observation_space, self._action_space = model.observation_space, model.action_space
        self.name, self.weights_hash = self._predictor.name, self._predictor.weights_hash


class ModelAgent(_Model):
    """A model without memory, on observations that the position alone gives."""

    def act(self, states: np.ndarray, config: Configuration) -> np.ndarray:
        space = self._observation_space
        observations, padding = observations_for(space, states, config), padding_of(space, config)
        if self._action_space != spaces.Discrete(padding.cells):
            raise InputError(
                f"the model's actions are {self._action_space}, and a {config} board's are its {config.cells} "
                f"cells: {ASK_FOR_ENV}"
            )
        actions = self._predictor.predict(observations, action_masks=padding.masks(states == UNOPENED, config))[0]
        return padding.cells_of(actions, config, self._wrapping.pads_to_nearest)


class ModelInItsEnv(_Model):
    """A model with memory, or behind wrappers. It plays in copies of its own environment."""

    def play_alone(self, config: Configuration, resets: list[dict[str, Any]]) -> list[RecordedGame]:
        size, games = self._wrapping.batch_size or len(resets), []
        filled = resets + resets[-1:] * (-len(resets) % size)
        for first in range(0, len(filled), size):
            games += self._play_batch(config, filled[first : first + size])
        return games[: len(resets)]

    def _play_batch(self, config: Configuration, resets: list[dict[str, Any]]) -> list[RecordedGame]:
        envs, slots = self._wrapping.new_envs(config, resets)
        observations, memory, starts = envs.reset(), None, np.ones(len(resets), bool)
        while not all(slot.is_over for slot in slots):
            masks = np.stack(envs.env_method("action_masks"))
            actions, memory = self._predictor.predict(observations, memory, starts, action_masks=masks)
            observations, _, starts, _ = envs.step(actions)
        return [slot.history[-1] for slot in slots]
