"""`mines watch`."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Option

from mines_agents.cli import options

if TYPE_CHECKING:
    from mines_env.game import Minesweeper


_MOST_CELLS_IN_A_GIF = 2**14
_GIF_SIDE = 1024  # Pixels. Larger boards get smaller cells.


class Scene(NamedTuple):
    state: Any
    risks: Any
    move: tuple[int, int] | None
    caption: str
    weight: float  # How long it stays, in delays.


@options.with_board
def watch(
    board: options.Board,
    agent: options.Agent,
    gif: Annotated[Path | None, Option(help="Write the game to this GIF file, and not to the terminal.")] = None,
    heat: Annotated[bool, Option("--heat", help="Show every unopened cell's chance of a mine.")] = False,
    delay: Annotated[float, Option(min=0, max=10, help="Seconds a move. A guess stays longer.")] = 0.25,
    effort: options.Effort = None,
    device: options.Device = "cpu",
    seed: Annotated[
        int | None, Option(help="The game's seed, as in an evaluation's records; random by default.")
    ] = None,
) -> None:
    """Show one game, with each move's true risk."""
    import secrets

    from mines_agents import evaluate, load_agent
    from mines_agents.cli.output import tell
    from mines_env import Minesweeper
    from mines_env._support.atomic import check_writable

    config, seed = board.config(), secrets.randbelow(10**6) if seed is None else seed
    if gif is not None:
        if config.cells > _MOST_CELLS_IN_A_GIF:
            raise options.mistake(
                f"--gif takes boards of at most {_MOST_CELLS_IN_A_GIF:,} cells (128x128), got {config}"
            )
        check_writable(gif)
    moves = evaluate(load_agent(agent, effort=effort, device=device), config, games=1, seed=seed).records[0].moves
    tell(f"{agent} on {config}, first click {config.first_click}, seed {seed}")
    scenes = _scenes(Minesweeper.create_game(config, seed), moves, heat)
    if gif is None:
        _show(scenes, delay)
    else:
        _write_gif(scenes, len(moves) + 1, delay, gif)


def _scenes(game: "Minesweeper", moves: Any, heat: bool) -> Iterator[Scene]:
    from mines_agents import replay
    from mines_env import GameStatus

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
        )
    endings = {GameStatus.WON: "Won", GameStatus.LOST: f"Lost ({turn.verdict})", GameStatus.PLAYING: "Stalled"}
    won = game.status == GameStatus.WON
    last_risks = game.mine_layer * 1.0 if won else turn.risks
    yield Scene(
        game.state_layer, last_risks if heat else None, None, f"{endings[game.status]} on move {len(moves)}", 10
    )


def _show(scenes: Iterator[Scene], delay: float) -> None:
    """Animate the game in a terminal. In a pipe, list the moves and print the last board."""
    from rich.live import Live

    from mines_agents.cli.output import console

    screen = console()
    if not screen.is_terminal:
        for scene in scenes:
            screen.print(scene.caption if scene.move else _view(scene, (0, 0), screen.width, len(scene.state) + 4))
        return
    focus = (0, 0)
    with Live(console=screen, auto_refresh=False) as live:
        for scene in scenes:
            focus = scene.move or focus
            live.update(_view(scene, focus, screen.width, screen.height), refresh=True)
            if scene.move:
                time.sleep(delay * scene.weight)


def _view(scene: Scene, focus: tuple[int, int], screen_width: int, screen_height: int) -> Any:
    """As much of a scene as fits, around the cell `focus`, with a note if that is not all."""
    from rich.console import Group

    from mines_agents.cli.output import MARGIN, cell_width, coloured_board

    height, width = scene.state.shape
    characters = cell_width(width, screen_width, scene.risks is not None)
    rows = _window(height, screen_height - 4, focus[1])
    columns = _window(width, (screen_width - MARGIN) // characters, focus[0])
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


def _write_gif(scenes: Iterator[Scene], count: int, delay: float, path: Path) -> None:
    from mines_agents.cli.output import progress_bar, tell
    from mines_env._support.atomic import open_atomically
    from mines_env.rendering import heat_map
    from mines_env.rendering.gif import write_gif
    from mines_env.rendering.image import CELL_SIZE

    def frames() -> Iterator[tuple[Any, float]]:
        with progress_bar("Drawing") as update:
            for number, scene in enumerate(scenes, 1):
                size = min(max(_GIF_SIDE // max(scene.state.shape), 4), CELL_SIZE)
                options = {"caption": scene.caption, "move": scene.move, "cell_size": size, "min_width": 360}
                yield heat_map(scene.state, scene.risks, **options), delay * scene.weight  # type: ignore[arg-type]
                update(number / count, f"{number:,} frames")
        tell(scene.caption)

    with open_atomically(path) as file:
        write_gif(file, frames())
    tell(f"Wrote {path}")
