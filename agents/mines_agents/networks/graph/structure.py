"""A batch of positions as the cells that matter, and which of them are neighbours.

Only unopened cells, and the numbers beside them, carry information. Leaving the rest out makes the
network's convolutions several times cheaper. An opened mine counts as off the board, so boards of
different sizes can share a batch, padded with that code.
"""

from typing import Any, NamedTuple

import numpy as np

from mines_env.config import FLAG, OPENED_0, OPENED_8, UNOPENED
from mines_env.plumbing.compiling import at, compiled, inlined, int64
from mines_env.solver.clues import offsets, sum_around

_NUMBER = 16  # Beside 1 for an unopened cell, so that one sum counts both kinds of neighbour.
_BITS = (1, 2, 4, 2**5, 2**7, 2**10, 2**11, 2**12)  # The neighbours in rows of five, so that a shift keeps a shape.


class Links(NamedTuple):
    """Row i's neighbours are `neighbours[starts[i] : starts[i + 1]]`."""

    neighbours: Any
    starts: Any


class Graph(NamedTuple):
    """Unopened cells come in one list, with the frontier (those beside a number) first. Arrays or tensors."""

    counts: Any  # What each number shows.
    places: Any  # Each unopened cell's index in the flattened batch.
    number_to_frontier: Links
    frontier_to_number: Links
    unopened_to_unopened: Links


@compiled
def build_graph(states: np.ndarray, merge_twins: bool = False) -> Graph:
    """Twins are numbers with the same count and the same unopened neighbours, which stay alike in every round.

    Merged twins share a row, which the frontier lists once for each. Links are then not mutual: that is for play alone.
    """
    boards, height, width = states.shape
    stride = width + 1  # One cell of border serves both sides, and one row serves two boards.
    kinds = np.zeros((boards * (height + 1) + 1) * stride + 2, np.uint8)
    sources = np.empty(len(kinds), np.int64)
    codes = np.empty(len(kinds), np.uint8)
    for board in range(boards):
        for y in range(height):
            first = (board * (height + 1) + y + 1) * stride + 1
            for x in range(width):
                code = states[board, y, x]
                codes[at(first + x)] = code
                # Not `code in (...)`, for which Numba compiles a helper.
                kinds[at(first + x)] = 1 if (code == UNOPENED) | (code == FLAG) else _NUMBER * (code <= OPENED_8)
                sources[at(first + x)] = (board * height + y) * width + x
    around = np.zeros(len(kinds), np.uint8)
    sum_around(kinds, stride, around)

    numbers = np.empty(len(kinds), np.int64)
    number_rows = np.full(len(kinds), -1, np.int32)
    unopened = np.empty(len(kinds), np.int64)
    unopened_rows = np.full(len(kinds), -1, np.int32)
    counts = np.empty(len(kinds), np.int32)
    places = np.empty(len(kinds), np.int64)
    signatures = np.empty(len(kinds), np.int64)
    number_count = int64(0)
    frontier_count = number_count
    for spot in range(len(kinds)):
        if kinds[spot] == _NUMBER and around[spot] & (_NUMBER - 1):
            row = number_count
            count = int64(codes[spot]) - OPENED_0
            if merge_twins:
                row = _row_of_twin(kinds, stride, spot, count, number_rows, signatures, row)
            numbers[number_count] = spot
            counts[number_count] = count
            number_rows[spot] = row
            number_count += row == number_count
        frontier_count += (kinds[spot] == 1) & (around[spot] >= _NUMBER)
    next_frontier = 0
    next_interior = frontier_count
    for spot in range(len(kinds)):
        if kinds[spot] == 1:
            on_frontier = int64(around[spot] >= _NUMBER)
            row = next_frontier if on_frontier else next_interior
            unopened[row] = spot
            unopened_rows[spot] = row
            places[row] = sources[spot]
            next_frontier = next_frontier + on_frontier
            next_interior = next_interior + 1 - on_frontier
    return Graph(
        counts=counts[:number_count],
        places=places[:next_interior],
        number_to_frontier=_links(numbers[:number_count], unopened_rows, stride),
        frontier_to_number=_links(unopened[:frontier_count], number_rows, stride),
        unopened_to_unopened=_links(unopened[:next_interior], unopened_rows, stride),
    )


@compiled
def _links(spots: np.ndarray, rows: np.ndarray, stride: int) -> Links:
    neighbours = np.empty(8 * len(spots) + 1, np.int32)
    starts = np.zeros(len(spots) + 1, np.int32)
    count = 0
    for index, spot in enumerate(spots):
        for offset in offsets(stride):
            row = rows[at(spot + offset)]
            neighbours[at(count)] = row
            count += row >= 0
        starts[index + 1] = count
    return Links(neighbours[:count], starts)


@inlined
def _row_of_twin(
    kinds: np.ndarray, stride: int, spot: int, count: int, rows: np.ndarray, signatures: np.ndarray, new_row: int
) -> int:
    """The row of an earlier number with the same count and unopened neighbours, or else `new_row`.

    Equal signatures tell that. This number's is kept at `new_row`.
    """
    first = 0
    shape = 0
    for index, offset in enumerate(offsets(stride)):
        if kinds[at(spot + offset)] == 1:
            first = first or spot + offset
            shape = shape | _BITS[index]
    signature = (first << 13 | shape // (shape & -shape)) * 9 + count
    signatures[at(new_row)] = signature
    for offset in offsets(stride):  # A twin touches the first cell too.
        row = rows[at(first + offset)]
        if row >= 0 and signatures[at(row)] == signature:
            return int64(row)
    return new_row
