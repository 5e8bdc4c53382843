"""What our policies for PPO and for DQN share: a `Network`, and the observations that it reads."""

import math
from dataclasses import asdict
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from stable_baselines3.common.utils import get_device
from torch import Tensor

from mines_agents.agent import is_overridden
from mines_agents.envs.curriculum import PracticeSpace
from mines_agents.envs.observations import board_space, codes_of, states_of
from mines_agents.networks.base import Network, modules_in
from mines_agents.networks.factory import new_network
from mines_agents.networks.graph.architecture import MASKED, Architecture
from mines_agents.networks.names import GRAPH, NetworkChoice, maker_of
from mines_agents.networks.optimizer import Soap
from mines_agents.networks.outputs import Outputs, break_ties, require_finite
from mines_agents.policies.plain_observations import (
    from_plain,
    has_mine_count,
    is_plain,
    padding_of,
    predict_plain,
    require_board,
)
from mines_env.config import FIRST_CLICKS, ZERO_PROMISES, Configuration, config_of
from mines_env.engine.mixed_batch import RULE_KEY
from mines_env.plumbing.checks import InputError, check_choice

# The data change with every rollout, so old gradients soon mislead. The decay makes the network forget what it took
# from the luck of early guesses.
OPTIMIZER_SETTINGS = {"momentum": 0.8, "weight_decay": 0.1}

_OF_STOCK_LAYERS = (
    "net_arch",
    "features_extractor_class",
    "features_extractor_kwargs",
    "share_features_extractor",
    "activation_fn",
    "ortho_init",
)


_CHOOSING = (
    "predict",
    "obs_to_tensor",
    "forward",
    "get_distribution",
    "_predict",
    "_predict_among",
    "_outputs",
    "_logits_and_values",
)


class BoardReader(BasePolicy):
    """Hands observations to a network, with what it was told of the board. What an observation shows comes first."""

    network: Network
    board: Configuration | None
    mines: int | None
    first_click: str | None

    def tell(self, board: Configuration | None, first_click: str | None) -> None:
        self.board = board
        self.mines = None if board is None else board.mines
        self.first_click = first_click

    def obs_to_tensor(self, observation: Any) -> tuple[PyTorchObs, bool]:
        """The observation as a batch of tensors, and whether it was a batch. It takes the board's plain ones too."""
        space = self.observation_space
        if is_plain(observation, space):
            board = require_board(self.board, space)
            padding = padding_of(space)
            if padding != board.shape:
                raise InputError(
                    f"observation must be padded, because this model's env padded its {board} board to "
                    f"{padding.width}x{padding.height}, and so its outputs are not that board's actions. "
                    "Use predict, or to_sb3(model, board) for a model of the board's own size"
                )
            observation = from_plain(observation, board, space)
        return super().obs_to_tensor(observation)

    def _outputs(self, obs: PyTorchObs) -> Outputs:
        if is_plain(obs, self.observation_space):
            require_board(self.board, self.observation_space)
        parts = obs if isinstance(obs, dict) else {"observation": obs}
        states = states_of(parts["observation"])
        mines = codes_of(parts["mines"])[:, 0] if "mines" in parts else self.mines
        promises = codes_of(parts[RULE_KEY])[:, 0] > 0 if RULE_KEY in parts else self.first_click in ZERO_PROMISES
        outputs = self.network.infer(states, mines, promises)
        require_finite(outputs.logits)
        return outputs


