"""A trained network as an agent."""

import os
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mines_agents.agent import check_states
from mines_agents.networks.graph.architecture import Weights, save_weights
from mines_agents.networks.graph.inference import Packed, forward, pack
from mines_agents.networks.names import GRAPH
from mines_agents.networks.outputs import Outputs, break_ties, require_finite
from mines_agents.networks.storage import checksum
from mines_agents.run_folders.folders import Writer, save_folder
from mines_agents.run_folders.recipe import Recipe
from mines_env.config import Configuration, config_of
from mines_env.plumbing.checks import InputError, needs_extra
from mines_env.plumbing.files import is_same_file

if TYPE_CHECKING:
    from mines_agents.networks.base import Network

_CELLS_A_CALL_ON_THE_CPU = 2**14  # Their features then stay in the cache.
_CELLS_A_CALL_ON_A_DEVICE = 2**20


class NetworkAgent:
    """Plays a network's most likely move. It sees the visible board and the configuration alone.

    Args:
        network: Weights, which play without PyTorch, or a PyTorch module, whose changes the agent follows. A module
            of your own plays its highest logit.
        name: What tables and records call the agent.
        untrained: The output that training left as noise, if that is known.
        recipe: How it was trained, if that is known.
    """

    folder: Path | None = None

    def __init__(
        self, network: Any, name: str = "network", untrained: str | None = None, recipe: Recipe | None = None
    ) -> None:
        self.name = name
        self._untrained = untrained
        self._recipe = recipe
        if isinstance(network, Weights):
            self._source: Weights | Network = network
            self._packed: Packed | None = pack(network)
        else:
            self.network = network

    @property
    def recipe(self) -> Recipe:
        """How it was trained. For a bare module, that says only what it is."""
        if self._recipe is not None:
            return self._recipe
        source: Any = self._source
        if isinstance(source, Weights):
            return Recipe.of_unknown_training(GRAPH, asdict(source.architecture), plays_values=False)
        return Recipe.of_unknown_training(source.name, source.fields, source.plays_values)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a run folder, for `mines eval`, `mines export` and `--from`. It has no checkpoint to resume.

        Args:
            folder: Where to write it.
            overwrite: Replace a run that the folder already holds.
        """
        source = self._source
        if not self.weights_hash:
            raise InputError(f"{self.name} has a hook or a changed layer, which its weights alone would not play as")
        if self.folder is not None and is_same_file(Path(folder), self.folder):
            raise InputError(f"folder is the run that this agent was loaded from, {folder}: give another")
        if isinstance(source, Weights):
            write_weights: Writer = partial(save_weights, weights=source)
        else:
            write_weights = source.save
        save_folder(Path(folder), self.recipe, write_weights, overwrite)

    @property
    def weights(self) -> Weights:
        """The graph network's shape, and its weights as NumPy arrays. Other networks have no such form."""
        return self._source if isinstance(self._source, Weights) else self._source.weights()

    @property
    def weights_hash(self) -> str:
        """The SHA-256 of the weights, which evaluations record. It is empty while a hook may change the play."""
        return checksum(self._source.tensors) if isinstance(self._source, Weights) else self._source.weights_hash()

    @property
    def network(self) -> "Network":
        """The network as a PyTorch module. This needs the extra `train`."""
        if isinstance(self._source, Weights):
            with needs_extra("train", "a network as a PyTorch module"):
                from mines_agents.networks.factory import network_with
            self._source = network_with(self._source.tensors, GRAPH, vars(self._source.architecture))
            self._packed = None
            self._source.untrained = self._untrained
            self._source.plays_values = self._recipe is not None and self._recipe.plays_values
        return self._source

    @network.setter
    def network(self, network: Any) -> None:
        with needs_extra("train", "a network as a PyTorch module"):
            from mines_agents.networks.factory import as_network
        self._source = as_network(network)
        self._packed = None

    def act(self, states: np.ndarray, config: Configuration | str) -> np.ndarray:
        """One action, `y * width + x`, for each state layer of uint8 (n, height, width)."""
        return self.outputs(check_states(states, config), config).logits.argmax(axis=1)

    def policy(self, states: np.ndarray, config: Configuration | str) -> np.ndarray:
        """The probability that the network gives each move, as float32 (n, height, width)."""
        states = check_states(states, config)
        logits = self.outputs(states, config).logits
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return (odds / odds.sum(axis=1, keepdims=True)).reshape(states.shape)

    def outputs(self, states: np.ndarray, config: Configuration | str) -> Outputs:
        """The `logits`, `values` and `risks` of checked state layers, each float32 (n, cells), or None if untrained."""
        config = config_of(config)
        source = self._source
        if isinstance(source, Weights):
            outputs = self._compiled_outputs(states, config).without(self._untrained)
        elif source.is_plain and source.device.type == "cpu":
            outputs = self._compiled_outputs(states, config).without(source.untrained)
        elif not len(states):
            outputs = Outputs(*np.empty((3, 0, config.cells), np.float32)).without(source.untrained)
        else:
            cells = _CELLS_A_CALL_ON_THE_CPU if source.device.type == "cpu" else _CELLS_A_CALL_ON_A_DEVICE
            parts = np.array_split(states, min(len(states), 1 + states.size // cells))
            by_part = [source.arrays(part, config.mines, config.promises_zero) for part in parts]
            outputs = Outputs(*map(_joined, zip(*by_part, strict=True)))
        require_finite(outputs.logits)
        return outputs._replace(logits=break_ties(outputs.logits))

    def _compiled_outputs(self, states: np.ndarray, config: Configuration) -> Outputs:
        source: Any = self._source
        packed = self._packed or source.packed()
        return Outputs(
            *forward(packed, states, config.mines, config.promises_zero, source.architecture.start).swapaxes(0, 1)
        )


def _joined(parts: tuple[Any, ...]) -> np.ndarray | None:
    return None if parts[0] is None else np.concatenate(parts)
