"""A batch of positions as the cells that matter, and which of them are neighbours.

Only unopened cells, and the numbers beside them, carry information. Leaving the rest out makes the
network's convolutions several times cheaper. An opened mine counts as off the board, so boards of
different sizes can share a batch, padded with that code.
"""

from typing import Any, NamedTuple

import numpy as np

from mines_env.config import FLAG, OPENED_0, OPENED_8, UNOPENED
from mines_env.shared.compiling import at, compiled, inlined, int64, kernel
from mines_env.solver.clues import offsets, sum_around

_NUMBER = 16  # Beside 1 for an unopened cell, so that one sum counts both kinds of neighbour.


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
def build_graph(states: np.ndarray) -> Graph:
    boards, height, width = states.shape
    stride = width + 1  # One cell of border serves both sides, and one row serves two boards.
    kinds = np.zeros((boards * (height + 1) + 1) * stride + 2, np.uint8)
    sources = np.empty(len(kinds), np.int64)
    for board in range(boards):
        for y in range(height):
            first = (board * (height + 1) + y + 1) * stride + 1
            for x in range(width):
                code = states[board, y, x]
                kinds[at(first + x)] = 1 if code in (UNOPENED, FLAG) else _NUMBER * (code <= OPENED_8)
                sources[at(first + x)] = (board * height + y) * width + x
    around = np.zeros(len(kinds), np.uint8)
    sum_around(kinds, stride, around)

    numbers, number_rows = np.empty(len(kinds), np.int64), np.full(len(kinds), -1, np.int32)
    unopened, unopened_rows = np.empty(len(kinds), np.int64), np.full(len(kinds), -1, np.int32)
    counts, places = np.empty(len(kinds), np.int32), np.empty(len(kinds), np.int64)
    flat_states, number_count, frontier_count = states.reshape(states.size), 0, 0
    for spot in range(len(kinds)):
        if kinds[spot] == _NUMBER and around[spot] & (_NUMBER - 1):
            numbers[number_count], number_rows[spot] = spot, number_count
            counts[number_count] = flat_states[sources[spot]] - OPENED_0
            number_count += 1
        frontier_count += (kinds[spot] == 1) & (around[spot] >= _NUMBER)
    next_frontier, next_interior = 0, frontier_count
    for spot in range(len(kinds)):
        if kinds[spot] == 1:
            on_frontier = int(around[spot] >= _NUMBER)
            row = next_frontier if on_frontier else next_interior
            unopened[row], unopened_rows[spot], places[row] = spot, row, sources[spot]
            next_frontier, next_interior = next_frontier + on_frontier, next_interior + 1 - on_frontier
    return Graph(
        counts[:number_count],
        places[:next_interior],
        _links(numbers[:number_count], unopened_rows, stride),
        _links(unopened[:frontier_count], number_rows, stride),
        _links(unopened[:next_interior], unopened_rows, stride),
    )


@compiled
def _links(spots: np.ndarray, rows: np.ndarray, stride: int) -> Links:
    neighbours, starts = np.empty(8 * len(spots) + 1, np.int32), np.zeros(len(spots) + 1, np.int32)
    count = 0
    for index, spot in enumerate(spots):
        for offset in offsets(stride):
            neighbours[at(count)] = row = rows[at(spot + offset)]
            count += row >= 0
        starts[index + 1] = count
    return Links(neighbours[:count], starts)


@compiled
def with_twins_merged(graph: Graph) -> Graph:
    """One row for numbers with the same count and the same unopened neighbours, which stay alike in every round.

    The frontier then lists such a row once for each twin, so links are no longer mutual: this is for play alone.
    """
    to_frontier, to_numbers = graph.number_to_frontier, graph.frontier_to_number
    counts, rows = graph.counts.copy(), np.empty_like(graph.counts)
    kept = Links(to_frontier.neighbours.copy(), to_frontier.starts.copy())
    size = _keep_one_of_each(graph, counts, kept, rows)
    renamed = np.empty_like(to_numbers.neighbours)
    for link, number in enumerate(to_numbers.neighbours):
        renamed[link] = rows[at(number)]
    kept = Links(kept.neighbours, kept.starts[: size + 1])
    return Graph(counts[:size], graph.places, kept, Links(renamed, to_numbers.starts), graph.unopened_to_unopened)


@kernel
def _keep_one_of_each(graph: Graph, counts: np.ndarray, kept: Links, rows: np.ndarray) -> int:
    """Fill the rows that are kept, and for each number the row that stands for it. Return how many are kept."""
    (neighbours, starts), size = graph.number_to_frontier, 0
    for number in range(len(rows)):
        twin = _earlier_twin(graph, number)
        if twin < number:
            rows[number] = rows[at(twin)]
            continue
        length = starts[number + 1] - starts[number]
        for index in range(length):
            kept.neighbours[at(kept.starts[size] + index)] = neighbours[at(starts[number] + index)]
        rows[number], counts[size], kept.starts[size + 1] = size, graph.counts[number], kept.starts[size] + length
        size += 1
    return size


@inlined
def _earlier_twin(graph: Graph, number: int) -> int:
    """The first number that is like this one, which may be itself. A twin touches its first cell too."""
    (neighbours, starts), around = graph.number_to_frontier, graph.frontier_to_number
    first, length = starts[at(number)], starts[at(number + 1)] - starts[at(number)]
    link = around.starts[at(neighbours[at(first)])]
    while True:
        other = around.neighbours[at(link)]
        same = (graph.counts[at(other)] == graph.counts[at(number)]) & (
            starts[at(other + 1)] - starts[at(other)] == length
        )
        for index in range(length * same):
            same &= neighbours[at(starts[at(other)] + index)] == neighbours[at(first + index)]
        if same:
            return int64(other)
        link += 1
