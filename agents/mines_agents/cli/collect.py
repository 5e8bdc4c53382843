"""`mines collect`."""

from typing import Annotated

from typer import Option

from mines_agents.cli import options


@options.with_board
def collect(
    board: options.Board,
    agent: options.Agent,
    network: options.Network = None,
    games: Annotated[int, Option(help="The number of episodes.")] = 1000,
    dataset: Annotated[str | None, Option(help="The dataset's id; by default minesweeper/BOARD/AGENT-v0.")] = None,
    observation: Annotated[str, Option(help="state, one_hot or scaled.")] = "state",
    workers: options.Workers = 1,
    effort: options.Effort = None,
    device: options.Device = "cpu",
    seed: Annotated[int, Option(help="The first game's seed. Evaluations start at 1000000000.")] = 0,
) -> None:
    """Write an agent's games as a Minari dataset, under MINARI_DATASETS_PATH or ~/.minari."""
    from mines_agents.cli.agents import load_player, shown_name
    from mines_env.plumbing.extras import needs_extra
    from mines_env.plumbing.progress import progress_bar, tell

    config = board.config()
    with needs_extra("minari", "mines collect"):
        from mines_agents.data.datasets import collect_dataset
    player = load_player(agent, effort, device, network=network)
    with progress_bar(agent) as update:
        written = collect_dataset(
            player,
            config,
            games,
            seed,
            dataset,
            observation,
            workers,
            lambda done: update(done / games, f"{done:,} games"),
            name=shown_name(agent, player),
        )
    tell(
        f"Wrote {written.total_episodes:,} games, {written.total_steps:,} moves. Load them with minari.load_dataset of:"
    )
    print(written.id)
