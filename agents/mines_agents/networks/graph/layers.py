"""The network's one kind of layer, compiled: each cell updates from itself and the sum of its neighbours.

Features are float32 matrices with a row for each cell, padded with zeros to a whole number of lanes.
Their width is read as `len(rows[0])`, because `rows.shape[1]` makes Numba compile a helper.
"""

import math
from typing import NamedTuple

import numpy as np

from mines_agents.networks.graph.architecture import NORM_EPSILON
from mines_agents.networks.graph.simd import LANES, FloatVector, load, relu, store, total, zeros
from mines_agents.networks.graph.structure import Links
from mines_env.plumbing.compiling import at, compiled, inlined, int64, kernel

_TILE = 4  # Rows that share each load of the weights.


class Updates(NamedTuple):
    """The weights of all a network's updates, in the order in which they run."""

    inner: np.ndarray  # (updates, 2 * width, width): for a cell's own features, and then for its neighbours' sum.
    biases: np.ndarray  # (updates, width)
    outer: np.ndarray  # (updates, width, width)
    used: np.ndarray  # (1, width): 1 for a channel, and 0 for padding.
    channels: int
    columns: tuple[int, ...]  # Where lanes start. As a tuple's length, the width is known to the compiler.


class Workspace(NamedTuple):
    inputs: np.ndarray
    hidden: np.ndarray
    source_rows: np.ndarray  # For each cell, the row of `inputs` that stands for it.


@compiled
def new_workspace(cells: int, width: int) -> Workspace:
    rows = cells + _TILE
    return Workspace(
        inputs=np.zeros((rows, 2 * width), np.float32),
        hidden=new_rows(rows, width),
        source_rows=np.empty(rows, np.int64),
    )


@compiled
def new_rows(count: int, width: int) -> np.ndarray:
    return np.empty((count, width), np.float32)


@kernel
def update(cells: np.ndarray, others: np.ndarray, links: Links, updates: Updates, step: int, work: Workspace) -> None:
    """Update the rows of `cells` that `links` lists, in place, from their neighbours in `others`."""
    inputs = work.inputs
    hidden = work.hidden
    width = LANES * len(updates.columns)
    count = _gather(cells, others, links, work, width)
    for row in range(0, count, _TILE):
        for column in range(0, width, LANES):
            bias = load(updates.biases, step, column)
            for index, sums in enumerate(_tile_product(inputs, row, updates.inner[step], column, 2 * width)):
                store(hidden, row + index, column, relu(sums + bias))
        for column in range(0, width, LANES):
            for index, sums in enumerate(_tile_product(hidden, row, updates.outer[step], column, width)):
                store(inputs, row + index, column, sums + load(inputs, row + index, column))
    for cell in range(len(links.starts) - 1):
        _normalise(inputs, work.source_rows[cell], updates, cells, cell)


@inlined
def _gather(cells: np.ndarray, others: np.ndarray, links: Links, work: Workspace, width: int) -> int:
    """Put each cell beside its neighbours' sum, and return the rows used. A run of equal cells takes one row."""
    inputs = work.inputs
    count = int64(0)
    for cell in range(len(links.starts) - 1):
        for column in range(0, width, LANES):
            store(inputs, count, column, load(cells, cell, column))
            store(inputs, count, width + column, zeros())
        link = links.starts[at(cell)]
        end = links.starts[at(cell + 1)]
        while link < end:
            other = int64(links.neighbours[at(link)])
            for column in range(0, width, LANES):
                store(inputs, count, width + column, load(inputs, count, width + column) + load(others, other, column))
            link += 1
        if count == 0 or not _repeats(inputs, count, width):
            count += 1
        work.source_rows[cell] = count - 1
    return count


@inlined
def _repeats(inputs: np.ndarray, row: int, width: int) -> bool:
    if inputs[at(row), at(width)] != inputs[at(row - 1), at(width)]:
        return False
    squares = zeros()
    for column in range(0, 2 * width, LANES):
        difference = load(inputs, row, column) - load(inputs, row - 1, column)
        squares = squares + difference * difference
    return total(squares) == 0


@inlined
def _tile_product(
    rows: np.ndarray, row: int, weights: np.ndarray, column: int, depth: int
) -> tuple[FloatVector, FloatVector, FloatVector, FloatVector]:
    first = zeros()
    second = zeros()
    third = zeros()
    fourth = zeros()
    for inner in range(depth):
        lanes = load(weights, inner, column)
        first = first + lanes * rows[at(row), at(inner)]
        second = second + lanes * rows[at(row + 1), at(inner)]
        third = third + lanes * rows[at(row + 2), at(inner)]
        fourth = fourth + lanes * rows[at(row + 3), at(inner)]
    return first, second, third, fourth


@inlined
def _normalise(rows: np.ndarray, row: int, updates: Updates, cells: np.ndarray, cell: int) -> None:
    width = LANES * len(updates.columns)
    sums = zeros()
    squares = sums
    for column in range(0, width, LANES):
        lanes = load(rows, row, column)
        sums = sums + lanes
        squares = squares + lanes * lanes
    share = np.float32(1 / updates.channels)
    mean = total(sums) * share
    scale = np.float32(1) / np.float32(math.sqrt(abs(total(squares) * share - mean * mean) + np.float32(NORM_EPSILON)))
    for column in range(0, width, LANES):
        store(cells, cell, column, (load(rows, row, column) - mean) * scale * load(updates.used, int64(0), column))


@kernel
def linear(table: np.ndarray, first: int, inputs: tuple[float, float, float, float], out: np.ndarray) -> None:
    """Write the first row of `out`. From its row `first`, the table has a row for each fact, and then a bias."""
    for column in range(0, len(table[0]), LANES):
        sums = load(table, first + len(inputs), column)
        for index, fact in enumerate(inputs):
            sums = sums + load(table, first + index, column) * np.float32(fact)
        store(out, 0, column, sums)


@inlined
def add_row(rows: np.ndarray, row: int, table: np.ndarray, entry: int) -> None:
    for column in range(0, len(rows[0]), LANES):
        store(rows, row, column, load(rows, row, column) + load(table, entry, column))


@inlined
def copy_row(rows: np.ndarray, row: int, table: np.ndarray, entry: int) -> None:
    for column in range(0, len(rows[0]), LANES):
        store(rows, row, column, load(table, entry, column))


@inlined
def dot_rows(rows: np.ndarray, row: int, table: np.ndarray, entry: int) -> np.float32:
    sums = zeros()
    for column in range(0, len(rows[0]), LANES):
        sums = sums + load(rows, row, column) * load(table, entry, column)
    return total(sums)
