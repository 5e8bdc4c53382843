"""Regions: hidden cells that touch each other or share a number. Only the mine count ties one to another."""

import numpy as np

from mines_env.plumbing.compiling import at, compiled, int64
from mines_env.solver.clues import BORDER, HIDDEN, SAFE, Position, offsets, spots_with


@compiled
def find_regions(position: Position) -> tuple[np.ndarray, np.ndarray]:
    """Return `spots` and `starts`. Region r, with its numbers and safe cells, is `spots[starts[r] : starts[r + 1]]`."""
    clues, stride, _ = position
    spots = np.empty(len(clues) + 1, np.int64)
    starts = np.zeros(len(clues), np.int64)
    unreached = clues.copy()
    regions = 0
    found = 0
    walked = 0
    for start in spots_with(clues, int64(HIDDEN)):
        if unreached[start] == BORDER:
            continue
        spots[found] = start
        unreached[start] = BORDER
        found += 1
        while walked < found:
            spot = spots[at(walked)]
            walked += 1
            is_hidden = clues[at(spot)] == HIDDEN
            for offset in offsets(stride):
                near = unreached[at(spot + offset)]
                if near == HIDDEN or (is_hidden and near <= SAFE):
                    spots[at(found)] = spot + offset
                    unreached[at(spot + offset)] = BORDER
                    found += 1
        regions += 1
        starts[regions] = found
    return spots, starts[: regions + 1]
