"""A trained network as an agent."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from mines_agents.agent import check_states
from mines_agents.network.module import MinesweeperNetwork
from mines_agents.network.storage import checksum
from mines_agents.training.recipe import Recipe
from mines_env.config import Configuration

_CELLS_AT_ONCE = 16_000  # About what keeps a layer's features in the processor's cache.
_SAME_LOGIT = 1e-3


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class NetworkAgent:
    """Plays the network's most likely move. It sees the visible board and the configuration alone.

    An agent from a run folder, which has a `recipe`, starts at (2, 2) where a zero is promised.
    """

    def __init__(self, network: MinesweeperNetwork, name: str = "network", recipe: Recipe | None = None) -> None:
        self.network = network
        self.name = name
        self.recipe = recipe

    @property
    def weights_hash(self) -> str:
        return checksum(self.network.state_dict())

    def act(self, states: np.ndarray, config: Configuration) -> np.ndarray:
        states = check_states(states, config)
        logits = self._logits(states, config)
        # Cells that are alike differ only by rounding, which depends on the batch. Take the first of them.
        actions = (logits >= logits.amax(dim=1, keepdim=True) - _SAME_LOGIT).numpy().argmax(axis=1)
        if self.recipe is not None and config.first_click in ("opening", "no_guess"):
            # The network is not told the rule, and its corner would waste the promised zero.
            start = min(2, config.height // 2) * config.width + min(2, config.width // 2)
            actions[~states.any(axis=(1, 2))] = start
        return actions

    def policy(self, states: np.ndarray, config: Configuration) -> np.ndarray:
        """The probability that the network gives each move, as float32 (n, height, width)."""
        states = check_states(states, config)
        return self._logits(states, config).softmax(dim=1).numpy().reshape(states.shape)

    def _logits(self, states: np.ndarray, config: Configuration) -> torch.Tensor:
        logits = torch.empty(len(states), config.cells)
        on_cpu = self.network.risk.weight.device.type == "cpu"
        size = max(1, _CELLS_AT_ONCE * (1 if on_cpu else 64) // config.cells)
        # The layers are too small to gain from threads; `evaluate` has worker processes instead.
        with torch.no_grad(), torch_threads(1):
            for first in range(0, len(states), size):
                logits[first : first + size] = self.network(states[first : first + size], config.mines).logits
        return logits
