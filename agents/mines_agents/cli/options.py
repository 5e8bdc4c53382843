"""The options that several commands share."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Option

from mines_agents.cli.watchdog import Watchdog

if TYPE_CHECKING:
    from mines_env.config import Configuration

Command = Callable[..., None]

AGENT_HELP = "random, greedy, solver, ppo, dqn, imitation, a run folder, or your own as module:name."
NETWORK_HELP = "For the run folder of a network of your own: the class or function that makes it."

FirstClick = Annotated[str | None, Option(help="any, safe (the default), opening or no_guess.")]
AgentOption = Annotated[str, Option(help=AGENT_HELP)]
NetworkOption = Annotated[str | None, Option(metavar="MODULE:NAME", help=NETWORK_HELP)]
EffortOption = Annotated[
    int | None, Option(help="The solver's effort: 1 (fastest) to 4 (widest search); 2 by default.")
]
Device = Annotated[str, Option(help="The PyTorch device for networks.")]
Quick = Annotated[
    bool, Option("--quick", help="Let a network open all that it is sure of before its next forward pass.")
]
Workers = Annotated[int, Option(help="Processes to play in. The result does not depend on it.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


class Invocation(NamedTuple):
    """A command's `context.obj`."""

    arguments: list[str]
    watchdog: Watchdog


class BoardOptions(NamedTuple):
    """The options that name a board. `with_board` gives them to a command."""

    level: Annotated[str | None, Option(help="beginner (the default), intermediate or expert.")] = None
    width: Annotated[int | None, Option(help="Columns. A changed size needs --mines or --mine-rate too.")] = None
    height: Annotated[int | None, Option(help="Rows.")] = None
    mines: Annotated[int | None, Option(help="The number of mines.")] = None
    mine_rate: Annotated[float | None, Option(help="Mines as a share of the cells.")] = None
    first_click: FirstClick = None

    @property
    def is_given(self) -> bool:
        return self != BoardOptions()

    @classmethod
    def naming(cls, config: "Configuration") -> "BoardOptions":
        """The fewest options that give this board."""
        from mines_env.config import LEVELS

        size = (config.width, config.height, config.mines)
        rule = config.first_click
        level = next((name for name, own in LEVELS.items() if own == size), None)
        if level is None:
            board = cls(width=config.width, height=config.height, mines=config.mines)
        else:
            board = cls(level=None if level == "beginner" else level)
        return board._replace(first_click=None if rule == "safe" else rule)

    def words(self) -> list[str]:
        flags = given(**self._asdict())
        words = []
        for name, value in flags.items():
            words += [f"--{name.replace('_', '-')}", str(value)]
        return words

    def config(self) -> "Configuration":
        from mines_env.config import Configuration

        return Configuration.from_level(**{"level": "beginner", **given(**self._asdict())})


def grouping(name: str, group: Any) -> Callable[[Command], Command]:
    """A decorator that shows Typer the fields of a named tuple in place of the command's parameter `name`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**options: Any) -> None:
            grouped = group(*(options.pop(field) for field in group._fields))
            command(**{name: grouped}, **options)

        own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != name]
        parameters = [*own, *inspect.signature(group).parameters.values()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


with_board = grouping("board", BoardOptions)


def mistake(message: str) -> Exception:
    """An `InputError`, imported late so that `--help` does not wait for Gymnasium."""
    from mines_env import InputError

    return InputError(message)


def warn(message: str) -> None:
    print("mines: warning:", message, file=sys.stderr)


def given(**options: Any) -> dict[str, Any]:
    """The options that the user gave, so that the others keep the library's defaults."""
    return {name: value for name, value in options.items() if value is not None}
