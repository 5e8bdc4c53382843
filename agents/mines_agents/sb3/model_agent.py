"""A user's own Stable-Baselines3 model as an agent."""

import inspect
from typing import Any

import numpy as np
from gymnasium import spaces

from mines_agents.network.agent import NetworkAgent
from mines_agents.network.module import as_arrays
from mines_agents.network.storage import checksum
from mines_agents.sb3.transfer import network_of
from mines_env._support.checks import InputError
from mines_env.config import UNOPENED, Configuration
from mines_env.task import PLANES, one_hot


def agent_of_model(model: Any) -> Any:
    network = network_of(model)
    return ModelAgent(model) if network is None else NetworkAgent(network, type(model).__name__)


class ModelAgent:
    """Plays a model's most likely move, on the observation that it was trained on, with masks if it takes them."""

    def __init__(self, model: Any) -> None:
        self.name = type(model).__name__
        self._policy = getattr(model, "policy", model)  # Unlike the model, this can be sent to a worker.
        self.weights_hash = checksum(as_arrays(self._policy.state_dict()))

    def act(self, states: np.ndarray, config: Configuration) -> np.ndarray:
        masks = states.reshape(len(states), -1) == UNOPENED
        space = self._policy.observation_space
        observations: Any
        if isinstance(space, spaces.Dict):  # From the wrappers in mines_env.wrappers.
            extras = {
                np.dtype(np.int8): masks.astype(np.int8),
                np.dtype(np.int32): np.full((len(states), 1), config.mines),
            }
            observations = {
                key: extras[part.dtype] if part.dtype in extras else _boards(part, states, config)
                for key, part in space.items()
            }
        else:
            observations = _boards(space, states, config)
        takes_masks = "action_masks" in inspect.signature(self._policy.predict).parameters
        return self._policy.predict(
            observations, deterministic=True, **({"action_masks": masks} if takes_masks else {})
        )[0]


def _boards(space: spaces.Space, states: np.ndarray, config: Configuration) -> np.ndarray:
    if space.shape in (config.shape, (config.cells,)):
        return states.reshape(len(states), *space.shape)
    if space.shape in ((PLANES, *config.shape), (PLANES * config.cells,)):
        return one_hot(states).reshape(len(states), *space.shape)
    raise InputError(
        f"the model was trained on observations of shape {space.shape}, which a {config} board does not give"
    )
