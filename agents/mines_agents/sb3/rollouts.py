"""A rollout buffer that spends PPO's updates on the steps that teach something."""

from collections.abc import Generator
from typing import Any

import numpy as np
from stable_baselines3.common.buffers import DictRolloutBuffer
from stable_baselines3.common.type_aliases import DictRolloutBufferSamples

WEIGHT_KEY = "weight"


class SurprisingSteps(DictRolloutBuffer):
    """Keeps a share of the steps, each with a chance in proportion to the size of its advantage.

    Most moves in a game are plainly safe, and their gradient is nearly zero. A kept step is weighted by the
    inverse of its chance, so the gradient is unbiased. The weight is already in the advantage; for the value's
    loss it reaches `MinesweeperPolicy` as one more key of the observation.
    """

    def __init__(self, *arguments: Any, kept_share: float, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._kept_share = kept_share

    def get(self, batch_size: int | None = None) -> Generator[DictRolloutBufferSamples, None, None]:  # type: ignore[override]
        sizes = np.abs(self.advantages.ravel())
        batch_size = min(batch_size or len(sizes), len(sizes))
        batches = max(1, int(self._kept_share * len(sizes)) // batch_size)
        chances = _chances(sizes + 0.1 * sizes.mean() + 1e-9, batches * batch_size)
        # Systematic sampling, which keeps exactly that many. The legacy generator is the one that SB3 seeds.
        marks = np.random.random() + np.arange(batches * batch_size)  # noqa: NPY002
        kept = np.searchsorted(np.cumsum(chances), np.random.permutation(marks)).clip(max=len(sizes) - 1)  # noqa: NPY002
        for steps in np.split(kept, batches):
            where = np.divmod(steps, self.n_envs)
            weights = (chances.mean() / chances[steps]).astype(np.float32)
            observations = {key: values[where] for key, values in self.observations.items()} | {WEIGHT_KEY: weights}
            yield DictRolloutBufferSamples(
                observations={key: self.to_torch(values) for key, values in observations.items()},
                actions=self.to_torch(self.actions[where]),
                old_values=self.to_torch(self.values[where]),
                old_log_prob=self.to_torch(self.log_probs[where]),
                advantages=self.to_torch(self.advantages[where] * weights),
                returns=self.to_torch(self.returns[where]),
            )


def _chances(sizes: np.ndarray, total: int) -> np.ndarray:
    """Chances that add up to `total`, in proportion to `sizes` except that none is above 1."""
    ascending = np.sort(sizes.astype(np.float64))
    scales = (total - np.arange(len(sizes))[::-1]) / np.cumsum(ascending)  # If all the larger ones are certain.
    return np.minimum(scales.max() * sizes, 1.0)
