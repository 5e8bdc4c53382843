"""What a board is: its size, its mines, its first-click rule, and the codes of its cells."""

import math
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum
from fractions import Fraction
from typing import Any, Self

from mines_env.plumbing.checks import InputError, check_choice, check_finite, check_integer

MAX_SIDE = 1024
LEVELS = {"beginner": (9, 9, 10), "intermediate": (16, 16, 40), "expert": (30, 16, 99)}
LEVEL_IDS = {
    "Minesweeper-v0": "beginner",
    "Minesweeper-Intermediate-v0": "intermediate",
    "Minesweeper-Expert-v0": "expert",
}
FIRST_CLICKS = ("any", "safe", "opening", "no_guess")
ZERO_PROMISES = ("opening", "no_guess")


class FieldState(IntEnum):
    """What a player sees in a cell. An opened cell's code is its count plus one."""

    UNOPENED = 0
    OPENED_0 = 1
    OPENED_1 = 2
    OPENED_2 = 3
    OPENED_3 = 4
    OPENED_4 = 5
    OPENED_5 = 6
    OPENED_6 = 7
    OPENED_7 = 8
    OPENED_8 = 9
    FLAG = 10
    OPENED_MINE = 11


class GameStatus(IntEnum):
    """Whether a game is running, won or lost."""

    PLAYING = 0
    WON = 1
    LOST = 2


# Plain integers, for compiled code and for comparing with arrays.
UNOPENED = FieldState.UNOPENED.value
OPENED_0 = FieldState.OPENED_0.value
OPENED_8 = FieldState.OPENED_8.value
FLAG = FieldState.FLAG.value
OPENED_MINE = FieldState.OPENED_MINE.value
PLAYING, WON, LOST = (status.value for status in GameStatus)


class SolverLimitError(RuntimeError):
    """The solver used up its budget of work, which is counted in operations and not in seconds."""


@dataclass(frozen=True, init=False)
class Configuration:
    """A board's size, mine count and first-click rule.

    Args:
        width: Columns, 1 to 1024.
        height: Rows, 1 to 1024.
        mines: The number of mines. Give this or `mine_rate`.
        mine_rate: Mines as a share of the cells. It becomes the nearest count, halves up.
        first_click: What the first click is promised: nothing (`"any"`), no mine (`"safe"`),
            a zero (`"opening"`), or a zero and a board that needs no guess (`"no_guess"`).
    """

    width: int
    height: int
    mines: int
    first_click: str

    def __init__(
        self,
        *,
        width: int,
        height: int,
        mines: int | None = None,
        mine_rate: float | None = None,
        first_click: str = "safe",
    ) -> None:
        width = check_integer("width", width, 1, MAX_SIDE)
        height = check_integer("height", height, 1, MAX_SIDE)
        check_choice("first_click", first_click, FIRST_CLICKS)
        if (mines is None) == (mine_rate is None):
            raise InputError(f"give exactly one of mines and mine_rate, got {mines=} and {mine_rate=}")
        name = "mines"
        if mine_rate is not None:
            mines = _nearest_count(mine_rate, width * height)
            name = f"mines from mine_rate={mine_rate}"
        kept_clear = 1 if first_click in ("any", "safe") else min(3, width) * min(3, height)
        name += f" on a {width}x{height} board with first_click={first_click!r}"
        mines = check_integer(name, mines, 0, width * height - kept_clear)
        vars(self).update(width=width, height=height, mines=mines, first_click=first_click)

    @classmethod
    def from_level(
        cls,
        level: str,
        *,
        width: int | None = None,
        height: int | None = None,
        mines: int | None = None,
        mine_rate: float | None = None,
        first_click: str = "safe",
    ) -> Self:
        """The board of a level, with any overrides. A changed size needs `mines` or `mine_rate` too."""
        level_width, level_height, level_mines = LEVELS[check_choice("level", level, LEVELS)]
        width = level_width if width is None else check_integer("width", width, 1, MAX_SIDE)
        height = level_height if height is None else check_integer("height", height, 1, MAX_SIDE)
        if mines is None and mine_rate is None:
            if (width, height) != (level_width, level_height):
                raise InputError(
                    f"a {width}x{height} board is not the size of level {level!r}, so it needs mines or mine_rate too"
                )
            mines = level_mines
        return cls(width=width, height=height, mines=mines, mine_rate=mine_rate, first_click=first_click)

    @property
    def shape(self) -> tuple[int, int]:
        """(height, width), the shape of a layer."""
        return self.height, self.width

    @property
    def cells(self) -> int:
        """The number of cells, and of actions."""
        return self.width * self.height

    @property
    def promises_zero(self) -> bool:
        """Whether the first click is sure to open a zero."""
        return self.first_click in ZERO_PROMISES

    def __str__(self) -> str:
        return f"{self.width}x{self.height}/{self.mines}"


def config_of(board: Any, name: str = "config") -> Configuration:
    """A `Configuration` as it is, or the board of a level's name or id. `name` is the argument's, for errors."""
    if isinstance(board, Configuration):
        return board
    if not isinstance(board, str):
        raise TypeError(f"{name} must be a Configuration, or a level's name such as 'beginner', got {board!r}")
    level = check_choice(name, board.removeprefix("mines_env:"), [*LEVELS, *LEVEL_IDS])
    return Configuration.from_level(LEVEL_IDS.get(level, level))


def _nearest_count(mine_rate: float, cells: int) -> int:
    if not 0 <= check_finite("mine_rate", float(mine_rate) if isinstance(mine_rate, Decimal) else mine_rate) <= 1:
        raise InputError(f"mine_rate must be from 0 to 1, got {mine_rate}")
    # Read as a decimal: in binary, 0.145 * 100 falls just short of 14.5.
    return math.floor(Fraction(str(mine_rate)) * cells + Fraction(1, 2))
