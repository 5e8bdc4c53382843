"""The batch that an algorithm makes for a board."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import gymnasium
from stable_baselines3.common.vec_env import VecEnv

from mines_agents.sb3.curriculum import curriculum_within, fits_into
from mines_agents.sb3.making import make_vec_env
from mines_agents.sb3.practice_env import N_ENVS, ONLY_THE_PENALTY, PracticeEnv
from mines_env.config import LEVEL_IDS, Configuration, config_of
from mines_env.plumbing.checks import InputError, check_choice, check_integer
from mines_env.task.keywords import REWARDS


def names_a_board(env: Any) -> bool:
    """Whether it is a `Configuration`, or text that can only be meant as a level's name or id."""
    if not isinstance(env, str):
        return isinstance(env, Configuration)
    env_id = env.removeprefix("mines_env:")
    return env_id in LEVEL_IDS or not (env_id in gymnasium.registry or ":" in env_id)


def batch_for(
    board: Configuration,
    method: str,
    takes_dict: bool,
    n_envs: int | None = None,
    boards: Sequence[Configuration | str] | None = None,
    rewards: dict[str, Any] | None = None,
) -> VecEnv:
    """A policy that cannot take the mine count cannot tell the boards of a curriculum apart, so it gets only one."""
    n_envs = N_ENVS if n_envs is None else check_integer("n_envs", n_envs, 1)
    for name in rewards or {}:
        check_choice("each name in rewards", name, REWARDS)
    rewards = ONLY_THE_PENALTY | (rewards or {})
    if boards is None:
        boards = curriculum_within(method, board) if takes_dict else []
    curriculum = list(dict.fromkeys([*(config_of(one, "each of boards") for one in boards), board]))
    for one in curriculum:
        if not fits_into(one, board):
            raise InputError(f"each of boards must fit into the model's {board} board, got {one}")
    if takes_dict:
        mixes_rules = len({one.promises_zero for one in curriculum}) > 1
        return PracticeEnv(board, curriculum, n_envs, rewards, tell_rule=mixes_rules)
    if len(curriculum) > 1:
        raise InputError('boards needs a policy that takes the mine count, such as "graph" or "MultiInputPolicy"')
    return make_vec_env(n_envs=n_envs, **asdict(board), **rewards)
