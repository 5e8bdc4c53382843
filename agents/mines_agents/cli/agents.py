"""What the commands make of `--agent`."""

from typing import Any

from mines_agents.agent import FunctionAgent, has_method, is_sb3
from mines_agents.baselines.loading import acting_agent_of, agent_of, load_agent
from mines_agents.baselines.names import is_saved_model, network_folder
from mines_agents.baselines.trained import load_trained
from mines_agents.networks.names import BUILT_IN_NETWORKS
from mines_agents.plumbing.importing import is_reference
from mines_agents.run_folders.recipe import load_recipe
from mines_env.plumbing.checks import InputError


def load_player(name: str, effort: int | None, device: str, quick: bool = False, network: str | None = None) -> Any:
    """With `quick`, our networks are quick, and other agents are as ever."""
    quick = quick and not is_reference(name) and network_folder(name) is not None
    player = agent_of(load_agent(name, effort=effort, device=device, quick=quick, network=network))
    if not (has_method(player, "act") or is_sb3(player)):
        raise InputError(f"{name} has predict and no act, so it needs its environment: use evaluate(..., make_env=)")
    return player


def stored_network(name: str) -> str | None:
    """The name of the network in an agent's run folder, if it has a folder."""
    folder = None if is_reference(name) else network_folder(name)
    return None if folder is None else load_recipe(folder).network


def networks_by_agent(names: list[str], networks: list[str]) -> dict[str, str]:
    """Each `--network` goes with the next run folder of a user's own network. A single one goes with all of them."""
    stored = {name: stored_network(name) for name in names}
    takers = [name for name in stored if stored[name] not in (None, *BUILT_IN_NETWORKS)]
    takers = takers or [name for name in stored if stored[name] is not None]
    if networks and not takers:
        raise InputError("--network is only for a run folder, given as --agent")
    if len(networks) == 1:
        return dict.fromkeys(takers, networks[0])
    if networks and len(networks) != len(takers):
        raise InputError(f"give --network once, or once for each of {', '.join(takers)}, got {len(networks)}")
    return dict(zip(takers, networks, strict=False))


def shown_name(name: str, player: Any) -> str:
    """A user's agent that has no `name` is called what the user typed, since two classes may share theirs."""
    own = getattr(player.act if isinstance(player, FunctionAgent) else player, "name", None)
    return own if isinstance(own, str) else name


def load_network(name: str, network: str | None = None) -> Any:
    """The agent, with a Stable-Baselines3 model of one of our networks turned into one."""
    if not is_reference(name) and not is_saved_model(name):
        return load_trained(name, network)
    return acting_agent_of(load_agent(name, network=network))
