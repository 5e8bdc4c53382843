"""What the solver makes of a position, and the story of one game."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mines_agents.evaluation.diagnosis import loss_class
from mines_agents.search.agents import DEFAULT_EFFORT, SolverAgent
from mines_agents.search.safest import SAME_CHANCE, Reason
from mines_env.config import FLAG, OPENED_MINE, UNOPENED, Configuration, GameStatus, SolverLimitError
from mines_env.game import Minesweeper
from mines_env.solver.probabilities import mine_probabilities

Cell = tuple[int, int]  # (x, y)

_REASONS = {
    Reason.CERTAIN: "it is certainly safe",
    Reason.SAFEST: "no cell is safer",
    Reason.LOOK_AHEAD: "counting the next move too, it is the likeliest to survive and to free other cells",
    Reason.COIN_FLIP: "it is part of a 50/50 that nothing can resolve, and guessing now may help elsewhere",
    Reason.ENDGAME: "a search of every way the game can go shows that it wins the most layouts",
    Reason.FIRST_CLICK: "it is the best place to start",
    Reason.ESTIMATE: "it looks the safest, in a position too hard to search",
}


@dataclass(frozen=True)
class Analysis:
    """`best_move` and `safest` are None once the game is over."""

    state: np.ndarray
    probabilities: np.ndarray
    best_move: Cell | None = None
    safest: Cell | None = None
    reason: str = "the game is over"

    def cells_with(self, chance: float) -> list[Cell]:
        """The unopened cells with exactly this chance of a mine: 0 for the safe ones, 1 for the mines."""
        return [(x, y) for y, x in np.argwhere(_is_unopened(self.state) & (self.probabilities == chance)).tolist()]

    def risk(self, cell: Cell) -> float:
        return float(self.probabilities[cell[1], cell[0]])

    def advice(self) -> str:
        if self.best_move is None or self.safest is None:
            return "There is no move: the game is over."
        advice = f"Open {self._described(self.best_move)}: {self.reason}."
        if self.safest != self.best_move:
            advice += f" The safest cell is {self._described(self.safest)}, but it is worth less."
        return advice

    def _described(self, cell: Cell) -> str:
        return f"x={cell[0]}, y={cell[1]} (risk {self.risk(cell):.1%})"


def analyze(state: Any, mines: int, *, first_click: str = "any", effort: int = DEFAULT_EFFORT) -> Analysis:
    """A position's exact probabilities, and the `solver` agent's move with its reason."""
    probabilities, state = true_risks(state, mines, first_click), np.array(state, np.uint8)
    risks = np.where(_is_unopened(state), probabilities, 1)
    if (state == OPENED_MINE).any() or risks.min() == 1:
        return Analysis(state, probabilities)
    height, width = state.shape
    config = Configuration(width=width, height=height, mines=mines, first_click=first_click)
    actions, reasons = SolverAgent(effort).explain(np.where(state == FLAG, UNOPENED, state)[None], config)
    move = int(actions[0])
    safest = move if risks.flat[move] <= risks.min() + SAME_CHANCE else int(risks.argmin())
    cells = [(cell % width, cell // width) for cell in (move, safest)]
    return Analysis(state, probabilities, cells[0], cells[1], _REASONS[Reason(reasons[0])])


def true_risks(state: Any, mines: int, first_click: str) -> np.ndarray:
    """`mine_probabilities`, except that a protected first click has no risk."""
    probabilities = mine_probabilities(state, mines)
    protected = first_click != "any" and _is_unopened(np.asarray(state)).all()
    return np.zeros_like(probabilities) if protected else probabilities


class Turn(NamedTuple):
    """A move, with the position before it. `risks` is None where the position is past the solver's budget."""

    state: np.ndarray
    risks: np.ndarray | None
    move: Cell
    verdict: str  # The class of the loss, if this move hit a mine.


def replay(game: Minesweeper, moves: Any) -> Iterator[Turn]:
    """Play recorded actions on a fresh game, and yield each with the risks that the player faced."""
    for action in np.asarray(moves).tolist():
        state, (y, x) = game.state_layer, divmod(action, game.config.width)
        try:
            risks = true_risks(state, game.config.mines, game.config.first_click)
        except SolverLimitError:
            risks = None
        game.open(x, y)
        faced = (np.nan, np.nan) if risks is None else (risks[y, x], risks[state == UNOPENED].min())
        yield Turn(state, risks, (x, y), loss_class(*faced) if game.status == GameStatus.LOST else "")


def _is_unopened(state: np.ndarray) -> np.ndarray:
    return (state == UNOPENED) | (state == FLAG)
