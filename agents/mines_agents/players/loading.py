"""From a name, a run folder or a user's module to an agent."""

from typing import Any

from mines_agents.agent import Agent, FunctionAgent, can_call, has_method
from mines_agents.network.names import NetworkChoice
from mines_agents.players.names import Name, is_name, network_folder
from mines_agents.players.random_agent import RandomAgent
from mines_agents.players.trained import QuickAgent, TrainedAgent
from mines_agents.search.agents import GreedyAgent, SolverAgent
from mines_env.plumbing.checks import InputError, check_boolean
from mines_env.plumbing.extras import needs_extra
from mines_env.plumbing.importing import import_reference, is_reference


def load_agent(
    name: Name,
    *,
    effort: int | None = None,
    device: str = "cpu",
    quick: bool = False,
    network: NetworkChoice | None = None,
) -> Agent:
    """An agent by name, the one in a folder that `mines train` wrote, or your own.

    Args:
        name: `random`, `greedy`, `solver`, `ppo`, `dqn`, `imitation`, a folder, or `module:name`. That last form names
            anything that `evaluate` takes, or a class or function that makes it with no arguments. The module may
            lie in the current folder.
        effort: For `solver`: 1 (fastest) to 4 (widest search); 2 by default.
        device: For our networks. Any PyTorch device other than `cpu` needs the extra `train`.
        quick: Let a network open all the cells that it is sure of before it looks again.
        network: For the folder of a network of your own: the class or function that makes it.

    Returns:
        An `Agent`. A network is a `TrainedAgent`, which has `policy`, `recipe` and `weights_hash` too.
    """
    folder = None if is_reference(name) else network_folder(name)
    if effort is not None and (folder is not None or name != "solver"):
        raise InputError(f"effort is only for the agent 'solver', got effort={effort!r} for {str(name)!r}")
    if check_boolean("quick", quick) and folder is None:
        raise InputError(
            f"quick is only for our networks, got {str(name)!r}. An agent of your own can have act_several"
        )
    if network is not None and folder is None:
        raise InputError(f"network is only for a run folder, got {str(name)!r}")
    if is_reference(name):
        return _users_agent(str(name))
    if folder is not None:
        agent = (QuickAgent if quick else TrainedAgent)(folder, str(name), network)
        if str(device) != "cpu":
            with needs_extra("train", f"the device {device!r}"):
                from mines_agents.network.devices import check_device
            agent.network.to(check_device(device))
        return agent
    if name == "random":
        return RandomAgent()
    if name == "greedy":
        return GreedyAgent()
    return SolverAgent() if effort is None else SolverAgent(effort)


def agent_of(agent: Any) -> Any:
    """The agent that a name stands for. Anything else is returned as it is."""
    return load_agent(agent) if is_name(agent) else agent


def _users_agent(reference: str) -> Any:
    found = import_reference(reference)
    if not _plays(found) and can_call(found):
        found = found()
    if _plays(found):
        return found
    if not isinstance(found, type) and can_call(found, "states", "config"):
        return FunctionAgent(found)
    raise InputError(
        f"{reference} must be an agent, or a class or function that makes one with no arguments, got {found!r}. "
        "An agent has act(states, config), or is such a function"
    )


def _plays(candidate: Any) -> bool:
    return not isinstance(candidate, type) and (has_method(candidate, "act") or has_method(candidate, "predict"))
