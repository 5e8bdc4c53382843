"""A network as a policy for DQN."""

import copy
from typing import Any

from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor

from mines_agents.networks.base import Network
from mines_agents.networks.graph.architecture import MASKED
from mines_agents.policies.base import BoardReader, NetworkPolicy, best_cells, only_allowed
from mines_env.plumbing.checks import InputError, check_boolean


class CellValues(BoardReader):
    """The Q-network: from observations to each cell's value, (n, cells). An opened cell has the lowest."""

    def __init__(self, network: Network, policy: BoardReader) -> None:
        super().__init__(policy.observation_space, policy.action_space)
        self.network = network
        self.board = policy.board
        self.mines = policy.mines
        self.first_click = policy.first_click

    def forward(self, obs: PyTorchObs) -> Tensor:
        outputs = self._outputs(obs)
        return outputs.values.masked_fill(outputs.logits == MASKED, MASKED)

    def _predict(self, observation: PyTorchObs, deterministic: bool = True) -> Tensor:
        return best_cells(self._outputs(observation).logits)


class MinesweeperQPolicy(NetworkPolicy, DQNPolicy):
    """The policy of `MaskedDQN`, in which a cell's value is its Q.

    Args:
        *arguments: As in `MinesweeperPolicy`.
        turn_boards: Show the network each replayed board turned and mirrored at random, so that it learns more from it.
        **keywords: As in `MinesweeperPolicy`, such as `network`.
    """

    _curves_values = True

    def __init__(self, *arguments: Any, turn_boards: bool = True, **keywords: Any) -> None:
        if "use_sde" in keywords:  # PPO and A2C give it to their policies.
            raise InputError("MinesweeperQPolicy is for MaskedDQN: give this algorithm MinesweeperPolicy")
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
        self.q_net = CellValues(network, self)  # type: ignore[assignment]
        self.q_net_target = copy.deepcopy(self.q_net).eval()
        self.optimizer = self.optimizer_class(self.q_net.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"turn_boards": self._turn_boards}

    def _predict(self, obs: PyTorchObs, deterministic: bool = True) -> Tensor:
        return self._predict_among(obs, deterministic, None)

    def _predict_among(self, obs: PyTorchObs, deterministic: bool, action_masks: Any) -> Tensor:
        return best_cells(only_allowed(self._outputs(obs).logits, action_masks))
