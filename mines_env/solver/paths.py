"""Every way to fill the frontier, as paths through a layered graph.

Each layer decides how many mines one group holds. A node stands for all the choices so far that leave
the half-finished numbers equally filled, so the graph grows with the frontier's width and not with
its length. A node's key holds four bits for each such number. A part ends in the one node with no key.
"""

from typing import NamedTuple

import numpy as np

from mines_env.engine.randomness import scramble
from mines_env.plumbing.compiling import compiled, inlined, int64
from mines_env.solver.frontier import Frontier

BUILT = 0
IMPOSSIBLE = 1
TOO_LARGE = 2

_KEY_FIELDS = 32  # Two words of sixteen.
# Columns of `edges`.
SOURCE = 0
TARGET = 1
MINES = 2
# Columns of `spans`.
FEWEST = 0
MOST = 1
# Columns of `parts`.
ROOT = 0
END = 1


class Paths(NamedTuple):
    edges: np.ndarray  # In layer order.
    layer_starts: np.ndarray  # Each layer's first edge, and then the number of edges.
    spans: np.ndarray  # For each node, the mines that its part can have used on the way there.
    parts: np.ndarray


@compiled
def build_paths(frontier: Frontier, order: np.ndarray, capacity: int) -> tuple[int, Paths]:
    """Return an outcome and, if that is `BUILT`, the graph. `capacity`, a power of two, limits the edges."""
    numbers = frontier.numbers
    needs = frontier.needs
    room = np.empty(len(needs), np.int32)
    field_of = np.full(len(needs), -1, np.int32)
    field_taken = np.zeros(_KEY_FIELDS + 1, np.bool_)
    node_room = capacity + len(order) + 1
    keys = np.empty((node_room, 2), np.int64)
    spans = np.empty((node_room, 2), np.int32)
    edges = np.empty((capacity, 3), np.int32)
    table = np.full(2 * capacity, -1, np.int32)
    layer_starts = np.zeros(len(order) + 1, np.int32)
    parts = np.empty((len(order), 2), np.int32)
    unfinished = Paths(edges, layer_starts, spans, parts)
    per_mine = np.empty(2, np.int64)
    on_finish = np.empty(2, np.int64)
    first_node = 0
    nodes = 0
    edge_count = 0
    part_count = 0
    open_numbers = 0

    for layer, group in enumerate(order):
        if open_numbers == 0:
            parts[part_count, ROOT] = nodes
            first_node = nodes
            keys[nodes, 0] = 0
            keys[nodes, 1] = 0
            spans[nodes, FEWEST] = 0
            spans[nodes, MOST] = 0
            nodes += 1

        # How a mine in this group changes a key, and what the numbers that it finishes take off again.
        size = frontier.sizes[group]
        links = numbers[group, 0]
        per_mine[0] = 0
        per_mine[1] = 0
        on_finish[0] = 0
        on_finish[1] = 0
        for link in range(1, links + 1):
            number = numbers[group, link]
            if field_of[number] < 0:
                field_of[number] = _take_field(field_taken)
                room[number] = frontier.room[number]
                open_numbers += 1
                if open_numbers > _KEY_FIELDS:
                    return TOO_LARGE, unfinished
            word = field_of[number] >> 4
            shift = 4 * (field_of[number] & 15)
            room[number] -= size
            per_mine[word] += 1 << shift
            if room[number] == 0:
                on_finish[word] += int64(needs[number]) << shift

        first_target = nodes
        table_mask = _table_size((nodes - first_node) * (size + 1), capacity) - 1
        for source in range(first_node, first_target):
            fewest = 0
            most = size
            for link in range(1, links + 1):
                number = numbers[group, link]
                filled = (keys[source, field_of[number] >> 4] >> 4 * (field_of[number] & 15)) & 15
                fewest = max(fewest, needs[number] - filled - room[number])
                most = min(most, needs[number] - filled)
            for mines in range(fewest, most + 1):
                if edge_count == capacity:
                    return TOO_LARGE, unfinished
                keys[nodes, 0] = keys[source, 0] + mines * per_mine[0] - on_finish[0]
                keys[nodes, 1] = keys[source, 1] + mines * per_mine[1] - on_finish[1]
                target = _node_like(keys, nodes, first_target, table, table_mask)
                low = spans[source, FEWEST] + mines
                high = spans[source, MOST] + mines
                if target == nodes:
                    nodes += 1
                else:
                    low = min(low, spans[target, FEWEST])
                    high = max(high, spans[target, MOST])
                spans[target, FEWEST] = low
                spans[target, MOST] = high
                edges[edge_count, SOURCE] = source
                edges[edge_count, TARGET] = target
                edges[edge_count, MINES] = mines
                edge_count += 1
        if nodes == first_target:
            return IMPOSSIBLE, unfinished

        first_node = first_target
        layer_starts[layer + 1] = edge_count
        for link in range(1, links + 1):
            if room[numbers[group, link]] == 0:
                field_taken[field_of[numbers[group, link]]] = False
                open_numbers -= 1
        if open_numbers == 0:
            parts[part_count, END] = first_node
            part_count += 1
    return BUILT, Paths(
        edges=edges[:edge_count], layer_starts=layer_starts, spans=spans[:nodes], parts=parts[:part_count]
    )


@inlined
def _take_field(taken: np.ndarray) -> int:
    field = 0
    while taken[field]:
        field += 1
    taken[field] = True
    return field


@inlined
def _table_size(entries: int, capacity: int) -> int:
    size = 8
    while size < 2 * min(entries, capacity):
        size *= 2
    return size


@inlined
def _node_like(keys: np.ndarray, candidate: int, first_in_layer: int, table: np.ndarray, mask: int) -> int:
    """The node of this layer with the same key as `candidate`, or else `candidate`, now in the table.

    Entries from earlier layers count as empty, so the table is never cleared.
    """
    low = keys[candidate, 0]
    high = keys[candidate, 1]
    place = int64(scramble(np.uint64(low + high * 0x2545F4914F6CDD1D))) & mask
    while table[place] >= first_in_layer:
        if keys[table[place], 0] == low and keys[table[place], 1] == high:
            return int64(table[place])
        place = (place + 1) & mask
    table[place] = candidate
    return candidate
