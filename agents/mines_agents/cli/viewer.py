"""The screen of `mines watch`, which can pause and step."""

from collections.abc import Iterator
from typing import ClassVar

from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.timer import Timer
from textual.widgets import Footer, Static

from mines_agents.cli.scenes import Scene, view

_MOST_CELLS_REMEMBERED = 2**24  # For stepping back.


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
        self._coming, self._delay, self.paused = scenes, delay, paused
        self._seen, self._place = [next(scenes)], 0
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
            self._timer = self.set_timer(max(self._delay * self.scene.weight, 0.001), lambda: self._move(1))
