"""One game of Minesweeper, with flags and chording."""

from collections import deque
from typing import Any, Self

import numpy as np

from mines_env.config import (
    FLAG,
    OPENED_0,
    OPENED_8,
    OPENED_MINE,
    UNOPENED,
    Configuration,
    FieldState,
    GameStatus,
    config_of,
)
from mines_env.engine.boards import NO_MOVE, Boards
from mines_env.plumbing.checks import InputError, check_grid, check_integer, check_layout, check_seed
from mines_env.rendering.display import board_text
from mines_env.starts import boards_in_positions

_MOST_UNDOS = 1000


class Minesweeper:
    """A game. Make one with `create_game`, `from_layout` or `from_position`. `x` is the column and `y` the row."""

    _earlier: "deque[Minesweeper] | None" = None  # The game before each move. Only one that is shown keeps these.

    def __init__(self, boards: Boards, config: Configuration) -> None:
        self._boards = boards
        self._config = config

    @classmethod
    def create_game(cls, config: Configuration | str, seed: int | None = None) -> Self:
        """A new game on a board or a level: the one that the environment plays after `reset(seed=seed)`."""
        config = config_of(config)
        boards = new_boards(config)
        if seed is not None:
            boards.seed(check_seed(seed))
        boards.start()
        return cls(boards, config)

    @classmethod
    def from_layout(cls, layout: Any) -> Self:
        """A game on the given mines: bool (height, width), True for a mine."""
        mines = check_layout(layout)
        return cls.from_position(np.zeros(mines.shape, np.uint8), mines)

    @classmethod
    def from_position(cls, state: Any, layout: Any) -> Self:
        """A game in progress.

        Args:
            state: A state layer, (height, width), of a game that is neither won nor lost. Its flags are kept.
            layout: Mines that fit it, bool (height, width), such as one of `sample_layouts`.
        """
        codes = check_grid("state", state, OPENED_MINE)
        mines = check_layout(layout)
        if codes.shape != mines.shape:
            raise InputError(f"layout must have the shape of state, {codes.shape}, got {mines.shape}")
        boards = boards_in_positions(layout_config(mines), mines[None], codes[None])
        return cls(boards, boards.config)

    @classmethod
    def _on_board_of(cls, boards: Boards) -> Self:
        """The game on a single board, which it shares."""
        return cls(boards, layout_config(boards.mine_layers()[0]) if boards.games["given"][0] else boards.config)

    @property
    def config(self) -> Configuration:
        """The board. On a given layout it has that layout's mine count, and the rule `"any"`."""
        return self._config

    @property
    def status(self) -> GameStatus:
        """Whether the game is running, won or lost."""
        return GameStatus(self._boards.games["status"][0])

    @property
    def state_layer(self) -> np.ndarray:
        """A copy of what the player sees: uint8 (height, width) of `FieldState` codes."""
        return self._state.copy()

    @property
    def mine_layer(self) -> np.ndarray:
        """A copy of the mines: bool (height, width). Until they are placed, it is an error to read it."""
        self._require_mines("mine_layer")
        return self._boards.mine_layers()[0]

    @property
    def mines_placed(self) -> bool:
        """Whether the mines lie on the board. Under every rule but `"any"`, they wait for the first click."""
        return bool(self._boards.games["placed"][0])

    @property
    def mines_left(self) -> int:
        """Mines less flags, as the counter of a Minesweeper program shows it."""
        return self.config.mines - int(np.count_nonzero(self._state == FLAG))

    def open(self, x: int, y: int) -> bool:
        """Open a cell, spreading from each zero. Return True only if this call hit a mine."""
        x, y = self._on_board(x, y)
        self._remember()
        return self._open(y * self.config.width + x)

    def toggle_flag(self, x: int, y: int) -> None:
        """Flag or unflag an unopened cell."""
        x, y = self._on_board(x, y)
        self._remember()
        code = self._state[y, x]
        if self.status == GameStatus.PLAYING and code in (UNOPENED, FLAG):
            self._state[y, x] = FLAG if code == UNOPENED else UNOPENED

    def chord(self, x: int, y: int) -> bool:
        """On a number with that many flags around it, open the other neighbours. Return as `open`."""
        x, y = self._on_board(x, y)
        code = int(self._state[y, x])
        rows = range(max(y - 1, 0), min(y + 2, self.config.height))
        columns = range(max(x - 1, 0), min(x + 2, self.config.width))
        flags = sum(self._state[row, column] == FLAG for row in rows for column in columns)
        if not OPENED_0 <= code <= OPENED_8 or flags != code - OPENED_0:
            return False
        self._remember()
        return any(self._open(row * self.config.width + column) for row in rows for column in columns)

    def get_field_state(self, x: int, y: int) -> FieldState:
        """What the player sees in a cell."""
        x, y = self._on_board(x, y)
        return FieldState(self._state[y, x])

    def check_mine(self, x: int, y: int) -> bool:
        """Whether a mine lies there. False off the board. Until the mines are placed, it is an error to ask."""
        try:
            x, y = self._on_board(x, y)
        except ValueError:
            return False
        self._require_mines("check_mine")
        return bool(self._boards.hidden[0, y * self.config.width + x] == OPENED_MINE)

    def copy(self) -> Self:
        """The same game, sharing nothing. It holds the true mines, so a fair planner uses `from_position`."""
        return type(self)(self._boards.copy_of(0), self._config)

    def restore(self, other: "Minesweeper") -> None:
        """Become another game on the same board, such as an earlier `copy`. That undoes the moves since."""
        if other.config != self.config:
            raise InputError(f"other must be a game on {self.config!r}, got one on {other.config!r}")
        self._remember()
        self._become(other)

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # A game that is copied with its environment must stay on that environment's board.
        if id(self._boards) not in memo:
            memo[id(self._boards)] = self._boards.copy_of(0)
        return type(self)(memo[id(self._boards)], self._config)

    def __str__(self) -> str:
        return board_text(self._state)

    def __repr__(self) -> str:
        return f"<Minesweeper {self.config}, {self.status.name.lower()}>"

    def _repr_png_(self) -> bytes:
        """How a notebook shows the game."""
        from mines_env.rendering.image import board_image, png_bytes

        return png_bytes(board_image(self._state))

    def _open(self, cell: int) -> bool:
        if self.status != GameStatus.PLAYING:
            return False
        cells = np.array([cell], np.int64)
        self._boards.prepare(cells)  # It can fail, and then the move is not recorded.
        self._record(cell)
        self._boards.open(cells)
        return self.status == GameStatus.LOST

    def _become(self, other: "Minesweeper") -> None:
        ours = self._boards
        theirs = other._boards
        kept = ours.games[["first_click", "given", "first_layout", "num_layouts"]].copy()  # An environment's own.
        ours.games[:] = theirs.games
        ours.states[:] = theirs.states
        ours.hidden[:] = theirs.hidden
        ours.games[list(kept.dtype.names or ())] = kept

    def _record(self, cell: int) -> None:
        """This cell is about to open. Only a `RecordedGame` keeps its moves."""

    def _allow_undo(self) -> None:
        if self._earlier is None:
            self._earlier = deque(maxlen=_MOST_UNDOS)

    def _remember(self) -> None:
        if self._earlier is not None:
            self._positions_to_undo().append(self.copy())

    def _positions_to_undo(self) -> "deque[Minesweeper]":
        """A move that changed nothing is none."""
        earlier = deque() if self._earlier is None else self._earlier
        while earlier and np.array_equal(earlier[-1]._state, self._state):
            earlier.pop()
        return earlier

    def _undo(self) -> None:
        earlier = self._positions_to_undo()
        if earlier:
            self._become(earlier.pop())

    def _detach(self) -> None:
        """Stop sharing a board with an environment that is about to reuse it."""
        self._boards = self._boards.copy_of(0)

    @property
    def _state(self) -> np.ndarray:
        return self._boards.state_layers()[0]

    def _require_mines(self, name: str) -> None:
        if not self.mines_placed:
            raise InputError(
                f"{name} has no answer before the first click, because that click places the mines: "
                "mines_placed says when they are there"
            )

    def _on_board(self, x: int, y: int) -> tuple[int, int]:
        return check_integer("x", x, 0, self.config.width - 1), check_integer("y", y, 0, self.config.height - 1)


