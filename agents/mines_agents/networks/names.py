"""How users choose a network, and how files name it. Nothing here needs PyTorch."""

import copy
from collections.abc import Callable, Container
from functools import partial
from typing import Any

from mines_agents.agent import can_call, has_method
from mines_agents.plumbing.importing import import_reference, is_reference
from mines_env.plumbing.checks import InputError

GRAPH = "graph"
CONV = "conv"
_CONV_CLASS = "mines_agents.networks.conv:ConvNetwork"
BUILT_IN_NETWORKS = (GRAPH, CONV)

PROBE = "probe"  # The tensor in which a stored module has its outputs for a fixed board.

# A built-in name, `module:name`, a class or function that makes a module, or a module to copy. For an older run
# folder it can also be `stored=given`, as text or as a dict, which says that the network has moved.
NetworkChoice = str | Callable[..., Any] | dict[str, Any]


class CopiesOf:
    """Makes copies of a module. A saved model keeps this, and with it the module's structure."""

    def __init__(self, module: Any) -> None:
        self.module = module

    def __call__(self) -> Any:
        return copy.deepcopy(self.module)


def is_bare_module(candidate: Any) -> bool:
    """Whether it is a network of ours or a module that takes planes, and has no way of its own to choose moves."""
    if not _is_module(candidate) or has_method(candidate, "act") or has_method(candidate, "predict"):
        return False
    return hasattr(candidate, "plays_values") or can_call(candidate.forward, "planes")


def name_of(network: NetworkChoice) -> str:
    """A built-in name, or `module:name`."""
    if isinstance(network, partial):
        return f"partial({_reference_to(network.func)})"
    if isinstance(network, CopiesOf):
        network = network.module
    name = network if isinstance(network, str) else _reference_to(network)
    return CONV if name == _CONV_CLASS and getattr(network, "has_built_in_size", True) else name


def maker_of(network: NetworkChoice) -> Callable[[], Any]:
    """The class or function that makes the module, for any network but the graph network."""
    if network == CONV:
        network = _CONV_CLASS
    if isinstance(network, str) and not is_reference(network):
        raise InputError(f"network must be {GRAPH!r}, {CONV!r}, a class, a function or module:name, got {network!r}")
    make: Any = import_reference(network) if isinstance(network, str) else network
    if _is_module(make):
        return CopiesOf(copy.deepcopy(make).cpu())
    if not can_call(make):
        raise TypeError(f"network must be a class or function that makes a module with no arguments, got {network!r}")
    return make


def _is_module(network: Any) -> bool:
    return not isinstance(network, type) and hasattr(network, "forward")


def _reference_to(make: Any) -> str:
    named = make if hasattr(make, "__qualname__") else type(make)
    return f"{named.__module__}:{named.__qualname__}"


def choice_for(stored: str, given: NetworkChoice | None, holder: object) -> NetworkChoice:
    """The network of a run folder."""
    given = _old_and_new(given)[1]
    if stored in BUILT_IN_NETWORKS:
        if given is not None and name_of(given) != stored:
            raise InputError(f"{holder} holds the built-in network {stored!r}: leave out network={name_of(given)}")
        return stored
    if given is None or given == GRAPH:
        raise InputError(
            f"{holder} holds your own network, {stored}, and a run folder never imports code: give the class or "
            f"function that makes it as network, or on the command line as --network {stored}"
        )
    return given


def require_same_name(stored: str, given: NetworkChoice | None, tensors: Container[str], holder: object) -> None:
    """A folder of format version 3 has no outputs to compare, so only a network's name can vouch for it."""
    old, new = _old_and_new(given)
    if PROBE in tensors or new is None or stored in (old, name_of(new)):
        return
    raise InputError(
        f"{holder} holds the network {stored}, and not {name_of(new)}. If it has only moved, give "
        f"network={{{stored!r}: ...}}, or on the command line --network {stored}={name_of(new)}"
    )


def _old_and_new(given: NetworkChoice | None) -> tuple[str | None, Any]:
    if isinstance(given, dict) and len(given) == 1:
        return next(iter(given.items()))
    if isinstance(given, str) and "=" in given:
        old, _, new = given.partition("=")
        return old, new
    return None, given
