"""The environment whose board changes from one episode to the next."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from mines_env.config import LEVELS, OPENED_MINE, Configuration, check_config
from mines_env.engine.randomness import derive_seeds, first_game_seed
from mines_env.env import MinesweeperEnv
from mines_env.game import Minesweeper, RecordedGame
from mines_env.padding import Padding, padded_shape
from mines_env.rendering.display import Display
from mines_env.shared.checks import InputError, check_grid, check_integer, check_seed
from mines_env.task import KEYWORDS, PLANES, draw_seed

_BOARD_STREAM = 2**62  # Far from the game numbers, whose streams lay the mines.


class MinesweeperMixedEnv(gymnasium.Env):
    """`MinesweeperEnv` on a board that each episode's seed draws evenly from a list.

    The observation is a `Dict`. `"observation"` has the board in its top left, padded with code 11 to the
    largest height and width, and `"mines"` is int32 (1,). Action `y * width + x` counts in the padded width.
    Padding is masked, and an action on it is a repeat.

    Args:
        boards: The list; by default the three levels.

    The other keywords are those of `MinesweeperEnv`. By default `max_steps` is twice each board's own cells.
    """

    history: list[RecordedGame] | None = None
    metadata = MinesweeperEnv.metadata

    def __init__(
        self,
        *,
        boards: Sequence[Configuration] | None = None,
        observation: str = "state",
        reveal_reward: float = 1.0,
        win_reward: float = 1.0,
        mine_reward: float = -1.0,
        repeat_reward: float = -0.05,
        max_steps: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        self._keywords = {name: value for name, value in locals().items() if name in KEYWORDS}
        boards = _checked_boards([Configuration.from_level(level) for level in LEVELS] if boards is None else boards)
        self._padding = Padding(*padded_shape(boards))
        self._envs: dict[Configuration, MinesweeperEnv] = {}
        self.set_boards(boards)
        self._display, self.render_mode = Display(render_mode), render_mode
        self.observation_space = self._padding.observation_space(observation == "one_hot")
        self.action_space = spaces.Discrete(self._padding.cells)
        self._env: MinesweeperEnv | None = None
        self._seed = secrets.randbits(64)  # Of the present game, or of the first.
        self._draws_seeds = False

    @property
    def boards(self) -> list[Configuration]:
        """The list that the next episode draws from."""
        return list(self._boards)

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

    def set_boards(self, boards: Sequence[Configuration]) -> None:
        """Draw from this list from the next episode on. Each board must fit the padding."""
        checked = _checked_boards(boards)
        for board in checked:
            self._padding.require_fit(board)
        self._envs = {
            board: self._envs.get(board) or MinesweeperEnv(**asdict(board), **self._keywords) for board in checked
        }
        self._boards = checked

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Draw a board, and start a game.

        A `"layout"` or `"state"` picks among the boards of its shape. The state may be an observation of this
        environment, whole or without its `"mines"`. A layout beside it may then be padded too.
        """
        if seed is not None:
            own_seed = seed = check_seed(seed)
        elif self._draws_seeds:
            own_seed = draw_seed(self.np_random)
        else:
            own_seed = first_game_seed(self._seed, int(self._env is not None))
        boards, options = self._start_of(options)
        env = self._envs[boards[int(derive_seeds(own_seed, _BOARD_STREAM)[0]) % len(boards)]]
        env.history = self.history
        observation, info = env.reset(seed=own_seed, options=options)
        super().reset(seed=seed)
        self._env, self._seed, self._draws_seeds = env, own_seed, self._draws_seeds and seed is None
        self._mines = np.array([env.game.config.mines], np.int32)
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
        return self._padding.masks(env.action_masks()[None], env.config)[0]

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

    def _start_of(self, options: Any) -> tuple[list[Configuration], Any]:
        """The boards that fit the options of a reset, and those options without padding."""
        if not isinstance(options, dict):
            return self._boards, options
        state: Any = options.get("state")
        boards, layout = self._boards, options.get("layout")
        if isinstance(state, dict) and state.keys() == {"observation", "mines"}:
            state, mines = state["observation"], np.ravel(state["mines"])[0]
            if layout is None and not (boards := [board for board in boards if board.mines == mines]):
                raise InputError(f"state has {mines} mines, and none of boards has that many")
        if np.shape(state) == (PLANES, *self._padding):
            state = np.argmax(state, axis=0)
        if np.shape(state) == self._padding:
            state, layout = self._without_padding(check_grid("state", state, OPENED_MINE), layout)
        shapes = {np.shape(grid) for grid in (state, layout) if grid is not None}
        fitting = [board for board in boards if shapes <= {board.shape}]
        return fitting or boards, options | {"state": state, "layout": layout}

    def _without_padding(self, state: np.ndarray, layout: Any) -> tuple[np.ndarray, Any]:
        """A running game has no opened mine, so its board is the smallest that holds all the other cells."""
        height, width = np.argwhere(state != OPENED_MINE).max(axis=0, initial=0) + 1
        if np.shape(layout) == self._padding:
            padded = check_grid("layout", layout, 1)
            layout = padded[:height, :width]
            if layout.sum() != padded.sum():
                raise InputError("layout has mines on the padding of state")
        return state[:height, :width], layout

    def _padded(self, observation: np.ndarray, info: dict[str, Any]) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        mask = self._padding.masks(info["action_mask"][None], self._running().config)[0]
        return {"observation": self._padding.boards(observation[None])[0], "mines": self._mines.copy()}, info | {
            "action_mask": mask
        }


def _checked_boards(boards: Any) -> list[Configuration]:
    if not isinstance(boards, list | tuple):
        raise TypeError(f"boards must be a list of Configuration, got {boards!r}")
    if not boards:
        raise InputError("boards must hold at least one Configuration, got none")
    return [check_config(board, "each of boards") for board in boards]
