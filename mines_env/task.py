"""The learning task on top of the rules: its keywords, spaces, rewards and step limit."""

import inspect
import warnings
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from mines_env.config import OPENED_MINE, Configuration, FieldState
from mines_env.engine.batch import Batch
from mines_env.engine.stepping import SETTINGS
from mines_env.game import new_boards
from mines_env.shared.checks import check_choice, check_finite, check_integer

OBSERVATIONS = ("state", "one_hot")
PLANES = len(FieldState)
NO_LIMIT = 2**63 - 1


def one_hot(states: np.ndarray) -> np.ndarray:
    """State layers (..., height, width) as the one-hot observation (..., 12, height, width)."""
    codes = np.arange(PLANES, dtype=np.uint8)[:, None, None]
    return (states[..., None, :, :] == codes).view(np.uint8)


class Task:
    """The keywords that every form of the environment takes, checked. `MinesweeperEnv` describes them."""

    def __init__(
        self,
        *,
        level: str = "beginner",
        width: int | None = None,
        height: int | None = None,
        mines: int | None = None,
        mine_rate: float | None = None,
        first_click: str = "safe",
        observation: str = "state",
        reveal_reward: float = 1.0,
        win_reward: float = 1.0,
        mine_reward: float = -1.0,
        repeat_reward: float = -0.05,
        max_steps: int | None = None,
    ) -> None:
        self.config = config = Configuration.from_level(
            level, width=width, height=height, mines=mines, mine_rate=mine_rate, first_click=first_click
        )
        self.is_one_hot = check_choice("observation", observation, OBSERVATIONS) == "one_hot"
        self.observation_shape = (PLANES, *config.shape) if self.is_one_hot else config.shape
        max_steps = 2 * config.cells if max_steps is None else max_steps
        settings = (
            check_finite("reveal_reward", reveal_reward),
            check_finite("win_reward", win_reward),
            check_finite("mine_reward", mine_reward),
            check_finite("repeat_reward", repeat_reward),
            check_integer("max_steps", max_steps, 1, NO_LIMIT),
            NO_LIMIT,
            config.mines,
        )
        self.settings = np.array([settings], SETTINGS)

    @classmethod
    def from_arguments(cls, arguments: dict[str, Any]) -> Self:
        """The task that an environment's `locals()` name."""
        return cls(**{name: arguments[name] for name in KEYWORDS if name in arguments})

    def limit_episodes(self, max_episode_steps: int | None) -> None:
        """Add the outer limit of `gymnasium.make`, which truncates even a step that ends the game."""
        if max_episode_steps is not None and max_episode_steps != -1:  # Gymnasium's two ways to say none.
            self.settings["max_episode_steps"] = check_integer("max_episode_steps", max_episode_steps, 1, NO_LIMIT)

    def new_batch(self, size: int, num_threads: int = 1) -> Batch:
        boards = new_boards(self.config, check_integer("num_envs", size, 1))
        return Batch(boards, self.settings, self.observation_shape, num_threads)

    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1 if self.is_one_hot else OPENED_MINE, self.observation_shape, np.uint8)

    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self.config.cells)


KEYWORDS = tuple(inspect.signature(Task).parameters)


def draw_seed(generator: np.random.Generator) -> int:
    """A game's seed from a generator that a user has set as `np_random`."""
    return int(generator.integers(2**64, dtype=np.uint64))


def warn_of_finished_game() -> None:
    warnings.warn("step() was called on a finished game, which changes nothing: call reset()", stacklevel=3)
