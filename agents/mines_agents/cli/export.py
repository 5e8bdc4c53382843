"""`mines export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from mines_agents.cli import options


def export(
    agent: Annotated[str, Option(help="ppo, imitation, or a run folder.")],
    onnx: Annotated[Path, Option(help="The file to write.")],
    first_click: options.FirstClick = None,
) -> None:
    """Write a network as an ONNX model, for boards of any size."""
    from mines_agents.cli.output import tell
    from mines_agents.training.trained import load_trained
    from mines_env._support.atomic import write_atomically
    from mines_env._support.extras import needs_extra

    with needs_extra("onnx", "mines export"):
        from mines_agents.network.export import onnx_model
    model = onnx_model(load_trained(agent).weights, **options.given(first_click=first_click))
    write_atomically(onnx, model.SerializeToString())
    tell(f"Wrote {onnx}: state (n, height, width) and mines (n,) give logits (n, height, width).")
