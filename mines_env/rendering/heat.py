"""A board with a value on each unopened cell, marks, a caption and a legend."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from mines_env._support.checks import InputError, check_grid
from mines_env.config import FLAG, OPENED_MINE, UNOPENED
from mines_env.rendering import palette
from mines_env.rendering.image import board_image, cell_size_for, font

_MARGIN, _CAPTION_HEIGHT, _LEGEND_HEIGHT, _LEGEND_WIDTH = 12, 28, 58, 256
_SMALLEST_LABELLED_CELL = 20


def heat_map(
    state: Any,
    values: Any = None,
    *,
    legend: str = "Chance of a mine (%)",
    caption: str = "",
    move: tuple[int, int] | None = None,
    outlined: Sequence[tuple[int, int]] = (),
    cell_size: int | None = None,
    min_width: int = 0,
    fade_small: bool | None = None,
) -> Image.Image:
    """A picture that shows itself in a notebook, and has `save(path)`.

    Args:
        state: A state layer.
        values: From 0 to 1 for each cell, such as `mine_probabilities` or a network's `policy`. None for no heat.
        legend: What the values are.
        caption: A line above the board.
        move: The (x, y) of a cell to frame in orange.
        outlined: Cells to frame in black.
        cell_size: Pixels a cell; 32 by default, and fewer on a large board.
        fade_small: Leave cells under 0.5% unpainted, so that a policy's choices stand out. By default, for values
            in float32 that add up to 1, as a `policy` does.
        min_width: In pixels, so that frames with different captions can be one size.
    """
    codes = check_grid("state", state, OPENED_MINE)
    size = cell_size_for(codes.shape, cell_size)
    pixels = board_image(codes, size)
    if values is not None:
        checked = _checked_values(values, codes.shape)
        if fade_small is None:
            fade_small = np.asarray(values).dtype == np.float32 and math.isclose(checked.sum(), 1, abs_tol=1e-3)
        _paint_values(pixels, codes, checked, size, fade_small)
    board = Image.fromarray(pixels)
    for cells, colour in ((outlined, palette.INK), ([move] if move else [], palette.MARK)):
        for x, y in cells:
            box = (x * size, y * size, (x + 1) * size - 1, (y + 1) * size - 1)
            ImageDraw.Draw(board).rectangle(box, outline=colour, width=max(1, size // 8))

    top = _MARGIN + _CAPTION_HEIGHT * bool(caption)
    widths = [board.width, round(font(16).getlength(caption)), 0 if values is None else _LEGEND_WIDTH + 2 * _MARGIN]
    width = max(max(widths) + 2 * _MARGIN, min_width)
    picture = Image.new(
        "RGB", (width, top + board.height + (_MARGIN if values is None else _LEGEND_HEIGHT + _MARGIN)), "white"
    )
    picture.paste(board, ((width - board.width) // 2, top))
    ImageDraw.Draw(picture).text((width // 2, _MARGIN), caption, palette.INK, font(16), "ma")
    if values is not None:
        _paint_legend(picture, legend, top + board.height + _MARGIN)
    return picture


def _checked_values(values: Any, shape: tuple[int, ...]) -> np.ndarray:
    checked = np.asarray(values, float)
    if checked.shape != shape:
        raise InputError(f"values must have the shape of the state, {shape}, got {checked.shape}")
    if len(stray := checked[~((checked >= 0) & (checked <= 1))]):
        raise InputError(f"values must be from 0 to 1, got {stray[0]}")
    return checked


def _paint_values(pixels: np.ndarray, codes: np.ndarray, values: np.ndarray, size: int, fade_small: bool) -> None:
    painted = ((codes == UNOPENED) | (codes == FLAG)) & ((values >= palette.LEAST_PERCENT) | (not fade_small))
    # Cells of one value look alike, so each look is drawn once. The imaginary part marks a flag.
    looks, which = np.unique(values[painted] + 1j * (codes[painted] == FLAG), return_inverse=True)
    shares = looks.real
    tiles = [
        _tile(tuple(colour), palette.percent_label(share), look.imag > 0, size)
        for colour, share, look in zip(
            palette.heat_colours(shares).tolist(), shares.tolist(), looks.tolist(), strict=True
        )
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


def _paint_legend(picture: Image.Image, legend: str, top: int) -> None:
    left = (picture.width - _LEGEND_WIDTH) // 2
    scale = palette.heat_colours(np.tile(np.linspace(0, 1, _LEGEND_WIDTH), (12, 1)))
    picture.paste(Image.fromarray(scale), (left, top + 20))
    draw = ImageDraw.Draw(picture)
    draw.text((picture.width // 2, top), legend, palette.INK, font(13), "ma")
    for percent in range(0, 101, 25):
        draw.text((left + percent * _LEGEND_WIDTH // 100, top + 35), str(percent), palette.INK, font(12), "ma")
