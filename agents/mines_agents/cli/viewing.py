"""`mines play` and `mines watch`, which show one game."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from mines_agents.cli import options

_MOST_CELLS_IN_A_GIF = 2**14


@options.with_board
def play(
    board: options.BoardOptions,
    seed: Annotated[int | None, Option(help="The first game's seed; random by default.")] = None,
) -> None:
    """Play in the terminal, with keys or the mouse."""
    from mines_agents.viewer.terminal.game import MinesweeperApp

    game = MinesweeperApp(board.config(), seed)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise options.mistake("mines play needs a terminal, and its input or output is not one")
    game.run()


@options.with_board
def watch(
    board: options.BoardOptions,
    agent: options.AgentOption,
    network: options.NetworkOption = None,
    gif: Annotated[Path | None, Option(help="Write the game to this GIF file, and not to the terminal.")] = None,
    html: Annotated[Path | None, Option(help="Write the game to this HTML file, to step through in a browser.")] = None,
    heat: Annotated[bool, Option("--heat", help="Show every unopened cell's chance of a mine.")] = False,
    delay: Annotated[float, Option(min=0, max=10, help="Seconds a move. A guess stays longer.")] = 0.25,
    paused: Annotated[bool, Option("--paused", help="Start paused. Space plays and pauses, and arrows step.")] = False,
    quick: options.Quick = False,
    effort: options.EffortOption = None,
    device: options.Device = "cpu",
    seed: Annotated[
        int | None, Option(help="The game's seed, as in an evaluation's records; random by default.")
    ] = None,
) -> None:
    """Show one game, with each move's true risk."""
    import secrets

    from mines_agents import evaluate
    from mines_agents.cli.agents import load_player
    from mines_agents.plumbing.messages import tell
    from mines_agents.viewer.scenes import scenes_of
    from mines_env import Minesweeper
    from mines_env.plumbing.files import GIF, HTML, check_output

    config = board.config()
    seed = secrets.randbelow(10**6) if seed is None else seed
    if html is not None:
        from mines_agents import show

        if gif is not None:
            raise options.mistake("give --gif or --html, not both")
        check_output(html, HTML)
        show(load_player(agent, effort, device, quick, network), config, seed).save(html)
        tell(f"Wrote {html}, with the game of seed {seed}")
        return
    if gif is not None:
        if config.cells > _MOST_CELLS_IN_A_GIF:
            raise options.mistake(
                f"--gif takes boards of at most {_MOST_CELLS_IN_A_GIF:,} cells (128x128), got {config}"
            )
        check_output(gif, GIF)
    player = load_player(agent, effort, device, quick, network)
    moves = evaluate(player, config, games=1, seed=seed).records[0].moves
    tell(f"{agent} on {config}, first click {config.first_click}, seed {seed}")
    scenes = scenes_of(Minesweeper.create_game(config, seed), moves, heat)
    if gif is None:
        from mines_agents.viewer.terminal.watching import show_scenes

        show_scenes(scenes, delay, paused)
    else:
        from mines_agents.viewer.pictures import save_game

        save_game(gif, scenes, len(moves) + 1, delay)
        tell(f"Wrote {gif}")
