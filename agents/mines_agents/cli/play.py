"""`mines play`."""

import sys
from typing import Annotated

from typer import Option

from mines_agents.cli import options


@options.with_board
def play(
    board: options.Board, seed: Annotated[int | None, Option(help="The first game's seed; random by default.")] = None
) -> None:
    """Play in the terminal, with keys or the mouse."""
    from mines_agents.viewer.terminal.game import MinesweeperApp

    game = MinesweeperApp(board.config(), seed)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise options.mistake("mines play needs a terminal, and its input or output is not one")
    game.run()
