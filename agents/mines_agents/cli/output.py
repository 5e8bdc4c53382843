"""Consoles and progress bars. Markup is off, so that the names that users give stay plain text."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

import numpy as np
from rich.color import Color
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.style import Style
from rich.text import Text

from mines_env.config import FLAG, OPENED_0, OPENED_MINE, UNOPENED
from mines_env.rendering import palette

CELL_WIDTH = 3
MARGIN = 5  # For the row numbers.


def console(stderr: bool = False) -> Console:
    # A pipe has no width to fit, and folding a table to 80 columns would only hide figures.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 100_000
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def tell(message: str) -> None:
    """Say something that is not the command's result."""
    console(stderr=True).print(printable(message), soft_wrap=True)


def printable(text: str) -> str:
    """Text whose control characters cannot reach the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float | None, str], None]]:
    """Yield a function of the share done, or None, and a note. Without a terminal, a line is printed for each tenth."""
    screen, title = console(stderr=True), printable(title)
    text = TextColumn("{task.description}", markup=False), TextColumn("{task.fields[note]}", markup=False)
    columns = (text[0], BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), text[1])
    bar = Progress(*columns, console=screen, transient=True, refresh_per_second=2, speed_estimate_period=300)
    with bar if screen.is_terminal else nullcontext():
        task, tenths = bar.add_task(title, total=1.0, note=""), 0

        def update(share: float | None, note: str) -> None:
            nonlocal tenths
            bar.update(task, completed=share, note=note)
            if share is not None and not screen.is_terminal and int(10 * share) > tenths:
                tenths = int(10 * share)
                left = bar.tasks[0].time_remaining
                tell(f"{title}: {share:.0%}, {f'{timedelta(seconds=left)} left, ' if left else ''}{note}")

        yield update


def cell_width(columns: int, screen_width: int, has_risks: bool) -> int:
    """Characters a cell: six for risks with their % sign and brackets, if they fit, or else as few as will do."""
    if has_risks and MARGIN + 2 * CELL_WIDTH * columns <= screen_width:
        return 2 * CELL_WIDTH
    return max(CELL_WIDTH, len(str(columns - 1)) + 1)


def coloured_board(
    state: np.ndarray,
    risks: np.ndarray | None = None,
    marks: dict[tuple[int, int], str] | None = None,
    labels: bool = True,
    width: int = CELL_WIDTH,
    part: tuple[range, range] | None = None,
) -> Text:
    """A board for the terminal, `width` characters a cell, with any `risks` in percent.

    `marks` gives the (x, y) of cells a pair of brackets; the first is highlighted too. `part` picks rows and columns.
    """
    marks, (rows, columns) = marks or {}, part or map(range, state.shape)
    heat = None if risks is None else palette.heat_colours(risks)
    lines = [Text(" " * MARGIN + "".join(f"{x:^{width}}" for x in columns), "dim")] if labels else []
    for y in rows:
        line = Text.assemble((f"{y:>{MARGIN - 1}} " if labels else "", "dim"))
        for x in columns:
            symbol, ink, paper = _look(code := int(state[y, x]))
            if risks is not None and heat is not None and code in (UNOPENED, FLAG):
                paper = tuple(heat[y, x].tolist())
                symbol, ink = palette.percent_label(risks[y, x]) + "%" * (width > CELL_WIDTH), palette.ink_on(paper)
            if (x, y) == next(iter(marks), None) and code != OPENED_MINE:
                ink, paper = palette.INK, palette.MARK
            left, right = tuple(marks.get((x, y), "  "))
            style = Style(color=Color.from_rgb(*ink), bgcolor=Color.from_rgb(*paper), bold=code != UNOPENED)
            fits = len(symbol) <= width - 2
            line.append(
                f"{left}{symbol:^{width - 2}}{right}" if fits else f"{symbol:>{width}}",
                style + Style(underline=not fits and (x, y) in marks),
            )
        lines.append(line)
    return Text("\n", no_wrap=True, overflow="crop").join(lines)


def _look(code: int) -> tuple[str, palette.Colour, palette.Colour]:
    """A cell's symbol, ink and background."""
    special = {
        UNOPENED: (".", palette.INK, palette.UNOPENED),
        OPENED_0: ("0", palette.GRID, palette.OPENED),  # Faint, but there, so that a printed board reads back.
        FLAG: ("F", palette.ALARM, palette.UNOPENED),
        OPENED_MINE: ("*", palette.PAPER, palette.ALARM),
    }
    return special.get(code) or (str(code - OPENED_0), palette.NUMBERS[code - OPENED_0], palette.OPENED)
