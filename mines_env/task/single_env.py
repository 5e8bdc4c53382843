"""What the single Gymnasium environments share. Each is a batch of one board, with a quicker way to step it."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import gymnasium
import numpy as np

from mines_env.config import PLAYING, UNOPENED, WON
from mines_env.engine.batch import Infos
from mines_env.engine.observations import SCALED_CODES
from mines_env.engine.stepping import step_single
from mines_env.game import Minesweeper, RecordedGame
from mines_env.plumbing.checks import check_integer, check_seed
from mines_env.rendering.display import OFFERED_MODES, RENDER_FPS, Display
from mines_env.task.base import BaseEnv, draw_seed, warn_of_finished_game

_THE_ONE_BOARD = np.ones(1, bool)


@dataclass(kw_only=True, eq=False, repr=False)
class SingleEnv(BaseEnv, gymnasium.Env):
    metadata: ClassVar = {"render_modes": OFFERED_MODES, "render_fps": RENDER_FPS}  # type: ignore[misc]

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set_up(1)
        self.history: list[RecordedGame] | None = None
        self.observation_space = self._single_observation_space()
        self.action_space = gymnasium.spaces.Discrete(self.batch.cells)
        self._display = Display(self.render_mode)
        self._game: Minesweeper | None = None
        self._draws_seeds = False
        self._cell = np.zeros(1, np.int64)
        self._reward = np.zeros(1)
        self._make_outputs()

    @property
    def game(self) -> Minesweeper:
        """The running game, until the next reset. Moves and flags made on it show in the next step."""
        self.batch.require_reset()
        if self._game is None:
            self._game = Minesweeper._on_board_of(self.batch.boards.view_of(0))
        return self._game

    @property
    def np_random_seed(self) -> int:
        """The seed that replays the present game, and those after it."""
        return self.batch.boards.replay_seeds()[0]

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
        boards = self.batch.boards
        seed = None if seed is None else check_seed(seed)
        start = None if options is None else self.starter(options, None)
        if self._game is not None:
            self._game._detach()
            self._game = None
        if seed is not None:
            super().reset(seed=seed)
            boards.seed(seed)
            self._draws_seeds = False
        elif self._draws_seeds:
            boards.seed(draw_seed(self.np_random))
        if start is None:
            boards.start(_THE_ONE_BOARD)
        else:
            start()
        if self.history is not None:
            self._game = RecordedGame._on_board_of(boards.view_of(0))
            self.history.append(self._game)
        info: dict[str, Any] = {"is_success": False}
        _add_rows(info, self.batch.show_new_games(_THE_ONE_BOARD, self._codes, self._masks))
        return self._observe(info), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Open a cell. Return the observation, the reward, `terminated`, `truncated` and the info."""
        cell = int(action) if type(action) is np.int64 else action
        if type(cell) is not int or not 0 <= cell < self.batch.cells:
            cell = check_integer("action", action, 0, self.batch.cells - 1)
        return self._step(cell)

    def action_masks(self) -> np.ndarray:
        """The unopened cells as flat bool, as MaskablePPO asks for them."""
        return self.batch.boards.state_layers().ravel() == UNOPENED

    def render(self) -> Any:
        """The board as text, as uint8 (pixel rows, pixel columns, 3), or in a window, by `render_mode`."""
        return self._display.render(self._layers_to_draw(), self.batch.boards.shape)[0]

    def close(self) -> None:
        """Close the window, if there is one."""
        self._display.close()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_play": None}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._make_outputs()  # A copied view no longer shares its memory.
        if self._game is not None:
            self._game._boards = self.batch.boards.view_of(0)

    def _make_outputs(self) -> None:
        """The compiled step writes to the same arrays each time, and the caller gets copies."""
        self._codes, self._masks = self.batch.new_outputs()
        planes = self._codes.reshape(-1, *self.batch.boards.shape)
        self._layers = planes[0] if self.observation == "state" else planes
        self._mask = self._masks[0]
        self._bind_step()

    def _bind_step(self) -> None:
        boards = self.batch.boards
        layers = (boards.games, boards.states, boards.hidden)
        self._play = partial(step_single, *layers, *self.batch.rules_of(0), self._codes, self._masks)

    def _step(self, cell: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """`cell` is one of the running board's own, or `NO_MOVE`."""
        batch = self.batch
        hooks = batch.hooks
        if not batch.started:
            batch.require_reset()
        if hooks or self._game is not None or batch.boards.needs_preparing:
            self._before_move(cell)
        reward, status, truncated, was_over = self._play(cell)
        if was_over:
            warn_of_finished_game()
        info: dict[str, Any] = {"is_success": status == WON}
        if hooks:
            reward = self._after_move(reward, info)
        return self._observe(info), reward, status != PLAYING, truncated, info

    def _before_move(self, cell: int) -> None:
        self._cell[0] = cell
        if self._game is not None:
            self._game._remember()
        self.batch.boards.prepare(self._cell)
        for hook in self.batch.hooks:
            hook.before_move(self._cell)
        if self._game is not None:
            self._game._record(cell)

    def _after_move(self, reward: float, info: dict[str, Any]) -> float:
        self._reward[0] = reward
        infos: Infos = {}
        for hook in self.batch.hooks:
            hook.after_move(self._reward)
            hook.show(self._codes, self._masks, infos)
        _add_rows(info, infos)
        return self._reward.item()

    def _observe(self, info: dict[str, Any]) -> Any:
        """The observation. It also puts the mask into `info`, and renders."""
        if self.render_mode == "human":
            self.render()
        if self._shows_masks:
            info["action_mask"] = self._mask.copy()
        return SCALED_CODES.take(self._layers) if self.observation == "scaled" else self._layers.copy()


def _add_rows(info: dict[str, Any], infos: Infos) -> None:
    # With NumPy 1 on Windows, `SyncVectorEnv` would gather Python's integers in 32 bits, which a seed can pass.
    for name, rows in infos.items():
        is_plain_number = rows.ndim == 1 and rows.dtype in (int, float)
        info[name] = rows.item() if is_plain_number else rows[0]
