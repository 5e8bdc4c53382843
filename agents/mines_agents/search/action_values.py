"""The exact chance to win after each move, from the search of `endgame`."""

import math
from typing import Any

import numpy as np

from mines_agents.plumbing.signals import uninterrupted
from mines_agents.search.endgame import MOST_LAYOUTS, solve_within
from mines_agents.search.safest import NO_SPOT
from mines_env.config import FLAG, OPENED_MINE, UNOPENED, Configuration, SolverLimitError
from mines_env.plumbing.checks import InputError
from mines_env.solver.chances import chances_of
from mines_env.solver.clues import SAFE, read_position
from mines_env.solver.positions import (
    check_countable_rule,
    check_position,
    is_protected,
    kept_clear,
    padded_with,
    require_odds,
)

# One budget serves the whole call. An operation is cheaper among many cells, since they are looked at several at once.
_OPERATIONS_FOR_A_CELL = 250_000_000
_MOST_OPERATIONS = 25_000_000_000


def action_values(state: Any, mines: int, first_click: str = "safe", *, shape: Any = None) -> np.ndarray:
    """For each cell, the exact chance to win by opening it and playing perfectly from then on.

    Args:
        state: A state layer, (height, width), of a game that is not lost. Flags count as unopened.
        mines: The mines on the whole board.
        first_click: The board's rule. On an untouched board, only the layouts count that it allows for each
            click. `"no_guess"` is refused.
        shape: The board's own (height, width), if `state` is padded. The result is padded too, with NaN.

    Returns:
        float64 (height, width), with NaN for the opened cells.

    Raises:
        ValueError: No layout fits the position.
        SolverLimitError: More than 65,535 layouts fit it, or the call takes more than a fixed number of operations.
    """
    grid, mines = check_position(state, mines, shape)
    if OPENED_MINE in grid:
        raise InputError("state has code 11, so its game is lost. If that is padding, give shape=(height, width)")
    (risks,), (log_layouts,) = chances_of(grid[None], mines)
    require_odds(log_layouts, mines)
    budget = _budget_for(risks)
    if is_protected(grid, check_countable_rule(first_click)):
        height, width = grid.shape
        config = Configuration(width=width, height=height, mines=mines, first_click=first_click)
        values = _of_first_clicks(config, budget)
    else:
        values = _of_moves(grid, mines, risks, _searchable(log_layouts), budget)
    return values if shape is None else padded_with(np.nan, values, np.shape(state))


def wins_if_safe(state: np.ndarray, mines: int, safe: np.ndarray, layouts: int, budget: np.ndarray) -> int | None:
    """The layouts that perfect play wins, of at most `layouts` that leave the cells `safe` clear. None if too dear."""
    with uninterrupted():
        position = read_position(state, mines)
    position.clues.reshape(-1, position.stride)[1:-1, 1:-1][safe] = SAFE
    found, wins = solve_within(position, layouts, budget)
    return None if found == NO_SPOT else wins


def _budget_for(risks: np.ndarray) -> np.ndarray:
    uncertain_cells = int(np.count_nonzero((risks > 0) & (risks < 1)))
    operations = min(_OPERATIONS_FOR_A_CELL * max(uncertain_cells, 1), _MOST_OPERATIONS)
    return np.full(1, operations, np.int64)


def _of_moves(state: np.ndarray, mines: int, risks: np.ndarray, layouts: int, budget: np.ndarray) -> np.ndarray:
    """A safe cell is free to open. So a move is worth what the position is, among the layouts that it survives."""
    unopened = (state == UNOPENED) | (state == FLAG)
    values = np.where(unopened, 0.0, np.nan)
    free = unopened & (risks == 0)
    if free.any():
        values[free] = _wins(state, mines, free, layouts, budget) / layouts
    for y, x in np.argwhere((risks > 0) & (risks < 1)):
        values[y, x] = _wins(state, mines, kept_clear(state.shape, x, y, "safe"), layouts, budget) / layouts
    return values


def _of_first_clicks(config: Configuration, budget: np.ndarray) -> np.ndarray:
    values = np.empty(config.shape)
    untouched = np.zeros(config.shape, np.uint8)
    for y, x in np.ndindex((config.height + 1) // 2, (config.width + 1) // 2):  # One of each set of mirror images.
        clear = kept_clear(config.shape, x, y, config.first_click)
        empty = config.cells - int(clear.sum()) - config.mines
        log_orders = math.lgamma(empty + config.mines + 1)
        layouts = _searchable(log_orders - math.lgamma(config.mines + 1) - math.lgamma(empty + 1))
        values[np.ix_([y, -1 - y], [x, -1 - x])] = _wins(untouched, config.mines, clear, layouts, budget) / layouts
    return values


def _searchable(log_layouts: float) -> int:
    if log_layouts > math.log(MOST_LAYOUTS + 0.5):
        raise SolverLimitError(
            f"about 10**{log_layouts / math.log(10):.1f} layouts fit this position, "
            f"and action_values searches at most {MOST_LAYOUTS:,}"
        )
    return round(math.exp(log_layouts))


def _wins(state: np.ndarray, mines: int, safe: np.ndarray, layouts: int, budget: np.ndarray) -> int:
    wins = wins_if_safe(state, mines, safe, layouts, budget)
    if wins is None:
        raise SolverLimitError(f"a search of this position's {layouts:,} layouts is past the solver's budget")
    return wins
