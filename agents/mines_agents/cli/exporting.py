"""`mines collect` and `mines export`, which write the files of other libraries."""

from pathlib import Path
from typing import Annotated

from typer import Option

from mines_agents.cli import options
from mines_agents.plumbing.messages import counted


@options.with_board
def collect(
    board: options.BoardOptions,
    agent: options.AgentOption,
    network: options.NetworkOption = None,
    games: Annotated[int, Option(help="The number of episodes.")] = 1000,
    dataset: Annotated[str | None, Option(help="The dataset's id; by default minesweeper/BOARD/AGENT-v0.")] = None,
    observation: Annotated[str, Option(help="state, one_hot or scaled.")] = "state",
    workers: options.Workers = 1,
    effort: options.EffortOption = None,
    device: options.Device = "cpu",
    seed: Annotated[int, Option(help="The first game's seed. Evaluations start at 1000000000.")] = 0,
) -> None:
    """Write an agent's games as a Minari dataset, under MINARI_DATASETS_PATH or ~/.minari."""
    from mines_agents.cli.agents import load_player, shown_name
    from mines_agents.plumbing.messages import tell
    from mines_agents.plumbing.progress import progress_bar
    from mines_env.plumbing.checks import needs_extra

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
            lambda done: update(done / games, f"{counted(done, 'game')}"),
            name=shown_name(agent, player),
        )
    tell(
        f"Wrote {counted(written.total_episodes, 'game')}, {counted(written.total_steps, 'move')}. "
        "Load them with minari.load_dataset of:"
    )
    print(written.id)


def export(
    agent: Annotated[
        str, Option(help="ppo, dqn, imitation, a run folder, a saved .zip, or such a network as module:name.")
    ],
    onnx: Annotated[Path, Option(help="The file to write.")],
    first_click: options.FirstClick = None,
) -> None:
    """Write a graph network as an ONNX model, for boards of any size."""
    from mines_agents.agent import is_overridden
    from mines_agents.baselines.network_agent import NetworkAgent
    from mines_agents.cli.agents import load_network, stored_network
    from mines_agents.networks.names import GRAPH
    from mines_agents.plumbing.messages import tell
    from mines_env.plumbing.checks import needs_extra
    from mines_env.plumbing.files import ONNX, check_output, write_atomically

    with needs_extra("onnx", "mines export"):
        from mines_agents.networks.graph.export import onnx_model
    check_output(onnx, ONNX)
    stored = stored_network(agent)
    if stored not in (None, GRAPH):
        raise options.mistake(
            f"only the graph network can be run without PyTorch, and {agent} holds {stored}. "
            "PyTorch's own torch.onnx.export takes its module"
        )
    network = load_network(agent)
    if not isinstance(network, NetworkAgent) or is_overridden(network, "act", "outputs") or not network.weights_hash:
        raise options.mistake(
            f"only our own network can be exported, as MinesweeperPolicy has it, and {agent} plays by other code"
        )
    model = onnx_model(network.weights, **options.given(first_click=first_click))
    write_atomically(onnx, model.SerializeToString())
    tell(f"Wrote {onnx}: state (n, height, width) and mines (n,) give logits (n, height, width).")
