"""What the network gives for each cell."""

from typing import Any, NamedTuple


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
