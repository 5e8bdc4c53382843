"""A game as the scenes that `mines watch` shows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mines_agents.viewer.analysis import Cell, replay
from mines_agents.viewer.captions import Caption, caption_of_ending, caption_of_move
from mines_env.config import GameStatus
from mines_env.game import Minesweeper

_DELAYS_OF_A_GUESS = 5
_DELAYS_OF_THE_END = 10


class Scene(NamedTuple):
    state: np.ndarray
    risks: np.ndarray | None
    move: Cell | None
    caption: Caption
    delays: float  # How long it stays.
    focus: Cell  # The move, or the last one.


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
