"""The rules' working memory and tables for one board size. They share one array, which is quick to pass."""

import functools
from typing import Any

import numba
import numpy as np
from llvmlite import ir

from mines_env.engine.simd import LANES
from mines_env.plumbing.compiling import at, inlined, int64
from mines_env.plumbing.intrinsics import instruction

# The array's rows. The mines have a margin of width + 1 cells at each end. The next two are 255 where a cell
# has a neighbour on that side.
TILES, MINES, HAS_LEFT, HAS_RIGHT = range(4)

# A band is as many whole rows as fit in a word, or else one row. A tile is a band, or 64 cells of one.
NO_TILE = 0  # The tile beyond every edge, which has no cells.
_TILE_FIELDS = [
    # Its cells as bits, in the vector that starts at `window`. The last tile's window may start before the tile.
    ("window", np.int64),
    ("skipped", np.uint64),
    ("cells", np.uint64),
    ("has_left", np.uint64),
    ("has_right", np.uint64),
    *((side, np.int64) for side in ("above", "below", "left", "right")),
    # The same in every tile.
    ("row_shift", np.uint64),  # From one of its rows to the next,
    ("last_row", np.uint64),  # and from its first row to its last.
    ("band_cells", np.uint32),
    ("band_tiles", np.uint32),
    # The work list of a cascade, which holds the tiles that have reached cells.
    ("reached", np.uint64),
    ("next", np.int64),
]
_TILE = np.dtype((np.record, _TILE_FIELDS))


@functools.lru_cache(maxsize=16)
def new_scratch(width: int, height: int) -> np.ndarray:
    """Each thread needs a copy of its own."""
    cells = width * height
    tiles = _tiles(width, height)
    scratch = np.zeros((4, max(tiles.nbytes, cells + 2 * (width + 1) + LANES)), np.uint8)
    scratch[TILES, : tiles.nbytes] = tiles.view(np.uint8)
    scratch[HAS_LEFT, :cells].reshape(height, width)[:, 1:] = 255
    scratch[HAS_RIGHT, :cells].reshape(height, width)[:, :-1] = 255
    return scratch


def tile_at(scratch: np.ndarray, index: int) -> Any:
    return np.ndarray(index + 1, _TILE, scratch)[index]


@instruction(tile_at, numba.from_dtype(_TILE), numba.uint8[:, ::1], numba.int64)
def _tile_at(builder: Any, scratch: Any, index: Any) -> Any:
    return builder.gep(builder.bitcast(scratch.data, ir.ArrayType(ir.IntType(8), _TILE.itemsize).as_pointer()), [index])


@inlined
def locate(scratch: np.ndarray, cell: int) -> tuple[int, int]:
    """A cell's tile, and its bit there."""
    tile = tile_at(scratch, 1)
    band = at(cell) // at(tile.band_cells)
    place = at(cell) % at(tile.band_cells)
    return 1 + int64(band * tile.band_tiles + place // at(LANES)), place % at(LANES)


def _tiles(width: int, height: int) -> np.ndarray:
    tile_width = min(width, LANES)
    rows = max(LANES // width, 1)
    y, x = np.mgrid[0:height:rows, 0:width:tile_width]
    first = y * width + x
    sizes = np.minimum(height - y, rows) * np.minimum(width - x, tile_width)
    numbers = np.pad(1 + np.arange(first.size).reshape(first.shape), 1, constant_values=NO_TILE)
    everything = np.zeros(1 + first.size, _TILE)
    tiles = everything[1:].reshape(first.shape)
    tiles["window"] = np.minimum(first, max(width * height - LANES, 0))
    tiles["skipped"] = first - tiles["window"]
    tiles["cells"] = np.uint64(2**64 - 1) >> (LANES - sizes).astype(np.uint64)
    first_column = sum(1 << row * tile_width for row in range(rows))
    tiles["has_left"] = tiles["cells"] & ~np.uint64(first_column)
    tiles["has_right"] = tiles["has_left"] >> np.uint64(1)
    tiles["above"] = numbers[:-2, 1:-1]
    tiles["below"] = numbers[2:, 1:-1]
    tiles["left"] = numbers[1:-1, :-2]
    tiles["right"] = numbers[1:-1, 2:]
    tiles["row_shift"] = np.where(rows > 1, tile_width, 0)
    tiles["last_row"] = tile_width * (rows - 1)
    tiles["band_cells"] = width * rows
    tiles["band_tiles"] = first.shape[1]
    return everything
