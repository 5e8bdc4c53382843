"""An animated GIF, written a frame at a time. Pillow's own `save` would hold every frame in memory."""

from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
from PIL import GifImagePlugin, Image, ImageOps

from mines_env.config import FieldState
from mines_env.rendering import palette
from mines_env.rendering.image import board_image

_UNCHANGED = 255  # The transparent colour.
_HEAT_COLOURS = 128
_GREYS = 24


def write_gif(file: BinaryIO, frames: Iterable[tuple[Image.Image, float]]) -> None:
    """Write pictures of boards, each with the seconds that it stays. The first sets the size."""
    colours = _colours()
    shown = None
    for picture, seconds in frames:
        if shown is not None and picture.size != shown.shape[::-1]:
            picture = ImageOps.pad(picture, shown.shape[::-1], color="white", centering=(0.5, 0))
        indexed = picture.quantize(palette=colours, dither=Image.Dither.NONE)
        pixels = np.asarray(indexed)
        if shown is None:
            file.writelines(GifImagePlugin.getheader(indexed, info={"loop": 0, "optimize": False})[0])
            shown = np.full_like(pixels, _UNCHANGED)
        changed = pixels != shown
        changed[0, 0] |= not changed.any()
        rows = np.flatnonzero(changed.any(axis=1))
        columns = np.flatnonzero(changed.any(axis=0))
        box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        patch = Image.fromarray(np.where(changed[box], pixels[box], np.uint8(_UNCHANGED)))
        options = {"duration": max(20, round(1000 * seconds)), "transparency": _UNCHANGED, "disposal": 1}
        file.writelines(GifImagePlugin.getdata(patch, (int(columns[0]), int(rows[0])), **options))
        shown = pixels
    file.write(b";")


def _colours() -> Image.Image:
    """One palette for all frames: the tiles' colours, the heat scale, and greys for text."""
    fixed = [palette.PAPER, palette.MARK, *palette.heat_colours(np.linspace(0, 1, _HEAT_COLOURS))]
    fixed += list(np.linspace(palette.INK, palette.PAPER, _GREYS).round())
    tiles = Image.fromarray(board_image([list(FieldState)])).quantize(_UNCHANGED - len(fixed))
    colours = Image.new("P", (1, 1))
    entries = np.concatenate([np.ravel(fixed), tiles.getpalette() or []]).astype(int)
    colours.putpalette(np.resize(entries, 3 * _UNCHANGED).tolist())
    return colours
