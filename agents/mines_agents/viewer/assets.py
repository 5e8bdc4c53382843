"""What the two viewers share: their files, their colours and their limit."""

from pathlib import Path
from typing import Any

import numpy as np

from mines_env.config import Configuration
from mines_env.plumbing.checks import InputError
from mines_env.rendering import palette

MOST_CELLS = 2500
LONGEST_SIDE = 64


def text_of(*names: str) -> str:
    """Some of the files beside this one, joined. The scripts need no build step."""
    return "\n".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in names)


def look_of(config: Configuration) -> dict[str, Any]:
    """What `board.js` needs to draw an empty board."""
    if config.cells > MOST_CELLS or max(config.shape) > LONGEST_SIDE:
        raise InputError(
            f"a {config.width}x{config.height} board is too large for the viewer, which takes {MOST_CELLS:,} cells "
            f"and sides of {LONGEST_SIDE}: draw a position of it with mines_env.rendering.heat_map"
        )
    heat = palette.heat_colours(np.linspace(0, 1, 101)).tolist()
    return {
        "width": config.width,
        "height": config.height,
        "numbers": list(map(_hex, palette.NUMBERS)),
        "heat": [[_hex(colour), _hex(palette.ink_on(colour))] for colour in heat],
        "style": text_of("viewer.css"),
    }


def _hex(colour: palette.Colour) -> str:
    return f"#{bytes(colour).hex()}"
