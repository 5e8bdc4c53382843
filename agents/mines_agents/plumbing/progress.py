"""Consoles and progress bars. Markup is off, so that the names that users give stay plain text."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from mines_env.plumbing.process import kernel_shell

_is_shown = ContextVar("is_shown", default=False)


def console(stderr: bool = False) -> Console:
    # A pipe has no width to fit, and folding a table to 80 columns would only hide metrics.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 100_000
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, force_jupyter=False, width=width)


def tell(message: str) -> None:
    """Say something that is not the command's result."""
    print(printable(message), file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """Text whose control characters cannot reach the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float | None, str], None]]:
    """Yield a function of the share done, or None, and a note.

    A terminal gets a bar, a notebook one line that updates itself, and a log a line for each tenth.
    Inside another one it shows nothing, since that one has the whole work.
    """
    if _is_shown.get():
        yield lambda share, note: None
        return
    before = _is_shown.set(True)
    try:
        with _shown_progress(title) as update:
            yield update
    finally:
        _is_shown.reset(before)


@contextmanager
def _shown_progress(title: str) -> Iterator[Callable[[float | None, str], None]]:
    screen = console(stderr=True)
    title = printable(title)
    text = TextColumn("{task.description}", markup=False), TextColumn("{task.fields[note]}", markup=False)
    columns = (text[0], BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), text[1])
    bar = Progress(
        *columns,
        console=screen,
        transient=True,
        refresh_per_second=2,
        speed_estimate_period=300,
        redirect_stdout=sys.stdout.isatty(),  # What is printed to a file must stay out of the bar's terminal.
    )
    in_notebook = kernel_shell() is not None  # It passes for a terminal, but would store every frame of a bar.
    is_live = screen.is_terminal and not in_notebook
    say = _NotebookLine().say if in_notebook else tell
    parts = 100 if in_notebook else 10
    with bar if is_live else nullcontext():
        task = bar.add_task(title, total=1.0, note="")
        parts_done = 0

        def update(share: float | None, note: str) -> None:
            nonlocal parts_done
            bar.update(task, completed=share, note=note)
            if share is not None and not is_live and int(parts * share) > parts_done:
                parts_done = int(parts * share)
                left = bar.tasks[0].time_remaining
                say(f"{title}: {share:.0%}, {f'{timedelta(seconds=left)} left, ' if left else ''}{note}")

        yield update


class _NotebookLine:
    def __init__(self) -> None:
        self._shown: Any = None

    def say(self, message: str) -> None:
        from IPython.display import display

        line = {"text/plain": printable(message)}
        if self._shown is None:
            self._shown = display(line, raw=True, display_id=True)
        else:
            self._shown.update(line, raw=True)
