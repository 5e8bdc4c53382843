"""The boards and rewards on which PPO learns, in a plain call of Stable-Baselines3 and in `mines train` alike."""

from dataclasses import asdict
from typing import Any

from mines_agents.run_folders.recipe import Recipe
from mines_agents.sb3.making import make_vec_env
from mines_agents.sb3.mixed_boards import MixedBoards
from mines_agents.sb3.practice_env import PracticeEnv
from mines_agents.sb3.rollouts import SurprisingSteps
from mines_agents.sb3.settings import PPO_SETTINGS
from mines_agents.training.curriculum import slots_for, with_drills
from mines_env.config import Configuration, config_of
from mines_env.plumbing.checks import check_integer

N_ENVS = 256
KEPT_SHARE = 0.25
# Paying for reveals teaches haste. Only the mine's penalty bears on winning.
ONLY_THE_PENALTY = {"reveal_reward": 0.0, "win_reward": 0.0, "mine_reward": -1.0}

# With that reward, most steps of a rollout earn nothing and teach nothing.
PRACTICE_SETTINGS: dict[str, Any] = PPO_SETTINGS | {
    "rollout_buffer_class": SurprisingSteps,
    "rollout_buffer_kwargs": {"kept_share": KEPT_SHARE},
}

_LEAST_PADDED_SIDE = 8  # A saved model checks that its environment has the space that it had.


def held_then_falling(share_left: float) -> float:
    """The learning rate that saved models of version 0.3 name."""
    return 3e-3 * min(1.0, 1.3 * max(share_left, 0.0))


def make_practice_env(
    config: Configuration | str = "beginner", n_envs: int = N_ENVS, seed: int | None = None, **keywords: Any
) -> MixedBoards:
    """A `VecEnv` in which `MinesweeperPolicy` learns a board quickly. Use it with `PRACTICE_SETTINGS`.

    It mixes the board with small, dense ones under the same first-click rule. It shows the mine count, and its only
    reward is the mine's penalty. Only games on your board count in `rollout/success_rate`.

    Args:
        config: The board, or a level's name or id.
        n_envs: The number of boards of all kinds together.
        seed: As in `make_vec_env`.
        **keywords: Others of the environment, such as `risk_reward`.
    """
    board = config_of(config)
    boards = with_drills("ppo", board)
    check_integer("n_envs", n_envs, len(boards))
    shape = (max(board.height, _LEAST_PADDED_SIDE), max(board.width, _LEAST_PADDED_SIDE))
    envs = PracticeEnv(_parts(boards, board, n_envs, ONLY_THE_PENALTY | keywords), board, shape, tell_rule=False)
    if seed is not None:
        envs.seed(seed)
    return envs


def env_of_run(recipe: Recipe, boards: list[Configuration]) -> PracticeEnv:
    """The same for a run of `mines train`, whose boards may differ in their first-click rule."""
    parts = _parts(boards, recipe.board, recipe.settings["n_envs"], recipe.settings["rewards"])
    watched = recipe.board if recipe.board in boards else boards[-1]
    return PracticeEnv(parts, watched, None, tell_rule=True)


def _parts(boards: list[Configuration], asked: Configuration, n_envs: int, keywords: dict[str, Any]) -> list[Any]:
    """A batch for each board. The asked one teaches less a move than its drills, so it gets half the usual share."""
    slots = slots_for(boards, n_envs, halved=asked)
    return [make_vec_env(n_envs=count, **asdict(board), **keywords) for board, count in zip(boards, slots, strict=True)]
