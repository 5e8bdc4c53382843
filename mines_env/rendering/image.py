"""A board as an RGB array. Tiles are drawn once, oversized and scaled down, in the font inside Pillow."""

import functools
import io
import math
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mines_env.config import FLAG, OPENED_0, OPENED_MINE, UNOPENED, FieldState
from mines_env.plumbing.checks import check_grid, check_integer
from mines_env.rendering import palette

CELL_SIZE = 32
_LONGEST_SIDE = 4096
_DRAWN_SIZE = 256


def cell_size_for(shape: tuple[int, ...], cell_size: int | None = None) -> int:
    """Pixels a cell: as asked, or else 32, and fewer on a board that would pass 4,096 pixels."""
    if cell_size is not None:
        return check_integer("cell_size", cell_size, 4, _DRAWN_SIZE)
    return max(4, min(CELL_SIZE, _LONGEST_SIDE // max(shape) // 2 * 2))


def board_image(state: Any, cell_size: int | None = None) -> np.ndarray:
    """A state layer as uint8 (height * cell_size, width * cell_size, 3)."""
    codes = check_grid("state", state, OPENED_MINE)
    size = cell_size_for(codes.shape, cell_size)
    return _side_by_side(_tiles(size)[codes])


def labelled_board_image(state: np.ndarray) -> np.ndarray:
    """A board with each column's number above it, and each row's number to its left."""
    size = cell_size_for(state.shape)
    image = Image.fromarray(np.pad(board_image(state, size), [(size, 0), (size, 0), (0, 0)], constant_values=255))
    draw = ImageDraw.Draw(image)
    height, width = state.shape
    lettering = font(size * 5 // (4 * max(len(str(max(height, width) - 1)), 2)))
    for number in range(max(height, width)):
        for place, count in ((number + 1.5, 0.5), width), ((0.5, number + 1.5), height):
            if number < count:
                draw.text((size * place[0], size * place[1]), str(number), palette.INK, lettering, "mm")
    return np.array(image)


def board_in_room(state: np.ndarray, room: tuple[int, int]) -> np.ndarray:
    """A board in the top left of a white picture, which is as large as a board of the shape `room`."""
    size = cell_size_for(room)
    gaps = [(0, size * (whole - own)) for whole, own in zip(room, state.shape, strict=True)]
    return np.pad(board_image(state, size), [*gaps, (0, 0)], constant_values=255)


def contact_sheet(states: Any) -> np.ndarray:
    """Several state layers in one picture, as near to square as they fit."""
    layers = check_grid("states", states, OPENED_MINE, ndim=3)
    count, height, width = layers.shape
    if count == 1:
        return board_image(layers[0])
    columns = min(count, math.ceil(math.sqrt(count * height / width)))
    rows = math.ceil(count / columns)
    size = cell_size_for((rows * height * 3, columns * width * 3))
    gap = size // 4
    sheet = np.full((rows * columns, height * size + 2 * gap, width * size + 2 * gap, 3), 255, np.uint8)
    sheet[:count, gap:-gap, gap:-gap] = [board_image(layer, size) for layer in layers]
    return _side_by_side(sheet.reshape(rows, columns, *sheet.shape[1:]))


def png_bytes(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


@functools.cache
def font(size: int) -> Any:
    return ImageFont.load_default(max(size, 1))


def _side_by_side(tiles: np.ndarray) -> np.ndarray:
    rows, columns, height, width, _ = tiles.shape
    return tiles.swapaxes(1, 2).reshape(rows * height, columns * width, 3)


@functools.cache
def _tiles(size: int) -> np.ndarray:
    tiles = np.stack([np.array(_draw_tile(code).resize((size, size), Image.Resampling.BOX)) for code in FieldState])
    tiles[:, -1, :] = palette.GRID
    tiles[:, :, -1] = palette.GRID
    bevel = max(1, size // 16)
    for code in (UNOPENED, FLAG):
        light = np.add(palette.UNOPENED, 42)
        tiles[code, :bevel, :] = light
        tiles[code, :, :bevel] = light
        shade = np.add(palette.UNOPENED, -42)
        tiles[code, -bevel:, :] = shade
        tiles[code, :, -bevel:] = shade
    return tiles


def _draw_tile(code: int) -> Image.Image:
    background = {UNOPENED: palette.UNOPENED, FLAG: palette.UNOPENED, OPENED_MINE: palette.ALARM}.get(
        code, palette.OPENED
    )
    tile = Image.new("RGB", (_DRAWN_SIZE, _DRAWN_SIZE), background)
    draw = ImageDraw.Draw(tile)
    if code == FLAG:
        draw.rectangle((136, 56, 151, 191), palette.INK)
        draw.rectangle((80, 184, 191, 207), palette.INK)
        draw.polygon([(151, 44), (151, 148), (56, 96)], palette.ALARM)
    elif code == OPENED_MINE:
        for dx, dy in ((92, 0), (0, 92), (62, 62), (62, -62)):
            draw.line((124 - dx, 124 - dy, 124 + dx, 124 + dy), palette.INK, 16)
        draw.ellipse((60, 60, 188, 188), palette.INK)
        draw.ellipse((90, 90, 118, 118), palette.PAPER)
    elif code > OPENED_0:
        colour = palette.NUMBERS[code - OPENED_0]
        draw.text((124, 124), str(code - OPENED_0), colour, font(184), "mm", stroke_width=6, stroke_fill=colour)
    return tile
