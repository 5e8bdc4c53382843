"""What the network gives for each cell."""

import math
from typing import Any, NamedTuple

from mines_env.plumbing.checks import InputError


def diverged(what: str) -> InputError:
    return InputError(
        f"the network's {what} are NaN or infinite, so its training has diverged. A lower learning_rate usually helps"
    )


def require_finite(logits: Any) -> None:
    """Refuse an array or a tensor of logits from which no move can be chosen."""
    if not math.isfinite(logits.sum().item()):
        raise diverged("outputs")


class Outputs(NamedTuple):
    """Each is (boards, cells): a tensor from the module, and an array from an agent.

    Attributes:
        logits: The policy. It is `MASKED` where a cell is not unopened.
        values: What opening the cell is worth. Only PPO trains it, so it is None after imitation.
        risks: The logit of a mine. Only imitation trains it, so it is None after PPO.
    """

    logits: Any
    values: Any
    risks: Any

    def without(self, untrained: str | None) -> "Outputs":
        return self if untrained is None else self._replace(**{untrained: None})
