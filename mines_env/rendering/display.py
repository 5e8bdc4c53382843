"""A board as text, and Gymnasium's render modes for one board or a batch."""

import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from mines_env.plumbing.checks import check_choice, needs_extra

if TYPE_CHECKING:
    from mines_env.rendering.window import Window


# Indexed by FieldState.
SYMBOLS = ".012345678F*"


Layers = np.ndarray | Sequence[np.ndarray]

RENDER_MODES = ("ansi", "rgb_array", "human")
RENDER_FPS = 4
LIST_MODES = ("ansi_list", "rgb_array_list")


def board_text(state: np.ndarray) -> str:
    """One row a line: `.` is unopened, a digit is a count, `F` a flag and `*` the mine that was hit."""
    return "\n".join(" ".join(SYMBOLS[code] for code in row) for row in state.tolist())


def labelled_board_text(state: np.ndarray) -> str:
    """As `board_text`, with each column's number above it and each row's number to its left."""
    height, width = state.shape
    cell = len(str(width - 1))
    margin = len(str(height - 1))
    lines = [" " * (margin + 3) + " ".join(f"{x:>{cell}}" for x in range(width))]
    for y, row in enumerate(state.tolist()):
        lines.append(f"{y:>{margin}} | " + " ".join(f"{SYMBOLS[code]:>{cell}}" for code in row))
    return "\n".join(lines)


class _Offered(list[str]):
    """The modes to list, which Gymnasium's checker tries one by one. "human" is listed only with pygame.

    It is a member even without, so that `gymnasium.make` hands it to us, and the error names our extra.
    """

    def __contains__(self, mode: object) -> bool:
        return mode in RENDER_MODES


OFFERED_MODES = _Offered(mode for mode in RENDER_MODES if mode != "human" or find_spec("pygame"))


class Display:
    def __init__(self, mode: str | None) -> None:
        self._mode = None if mode is None else check_choice("render_mode", mode, RENDER_MODES)
        self._window: Window | None = None
        if mode == "human":
            with needs_extra("window", 'render_mode="human"'):
                import_module("mines_env.rendering.window")

    def render(self, states: Layers, room: tuple[int, int] | None = None) -> tuple[Any, ...]:
        """A frame for each state layer: text, None, or an image, with white to make it as large as `room` cells."""
        if self._mode is None:
            warnings.warn(f"render() needs a render_mode, one of {RENDER_MODES}", stacklevel=3)
            return (None,) * len(states)
        if self._mode == "ansi":
            return tuple(board_text(state) for state in states)
        from mines_env.rendering.image import board_image, board_in_room, contact_sheet

        if self._mode == "rgb_array":
            return tuple(board_in_room(state, room) if room else board_image(state) for state in states)
        if self._window is None:
            from mines_env.rendering.window import Window

            self._window = Window(RENDER_FPS)
        self._window.show(contact_sheet(states))
        return (None,) * len(states)

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return {"_mode": self._mode, "_window": None}  # A copy opens a window of its own.


class FrameLists:
    """A batch's `"ansi_list"` and `"rgb_array_list"`: each slot's frames since its reset, or the last `render`."""

    def __init__(self, mode: str, count: int) -> None:
        self._display = Display(mode.removesuffix("_list"))
        self._states: list[list[np.ndarray]] = [[] for _ in range(count)]

    def add(self, slots: np.ndarray, states: Layers, are_new: np.ndarray) -> None:
        for slot in slots:
            if are_new[slot]:
                self._states[slot].clear()
            self._states[slot].append(states[slot].copy())

    def render(self, _: Layers, room: tuple[int, int] | None = None) -> tuple[Any, ...]:
        frames = tuple(list(self._display.render(own, room)) for own in self._states)
        self._states = [[] for _ in self._states]
        return frames

    def close(self) -> None:
        self._display.close()
