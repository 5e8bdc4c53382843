"""What an env tells of its boards and its rewards."""

from typing import Any

from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from mines_agents.envs.curriculum import PracticeEnv
from mines_env.config import Configuration
from mines_env.engine.mixed_batch import RULE_KEY
from mines_env.task.keywords import REWARDS


def boards_of(envs: VecEnv) -> list[Configuration]:
    if envs.has_attr("set_boards"):
        found = [board for boards in envs.get_attr("boards") for board in boards]
    elif envs.has_attr("config"):
        found = envs.get_attr("config")
    else:
        found = []
    return list(dict.fromkeys(board for board in found if isinstance(board, Configuration)))


def board_of(envs: VecEnv) -> Configuration | None:
    """The one board that an env is for. It is None if the env has several, or does not tell."""
    if isinstance(envs.unwrapped, PracticeEnv):
        return envs.unwrapped.board
    boards = boards_of(envs)
    return boards[0] if len(boards) == 1 else None


def first_click_of(envs: VecEnv) -> str | None:
    """The first-click rule of an env. It is None if a network could not know which of several holds."""
    boards = boards_of(envs)
    space = envs.observation_space
    shows_rule = isinstance(space, spaces.Dict) and RULE_KEY in space.spaces
    promises = {board.promises_zero for board in boards}
    if boards and (shows_rule or len(promises) == 1):
        return (board_of(envs) or boards[0]).first_click
    return None


def rewards_of(envs: VecEnv) -> dict[str, Any] | None:
    """The keywords of the rewards in an env's first slot, if it tells them."""
    if not envs.has_attr("mine_reward"):
        return None
    return {name: envs.get_attr(name, indices=0)[0] for name in REWARDS}
