"""List the layouts of a position that has few, as what each unopened cell would show."""

import numpy as np

from mines_env.plumbing.compiling import compiled, inlined, int64
from mines_env.solver.clues import HIDDEN, SAFE, Position, offsets
from mines_env.solver.frontier import INTERIOR, find_frontier, order_groups

# A cell that would show n more than its certain mines is the bit 1 << n.
MINE_SHIFT = 9
MINE_BIT = 1 << MINE_SHIFT


@compiled
def list_layouts(position: Position, layouts: int, budget: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the hidden and safe spots, and uint16 (layouts, spots) of what they show.

    This backtracks, and pays for it from `budget[0]`. If that runs out, the rows are incomplete.
    """
    clues, stride, mines = position
    spots, hidden = _unopened_spots(position)
    shown = np.empty((layouts, len(spots)), np.uint16)
    mined_around = np.zeros(len(clues), np.int32)
    open_around = np.zeros(len(clues), np.int32)
    for index in range(hidden):
        for offset in offsets(stride):
            open_around[spots[index] + offset] += 1

    choices = np.full(len(spots) + 1, -1, np.int32)  # 1 for a mine, 0 for none, -1 for not yet tried.
    depth = 0
    found = 0
    while depth >= 0 and found < layouts and budget[0] > 0:
        budget[0] -= 8
        if depth == hidden:
            for index, spot in enumerate(spots):
                shown[found, index] = MINE_BIT if choices[index] == 1 else 1 << mined_around[spot]
            found += 1
            depth -= 1
            continue
        choice = int64(choices[depth])
        if choice >= 0:
            _decide(position, spots[depth], -choice, int64(1), mined_around, open_around)
            mines += choice
        if choice == 1:
            choices[depth] = -1
            depth -= 1
            continue
        choice = choice + 1
        choices[depth] = choice
        mines -= choice
        if (
            _decide(position, spots[depth], choice, int64(-1), mined_around, open_around)
            and 0 <= mines < hidden - depth
        ):
            depth += 1
    return spots, shown[:found]


@inlined
def _decide(
    position: Position, spot: int, mined: int, opened: int, mined_around: np.ndarray, open_around: np.ndarray
) -> bool:
    """Add to the tallies around a spot, and say whether its numbers can still be met."""
    possible = True
    for offset in offsets(position.stride):
        near = spot + offset
        mined_around[near] += mined
        open_around[near] += opened
        if position.clues[near] < HIDDEN:
            possible &= mined_around[near] <= position.clues[near] <= mined_around[near] + open_around[near]
    return possible


@compiled
def _unopened_spots(position: Position) -> tuple[np.ndarray, int]:
    """The frontier in counting order, where dead ends show early, then the interior, then safe spots."""
    frontier = find_frontier(position)
    spots = np.empty(len(position.clues), np.int64)
    count = 0
    order = order_groups(frontier)
    for turn in range(len(order) + 1):
        group = order[turn] if turn < len(order) else INTERIOR
        for index, spot in enumerate(frontier.hidden):
            if frontier.group_of[index] == group:
                spots[count] = spot
                count += 1
    for spot, clue in enumerate(position.clues):
        if clue == SAFE:
            spots[count] = spot
            count += 1
    return spots[:count], len(frontier.hidden)
