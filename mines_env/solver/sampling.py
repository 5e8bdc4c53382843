"""Layouts that fit a position, each exactly as likely as any other.

The counts of `counting` are walked backwards. The mines on the frontier are drawn first, then each part's share
of them, then a path from the part's end to its root, which gives each group its mines. Every choice is in
proportion to the layouts behind it. Cells of one group, and those of the interior, are interchangeable.
"""

import math
import secrets
from typing import Any, NamedTuple

import numpy as np

from mines_env.engine.randomness import STREAM_STEP, derive_seeds, scramble, stream_start
from mines_env.plumbing.checks import InputError, check_integer, check_seed
from mines_env.plumbing.compiling import compiled, inlined, int64, kernel
from mines_env.solver.clues import MINE, cell_of, read_position, settle_fully
from mines_env.solver.counting import (
    CHOOSE,
    FULL_BUDGET,
    MOST_CELLS_WITHOUT_LOGS,
    NO_LAYOUT,
    PAST_BUDGET,
    count_forward,
    count_prefixes,
    fill_interior,
    frontier_paths,
    nothing,
    plus,
    times,
    weight,
)
from mines_env.solver.frontier import INTERIOR, count_interior, find_frontier
from mines_env.solver.paths import BUILT, END, FEWEST, IMPOSSIBLE, MINES, MOST, ROOT, SOURCE, TARGET, Paths
from mines_env.solver.positions import (
    by_shape,
    check_position,
    check_positions,
    is_batch,
    is_protected,
    padded_with,
    require_odds,
)

_MOST_CELLS = 2**30
_SAMPLE_STREAM = 2**61  # Far from the game numbers, or the samples of a seed would show the mines of its games.


