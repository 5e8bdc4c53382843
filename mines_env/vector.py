"""The native Gymnasium vector environment."""

from dataclasses import dataclass

from mines_env.task.base import OneBoard
from mines_env.task.batch_env import BatchEnv


@dataclass(kw_only=True, eq=False, repr=False)
class MinesweeperVectorEnv(OneBoard, BatchEnv):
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

    num_threads: int = 1
