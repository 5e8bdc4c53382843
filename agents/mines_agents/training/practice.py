"""What makes `mines train` strong, for a plain call of Stable-Baselines3's PPO."""

from dataclasses import asdict
from typing import Any

from mines_agents.sb3.making import make_vec_env
from mines_agents.sb3.mixed_boards import MixedBoards
from mines_agents.sb3.policy import PPO_SETTINGS
from mines_agents.sb3.rollouts import SurprisingSteps
from mines_agents.training.curriculum import slots_for
from mines_env.config import Configuration, config_of
from mines_env.plumbing.checks import check_integer

# Paying for reveals teaches haste. Only the mine's penalty bears on winning.
ONLY_THE_PENALTY = {"reveal_reward": 0.0, "win_reward": 0.0, "mine_reward": -1.0}


def held_then_falling(share_left: float) -> float:
    """The learning rate. Saved models name this function."""
    return 3e-3 * min(1.0, 1.3 * max(share_left, 0.0))


PRACTICE_SETTINGS: dict[str, Any] = PPO_SETTINGS | {
    "n_steps": 16,
    "batch_size": 128,
    "ent_coef": 0.12,
    "vf_coef": 250.0,
    "learning_rate": held_then_falling,
    "rollout_buffer_class": SurprisingSteps,
    "rollout_buffer_kwargs": {"kept_share": 0.25},
}


def make_practice_env(
    config: Configuration | str = "beginner", n_envs: int = 256, seed: int | None = None, **keywords: Any
) -> MixedBoards:
    """A `VecEnv` in which `MinesweeperPolicy` learns a board quickly. Use it with `PRACTICE_SETTINGS`.

    It mixes the board with a small, dense one under the same first-click rule. It shows the mine count, and its only
    reward is the mine's penalty.

    Args:
        config: The board, or a level's name or id.
        n_envs: The number of boards of both kinds together.
        seed: As in `make_vec_env`.
        **keywords: Others of the environment, such as `risk_reward`.
    """
    board = config_of(config)
    rule = "opening" if board.promises_zero else board.first_click
    boards = list(dict.fromkeys([Configuration(width=8, height=8, mines=13, first_click=rule), board]))
    slots = slots_for(boards, check_integer("n_envs", n_envs, len(boards)))
    keywords = ONLY_THE_PENALTY | keywords
    envs = MixedBoards(
        [make_vec_env(n_envs=n, **asdict(one), **keywords) for one, n in zip(boards, slots, strict=True)]
    )
    if seed is not None:
        envs.seed(seed)
    return envs
