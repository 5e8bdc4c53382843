"""A network as a policy for Stable-Baselines3's PPO."""

from contextlib import suppress
from typing import Any

from stable_baselines3.common.distributions import CategoricalDistribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor
from torch.distributions import Categorical

from mines_agents.policies.base import NetworkPolicy, best_cells, only_allowed, sample_cells
from mines_env.plumbing.checks import InputError


class _NoQNetwork(InputError, AttributeError):
    """It is an `AttributeError` too, so that `hasattr` still answers."""


class MinesweeperPolicy(NetworkPolicy, ActorCriticPolicy):
    """The policy of `MinesweeperPPO`. It masks opened cells itself, and its weights fit any board size.

    Stock `PPO` and `MaskablePPO` take it too. It reads any of our observations, alone or in the `Dict` of
    `MinesInObservation`.

    Args:
        observation_space: From Stable-Baselines3.
        action_space: From Stable-Baselines3.
        lr_schedule: From Stable-Baselines3.
        architecture: For the graph network, the fields of an `Architecture`. By default it uses the mine count if it
            can have it.
        mines: The board's mine count, for an observation that lacks it.
        first_click: The board's first-click rule. By default a graph network that is given it learns where to start.
        network: `"graph"`, `"conv"`, or a class or function that makes a module of your own with no arguments.
        board: The board that it is for, in place of `mines` and `first_click`. Our algorithms give it.
    """

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = self._new_network()
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]

    def __getattr__(self, name: str) -> Any:
        if name == "q_net":  # The first thing that DQN asks of its policy.
            raise _NoQNetwork('MinesweeperPolicy is for PPO, and has no Q-network: use MaskedDQN("graph", env)')
        return super().__getattr__(name)

    def forward(
        self, obs: PyTorchObs, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Actions (n,), the positions' values (n, 1), and the actions' log-probabilities (n,)."""
        logits, values = self._logits_and_values(obs, action_masks)
        chances = logits.softmax(dim=1)
        actions = best_cells(logits) if deterministic else sample_cells(chances)
        return actions, _expected(values, chances), _of_actions(logits.log_softmax(dim=1), actions)[:, 0]

    def evaluate_actions(
        self, obs: PyTorchObs, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The value is that of the cell that was opened, so that each return teaches the cell that earned it."""
        logits, values = self._logits_and_values(obs, action_masks)
        log_chances = logits.log_softmax(dim=1)
        entropies = -(logits.softmax(dim=1) * log_chances).sum(dim=1)
        return _of_actions(values, actions), _of_actions(log_chances, actions)[:, 0], entropies

    def get_distribution(self, obs: PyTorchObs, action_masks: Any = None) -> CategoricalDistribution:
        """The chance of each cell, which is zero for those that are open."""
        logits, _ = self._logits_and_values(obs, action_masks)
        distribution = CategoricalDistribution(logits.shape[1])
        # Unchecked, because rounding fails PyTorch's simplex check on boards of a thousand cells.
        distribution.distribution = Categorical(logits=logits, validate_args=False)
        return distribution

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        """The positions' values, (n, 1)."""
        logits, values = self._logits_and_values(obs)
        return _expected(values, logits.softmax(dim=1))

    def _predict(self, observation: PyTorchObs, deterministic: bool = False) -> Tensor:
        return _choose(self.get_distribution(observation), deterministic)

    def _predict_among(self, obs: PyTorchObs, deterministic: bool, action_masks: Any) -> Tensor:
        return _choose(self.get_distribution(obs, action_masks), deterministic)

    def _logits_and_values(self, obs: PyTorchObs, action_masks: Any = None) -> tuple[Tensor, Tensor]:
        outputs = self._outputs(obs)
        return only_allowed(outputs.logits, action_masks), outputs.values


with suppress(ImportError):  # MaskablePPO asks for its own class of policy, whose methods this one has.
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

    MaskableActorCriticPolicy.register(MinesweeperPolicy)


def _choose(distribution: Any, deterministic: bool) -> Tensor:
    return best_cells(distribution.distribution.logits) if deterministic else distribution.sample()


def _of_actions(by_cell: Tensor, actions: Tensor) -> Tensor:
    return by_cell.gather(1, actions.long().view(-1, 1))


def _expected(values: Tensor, chances: Tensor) -> Tensor:
    """A position's value: that of its cells, weighted by the policy."""
    return (chances * values).sum(dim=1, keepdim=True)
