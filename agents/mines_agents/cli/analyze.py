"""`mines analyze`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from mines_agents.cli import options

if TYPE_CHECKING:
    from mines_agents.analysis import Analysis, Cell

_MOST_CELLS_LISTED = 20


def analyze(
    file: Annotated[Path, Argument(help="A position: a .mine file or a text grid.")],
    mines: Annotated[int | None, Option(help="The board's mine count, if the file has no header.")] = None,
    as_json: options.Json = False,
    png: Annotated[Path | None, Option(help="Also write the board to this PNG file.")] = None,
    effort: options.Effort = None,
    first_click: options.FirstClick = None,
) -> None:
    """Show a position's certain cells, its probabilities and the solver's move."""
    import mines_agents
    from mines_env import load_position
    from mines_env.shared.outputs import PNG, check_output

    state, mines = load_position(file, mines)
    if png is not None:
        check_output(png, PNG, [file])
    analysis = mines_agents.analyze(state, mines, **options.given(effort=effort, first_click=first_click))
    if png is not None:
        _write_png(analysis, png)
    if as_json:
        print(json.dumps(_as_json(analysis, mines)))
    else:
        _show(analysis)


def _as_json(analysis: "Analysis", mines: int) -> dict[str, Any]:
    def point(cell: "Cell | None") -> dict[str, int] | None:
        return None if cell is None else {"x": cell[0], "y": cell[1]}

    return {
        "probabilities": analysis.probabilities.tolist(),
        "best_move": point(analysis.best_move),
        "safest": point(analysis.safest),
        "reason": analysis.reason,
        "safe_cells": [point(cell) for cell in analysis.cells_with(0)],
        "mine_cells": [point(cell) for cell in analysis.cells_with(1)],
        "mines": mines,
    }


def _show(analysis: "Analysis") -> None:
    from mines_agents.cli.boards import MARGIN, cell_width, coloured_board
    from mines_agents.progress import console

    screen, marks = console(), {}
    if analysis.best_move and analysis.safest:
        marks = {analysis.best_move: "[]"}
        marks.setdefault(analysis.safest, "()")
    rows, columns = map(range, analysis.state.shape)
    width = cell_width(len(columns), screen.width, has_risks=True)
    fitting = max(1, (screen.width - MARGIN) // width)
    for first in columns[::fitting]:  # A board that is too wide comes in bands.
        part = rows, columns[first : first + fitting]
        screen.print(coloured_board(analysis.state, analysis.probabilities, marks, width=width, part=part))
    for label, cells in (("Certainly safe", analysis.cells_with(0)), ("Certain mines", analysis.cells_with(1))):
        more = f" and {len(cells) - _MOST_CELLS_LISTED} more" if len(cells) > _MOST_CELLS_LISTED else ""
        screen.print(f"{label} (x, y): {' '.join(map(str, cells[:_MOST_CELLS_LISTED])) or 'none'}{more}")
    screen.print(analysis.advice())


def _write_png(analysis: "Analysis", path: Path) -> None:
    import numpy as np

    from mines_env.rendering.heat import heat_map
    from mines_env.rendering.image import png_bytes
    from mines_env.shared.atomic import write_atomically

    others = [analysis.safest] if analysis.safest and analysis.safest != analysis.best_move else []
    caption = "Orange: the solver's move" + ". Black: the safest cell" * len(others) if analysis.best_move else ""
    picture = heat_map(
        analysis.state, analysis.probabilities, caption=caption, move=analysis.best_move, outlined=others
    )
    write_atomically(path, png_bytes(np.asarray(picture)))