class RecordedGame(Minesweeper):
    """A game in an environment's `history`.

    Attributes:
        moves: The cells that were chosen while it ran, as `y * width + x`. Flagged ones are left out.
    """

    def __init__(self, boards: Boards, config: Configuration) -> None:
        super().__init__(boards, config)
        self.moves: list[int] = []

    @property
    def is_over(self) -> bool:
        """Whether it is won or lost, or has reached the environment's `max_steps`."""
        return self.status != GameStatus.PLAYING or bool(self._boards.games["truncated"][0])

    @property
    def safe_cells_left(self) -> int:
        """The safe cells that are not open yet."""
        return int(self._boards.games["safe_left"][0])

    def _record(self, cell: int) -> None:
        if cell != NO_MOVE and not self.is_over and self._boards.states[0, cell] != FLAG:
            self.moves.append(cell)


def new_boards(config: Configuration, count: int = 1) -> Boards:
    """Boards that keep the promise of the configuration's first-click rule."""
    if config.first_click != "no_guess":
        return Boards(config, count)
    from mines_env.solver.no_guess import NoGuessBoards  # Late, so that the other rules never wait for the solver.

    return NoGuessBoards(config, count)


def layout_config(layout: np.ndarray) -> Configuration:
    """The configuration of a given layout: its true mine count, and no promise for the first click."""
    height, width = layout.shape
    return Configuration(width=width, height=height, mines=int(np.count_nonzero(layout)), first_click="any")
