"""The `mines` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import io
import sys
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import typer
from typer.core import TyperCommand

from mines_agents.cli.analysis import analyze, explain
from mines_agents.cli.benchmark import benchmark
from mines_agents.cli.compile import compile
from mines_agents.cli.eval.command import evaluate
from mines_agents.cli.exporting import collect, export
from mines_agents.cli.language import puzzles, serve
from mines_agents.cli.options import Invocation, warn
from mines_agents.cli.train import train
from mines_agents.cli.viewing import play, watch
from mines_agents.cli.watchdog import INTERRUPTED, Watchdog

MISTAKE = 2


class _Command(TyperCommand):
    def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
        """Typer keeps only the last value of a flag, and says nothing of the others."""
        values, _, flags = self.make_parser(context).parse_args(list(arguments))
        for flag, times in Counter(flags).items():
            if times > 1 and not (flag.multiple or getattr(flag, "is_flag", False)):
                warn(f"{flag.opts[0]} is given {times} times, and only the last counts: {values[flag.name or '']!r}")
        return super().parse_args(context, arguments)

    def invoke(self, context: Any) -> Any:
        with context.obj.watchdog.watching():
            return super().invoke(context)


app = typer.Typer(
    help="Train, evaluate and watch Minesweeper agents.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (train, evaluate, benchmark, watch, play, analyze, explain, collect, puzzles, serve, export, compile):
    app.command("eval" if _command is evaluate else _command.__name__, cls=_Command)(_command)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code. A user's mistake is one line on standard error."""
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A Windows pipe lacks most of the world's characters.
            stream.reconfigure(errors="backslashreplace")
    format_before = warnings.formatwarning
    warnings.formatwarning = lambda message, *_, **__: f"mines: warning: {message}\n"
    try:
        invocation = Invocation(arguments=arguments, watchdog=Watchdog())
        return app(arguments, prog_name="mines", standalone_mode=False, obj=invocation) or 0
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except Exception as error:
        message = _mistake(error)
        if message is None:
            raise
        print("mines: error:", " ".join(message.splitlines()), file=sys.stderr)
        return MISTAKE
    finally:
        warnings.formatwarning = format_before


def _mistake(error: Exception) -> str | None:
    """What to tell the user, or None for a fault of our own, which deserves its traceback."""
    if hasattr(error, "format_message"):  # Typer's usage errors.
        return error.format_message()
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    from mines_env.config import SolverLimitError
    from mines_env.plumbing.checks import InputError, MissingExtraError

    return str(error) if isinstance(error, InputError | OSError | SolverLimitError | MissingExtraError) else None
