"""Each cell's exact chance of a mine, and of each number."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from mines_env.config import FLAG, OPENED_0, OPENED_MINE, UNOPENED, Configuration
from mines_env.plumbing.checks import check_integer
from mines_env.solver.chances import chances_of
from mines_env.solver.counting import NO_LAYOUT
from mines_env.solver.positions import (
    check_countable_rule,
    check_position,
    check_positions,
    is_protected,
    no_layout_error,
    padded_with,
    require_odds,
    without_padding,
)

_NUMBERS = 9


def mine_probabilities(
    state: Any, mines: Any, first_click: str = "safe", *, shape: Any = None, num_threads: int = 1
) -> np.ndarray:
    """Each cell's chance of a mine, with every layout that fits the position equally likely.

    Args:
        state: A state layer, (height, width), or a batch of them, (n, height, width). Flags count as unopened,
            since they can be wrong. A batch is quickest with each game's positions in order.
        mines: The mines on the whole board, an opened one included. A batch takes one count, or one for each.
        first_click: The board's rule. Under any but `"any"`, every cell of an untouched board has the risk 0.
        shape: The board's own (height, width), if `state` is padded. The result is padded too, with zeros.
            A batch takes one shape, or one for each.
        num_threads: Threads that share a batch. The result does not depend on it.

    Returns:
        float64, in the shape of `state`. Exactly 0.0 or 1.0 for certain cells, and for no others. In a batch, a
        position that is past the solver's budget is all NaN.

    Raises:
        ValueError: No layout fits a position.
        SolverLimitError: Counting a single position would take more than a fixed number of operations.
    """
    threads = check_integer("num_threads", num_threads, 1, 1024)
    if _is_batch(state):
        return _of_batch(*check_positions(state, mines, shape), first_click, threads)
    grid, mines = check_position(state, mines, shape)
    is_safe = is_protected(grid, first_click)
    (chances,), (log_layouts,) = chances_of(grid[None], mines)
    require_odds(log_layouts, mines)
    chances = np.zeros(grid.shape) if is_safe else chances
    return chances if shape is None else padded_with(0, chances, np.shape(state))


def outcomes(state: Any, mines: int, x: int, y: int, first_click: str = "safe", *, shape: Any = None) -> np.ndarray:
    """What opening the cell (x, y) would show. With it, a planner has an exact model of the next move.

    The other arguments, and the errors, are those of `mine_probabilities` for one position. On an untouched
    board, only the layouts count that `first_click` allows for this click. `"no_guess"` is refused.

    Returns:
        float64 (10,): the chance that the cell shows 0 to 8, and last the chance that it is a mine.
    """
    grid, mines = check_position(state, mines, shape)
    height, width = grid.shape
    rule = check_countable_rule(first_click)
    x = check_integer("x", x, 0, width - 1)
    y = check_integer("y", y, 0, height - 1)
    (risks,), (log_layouts,) = chances_of(grid[None], mines)
    require_odds(log_layouts, mines)
    chances = np.zeros(_NUMBERS + 1)
    code = int(grid[y, x])
    chances[-1] = risks[y, x]
    if is_protected(grid, rule):
        Configuration(width=width, height=height, mines=mines, first_click=rule)  # Refuses too many mines.
        chances[-1] = 0
        code = OPENED_0 if rule == "opening" else code
    if code not in (UNOPENED, FLAG, OPENED_MINE):
        chances[code - OPENED_0] = 1
    elif chances[-1] < 1:
        after = np.repeat(grid[None], _NUMBERS, axis=0)
        after[:, y, x] = OPENED_0 + np.arange(_NUMBERS)
        logs = chances_of(after, mines)[1]
        require_odds(logs.max(), mines)
        layouts = np.exp(logs - logs.max())
        chances[:-1] = (1 - chances[-1]) * layouts / layouts.sum()
    return chances


def _is_batch(state: Any) -> bool:
    try:
        return np.ndim(state) == 3
    except ValueError:  # Rows of different lengths, which the check of one position names.
        return False


def _of_batch(states: np.ndarray, mines: np.ndarray, shapes: np.ndarray, rule: str, threads: int) -> np.ndarray:
    if (shapes == states.shape[1:]).all():
        return _of_one_shape(without_padding(states, states.shape[1:]), mines, np.arange(len(states)), rule, threads)
    chances = np.zeros(states.shape)
    for height, width in np.unique(shapes, axis=0).tolist():
        own = np.flatnonzero((shapes == (height, width)).all(axis=1))
        grids = without_padding(states[own], (height, width))
        chances[own, :height, :width] = _of_one_shape(grids, mines[own], own, rule, threads)
    chances[np.isnan(chances[:, 0, 0])] = np.nan
    return chances


def _of_one_shape(states: np.ndarray, mines: np.ndarray, places: np.ndarray, rule: str, threads: int) -> np.ndarray:
    are_safe = is_protected(states, rule)
    if threads == 1:
        chances, log_layouts = chances_of(states, mines)
    else:
        with ThreadPoolExecutor(threads) as pool:
            parts = pool.map(chances_of, np.array_split(states, threads), np.array_split(mines, threads))
            chances, log_layouts = map(np.concatenate, zip(*parts, strict=True))
    for index in np.flatnonzero(log_layouts == NO_LAYOUT)[:1]:
        raise no_layout_error(mines[index], f"position {places[index]}")
    chances[are_safe] = 0
    return chances
