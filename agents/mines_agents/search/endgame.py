"""Perfect play, by searching the whole game tree over a list of layouts.

A node is the set of layouts that are still possible, and its value is how many of them the best play
wins. Three facts prune the tree, and none changes a value:

- A cell that is safe in every layout is free, so one that tells them apart is opened first.
- A *dead* cell, which can show only one number, adds risk and no knowledge. With only dead cells left,
  exactly one layout is won.
- A move wins no more layouts than it survives, so it is dropped once it cannot beat the best so far.
"""

import numpy as np

from mines_agents.search.safest import NO_SPOT
from mines_agents.search.transposition_table import TranspositionTable, new_table, recall, remember
from mines_env.engine.randomness import STREAM_STEP, scramble
from mines_env.plumbing.compiling import compiled, inlined, int64, kernel
from mines_env.solver.clues import HIDDEN, SAFE, Position, offsets, spots_with
from mines_env.solver.frontier import INTERIOR, find_frontier, order_groups

# A cell that would show n more than its certain mines is the bit 1 << n.
MINE_SHIFT = 9
MINE_BIT = 1 << MINE_SHIFT


MOST_LAYOUTS = 2**16 - 1  # Tallies are uint16.
_COST_OF_A_NODE = 256
_COST_OF_AN_ENTRY = 256  # Of the table of layouts by cells, which this keeps under 80 MB.

_NUMBER_OF_BIT = np.array([max(bits.bit_length() - 1, 0) for bits in range(MINE_BIT + 1)], np.uint8)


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


@kernel
def is_affordable(layouts: int, cells: int, operations: int) -> bool:
    """Whether a search's set-up alone fits its budget."""
    return _COST_OF_AN_ENTRY * layouts * cells <= operations


@compiled
def solve_endgame(position: Position, layouts: int, operations: int) -> tuple[int, int]:
    """The best spot and the layouts that it wins, or `NO_SPOT` if that takes more than `operations`."""
    return solve_within(position, layouts, np.full(1, operations, np.int64))


@compiled
def solve_within(position: Position, layouts: int, budget: np.ndarray) -> tuple[int, int]:
    """The same, paid for from `budget[0]`, which several searches can share."""
    if not is_affordable(layouts, len(spots_with(position.clues, int64(HIDDEN))), budget[0]):
        return NO_SPOT, 0
    spots, shown = list_layouts(position, layouts, budget)
    members = np.empty(len(shown), np.uint16)
    for layout in range(len(members)):
        members[layout] = layout
    wins, column = _search(shown, members, int64(0), new_table(), budget)
    return (spots[column] if budget[0] > 0 and len(spots) else NO_SPOT), wins


@compiled
def _search(
    shown: np.ndarray, members: np.ndarray, to_beat: int, known: TranspositionTable, budget: np.ndarray
) -> tuple[int, int]:
    """The wins among the layouts `members`, and the column to open.

    A result of at most `to_beat` is only an upper bound. `known` maps a set's hash to its wins, or to
    minus an upper bound.
    """
    budget[0] -= _COST_OF_A_NODE + len(members) * shown.shape[1]
    columns, survivors, safest = _moves(shown, members)
    best = 1
    best_column = safest
    sorted_members = np.empty(len(members), np.uint16)
    ends = np.empty(MINE_SHIFT + 2, np.int64)
    for column in columns:
        bar = max(best, to_beat)
        wins = int64(survivors[column])
        if wins > bar and budget[0] > 0:
            _sort_by_number(shown, members, column, sorted_members, ends)
            for number in range(MINE_SHIFT):
                size = ends[number + 1] - ends[number]
                if size < 2 or wins <= bar:
                    continue
                outcome = sorted_members[ends[number] : ends[number + 1]]
                needed = bar - (wins - size)
                key = _hash(outcome)
                value = recall(known, key, -size)
                if value < 0 and -value > needed:
                    value = _search(shown, outcome, needed, known, budget)[0]
                    remember(known, key, value if value > needed else -value)
                wins -= size - abs(value)
        if wins > best:
            best = wins
            best_column = int64(column)
    return best, best_column


@compiled
def _moves(shown: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The columns worth opening, safest first; the layouts that each column survives; the safest column."""
    width = shown.shape[1]
    seen = np.zeros(width, np.uint16)
    survivors = np.full(width, len(members), np.uint16)
    for layout in members:
        for column in range(width):
            seen[column] |= shown[layout, column]
            survivors[column] -= shown[layout, column] >> MINE_SHIFT
    columns = np.empty(width, np.int32)
    count = 0
    safest = 0
    for column in range(width):
        if survivors[column] > survivors[safest]:
            safest = column
        numbers = seen[column] & (MINE_BIT - 1)
        if numbers & (numbers - 1) == 0:
            continue
        if survivors[column] == len(members):
            columns[0] = column
            return columns[:1], survivors, column
        place = count
        while place > 0 and survivors[columns[place - 1]] < survivors[column]:
            columns[place] = columns[place - 1]
            place -= 1
        columns[place] = column
        count += 1
    return columns[:count], survivors, safest


@kernel
def _sort_by_number(shown: np.ndarray, members: np.ndarray, column: int, out: np.ndarray, ends: np.ndarray) -> None:
    """Counting sort. The layouts in which the column shows n end up in `out[ends[n] : ends[n + 1]]`."""
    for number in range(len(ends)):
        ends[number] = 0
    for layout in members:
        ends[_NUMBER_OF_BIT[shown[layout, column]]] += 1
    for number in range(1, len(ends)):
        ends[number] += ends[number - 1]
    for layout in members:
        number = _NUMBER_OF_BIT[shown[layout, column]]
        ends[number] -= 1
        out[ends[number]] = layout


@kernel
def _hash(members: np.ndarray) -> int:
    key = np.uint64(0)
    for layout in members:
        key += scramble(np.uint64(layout + 1) * STREAM_STEP)
    return int64(key >> np.uint64(1))
