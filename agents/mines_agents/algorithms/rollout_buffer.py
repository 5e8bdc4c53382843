"""A prioritized rollout buffer, which spends PPO's updates on the steps that teach something."""

from collections.abc import Iterator

import numpy as np
from stable_baselines3.common.buffers import DictRolloutBuffer, RolloutBuffer
from stable_baselines3.common.type_aliases import RolloutBufferSamples
from torch import Tensor

LEAST_PRIORITY = 0.1  # As a share of the mean. It gives every step a chance, and bounds the weights.


class PrioritizedRolloutBuffer(RolloutBuffer):
    """Keeps a share of the steps, each with a chance in proportion to the size of its advantage.

    Most moves in a game are plainly safe, and their gradient is nearly zero. A kept step is weighted by the
    inverse of its chance, so the gradient is unbiased.
    """

    def weighted_batches(self, batch_size: int, kept_share: float) -> Iterator[tuple[RolloutBufferSamples, Tensor]]:
        """At least `kept_share` of the steps, and more early in training, when most have a large advantage."""
        next(self.get(1))  # This flattens the arrays.
        sizes = np.abs(self.advantages.ravel())
        batch_size = min(batch_size, len(sizes))
        share = max(kept_share, _effective_share(sizes))
        batches = max(1, int(share * len(sizes)) // batch_size)
        chances = _chances(sizes + LEAST_PRIORITY * sizes.mean() + 1e-9, batches * batch_size)
        for steps in np.split(_draw(chances, batches * batch_size), batches):
            weights = chances.mean() / chances[steps]
            yield self._get_samples(steps), self.to_torch(weights.astype(np.float32))


class PrioritizedDictRolloutBuffer(PrioritizedRolloutBuffer, DictRolloutBuffer):
    """The same for observations that are a `Dict`."""


def _effective_share(sizes: np.ndarray) -> float:
    """1 if all the sizes are equal, and near 0 if a few are much larger than the rest."""
    return float(sizes.mean() ** 2 / (np.square(sizes).mean() + 1e-30))


def _chances(sizes: np.ndarray, total: int) -> np.ndarray:
    """Chances that add up to `total`, in proportion to `sizes` except that none is above 1."""
    ascending = np.sort(sizes.astype(np.float64))
    scales = (total - np.arange(len(sizes))[::-1]) / np.cumsum(ascending)  # If all the larger ones are certain.
    return np.minimum(scales.max() * sizes, 1.0)


def _draw(chances: np.ndarray, total: int) -> np.ndarray:
    """Systematic sampling, which keeps exactly `total` steps. The legacy generator is the one that SB3 seeds."""
    marks = np.random.random() + np.random.permutation(total)  # noqa: NPY002
    return np.searchsorted(np.cumsum(chances), marks).clip(max=len(chances) - 1)
