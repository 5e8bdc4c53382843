"""Count the layouts that fit a position, and with them each hidden cell's chance of a mine.

Up to 1,000 hidden cells, no count passes 2**1000 and weights are plain floats. Beyond that they are
logarithms (`logs` is true). Either way a weight is zero only if no layout is behind it.

A forward pass over the graph of `paths` counts the ways to reach each node, by mines used. The parts
are then joined through the total mine count, and a backward pass counts the ways to finish from each
node. An edge's share of the layouts is the product of the two.
"""

import math
from typing import NamedTuple

import numpy as np

from mines_env.plumbing.compiling import compiled, inlined, int64, kernel
from mines_env.solver.clues import MINE, Position
from mines_env.solver.frontier import INTERIOR, Frontier, count_interior, find_frontier, order_groups
from mines_env.solver.paths import (
    BUILT,
    END,
    FEWEST,
    IMPOSSIBLE,
    MINES,
    MOST,
    ROOT,
    SOURCE,
    TARGET,
    TOO_LARGE,
    Paths,
    build_paths,
)

MOST_CELLS_WITHOUT_LOGS = 1000

_ABOVE_ZERO = float(np.finfo(np.float64).tiny)
_BELOW_ONE = float(np.nextafter(1.0, 0.0))


# Budgets count the graph's edges. Adding up the weights may take this many operations for each.
FULL_BUDGET = 2**21
_OPERATIONS_AN_EDGE = 12

# What `Odds.log_layouts` holds when there are no chances.
NO_LAYOUT = -math.inf
PAST_BUDGET = math.inf

CHOOSE = np.array([[math.comb(size, mines) for mines in range(9)] for size in range(9)], np.float64)


@inlined
def weight(value: float, logs: bool) -> float:
    return np.log(value) if logs else value


@inlined
def nothing(logs: bool) -> float:
    return -math.inf if logs else 0.0


@inlined
def times(a: float, b: float, logs: bool) -> float:
    return a + b if logs else a * b


@inlined
def plus(a: float, b: float, logs: bool) -> float:
    if not logs:
        return a + b
    if min(a, b) == -math.inf:
        return max(a, b)
    return max(a, b) + math.log1p(math.exp(-abs(a - b)))


@inlined
def chance(mined: float, safe: float, logs: bool) -> float:
    """`mined / (mined + safe)`, never rounded to 0 or 1."""
    if mined == nothing(logs):
        return 0.0
    if safe == nothing(logs):
        return 1.0
    share = 1 / (1 + math.exp(safe - mined)) if logs else mined / (mined + safe)
    return min(max(share, _ABOVE_ZERO), _BELOW_ONE)


class Odds(NamedTuple):
    log_layouts: float
    chances: np.ndarray  # Of a mine, for each spot.


@compiled
def count_layouts(position: Position, budget: int) -> Odds:
    chances = np.empty(len(position.clues))
    for spot in range(len(chances)):
        chances[spot] = position.clues[spot] == MINE
    frontier = find_frontier(position)
    outcome, order, paths = frontier_paths(frontier, position.mines, budget)
    if outcome != BUILT:
        return Odds(NO_LAYOUT if outcome == IMPOSSIBLE else PAST_BUDGET, chances)

    logs = len(frontier.hidden) > MOST_CELLS_WITHOUT_LOGS
    interior = count_interior(frontier)
    origins, forward = count_forward(paths, frontier.sizes, order, logs)
    backward = np.full(len(forward), nothing(logs))
    log_layouts, interior_chance = _join_parts(paths, origins, forward, backward, interior, position.mines, logs)
    if log_layouts != NO_LAYOUT:
        group_chances = _count_backward(paths, frontier.sizes, order, origins, forward, backward, logs)
        for index, group in enumerate(frontier.group_of):
            chances[frontier.hidden[index]] = interior_chance if group == INTERIOR else group_chances[group]
    return Odds(log_layouts, chances)


