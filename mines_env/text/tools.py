"""A whole game that a model plays by calling a tool."""

import functools
import inspect
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

from mines_env.config import GameStatus
from mines_env.engine.boards import NO_MOVE
from mines_env.env import MinesweeperEnv
from mines_env.task.keywords import PLAY_KEYWORDS, BoardKeywords
from mines_env.text.prompts import board_and_request, complaint_about, tool_prompt

Tool = TypeVar("Tool", bound=Callable[..., str])

_MOST_BAD_CALLS = 3
_OVER = "The game is over. Call no more tools."


def _taking_any_arguments(tool: Tool) -> Tool:
    """A model may name its arguments wrongly. That is a bad call like any other, and must not raise."""

    @functools.wraps(tool)
    def call(game: Any, /, *arguments: Any, **keywords: Any) -> str:
        try:
            inspect.signature(tool).bind(game, *arguments, **keywords)
        except TypeError:
            return tool(game, None, None)
        return tool(game, *arguments, **keywords)

    return call  # type: ignore[return-value]


@dataclass(kw_only=True, eq=False, repr=False)
class ToolGame(BoardKeywords):
    """The game as TRL's `environment_factory` wants it. Its one tool is `open_cell`.

    A bad call is answered in words, and earns `repeat_reward`. Three in a row end the game. The keywords are those
    of `MinesweeperEnv`, but for `observation`.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self._env = MinesweeperEnv(**asdict(self.config), **{name: getattr(self, name) for name in PLAY_KEYWORDS})
        self._reward = 0.0
        self._bad_calls = 0
        self._is_over = True
        self._is_won = False
        self._is_unfinished = False

    @property
    def is_over(self) -> bool:
        """Whether no game is running."""
        return self._is_over

    @property
    def is_won(self) -> bool:
        """Whether the game has been won."""
        return self._is_won

    def reset(self, seed: int | None = None, **columns: Any) -> str:
        """Start the game of `seed`, or else the next one, and return the rules and the board.

        TRL passes each column of its dataset. Give that a column `seed`, so that a group's rollouts share a game.
        """
        self._env.reset(seed=seed)
        self._reward = 0.0
        self._bad_calls = 0
        self._is_over = False
        self._is_won = False
        self._is_unfinished = True
        return tool_prompt(self._env.game)

    @_taking_any_arguments
    def open_cell(self, row: int, column: int) -> str:
        """Open an unopened cell of the Minesweeper board.

        Args:
            row: The cell's row, from 0 at the top.
            column: The cell's column, from 0 at the left.

        Returns:
            What happened, and the board.
        """
        if self._is_over:
            return _OVER
        game = self._env.game
        y = _whole(row)
        x = _whole(column)
        cell = None if y is None or x is None else (y, x)
        complaint = complaint_about(cell, game.state_layer, "it needs row and column, as two whole numbers", "call")
        move = cell[0] * game.config.width + cell[1] if cell and not complaint else NO_MOVE
        _, reward, terminated, truncated, _ = self._env._step(move)
        self._reward = self._reward + reward
        self._bad_calls = self._bad_calls + 1 if complaint else 0
        self._is_over = terminated or truncated or self._bad_calls == _MOST_BAD_CALLS
        self._is_won = game.status == GameStatus.WON
        self._is_unfinished = not terminated
        said = complaint or f"You opened row {y}, column {x}."
        request = _OVER if self._is_over else "Open another cell."
        return f"{said}\n\n{board_and_request(game.state_layer, game.status, request)}"

    def get_reward(self) -> float:
        """The sum of the rewards. A game that is neither won nor lost also pays for the worst loss at this point.

        Otherwise a model would learn to give up.
        """
        if not self._is_unfinished:
            return self._reward
        most_for_excess_risk = min(self.risk_reward, 0.0)  # A move's excess risk is at most 1.
        return self._reward + self.mine_reward + most_for_excess_risk


def _whole(value: Any) -> int | None:
    """Models also write "2" and 2.0."""
    is_small = not isinstance(value, int) or abs(value) < 10**9
    found = re.fullmatch(r"\s*(-?\d{1,9})(?:\.0)?\s*", str(value)) if is_small else None
    return int(found[1]) if found else None
