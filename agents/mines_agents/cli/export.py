"""`mines export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from mines_agents.cli import options


def export(
    agent: Annotated[
        str, Option(help="ppo, dqn, imitation, a run folder, a saved .zip, or such a network as module:name.")
    ],
    onnx: Annotated[Path, Option(help="The file to write.")],
    first_click: options.FirstClick = None,
) -> None:
    """Write a graph network as an ONNX model, for boards of any size."""
    from mines_agents.cli.agents import load_network, stored_network
    from mines_agents.network.names import GRAPH
    from mines_agents.players.network_agent import NetworkAgent
    from mines_env.plumbing.atomic import write_atomically
    from mines_env.plumbing.extras import needs_extra
    from mines_env.plumbing.outputs import ONNX, check_output
    from mines_env.plumbing.progress import tell

    with needs_extra("onnx", "mines export"):
        from mines_agents.network.export import onnx_model
    check_output(onnx, ONNX)
    stored = stored_network(agent)
    if stored not in (None, GRAPH):
        raise options.mistake(
            f"only the graph network can be run without PyTorch, and {agent} holds {stored}. "
            "PyTorch's own torch.onnx.export takes its module"
        )
    network = load_network(agent)
    choosing = [getattr(getattr(network, name, None), "__func__", None) for name in ("act", "outputs")]
    if choosing != [NetworkAgent.act, NetworkAgent.outputs] or not network.weights_hash:
        raise options.mistake(
            f"only our own network can be exported, as MinesweeperPolicy has it, and {agent} plays by other code"
        )
    model = onnx_model(network.weights, **options.given(first_click=first_click))
    write_atomically(onnx, model.SerializeToString())
    tell(f"Wrote {onnx}: state (n, height, width) and mines (n,) give logits (n, height, width).")
