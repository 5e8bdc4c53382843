"""Gymnasium's render modes, for one board or a batch."""

import warnings
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from mines_env._support.checks import check_choice
from mines_env._support.extras import needs_extra
from mines_env.rendering.text import board_text

if TYPE_CHECKING:
    from mines_env.rendering.window import Window

RENDER_MODES = ("ansi", "rgb_array", "human")
# Gymnasium's checker tries every mode that is offered, and "human" needs an extra.
OFFERED_MODES = [mode for mode in RENDER_MODES if mode != "human" or find_spec("pygame")]
RENDER_FPS = 4


class Display:
    def __init__(self, mode: str | None) -> None:
        self._mode = None if mode is None else check_choice("render_mode", mode, RENDER_MODES)
        self._window: Window | None = None

    def render(self, states: np.ndarray) -> tuple[Any, ...]:
        """A frame for each state layer: text, an image, or None where there is nothing to return."""
        if self._mode is None:
            warnings.warn(f"render() needs a render_mode, one of {RENDER_MODES}", stacklevel=3)
            return (None,) * len(states)
        if self._mode == "ansi":
            return tuple(board_text(state) for state in states)
        from mines_env.rendering.image import board_image, contact_sheet

        if self._mode == "rgb_array":
            return tuple(board_image(state) for state in states)
        if self._window is None:
            with needs_extra("window", 'render_mode="human"'):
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
