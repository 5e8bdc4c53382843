"""The screen of `mines play`."""

import secrets
import time
from typing import ClassVar

import numpy as np
from textual import events, work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import ScrollableContainer
from textual.geometry import Region
from textual.widgets import Footer, Static

from mines_agents.viewer.analysis import Point, analyze
from mines_agents.viewer.scenes import with_mines_shown
from mines_agents.viewer.terminal.boards import CELL_WIDTH, coloured_board
from mines_env.config import UNOPENED, Configuration, GameStatus, SolverLimitError
from mines_env.game import Minesweeper
from mines_env.plumbing.checks import MAX_SEED

_LEFT_BUTTON = 1
_RIGHT_BUTTON = 3
_HELP = "Click to open, right-click to flag. Opening a number with enough flags around it opens its neighbours."


class MinesweeperApp(App[None]):
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    CSS = """
    #status, #message { padding: 0 1; }
    #status { text-style: bold; }
    #message { height: 3; }
    ScrollableContainer { height: auto; max-height: 1fr; margin: 1; }
    #board { width: auto; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,a", "move(-1, 0)", "Move", key_display="arrows", priority=True),
        Binding("right,d", "move(1, 0)", show=False, priority=True),
        Binding("up,w", "move(0, -1)", show=False, priority=True),
        Binding("down,s", "move(0, 1)", show=False, priority=True),
        Binding("space,enter", "open", "Open"),
        Binding("f", "flag", "Flag"),
        Binding("c", "chord", "Chord"),
        Binding("h", "hint", "Hint"),
        Binding("n", "new_game", "New game"),
        Binding("q", "quit", "Quit"),
    ]

    cursor: Point
    _started: float | None
    _ended: float | None

    def __init__(self, config: Configuration, seed: int | None = None) -> None:
        super().__init__()
        self._deal(config, secrets.randbelow(10**6) if seed is None else seed)

    def compose(self) -> ComposeResult:
        yield Static(id="status", markup=False)
        with ScrollableContainer():
            yield Static(id="board")
        yield Static(id="message", markup=False)
        yield Footer()

    def on_mount(self) -> None:
        self.set_interval(0.25, self._show_status)
        self._show()

    def on_click(self, event: events.Click) -> None:
        place = event.get_content_offset(self.query_one("#board"))
        if event.widget is self.query_one("#board") and place is not None:
            self.cursor = (place.x // CELL_WIDTH, place.y)
            {_LEFT_BUTTON: self.action_open, _RIGHT_BUTTON: self.action_flag}.get(event.button, self.action_chord)()

    def action_move(self, dx: int, dy: int) -> None:
        x, y = self.cursor
        config = self.game.config
        self.cursor = (min(max(x + dx, 0), config.width - 1), min(max(y + dy, 0), config.height - 1))
        self._show()

    def action_open(self) -> None:
        if self.game.get_field_state(*self.cursor) != UNOPENED:
            self.action_chord()
            return
        try:
            self.game.open(*self.cursor)
        except SolverLimitError as error:
            self.message = str(error)
            self._show()
            return
        self._started = self._started or time.monotonic()
        self._after_move()

    def action_chord(self) -> None:
        self.game.chord(*self.cursor)
        self._after_move()

    def action_flag(self) -> None:
        self.game.toggle_flag(*self.cursor)
        self._show()

    def action_hint(self) -> None:
        if self.game.status == GameStatus.PLAYING:
            self.message = "Thinking. The first hint compiles the solver, which can take a minute."
            self._show()
            self._find_hint(self.game.state_layer)

    def action_new_game(self) -> None:
        self._deal(self.game.config, (self._seed + 1) & MAX_SEED)
        self._show()

    @work(thread=True)
    def _find_hint(self, state: np.ndarray) -> None:
        config = self.game.config
        try:
            analysis = analyze(state, config.mines, first_click=config.first_click)
            self.call_from_thread(self._show_hint, state, analysis.best_move, analysis.advice())
        except SolverLimitError as error:
            self.call_from_thread(self._show_hint, state, None, f"No hint: {error}.")

    def _show_hint(self, state: np.ndarray, move: Point | None, advice: str) -> None:
        if np.array_equal(state, self.game.state_layer):  # The player may have moved on meanwhile.
            self.cursor = move or self.cursor
            self.message = advice
            self._show()

    def _deal(self, config: Configuration, seed: int) -> None:
        self.game = Minesweeper.create_game(config, seed)
        self._seed = seed
        self.cursor = (config.width // 2, config.height // 2)
        self.message = _HELP
        self._started = None
        self._ended = None

    def _after_move(self) -> None:
        endings = {
            GameStatus.WON: "You won. Press n for a new game.",
            GameStatus.LOST: "A mine. Press n for a new game.",
        }
        self.message = endings.get(self.game.status, _HELP)
        if self.game.status != GameStatus.PLAYING:
            self._ended = self._ended or time.monotonic()
        self._show()

    def _show(self) -> None:
        state = with_mines_shown(self.game)
        x, y = self.cursor
        self.query_one("#board", Static).update(coloured_board(state, marks={self.cursor: "[]"}, labels=False))
        self.query_one(ScrollableContainer).scroll_to_region(Region(x * CELL_WIDTH, y, CELL_WIDTH, 1), animate=False)
        self.query_one("#message", Static).update(self.message)
        self._show_status()

    def _show_status(self) -> None:
        seconds = 0 if self._started is None else int((self._ended or time.monotonic()) - self._started)
        left = 0 if self.game.status == GameStatus.WON else self.game.mines_left
        for status in self.query("#status").results(Static):  # None while the screen closes.
            status.update(f"Mines left {left}   Time {seconds // 60}:{seconds % 60:02}   Seed {self._seed}")
