"""What the commands make of `--agent`."""

from typing import Any

from mines_agents.agent import FunctionAgent, has_method
from mines_agents.models.adapting import is_sb3
from mines_agents.network.agent import NetworkAgent
from mines_agents.players.loading import load_agent
from mines_agents.players.names import network_folder
from mines_agents.players.trained import load_trained
from mines_env.plumbing.checks import InputError
from mines_env.plumbing.importing import is_reference


def load_player(name: str, effort: int | None, device: str, quick: bool = False) -> Any:
    """With `quick`, our networks are quick, and other agents are as ever."""
    quick = quick and not is_reference(name) and network_folder(name) is not None
    player = load_agent(name, effort=effort, device=device, quick=quick)
    if not (has_method(player, "act") or is_sb3(player)):
        raise InputError(f"{name} has predict and no act, so it needs its environment: use evaluate(..., make_env=)")
    return player


def shown_name(name: str, player: Any) -> str:
    """A user's agent that has no `name` is called what the user typed, since two classes may share theirs."""
    own = getattr(player.act if isinstance(player, FunctionAgent) else player, "name", None)
    return own if isinstance(own, str) else name


def load_network(name: str) -> Any:
    """The agent, with a Stable-Baselines3 model of our policy turned into one."""
    if not is_reference(name):
        return load_trained(name)
    player = load_agent(name)
    if is_sb3(player):
        from mines_agents.sb3.transfer import network_that_plays

        network = network_that_plays(player)
        if network is not None:
            return NetworkAgent(network, name)
    return player
