"""Where to start. The first click is the one move that depends on the first-click rule."""

import functools
import math

import numpy as np

from mines_agents.search.action_values import wins_if_safe
from mines_agents.search.endgame import is_affordable
from mines_env.config import Configuration
from mines_env.solver.positions import kept_clear


def usual_first_click(config: Configuration) -> int:
    """A corner, which is likeliest to be a zero. Where a zero is promised, a few cells in, to reveal more."""
    if not config.promises_zero:
        return 0
    inset = 3 if config.mines > 0.18 * config.cells else 2
    return min(inset, config.height // 2) * config.width + min(inset, config.width // 2)


@functools.lru_cache(maxsize=64)
def best_first_click(config: Configuration, most_layouts: int, operations: int) -> int:
    """The first click of perfect play, if the board has few enough layouts to search, or else the usual one."""
    corner_clear = min(2, config.width) * min(2, config.height) if config.first_click == "opening" else 1
    free = config.cells - corner_clear
    too_many = min(config.mines, free - config.mines) > 16 or math.comb(free, config.mines) > most_layouts
    if too_many or config.first_click == "no_guess" or config.mines in (0, free):
        return usual_first_click(config)
    # One of each set of mirror images.
    cells = [y * config.width + x for y in range((config.height + 1) // 2) for x in range((config.width + 1) // 2)]
    if not is_affordable(math.comb(free, config.mines), free, operations // len(cells)):
        return usual_first_click(config)
    best = usual_first_click(config)
    best_rate = 0.0
    for cell in cells:
        rate = _win_rate(config, cell, operations // len(cells))
        if rate > best_rate:
            best = cell
            best_rate = rate
        if best_rate == 1:
            break
    return best


def _win_rate(config: Configuration, cell: int, operations: int) -> float:
    y, x = divmod(cell, config.width)
    clear = kept_clear(config.shape, x, y, "opening" if config.first_click == "opening" else "safe")
    layouts = math.comb(config.cells - int(clear.sum()), config.mines)
    untouched = np.zeros(config.shape, np.uint8)
    wins = wins_if_safe(untouched, config.mines, clear, layouts, np.full(1, operations, np.int64))
    return (wins or 0) / layouts
