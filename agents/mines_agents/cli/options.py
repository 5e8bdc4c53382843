"""The options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Option

from mines_agents.cli.stopping import Stop

if TYPE_CHECKING:
    from mines_env.config import Configuration

AGENT_HELP = "random, greedy, solver, ppo, imitation, or a run folder."

FirstClick = Annotated[str | None, Option(help="any, safe (the default), opening or no_guess.")]
Agent = Annotated[str, Option(help=AGENT_HELP)]
Effort = Annotated[int | None, Option(help="The solver's effort: 1 (fastest) to 4 (strongest); 2 by default.")]
Device = Annotated[str, Option(help="The PyTorch device for networks.")]
Workers = Annotated[int, Option(help="Processes to play in. The result does not depend on it.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


class Invocation(NamedTuple):
    """A command's `context.obj`."""

    arguments: list[str]
    stop: Stop


class Board(NamedTuple):
    """The options that name a board. `with_board` gives them to a command."""

    level: Annotated[str | None, Option(help="beginner (the default), intermediate or expert.")] = None
    width: Annotated[int | None, Option(help="Columns. A changed size needs --mines or --mine-rate too.")] = None
    height: Annotated[int | None, Option(help="Rows.")] = None
    mines: Annotated[int | None, Option(help="The number of mines.")] = None
    mine_rate: Annotated[float | None, Option(help="Mines as a share of the cells.")] = None
    first_click: FirstClick = None

    @property
    def is_given(self) -> bool:
        return self != Board()

    def config(self) -> "Configuration":
        from mines_env.config import Configuration

        return Configuration.from_level(**{"level": "beginner", **given(**self._asdict())})


def with_board(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of `Board` in place of the command's parameter `board`."""

    @functools.wraps(command)
    def run(**options: Any) -> None:
        board = Board(*(options.pop(name) for name in Board._fields))
        command(board=board, **options)

    own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "board"]
    parameters = [*own, *inspect.signature(Board).parameters.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def mistake(message: str) -> Exception:
    """An `InputError`, imported late so that `--help` does not wait for Gymnasium."""
    from mines_env import InputError

    return InputError(message)


def given(**options: Any) -> dict[str, Any]:
    """The options that the user gave, so that the others keep the library's defaults."""
    return {name: value for name, value in options.items() if value is not None}
