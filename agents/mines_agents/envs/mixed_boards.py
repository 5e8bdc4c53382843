"""A mixed batch in which each kind of board keeps its share of the slots."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from mines_agents.envs.vec_env import MinesweeperVecEnv, training_seeds
from mines_env.config import Configuration
from mines_env.engine.randomness import derive_seeds
from mines_env.mixed.env import MixedVectorEnv
from mines_env.mixed.padding import Padding
from mines_env.plumbing.checks import InputError
from mines_env.task.keywords import REWARDS
from mines_env.vector import MinesweeperVectorEnv

# These act on a whole batch. The others stay each part's own.
_SHARED = ("observation", "render_mode", "risks", "risk_reward", "num_layouts", "first_layout")
_OF_EACH_PART = ("config", "max_steps", *REWARDS)


class MixedBoards(MinesweeperVecEnv):
    """The `VecEnv` of `Minesweeper-Mixed-v0`, but with the slots of its parts, each of which keeps its board.

    Args:
        parts: Results of `make_vec_env` for the plain game. They may differ in their boards, their step limits and
            every reward but `risk_reward`.
        shape: The padded (height, width); by default the least that holds every board.
        tell_rule: Add `"promises_zero"`, uint8 (1,), to the observation, so that a network can learn where to start
            under each first-click rule.
    """

    def __init__(
        self, parts: Sequence[VecEnv], shape: tuple[int, int] | None = None, *, tell_rule: bool = False
    ) -> None:
        checked = [_checked_part(part) for part in parts]
        if not checked:
            raise InputError("parts must hold at least one VecEnv, got none")
        batches: list[Any] = [part.envs for part in checked]
        self.parts = checked
        self._sizes = [part.num_envs for part in checked]
        height, width = shape or Padding.around([batch.config for batch in batches])
        shared = {name: _shared_keyword(batches, name) for name in _SHARED}
        envs = MixedVectorEnv(sum(self._sizes), [Configuration(width=width, height=height, mines=0)], **shared)
        envs.keep_boards_of(batches, tell_rule)
        super().__init__(envs)
        self._next_seeds = np.concatenate([part.seeds_of_next_reset() for part in checked])

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """An attribute of each slot. Its board and its rewards are those of its part."""
        if attr_name not in _OF_EACH_PART:
            return super().get_attr(attr_name, indices)
        values = [value for part in self.parts for value in part.get_attr(attr_name)]
        return [values[slot] for slot in self._get_indices(indices)]

    def _seeds_from(self, seed: int) -> np.ndarray:
        """Each part's slots get the seeds that they would have alone, so that other parts do not change their games."""
        by_part = [training_seeds(int(derive_seeds(seed, place)[0]), size) for place, size in enumerate(self._sizes)]
        return np.concatenate(by_part)


def _shared_keyword(batches: list[MinesweeperVectorEnv], name: str) -> Any:
    first, *others = dict.fromkeys(getattr(batch, name) for batch in batches)
    if others:
        raise InputError(f"parts must all have {name}={first!r}, or all have {name}={others[0]!r}")
    return first


def _checked_part(part: Any) -> MinesweeperVecEnv:
    if not isinstance(part, MinesweeperVecEnv) or type(part.envs) is not MinesweeperVectorEnv:
        raise TypeError(
            "each of parts must come from make_vec_env, for the plain game and with no wrapper: put wrappers around "
            f"MixedBoards itself. Got {part!r}"
        )
    return part
