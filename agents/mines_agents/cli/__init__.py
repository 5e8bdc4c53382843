"""The `mines` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import sys
from collections.abc import Sequence

import typer

from mines_agents.cli.analyze import analyze
from mines_agents.cli.collect import collect
from mines_agents.cli.eval import evaluate
from mines_agents.cli.explain import explain
from mines_agents.cli.export import export
from mines_agents.cli.options import Invocation
from mines_agents.cli.play import play
from mines_agents.cli.puzzles import puzzles
from mines_agents.cli.stopping import INTERRUPTED, Stop
from mines_agents.cli.train import train
from mines_agents.cli.watch import watch

MISTAKE = 2

app = typer.Typer(
    help="Train, judge and watch Minesweeper agents.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("train")(train)
app.command("eval")(evaluate)
app.command("watch")(watch)
app.command("play")(play)
app.command("analyze")(analyze)
app.command("explain")(explain)
app.command("collect")(collect)
app.command("puzzles")(puzzles)
app.command("export")(export)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code. A user's mistake is one line on standard error."""
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    stop = Stop()
    try:
        with stop.listening():
            code = app(arguments, prog_name="mines", standalone_mode=False, obj=Invocation(arguments, stop)) or 0
            if code == INTERRUPTED:  # Typer's word for a KeyboardInterrupt.
                raise KeyboardInterrupt
        return code
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except Exception as error:
        if (message := _mistake(error)) is None:
            raise
        print("mines: error:", " ".join(message.splitlines()), file=sys.stderr)
        return MISTAKE


def _mistake(error: Exception) -> str | None:
    """What to tell the user, or None for a fault of our own, which deserves its traceback."""
    if hasattr(error, "format_message"):  # Typer's usage errors.
        return error.format_message()
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    from mines_env._support.checks import InputError
    from mines_env._support.extras import MissingExtraError
    from mines_env.config import SolverLimitError

    return str(error) if isinstance(error, InputError | OSError | SolverLimitError | MissingExtraError) else None
