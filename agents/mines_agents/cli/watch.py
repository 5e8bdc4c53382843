"""`mines watch`."""

import io
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Context, Option

from mines_agents.cli import options

if TYPE_CHECKING:
    from mines_env.game import Minesweeper


class Scene(NamedTuple):
    state: Any
    risks: Any
    move: tuple[int, int] | None
    caption: str
    weight: float  # How long it stays, in delays.


def watch(
    context: Context,
    agent: options.Agent,
    gif: Annotated[Path | None, Option(help="Write the game to this GIF file, and not to the terminal.")] = None,
    heat: Annotated[bool, Option("--heat", help="Show every unopened cell's chance of a mine.")] = False,
    delay: Annotated[float, Option(min=0, max=10, help="Seconds a move. A guess stays longer.")] = 0.25,
    effort: options.Effort = None,
    device: options.Device = "cpu",
    level: options.Level = None,
    width: options.Width = None,
    height: options.Height = None,
    mines: options.Mines = None,
    mine_rate: options.MineRate = None,
    first_click: options.FirstClick = None,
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

    config, seed = options.board(context.params), secrets.randbelow(10**6) if seed is None else seed
    if gif is not None:
        check_writable(gif)
    moves = evaluate(load_agent(agent, effort=effort, device=device), config, games=1, seed=seed).records[0].moves
    tell(f"{agent} on {config}, first click {config.first_click}, seed {seed}")
    scenes = _scenes(Minesweeper.create_game(config, seed), moves, heat)
    if gif is None:
        _show(scenes, delay)
    else:
        _write_gif(list(scenes), delay, gif)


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
    from rich.console import Group
    from rich.live import Live

    from mines_agents.cli.output import coloured_board, console

    screen = console()
    with Live(console=screen, auto_refresh=False) as live:
        for scene in scenes:
            board = coloured_board(scene.state, scene.risks, {scene.move: "[]"} if scene.move else None)
            live.update(Group(board, scene.caption), refresh=True)
            if scene.move and screen.is_terminal:
                time.sleep(delay * scene.weight)
            elif scene.move:
                screen.print(scene.caption)
    if not screen.is_terminal:
        screen.line()


def _write_gif(scenes: list[Scene], delay: float, path: Path) -> None:
    from PIL import Image, ImageOps

    from mines_agents.cli.output import tell
    from mines_env._support.atomic import write_atomically
    from mines_env.rendering import heat_map

    def draw(scene: Scene) -> Image.Image:
        return heat_map(scene.state, scene.risks, caption=scene.caption, move=scene.move, min_width=360)

    # The first frame sets the size: a later one may lack its legend, if its position was past the budget.
    first = draw(scenes[0])
    rest = (ImageOps.pad(draw(scene), first.size, color="white", centering=(0.5, 0)) for scene in scenes[1:])
    durations = [max(20, round(1000 * delay * scene.weight)) for scene in scenes]
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    write_atomically(path, file.getvalue())
    tell(f"{scenes[-1].caption}. Wrote {path}")
