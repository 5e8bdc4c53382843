"""The screen of `mines watch`, which can pause and step."""

import sys
import time
from collections.abc import Iterator
from typing import ClassVar

from rich.live import Live
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.timer import Timer
from textual.widgets import Footer, Static

from mines_agents.viewer.scenes import Scene
from mines_agents.viewer.terminal.scenes import LINES_AROUND_THE_BOARD, view
from mines_env.plumbing.progress import console

_MOST_CELLS_REMEMBERED = 2**24  # For stepping back.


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
