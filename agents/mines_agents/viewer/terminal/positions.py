"""What `mines analyze` prints."""

from mines_agents.viewer.analysis import Analysis, Cell
from mines_agents.viewer.terminal.boards import MARGIN, cell_width, coloured_board
from mines_env.plumbing.progress import console

_MOST_CELLS_LISTED = 20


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


def _listed(cells: list[Cell]) -> str:
    text = " ".join(map(str, cells[:_MOST_CELLS_LISTED])) or "none"
    if len(cells) > _MOST_CELLS_LISTED:
        text += f" and {len(cells) - _MOST_CELLS_LISTED} more"
    return text
