"""A model's own random choice, with each game's chance taken from that game's seed."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from mines_env.engine.randomness import derive_seeds


class SeededRows(TorchFunctionMode):
    """Within it, PyTorch's distributions draw each row of a batch from that row's seed.

    PyTorch has one generator for a whole batch, so a game's moves would depend on the games beside it. Reading the
    model's distribution, and drawing from that here, would leave out any code of its own that chooses.
    """

    def __init__(self, seeds: np.ndarray) -> None:
        super().__init__()
        self._seeds = seeds
        self._draws = 0

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in (torch.multinomial, Tensor.multinomial) and args[1:2] == (1,) and self._is_batch(args[0]):
            return self._choices(args[0])
        if function is Tensor.normal_ and len(args) == 1 and not kwargs and self._is_batch(args[0]):
            return self._fill_with_noise(args[0])
        return function(*args, **(kwargs or {}))

    def _is_batch(self, values: Tensor) -> bool:
        return values.ndim == 2 and len(values) == len(self._seeds)

    def _choices(self, chances: Tensor) -> Tensor:
        totals = chances.cpu().double().cumsum(dim=1)
        marks = self._uniform() * totals[:, -1:]
        return torch.searchsorted(totals, marks).to(chances.device)

    def _fill_with_noise(self, noise: Tensor) -> Tensor:
        columns = [self._uniform() for _ in range(noise.shape[1])]
        return noise.copy_(torch.special.ndtri(torch.cat(columns, dim=1)))

    def _uniform(self) -> Tensor:
        """A new number for each row, above 0 and below 1: float64 (rows, 1)."""
        self._draws += 1
        bits = derive_seeds(self._seeds, self._draws) >> np.uint64(12)
        return torch.from_numpy((bits[:, None] + 0.5) / 2**52)
