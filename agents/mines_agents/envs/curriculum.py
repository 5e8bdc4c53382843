"""Which boards to train on, and their batch. Small, dense boards teach the most a second, and it carries over."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from mines_agents.envs.mixed_boards import MixedBoards
from mines_agents.envs.vec_env import NEEDING_SINGLE_ENVS, joined_keywords, make_vec_env
from mines_agents.networks.names import GRAPH
from mines_agents.run_folders.methods import METHODS
from mines_env.config import LEVEL_IDS, Configuration, config_of
from mines_env.plumbing.checks import InputError, check_choice, check_integer
from mines_env.task.keywords import REWARDS

N_ENVS = 256
# Paying for reveals teaches haste. Only the mine's penalty bears on winning.
ONLY_THE_PENALTY: dict[str, Any] = {"reveal_reward": 0.0, "win_reward": 0.0, "mine_reward": -1.0}

_LARGEST_SIDE = 32
_LEAST_PADDED_SIDE = 8  # A saved model checks that its environment has the space that it had.
_MOST_CELLS_OF_A_BOARD_ALONE = 36
# Each is a side and its mines. Reward says little about where to start, and short games under one rule say it best.
_DENSE_BOARDS = ((6, 7), (7, 10))
_MOST_BOARDS_OF_A_MODULE = 4  # It is called once for each size.
_SIDES_AT_OWN_DENSITY = (9, 12, 16)
_FOR_IMITATION = ((8, 13, "safe"), (10, 21, "safe"), (14, 42, "opening"))  # Labels teach both kinds of start at once.


def boards_for(method: str, board: Configuration, most: int | None = None) -> list[Configuration]:
    """A curriculum of `most` boards, with this one last. A large board has smaller ones of its density before it."""
    if board.cells <= _MOST_CELLS_OF_A_BOARD_ALONE:
        return [board]
    if method == "imitation":
        squares = list(_FOR_IMITATION)
    else:
        rule = "opening" if board.promises_zero else board.first_click
        sides = [side for side in _SIDES_AT_OWN_DENSITY if side**2 <= 0.6 * board.cells]
        alike = [(side, min(round(side**2 * board.mines / board.cells), side**2 - 9)) for side in sides]
        squares = [(side, mines, rule) for side, mines in (*_DENSE_BOARDS, *alike)]
    others = [Configuration(width=side, height=side, mines=mines, first_click=rule) for side, mines, rule in squares]
    return [*[other for other in others if other != board][: most and most - 1], board]


def fits_into(board: Configuration, other: Configuration) -> bool:
    return board.width <= other.width and board.height <= other.height


def default_curriculum(method: str, board: Configuration, network: str = GRAPH) -> list[Configuration]:
    """The boards of a run. Only the graph network is sure to take larger boards than its own."""
    board = trainable(board)
    takes_larger = method == "imitation" and network == GRAPH
    boards = boards_for(method, board, None if network == GRAPH else _MOST_BOARDS_OF_A_MODULE)
    return [one for one in boards if takes_larger or fits_into(one, board)]


def slots_for(boards: Sequence[Configuration], slots: int, power: float = 1) -> list[int]:
    """Share out a batch by the inverse of each board's cells, to this power. At 1, each board costs about the same."""
    weights = [1 / board.cells**power for board in boards]
    shares = [1 + int((slots - len(boards)) * weight / sum(weights)) for weight in weights]
    shares[weights.index(max(weights))] += slots - sum(shares)
    return shares


def trainable(board: Configuration) -> Configuration:
    """A very large board is stood in for by a smaller one of its density."""
    if max(board.shape) <= _LARGEST_SIDE:
        return board
    width = min(board.width, _LARGEST_SIDE)
    height = min(board.height, _LARGEST_SIDE)
    mines = min(round(board.mines * width * height / board.cells), width * height - 9)
    return replace(board, width=width, height=height, mines=mines)


