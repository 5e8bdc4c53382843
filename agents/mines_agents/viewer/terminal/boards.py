"""Boards in the terminal, and what `mines analyze` prints."""

import numpy as np
from rich.color import Color
from rich.style import Style
from rich.text import Text

from mines_agents.plumbing.progress import console
from mines_agents.viewer.analysis import Analysis, Point
from mines_agents.viewer.scenes import SHOWN_MINE, WRONG_FLAG
from mines_env.config import FLAG, OPENED_0, OPENED_MINE, UNOPENED
from mines_env.rendering import palette

CELL_WIDTH = 3
MARGIN = 5  # For the row numbers.


_MOST_CELLS_LISTED = 20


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
    marks = marks or {}
    rows, columns = part or map(range, state.shape)
    heat = None if risks is None else palette.heat_colours(risks)
    lines = [Text(" " * MARGIN + "".join(f"{x:^{width}}" for x in columns), "dim")] if labels else []
    for y in rows:
        line = Text.assemble((f"{y:>{MARGIN - 1}} " if labels else "", "dim"))
        for x in columns:
            code = int(state[y, x])
            symbol, ink, paper = _look(code)
            if risks is not None and heat is not None and code in (UNOPENED, FLAG):
                paper = tuple(heat[y, x].tolist())
                symbol = palette.percent_label(risks[y, x])
                if width > CELL_WIDTH:
                    symbol += "%"
                ink = palette.ink_on(paper)
            if (x, y) == next(iter(marks), None) and code != OPENED_MINE:
                ink = palette.INK
                paper = palette.MARK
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
        SHOWN_MINE: ("*", palette.INK, palette.UNOPENED),
        WRONG_FLAG: ("X", palette.INK, palette.UNOPENED),
    }
    return special.get(code) or (str(code - OPENED_0), palette.NUMBERS[code - OPENED_0], palette.OPENED)


def print_analysis(analysis: Analysis) -> None:
    screen = console()
    marks = {}
    if analysis.best_move and analysis.safest:
        marks[analysis.best_move] = "[]"
        marks.setdefault(analysis.safest, "()")
    rows, columns = map(range, analysis.state.shape)
    width = cell_width(len(columns), screen.width, has_risks=True)
    fitting = max(1, (screen.width - MARGIN) // width)
    for first in columns[::fitting]:  # A board that is too wide comes in bands.
        part = rows, columns[first : first + fitting]
        screen.print(coloured_board(analysis.state, analysis.probabilities, marks, width=width, part=part))
    screen.print(f"Certainly safe (x, y): {_listed(analysis.cells_with(0))}")
    screen.print(f"Certain mines (x, y): {_listed(analysis.cells_with(1))}")
    screen.print(analysis.advice())


def _listed(cells: list[Point]) -> str:
    text = " ".join(map(str, cells[:_MOST_CELLS_LISTED])) or "none"
    if len(cells) > _MOST_CELLS_LISTED:
        text += f" and {len(cells) - _MOST_CELLS_LISTED} more"
    return text
