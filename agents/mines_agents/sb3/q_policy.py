"""A network as a policy for DQN. Saved models name this module."""

import copy
from typing import Any

from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor, nn

from mines_agents.network.architecture import MASKED
from mines_agents.network.base import Network
from mines_agents.sb3.network_policy import NetworkPolicy, Told, best_cells, only_allowed
from mines_agents.sb3.rates import let_follow
from mines_env.plumbing.checks import check_boolean


class CellValues(nn.Module):
    """The Q-network: from observations to each cell's value, (n, cells). An opened cell has the lowest."""

    def __init__(self, network: Network, told: Told) -> None:
        super().__init__()
        self.network = network
        self._told = told

    def forward(self, obs: PyTorchObs) -> Tensor:
        outputs = self._told.outputs(self.network, obs)
        return outputs.values.masked_fill(outputs.logits == MASKED, MASKED)

    def set_training_mode(self, mode: bool) -> None:
        self.train(mode)


class MinesweeperQPolicy(NetworkPolicy, DQNPolicy):
    """A policy for `MaskedDQN`, in which a cell's value is its Q.

    Args:
        *arguments: As in `MinesweeperPolicy`.
        turn_boards: Show the network each replayed board turned and mirrored at random, so that it learns more from it.
        **keywords: As in `MinesweeperPolicy`, such as `network`.
    """

    _curves_values = True

    def __init__(self, *arguments: Any, turn_boards: bool = True, **keywords: Any) -> None:
        self._turn_boards = check_boolean("turn_boards", turn_boards)
        super().__init__(*arguments, **keywords)

    @property
    def network(self) -> Network:  # type: ignore[override]
        """The network that learns and plays."""
        return self.q_net.network  # type: ignore[return-value]

    def _build(self, lr_schedule: Schedule) -> None:
        network = self._new_network()
        network.plays_values = True
        network.turns_boards = self._turn_boards
        self.q_net = CellValues(network, self._told)  # type: ignore[assignment]
        self.q_net_target = copy.deepcopy(self.q_net).eval()
        self.optimizer = self.optimizer_class(self.q_net.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]
        let_follow(lr_schedule, self.optimizer, self.network.name)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"turn_boards": self._turn_boards}

    def _predict(self, obs: PyTorchObs, deterministic: bool = True) -> Tensor:
        return self._predict_among(obs, deterministic, None)

    def _predict_among(self, obs: PyTorchObs, deterministic: bool, action_masks: Any) -> Tensor:
        logits = self._told.outputs(self.network, obs).logits
        return best_cells(only_allowed(logits, action_masks))
