"""A game as the scenes that `mines watch` shows, and one scene in a terminal."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from rich.console import Group

from mines_agents.analysis import replay
from mines_agents.cli.boards import MARGIN, cell_width, coloured_board
from mines_env import GameStatus, Minesweeper


class Scene(NamedTuple):
    state: Any
    risks: Any
    move: tuple[int, int] | None
    caption: str
    weight: float  # How long it stays, in delays.
    focus: tuple[int, int]  # The move, or the last one.


def scenes_of(game: Minesweeper, moves: Any, heat: bool) -> Iterator[Scene]:

    for number, turn in enumerate(replay(game, moves), 1):
        x, y = turn.move
        risk = None if turn.risks is None else turn.risks[y, x]
        said = "risk unknown" if risk is None else "safe" if risk == 0 else f"a guess, risk {risk:.1%}"
        yield Scene(
            turn.state,
            turn.risks if heat else None,
            turn.move,
            f"Move {number}: x={x}, y={y}, {said}",
            5 if risk else 1,
            turn.move,
        )
    endings = {GameStatus.WON: "Won", GameStatus.LOST: f"Lost ({turn.verdict})", GameStatus.PLAYING: "Stalled"}
    won = game.status == GameStatus.WON
    last_risks = game.mine_layer * 1.0 if won else turn.risks
    yield Scene(
        game.state_layer,
        last_risks if heat else None,
        None,
        f"{endings[game.status]} on move {len(moves)}",
        10,
        turn.move,
    )


def view(scene: Scene, screen_width: int, screen_height: int) -> Any:
    """As much of a scene as fits, around its move, with a note if that is not all."""

    height, width = scene.state.shape
    characters = cell_width(width, screen_width, scene.risks is not None)
    rows = _window(height, screen_height - 4, scene.focus[1])
    columns = _window(width, (screen_width - MARGIN) // characters, scene.focus[0])
    board = coloured_board(
        scene.state, scene.risks, {scene.move: "[]"} if scene.move else None, True, characters, (rows, columns)
    )
    if (len(rows), len(columns)) == (height, width):
        return Group(board, scene.caption)
    needed = f"{MARGIN + characters * width} columns by {height + 4}"
    note = f"Showing {len(columns)}x{len(rows)} of {width}x{height} cells. All need a terminal of {needed}."
    return Group(board, scene.caption, note)


def _window(size: int, fitting: int, focus: int) -> range:
    """It moves by half its length at a time, so that the eye can follow."""
    length = min(size, max(fitting, 1))
    stride = max(length // 2, 1)
    first = min(max((focus - length // 4) // stride * stride, 0), size - length)
    return range(first, first + length)
