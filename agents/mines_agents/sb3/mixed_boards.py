"""A mixed batch in which each kind of board keeps its share of the slots."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from mines_agents.sb3.vec_env import MinesweeperVecEnv, training_seeds
from mines_env.engine.randomness import derive_seeds
from mines_env.mixed.joined import JoinedVectorEnv
from mines_env.plumbing.checks import InputError
from mines_env.vector import MinesweeperVectorEnv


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
        super().__init__(JoinedVectorEnv(batches, shape, tell_rule))
        self.parts = checked
        self._sizes = [part.num_envs for part in checked]
        self._next_seeds = np.concatenate([part.seeds_of_next_reset() for part in checked])

    def _seeds_from(self, seed: int) -> np.ndarray:
        """Each part's slots get the seeds that they would have alone, so that other parts do not change their games."""
        by_part = [training_seeds(int(derive_seeds(seed, place)[0]), size) for place, size in enumerate(self._sizes)]
        return np.concatenate(by_part)


def _checked_part(part: Any) -> MinesweeperVecEnv:
    if not isinstance(part, MinesweeperVecEnv) or type(part.envs) is not MinesweeperVectorEnv:
        raise TypeError(
            "each of parts must come from make_vec_env, for the plain game and with no wrapper: put wrappers around "
            f"MixedBoards itself. Got {part!r}"
        )
    return part
