"""The native Gymnasium vector environment."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np
from gymnasium.vector import AutoresetMode

from mines_env.starts import Start
from mines_env.task.batch_env import BatchEnv
from mines_env.task.definition import Task
from mines_env.task.fixed import made_with
from mines_env.task.keywords import Keywords, with_keywords


class MinesweeperVectorEnv(BatchEnv):
    """Many boards, stepped in compiled code. Its output equals `SyncVectorEnv`'s over `MinesweeperEnv`.

    Args:
        num_envs: The number of boards.
        autoreset_mode: An `AutoresetMode`, or its string.
        max_episode_steps: An outer step limit, as in `gymnasium.make`.
        num_threads: Threads that share each step. The output does not depend on it.
        render_mode: As in `MinesweeperEnv`, or `"ansi_list"` or `"rgb_array_list"`.
        disable_env_checker: Accepted, because `gymnasium.make_vec` passes it on. It has no effect.

    The other keywords are those of `MinesweeperEnv`.
    """

    @with_keywords(Keywords)
    def __init__(
        self,
        num_envs: int = 1,
        *,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        num_threads: int = 1,
        disable_env_checker: bool | None = None,
        **keywords: Unpack[Keywords],
    ) -> None:
        task = Task(**keywords)
        task.limit_episodes(max_episode_steps)
        self._made_with = made_with(task.keywords, task.config)
        super().__init__(task.new_batch(num_envs, num_threads), task.observation_space(), render_mode, autoreset_mode)

    def starter(self, options: Any, chosen: np.ndarray) -> Callable[[], None]:
        """Check the options of a reset, and return what then starts games on the `chosen` slots."""
        start = Start.from_options(self.config, options, chosen)
        return lambda: start.begin(self.batch.boards, chosen)
