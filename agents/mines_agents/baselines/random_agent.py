"""The floor of every comparison."""

import secrets

import numpy as np

from mines_agents.agent import WithoutNetwork, check_states
from mines_env.config import UNOPENED, Configuration, config_of
from mines_env.engine.boards import consecutive_seeds
from mines_env.engine.randomness import derive_seeds


class RandomAgent(WithoutNetwork):
    """Opens one of the unopened cells, each equally likely."""

    name = "random"

    def act(self, states: np.ndarray, config: Configuration | str, seeds: np.ndarray | None = None) -> np.ndarray:
        config = config_of(config)
        states = check_states(states, config)
        if seeds is None:
            seeds = consecutive_seeds(secrets.randbits(64), len(states))
        unopened_so_far = np.cumsum(states.reshape(len(states), config.cells) == UNOPENED, axis=1)
        picks = derive_seeds(seeds, 0) % np.maximum(unopened_so_far[:, -1], 1).astype(np.uint64)
        return (unopened_so_far > picks.astype(np.int64)[:, None]).argmax(axis=1)
