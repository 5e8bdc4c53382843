"""Boards of several sizes as one `VecEnv`, with each board's mine count in the observation."""

from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from mines_env.config import Configuration
from mines_env.engine.randomness import derive_seeds
from mines_env.fixed import refuse_to_set
from mines_env.padding import Padding, padded_shape
from mines_env.shared.checks import InputError
from mines_env.task import PLANES

RULE_KEY = "promises_zero"


class MixedBoards(VecEnv):
    """Boards of several sizes as one `VecEnv`, whose slots are those of its parts, in order.

    An observation is a `Dict`, as `MinesInObservation` gives it. `"observation"` is uint8 (height, width), or
    (12, height, width) for one-hot parts, with the board in the top left and code 11 around it. `"mines"` is
    int32 (1,). Action `y * width + x` counts in the padded width. Padding is masked; an action there counts as
    one on the nearest cell of the board. The risks and masks in infos are padded too.

    Args:
        parts: Results of `make_vec_env`, with the same `observation` and `render_mode`.
        shape: The padded (height, width); by default the least that holds every board.
        tell_rule: Add `"promises_zero"`, uint8 (1,), so that a network can learn where to start under each rule.
    """

    def __init__(
        self, parts: Sequence[VecEnv], shape: tuple[int, int] | None = None, *, tell_rule: bool = False
    ) -> None:
        self.parts = parts = list(parts)
        if not parts:
            raise InputError("parts must hold at least one VecEnv, got none")
        self._configs: list[Configuration] = [part.get_attr("config")[0] for part in parts]
        self._padding = Padding(*(shape or padded_shape(self._configs)))
        for config in self._configs:
            self._padding.require_fit(config)
        is_one_hot = _are_one_hot(parts, self._configs)
        if len(modes := {part.render_mode for part in parts}) > 1:
            raise InputError(f"parts must have the same render_mode, got {' and '.join(sorted(map(repr, modes)))}")
        sizes = [part.num_envs for part in parts]
        self._splits = list(accumulate(sizes))[:-1]
        self._facts: dict[str, np.ndarray] = {
            "mines": np.repeat([config.mines for config in self._configs], sizes).astype(np.int32)[:, None]
        }
        space = self._padding.observation_space(is_one_hot)
        if tell_rule:
            promises = np.repeat([config.promises_zero for config in self._configs], sizes)
            self._facts[RULE_KEY], space[RULE_KEY] = (
                promises.astype(np.uint8)[:, None],
                spaces.Box(0, 1, (1,), np.uint8),
            )
        super().__init__(sum(sizes), space, spaces.Discrete(self._padding.cells))
        self.metadata = parts[0].metadata

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Seed the next reset."""
        seeds = [None if seed is None else int(derive_seeds(seed, index)[0]) for index in range(len(self.parts))]
        return [used for part, one in zip(self.parts, seeds, strict=True) for used in part.seed(one)]

    def reset(self) -> dict[str, np.ndarray]:
        """Start new games, with the options of `set_options`. A layout has the shape of its slot's own board."""
        for part, first in zip(self.parts, [0, *self._splits], strict=True):
            part.set_options(self._options[first : first + part.num_envs])
        self._reset_options()
        states = [part.reset() for part in self.parts]
        self.reset_infos = [self._padded(slot, info) for slot, info in enumerate(self._parts_reset_infos())]
        return self._joined(states)

    def step_async(self, actions: np.ndarray) -> None:
        """Take an action for each slot."""
        actions = np.asarray(actions)
        if len(stray := actions[(actions < 0) | (actions >= self._padding.cells)]):
            raise InputError(f"actions must be from 0 to {self._padding.cells - 1}, got {stray[0]}")
        for part, config, own in zip(self.parts, self._configs, np.split(actions, self._splits), strict=True):
            part.step_async(self._padding.cells_of(own, config, to_nearest=True))

    def step_wait(self) -> VecEnvStepReturn:
        """Play the actions, and start the next game where one ends."""
        states, rewards, dones, part_infos = zip(*(part.step_wait() for part in self.parts), strict=True)
        finished, reset_infos = np.concatenate(dones), self._parts_reset_infos()
        infos = [self._padded(slot, info) for slot, info in enumerate(chain.from_iterable(part_infos))]
        for slot in finished.nonzero()[0].tolist():
            self.reset_infos[slot] = self._padded(slot, reset_infos[slot])
            last = self._padding.boards(infos[slot]["terminal_observation"][None])[0]
            infos[slot]["terminal_observation"] = {"observation": last} | {
                key: rows[slot].copy() for key, rows in self._facts.items()
            }
        return self._joined(states), np.concatenate(rewards), finished, infos

    def _parts_reset_infos(self) -> list[dict[str, Any]]:
        return [info for part in self.parts for info in part.reset_infos]

    def _padded(self, slot: int, info: dict[str, Any]) -> dict[str, Any]:
        """An info whose risks and mask count cells as actions do."""
        if "risks" in info:
            info = info | {"risks": self._padding.risks(info["risks"])}
        if "action_mask" in info:
            config = self._configs[bisect(self._splits, slot)]
            info = info | {"action_mask": self._padding.masks(info["action_mask"][None], config)[0]}
        return info

    def _joined(self, states: Sequence[Any]) -> dict[str, np.ndarray]:
        boards = np.concatenate([self._padding.boards(part) for part in states])
        return {"observation": boards} | {key: rows.copy() for key, rows in self._facts.items()}

    def action_masks(self) -> np.ndarray:
        """The unopened cells as bool (num_envs, padded cells)."""
        masks = [
            self._padding.masks(np.array(part.env_method("action_masks")), config)
            for part, config in zip(self.parts, self._configs, strict=True)
        ]
        return np.concatenate(masks)

    def get_images(self) -> list[np.ndarray | None]:
        """Each slot's picture, on white of one size."""
        images: list[Any] = [image for part in self.parts for image in part.get_images()]
        size = np.max([image.shape for image in images], axis=0)
        return [np.pad(image, [(0, gap) for gap in size - image.shape], constant_values=255) for image in images]

    def render(self, mode: str | None = None) -> Any:
        """One picture of all slots, or in other modes a frame for each."""
        if self.render_mode == "rgb_array":
            return super().render(mode)
        return tuple(self.env_method("render"))

    def close(self) -> None:
        """Close the parts."""
        for part in self.parts:
            part.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """An attribute of each slot."""
        if attr_name in ("action_masks", "observation_space", "action_space"):
            return [getattr(self, attr_name) for _ in self._get_indices(indices)]
        return self._chosen([part.get_attr(attr_name) for part in self.parts], indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Refused: boards keep what they were made with."""
        refuse_to_set(attr_name)

    def env_method(self, method_name: str, *_: Any, indices: VecEnvIndices = None, **__: Any) -> list[Any]:
        """Call `action_masks` or `render` for each slot."""
        if method_name == "action_masks":
            return self._chosen([list(self.action_masks())], indices)
        return self._chosen([part.env_method(method_name) for part in self.parts], indices)

    def env_is_wrapped(self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        """As each slot's part answers."""
        return self._chosen([part.env_is_wrapped(wrapper_class) for part in self.parts], indices)

    def _chosen(self, by_part: list[list[Any]], indices: VecEnvIndices) -> list[Any]:
        values = [value for part in by_part for value in part]
        return [values[slot] for slot in self._get_indices(indices)]


def _are_one_hot(parts: Sequence[VecEnv], configs: Sequence[Configuration]) -> bool:
    shapes = [part.observation_space.shape for part in parts]
    for planes in ((), (PLANES,)):
        if shapes == [(*planes, *config.shape) for config in configs]:
            return bool(planes)
    raise InputError(f"parts must all have observation='state', or all observation='one_hot', got the shapes {shapes}")