class NetworkPolicy(BoardReader):
    """It comes before a stock policy among a class's bases, and that class builds its layers with `_new_network`."""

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
        board: Configuration | str | None = None,
        **keywords: Any,
    ) -> None:
        name = type(self).__name__
        self._board_shape = board_space(observation_space, name).shape[-2:]
        if action_space != spaces.Discrete(math.prod(self._board_shape)):
            raise InputError(f"{name} needs an action for each cell, got {action_space} for {observation_space}")
        if network != GRAPH and set(architecture or ()) - {"curved_values"}:
            raise InputError("architecture is the shape of the graph network: with another network, leave it out")
        if isinstance(observation_space, PracticeSpace):
            board = board or observation_space.board
            architecture = observation_space.sizes | (architecture or {})
        self.tell(None if board is None else config_of(board, "board"), first_click)
        if mines is not None:
            self.mines = mines
        if first_click is not None:
            check_choice("first_click", first_click, FIRST_CLICKS)
        elif self.board is not None:
            self.first_click = self.board.first_click
        # These can never change, because a stock algorithm does not save them with its model.
        defaults: dict[str, Any] = {
            "mine_count": has_mine_count(observation_space) or self.mines is not None,
            "start": "learned" if self.first_click else "untold",
            "curved_values": self._curves_values and network == GRAPH,
        }
        self.architecture = Architecture(**defaults | (architecture or {}))
        self._choice = network if network == GRAPH else maker_of(network)
        super().__init__(observation_space, action_space, lr_schedule, **_with_our_optimizer(keywords, network))

    @classmethod
    def load(cls, path: str, device: torch.device | str = "auto") -> Self:
        """A policy that its own `save` wrote. That file also describes stock layers, which ours does not have."""
        saved = torch.load(path, map_location="cpu", weights_only=False)
        policy = cls(**without_stock_layers(saved["data"]))
        policy.load_state_dict(saved["state_dict"])
        return policy.to(get_device(device))

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, Any]:
        """The action for one observation, or those for a batch, and `state` as it came.

        It also takes the observations of its board's plain environment.
        """
        if is_plain(observation, self.observation_space):
            predict = partial(NetworkPolicy.predict, self)
            return predict_plain(predict, self, observation, deterministic, action_masks), state
        if action_masks is None:
            return super().predict(observation, state, episode_start, deterministic)
        self.set_training_mode(False)
        observed, is_batch = self.obs_to_tensor(observation)
        with torch.no_grad():
            actions = self._predict_among(observed, deterministic, action_masks).cpu().numpy()
        return (actions if is_batch else actions.squeeze(0)), state

    def set_training_mode(self, mode: bool) -> None:
        """Stable-Baselines3 calls this before every move, so it does nothing where nothing would change."""
        if any(part.training != mode for part in modules_in(self)):
            super().set_training_mode(mode)

    def own_keywords(self) -> dict[str, Any]:
        """The `policy_kwargs` that make this network again, and tell it the same."""
        return {
            "network": self._choice,
            "architecture": self.network.fields,
            "board": self.board,
            "mines": self.mines,
            "first_click": self.first_click,
        }

    def _new_network(self) -> Network:
        fields = asdict(self.architecture)
        if self._choice != GRAPH:
            fields = {name: fields[name] for name in ("mine_count", "curved_values")}
        network = new_network(self._choice, fields, self._board_shape)
        network.untrained = "risks"
        return network

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self.own_keywords()

    def _predict_among(self, obs: PyTorchObs, deterministic: bool, action_masks: Any) -> Tensor:
        raise NotImplementedError


def only_allowed(scores: Tensor, action_masks: Any) -> Tensor:
    """A score for each cell, (n, cells), and the lowest of all where the masks bar it."""
    if action_masks is None:
        return scores
    allowed = torch.as_tensor(action_masks, device=scores.device).bool().reshape(scores.shape)
    return scores.masked_fill(~allowed, 2 * MASKED)  # Below even the cells that a fixed start bars.


def best_cells(logits: Tensor) -> Tensor:
    return torch.from_numpy(break_ties(logits.detach().cpu().numpy()).argmax(axis=1)).to(logits.device)


def sample_cells(chances: Tensor) -> Tensor:
    """A cell of each row. It takes one random number a row, where PyTorch's own draw takes one a cell."""
    totals = chances.cumsum(dim=1)
    marks = (1 - torch.rand_like(totals[:, -1:])) * totals[:, -1:]  # Above 0, so never on a cell with no chance.
    return torch.searchsorted(totals, marks)[:, 0]


def without_stock_layers(keywords: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in keywords.items() if name not in _OF_STOCK_LAYERS}


def _with_our_optimizer(keywords: dict[str, Any], network: NetworkChoice) -> dict[str, Any]:
    """The keywords for the stock policy's constructor, with our optimizer unless another is named."""
    given = [name for name in _OF_STOCK_LAYERS if name in keywords]
    if given:
        raise InputError(
            f"{given[0]} shapes the layers of Stable-Baselines3's own policies, and ours has none of those. "
            "In policy_kwargs, give network for a module of your own, or architecture for another size of ours"
        )
    if "optimizer_class" in keywords:
        return keywords
    options = OPTIMIZER_SETTINGS | {"every_matrix": network != GRAPH} | (keywords.get("optimizer_kwargs") or {})
    return keywords | {"optimizer_class": Soap, "optimizer_kwargs": options}


def network_of(source: Any) -> Network | None:
    """The network of a trained agent, of a policy of ours, or of a model that uses one."""
    for holder in (source, getattr(source, "policy", None)):
        network = getattr(holder, "network", None)
        if isinstance(network, Network):
            return network
    return None


def network_that_plays(model: Any) -> Network | None:
    """The network of a model or a policy, if no code of the user's has a say in its moves. It can then play alone."""
    policy = getattr(model, "policy", model)
    if not isinstance(policy, NetworkPolicy) or is_overridden(model, "predict"):
        return None
    methods = [name for name in ("__init__", *_CHOOSING) if hasattr(policy, name)]
    return None if is_overridden(policy, *methods) else policy.network
