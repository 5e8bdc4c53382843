"""How users choose a network, and how files name it. Nothing here needs PyTorch."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

from mines_agents.agent import can_call
from mines_env.plumbing.checks import InputError
from mines_env.plumbing.importing import import_reference, is_reference

GRAPH = "graph"
CONV = "conv"
_CONV_CLASS = "mines_agents.network.conv:ConvNetwork"
BUILT_IN_NETWORKS = (GRAPH, CONV)

# A built-in name, `module:name`, a class or function that makes a module, or a module to copy.
NetworkChoice = str | Callable[..., Any]


class CopiesOf:
    """Makes copies of a module as it is now. A saved model keeps this, and with it the module's structure."""

    def __init__(self, module: Any) -> None:
        self.module = copy.deepcopy(module).cpu()

    def __call__(self) -> Any:
        return copy.deepcopy(self.module)


def name_of(network: NetworkChoice) -> str:
    """A built-in name, or `module:name`."""
    if isinstance(network, partial):
        return f"partial({_reference_to(network.func)})"
    if isinstance(network, CopiesOf):
        return name_of(network.module)
    if _is_module(network):
        return f"copy({_reference_to(network)})"
    name = network if isinstance(network, str) else _reference_to(network)
    return CONV if name == _CONV_CLASS else name


def maker_of(network: NetworkChoice) -> Callable[[], Any]:
    """The class or function that makes the module, for any network but the graph network."""
    if network == CONV:
        network = _CONV_CLASS
    if isinstance(network, str) and not is_reference(network):
        raise InputError(f"network must be {GRAPH!r}, {CONV!r}, a class, a function or module:name, got {network!r}")
    make = import_reference(network) if isinstance(network, str) else network
    if _is_module(make):
        return CopiesOf(make)
    if not can_call(make):
        raise TypeError(f"network must be a class or function that makes a module with no arguments, got {network!r}")
    return make


def _is_module(network: Any) -> bool:
    return not isinstance(network, type) and hasattr(network, "forward")


def _reference_to(make: Any) -> str:
    named = make if hasattr(make, "__qualname__") else type(make)
    return f"{named.__module__}:{named.__qualname__}"


def choice_for(stored: str, given: NetworkChoice | None, holder: object) -> NetworkChoice:
    """The network of a run folder. A user's own may have moved since, so its name is not compared."""
    if stored in BUILT_IN_NETWORKS:
        if given is not None and name_of(given) != stored:
            raise InputError(f"{holder} holds the built-in network {stored!r}: leave out network={name_of(given)}")
        return stored
    if given is None or given == GRAPH:
        raise InputError(
            f"{holder} holds your own network, {stored}, and a run folder never imports code: give that class or "
            f"function as network, or on the command line as --network {stored}"
        )
    return given
