"""The Gymnasium environment."""

from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from mines_env.config import PLAYING, UNOPENED, WON
from mines_env.engine.batch import Facts
from mines_env.engine.stepping import clear_single, step_single
from mines_env.game import Minesweeper, RecordedGame
from mines_env.plumbing.checks import check_integer, check_seed
from mines_env.rendering.display import OFFERED_MODES, RENDER_FPS, Display
from mines_env.starts import Start
from mines_env.task.definition import Task, draw_seed, warn_of_finished_game
from mines_env.task.fixed import FixedKeywords, made_with
from mines_env.task.keywords import Keywords, describing_keywords, with_keywords
from mines_env.task.observations import observed

_THE_ONE_BOARD = np.ones(1, bool)


@describing_keywords
class MinesweeperEnv(FixedKeywords, gymnasium.Env):
    """Minesweeper, where action `y * width + x` opens the cell in column `x` and row `y`.

    `info` holds `"action_mask"` (flat int8, 1 for unopened) and `"is_success"`.
    `reset(options={"layout": mines})` plays a given layout, and `options={"state": state}` starts in mid-game,
    on that layout or on one that the seed draws.

    Args:
        render_mode: `"ansi"`, `"rgb_array"`, `"human"` or None.

    Attributes:
        history: None, or a list that you set. Each reset then adds its game, which keeps its `moves`. So it shows
            what was really played underneath any wrappers.
    """

    history: list[RecordedGame] | None = None
    metadata: dict[str, Any] = {"render_modes": OFFERED_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    @with_keywords(Keywords)
    def __init__(self, *, render_mode: str | None = None, **keywords: Unpack[Keywords]) -> None:
        self._task = Task(**keywords)
        self._display = Display(render_mode)
        self.render_mode = render_mode
        self._made_with = made_with(self._task.keywords, self._task.config)
        self.observation_space = self._task.observation_space()
        self.action_space = self._task.action_space()
        self._batch = self._task.new_batch(1)  # It steps only if it has extras. The plain game has a quicker way.
        self._boards = self._batch.boards
        self._extras = self._batch.extras
        self._cells = self.config.cells
        self._mask = np.empty(self._cells, np.int8)
        self._full_mask = np.ones(self._cells, np.int8)
        self._game: Minesweeper | None = None
        self._started = False
        self._draws_seeds = False
        self._state = self._boards.state_layers()[0]

    @property
    def game(self) -> Minesweeper:
        """The running game, until the next reset. Moves and flags made on it show in the next step."""
        self._require_reset()
        if self._game is None:
            self._game = Minesweeper._on_board_of(self._boards)
        return self._game

    @property
    def np_random_seed(self) -> int:
        """The seed that replays the present game, and those after it."""
        return self._boards.replay_seeds()[0]

    @property
    def np_random(self) -> np.random.Generator:
        """Gymnasium's generator. Once it is set, each reset draws its game from it, until one is given a seed."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        gymnasium.Env.np_random.fset(self, generator)  # type: ignore[attr-defined]
        self._draws_seeds = True

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start the first game of `seed`, 0 to 2**64 - 1, or else the next game. Return the observation and info."""
        boards = self._boards
        config = self._task.config
        seed = None if seed is None else check_seed(seed)
        start = None if options is None else Start.from_options(config, options)
        if self._game is not None:
            self._game._detach()
            self._game = None
        if seed is not None:
            super().reset(seed=seed)
            boards.seed(seed)
            self._draws_seeds = False
        elif self._draws_seeds:
            boards.seed(draw_seed(self.np_random))
        mask = self._full_mask.copy()
        if start is not None:
            start.begin(boards)
            mask[:] = boards.states[0] == UNOPENED
        elif config.first_click == "any":
            boards.start(_THE_ONE_BOARD)
        else:
            clear_single(boards.games, boards.states, config.mines)  # Quicker, to run and to compile.
        self._started = True
        if self.history is not None:
            self._game = RecordedGame._on_board_of(boards)
            self.history.append(self._game)
        if self.render_mode == "human":
            self.render()
        if self._extras:
            observations, masks, facts = self._batch.show_new_games()
            return observations[0], self._info(masks[0], False, facts)
        observation = observed(self._state, self._task.observation)
        return observation, {"action_mask": mask, "is_success": False}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Open a cell. Return the observation, the reward, `terminated`, `truncated` and the info."""
        cell = int(action) if type(action) is np.int64 else action
        if type(cell) is not int or not 0 <= cell < self._cells:
            cell = check_integer("action", action, 0, self._cells - 1)
        return self._step(cell)

    def action_masks(self) -> np.ndarray:
        """The unopened cells as flat bool, as MaskablePPO asks for them."""
        return self._boards.states[0] == UNOPENED

    def render(self) -> Any:
        """The board as text, as uint8 (pixel rows, pixel columns, 3), or in a window, by `render_mode`."""
        return self._display.render(self._state[None])[0]

    def close(self) -> None:
        """Close the window, if there is one."""
        self._display.close()

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._state = self._boards.state_layers()[0]  # A copied view no longer follows its board.

    def _step(self, cell: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._started:
            self._require_reset()
        boards = self._boards
        task = self._task
        if self._game is not None:
            self._game._remember()
        if boards.needs_preparing:
            boards.prepare(np.array([cell]))
        if self._game is not None:
            self._game._record(cell)
        if self._extras:
            return self._step_with_extras(cell)
        reward, status, truncated, was_over = step_single(
            boards.games, boards.states, boards.hidden, boards.scratch, task.settings, self._mask, cell
        )
        if was_over:
            warn_of_finished_game()
        if self.render_mode == "human":
            self.render()
        observation = self._state.copy() if task.observation == "state" else observed(self._state, task.observation)
        info = {"action_mask": self._mask.copy(), "is_success": status == WON}
        return observation, reward, status != PLAYING, truncated, info

    def _step_with_extras(self, cell: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        step = self._batch.play(np.array([cell], np.int64), restart_finished=False)
        if step.were_over:
            warn_of_finished_game()
        if self.render_mode == "human":
            self.render()
        info = self._info(step.masks[0], step.won.item(), step.facts)
        return step.observations[0], step.rewards.item(), step.terminated.item(), step.truncated.item(), info

    def _info(self, mask: np.ndarray, won: bool, facts: Facts) -> dict[str, Any]:
        # With NumPy 1 on Windows, `SyncVectorEnv` would gather Python's integers in 32 bits, which a seed can pass.
        info = {"action_mask": mask, "is_success": won}
        for name, rows in facts.items():
            is_plain_number = rows.ndim == 1 and rows.dtype in (int, float)
            info[name] = rows.item() if is_plain_number else rows[0]
        return info

    def _require_reset(self) -> None:
        if not self._started:
            raise ResetNeeded("there is no game yet: call reset() first")
