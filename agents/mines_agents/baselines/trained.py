"""The agent in a run folder. A quick one opens all the cells that it is sure of after one forward pass."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from mines_agents.agent import check_states
from mines_agents.baselines.names import SHIPPED_NETWORKS, Name, network_folder
from mines_agents.baselines.network_agent import NetworkAgent
from mines_agents.networks.graph.architecture import load_weights
from mines_agents.networks.names import GRAPH, NetworkChoice, choice_for, require_same_name
from mines_agents.networks.storage import checksum, load_tensors
from mines_agents.run_folders.recipe import WEIGHTS_FILE, load_recipe
from mines_env.config import UNOPENED, Configuration, config_of
from mines_env.plumbing.checks import InputError, needs_extra

# Chosen with `python -m benchmarks.networks`, on seeds that are never reported.
SURE_RISK_LOGIT = -6.0
SURE_VALUE_A_MOVE = -0.0024
SURE_LOGIT_GAP = 3.0
HIGHEST_TRIED_GAMMA = 0.9

Sureness = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


_QUICK = " (quick)"


def sure_by_risks(logits: np.ndarray, values: np.ndarray, risks: np.ndarray) -> np.ndarray:
    return risks < SURE_RISK_LOGIT


def sure_by_values(gamma: float, logits: np.ndarray, values: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """Either output alone is too often wrong. The values are those of the mine's penalty alone."""
    horizon = 1 / (1 - min(gamma, HIGHEST_TRIED_GAMMA))  # Even a safe cell's value holds the risks of later moves.
    return (values > SURE_VALUE_A_MOVE * horizon) & (logits > logits.max(axis=1, keepdims=True) - SURE_LOGIT_GAP)


def several_moves(
    agent: NetworkAgent, is_sure: Sureness, states: np.ndarray, config: Configuration
) -> list[np.ndarray]:
    """For each board the best move. If the network is sure of that one, then the others that it is sure of follow."""
    logits, values, risks = agent.outputs(states, config)
    sure = is_sure(logits, values, risks) & (states.reshape(logits.shape) == UNOPENED)
    sure &= (sure[np.arange(len(sure)), logits.argmax(axis=1)] & states.any(axis=(1, 2)))[:, None]
    order = np.argsort(-np.where(sure | ~sure.any(axis=1, keepdims=True), logits, -np.inf), axis=1, kind="stable")
    return [cells[: max(count, 1)] for cells, count in zip(order, sure.sum(axis=1), strict=True)]


class TrainedAgent(NetworkAgent):
    """The network of a run folder, as `load_agent` gives it.

    Attributes:
        folder: Where it was loaded from.
    """

    folder: Path

    def __init__(self, folder: Path, name: str, network: NetworkChoice | None = None) -> None:
        self.folder = folder
        recipe = load_recipe(folder)
        choice = choice_for(recipe.network, network, name)
        if choice == GRAPH:
            super().__init__(load_weights(folder / WEIGHTS_FILE), name, recipe.untrained_output, recipe)
            return
        with needs_extra("train", f"{name}, whose network is not the graph network and plays only in PyTorch,"):
            from mines_agents.networks.factory import network_with
        tensors = load_tensors(folder / WEIGHTS_FILE)[0]
        module = network_with(tensors, choice, recipe.architecture)
        require_same_name(recipe.network, network, tensors, name)
        module.untrained = recipe.untrained_output
        module.plays_values = recipe.plays_values
        super().__init__(module.eval(), name, recipe.untrained_output, recipe)


class QuickAgent(TrainedAgent):
    """What `load_agent(quick=True)` returns."""

    def __init__(self, folder: Path, name: str, network: NetworkChoice | None = None) -> None:
        super().__init__(folder, name, network)
        self.name += _QUICK
        settings = self.recipe.settings
        if self.recipe.method == "imitation":
            self._is_sure: Sureness = sure_by_risks
            return
        rewards = settings.get("rewards", {})
        paid = {reward: amount for reward, amount in rewards.items() if amount and reward != "repeat_reward"}
        if paid != {"mine_reward": -1}:
            raise InputError(
                f"quick needs a network whose only reward was a mine_reward of -1, and {name} had "
                f"{rewards or 'none that is known'}"
            )
        self._is_sure = partial(sure_by_values, settings["gamma"])

    @property
    def weights_hash(self) -> str:
        """As that of the network, but another, since it plays other moves."""
        return _quick_hash(super().weights_hash)

    def act_several(self, states: np.ndarray, config: Configuration | str) -> list[np.ndarray]:
        """For each state layer, the actions to play before the next forward pass."""
        config = config_of(config)
        return several_moves(self, self._is_sure, check_states(states, config), config)


def _quick_hash(own: str) -> str:
    return checksum({}, f"{own} quick") if own else ""


def find_trained(name: str, weights_hash: str, network: NetworkChoice | None = None) -> TrainedAgent | None:
    """The run folder of that name, or else the shipped network, that has these weights. A module is never imported."""
    candidates = [(name.removesuffix(_QUICK), network), *((shipped, None) for shipped in SHIPPED_NETWORKS)]
    for candidate, choice in candidates if weights_hash else ():
        with suppress(InputError, OSError):
            agent = load_trained(candidate, choice)
            if weights_hash == agent.weights_hash:
                return agent
            if weights_hash == _quick_hash(agent.weights_hash):
                return QuickAgent(agent.folder, candidate, choice)
    return None


def load_trained(name: Name, network: NetworkChoice | None = None) -> TrainedAgent:
    folder = network_folder(name)
    if folder is None:
        raise InputError(f"the agent {name!r} has no network: give ppo, dqn, imitation or a run folder")
    return TrainedAgent(folder, str(name), network)
