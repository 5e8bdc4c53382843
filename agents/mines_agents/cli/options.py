"""The options that several commands share."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from mines_env.config import Configuration

AGENT_HELP = "random, greedy, solver, ppo, imitation, or a run folder."

Level = Annotated[str | None, Option(help="beginner (the default), intermediate or expert.")]
Width = Annotated[int | None, Option(help="Columns. A changed size needs --mines or --mine-rate too.")]
Height = Annotated[int | None, Option(help="Rows.")]
Mines = Annotated[int | None, Option(help="The number of mines.")]
MineRate = Annotated[float | None, Option(help="Mines as a share of the cells.")]
FirstClick = Annotated[str | None, Option(help="any, safe (the default), opening or no_guess.")]
Agent = Annotated[str, Option(help=AGENT_HELP)]
Effort = Annotated[int | None, Option(help="The solver's effort: 1 (fastest) to 4 (strongest); 2 by default.")]
Device = Annotated[str, Option(help="The PyTorch device for networks.")]
Workers = Annotated[int, Option(help="Processes to play in. The result does not depend on it.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]

_BOARD_OPTIONS = ("level", "width", "height", "mines", "mine_rate", "first_click")


def given(**options: Any) -> dict[str, Any]:
    """The options that the user gave, so that the others keep the library's defaults."""
    return {name: value for name, value in options.items() if value is not None}


def given_board_options(options: dict[str, Any]) -> dict[str, Any]:
    return given(**{name: options[name] for name in _BOARD_OPTIONS})


def board(options: dict[str, Any]) -> "Configuration":
    """The board that a command's options name."""
    from mines_env.config import Configuration

    return Configuration.from_level(**{"level": "beginner", **given_board_options(options)})
