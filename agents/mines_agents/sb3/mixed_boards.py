"""Boards of several sizes as one `VecEnv`, with each board's mine count in the observation."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from mines_env.config import OPENED_MINE, Configuration
from mines_env.engine.randomness import derive_seeds
from mines_env.wrappers import mines_in_observation_space

RULE_KEY = "promises_zero"


def padded_shape(configs: Sequence[Configuration]) -> tuple[int, int]:
    return max(config.height for config in configs), max(config.width for config in configs)


def pad(states: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Put state layers in the top left of larger ones, whose other cells are neither open to play nor numbers."""
    padded = np.full((len(states), *shape), OPENED_MINE, np.uint8)
    padded[:, : states.shape[1], : states.shape[2]] = states
    return padded


class MixedBoards(VecEnv):
    """Joins results of `make_vec_env`. Observations are as `MinesInObservation` gives them, padded to one shape.

    An action in the padding counts as one on the nearest cell of the board.
    """

    def __init__(
        self, parts: Sequence[VecEnv], shape: tuple[int, int] | None = None, *, tell_rule: bool = False
    ) -> None:
        self._parts = parts
        self._configs: list[Configuration] = [part.get_attr("config")[0] for part in parts]
        self._shape = shape or padded_shape(self._configs)
        sizes = [part.num_envs for part in parts]
        self._splits = list(accumulate(sizes))[:-1]
        self._facts = {"mines": np.repeat([config.mines for config in self._configs], sizes).astype(np.int32)[:, None]}
        cells = self._shape[0] * self._shape[1]
        space = mines_in_observation_space(spaces.Box(0, OPENED_MINE, self._shape, np.uint8), cells)
        if tell_rule:
            promises = np.repeat([config.promises_zero for config in self._configs], sizes)
            self._facts[RULE_KEY], space[RULE_KEY] = (
                promises.astype(np.uint8)[:, None],
                spaces.Box(0, 1, (1,), np.uint8),
            )
        super().__init__(sum(sizes), space, spaces.Discrete(cells))

    def seed(self, seed: int | None = None) -> list[int | None]:
        seeds = [None if seed is None else int(derive_seeds(seed, index)[0]) for index in range(len(self._parts))]
        return [used for part, one in zip(self._parts, seeds, strict=True) for used in part.seed(one)]

    def reset(self) -> dict[str, np.ndarray]:
        return self._joined([part.reset() for part in self._parts])

    def step_async(self, actions: np.ndarray) -> None:
        for part, config, own in zip(self._parts, self._configs, np.split(actions, self._splits), strict=True):
            y, x = np.divmod(own, self._shape[1])
            part.step_async(np.minimum(y, config.height - 1) * config.width + np.minimum(x, config.width - 1))

    def step_wait(self) -> VecEnvStepReturn:
        states, rewards, dones, part_infos = zip(*(part.step_wait() for part in self._parts), strict=True)
        finished, infos = np.concatenate(dones), [info for part in part_infos for info in part]
        for slot in finished.nonzero()[0].tolist():
            last = pad(infos[slot]["terminal_observation"][None], self._shape)[0]
            infos[slot]["terminal_observation"] = {"observation": last} | {
                key: rows[slot].copy() for key, rows in self._facts.items()
            }
        return self._joined(states), np.concatenate(rewards), finished, infos

    def _joined(self, states: Sequence[Any]) -> dict[str, np.ndarray]:
        boards = np.concatenate([pad(part, self._shape) for part in states])
        return {"observation": boards} | {key: rows.copy() for key, rows in self._facts.items()}

    def close(self) -> None:
        for part in self._parts:
            part.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self._chosen([part.get_attr(attr_name) for part in self._parts], indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"{attr_name} cannot be set on mixed boards")

    def env_method(self, method_name: str, *_: Any, indices: VecEnvIndices = None, **__: Any) -> list[Any]:
        raise AttributeError(f"mixed boards have no method {method_name!r}")

    def env_is_wrapped(self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return self._chosen([part.env_is_wrapped(wrapper_class) for part in self._parts], indices)

    def _chosen(self, by_part: list[list[Any]], indices: VecEnvIndices) -> list[Any]:
        values = [value for part in by_part for value in part]
        return [values[slot] for slot in self._get_indices(indices)]
