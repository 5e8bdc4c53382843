"""The agents `greedy` and `solver`, and where they start."""

import functools
import math

import numpy as np

from mines_agents.agent import WithoutNetwork, check_states
from mines_agents.search.action_values import wins_if_safe
from mines_agents.search.choosing import Effort, solver_moves
from mines_agents.search.endgame import MOST_LAYOUTS, is_affordable
from mines_agents.search.safest import Reason, estimated_move, greedy_moves
from mines_agents.search.value import NO_NETWORK, value_network_for
from mines_env.config import Configuration, config_of
from mines_env.plumbing.checks import check_integer
from mines_env.solver.positions import kept_clear, no_layout_error

DEFAULT_EFFORT = 2
EFFORTS = {
    1: Effort(margin=0.15, breadth=24, endgame_layouts=100, endgame_operations=10**7),
    2: Effort(
        margin=0.2, breadth=96, endgame_layouts=2000, endgame_operations=10**10, fitted_breadth=12, closeness=0.01
    ),
    3: Effort(
        margin=0.2, breadth=96, endgame_layouts=15_000, endgame_operations=10**10, fitted_breadth=24, closeness=0.02
    ),
    4: Effort(
        margin=0.3,
        breadth=256,
        endgame_layouts=MOST_LAYOUTS,
        endgame_operations=10**10,
        fitted_breadth=48,
        closeness=0.04,
    ),
}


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


class GreedyAgent(WithoutNetwork):
    """Opens a certain cell, or else the safest."""

    name = "greedy"

    def act(self, states: np.ndarray, config: Configuration | str) -> np.ndarray:
        """One action, `y * width + x`, for each state layer of uint8 (n, height, width)."""
        return self.explain(states, config)[0]

    def explain(self, states: np.ndarray, config: Configuration | str) -> tuple[np.ndarray, np.ndarray]:
        """The actions, and the `Reason` for each."""
        config = config_of(config)
        states = check_states(states, config)
        actions, reasons = np.empty((2, len(states)), np.int64)
        begun = states.any(axis=(1, 2))
        if not begun.all():
            actions[~begun] = self._first_click(config)
            reasons[~begun] = Reason.FIRST_CLICK
        chosen = np.empty((2, np.count_nonzero(begun)), np.int64)
        self._choose(states[begun], config.mines, *chosen)
        actions[begun], reasons[begun] = chosen
        for index in np.flatnonzero(reasons == Reason.ESTIMATE.value):
            actions[index] = estimated_move(states[index], config.mines)
        if Reason.NO_LAYOUT.value in reasons:
            raise no_layout_error(config.mines)
        return actions, reasons

    def _first_click(self, config: Configuration) -> int:
        return usual_first_click(config)

    def _choose(self, states: np.ndarray, mines: int, actions: np.ndarray, reasons: np.ndarray) -> None:
        greedy_moves(states, mines, actions, reasons)


class SolverAgent(GreedyAgent):
    """Guesses better than `greedy`: it looks ahead, knows 50/50s and dead cells, and plays endgames perfectly."""

    def __init__(self, effort: int = DEFAULT_EFFORT) -> None:
        self._effort = EFFORTS[check_integer("effort", effort, min(EFFORTS), max(EFFORTS))]
        self.name = "solver" if effort == DEFAULT_EFFORT else f"solver (effort {effort})"

    def _first_click(self, config: Configuration) -> int:
        return best_first_click(config, self._effort.endgame_layouts, self._effort.endgame_operations)

    def _choose(self, states: np.ndarray, mines: int, actions: np.ndarray, reasons: np.ndarray) -> None:
        network = value_network_for(states.shape[1:], mines) if self._effort.fitted_breadth else NO_NETWORK
        solver_moves(states, mines, self._effort, network, actions, reasons)
