"""A user's own Stable-Baselines3 model as an agent."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from mines_agents.agent import Agent, PlaysAlone
from mines_agents.network.agent import NetworkAgent
from mines_agents.network.architecture import MASKED
from mines_agents.network.module import as_arrays
from mines_agents.network.storage import checksum
from mines_agents.sb3.observations import observations_for, padding_of, require_plain_observations
from mines_agents.sb3.transfer import network_of
from mines_agents.sb3.wrapping import Wrapping
from mines_env._support.checks import InputError
from mines_env.config import UNOPENED, Configuration


def agent_of_model(model: Any, mask: bool = False) -> Agent | PlaysAlone:
    if (network := network_of(model)) is not None:
        require_plain_observations(model)
        return NetworkAgent(network, type(model).__name__)
    wrapping = Wrapping(model)
    has_memory = hasattr(getattr(model, "policy", model), "lstm_actor")
    return (ModelInItsEnv if has_memory or wrapping.matters else ModelAgent)(model, wrapping, mask)


class _Model:
    """Plays a model's most likely move: with masks if it takes them, or if it is to be masked."""

    may_pass = True  # An action on the padding of mixed boards is no move.

    def __init__(self, model: Any, wrapping: Wrapping, mask: bool) -> None:
        self._policy = getattr(model, "policy", model)  # Unlike the model, this can be sent to a worker.
        self._wrapping = wrapping
        self._takes_masks = "action_masks" in inspect.signature(self._policy.predict).parameters
        self._masked_layer = _scoring_layer(self._policy, wrapping) if mask and not self._takes_masks else None
        self.name = type(model).__name__ + ("" if self._masked_layer is None else " (masked)")
        self.weights_hash = checksum(as_arrays(self._policy.state_dict()))
        if statistics := wrapping.statistics():
            self.weights_hash = checksum(statistics, self.weights_hash)

    def _predict(self, observations: Any, masks: Callable[[], np.ndarray], *memory: Any) -> tuple[np.ndarray, Any]:
        if self._masked_layer is None:
            given = {"action_masks": masks()} if self._takes_masks else {}
            return self._policy.predict(observations, *memory, deterministic=True, **given)

        def bar(_: Any, __: Any, scores: Tensor) -> Tensor:
            barred = torch.from_numpy(~masks()).to(scores.device)
            return scores.masked_fill(barred if scores.ndim == 2 else barred[:, None], MASKED)  # Or by quantile.

        with self._masked_layer.register_forward_hook(bar):
            return self._policy.predict(observations, *memory, deterministic=True)


class ModelAgent(_Model):
    """A model without memory, on observations that the position alone gives."""

    def act(self, states: np.ndarray, config: Configuration) -> np.ndarray:
        space = self._policy.observation_space
        observations, padding = observations_for(space, states, config), padding_of(space, config)
        if self._policy.action_space != spaces.Discrete(padding.cells):
            raise InputError(
                f"the model's actions are {self._policy.action_space}, and a {config} board's are its {config.cells} "
                "cells: give the model its env, with model.set_env, so that its wrappers can be used"
            )
        actions = self._predict(observations, lambda: padding.masks(states == UNOPENED, config))[0]
        return padding.cells_of(actions, config, self._wrapping.pads_to_nearest)


class ModelInItsEnv(_Model):
    """A model with memory, or behind wrappers. It plays in copies of its own environment."""

    def play_alone(self, config: Configuration, resets: list[dict[str, Any]]) -> list[list[int]]:
        size, moves = self._wrapping.batch_size or len(resets), []
        filled = resets + resets[-1:] * (-len(resets) % size)
        for first in range(0, len(filled), size):
            moves += self._play_batch(config, filled[first : first + size])
        return moves[: len(resets)]

    def _play_batch(self, config: Configuration, resets: list[dict[str, Any]]) -> list[list[int]]:
        envs, games = self._wrapping.new_envs(config, resets)
        observations, memory, starts = envs.reset(), None, np.ones(len(resets), bool)
        while not all(game.is_over for game in games):
            actions, memory = self._predict(
                observations, lambda: np.stack(envs.env_method("action_masks")), memory, starts
            )
            observations, _, starts, _ = envs.step(actions)
        return [game.checked_moves() for game in games]


def _scoring_layer(policy: Any, wrapping: Wrapping) -> nn.Module:
    """The layer whose highest output is the move."""
    layers = [getattr(policy, name) for name in ("action_net", "q_net", "quantile_net") if hasattr(policy, name)]
    if not layers or wrapping.changes_actions or not isinstance(policy.action_space, spaces.Discrete):
        raise InputError(
            "mask needs a model with a score for each cell, as PPO, A2C and DQN have without an action wrapper"
        )
    return layers[0]
