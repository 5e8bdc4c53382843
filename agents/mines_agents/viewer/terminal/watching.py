"""The screen of `mines watch`, which can pause and step."""

import sys
import time
from collections.abc import Iterator
from typing import ClassVar

from rich.console import Group
from rich.live import Live
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.timer import Timer
from textual.widgets import Footer, Static

from mines_agents.plumbing.progress import console
from mines_agents.viewer.scenes import Scene
from mines_agents.viewer.terminal.boards import MARGIN, cell_width, coloured_board

LINES_AROUND_THE_BOARD = 5


_MOST_CELLS_REMEMBERED = 2**24  # For stepping back.


def view(scene: Scene, screen_width: int, screen_height: int) -> Group:
    """As much of a scene as fits, around its move, with a note if that is not all."""
    height, width = scene.state.shape
    x, y = scene.focus
    characters = cell_width(width, screen_width, has_risks=scene.risks is not None)
    rows = _window(height, screen_height - LINES_AROUND_THE_BOARD, y)
    columns = _window(width, (screen_width - MARGIN) // characters, x)
    marks = {scene.move: "[]"} if scene.move else None
    board = coloured_board(scene.state, scene.risks, marks, width=characters, part=(rows, columns))
    if (len(rows), len(columns)) == (height, width):
        return Group(board, str(scene.caption))
    needed = f"{MARGIN + characters * width} columns by {height + LINES_AROUND_THE_BOARD}"
    note = f"Showing {len(columns)}x{len(rows)} of {width}x{height} cells. All need a terminal of {needed}."
    return Group(board, str(scene.caption), note)


def _window(size: int, fitting: int, focus: int) -> range:
    """It moves by half its length at a time, so that the eye can follow."""
    length = min(size, max(fitting, 1))
    stride = max(length // 2, 1)
    first = min(max((focus - length // 4) // stride * stride, 0), size - length)
    return range(first, first + length)


def show_scenes(scenes: Iterator[Scene], delay: float, paused: bool) -> None:
    """Animate a game in a terminal. In a pipe, list the moves and print the last board."""
    screen = console()
    if not screen.is_terminal:
        for scene in scenes:
            if scene.move:
                screen.print(str(scene.caption))
            else:
                screen.print(view(scene, screen.width, len(scene.state) + LINES_AROUND_THE_BOARD))
    elif sys.stdin.isatty():
        viewer = Viewer(scenes, delay, paused)
        viewer.run()
        screen.print(view(viewer.scene, screen.width, screen.height))
    else:  # There are no keys to read.
        with Live(console=screen, auto_refresh=False) as live:
            for scene in scenes:
                live.update(view(scene, screen.width, screen.height), refresh=True)
                if scene.move:
                    time.sleep(delay * scene.delays)


class Viewer(App[None]):
    """Plays scenes, and leaves after the last unless it is paused."""

    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "pause", "Pause or play"),
        Binding("right,n,enter", "step(1)", "Step"),
        Binding("left,b", "step(-1)", "Back"),
        Binding("q,ctrl+c", "quit", "Quit", priority=True),
    ]

    def __init__(self, scenes: Iterator[Scene], delay: float, paused: bool) -> None:
        super().__init__()
        self._coming = scenes
        self._delay = delay
        self.paused = paused
        self._seen = [next(scenes)]
        self._place = 0
        self._timer: Timer | None = None

    @property
    def scene(self) -> Scene:
        return self._seen[self._place]

    def compose(self) -> ComposeResult:
        yield Static(markup=False)
        yield Footer()

    def on_resize(self) -> None:  # It comes at the start too.
        self._show()

    def action_pause(self) -> None:
        self.paused = not self.paused
        self._show()

    def action_step(self, direction: int) -> None:
        self.paused = True
        self._move(direction)

    def _move(self, direction: int) -> None:
        if self._place + direction == len(self._seen) and self.scene.move is not None:
            self._seen = [*self._seen[-(_MOST_CELLS_REMEMBERED // self.scene.state.size) :], next(self._coming)]
            self._place = len(self._seen) - 2
        self._place = min(max(self._place + direction, 0), len(self._seen) - 1)
        self._show()

    def _show(self) -> None:
        if self._timer is not None:
            self._timer.stop()
        self.query_one(Static).update(view(self.scene, self.size.width, self.size.height))
        if not self.paused and self.scene.move is None:
            self.exit()
        elif not self.paused:
            self._timer = self.set_timer(max(self._delay * self.scene.delays, 0.001), lambda: self._move(1))
