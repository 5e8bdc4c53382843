"""A board to play in a notebook. The browser only draws: every move is made here, on the user's game."""

from typing import Any

import numpy as np

from mines_agents.viewer.assets import look_of, text_of
from mines_agents.viewer.replays import with_mines_shown
from mines_env.config import FLAG, UNOPENED, GameStatus, SolverLimitError
from mines_env.game import Minesweeper
from mines_env.plumbing.extras import needs_extra
from mines_env.solver.probabilities import mine_probabilities

with needs_extra("notebook", "a board to play"):
    from anywidget import AnyWidget
    from traitlets import Dict

_MESSAGES = {
    GameStatus.PLAYING: "Open every cell that has no mine.",
    GameStatus.WON: "You won! Every safe cell is open.",
    GameStatus.LOST: "You hit a mine, and lost. Undo it, or start a new game.",
}


class PlayableBoard(AnyWidget):
    """What `show(game)` returns.

    Attributes:
        game: The game that it moves.
    """

    _esm = text_of("board.js", "play.js")
    look = Dict().tag(sync=True)
    view = Dict().tag(sync=True)

    def __init__(self, game: Minesweeper) -> None:
        super().__init__(look=look_of(game.config))
        self.game = game
        self._shows_risks = False
        self._earlier: list[Minesweeper] = []
        self.on_msg(lambda _, message, __: self._take(message["move"], message["cell"]))
        self.refresh()

    def refresh(self) -> None:
        """Draw the game anew, after your own code has moved it."""
        game = self.game
        state = self.game.state_layer
        risks = None
        message = _MESSAGES[game.status]
        is_running = game.status == GameStatus.PLAYING
        if self._shows_risks and is_running:
            try:
                risks = mine_probabilities(state, game.config.mines, game.config.first_click).ravel().tolist()
                message = "Each unopened cell shows its exact chance of a mine, in percent."
            except SolverLimitError as error:
                message = f"There are no risks to show: {error}."
        self.view = {
            "codes": with_mines_shown(game).ravel().tolist(),
            "risks": risks,
            "minesLeft": 0 if game.status == GameStatus.WON else game.mines_left,
            "message": message,
            "outcome": game.status.name.lower(),
            "showsRisks": self._shows_risks,
            "canUndo": bool(self._earlier),
        }

    def _take(self, move: str, cell: int) -> None:
        game = self.game
        before = self.game.copy()
        y, x = divmod(cell, game.config.width)
        if move == "risks":
            self._shows_risks = not self._shows_risks
        elif move == "undo" and self._earlier:
            game.restore(self._earlier.pop())
        elif move == "new":
            game.restore(Minesweeper.create_game(game.config))
        elif move == "flag":
            game.toggle_flag(x, y)
        elif move == "open":
            (game.open if game.get_field_state(x, y) in (UNOPENED, FLAG) else game.chord)(x, y)
        if move != "undo" and not np.array_equal(before.state_layer, game.state_layer):
            self._earlier.append(before)
        self.refresh()

    def _repr_mimebundle_(self, **keywords: Any) -> Any:
        """With a still picture, for where no kernel runs."""
        data, metadata = super()._repr_mimebundle_(**keywords) or ({}, {})
        return data | {"image/png": self.game._repr_png_(), "text/plain": repr(self.game)}, metadata
