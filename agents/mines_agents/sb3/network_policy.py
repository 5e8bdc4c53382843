"""What our policies for PPO and for DQN share: a `Network`, and the observations that it reads."""

import math
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor

from mines_agents.network.architecture import MASKED, Architecture
from mines_agents.network.base import Network, modules_in
from mines_agents.network.making import new_network
from mines_agents.network.moves import levelled
from mines_agents.network.names import GRAPH, NetworkChoice, maker_of
from mines_agents.network.outputs import Outputs
from mines_agents.sb3.observations import board_space, codes_of, states_of
from mines_agents.sb3.policy_keywords import checked_keywords, without_stock_layers
from mines_agents.sb3.practice_env import PracticeSpace
from mines_env.config import FIRST_CLICKS, ZERO_PROMISES
from mines_env.engine.mixed_batch import RULE_KEY
from mines_env.plumbing.checks import InputError, check_choice


class Told(NamedTuple):
    """What a policy was told of the board. An observation that shows the same comes first."""

    mines: int | None
    first_click: str | None

    def outputs(self, network: Network, obs: PyTorchObs) -> Outputs:
        parts = obs if isinstance(obs, dict) else {"observation": obs}
        states = states_of(parts["observation"])
        mines = codes_of(parts["mines"])[:, 0] if "mines" in parts else self.mines
        promises = codes_of(parts[RULE_KEY])[:, 0] > 0 if RULE_KEY in parts else self.first_click in ZERO_PROMISES
        return network.infer(states, mines, promises)


class NetworkPolicy(BasePolicy):
    """It comes before a stock policy among a class's bases, and that class builds its layers with `_new_network`."""

    network: Network
    _curves_values = False

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        architecture: dict[str, Any] | None = None,
        mines: int | None = None,
        first_click: str | None = None,
        network: NetworkChoice = GRAPH,
        **keywords: Any,
    ) -> None:
        name = type(self).__name__
        self._board_shape = board_space(observation_space, name).shape[-2:]
        if action_space != spaces.Discrete(math.prod(self._board_shape)):
            raise InputError(f"{name} needs an action for each cell, got {action_space} for {observation_space}")
        if architecture and network != GRAPH:
            raise InputError("architecture is the shape of the graph network: with another network, leave it out")
        if isinstance(observation_space, PracticeSpace):
            first_click = first_click or observation_space.board.first_click
            architecture = observation_space.sizes | (architecture or {})
        has_count = isinstance(observation_space, spaces.Dict) and "mines" in observation_space.spaces
        defaults: dict[str, Any] = {
            "mine_count": has_count or mines is not None,
            "start": "learned" if first_click else "untold",
            "curved_values": self._curves_values,
        }
        self.architecture = Architecture(**defaults | (architecture or {}))
        self.mines = mines
        self.first_click = first_click and check_choice("first_click", first_click, FIRST_CLICKS)
        self._choice = network if network == GRAPH else maker_of(network)
        super().__init__(observation_space, action_space, lr_schedule, **checked_keywords(keywords, network))

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, Any]:
        """The action for one observation, or those for a batch, and `state` as it came.

        A model of `make_practice_env` also takes the observations of its board's plain environment.
        """
        if self._is_of_plain_game(observation):
            predict = partial(NetworkPolicy.predict, self)
            return self._practice_space().predict_plain(predict, observation, deterministic, action_masks), state
        if action_masks is None:
            return super().predict(observation, state, episode_start, deterministic)
        self.set_training_mode(False)
        observed, is_batch = self.obs_to_tensor(observation)
        with torch.no_grad():
            actions = self._predict_among(observed, deterministic, action_masks).cpu().numpy()
        return (actions if is_batch else actions.squeeze(0)), state

    def obs_to_tensor(self, observation: Any) -> tuple[PyTorchObs, bool]:
        """The observation as a batch of tensors, and whether it was a batch. It takes what `predict` takes."""
        if self._is_of_plain_game(observation):
            observation = self._practice_space().from_plain(observation)
        return super().obs_to_tensor(observation)

    def set_training_mode(self, mode: bool) -> None:
        """Stable-Baselines3 calls this before every move, so it does nothing where nothing would change."""
        if any(part.training != mode for part in modules_in(self)):
            super().set_training_mode(mode)

    @property
    def _told(self) -> Told:
        return Told(self.mines, self.first_click)

    def _new_network(self) -> Network:
        fields = asdict(self.architecture) if self._choice == GRAPH else {"mine_count": self.architecture.mine_count}
        network = new_network(self._choice, fields, self._board_shape)
        network.untrained = "risks"
        return network

    def _get_constructor_parameters(self) -> dict[str, Any]:
        architecture = asdict(self.architecture) if self._choice == GRAPH else None
        own = {"network": self._choice, "architecture": architecture, **self._told._asdict()}
        return without_stock_layers(super()._get_constructor_parameters()) | own

    def _predict_among(self, obs: PyTorchObs, deterministic: bool, action_masks: Any) -> Tensor:
        raise NotImplementedError

    def _is_of_plain_game(self, observation: Any) -> bool:
        return isinstance(self.observation_space, spaces.Dict) and not isinstance(observation, dict | tuple)

    def _practice_space(self) -> PracticeSpace:
        space = self.observation_space
        if not isinstance(space, PracticeSpace):
            raise InputError(
                f"observation must be a dict with {list(space)}, as in this model's training. "  # type: ignore[call-overload]
                "For the plain game, use evaluate(model, board) or to_sb3(model, env)"
            )
        return space


def only_allowed(scores: Tensor, action_masks: Any) -> Tensor:
    """A score for each cell, (n, cells), and the lowest of all where the masks bar it."""
    if action_masks is None:
        return scores
    allowed = torch.as_tensor(action_masks, device=scores.device).bool().reshape(scores.shape)
    return scores.masked_fill(~allowed, 2 * MASKED)  # Below even the cells that a fixed start bars.


def best_cells(logits: Tensor) -> Tensor:
    return torch.from_numpy(levelled(logits.detach().cpu().numpy()).argmax(axis=1)).to(logits.device)
