"""The network as a Stable-Baselines3 policy."""

import math
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.distributions import CategoricalDistribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor
from torch.distributions import Categorical

from mines_agents.network.architecture import MASKED, Architecture
from mines_agents.network.module import MinesweeperNetwork, modules_in
from mines_agents.network.moves import levelled
from mines_agents.sb3.observations import board_space, codes_of, states_of
from mines_agents.sb3.policy_keywords import checked_keywords, without_stock_layers
from mines_agents.sb3.practice_env import PracticeSpace
from mines_agents.sb3.rates import let_follow
from mines_env.config import FIRST_CLICKS, ZERO_PROMISES
from mines_env.engine.mixed_batch import RULE_KEY
from mines_env.plumbing.checks import InputError, check_choice


class MinesweeperPolicy(ActorCriticPolicy):
    """A policy for stock `PPO` or `MaskablePPO` that masks opened cells itself, and whose weights fit any board size.

    It takes any of our observations, alone or in the `Dict` of `MinesInObservation`.

    Args:
        observation_space: From Stable-Baselines3.
        action_space: From Stable-Baselines3.
        lr_schedule: From Stable-Baselines3.
        architecture: The fields of an `Architecture`. By default the network uses the mine count if it can have it.
        mines: The board's mine count, for an observation that lacks it.
        first_click: The board's first-click rule. By default a network that is given it learns where to start.
    """

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        architecture: dict[str, Any] | None = None,
        mines: int | None = None,
        first_click: str | None = None,
        **keywords: Any,
    ) -> None:
        has_count = isinstance(observation_space, spaces.Dict) and "mines" in observation_space.spaces
        if action_space != spaces.Discrete(math.prod(board_space(observation_space, "MinesweeperPolicy").shape[-2:])):
            raise InputError(
                f"MinesweeperPolicy needs an action for each cell, got {action_space} for {observation_space}"
            )
        if isinstance(observation_space, PracticeSpace):
            first_click = first_click or observation_space.board.first_click
            architecture = observation_space.sizes | (architecture or {})
        defaults: dict[str, Any] = {
            "mine_count": has_count or mines is not None,
            "start": "learned" if first_click else "untold",
        }
        self.architecture = Architecture(**defaults | (architecture or {}))
        self.mines = mines
        self.first_click = first_click and check_choice("first_click", first_click, FIRST_CLICKS)
        super().__init__(observation_space, action_space, lr_schedule, **checked_keywords(keywords))

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = MinesweeperNetwork(self.architecture)
        self.network.untrained = "risks"
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]
        let_follow(lr_schedule, self.optimizer)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {"architecture": asdict(self.architecture), "mines": self.mines, "first_click": self.first_click}
        return without_stock_layers(super()._get_constructor_parameters()) | own

    def forward(
        self, obs: PyTorchObs, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Actions (n,), the positions' values (n, 1), and the actions' log-probabilities (n,)."""
        distribution, values = self._judge(obs, action_masks)
        actions = _choose(distribution, deterministic)
        return actions, _expected(values, distribution), distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: PyTorchObs, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The value is that of the cell that was opened, so that each return teaches the cell that earned it."""
        distribution, values = self._judge(obs, action_masks)
        values = values.gather(1, actions.view(-1, 1))
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: PyTorchObs, action_masks: Any = None) -> CategoricalDistribution:
        """The chance of each cell, which is zero for those that are open."""
        return self._judge(obs, action_masks)[0]

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        """The positions' values, (n, 1)."""
        distribution, values = self._judge(obs)
        return _expected(values, distribution)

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
            return self._predict_plain(observation, deterministic, action_masks), state
        if action_masks is None:
            return super().predict(observation, state, episode_start, deterministic)
        self.set_training_mode(False)
        observed, is_batch = self.obs_to_tensor(observation)
        with torch.no_grad():
            actions = _choose(self.get_distribution(observed, action_masks), deterministic).cpu().numpy()
        return (actions if is_batch else actions.squeeze(0)), state

    def obs_to_tensor(self, observation: Any) -> tuple[PyTorchObs, bool]:
        """The observation as a batch of tensors, and whether it was a batch. It takes what `predict` takes."""
        if self._is_of_plain_game(observation):
            observation = self._practice_space().from_plain(observation)
        return super().obs_to_tensor(observation)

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

    def _predict_plain(self, observation: Any, deterministic: bool, action_masks: Any) -> np.ndarray:
        space = self._practice_space()
        if action_masks is not None:
            masks = np.reshape(action_masks, (-1, space.board.cells))
            action_masks = np.stack([space.padding.mask(mask, space.board) for mask in masks])
        padded = space.from_plain(observation)
        actions, _ = MinesweeperPolicy.predict(self, padded, None, None, deterministic, action_masks)
        return space.padding.cells_of(actions, space.board)

    def set_training_mode(self, mode: bool) -> None:
        """Stable-Baselines3 calls this before every move, so it does nothing where nothing would change."""
        if any(part.training != mode for part in modules_in(self)):
            super().set_training_mode(mode)

    def _predict(self, observation: PyTorchObs, deterministic: bool = False) -> Tensor:
        return _choose(self.get_distribution(observation), deterministic)

    def _judge(self, obs: PyTorchObs, action_masks: Any = None) -> tuple[CategoricalDistribution, Tensor]:
        parts = obs if isinstance(obs, dict) else {"observation": obs}
        states = states_of(parts["observation"])
        mines = codes_of(parts["mines"])[:, 0] if "mines" in parts else self.mines
        promises = codes_of(parts[RULE_KEY])[:, 0] > 0 if RULE_KEY in parts else self.first_click in ZERO_PROMISES
        outputs = self.network.infer(states, mines, promises)
        logits = outputs.logits
        if action_masks is not None:
            allowed = torch.as_tensor(action_masks, device=logits.device).bool().reshape(logits.shape)
            logits = logits.masked_fill(~allowed, 2 * MASKED)  # Below even the cells that a fixed start bars.
        distribution = CategoricalDistribution(logits.shape[1])
        # Unchecked, because rounding fails PyTorch's simplex check on boards of a thousand cells.
        distribution.distribution = Categorical(logits=logits, validate_args=False)
        return distribution, outputs.values


with suppress(ImportError):  # MaskablePPO asks for its own class of policy, whose methods this one has.
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

    MaskableActorCriticPolicy.register(MinesweeperPolicy)


def _choose(distribution: Any, deterministic: bool) -> Tensor:
    if not deterministic:
        return distribution.sample()
    logits = distribution.distribution.logits
    return torch.from_numpy(levelled(logits.detach().cpu().numpy()).argmax(axis=1)).to(logits.device)


def _expected(values: Tensor, distribution: Any) -> Tensor:
    """A position's value: that of its cells, weighted by the policy."""
    return (distribution.distribution.probs * values).sum(dim=1, keepdim=True)
