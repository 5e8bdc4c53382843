"""A board with a value on each unopened cell, marks, a caption and a legend."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from mines_env.config import FLAG, OPENED_MINE, UNOPENED
from mines_env.plumbing.checks import InputError, check_grid
from mines_env.rendering import palette
from mines_env.rendering.image import board_image, cell_size_for, font
from mines_env.rendering.palette import Scale

_MARGIN = 12
_CAPTION_HEIGHT = 28
_LEGEND_HEIGHT = 58
_LEGEND_WIDTH = 256
_SMALLEST_LABELLED_CELL = 20


def heat_map(
    state: Any,
    values: Any = None,
    *,
    legend: str | None = None,
    caption: str = "",
    move: tuple[int, int] | None = None,
    outlined: Sequence[tuple[int, int]] = (),
    cell_size: int | None = None,
    min_width: int = 0,
    fade_small: bool | None = None,
    limits: tuple[float, float] | None = None,
) -> Image.Image:
    """A picture that shows itself in a notebook, and has `save(path)`.

    Args:
        state: A state layer.
        values: One for each cell, such as `mine_probabilities`, a `policy` or a value head's. None for no heat.
        legend: What the values are; by default chances of a mine.
        caption: A line above the board.
        move: The (x, y) of a cell to frame in orange.
        outlined: Cells to frame in black.
        cell_size: Pixels a cell; 32 by default, and fewer on a large board.
        fade_small: Leave cells under 0.5% unpainted, so that a policy's choices stand out. By default, for values
            in float32 that add up to 1, as a `policy` does.
        limits: The ends of the scale, for values that are not shares. By default, if any unopened cell's value
            is outside 0 to 1, their lowest and highest. Shares are labelled in percent.
        min_width: In pixels, so that frames with different captions can be one size.
    """
    codes = check_grid("state", state, OPENED_MINE)
    size = cell_size_for(codes.shape, cell_size)
    pixels = board_image(codes, size)
    if values is not None:
        painted = (codes == UNOPENED) | (codes == FLAG)
        checked = _checked_values(values, painted)
        scale = Scale.fitting(checked[painted], limits)
        if fade_small is None:
            is_policy = np.asarray(values).dtype == np.float32 and math.isclose(checked.sum(), 1, abs_tol=1e-3)
            fade_small = scale.is_share and is_policy
        _paint_values(pixels, codes, checked, painted & ((checked >= palette.LEAST_PERCENT) | (not fade_small)), scale)
    board = Image.fromarray(pixels)
    for cells, colour in ((outlined, palette.INK), ([move] if move else [], palette.MARK)):
        for x, y in cells:
            box = (x * size, y * size, (x + 1) * size - 1, (y + 1) * size - 1)
            ImageDraw.Draw(board).rectangle(box, outline=colour, width=max(1, size // 8))

    top = _MARGIN + _CAPTION_HEIGHT if caption else _MARGIN
    widths = [board.width, round(font(16).getlength(caption)), 0 if values is None else _LEGEND_WIDTH + 2 * _MARGIN]
    width = max(max(widths) + 2 * _MARGIN, min_width)
    picture = Image.new(
        "RGB", (width, top + board.height + (_MARGIN if values is None else _LEGEND_HEIGHT + _MARGIN)), "white"
    )
    picture.paste(board, ((width - board.width) // 2, top))
    ImageDraw.Draw(picture).text((width // 2, _MARGIN), caption, palette.INK, font(16), "ma")
    if values is not None:
        _paint_legend(
            picture,
            legend or ("Chance of a mine (%)" if scale.is_share else "Value"),
            scale,
            top + board.height + _MARGIN,
        )
    return picture


def _checked_values(values: Any, shown: np.ndarray) -> np.ndarray:
    checked = np.asarray(values, float)
    if checked.shape != shown.shape:
        raise InputError(f"values must have the shape of the state, {shown.shape}, got {checked.shape}")
    stray = checked[shown & ~np.isfinite(checked)]
    if len(stray):
        raise InputError(f"values must be finite on unopened cells, got {stray[0]}")
    return checked


def _paint_values(pixels: np.ndarray, codes: np.ndarray, values: np.ndarray, painted: np.ndarray, scale: Scale) -> None:
    size = len(pixels) // len(codes)
    # Cells of one value look alike, so each look is drawn once. The imaginary part marks a flag.
    looks, which = np.unique(values[painted] + 1j * (codes[painted] == FLAG), return_inverse=True)
    shares = looks.real
    tiles = [
        _tile(tuple(colour), scale.label(share), look.imag > 0, size)
        for colour, share, look in zip(scale.colours(shares).tolist(), shares.tolist(), looks.tolist(), strict=True)
    ]
    if tiles:
        cells = pixels.reshape(codes.shape[0], size, codes.shape[1], size, 3).swapaxes(1, 2)
        cells[painted] = np.stack(tiles)[which]


@functools.lru_cache(maxsize=1024)
def _tile(colour: palette.Colour, label: str, is_flagged: bool, size: int) -> np.ndarray:
    tile = Image.new("RGB", (size, size), palette.OPENED)
    draw = ImageDraw.Draw(tile)
    draw.rectangle((0, 0, size - 2, size - 2), colour)
    if is_flagged:
        draw.polygon([(0, 0), (size // 3, 0), (0, size // 3)], palette.ALARM)
    if size >= _SMALLEST_LABELLED_CELL:
        draw.text((size // 2, size // 2), label, palette.ink_on(colour), font(size * 13 // 32), "mm")
    return np.asarray(tile)


def _paint_legend(picture: Image.Image, legend: str, scale: Scale, top: int) -> None:
    left = (picture.width - _LEGEND_WIDTH) // 2
    colours = palette.heat_colours(np.tile(np.linspace(0, 1, _LEGEND_WIDTH), (12, 1)))
    picture.paste(Image.fromarray(colours), (left, top + 20))
    draw = ImageDraw.Draw(picture)
    draw.text((picture.width // 2, top), legend, palette.INK, font(13), "ma")
    for quarter, value in enumerate(np.linspace(scale.low, scale.high, 5)):
        draw.text((left + quarter * _LEGEND_WIDTH // 4, top + 35), scale.label(value), palette.INK, font(12), "ma")
