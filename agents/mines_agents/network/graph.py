"""A batch of positions as the cells that matter, and which of them are neighbours.

Only unopened cells, and the numbers beside them, carry information. Leaving the rest out makes the
network's convolutions several times cheaper. An opened mine counts as off the board, so boards of
different sizes can share a batch, padded with that code.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mines_env._support.compiling import at, compiled
from mines_env.config import FLAG, OPENED_0, OPENED_8, UNOPENED
from mines_env.solver.clues import offsets, sum_around

_NUMBER = 16  # Beside 1 for an unopened cell, so that one sum counts both kinds of neighbour.


class Links(NamedTuple):
    """Row i's neighbours are `neighbours[starts[i] : starts[i + 1]]`."""

    neighbours: Tensor
    starts: Tensor


class Graph(NamedTuple):
    """Unopened cells come in one list, with the frontier (those beside a number) first."""

    counts: Tensor  # What each number shows.
    places: Tensor  # Each unopened cell's index in the flattened batch.
    number_to_frontier: Links
    frontier_to_number: Links
    unopened_to_unopened: Links


def build_graph(states: np.ndarray, device: torch.device) -> Graph:
    counts, places, *links = (torch.from_numpy(array).to(device) for array in _build(states))
    return Graph(counts, places, Links(*links[:2]), Links(*links[2:4]), Links(*links[4:]))


@compiled
def _build(states: np.ndarray) -> tuple[np.ndarray, ...]:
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

    numbers = np.flatnonzero((kinds == _NUMBER) & (around & (_NUMBER - 1) > 0))
    frontier = np.flatnonzero((kinds == 1) & (around >= _NUMBER))
    unopened = np.concatenate((frontier, np.flatnonzero((kinds == 1) & (around < _NUMBER))))
    number_rows, unopened_rows = _rows(numbers, len(kinds)), _rows(unopened, len(kinds))
    counts = states.reshape(states.size)[sources[numbers]].astype(np.int32) - np.int32(OPENED_0)
    to_frontier = _links(numbers, unopened_rows, stride)
    to_numbers = _links(frontier, number_rows, stride)
    return (counts, sources[unopened]) + to_frontier + to_numbers + _links(unopened, unopened_rows, stride)  # noqa: RUF005


@compiled
def _rows(spots: np.ndarray, size: int) -> np.ndarray:
    rows = np.full(size, -1, np.int32)
    for row, spot in enumerate(spots):
        rows[spot] = row
    return rows


@compiled
def _links(spots: np.ndarray, rows: np.ndarray, stride: int) -> tuple[np.ndarray, np.ndarray]:
    neighbours, starts = np.empty(8 * len(spots) + 1, np.int32), np.zeros(len(spots) + 1, np.int32)
    count = 0
    for index, spot in enumerate(spots):
        for offset in offsets(stride):
            neighbours[at(count)] = row = rows[at(spot + offset)]
            count += row >= 0
        starts[index + 1] = count
    return neighbours[:count], starts