@compiled
def frontier_paths(frontier: Frontier, mines: int, budget: int) -> tuple[int, np.ndarray, Paths]:
    """An outcome as in `build_paths`, the order of the groups, and the graph."""
    if not _is_plausible(frontier, mines):
        order = np.empty(0, np.int32)
        table = np.empty((0, 0), np.int32)
        return IMPOSSIBLE, order, Paths(edges=table, layer_starts=order, spans=table, parts=table)
    order = order_groups(frontier)
    capacity = min(512, budget)  # Nearly every position fits in little memory, which is quicker to set up.
    outcome, paths = build_paths(frontier, order, capacity)
    while outcome == TOO_LARGE and capacity < budget:
        capacity = min(8 * capacity, budget)
        outcome, paths = build_paths(frontier, order, capacity)
    if outcome == BUILT and _operations(paths) > _OPERATIONS_AN_EDGE * budget:
        outcome = TOO_LARGE
    return outcome, order, paths


@kernel
def _is_plausible(frontier: Frontier, mines: int) -> bool:
    for number in range(len(frontier.needs)):
        if frontier.needs[number] > frontier.room[number]:
            return False
    return 0 <= mines <= len(frontier.hidden)


@kernel
def _operations(paths: Paths) -> int:
    """The multiplications of one pass over the graph, and of joining its parts."""
    spans = paths.spans
    operations = 0
    joined = 1
    for edge in range(len(paths.edges)):
        target = paths.edges[edge, TARGET]
        operations += spans[target, MOST] - spans[target, FEWEST] + 1
    for part in range(len(paths.parts)):
        spread = spans[paths.parts[part, END], MOST] - spans[paths.parts[part, END], FEWEST]
        operations += joined * (spread + 1)
        joined += spread
    return operations


