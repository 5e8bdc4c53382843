"""What a cell's neighbours say of its count. Nothing here needs the solver."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mines_env.config import FLAG, OPENED_0, OPENED_8, OPENED_MINE, UNOPENED
from mines_env.plumbing.checks import InputError


def neighbours_among(marked: np.ndarray) -> np.ndarray:
    """For each cell, how many of the nine cells around it, itself included, are marked."""
    return sliding_window_view(np.pad(marked, 1), (3, 3)).sum(axis=(2, 3), dtype=np.uint8)


def touches(marked: np.ndarray) -> np.ndarray:
    return neighbours_among(marked) > 0


def impossible_counts(state: np.ndarray) -> np.ndarray:
    """The cells of a state layer that no game shows: a count with no room for its mines, or a zero that stopped."""
    room = neighbours_among(np.isin(state, (UNOPENED, FLAG, OPENED_MINE)))
    is_count = (state >= OPENED_0) & (state <= OPENED_8)
    lacks_room = is_count & (state - OPENED_0 > room)
    did_not_cascade = (state == OPENED_0) & touches(state == UNOPENED)
    return lacks_room | did_not_cascade


def refuse_padding(states: np.ndarray, advice: str) -> None:
    """A game has at most one opened mine, so a whole edge of them in (n, height, width) is padding."""
    if OPENED_MINE not in states[:, -1, -1]:
        return
    for edges in (states[:, -1, :], states[:, :, -1]):
        if edges.shape[1] > 1 and OPENED_MINE in edges.min(axis=1):
            raise InputError(f"the last row or column of state holds only code 11, so it is padding: {advice}")
