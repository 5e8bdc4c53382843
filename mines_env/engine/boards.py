"""A batch of boards: the arrays that the rules work on, and each board's seed."""

import copy
import secrets
from typing import Any, Self

import numpy as np

from mines_env.config import FIRST_CLICKS, FLAG, OPENED_MINE, UNOPENED, Configuration
from mines_env.engine.randomness import first_game_seed, layout_key
from mines_env.engine.rules import GAME, adopt_layout, clear_board, open_cell, start_game
from mines_env.engine.scratch import new_scratch
from mines_env.plumbing.checks import MAX_SEED, check_integer
from mines_env.plumbing.compiling import fixed_types, int64, kernel

MAX_BATCH_CELLS = 2**30
NO_MOVE = -1


def consecutive_seeds(first: int, count: int) -> np.ndarray:
    """`first`, `first + 1` and so on, as uint64, wrapping at 2**64."""
    return np.arange(count, dtype=np.uint64) + np.uint64(first & MAX_SEED)


class Boards:
    """Boards of one configuration. Each has a random seed until `seed`, and no game until `start`.

    `game.new_boards` makes them, since no-guess boards are of a subclass.

    Attributes:
        games: One `rules.GAME` record a board.
        states: uint8 (boards, cells), what the player sees.
        shape: The (height, width) in which boards are shown.
        hidden: uint8 (boards, cells), what each cell will show. A row is stale until its game's mines are placed.
    """

    needs_preparing = False  # Lets the single step, which counts its nanoseconds, skip `prepare`.

    def __init__(self, config: Configuration, count: int = 1) -> None:
        check_integer(f"num_envs for {config} boards (at most 2**30 cells)", count, 1, MAX_BATCH_CELLS // config.cells)
        self.config = config
        self.shape = config.shape
        self.games: np.ndarray = np.zeros(count, GAME)
        self.games["width"] = config.width
        self.games["height"] = config.height
        self.games["first_click"] = FIRST_CLICKS.index(config.first_click)
        self.states: np.ndarray = np.zeros((count, config.cells), np.uint8)
        self.hidden: np.ndarray = np.zeros((count, config.cells), np.uint8)
        self.scratch = new_scratch(config.width, config.height).copy()
        self.seed(consecutive_seeds(secrets.randbits(64), count))

    def seed(self, seeds: Any, slots: Any = slice(None)) -> None:
        """Make the next game of each slot the first game of its seed."""
        self.games["seed"][slots] = seeds
        self.games["number"][slots] = -1

    def limit_layouts(self, first_layout: int, num_layouts: int) -> None:
        """Make each game the first game of one of those seeds."""
        self.games["first_layout"] = first_layout
        self.games["num_layouts"] = num_layouts

    def layout_keys(self, slots: Any = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """The seeds and the game numbers that lay the mines of the present games."""
        games = self.games[slots]
        seeds = games["seed"].copy()
        numbers = games["number"].copy()
        if games["num_layouts"].any():
            _layout_keys(games, seeds, numbers)
        return seeds, numbers

    def start(self, chosen: np.ndarray | None = None) -> None:
        """Start the next game on the `chosen` boards (bool; all by default)."""
        chosen = np.ones(len(self.games), bool) if chosen is None else chosen
        if self.config.first_click == "any":
            _start_games(self.games, self.states, self.hidden, self.scratch, self.config.mines, chosen)
        else:
            _clear_boards(self.games, self.states, self.config.mines, chosen)  # Quicker to compile.

    def give(self, slots: np.ndarray, layouts: np.ndarray, states: np.ndarray | None = None) -> None:
        """Put new games on checked layouts, and in states that fit them: one for all the slots, or one for each."""
        cells = self.config.cells
        if states is not None:
            self.states[slots] = states.reshape(-1, cells)
        self._lay(slots, layouts.reshape(-1, cells), are_given=True)

    def open(self, cells: np.ndarray) -> None:
        """Open one cell on each board: int64 (boards,), each on the board or `NO_MOVE`."""
        self.prepare(cells)
        _open_cells(self.games, self.states, self.hidden, self.scratch, cells)

    def prepare(self, cells: np.ndarray) -> None:
        """Called before `cells` are opened. The compiled rules need nothing more."""

    def replay_seeds(self) -> list[int]:
        """For each board, the seed whose first game is its present one, or its next if it has none yet."""
        return [first_game_seed(seed, max(number, 0)) for seed, number in self.games[["seed", "number"]].tolist()]

    def view_of(self, slot: int) -> "Boards":
        """One slot as a single board, which shares its arrays."""
        return self._with_rows(slot, self)

    def _with_rows(self, slot: int, holder: "Boards") -> Self:
        single = copy.copy(self)
        row = slice(slot, slot + 1)
        single.games = holder.games[row]
        single.states = holder.states[row, : self.config.cells]
        single.hidden = holder.hidden[row, : self.config.cells]
        return single

    def copy_of(self, slot: int) -> Self:
        """One board, sharing nothing with these."""
        single = object.__new__(type(self))
        rows = slice(slot, slot + 1)
        single.config = self.config
        single.shape = self.shape
        single.scratch = self.scratch.copy()
        single.games = np.frombuffer(bytearray(self.games[rows].tobytes()), GAME)  # Faster than a copy by fields.
        single.states = self.states[rows].copy()
        single.hidden = self.hidden[rows].copy()
        return single

    def state_layers(self) -> np.ndarray:
        """The states as (boards, height, width). For boards of one size, that is a view."""
        return self.as_layers(self.states, OPENED_MINE)

    def as_layers(self, rows: np.ndarray, padding: Any) -> np.ndarray:
        """A value for each cell, (boards, cells), as (boards, height, width). Only boards that vary need padding."""
        return rows.reshape(-1, *self.shape)

    def mine_layers(self) -> np.ndarray:
        """A copy of the mines as bool (boards, height, width), empty where none are placed yet."""
        return self.as_layers((self.hidden == OPENED_MINE) & self.games["placed"][:, None], False)

    def _lay(self, slots: np.ndarray, layouts: np.ndarray, are_given: bool = False) -> None:
        self.hidden[slots] = layouts
        _adopt_layouts(self.games, self.states, self.hidden, self.scratch, slots, are_given)


@fixed_types
@kernel
def _start_games(
    games: np.ndarray, states: np.ndarray, hidden: np.ndarray, scratch: np.ndarray, count: int, chosen: np.ndarray
) -> None:
    for slot in range(len(games)):
        if chosen[slot]:
            start_game(games[slot], states[slot], hidden[slot], scratch, count)


@fixed_types
@kernel
def _clear_boards(games: np.ndarray, states: np.ndarray, count: int, chosen: np.ndarray) -> None:
    for slot in range(len(games)):
        if chosen[slot]:
            clear_board(games[slot], states[slot], count)


@kernel
def _layout_keys(games: np.ndarray, seeds: np.ndarray, numbers: np.ndarray) -> None:
    for slot in range(len(games)):
        game = games[slot]
        seeds[slot], numbers[slot] = layout_key(game.seed, game.number, game.first_layout, game.num_layouts)


@kernel
def _adopt_layouts(
    games: np.ndarray, states: np.ndarray, hidden: np.ndarray, scratch: np.ndarray, slots: np.ndarray, are_given: bool
) -> None:
    for slot in slots:
        mines = 0
        opened = 0
        for cell in range(states.shape[1]):
            mines += int64(hidden[slot, cell])
            opened += states[slot, cell] != UNOPENED and states[slot, cell] != FLAG
        game = games[slot]
        game.mine_count = mines
        game.safe_left = states.shape[1] - mines - opened
        game.given = are_given
        adopt_layout(game, hidden[slot], scratch)


@kernel
def _open_cells(
    games: np.ndarray, states: np.ndarray, hidden: np.ndarray, scratch: np.ndarray, cells: np.ndarray
) -> None:
    for slot in range(len(games)):
        if cells[slot] != NO_MOVE:
            open_cell(games[slot], states[slot], hidden[slot], scratch, cells[slot])
