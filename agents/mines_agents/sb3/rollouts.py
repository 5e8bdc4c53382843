"""A rollout buffer that spends PPO's updates on the steps that teach something."""

from collections.abc import Callable, Generator
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import DictRolloutBuffer, RolloutBuffer
from torch import Tensor
from torch.nn import functional

LEAST_SURPRISE = 0.1  # As a share of the mean. It gives every step a chance, and bounds the weights.


class SurprisingSteps(RolloutBuffer):
    """Keeps a share of the steps, each with a chance in proportion to the size of its advantage.

    Most moves in a game are plainly safe, and their gradient is nearly zero. A kept step is weighted by the
    inverse of its chance, so the gradient is unbiased. It serves any policy and any observation.

    It keeps at least `kept_share` of the steps, and more early in training, when most steps surprise.
    """

    def __new__(cls, buffer_size: int = 0, observation_space: Any = None, *_: Any, **__: Any) -> "SurprisingSteps":
        return super().__new__(_SurprisingDictSteps if isinstance(observation_space, spaces.Dict) else cls)

    def __init__(self, *arguments: Any, kept_share: float, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._kept_share = kept_share

    def get(self, batch_size: int | None = None) -> Generator[Any, None, None]:
        next(super().get(1))  # This flattens the arrays.
        sizes = np.abs(self.advantages.ravel())
        batch_size = min(batch_size or len(sizes), len(sizes))
        share = max(self._kept_share, _effective_share(sizes))
        batches = max(1, int(share * len(sizes)) // batch_size)
        chances = _chances(sizes + LEAST_SURPRISE * sizes.mean() + 1e-9, batches * batch_size)
        for steps in np.split(_draw(chances, batches * batch_size), batches):
            samples = self._get_samples(steps)
            weights = self.to_torch((chances.mean() / chances[steps]).astype(np.float32))
            returns = samples.returns.as_subclass(_WeightedReturns)
            returns.weights = weights
            yield samples._replace(advantages=samples.advantages * weights, returns=returns)


class _SurprisingDictSteps(SurprisingSteps, DictRolloutBuffer):
    pass


class _WeightedReturns(Tensor):
    """PPO's loss on the values is `mse_loss(returns, values)`, which takes no weights. These returns bring them."""

    weights: Tensor

    @classmethod
    def __torch_function__(cls, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunctionSubclass():
            if function is functional.mse_loss and isinstance(args[0], cls):
                returns, values = args
                return (returns.weights * (returns - values).square()).mean()
            return function(*args, **kwargs or {})


def _effective_share(sizes: np.ndarray) -> float:
    """1 if all steps are as surprising as each other, and near 0 if a few hold all the surprise."""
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
