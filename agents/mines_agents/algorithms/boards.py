"""From a board to the batch that an algorithm makes for it, and from a user's env to its board."""

from dataclasses import asdict
from typing import Any

import gymnasium
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from mines_agents.sb3.curriculum import curriculum_within
from mines_agents.sb3.making import make_vec_env
from mines_agents.sb3.practice_env import ONLY_THE_PENALTY, PracticeEnv
from mines_env.config import LEVEL_IDS, Configuration
from mines_env.engine.mixed_batch import RULE_KEY
from mines_env.plumbing.checks import check_integer


def names_a_board(env: Any) -> bool:
    """Whether it is a `Configuration`, or text that can only be meant as a level's name or id."""
    if not isinstance(env, str):
        return isinstance(env, Configuration)
    env_id = env.removeprefix("mines_env:")
    return env_id in LEVEL_IDS or not (env_id in gymnasium.registry or ":" in env_id)


def batch_for(board: Configuration, method: str, n_envs: int, takes_dict: bool) -> VecEnv:
    """A policy that cannot take the mine count cannot tell the boards of a curriculum apart, so it gets only one."""
    if takes_dict:
        return PracticeEnv(board, curriculum_within(method, board), n_envs, ONLY_THE_PENALTY)
    return make_vec_env(n_envs=check_integer("n_envs", n_envs, 1), **asdict(board), **ONLY_THE_PENALTY)


def board_of(envs: VecEnv) -> Configuration | None:
    """The one board that an env is for. It is None if the env has several, or does not tell."""
    if isinstance(envs.unwrapped, PracticeEnv):
        return envs.unwrapped.board
    boards = _boards_of(envs)
    return boards[0] if len(boards) == 1 else None


def first_click_of(envs: VecEnv) -> str | None:
    """The first-click rule of an env. It is None if a network could not know which of several holds."""
    boards = _boards_of(envs)
    space = envs.observation_space
    shows_rule = isinstance(space, spaces.Dict) and RULE_KEY in space.spaces
    promises = {board.promises_zero for board in boards}
    if boards and (shows_rule or len(promises) == 1):
        return (board_of(envs) or boards[0]).first_click
    return None


def _boards_of(envs: VecEnv) -> list[Configuration]:
    if envs.has_attr("set_boards"):
        found = [board for boards in envs.get_attr("boards") for board in boards]
    elif envs.has_attr("config"):
        found = envs.get_attr("config")
    else:
        found = []
    return list(dict.fromkeys(board for board in found if isinstance(board, Configuration)))
