"""`mines watch`."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from mines_agents.cli import options

if TYPE_CHECKING:
    from mines_agents.cli.scenes import Scene


_MOST_CELLS_IN_A_GIF = 2**14
_GIF_SIDE = 1024  # Pixels. Larger boards get smaller cells.


@options.with_board
def watch(
    board: options.Board,
    agent: options.Agent,
    gif: Annotated[Path | None, Option(help="Write the game to this GIF file, and not to the terminal.")] = None,
    html: Annotated[Path | None, Option(help="Write the game to this HTML file, to step through in a browser.")] = None,
    heat: Annotated[bool, Option("--heat", help="Show every unopened cell's chance of a mine.")] = False,
    delay: Annotated[float, Option(min=0, max=10, help="Seconds a move. A guess stays longer.")] = 0.25,
    paused: Annotated[bool, Option("--paused", help="Start paused. Space plays and pauses, and arrows step.")] = False,
    quick: options.Quick = False,
    effort: options.Effort = None,
    device: options.Device = "cpu",
    seed: Annotated[
        int | None, Option(help="The game's seed, as in an evaluation's records; random by default.")
    ] = None,
) -> None:
    """Show one game, with each move's true risk."""
    import secrets

    from mines_agents import evaluate
    from mines_agents.cli.agents import load_player
    from mines_agents.cli.scenes import scenes_of
    from mines_agents.progress import tell
    from mines_env import Minesweeper
    from mines_env.shared.outputs import GIF, HTML, check_output

    config, seed = board.config(), secrets.randbelow(10**6) if seed is None else seed
    if html is not None:
        from mines_agents import show

        if gif is not None:
            raise options.mistake("give --gif or --html, not both")
        check_output(html, HTML)
        show(load_player(agent, effort, device, quick), config, seed).save(html)
        tell(f"Wrote {html}, with the game of seed {seed}")
        return
    if gif is not None:
        if config.cells > _MOST_CELLS_IN_A_GIF:
            raise options.mistake(
                f"--gif takes boards of at most {_MOST_CELLS_IN_A_GIF:,} cells (128x128), got {config}"
            )
        check_output(gif, GIF)
    moves = evaluate(load_player(agent, effort, device, quick), config, games=1, seed=seed).records[0].moves
    tell(f"{agent} on {config}, first click {config.first_click}, seed {seed}")
    scenes = scenes_of(Minesweeper.create_game(config, seed), moves, heat)
    if gif is None:
        _show(scenes, delay, paused)
    else:
        _write_gif(scenes, len(moves) + 1, delay, gif)


def _show(scenes: "Iterator[Scene]", delay: float, paused: bool) -> None:
    """Animate the game in a terminal. In a pipe, list the moves and print the last board."""
    from rich.live import Live

    from mines_agents.cli.scenes import view
    from mines_agents.progress import console

    screen = console()
    if not screen.is_terminal:
        for scene in scenes:
            screen.print(scene.caption if scene.move else view(scene, screen.width, len(scene.state) + 4))
    elif sys.stdin.isatty():
        from mines_agents.cli.viewer import Viewer

        viewer = Viewer(scenes, delay, paused)
        viewer.run()
        screen.print(view(viewer.scene, screen.width, screen.height))
    else:  # There are no keys to read.
        with Live(console=screen, auto_refresh=False) as live:
            for scene in scenes:
                live.update(view(scene, screen.width, screen.height), refresh=True)
                time.sleep(delay * scene.weight * bool(scene.move))


def _write_gif(scenes: "Iterator[Scene]", count: int, delay: float, path: Path) -> None:
    from mines_agents.progress import progress_bar, tell
    from mines_env.rendering import heat_map
    from mines_env.rendering.gif import write_gif
    from mines_env.rendering.image import CELL_SIZE
    from mines_env.shared.atomic import open_atomically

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