class PracticeEnv(MixedBoards):
    """A batch of several boards, which is for `board`.

    On the other boards `is_success` is None, so `rollout/success_rate` is that of `board` alone.
    """

    def __init__(
        self,
        board: Configuration,
        boards: Sequence[Configuration],
        n_envs: int,
        keywords: dict[str, Any],
        shape: tuple[int, int] | None = None,
        tell_rule: bool = False,
    ) -> None:
        # Reward teaches a risk only through a guess, and a small board has the most guesses a move.
        slots = slots_for(boards, check_integer("n_envs", n_envs, len(boards)), power=1.3)
        parts = [make_vec_env(n_envs=size, **asdict(one), **keywords) for one, size in zip(boards, slots, strict=True)]
        super().__init__(parts, shape, tell_rule=tell_rule)
        self.board = board if board in boards else boards[-1]
        self._is_other_board = np.repeat([one != self.board for one in boards], slots)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, ended, infos = super().step_wait()
        for slot in np.flatnonzero(ended & self._is_other_board).tolist():
            infos[slot]["is_success"] = None
        return observations, rewards, ended, infos


class PracticeSpace(spaces.Dict):
    """The space of `make_practice_env`. A stock algorithm tells its policy only the spaces, and saves them.

    Attributes:
        board: The board that was asked for. The spaces of two boards differ, so a model refuses the env of another.
        sizes: Of the graph network that learns it most quickly.
    """

    def __init__(self, parts: Any, board: Configuration) -> None:
        super().__init__(dict(parts))
        self.board = board
        self.sizes = dict(METHODS["ppo"].sizes)

    def __eq__(self, other: object) -> bool:
        is_of_another_board = isinstance(other, PracticeSpace) and other.board != self.board
        return super().__eq__(other) and not is_of_another_board

    def __repr__(self) -> str:
        return f"{super().__repr__()} for {self.board} with first_click={self.board.first_click!r}"


def make_practice_env(
    config: Configuration | str = "beginner",
    n_envs: int = N_ENVS,
    seed: int | None = None,
    *,
    monitor_dir: str | Path | None = None,
    monitor_kwargs: dict[str, Any] | None = None,
    env_kwargs: dict[str, Any] | None = None,
    **keywords: Any,
) -> VecEnv:
    """A `VecEnv` in which our policies learn a board quickly.

    It mixes the board with small, dense ones under the same first-click rule, and pads them to 8x8 or more. It shows
    the mine count, and its only reward is the mine's penalty. Only games on your board count in `rollout/success_rate`.

    Args:
        config: The board, or a level's name or id.
        n_envs: The number of boards of all kinds together.
        seed: As in `make_vec_env`.
        monitor_dir: A folder for `monitor.csv`, which gets a row for each game on any of the boards.
        monitor_kwargs: For the `VecMonitor` that writes it.
        env_kwargs: Others of the environment's keywords, such as `risk_reward`.
        **keywords: The same, given directly.
    """
    board = config_of(config)
    keywords = joined_keywords(keywords, env_kwargs)
    for name in NEEDING_SINGLE_ENVS:
        if keywords.get(name) is not None:
            raise InputError(
                f"{name} needs single environments, and make_practice_env steps one batch: put a VecEnvWrapper around "
                "it, or use make_vec_env"
            )
    shape = (max(board.height, _LEAST_PADDED_SIDE), max(board.width, _LEAST_PADDED_SIDE))
    envs = PracticeEnv(
        board, boards_for("ppo", board, check_integer("n_envs", n_envs, 1)), n_envs, ONLY_THE_PENALTY | keywords, shape
    )
    envs.observation_space = PracticeSpace(envs.observation_space, board)
    if seed is not None:
        envs.seed(seed)
    if monitor_dir is None:
        return envs
    Path(monitor_dir).mkdir(parents=True, exist_ok=True)
    # Our batch says that it has a Monitor, because it gives the same statistics.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The environment is already wrapped")
        return VecMonitor(envs, str(monitor_dir), **monitor_kwargs or {})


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
    is_graph: bool,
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
        most = n_envs if is_graph else min(n_envs, _MOST_BOARDS_OF_A_MODULE)
        boards = [one for one in boards_for(method, board, most) if takes_dict and fits_into(one, board)]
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
