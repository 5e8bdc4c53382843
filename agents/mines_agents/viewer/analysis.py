"""What the solver makes of a position, and the story of one game."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mines_agents.evaluation.diagnosis import loss_class, move_risks
from mines_agents.search.agents import DEFAULT_EFFORT, SolverAgent
from mines_agents.search.safest import SAME_CHANCE, Reason
from mines_env.config import FLAG, OPENED_MINE, UNOPENED, Configuration, GameStatus, SolverLimitError
from mines_env.game import Minesweeper
from mines_env.solver.positions import check_position
from mines_env.solver.probabilities import mine_probabilities

Point = tuple[int, int]  # (x, y)

_REASONS = {
    Reason.CERTAIN: "it is certainly safe",
    Reason.SAFEST: "no cell is safer",
    Reason.LOOK_AHEAD: "weighing its risk against each number that it could show, it promises the most",
    Reason.FIFTY_FIFTY: "it is part of a 50/50 that nothing can resolve, and guessing now may help elsewhere",
    Reason.ENDGAME: "a search of every way the game can go shows that it wins the most layouts",
    Reason.FIRST_CLICK: "it is the best place to start",
    Reason.ESTIMATE: "it looks the safest, in a position too hard to search",
}


@dataclass(frozen=True)
class Analysis:
    """What the solver makes of a position. Cells are (x, y).

    Attributes:
        state: The state layer, uint8 (height, width).
        probabilities: Each cell's chance of a mine, float64 (height, width).
        best_move: The `solver` agent's move. None once the game is over.
        safest: The cell of lowest risk. None once the game is over.
        reason: Why the solver chose its move.
    """

    state: np.ndarray
    probabilities: np.ndarray
    best_move: Point | None = None
    safest: Point | None = None
    reason: str = "the game is over"

    def cells_with(self, chance: float) -> list[Point]:
        """The unopened cells with exactly this chance of a mine: 0 for the safe ones, 1 for the mines."""
        return [(x, y) for y, x in np.argwhere(_is_unopened(self.state) & (self.probabilities == chance)).tolist()]

    def risk(self, cell: Point) -> float:
        """A cell's chance of a mine."""
        return float(self.probabilities[cell[1], cell[0]])

    def advice(self) -> str:
        """The move and its reason, in words."""
        if self.best_move is None or self.safest is None:
            return "There is no move: the game is over."
        advice = f"Open {self._described(self.best_move)}: {self.reason}."
        if self.safest != self.best_move:
            advice += f" The safest cell is {self._described(self.safest)}, but it is worth less."
        return advice

    def _described(self, cell: Point) -> str:
        return f"x={cell[0]}, y={cell[1]} (risk {self.risk(cell):.1%})"


def analyze(
    state: Any, mines: int, *, first_click: str = "safe", effort: int = DEFAULT_EFFORT, shape: Any = None
) -> Analysis:
    """A position's exact probabilities, and the `solver` agent's move with its reason.

    Args:
        state: A state layer, (height, width).
        mines: The mines on the whole board.
        first_click: The board's rule, which matters only while nothing is open.
        effort: The solver's, from 1 to 4.
        shape: The board's own (height, width), if `state` is padded. The analysis is of the board alone.
    """
    state = check_position(state, mines, shape)[0].copy()
    probabilities = mine_probabilities(state, mines, first_click)
    risks = np.where(_is_unopened(state), probabilities, 1)
    if (state == OPENED_MINE).any() or risks.min() == 1:
        return Analysis(state, probabilities)
    height, width = state.shape
    config = Configuration(width=width, height=height, mines=mines, first_click=first_click)
    actions, reasons = SolverAgent(effort).explain(np.where(state == FLAG, UNOPENED, state)[None], config)
    move = int(actions[0])
    safest = move if risks.flat[move] <= risks.min() + SAME_CHANCE else int(risks.argmin())
    return Analysis(
        state=state,
        probabilities=probabilities,
        best_move=(move % width, move // width),
        safest=(safest % width, safest // width),
        reason=_REASONS[Reason(reasons[0])],
    )


class Turn(NamedTuple):
    """A move, with the position before it.

    Attributes:
        state: The state layer, uint8 (height, width).
        risks: Each cell's chance of a mine, float64 (height, width). None past the solver's budget.
        move: The cell that was opened, as (x, y).
        verdict: The class of the loss if this move hit a mine, and otherwise empty.
    """

    state: np.ndarray
    risks: np.ndarray | None
    move: Point
    verdict: str


def replay(game: Minesweeper, moves: Any) -> Iterator[Turn]:
    """Play recorded actions on a fresh game, and yield each with the risks that the player faced.

    Args:
        game: A game with the seed or layout of the record. It is changed.
        moves: The actions, as in `GameRecord.moves`.
    """
    for action in np.asarray(moves).tolist():
        state = game.state_layer
        y, x = divmod(action, game.config.width)
        try:
            risks = mine_probabilities(state, game.config.mines, game.config.first_click)
        except SolverLimitError:
            risks = None
        game.open(x, y)
        is_fatal = game.status == GameStatus.LOST and state[y, x] == UNOPENED
        verdict = ""
        if is_fatal:
            ((risk, lowest_risk),) = move_risks(state[None], np.array([action]), game.config)
            verdict = loss_class(risk, lowest_risk)
        yield Turn(state=state, risks=risks, move=(x, y), verdict=verdict)


def _is_unopened(state: np.ndarray) -> np.ndarray:
    return (state == UNOPENED) | (state == FLAG)
