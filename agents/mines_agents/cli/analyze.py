"""`mines analyze`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from mines_agents.cli import options

if TYPE_CHECKING:
    from mines_agents.viewer.analysis import Analysis, Cell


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
    from mines_env.plumbing.outputs import PNG, check_output

    state, mines = load_position(file, mines)
    if png is not None:
        check_output(png, PNG, [file])
    analysis = mines_agents.analyze(state, mines, **options.given(effort=effort, first_click=first_click))
    if png is not None:
        from mines_agents.viewer.pictures import save_analysis

        save_analysis(png, analysis)
    if as_json:
        print(json.dumps(_as_json(analysis, mines)))
    else:
        from mines_agents.viewer.terminal.positions import print_analysis

        print_analysis(analysis)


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
