"""The colours that pictures and terminals share."""

import numpy as np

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
    return "<1" if value < LEAST_PERCENT else ">99" if value >= 1 - LEAST_PERCENT else f"{100 * value:.0f}"
