"""From a user's choice to a `Network`."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from mines_agents.network.architecture import Architecture
from mines_agents.network.base import Network
from mines_agents.network.module import MinesweeperNetwork
from mines_agents.network.names import GRAPH, NetworkChoice, maker_of
from mines_agents.network.planes import PlanesNetwork
from mines_env.plumbing.checks import InputError


def new_network(network: NetworkChoice, architecture: dict[str, Any], shape: tuple[int, int] | None = None) -> Network:
    """One with random weights.

    Any but the graph network has only `mine_count` in its `architecture`, and is tried on a board of `shape`.
    """
    if network == GRAPH:
        return MinesweeperNetwork(Architecture(**architecture))
    made = PlanesNetwork(maker_of(network), **architecture)
    if shape is not None:
        made.try_on(shape)
    return made


def network_with(tensors: Mapping[str, np.ndarray], network: NetworkChoice, architecture: dict[str, Any]) -> Network:
    with torch.random.fork_rng(devices=[]):  # Loading should not disturb the caller's random numbers.
        made = new_network(network, architecture)
    load_into(made, {name: torch.tensor(array) for name, array in tensors.items()})
    return made


def warn_if_play_is_lost(network: Network, plays_values: bool) -> None:
    """Warn if a copy of a trained network is to play an output that the network has never trained."""
    has_logits = network.name == GRAPH or not network.plays_values  # The graph network makes them from its values.
    if plays_values and network.untrained == "values":
        reason = "DQN plays its values, which imitation has not trained. PPO keeps its play"
    elif not plays_values and not has_logits:
        reason = "this method plays its logits, which DQN has not trained. DQN keeps its play"
    else:
        return
    warnings.warn(f"the network starts much weaker than it was, because {reason}", stacklevel=3)


def load_into(network: Network, tensors: Mapping[str, torch.Tensor]) -> None:
    try:
        network.load_state_dict(tensors)
    except RuntimeError as error:
        first_fault = str(error).splitlines()[1].strip()
        raise InputError(f"network {network.name} does not fit the stored weights: {first_fault}") from None
