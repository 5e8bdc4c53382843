"""A learning rate that needs no budget. Saved models name this module."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from torch.optim import Optimizer

from mines_agents.network.names import GRAPH

_FIRST_SHARE = 0.5  # The optimizer's first steps are large, since it has no statistics yet.
_LOWEST_SHARE = 0.05


@dataclass(frozen=True)
class SettlingRate:
    """A learning rate that falls with the number of updates so far, to a twentieth in the end.

    Stable-Baselines3 tells a schedule only what is left of the present call of `learn`. This one asks the optimizer,
    so many short calls learn as one long call does. With a policy that is not ours, it is that last rate throughout.

    Attributes:
        rate: Where it begins.
        halved_after: The number of updates after which it is a half. After twice as many it is a third, and so on.
        halved_for_others: The same for any network but the graph network, if it differs. Those have more to learn.
    """

    rate: float
    halved_after: int = 40
    halved_for_others: int | None = None
    optimizer: Optimizer | None = field(default=None, repr=False, compare=False)

    def __call__(self, progress_remaining: float) -> float:
        if self.optimizer is None:
            return self.rate * _LOWEST_SHARE
        updates = max((int(state.get("step", 0)) for state in self.optimizer.state.values()), default=0)
        if updates == 0:
            return self.rate * _FIRST_SHARE
        share = 1 / (1 + updates / self.halved_after)
        return self.rate * max(share, _LOWEST_SHARE)

    def for_network(self, name: str) -> Self:
        if name == GRAPH or self.halved_for_others is None:
            return self
        return replace(self, halved_after=self.halved_for_others)

    def __reduce__(self) -> tuple[Any, ...]:
        """A saved model stores its optimizer elsewhere."""
        return SettlingRate, (self.rate, self.halved_after, self.halved_for_others)


def let_follow(schedule: Any, optimizer: Optimizer, network: str) -> None:
    """Give a model's `SettlingRate` its optimizer. Each model wraps the rate in a `schedule` of its own."""
    rate = getattr(schedule, "value_schedule", None)
    if isinstance(rate, SettlingRate):
        schedule.value_schedule = replace(rate.for_network(network), optimizer=optimizer)
