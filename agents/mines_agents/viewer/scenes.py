"""A game as scenes, each with the same caption in a terminal, in a picture and on a page."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mines_agents.evaluation.results import BAD_LUCK, BLUNDER, POOR_GUESS
from mines_agents.plumbing.messages import counted
from mines_agents.viewer.analysis import Point, Turn, replay
from mines_env.config import FLAG, UNOPENED, GameStatus
from mines_env.game import Minesweeper
from mines_env.solver.chances import SAME_CHANCE

# Codes that only the viewers have, for a lost game.
SHOWN_MINE = 12
WRONG_FLAG = 13

_VERDICTS = {
    BLUNDER: "a blunder, since a cell was certainly safe",
    POOR_GUESS: "a poor guess, since a safer cell existed",
    BAD_LUCK: "bad luck, since no cell was safer",
}


_DELAYS_OF_A_GUESS = 5
_DELAYS_OF_THE_END = 10


class Caption(NamedTuple):
    """Words for a scene.

    Attributes:
        headline: One sentence, which fits above a picture.
        detail: More, for where there is room.
        is_guess: Whether the move's cell was not certainly safe.
        safer_cell: The safest cell, if the move was on a riskier one.
    """

    headline: str
    detail: str = ""
    is_guess: bool = False
    safer_cell: int | None = None

    def __str__(self) -> str:
        return f"{self.headline} {self.detail}".strip()


def caption_of_move(turn: Turn, number: int, moves: int) -> Caption:
    """For the move of that `number`, from 1, in a game of so many `moves`."""
    x, y = turn.move
    move = f"Move {number} of {moves}: x={x}, y={y}"
    outcome = f" The chosen cell is a mine: {turn.verdict}." if turn.verdict else ""
    if turn.state[y, x] != UNOPENED:
        return Caption(f"{move} is already open.")
    if turn.risks is None:
        return Caption(f"{move} has a risk past the solver's budget.", detail=outcome.strip(), is_guess=True)
    risk = turn.risks[y, x]
    if risk == 0:
        return Caption(f"{move} is certainly safe.")

    headline = f"{move} is a certain mine." if risk == 1 else f"{move} is a guess, with a risk of {risk:.1%}."
    risks = np.where(turn.state == UNOPENED, turn.risks, 1)
    if risk <= risks.min() + SAME_CHANCE:
        return Caption(headline, detail=f"No cell is safer.{outcome}", is_guess=True)
    safest = int(risks.argmin())
    safest_y, safest_x = divmod(safest, risks.shape[1])
    detail = f"The safest is x={safest_x}, y={safest_y}, at {risks.min():.1%}.{outcome}"
    return Caption(headline, detail=detail, is_guess=True, safer_cell=safest)


def caption_of_ending(status: GameStatus, moves: int, verdict: str) -> Caption:
    """`verdict` is that of the last move."""
    if status == GameStatus.LOST:
        return Caption(f"Lost on move {moves}. It was {_VERDICTS.get(verdict, 'past the solver to judge')}.")
    if status == GameStatus.WON:
        return Caption(f"Won after {counted(moves, 'move')}.")
    return Caption(f"Stalled after {counted(moves, 'move')}.")


def with_mines_shown(game: Minesweeper) -> np.ndarray:
    """The state layer. A won game has a flag on each mine, and a lost one shows its mines and its wrong flags."""
    state = game.state_layer
    if game.status != GameStatus.PLAYING:
        state[~game.mine_layer & (state == FLAG)] = WRONG_FLAG
        state[game.mine_layer & (state == UNOPENED)] = FLAG if game.status == GameStatus.WON else SHOWN_MINE
    return state


class Scene(NamedTuple):
    state: np.ndarray
    risks: np.ndarray | None
    move: Point | None
    caption: Caption
    delays: float  # How long it stays.
    focus: Point  # The move, or the last one.


def scenes_of(game: Minesweeper, moves: np.ndarray, heat: bool) -> Iterator[Scene]:
    for number, turn in enumerate(replay(game, moves), 1):
        caption = caption_of_move(turn, number, len(moves))
        yield Scene(
            state=turn.state,
            risks=turn.risks if heat else None,
            move=turn.move,
            caption=caption,
            delays=_DELAYS_OF_A_GUESS if caption.is_guess else 1,
            focus=turn.move,
        )
    last_risks = game.mine_layer.astype(float) if game.status == GameStatus.WON else turn.risks
    yield Scene(
        state=game.state_layer,
        risks=last_risks if heat else None,
        move=None,
        caption=caption_of_ending(game.status, len(moves), turn.verdict),
        delays=_DELAYS_OF_THE_END,
        focus=turn.move,
    )
