"""The network as a Stable-Baselines3 policy."""

from dataclasses import asdict
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.distributions import CategoricalDistribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from stable_baselines3.common.utils import LinearSchedule
from torch import Tensor
from torch.distributions import Categorical

from mines_agents.network.module import Architecture, MinesweeperNetwork
from mines_agents.network.optimizer import Soap
from mines_env.task import PLANES

# Most of a move's worth shows at once, as a mine or not, so the horizon is short. See docs/training.md.
PPO_SETTINGS: dict[str, Any] = {
    "n_steps": 8,
    "batch_size": 256,
    "n_epochs": 1,
    "gamma": 0.8,
    "gae_lambda": 0.2,
    "ent_coef": 0.01,
    "vf_coef": 20.0,
    "max_grad_norm": 1.0,
    "learning_rate": LinearSchedule(3e-3, 1e-4, 1.0),
}


class MinesweeperPolicy(ActorCriticPolicy):
    """A policy for stock `PPO` that masks opened cells itself, and whose weights fit any board size.

    It takes either observation, alone or in the `Dict` of `MinesInObservation`.

    Args:
        architecture: The fields of an `Architecture`. By default the network uses the mine count if it can have it.
        mines: The board's mine count, for an observation that lacks it.
    """

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        architecture: dict[str, Any] | None = None,
        mines: int | None = None,
        **keywords: Any,
    ) -> None:
        has_count = isinstance(observation_space, spaces.Dict) and "mines" in observation_space.spaces
        board = observation_space["observation"] if has_count else observation_space  # type: ignore[index]
        shape = board.shape or ()
        if not (len(shape) == 2 or (len(shape) == 3 and shape[0] == PLANES)):
            raise ValueError(f"MinesweeperPolicy needs the 'state' or 'one_hot' observation, got {observation_space}")
        self.architecture = Architecture(**{"mine_count": has_count or mines is not None, **(architecture or {})})
        self.mines = mines
        super().__init__(observation_space, action_space, lr_schedule, **{"optimizer_class": Soap, **keywords})

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = MinesweeperNetwork(self.architecture)
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"architecture": asdict(self.architecture), "mines": self.mines}

    def forward(self, obs: PyTorchObs, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values = self._judge(obs)
        actions = distribution.get_actions(deterministic)
        return actions, _expected(values, distribution), distribution.log_prob(actions)

    def evaluate_actions(self, obs: PyTorchObs, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The value is that of the cell that was opened, so that each return teaches the cell that earned it."""
        distribution, values = self._judge(obs)
        return values.gather(1, actions.view(-1, 1)), distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: PyTorchObs) -> CategoricalDistribution:
        return self._judge(obs)[0]

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        distribution, values = self._judge(obs)
        return _expected(values, distribution)

    def _judge(self, obs: PyTorchObs) -> tuple[CategoricalDistribution, Tensor]:
        boards, mines = (
            (obs["observation"], obs["mines"].cpu().numpy()[:, 0]) if isinstance(obs, dict) else (obs, self.mines)
        )
        states = boards.argmax(dim=1) if boards.ndim == 4 else boards
        outputs = self.network(states.to(torch.uint8).contiguous().cpu().numpy(), mines)
        distribution = CategoricalDistribution(outputs.logits.shape[1])
        # Unchecked, because rounding fails PyTorch's simplex check on boards of a thousand cells.
        distribution.distribution = Categorical(logits=outputs.logits, validate_args=False)
        return distribution, outputs.values


def _expected(values: Tensor, distribution: Any) -> Tensor:
    """A position's value: that of its cells, weighted by the policy."""
    return (distribution.distribution.probs * values).sum(dim=1, keepdim=True)
