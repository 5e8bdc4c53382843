"""What a new run takes over from a trained agent."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from mines_agents.network.architecture import Architecture
from mines_agents.network.names import NetworkChoice
from mines_agents.players.names import Name
from mines_agents.players.trained import TrainedAgent, load_trained
from mines_env.plumbing.checks import InputError
from mines_env.plumbing.outputs import is_same_file


def load_parent(name: Name, out: Path, network: NetworkChoice | None) -> TrainedAgent:
    """The agent that a run in the folder `out` starts from."""
    parent = load_trained(name, network)
    if is_same_file(out, parent.folder):
        raise InputError(
            f"out is the run that this one starts from, {name}: give another out, or train on with --resume"
        )
    return parent


def inherited_architecture(parent: TrainedAgent, sizes: dict[str, Any]) -> Architecture:
    inherited = parent.weights.architecture
    for name, size in sizes.items():
        if name != "rounds" and size != getattr(inherited, name):
            raise InputError(f"{name} cannot change when fine-tuning: {parent.name} has {getattr(inherited, name)}")
    if sizes.get("rounds", inherited.rounds) != inherited.rounds and inherited.blocks >= inherited.rounds:
        warnings.warn(
            f"each of the {inherited.rounds} rounds of {parent.name} has weights of its own, so with another number of"
            " rounds it starts much weaker",
            stacklevel=3,
        )
    return replace(inherited, **sizes)
