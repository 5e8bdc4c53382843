"""The agents `greedy` and `solver`."""

import numpy as np

from mines_agents.agent import WithoutNetwork, check_states
from mines_agents.search.choosing import Effort, solver_moves
from mines_agents.search.endgame import MOST_LAYOUTS
from mines_agents.search.first_click import best_first_click, usual_first_click
from mines_agents.search.safest import Reason, estimated_move, greedy_moves
from mines_agents.search.value import NO_JUDGE, judge_for
from mines_env.config import Configuration, config_of
from mines_env.plumbing.checks import check_integer
from mines_env.solver.positions import no_layout_error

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
        judge = judge_for(states.shape[1:], mines) if self._effort.fitted_breadth else NO_JUDGE
        solver_moves(states, mines, self._effort, judge, actions, reasons)