@compiled
def count_forward(paths: Paths, sizes: np.ndarray, order: np.ndarray, logs: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return `origins` and `forward`: the ways to reach a node with m mines are `forward[origins[node] + m]`."""
    edges, layer_starts, spans, parts = paths
    origins = np.empty(len(spans), np.int64)
    length = 0
    for node in range(len(spans)):
        origins[node] = length - spans[node, FEWEST]
        length += spans[node, MOST] - spans[node, FEWEST] + 1
    forward = np.full(length, nothing(logs))
    for part in range(len(parts)):
        forward[origins[parts[part, ROOT]]] = weight(1.0, logs)
    for layer, group in enumerate(order):
        for edge in range(layer_starts[layer], layer_starts[layer + 1]):
            source = edges[edge, SOURCE]
            target = edges[edge, TARGET]
            mines = edges[edge, MINES]
            ways = weight(CHOOSE[sizes[group], mines], logs)
            for used in range(spans[source, FEWEST], spans[source, MOST] + 1):
                there = origins[target] + used + mines
                forward[there] = plus(forward[there], times(forward[origins[source] + used], ways, logs), logs)
    return origins, forward


@compiled
def count_prefixes(
    paths: Paths, origins: np.ndarray, forward: np.ndarray, logs: bool
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return `starts`, `before`, and the fewest mines that the parts can hold. Any more are *extra*.

    The ways to fill the parts before part p, with some extra mines, are `before[starts[p] + extra]`.
    """
    spans = paths.spans
    parts = paths.parts
    starts = np.zeros(len(parts) + 2, np.int64)
    fewest = 0
    starts[1] = 1
    for part in range(len(parts)):
        end = parts[part, END]
        starts[part + 2] = 2 * starts[part + 1] - starts[part] + spans[end, MOST] - spans[end, FEWEST]
        fewest += int64(spans[end, FEWEST])
    before = np.full(starts[-1], nothing(logs))
    before[0] = weight(1.0, logs)
    for part in range(len(parts)):
        end = parts[part, END]
        for own in range(spans[end, MOST] - spans[end, FEWEST] + 1):
            for extra in range(starts[part + 1] - starts[part]):
                ways = times(before[starts[part] + extra], forward[origins[end] + spans[end, FEWEST] + own], logs)
                there = starts[part + 1] + extra + own
                before[there] = plus(before[there], ways, logs)
    return starts, before, fewest


@compiled
def _join_parts(
    paths: Paths, origins: np.ndarray, forward: np.ndarray, backward: np.ndarray, interior: int, mines: int, logs: bool
) -> tuple[float, float]:
    """Fill `backward` at each part's end with the ways to fill all else.

    Return the log of the layouts, and an interior cell's chance. Arrays here are indexed by extra mines.
    """
    spans = paths.spans
    parts = paths.parts
    starts, before, fewest = count_prefixes(paths, origins, forward, logs)
    after, log_layouts, interior_chance = fill_interior(before[starts[-2] :], interior, mines - fewest, logs)
    for part in range(len(parts) - 1, -1, -1):
        end = parts[part, END]
        spread = spans[end, MOST] - spans[end, FEWEST]
        for extra in range(starts[part + 1] - starts[part]):
            onward = nothing(logs)
            for own in range(spread + 1):
                here = origins[end] + spans[end, FEWEST] + own
                backward[here] = plus(
                    backward[here], times(before[starts[part] + extra], after[extra + own], logs), logs
                )
                onward = plus(onward, times(forward[here], after[extra + own], logs), logs)
            after[extra] = onward
    return log_layouts, interior_chance


@compiled
def fill_interior(frontier_ways: np.ndarray, interior: int, mines: int, logs: bool) -> tuple[np.ndarray, float, float]:
    """The ways to put the remaining mines in the interior, to scale; the log of the layouts; a cell's chance."""
    ways = np.full(len(frontier_ways), nothing(logs))
    most = min(mines, interior)
    fewest = max(mines - len(ways) + 1, 0)
    total = nothing(logs)
    mined = nothing(logs)
    safe = nothing(logs)
    current = weight(1.0, logs)
    for left in range(fewest, most + 1):
        ways[mines - left] = current
        layouts = times(frontier_ways[mines - left], current, logs)
        total = plus(total, layouts, logs)
        mined = plus(mined, times(layouts, weight(float(left), logs), logs), logs)
        safe = plus(safe, times(layouts, weight(float(interior - left), logs), logs), logs)
        current = times(current, weight((interior - left) / (left + 1), logs), logs)
    if total == nothing(logs):
        return ways, NO_LAYOUT, 0.0
    log_scale = math.lgamma(interior + 1) - math.lgamma(fewest + 1) - math.lgamma(interior - fewest + 1)
    return ways, log_scale + (total if logs else math.log(total)), chance(mined, safe, logs)


@compiled
def _count_backward(
    paths: Paths,
    sizes: np.ndarray,
    order: np.ndarray,
    origins: np.ndarray,
    forward: np.ndarray,
    backward: np.ndarray,
    logs: bool,
) -> np.ndarray:
    """Carry `backward` from each part's end to its root, and return each group's chance."""
    edges, layer_starts, spans, _ = paths
    chances = np.empty(len(sizes))
    for layer in range(len(order) - 1, -1, -1):
        size = sizes[order[layer]]
        mined = nothing(logs)
        safe = mined
        for edge in range(layer_starts[layer], layer_starts[layer + 1]):
            source = edges[edge, SOURCE]
            target = edges[edge, TARGET]
            mines = edges[edge, MINES]
            ways = weight(CHOOSE[size, mines], logs)
            layouts = nothing(logs)
            for used in range(spans[source, FEWEST], spans[source, MOST] + 1):
                here = origins[source] + used
                onward = times(backward[origins[target] + used + mines], ways, logs)
                backward[here] = plus(backward[here], onward, logs)
                layouts = plus(layouts, times(forward[here], onward, logs), logs)
            mined = plus(mined, times(layouts, weight(float(mines), logs), logs), logs)
            safe = plus(safe, times(layouts, weight(float(size - mines), logs), logs), logs)
        chances[order[layer]] = chance(mined, safe, logs)
    return chances
