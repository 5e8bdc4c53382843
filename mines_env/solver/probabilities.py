"""Each cell's exact chance of a mine, and of each number."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from mines_env.config import OPENED_0, Configuration
from mines_env.plumbing.checks import check_integer
from mines_env.solver.chances import chances_of
from mines_env.solver.counting import NO_LAYOUT, PAST_BUDGET
from mines_env.solver.positions import (
    by_shape,
    check_countable_rule,
    check_each,
    check_position,
    check_positions,
    is_batch,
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
    if is_batch(state):
        return _of_batch(*check_positions(state, mines, shape), first_click, threads)
    grid, mines = check_position(state, mines, shape)
    is_safe = is_protected(grid, first_click)
    (chances,), (log_layouts,) = chances_of(grid[None], mines)
    require_odds(log_layouts, mines)
    chances = np.zeros(grid.shape) if is_safe else chances
    return chances if shape is None else padded_with(0, chances, np.shape(state))


def outcomes(state: Any, mines: Any, x: Any, y: Any, first_click: str = "safe", *, shape: Any = None) -> np.ndarray:
    """What opening the cell (x, y) would show. With it, a planner has an exact model of the next move.

    The other arguments, and the errors, are those of `mine_probabilities`. A batch takes one `x` and `y`, or one for
    each position. On an untouched board, only the layouts count that `first_click` allows for this click.
    `"no_guess"` is refused.

    Returns:
        float64 (10,): the chance that the cell shows 0 to 8, and last the chance that it is a mine. For a batch it is
        (n, 10), and a position that is past the solver's budget is all NaN.
    """
    rule = check_countable_rule(first_click)
    if not is_batch(state):
        grid, mines = check_position(state, mines, shape)
        x = check_integer("x", x, 0, grid.shape[1] - 1)
        y = check_integer("y", y, 0, grid.shape[0] - 1)
        (chances,), (log_layouts,) = _outcomes_of(grid[None], np.array([mines]), np.array([x]), np.array([y]), rule)
        require_odds(log_layouts, mines)
        return chances
    states, counts, shapes = check_positions(state, mines, shape)
    columns = check_each("x", x, shapes[:, 1] - 1)
    rows = check_each("y", y, shapes[:, 0] - 1)
    chances = np.empty((len(states), _NUMBERS + 1))
    for own, grids in by_shape(states, shapes):
        chances[own], log_layouts = _outcomes_of(grids, counts[own], columns[own], rows[own], rule)
        _require_layouts(log_layouts, counts[own], own)
    return chances


def _outcomes_of(
    states: np.ndarray, mines: np.ndarray, x: np.ndarray, y: np.ndarray, rule: str
) -> tuple[np.ndarray, np.ndarray]:
    """The chances, and each position's `Odds.log_layouts`."""
    places = np.arange(len(states))
    risks, log_layouts = chances_of(states, mines)
    codes = states[places, y, x].astype(np.int64)
    chances = np.zeros((len(states), _NUMBERS + 1))
    chances[:, -1] = risks[places, y, x]

    protected = is_protected(states, rule)
    if protected.any():
        for count in np.unique(mines[protected]).tolist():  # This refuses too many mines.
            Configuration(width=states.shape[2], height=states.shape[1], mines=count, first_click=rule)
        chances[protected, -1] = 0
        if rule == "opening":
            codes[protected] = OPENED_0

    is_known = (codes >= OPENED_0) & (codes < OPENED_0 + _NUMBERS)
    chances[is_known, codes[is_known] - OPENED_0] = 1

    unknown = np.flatnonzero(~is_known & (chances[:, -1] < 1) & np.isfinite(log_layouts))
    after = np.repeat(states[unknown, None], _NUMBERS, axis=1)
    after[np.arange(len(unknown)), :, y[unknown], x[unknown]] = OPENED_0 + np.arange(_NUMBERS)
    logs = chances_of(after.reshape(-1, *states.shape[1:]), mines[unknown].repeat(_NUMBERS))[1].reshape(-1, _NUMBERS)
    most = logs.max(axis=1, keepdims=True)  # It is `PAST_BUDGET` if any is.
    with np.errstate(invalid="ignore"):
        layouts = np.exp(logs - most)
    chances[unknown, :-1] = (1 - chances[unknown, -1:]) * layouts / layouts.sum(axis=1, keepdims=True)
    log_layouts[unknown[most[:, 0] == PAST_BUDGET]] = PAST_BUDGET
    chances[log_layouts == PAST_BUDGET] = np.nan
    return chances, log_layouts


def _require_layouts(log_layouts: np.ndarray, mines: np.ndarray, places: np.ndarray) -> None:
    for index in np.flatnonzero(log_layouts == NO_LAYOUT)[:1]:
        raise no_layout_error(mines[index], f"position {places[index]}")


def _of_batch(states: np.ndarray, mines: np.ndarray, shapes: np.ndarray, rule: str, threads: int) -> np.ndarray:
    if (shapes == states.shape[1:]).all():
        return _of_one_shape(without_padding(states, states.shape[1:]), mines, np.arange(len(states)), rule, threads)
    chances = np.zeros(states.shape)
    for own, grids in by_shape(states, shapes):
        height, width = grids.shape[1:]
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
    _require_layouts(log_layouts, mines, places)
    chances[are_safe] = 0
    return chances
