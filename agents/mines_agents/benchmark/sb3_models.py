"""Letting `learn` of Stable-Baselines3 return when the budget is spent, so that the line after it runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.type_aliases import RolloutReturn

from mines_agents.benchmark.envs import BudgetSpent

_MOST_QUIET_ENDS = 100  # After these the error goes through, to end a learner that calls `learn` in an endless loop.


@contextmanager
def ending_with_the_budget(model: Any) -> Iterator[None]:
    """Give the model a subclass for a while. A method that was set on the model itself would be saved with it."""
    own_class = type(model)
    ends = 0

    def collect_rollouts(self: Any, *arguments: Any, **keywords: Any) -> Any:
        nonlocal ends
        try:
            return own_class.collect_rollouts(self, *arguments, **keywords)
        except BudgetSpent:
            ends += 1
            if ends > _MOST_QUIET_ENDS:
                raise
        if isinstance(self, OffPolicyAlgorithm):
            return RolloutReturn(episode_timesteps=0, n_episodes=0, continue_training=False)
        return False

    model.__class__ = type(own_class.__name__, (own_class,), {"collect_rollouts": collect_rollouts})
    try:
        yield
    finally:
        model.__class__ = own_class
