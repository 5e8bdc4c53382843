"""The Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from mines_env._support.checks import check_integer, check_seed
from mines_env.config import PLAYING, UNOPENED, WON
from mines_env.engine.boards import Boards
from mines_env.engine.stepping import start_single, step_single
from mines_env.game import Minesweeper, layout_config
from mines_env.rendering.display import OFFERED_MODES, RENDER_FPS, Display
from mines_env.task import Task, layout_option, one_hot, warn_of_finished_game


class MinesweeperEnv(gymnasium.Env):
    """Minesweeper, where action `y * width + x` opens the cell in column `x` and row `y`.

    `info` holds `"action_mask"` (flat int8, 1 for unopened) and `"is_success"`.
    `reset(options={"layout": mines})` plays a given layout.

    Args:
        level: `"beginner"`, `"intermediate"` or `"expert"`.
        width, height, mines, mine_rate: Overrides for the level's board.
        first_click: `"any"`, `"safe"`, `"opening"` or `"no_guess"`; see `Configuration`.
        observation: `"state"`, the `FieldState` codes as (height, width), or `"one_hot"`,
            the same as (12, height, width).
        reveal_reward: A move earns this times the share of the safe cells that it opened.
        win_reward: Added on the winning move.
        mine_reward: The whole reward of a move that hits a mine.
        repeat_reward: The reward for choosing a cell that is open or flagged.
        max_steps: The step on which a running game is truncated; twice the cells by default.
        render_mode: `"ansi"`, `"rgb_array"`, `"human"` or None.
    """

    metadata: dict[str, Any] = {"render_modes": OFFERED_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(self, *, render_mode: str | None = None, **keywords: Any) -> None:
        self._task = Task(**keywords)
        self._display = Display(render_mode)
        self.render_mode = render_mode
        self.config = self._task.config
        self.observation_space = self._task.observation_space()
        self.action_space = self._task.action_space()
        self._boards = Boards(self.config)
        self._cells = self.config.cells
        self._mask = np.empty(self._cells, np.int8)
        self._full_mask = np.ones(self._cells, np.int8)
        self._game: Minesweeper | None = None
        self._layout: np.ndarray | None = None
        self._started = False
        self._state = self._boards.state_layers()[0]

    @property
    def game(self) -> Minesweeper:
        """The running game, until the next reset. Moves and flags made on it show in the next step."""
        self._require_reset()
        if self._game is None:
            self._game = Minesweeper(self._boards, self.config if self._layout is None else layout_config(self._layout))
        return self._game

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        boards = self._boards
        seed = None if seed is None else check_seed(seed)
        self._layout = None if options is None else layout_option(boards, options)
        if self._game is not None:
            self._game._detach()
            self._game = None
        if seed is not None:
            super().reset(seed=seed)
            boards.seed(seed)
        if self._layout is None:
            start_single(boards.games, boards.states, boards.hidden, boards.scratch, self.config.mines)
        else:
            boards.start(layouts=self._layout)
        self._started = True
        if self.render_mode == "human":
            self.render()
        observation = one_hot(self._state) if self._task.is_one_hot else self._state.copy()
        return observation, {"action_mask": self._full_mask.copy(), "is_success": False}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        cell = int(action) if type(action) is np.int64 else action
        if type(cell) is not int or not 0 <= cell < self._cells:
            cell = check_integer("action", action, 0, self._cells - 1)
        return self._step(cell)

    def action_masks(self) -> np.ndarray:
        """The unopened cells as flat bool, as MaskablePPO asks for them."""
        return self._boards.states[0] == UNOPENED

    def render(self) -> Any:
        return self._display.render(self._state[None])[0]

    def close(self) -> None:
        self._display.close()

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._state = self._boards.state_layers()[0]  # A copied view no longer follows its board.

    def _step(self, cell: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._started:
            self._require_reset()
        boards, task = self._boards, self._task
        if self.config.first_click == "no_guess":
            boards.place_no_guess(np.array([cell]))
        reward, status, truncated, was_over = step_single(
            boards.games, boards.states, boards.hidden, boards.scratch, task.settings, self._mask, cell
        )
        if was_over:
            warn_of_finished_game()
        if self.render_mode == "human":
            self.render()
        observation = one_hot(self._state) if task.is_one_hot else self._state.copy()
        info = {"action_mask": self._mask.copy(), "is_success": status == WON}
        return observation, reward, status != PLAYING, truncated, info

    def _require_reset(self) -> None:
        if not self._started:
            raise ResetNeeded("there is no game yet: call reset() first")
