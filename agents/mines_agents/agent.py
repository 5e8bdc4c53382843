"""What an agent is: anything that turns visible boards into moves."""

import inspect
from typing import Any, Protocol, runtime_checkable

import numpy as np

from mines_env._support.checks import InputError, check_grid
from mines_env.config import OPENED_MINE, Configuration, check_config


class Agent(Protocol):
    """An agent keeps no memory of a game: it may be handed any positions, in any order.

    One that needs chance takes a third argument, `seeds`: a uint64 for each position, fixed by the
    game and the move number, and unrelated to the layout.
    """

    def act(self, states: np.ndarray, config: Configuration) -> np.ndarray:
        """One action, `y * width + x`, for each state layer of uint8 (n, height, width)."""
        ...


@runtime_checkable
class PlaysAlone(Protocol):
    """A user's model that needs an environment around it. Evaluation replays its moves to judge them."""

    def play_alone(self, config: Configuration, resets: list[dict[str, Any]]) -> list[list[int]]:
        """The actions of each game, which an environment starts with these arguments of `reset`."""
        ...


@runtime_checkable
class Replies(Protocol):
    """An agent whose moves are read from replies, which may be invalid and are dear."""

    batch_size: int

    def act_and_count(
        self, states: np.ndarray, config: Configuration, seeds: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The actions, and the invalid replies before each."""
        ...


class Model(Protocol):
    """A Stable-Baselines3 model or policy, which `evaluate` takes in place of an agent."""

    observation_space: Any

    def predict(self, observation: Any, *arguments: Any, **keywords: Any) -> Any:
        """Actions for a batch of observations, and the model's memory."""
        ...


def check_states(states: Any, config: Configuration) -> np.ndarray:
    checked = check_grid("states", states, OPENED_MINE, ndim=3)
    if checked.shape[1:] != check_config(config).shape:
        raise InputError(f"states must have the shape (n, {config.height}, {config.width}), got {checked.shape}")
    return checked


def takes_seeds(agent: Agent) -> bool:
    return "seeds" in inspect.signature(agent.act).parameters


def agent_name(agent: Agent | PlaysAlone) -> str:
    name = getattr(agent, "name", None)
    return name if isinstance(name, str) else type(agent).__name__
