"""What the network gives for each cell."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from torch import Tensor


class Outputs(NamedTuple):
    """Each is (boards, cells)."""

    logits: Tensor  # The policy. `MASKED` where a cell is not unopened.
    values: Tensor  # What opening the cell is worth; PPO trains it.
    risks: Tensor  # The logit of a mine; imitation trains it.


class _WithoutValues(Outputs):
    """Outputs that warn whoever reads the one that is noise, by its name or by its place."""

    noise, reason = "values", "it learned from the solver's labels, and only PPO trains them"

    def __getattribute__(self, name: str) -> Any:
        if name == type(self).noise:
            self._warn()
        return super().__getattribute__(name)

    def __getitem__(self, index: Any) -> Any:
        if self.noise in self._fields[index]:
            self._warn()
        return super().__getitem__(index)

    def __iter__(self) -> Iterator[Tensor]:
        self._warn()
        return super().__iter__()

    def _warn(self) -> None:
        warnings.warn(
            f"the {self.noise} of this network mean nothing, because they were not trained: {self.reason}. "
            "If you train them yourself, set network.untrained = None",
            stacklevel=3,
        )


class _WithoutRisks(_WithoutValues):
    noise, reason = (
        "risks",
        "it learned from reward, and only imitation trains them. mine_probabilities has the true ones",
    )


OUTPUTS: dict[str | None, type[Outputs]] = {None: Outputs, "values": _WithoutValues, "risks": _WithoutRisks}
