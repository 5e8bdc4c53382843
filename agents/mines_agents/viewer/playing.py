"""A board to play in a notebook. The browser only draws: every move is made here, on the user's game."""

import base64
from typing import Any
from weakref import WeakSet

import gymnasium
import numpy as np

from mines_agents.viewer.replays import look_of, text_of
from mines_agents.viewer.scenes import with_mines_shown
from mines_env.config import FLAG, UNOPENED, GameStatus, SolverLimitError
from mines_env.game import Minesweeper
from mines_env.plumbing.checks import needs_extra
from mines_env.plumbing.process import kernel_shell
from mines_env.solver.probabilities import mine_probabilities

with needs_extra("notebook", "a board to play"):
    from anywidget import AnyWidget
    from IPython.display import display
    from traitlets import Dict, Unicode

_MESSAGES = {
    GameStatus.PLAYING: "Open every cell that has no mine.",
    GameStatus.WON: "You won! Every safe cell is open.",
    GameStatus.LOST: "You hit a mine, and lost. Undo it, or start a new game.",
}
_RUN_THE_CELL = (
    "This picture shows the board as it was when the cell ran, without any later moves. Run this cell to play."
)
_BOARDS: "WeakSet[PlayableBoard]" = WeakSet()


class PlayableBoard(AnyWidget):
    """What `show(game)` returns. For an environment, it follows each new game."""

    _esm = text_of("board.js", "play.js")
    look = Dict().tag(sync=True)
    view = Dict().tag(sync=True)
    key = Unicode().tag(sync=True)

    def __init__(self, subject: Minesweeper | gymnasium.Env) -> None:
        self._subject = subject
        super().__init__(look=look_of(self.game.config))
        self.key = self.model_id
        self._shows_risks = False
        self.on_msg(self._answer)
        self.refresh()
        _keep_fresh(self)

    @property
    def game(self) -> Minesweeper:
        """The game that it moves."""
        subject = self._subject
        return subject if isinstance(subject, Minesweeper) else subject.get_wrapper_attr("game")

    def refresh(self) -> None:
        """Draw the game anew. That happens by itself after each cell, so call it only to show moves as they come."""
        game = self.game
        game._allow_undo()
        self._drawn_game = game
        self._drawn_state = game.state_layer
        self.look = look_of(game.config)
        risks = None
        message = _MESSAGES[game.status]
        is_running = game.status == GameStatus.PLAYING
        if self._shows_risks and is_running:
            try:
                risks = _risks_of(game)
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
            "canUndo": bool(game._positions_to_undo()),
        }

    def _answer(self, _: Any, message: dict[str, Any], __: Any) -> None:
        try:
            self._take(message["move"], message["cell"])
        finally:
            self.send({"answered": message.get("number")})

    def _take(self, move: str, cell: int) -> None:
        game = self.game
        y, x = divmod(cell, game.config.width)
        if move == "risks":
            self._shows_risks = not self._shows_risks
        elif move == "undo":
            game._undo()
        elif move == "new":
            game.restore(Minesweeper.create_game(game.config))
        elif move == "flag":
            game.toggle_flag(x, y)
        elif move == "open":
            (game.open if game.get_field_state(x, y) in (UNOPENED, FLAG) else game.chord)(x, y)
        self.refresh()
        _refresh_stale_boards()

    def _ipython_display_(self) -> None:
        """A saved notebook keeps the picture, and the widget dies with its kernel. Only one of them is ever seen."""
        picture = base64.b64encode(self.game._repr_png_()).decode()
        style = text_of("still.css").replace("KEY", self.key)
        image = f'<img alt="A Minesweeper board" src="data:image/png;base64,{picture}">'
        page = f'<div class="mines-still" data-still="{self.key}">{image}<p>{_RUN_THE_CELL}</p></div>'
        still = {"text/html": f"{page}<style>{style}</style>", "image/png": picture, "text/plain": str(self.game)}
        display(still, raw=True)
        data, metadata = self._repr_mimebundle_() or ({}, {})
        display(data | {"text/plain": repr(self.game)}, metadata=metadata, raw=True)


def _risks_of(game: Minesweeper) -> list[float | None]:
    state = game.state_layer
    risks = mine_probabilities(state, game.config.mines, game.config.first_click)
    is_closed = np.isin(state, (UNOPENED, FLAG))
    return [risk if closed else None for risk, closed in zip(risks.ravel().tolist(), is_closed.flat, strict=True)]


def _keep_fresh(board: PlayableBoard) -> None:
    _BOARDS.add(board)
    shell = kernel_shell()
    if shell is not None:
        shell.events.register("post_run_cell", _refresh_stale_boards)  # A second call adds nothing.


def _refresh_stale_boards(_: Any = None) -> None:
    for board in list(_BOARDS):
        if board.game is not board._drawn_game or not np.array_equal(board._drawn_state, board.game.state_layer):
            board.refresh()
