"""Perfect play, by searching the whole game tree over a list of layouts.

A node is the set of layouts that are still possible, and its value is how many of them the best play
wins. Three facts prune the tree, and none changes a value:

- A cell that is safe in every layout is free, so one that tells them apart is opened first.
- A *dead* cell, which can show only one number, adds risk and no knowledge. With only dead cells left,
  exactly one layout is won.
- A move wins no more layouts than it survives, so it is dropped once it cannot beat the best so far.
"""

import numpy as np

from mines_agents.search.layouts import MINE_BIT, MINE_SHIFT, list_layouts
from mines_agents.search.memo import Memo, new_memo, recall, remember
from mines_agents.search.safest import NO_SPOT
from mines_env.engine.randomness import STREAM_STEP, scramble
from mines_env.plumbing.compiling import compiled, int64, kernel
from mines_env.solver.clues import HIDDEN, Position, spots_with

MOST_LAYOUTS = 2**16 - 1  # Tallies are uint16.
_COST_OF_A_NODE = 256
_COST_OF_AN_ENTRY = 256  # Of the table of layouts by cells, which this keeps under 80 MB.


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
    wins, column = _search(shown, members, int64(0), new_memo(), budget)
    return (spots[column] if budget[0] > 0 and len(spots) else NO_SPOT), wins


@compiled
def _search(shown: np.ndarray, members: np.ndarray, to_beat: int, known: Memo, budget: np.ndarray) -> tuple[int, int]:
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


_NUMBER_OF_BIT = np.array([max(bits.bit_length() - 1, 0) for bits in range(MINE_BIT + 1)], np.uint8)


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
