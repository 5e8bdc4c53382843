"""From a user's choice to a `Network`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from mines_agents.networks.base import Network
from mines_agents.networks.graph.architecture import Architecture
from mines_agents.networks.graph.module import MinesweeperNetwork
from mines_agents.networks.names import GRAPH, PROBE, CopiesOf, NetworkChoice, maker_of
from mines_agents.networks.user_module import PlanesNetwork
from mines_env.plumbing.checks import InputError


def new_network(network: NetworkChoice, architecture: dict[str, Any], shape: tuple[int, int] | None = None) -> Network:
    """One with random weights.

    Any but the graph network has only `mine_count` and `curved_values` in its `architecture`.
    It is tried on a board of `shape`.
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


def as_network(module: Any) -> Network:
    """One of ours as it is, or one around a user's module, which is not copied."""
    if isinstance(module, Network):
        return module
    if not isinstance(module, torch.nn.Module):
        raise TypeError(f"network must be weights or a PyTorch module, got {module!r}")
    return PlanesNetwork(CopiesOf(module), module=module)


def load_into(network: Network, tensors: Mapping[str, torch.Tensor]) -> None:
    try:
        network.load_state_dict({name: tensor for name, tensor in tensors.items() if name != PROBE})
    except RuntimeError as error:
        first_fault = str(error).splitlines()[1].strip()
        raise InputError(f"network {network.name} does not fit the stored weights: {first_fault}") from None
    if isinstance(network, PlanesNetwork) and PROBE in tensors:
        network.require_outputs(tensors[PROBE])
