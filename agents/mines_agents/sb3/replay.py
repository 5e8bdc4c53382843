"""A replay buffer that spends DQN's updates on the steps that teach something. Saved models name this module."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.buffers import DictReplayBuffer, ReplayBuffer
from stable_baselines3.common.type_aliases import ReplayBufferSamples

from mines_agents.sb3.rollouts import LEAST_SURPRISE
from mines_env.plumbing.checks import InputError


class Drawn(NamedTuple):
    """A batch of samples. Each has a weight and a place in the buffer, and may be the first move of its game."""

    samples: ReplayBufferSamples
    weights: np.ndarray
    steps: np.ndarray
    is_first: np.ndarray


class SurprisingReplay(ReplayBuffer):
    """Draws each step with a chance in proportion to the error that its value had when it was last seen.

    Most moves in a game are plainly safe, and their gradient is nearly zero. A drawn step is weighted by the inverse
    of its chance, so the gradient is unbiased.
    """

    def __new__(cls, buffer_size: int = 0, observation_space: Any = None, *_: Any, **__: Any) -> "SurprisingReplay":
        return super().__new__(_SurprisingDictReplay if isinstance(observation_space, spaces.Dict) else cls)

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        if self.optimize_memory_usage:
            raise InputError("optimize_memory_usage needs the stock buffer: give replay_buffer_class=None too")
        self._surprises = np.zeros_like(self.rewards)
        self._expected: np.ndarray | None = None

    def note_values(self, best: np.ndarray, chosen: np.ndarray, gamma: float) -> None:
        """Take the values of the moves that are about to be played. The best ones complete the last step's error."""
        last = self.pos - 1
        if self._expected is not None:
            found = self.rewards[last] + gamma * best * (1 - self.dones[last])
            self._surprises[last] = np.abs(found - self._expected)
        self._expected = chosen

    def weighted_batches(self, count: int, batch_size: int) -> Iterator[Drawn]:
        surprises = self._surprises[: self.size()].ravel()
        sizes = surprises + np.float32(LEAST_SURPRISE * surprises.mean() + 1e-9)
        totals = np.cumsum(sizes, dtype=np.float64)
        for _ in range(count):
            marks = (np.arange(batch_size) + np.random.random(batch_size)) / batch_size  # noqa: NPY002  # SB3 seeds it.
            steps = np.searchsorted(totals, marks * totals[-1]).clip(max=len(sizes) - 1)
            weights = totals[-1] / len(sizes) / sizes[steps]
            is_first = self.dones.ravel()[steps - self.n_envs] > 0
            yield Drawn(self._samples_at(steps), weights.astype(np.float32), steps, is_first)

    def note_errors(self, steps: np.ndarray, errors: np.ndarray) -> None:
        self._surprises.flat[steps] = np.abs(errors)

    def _samples_at(self, steps: np.ndarray) -> ReplayBufferSamples:
        places = np.divmod(steps, self.n_envs)

        def taken(stored: Any) -> Any:
            if isinstance(stored, dict):
                return {key: taken(part) for key, part in stored.items()}
            return self.to_torch(stored[places])

        return ReplayBufferSamples(
            observations=taken(self.observations),
            actions=taken(self.actions),
            next_observations=taken(self.next_observations),
            dones=(taken(self.dones) * (1 - taken(self.timeouts)))[:, None],
            rewards=taken(self.rewards)[:, None],
        )


class _SurprisingDictReplay(SurprisingReplay, DictReplayBuffer):
    pass
