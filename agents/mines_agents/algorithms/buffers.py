"""Prioritized rollout and replay buffers, which spend the updates on the steps that teach something."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import psutil
from gymnasium import spaces
from stable_baselines3.common.buffers import DictReplayBuffer, DictRolloutBuffer, ReplayBuffer, RolloutBuffer
from stable_baselines3.common.type_aliases import ReplayBufferSamples, RolloutBufferSamples
from torch import Tensor

from mines_env.plumbing.checks import InputError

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


class Drawn(NamedTuple):
    """A batch of samples. Each has a weight and a place in the buffer, and may be the first move of its game."""

    samples: ReplayBufferSamples
    weights: np.ndarray
    steps: np.ndarray
    is_first: np.ndarray


class PrioritizedReplayBuffer(ReplayBuffer):
    """Draws each step with a chance in proportion to the error that its value had when it was last seen.

    Most moves in a game are plainly safe, and their gradient is nearly zero. A drawn step is weighted by the inverse
    of its chance, so the gradient is unbiased.
    """

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.priorities = np.zeros_like(self.rewards)
        self._expected: np.ndarray | None = None

    def note_values(self, best: np.ndarray, chosen: np.ndarray, gamma: float) -> None:
        """Take the values of the moves that are about to be played. The best ones complete the last step's error."""
        last = self.pos - 1
        if self._expected is not None:
            found = self.rewards[last] + gamma * best * (1 - self.dones[last])
            self.priorities[last] = np.abs(found - self._expected)
        self._expected = chosen

    def note_errors(self, steps: np.ndarray, errors: np.ndarray) -> None:
        self.priorities.flat[steps] = np.abs(errors)

    def weighted_batches(self, count: int, batch_size: int, n_steps: int, gamma: float) -> Iterator[Drawn]:
        priorities = self.priorities[: self.size()].ravel()
        sizes = priorities + np.float32(LEAST_PRIORITY * priorities.mean() + 1e-9)
        totals = np.cumsum(sizes, dtype=np.float64)
        for _ in range(count):
            marks = (np.arange(batch_size) + np.random.random(batch_size)) / batch_size  # noqa: NPY002  # SB3 seeds it.
            steps = np.searchsorted(totals, marks * totals[-1]).clip(max=len(sizes) - 1)
            weights = totals[-1] / len(sizes) / sizes[steps]
            is_first = self.dones.ravel()[steps - self.n_envs] > 0
            yield Drawn(self._samples_at(steps, n_steps, gamma), weights.astype(np.float32), steps, is_first)

    def _samples_at(self, steps: np.ndarray, n_steps: int, gamma: float) -> ReplayBufferSamples:
        """Each sample spans `n_steps` moves. It has fewer if its game ends, or if the later ones are not played yet."""
        first, slots = np.divmod(steps, self.n_envs)
        newest = (self.pos - 1) % self.buffer_size
        last = first.copy()
        rewards = self.rewards[first, slots]
        discounts = np.full_like(rewards, gamma)
        for _ in range(n_steps - 1):
            goes_on = (self.dones[last, slots] == 0) & (last != newest)
            last[goes_on] = (last[goes_on] + 1) % self.buffer_size
            rewards[goes_on] += (discounts * self.rewards[last, slots])[goes_on]
            discounts[goes_on] *= gamma

        def taken(stored: Any, rows: np.ndarray) -> Any:
            if isinstance(stored, dict):
                return {key: taken(part, rows) for key, part in stored.items()}
            return self.to_torch(stored[rows, slots])

        return ReplayBufferSamples(
            observations=taken(self.observations, first),
            actions=taken(self.actions, first),
            next_observations=taken(self.next_observations, last),
            dones=(taken(self.dones, last) * (1 - taken(self.timeouts, last)))[:, None],
            rewards=self.to_torch(rewards[:, None]),
            discounts=self.to_torch(discounts[:, None]),
        )


class PrioritizedDictReplayBuffer(PrioritizedReplayBuffer, DictReplayBuffer):
    """The same for observations that are a `Dict`."""


def cut_off_games(buffer: ReplayBuffer) -> None:
    """Mark the running games as truncated, so that no return runs on into the games after a reset."""
    if buffer.size() and buffer.handle_timeout_termination:
        newest = buffer.pos - 1
        is_running = buffer.dones[newest] == 0
        buffer.dones[newest, is_running] = 1
        buffer.timeouts[newest, is_running] = 1


def require_memory(observations: int, space: spaces.Space) -> None:
    """Refuse a buffer of this many observations that cannot fit. NumPy would take the memory only as it fills."""
    parts: Any = space.values() if isinstance(space, spaces.Dict) else [space]
    needed = observations * sum(int(np.prod(part.shape)) * part.dtype.itemsize for part in parts)
    free = psutil.virtual_memory().available
    if needed > free:
        raise InputError(
            f"the replay buffer needs {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free: give a smaller "
            'buffer_size, or make the env with observation="state", which takes the least room'
        )