def sample_layouts(
    state: Any, mines: Any, n: int = 1, seed: int | None = None, *, first_click: str = "safe", shape: Any = None
) -> np.ndarray:
    """Layouts that fit a position, drawn independently, with every one exactly as likely.

    Args:
        state: A state layer, (height, width), or a batch of them, (positions, height, width). Flags count as unopened.
        mines: The mines on the whole board, an opened one included. A batch takes one count, or one for each.
        n: How many to draw for each position: at most 2**30 cells in all.
        seed: Repeats the draw within one package version. Random by default. The layouts are unrelated to the
            games of the same seed.
        first_click: The board's rule. An untouched board is refused under any rule but `"any"`, because its
            layouts depend on the click.
        shape: The board's own (height, width), if `state` is padded. The result is padded too, with no mines there.
            A batch takes one shape, or one for each.

    Returns:
        bool (n, height, width), or (positions, n, height, width) for a batch. It is True for a mine.

    Raises:
        ValueError: No layout fits a position.
        SolverLimitError: Counting would take more than a fixed number of operations. In a batch, both errors name
            the position.
    """
    seed = secrets.randbits(64) if seed is None else check_seed(seed)
    if not is_batch(state):
        grid, mines = check_position(state, mines, shape)
        n = check_integer("n", n, 0, _MOST_CELLS // np.size(state))
        layouts = _samples_of(grid, mines, first_click, seed, np.arange(n, dtype=np.int64), "this position")
        return layouts if shape is None else padded_with(False, layouts, np.shape(state))
    states, counts, shapes = check_positions(state, mines, shape)
    n = check_integer("n", n, 0, _MOST_CELLS // max(states.size, 1))
    layouts = np.zeros((len(states), n, *states.shape[1:]), bool)
    for own, grids in by_shape(states, shapes):
        height, width = grids.shape[1:]
        for place, grid in zip(own.tolist(), grids, strict=True):
            numbers = np.arange(place * n, (place + 1) * n, dtype=np.int64)
            drawn = _samples_of(grid, int(counts[place]), first_click, seed, numbers, f"position {place}")
            layouts[place, :, :height, :width] = drawn
    return layouts


def _samples_of(state: np.ndarray, mines: int, rule: str, seed: int, numbers: np.ndarray, name: str) -> np.ndarray:
    if is_protected(state, rule):
        raise InputError(
            f"{name} is untouched, so with first_click={rule!r} its layouts depend on the first click: "
            "open a cell first, or give first_click='any'"
        )
    return draw_layouts(state, mines, derive_seeds(seed, _SAMPLE_STREAM).repeat(len(numbers)), numbers, name)


def draw_layouts(
    state: np.ndarray, mines: int, seeds: np.ndarray, numbers: np.ndarray, name: str = "this position"
) -> np.ndarray:
    """A layout for each seed's game of that number, from a checked position."""
    layouts = np.zeros((len(seeds), state.size), bool)
    require_odds(_sample(state, mines, seeds, numbers, layouts), mines, name)
    return layouts.reshape(len(seeds), *state.shape)


class _Counts(NamedTuple):
    paths: Paths
    origins: np.ndarray  # These four are as in `counting`.
    forward: np.ndarray
    starts: np.ndarray
    before: np.ndarray
    totals: np.ndarray  # The layouts with each number of extra mines on the frontier.
    edges_into: np.ndarray  # For each node its last incoming edge, or -1,
    earlier_edges: np.ndarray  # and for each edge the one before it with the same target.
    edge_groups: np.ndarray
    sizes: np.ndarray
    logs: bool


@compiled
def _sample(state: np.ndarray, mines: int, seeds: np.ndarray, numbers: np.ndarray, layouts: np.ndarray) -> float:
    """Fill `layouts`, and return `Odds.log_layouts`."""
    position = settle_fully(read_position(state, mines))
    frontier = find_frontier(position)
    outcome, order, paths = frontier_paths(frontier, position.mines, int64(FULL_BUDGET))
    if outcome != BUILT:
        return NO_LAYOUT if outcome == IMPOSSIBLE else PAST_BUDGET
    logs = len(frontier.hidden) > MOST_CELLS_WITHOUT_LOGS
    groups = len(frontier.sizes)
    origins, forward = count_forward(paths, frontier.sizes, order, logs)
    starts, before, fewest = count_prefixes(paths, origins, forward, logs)
    interior = count_interior(frontier)
    totals, log_layouts, _ = fill_interior(before[starts[-2] :], interior, position.mines - fewest, logs)
    if log_layouts == NO_LAYOUT:
        return NO_LAYOUT
    for extra in range(len(totals)):
        totals[extra] = times(totals[extra], before[starts[-2] + extra], logs)
    edges_into, earlier_edges, edge_groups = _index_edges(paths, order)
    counts = _Counts(
        paths=paths,
        origins=origins,
        forward=forward,
        starts=starts,
        before=before,
        totals=totals,
        edges_into=edges_into,
        earlier_edges=earlier_edges,
        edge_groups=edge_groups,
        sizes=frontier.sizes,
        logs=logs,
    )

    # Each group's cells lie together in `members`, with the interior as one more group at the end.
    bounds = np.zeros(groups + 2, np.int64)
    for group in range(groups):
        bounds[group + 1] = bounds[group] + frontier.sizes[group]
    bounds[-1] = len(frontier.hidden)
    members = np.empty(len(frontier.hidden), np.int64)
    filled = bounds.copy()
    for index, group in enumerate(frontier.group_of):
        place = groups if group == INTERIOR else group
        members[filled[place]] = cell_of(int64(frontier.hidden[index]), position.stride)
        filled[place] += 1
    certain = np.zeros(state.size, np.bool_)
    for spot, clue in enumerate(position.clues):
        if clue == MINE:
            certain[cell_of(spot, position.stride)] = True

    stream = np.empty(1, np.uint64)
    held = np.empty(groups + 1, np.int64)
    for index in range(len(layouts)):
        stream[0] = stream_start(seeds[index], numbers[index])
        held[groups] = position.mines - fewest - _draw_frontier(counts, held, stream)
        _scatter(certain, members, bounds, held, stream, layouts[index])
    return log_layouts


@compiled
def _index_edges(paths: Paths, order: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    edges_into = np.full(len(paths.spans), -1, np.int32)
    earlier_edges = np.empty(len(paths.edges), np.int32)
    edge_groups = np.empty(len(paths.edges), np.int32)
    for layer, group in enumerate(order):
        for edge in range(paths.layer_starts[layer], paths.layer_starts[layer + 1]):
            target = paths.edges[edge, TARGET]
            earlier_edges[edge] = edges_into[target]
            edges_into[target] = edge
            edge_groups[edge] = group
    return edges_into, earlier_edges, edge_groups


@kernel
def _draw_frontier(counts: _Counts, held: np.ndarray, stream: np.ndarray) -> int:
    """Write the mines that each group holds, and return how many of them are extra."""
    paths = counts.paths
    starts = counts.starts
    before = counts.before
    logs = counts.logs
    everything = nothing(logs)
    for layouts in counts.totals:
        everything = plus(everything, layouts, logs)
    drawn = 0
    left = _uniform(stream)
    for extra, layouts in enumerate(counts.totals):
        if left >= 0 and layouts != nothing(logs):
            drawn = extra
            left = left - _share(layouts, everything, logs)

    extra = drawn
    for part in range(len(paths.parts) - 1, -1, -1):
        end = paths.parts[part, END]
        earlier = starts[part + 1] - starts[part]
        fewest = paths.spans[end, FEWEST]
        own = 0
        left = _uniform(stream)
        for tried in range(max(0, extra - earlier + 1), min(extra, paths.spans[end, MOST] - fewest) + 1):
            ways = times(
                before[starts[part] + extra - tried], counts.forward[counts.origins[end] + fewest + tried], logs
            )
            if left >= 0 and ways != nothing(logs):
                own = tried
                left = left - _share(ways, before[starts[part + 1] + extra], logs)
        _draw_path(counts, part, int64(fewest + own), held, stream)
        extra -= own
    return drawn


@inlined
def _draw_path(counts: _Counts, part: int, used: int, held: np.ndarray, stream: np.ndarray) -> None:
    edges, _, spans, parts = counts.paths
    origins = counts.origins
    forward = counts.forward
    logs = counts.logs
    node = parts[part, END]
    while node != parts[part, ROOT]:
        edge = counts.edges_into[node]
        chosen = edge
        size = counts.sizes[counts.edge_groups[edge]]
        left = _uniform(stream)
        while edge >= 0 and left >= 0:
            source = edges[edge, SOURCE]
            mines = edges[edge, MINES]
            if spans[source, FEWEST] <= used - mines <= spans[source, MOST]:
                ways = times(forward[origins[source] + used - mines], weight(CHOOSE[size, mines], logs), logs)
                if ways != nothing(logs):
                    chosen = edge
                    left = left - _share(ways, forward[origins[node] + used], logs)
            edge = counts.earlier_edges[edge]
        held[counts.edge_groups[chosen]] = edges[chosen, MINES]
        node = edges[chosen, SOURCE]
        used = used - edges[chosen, MINES]


@kernel
def _scatter(
    certain: np.ndarray,
    members: np.ndarray,
    bounds: np.ndarray,
    held: np.ndarray,
    stream: np.ndarray,
    layout: np.ndarray,
) -> None:
    """Put each group's mines on a uniform choice of its cells, by Floyd's algorithm."""
    for cell in range(len(layout)):
        layout[cell] = certain[cell]
    for group, mines in enumerate(held):
        first = bounds[group]
        size = bounds[group + 1] - bounds[group]
        for last in range(size - mines, size):
            cell = members[first + int64(_uniform(stream) * (last + 1))]
            layout[members[first + last] if layout[cell] else cell] = True


@inlined
def _uniform(stream: np.ndarray) -> float:
    stream[0] += STREAM_STEP
    return (scramble(stream[0]) >> np.uint64(11)) * 2.0**-53


@inlined
def _share(part: float, whole: float, logs: bool) -> float:
    return math.exp(part - whole) if logs else part / whole
