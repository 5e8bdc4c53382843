"""A board with a value on each unopened cell, marks, a caption and a legend."""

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
) -> Image.Image:
    """A picture that shows itself in a notebook, and has `save(path)`.

    Args:
        state: A state layer.
        values: From 0 to 1 for each cell, such as `mine_probabilities` or a network's `policy`. None for no heat.
        legend: What the values are.
        caption: A line above the board.
        move: The (x, y) of a cell to frame in orange.
        outlined: Cells to frame in black.
        min_width: In pixels, so that frames with different captions can be one size.
    """
    codes = check_grid("state", state, OPENED_MINE)
    size = cell_size_for(codes.shape, cell_size)
    board = Image.fromarray(board_image(codes, size))
    if values is not None:
        _paint_values(board, codes, _checked_values(values, codes.shape), size)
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


def _paint_values(board: Image.Image, codes: np.ndarray, values: np.ndarray, size: int) -> None:
    draw, colours = ImageDraw.Draw(board), palette.heat_colours(values)
    for y, x in np.argwhere((codes == UNOPENED) | (codes == FLAG)).tolist():
        colour, left, top = tuple(colours[y, x].tolist()), x * size, y * size
        draw.rectangle((left, top, left + size - 1, top + size - 1), palette.OPENED)
        draw.rectangle((left, top, left + size - 2, top + size - 2), colour)
        if codes[y, x] == FLAG:
            draw.polygon([(left, top), (left + size // 3, top), (left, top + size // 3)], palette.ALARM)
        if size >= _SMALLEST_LABELLED_CELL:
            middle = (left + size // 2, top + size // 2)
            draw.text(middle, palette.percent_label(values[y, x]), palette.ink_on(colour), font(size * 13 // 32), "mm")


def _paint_legend(picture: Image.Image, legend: str, top: int) -> None:
    left = (picture.width - _LEGEND_WIDTH) // 2
    scale = palette.heat_colours(np.tile(np.linspace(0, 1, _LEGEND_WIDTH), (12, 1)))
    picture.paste(Image.fromarray(scale), (left, top + 20))
    draw = ImageDraw.Draw(picture)
    draw.text((picture.width // 2, top), legend, palette.INK, font(13), "ma")
    for percent in range(0, 101, 25):
        draw.text((left + percent * _LEGEND_WIDTH // 100, top + 35), str(percent), palette.INK, font(12), "ma")
