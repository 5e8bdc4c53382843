"""From a name or a run folder to an agent."""

import os

from mines_agents.agent import Agent
from mines_agents.random_agent import RandomAgent
from mines_agents.search.agents import GreedyAgent, SolverAgent
from mines_agents.training.trained import AGENT_NAMES as AGENT_NAMES
from mines_agents.training.trained import TrainedAgent, network_folder
from mines_env._support.checks import InputError
from mines_env._support.extras import needs_extra


def load_agent(name: str | os.PathLike[str], *, effort: int | None = None, device: str = "cpu") -> Agent:
    """An agent by name, or the one in a folder that `mines train` wrote.

    Args:
        name: `random`, `greedy`, `solver`, `ppo`, `imitation`, or a folder.
        effort: For `solver`: 1 (fastest) to 4 (widest search); 2 by default.
        device: For networks. Any PyTorch device other than `cpu` needs the extra `train`.

    Returns:
        An `Agent`. A network is a `TrainedAgent`, which has `policy`, `recipe` and `weights_hash` too.
    """
    folder = network_folder(name)
    if effort is not None and (folder is not None or name != "solver"):
        raise InputError(f"effort is only for the agent 'solver', got effort={effort!r} for {str(name)!r}")
    if folder is not None:
        agent = TrainedAgent(folder, str(name))
        if str(device) != "cpu":
            with needs_extra("train", f"the device {device!r}"):
                from mines_agents.network.module import check_device
            agent.network.to(check_device(device))
        return agent
    if name == "random":
        return RandomAgent()
    if name == "greedy":
        return GreedyAgent()
    return SolverAgent() if effort is None else SolverAgent(effort)
