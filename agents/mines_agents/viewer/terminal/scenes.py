"""One scene of a game, in a terminal."""

from rich.console import Group

from mines_agents.viewer.scenes import Scene
from mines_agents.viewer.terminal.boards import MARGIN, cell_width, coloured_board

LINES_AROUND_THE_BOARD = 5


def view(scene: Scene, screen_width: int, screen_height: int) -> Group:
    """As much of a scene as fits, around its move, with a note if that is not all."""
    height, width = scene.state.shape
    x, y = scene.focus
    characters = cell_width(width, screen_width, has_risks=scene.risks is not None)
    rows = _window(height, screen_height - LINES_AROUND_THE_BOARD, y)
    columns = _window(width, (screen_width - MARGIN) // characters, x)
    marks = {scene.move: "[]"} if scene.move else None
    board = coloured_board(scene.state, scene.risks, marks, width=characters, part=(rows, columns))
    if (len(rows), len(columns)) == (height, width):
        return Group(board, str(scene.caption))
    needed = f"{MARGIN + characters * width} columns by {height + LINES_AROUND_THE_BOARD}"
    note = f"Showing {len(columns)}x{len(rows)} of {width}x{height} cells. All need a terminal of {needed}."
    return Group(board, str(scene.caption), note)


def _window(size: int, fitting: int, focus: int) -> range:
    """It moves by half its length at a time, so that the eye can follow."""
    length = min(size, max(fitting, 1))
    stride = max(length // 2, 1)
    first = min(max((focus - length // 4) // stride * stride, 0), size - length)
    return range(first, first + length)
