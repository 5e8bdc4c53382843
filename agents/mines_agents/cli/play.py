"""`mines play`."""

import sys
from typing import Annotated

from typer import Context, Option

from mines_agents.cli import options
from mines_env._support.checks import InputError


def play(
    context: Context,
    level: options.Level = None,
    width: options.Width = None,
    height: options.Height = None,
    mines: options.Mines = None,
    mine_rate: options.MineRate = None,
    first_click: options.FirstClick = None,
    seed: Annotated[int | None, Option(help="The first game's seed; random by default.")] = None,
) -> None:
    """Play in the terminal, with keys or the mouse."""
    from mines_agents.cli.terminal_game import MinesweeperApp

    game = MinesweeperApp(options.board(context.params), seed)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("mines play needs a terminal, and its input or output is not one")
    game.run()
