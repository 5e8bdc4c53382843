"""The colours that pictures and terminals share."""

import re
from typing import NamedTuple, Self

import numpy as np

from mines_env.plumbing.checks import InputError, check_finite

Colour = tuple[int, int, int]

PAPER: Colour = (255, 255, 255)
INK: Colour = (32, 36, 42)
GRID: Colour = (196, 201, 208)
OPENED: Colour = (241, 242, 244)
UNOPENED: Colour = (172, 181, 193)
ALARM: Colour = (226, 45, 38)
MARK: Colour = (255, 122, 0)

LEAST_PERCENT = 0.005  # The least share that rounds to 1%.

# The classic colours, indexed by count.
NUMBERS: tuple[Colour, ...] = (
    OPENED,
    (0, 0, 255),
    (0, 128, 0),
    (255, 0, 0),
    (0, 0, 128),
    (128, 0, 0),
    (0, 128, 128),
    (0, 0, 0),
    (128, 128, 128),
)


def heat_colours(values: np.ndarray) -> np.ndarray:
    """Values from 0 to 1 as uint8 (..., 3), light to dark on viridis, which colour-blind readers can order."""
    from matplotlib import colormaps

    return colormaps["viridis_r"](np.asarray(values, float), bytes=True)[..., :3]


def ink_on(background: Colour) -> Colour:
    """Dark or white text, whichever reads better."""
    return INK if np.dot(background, (0.30, 0.59, 0.11)) > 125 else PAPER


def percent_label(value: float) -> str:
    """A share in whole percent. Only exact values read 0 and 100."""
    if value in (0, 1):
        return f"{100 * value:.0f}"
    if value < LEAST_PERCENT:
        return "<1"
    if value >= 1 - LEAST_PERCENT:
        return ">99"
    return f"{100 * value:.0f}"


class Scale(NamedTuple):
    """How values become colours and labels."""

    low: float
    high: float
    is_share: bool

    @classmethod
    def fitting(cls, values: np.ndarray, limits: tuple[float, float] | None) -> Self:
        if limits is not None:
            low, high = (check_finite("each of limits", limit) for limit in limits)
            if low >= high:
                raise InputError(f"limits must be a low and then a higher value, got {limits}")
            return cls(low, high, is_share=False)
        if ((values >= 0) & (values <= 1)).all():
            return cls(0, 1, is_share=True)
        margin = 0.5 if values.min() == values.max() else 0.0
        return cls(values.min() - margin, values.max() + margin, is_share=False)

    def colours(self, values: np.ndarray) -> np.ndarray:
        return heat_colours((values - self.low) / (self.high - self.low))

    def label(self, value: float) -> str:
        """In four or five characters."""
        if self.is_share:
            return percent_label(value)
        size = max(abs(self.low), abs(self.high), abs(value))
        if not 0.03 <= size < 9999:
            return re.sub(r"e\+?(-?)0*(\d)", r"e\1\2", f"{value:.0e}") if value else "0"
        if size < 1:
            decimals = 2
        elif size < 10:
            decimals = 1
        else:
            decimals = 0
        return re.sub(r"^(-?)0\.", r"\1.", f"{value:z.{decimals}f}")
