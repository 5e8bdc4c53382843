"""The agent in a run folder, and where such folders are."""

import os
from functools import partial
from pathlib import Path

import numpy as np

from mines_agents.agent import check_states
from mines_agents.network.agent import NetworkAgent
from mines_agents.network.quick import several_moves, sure_by_risks, sure_by_values
from mines_agents.network.storage import checksum
from mines_agents.network.weights import load_weights
from mines_agents.training.methods import METHODS
from mines_agents.training.recipe import RECIPE_FILE, WEIGHTS_FILE, Recipe, load_recipe
from mines_env.config import Configuration
from mines_env.shared.checks import InputError

AGENT_NAMES = ("random", "greedy", "solver", "ppo", "imitation")
SHIPPED = Path(__file__).parents[1] / "weights"


class TrainedAgent(NetworkAgent):
    """The network of a run folder, as `load_agent` gives it.

    Attributes:
        recipe: How it was trained.
        folder: Where it was loaded from.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self.folder = folder
        self.recipe: Recipe = load_recipe(folder)
        super().__init__(load_weights(folder / WEIGHTS_FILE), name, METHODS[self.recipe.method].untrained_output)


class QuickAgent(TrainedAgent):
    """What `load_agent(quick=True)` returns."""

    def __init__(self, folder: Path, name: str) -> None:
        super().__init__(folder, f"{name} (quick)")
        settings = self.recipe.settings
        self._is_sure = sure_by_risks if self._untrained == "values" else partial(sure_by_values, settings["gamma"])
        rewards = settings.get("rewards", {})
        if rewards and (
            rewards["mine_reward"] != -1 or any(rewards[name] for name in rewards.keys() - {"mine_reward"})
        ):
            raise InputError(
                f"quick needs a network whose only reward was a mine_reward of -1, and {name} had {rewards}"
            )

    @property
    def weights_hash(self) -> str:
        """As that of the network, but another, since it plays other moves."""
        return (own := super().weights_hash) and checksum({}, f"{own} quick")

    def act_several(self, states: np.ndarray, config: Configuration) -> list[np.ndarray]:
        """For each state layer, the actions to play before the next look."""
        return several_moves(self, self._is_sure, check_states(states, config), config)


def load_trained(name: str | os.PathLike[str]) -> TrainedAgent:
    if (folder := network_folder(name)) is None:
        raise InputError(f"the agent {name!r} has no network: give ppo, imitation or a run folder")
    return TrainedAgent(folder, str(name))


def network_folder(name: str | os.PathLike[str]) -> Path | None:
    """The folder that holds an agent's network, or None for a built-in agent that has none."""
    if not isinstance(name, str | os.PathLike):
        raise TypeError(f"name must be one of {', '.join(AGENT_NAMES)}, or a run folder, got {name!r}")
    if name in AGENT_NAMES:
        if (Path(name) / RECIPE_FILE).exists():
            raise InputError(
                f"{name!r} is both a built-in agent and a run folder here: write ./{name} for the folder, "
                "or rename it to use the built-in one"
            )
        return SHIPPED / name if name in ("ppo", "imitation") else None
    if not Path(name).is_dir():
        raise InputError(
            f"unknown agent {str(name)!r}: give one of {', '.join(AGENT_NAMES)}, or a run folder that exists. "
            "An agent of your own is named as module:name"
        )
    return Path(name)
