"""The learning task on top of the rules: its keywords, spaces, rewards and step limit."""

import warnings
from typing import Any

import numpy as np
from gymnasium import spaces

from mines_env._support.checks import check_choice, check_finite, check_integer
from mines_env.config import OPENED_MINE, Configuration, FieldState
from mines_env.engine.boards import Boards

OBSERVATIONS = ("state", "one_hot")
PLANES = len(FieldState)
NO_LIMIT = 2**63 - 1

# What compiled code needs to know of a task.
SETTINGS = np.dtype(
    [
        ("reveal_reward", np.float64),
        ("win_reward", np.float64),
        ("mine_reward", np.float64),
        ("repeat_reward", np.float64),
        ("max_steps", np.int64),
        ("max_episode_steps", np.int64),
        ("mines", np.int64),
    ]
)

# Minari hands its own options to every reset.
_MINARI_OPTIONS = ("minari_autoseed",)


def default_max_steps(config: Configuration) -> int:
    return 2 * config.cells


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
        max_steps = default_max_steps(config) if max_steps is None else max_steps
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

    def limit_episodes(self, max_episode_steps: int | None) -> None:
        """Add the outer limit of `gymnasium.make`, which truncates even a step that ends the game."""
        if max_episode_steps is not None and max_episode_steps != -1:  # Gymnasium's two ways to say none.
            self.settings["max_episode_steps"] = check_integer("max_episode_steps", max_episode_steps, 1, NO_LIMIT)

    def observation_space(self, num_envs: int | None = None) -> spaces.Box:
        """The space of one observation, or of a batch of them."""
        space = spaces.Box(0, 1 if self.is_one_hot else OPENED_MINE, self.observation_shape, np.uint8)
        if num_envs is not None:
            # Gymnasium's batch_space stores four bytes of bounds for every entry, twice what the boards take.
            shape = space._shape = (num_envs, *self.observation_shape)
            for bound in ("low", "high", "bounded_below", "bounded_above"):
                setattr(space, bound, np.broadcast_to(getattr(space, bound), shape))
        return space

    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self.config.cells)


def layout_option(boards: Boards, options: Any, also_known: tuple[str, ...] = ()) -> np.ndarray | None:
    """The checked layout in the options of a reset, if any. Unknown keys warn."""
    if options is None:
        return None
    if not isinstance(options, dict):
        raise TypeError(f"options must be a dict or None, got {options!r}")
    known = ("layout", *also_known)
    if unknown := [key for key in options if key not in known + _MINARI_OPTIONS]:
        warnings.warn(f"reset ignores the options {unknown}; it knows {list(known)}", stacklevel=3)
    return None if options.get("layout") is None else boards.fitting_layout(options["layout"])


def warn_of_finished_game() -> None:
    warnings.warn("step() was called on a finished game, which changes nothing: call reset()", stacklevel=3)
