"""A network as a policy for Stable-Baselines3's PPO."""

from contextlib import suppress
from typing import Any

from stable_baselines3.common.distributions import CategoricalDistribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor
from torch.distributions import Categorical

from mines_agents.sb3.network_policy import NetworkPolicy, best_cells, only_allowed
from mines_agents.sb3.rates import let_follow


class MinesweeperPolicy(NetworkPolicy, ActorCriticPolicy):
    """A policy for stock `PPO` or `MaskablePPO` that masks opened cells itself, and whose weights fit any board size.

    It takes any of our observations, alone or in the `Dict` of `MinesInObservation`.

    Args:
        observation_space: From Stable-Baselines3.
        action_space: From Stable-Baselines3.
        lr_schedule: From Stable-Baselines3.
        architecture: For the graph network, the fields of an `Architecture`. By default it uses the mine count if it
            can have it.
        mines: The board's mine count, for an observation that lacks it.
        first_click: The board's first-click rule. By default a graph network that is given it learns where to start.
        network: `"graph"`, `"conv"`, or a class or function that makes a module of your own with no arguments.
    """

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = self._new_network()
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]
        let_follow(lr_schedule, self.optimizer, self.network.name)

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

    def _predict(self, observation: PyTorchObs, deterministic: bool = False) -> Tensor:
        return _choose(self.get_distribution(observation), deterministic)

    def _predict_among(self, obs: PyTorchObs, deterministic: bool, action_masks: Any) -> Tensor:
        return _choose(self.get_distribution(obs, action_masks), deterministic)

    def _judge(self, obs: PyTorchObs, action_masks: Any = None) -> tuple[CategoricalDistribution, Tensor]:
        outputs = self._told.outputs(self.network, obs)
        logits = only_allowed(outputs.logits, action_masks)
        distribution = CategoricalDistribution(logits.shape[1])
        # Unchecked, because rounding fails PyTorch's simplex check on boards of a thousand cells.
        distribution.distribution = Categorical(logits=logits, validate_args=False)
        return distribution, outputs.values


with suppress(ImportError):  # MaskablePPO asks for its own class of policy, whose methods this one has.
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

    MaskableActorCriticPolicy.register(MinesweeperPolicy)


def _choose(distribution: Any, deterministic: bool) -> Tensor:
    return best_cells(distribution.distribution.logits) if deterministic else distribution.sample()


def _expected(values: Tensor, distribution: Any) -> Tensor:
    """A position's value: that of its cells, weighted by the policy."""
    return (distribution.distribution.probs * values).sum(dim=1, keepdim=True)
