"""The names of the built-in agents, and where an agent's network lies."""

import os
from pathlib import Path
from typing import Any

from mines_agents.run_folders.recipe import RECIPE_FILE
from mines_env.plumbing.checks import InputError

SHIPPED_NETWORKS = ("ppo", "dqn", "imitation")
AGENT_NAMES = ("random", "greedy", "solver", *SHIPPED_NETWORKS)
SHIPPED = Path(__file__).parents[1] / "weights"

Name = str | os.PathLike[str]


def is_name(agent: object) -> bool:
    return isinstance(agent, str | os.PathLike)


def is_saved_model(agent: Any) -> bool:
    return is_name(agent) and Path(agent).suffix.lower() == ".zip" and Path(agent).is_file()


def network_folder(name: Name) -> Path | None:
    """The folder that holds an agent's network. It is None for a saved model, and a built-in agent without one."""
    if not is_name(name):
        raise TypeError(f"name must be one of {', '.join(AGENT_NAMES)}, or a run folder, got {name!r}")
    if name in AGENT_NAMES:
        if (Path(name) / RECIPE_FILE).exists():
            raise InputError(
                f"{name!r} is both a built-in agent and a run folder here: write ./{name} for the folder, "
                "or rename it to use the built-in one"
            )
        return SHIPPED / name if name in SHIPPED_NETWORKS else None
    if is_saved_model(name):
        return None
    if not Path(name).is_dir():
        raise InputError(
            f"unknown agent {str(name)!r}: give one of {', '.join(AGENT_NAMES)}, or a run folder that exists. "
            "A saved model is named with its .zip, and an agent of your own is named as module:name"
        )
    return Path(name)
