"""From a name or a run folder to an agent."""

import os
from pathlib import Path
from typing import Any

from mines_agents.training.recipe import RECIPE_FILE, WEIGHTS_FILE, load_recipe
from mines_env._support.lazy import needs_extra

AGENT_NAMES = ("random", "greedy", "solver", "ppo", "imitation")
SHIPPED = Path(__file__).parent / "weights"


def load_agent(name: str | os.PathLike[str], *, effort: int | None = None, device: str = "cpu") -> Any:
    """An agent by name, or the one in a folder that `mines train` wrote.

    Args:
        name: `random`, `greedy`, `solver`, `ppo`, `imitation`, or a folder.
        effort: For `solver`: 1 (fastest) to 4 (strongest); 2 by default.
        device: For networks: a PyTorch device.
    """
    folder = network_folder(name)
    if effort is not None and (folder is not None or name != "solver"):
        raise ValueError(f"effort is only for the agent 'solver', got effort={effort!r} for {str(name)!r}")
    if folder is not None:
        recipe = load_recipe(folder)
        with needs_extra("train", f"the agent {str(name)!r}"):
            from mines_agents.network.agent import NetworkAgent
            from mines_agents.network.storage import load_network
        return NetworkAgent(load_network(folder / WEIGHTS_FILE, device), str(name), recipe)
    if name == "random":
        from mines_agents.random_agent import RandomAgent

        return RandomAgent()
    from mines_agents.search.agents import GreedyAgent, SolverAgent

    if name == "greedy":
        return GreedyAgent()
    return SolverAgent() if effort is None else SolverAgent(effort)


def network_folder(name: str | os.PathLike[str]) -> Path | None:
    """The folder that holds an agent's network, or None for a built-in agent that has none."""
    if not isinstance(name, str | os.PathLike):
        raise TypeError(f"name must be one of {', '.join(AGENT_NAMES)}, or a run folder, got {name!r}")
    if name in AGENT_NAMES:
        if (Path(name) / RECIPE_FILE).exists():
            raise ValueError(
                f"{name!r} is both a built-in agent and a run folder here: write ./{name} for the folder, "
                "or rename it to use the built-in one"
            )
        return SHIPPED / name if name in ("ppo", "imitation") else None
    if not Path(name).is_dir():
        raise ValueError(
            f"unknown agent {str(name)!r}: give one of {', '.join(AGENT_NAMES)}, or a run folder that exists"
        )
    return Path(name)
