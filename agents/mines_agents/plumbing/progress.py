"""Consoles and progress bars. Markup is off, so that the names that users give stay plain text."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from mines_agents.plumbing.messages import printable, tell
from mines_env.plumbing.process import NotebookLine, kernel_shell

_is_shown = ContextVar("is_shown", default=False)


def console(stderr: bool = False) -> Console:
    # A pipe has no width to fit, and folding a table to 80 columns would only hide metrics.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 100_000
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, force_jupyter=False, width=width)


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
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.fields[left]}"),
        TextColumn("{task.fields[note]}", markup=False),
        console=screen,
        transient=True,
        refresh_per_second=2,
        redirect_stdout=sys.stdout.isatty(),  # What is printed to a file must stay out of the bar's terminal.
    )
    task_id = bar.add_task(title, total=1.0, left="", note="")
    [task] = bar.tasks
    in_notebook = kernel_shell() is not None  # It passes for a terminal, but would store every frame of a bar.
    is_live = screen.is_terminal and not in_notebook
    say = NotebookLine().say if in_notebook else tell
    parts = 100 if in_notebook else 10
    parts_said = -1 if in_notebook else 0
    said = ""
    first: tuple[float, float] | None = None  # A time and a share. Resumed work does not start at 0.

    def time_left(share: float) -> str:
        """From the mean pace. Rich's estimate looks only at the last minutes, which one validation can fill."""
        nonlocal first
        now = screen.get_time()
        first = first or (now, share)
        first_time, first_share = first
        if not first_share < share < 1:
            return ""
        seconds = (now - first_time) * (1 - share) / (share - first_share)
        return f"{timedelta(seconds=round(seconds))} left"

    def report(*words: str) -> None:
        nonlocal said
        line = printable(", ".join(filter(None, [f"{title}: {task.completed:.0%}", *words, task.fields["note"]])))
        if line != said:
            say(line)
        said = line

    def update(share: float | None, note: str) -> None:
        nonlocal parts_said
        left = "" if share is None else time_left(share)
        bar.update(task_id, completed=share, left=left, note=note)
        if share is not None and not is_live and int(parts * share) > parts_said:
            parts_said = int(parts * share)
            report(left)

    try:
        with bar if is_live else nullcontext():
            yield update
    except BaseException:
        if in_notebook:
            report("stopped")
        raise
    if said:  # The last note may have come within the last part.
        report()
