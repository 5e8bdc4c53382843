"""The environment whose board changes from one episode to the next."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from mines_env.config import LEVELS, Configuration
from mines_env.engine.randomness import first_game_seed
from mines_env.env import MinesweeperEnv
from mines_env.game import Minesweeper, RecordedGame
from mines_env.mixed.board_list import BoardList
from mines_env.plumbing.checks import check_integer, check_seed
from mines_env.rendering.display import Display
from mines_env.task.definition import draw_seed
from mines_env.task.fixed import FixedKeywords
from mines_env.task.keywords import MixedKeywords, with_keywords


class MinesweeperMixedEnv(FixedKeywords, gymnasium.Env):
    """`MinesweeperEnv` on a board that each episode's seed draws from a list.

    The observation is a `Dict`. `"observation"` has the board in its top left, padded with code 11 to the
    largest height and width, and `"mines"` is int32 (1,). Action `y * width + x` counts in the padded width.
    Padding is masked, and an action on it is a repeat. `info["board"]` is the running board's place in the list.

    Args:
        boards: The list; by default the three levels.
        weights: How often each is drawn; by default equally often.

    The other keywords are those of `MinesweeperEnv`. By default `max_steps` is twice each board's own cells.
    """

    history: list[RecordedGame] | None = None
    metadata = MinesweeperEnv.metadata

    @with_keywords(MixedKeywords)
    def __init__(
        self,
        *,
        boards: Sequence[Configuration | str] | None = None,
        weights: Sequence[float] | None = None,
        render_mode: str | None = None,
        **keywords: Unpack[MixedKeywords],
    ) -> None:
        boards = list(LEVELS) if boards is None else boards
        self._keywords = keywords
        self._padding = BoardList(boards).padding
        self._envs: dict[Configuration, MinesweeperEnv] = {}
        self.set_boards(boards, weights)
        self._display = Display(render_mode)
        self.render_mode = render_mode
        self.observation_space = self._padding.observation_space(keywords["observation"])
        self.action_space = spaces.Discrete(self._padding.cells)
        self._env: MinesweeperEnv | None = None
        self._seed = secrets.randbits(64)  # Of the present game, or of the first.
        self._draws_seeds = False

    @property
    def game(self) -> Minesweeper:
        """The running game, without padding, until the next reset."""
        return self._running().game

    @property
    def np_random_seed(self) -> int:
        """The seed that replays the present game, and those after it."""
        return self._seed

    @property
    def np_random(self) -> np.random.Generator:
        """As in `MinesweeperEnv`."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        gymnasium.Env.np_random.fset(self, generator)  # type: ignore[attr-defined]
        self._draws_seeds = True

    def set_boards(self, boards: Sequence[Configuration | str], weights: Sequence[float] | None = None) -> None:
        """Draw from this list from the next episode on: evenly, or by `weights`. Each board must fit the padding."""
        board_list = BoardList(boards, weights, self._padding)
        self._envs = {
            board: self._envs.get(board) or MinesweeperEnv(**asdict(board), **self._keywords)
            for board in board_list.boards
        }
        self._board_list = board_list
        self._made_with = {**self._keywords, "boards": list(board_list.boards), "weights": weights}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Draw a board, and start a game.

        A `"layout"` or `"state"` picks among the boards of its shape. The state may be an observation of this
        environment, whole or without its `"mines"`. A layout beside it may then be padded too.
        """
        if seed is not None:
            seed = check_seed(seed)
            own_seed = seed
        elif self._draws_seeds:
            own_seed = draw_seed(self.np_random)
        else:
            own_seed = first_game_seed(self._seed, int(self._env is not None))
        places, options = self._board_list.fitting(options)
        place = self._board_list.pick(places, own_seed, 0, self._keywords["first_layout"], self.num_layouts)
        env = self._envs[self._board_list.boards[place]]
        env.history = self.history
        observation, info = env.reset(seed=own_seed, options=options)
        super().reset(seed=seed)
        self._env = env
        self._seed = own_seed
        self._draws_seeds = self._draws_seeds and seed is None
        self._mines = np.array([env.game.config.mines], np.int32)
        self._place = place
        return self._padded(observation, info)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Open a cell. Return the observation, the reward, `terminated`, `truncated` and the info."""
        env = self._running()
        cell = self._padding.cells_of(check_integer("action", action, 0, self._padding.cells - 1), env.config)
        observation, reward, terminated, truncated, info = env._step(int(cell))
        observation, info = self._padded(observation, info)
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """The unopened cells as flat bool, with False on the padding."""
        env = self._running()
        return self._padding.mask(env.action_masks(), env.config)

    def render(self) -> Any:
        """As in `MinesweeperEnv`. Pictures all have the padded size, with white around the board."""
        return self._display.render(self.game.state_layer[None], self._padding)[0]

    def close(self) -> None:
        """Close the window, if there is one."""
        self._display.close()

    def _running(self) -> MinesweeperEnv:
        if self._env is None:
            raise ResetNeeded("there is no game yet: call reset() first")
        return self._env

    def _padded(self, observation: np.ndarray, info: dict[str, Any]) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        mask = self._padding.mask(info["action_mask"], self._running().config)
        info |= {"action_mask": mask, "board": self._place}
        if "risks" in info:
            info["risks"] = self._padding.risks(info["risks"])
        return {"observation": self._padding.boards(observation[None])[0], "mines": self._mines.copy()}, info
