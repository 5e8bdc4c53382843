"""The cascade: a zero opens its neighbours, and so does each zero among them.

It is a wavefront over bits. Within a tile, the reached zeros grow by one ring until nothing changes. What the ring
spills into other tiles puts those on a work list. Only a newly opened zero spills, so a winding region is linear too.
"""

from typing import Any

import numpy as np

from mines_env.config import OPENED_0, UNOPENED
from mines_env.engine.scratch import NO_TILE, locate, tile_at
from mines_env.engine.simd import bits_where, choose, count_bits, load_window, store_window
from mines_env.plumbing.compiling import inlined, int64

_ONE = np.uint64(1)
_LAST_BIT = np.uint64(63)


@inlined
def cascade(state: np.ndarray, hidden: np.ndarray, scratch: np.ndarray, zero: int) -> int:
    """Open an unopened zero and all that follows from it. Return how many cells opened."""
    index, bit = locate(scratch, zero)
    work = _reach(scratch, index, _ONE << bit, int64(NO_TILE))
    opened = 0
    while work != NO_TILE:
        tile = tile_at(scratch, work)
        before = load_window(state, tile.window)
        shown = load_window(hidden, tile.window)
        unopened = bits_where(before, UNOPENED) >> tile.skipped & tile.cells
        zeros, rows, ring = _grow(tile, bits_where(shown, OPENED_0) >> tile.skipped & unopened)
        opening = (tile.reached | ring) & unopened
        store_window(state, tile.window, choose(opening << tile.skipped, shown, before))
        opened += count_bits(opening)

        work = tile.next
        tile.reached = 0
        work = _reach(scratch, tile.above, rows << tile.last_row, work)
        work = _reach(scratch, tile.below, rows >> tile.last_row, work)
        if tile.left != NO_TILE or tile.right != NO_TILE:
            for level in (tile_at(scratch, tile.above), tile, tile_at(scratch, tile.below)):
                work = _reach(scratch, level.left, zeros << _LAST_BIT, work)
                work = _reach(scratch, level.right, zeros >> _LAST_BIT, work)
    return opened


@inlined
def _grow(tile: Any, waiting: np.uint64) -> tuple[np.uint64, np.uint64, np.uint64]:
    """The waiting zeros that connect to the reached cells; those with their left and right; with all around."""
    zeros = np.uint64(0)
    grown = tile.reached & waiting
    rows = grown
    ring = grown
    while grown != zeros:
        zeros = grown
        rows = zeros | zeros << _ONE & tile.has_left | zeros >> _ONE & tile.has_right
        ring = rows | rows << tile.row_shift | rows >> tile.row_shift
        grown = ring & waiting
    return zeros, rows, ring


@inlined
def _reach(scratch: np.ndarray, index: int, cells: np.uint64, work: int) -> int:
    """Reach some cells of a tile, which puts it on the work list. Return the list's new head."""
    tile = tile_at(scratch, index)
    cells &= tile.cells
    joins = (tile.reached == 0) & (cells != 0)
    tile.reached |= cells
    tile.next = work if joins else tile.next
    return index if joins else work
