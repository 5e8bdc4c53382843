"""The environments' keywords. Each is declared here once, and `MinesweeperEnv` describes it.

An environment is a dataclass that inherits them. So they are its arguments, and then its attributes.
"""

from dataclasses import asdict, dataclass, fields
from typing import Any, NoReturn

import numpy as np

from mines_env.config import Configuration
from mines_env.engine.stepping import SETTINGS
from mines_env.plumbing.checks import InputError, check_boolean, check_finite, check_integer

NO_LIMIT = 2**63 - 1


@dataclass(kw_only=True, eq=False, repr=False)
class Rewards:
    reveal_reward: float = 1.0
    safe_reward: float = 0.0
    blind_reward: float | None = None
    win_reward: float = 1.0
    mine_reward: float = -1.0
    repeat_reward: float = -0.05


@dataclass(kw_only=True, eq=False, repr=False)
class PlayKeywords(Rewards):
    """Those of every environment. They cannot be set afterwards, which would change only what it says."""

    max_steps: int | None = None
    risks: bool = False
    risk_reward: float = 0.0
    num_layouts: int | None = None
    first_layout: int = 0

    _is_made = False

    def __post_init__(self) -> None:
        for name in (*REWARDS, "risk_reward"):
            if name != "blind_reward" or self.blind_reward is not None:
                setattr(self, name, check_finite(name, getattr(self, name)))
        if self.max_steps is not None:
            self.max_steps = check_integer("max_steps", self.max_steps, 1, NO_LIMIT)
        if self.num_layouts is not None:
            self.num_layouts = check_integer("num_layouts", self.num_layouts, 1, 2**32 - 1)
        self.risks = check_boolean("risks", self.risks)
        self.first_layout = check_integer("first_layout", self.first_layout, 0, 2**63 - 2**32)
        if self.first_layout and self.num_layouts is None:
            raise InputError("first_layout needs num_layouts: how many seeds to play from it on")
        self._is_made = True

    def __setattr__(self, name: str, value: Any) -> None:
        if name in FIXED_NAMES and self._is_made:
            refuse_to_set(name)
        super().__setattr__(name, value)


@dataclass(kw_only=True, eq=False, repr=False)
class BoardKeywords(PlayKeywords):
    """Those of an environment with one board, which is its `config`."""

    level: str = "beginner"
    width: int | None = None
    height: int | None = None
    mines: int | None = None
    mine_rate: float | None = None
    first_click: str = "safe"

    def __post_init__(self) -> None:
        self.config = Configuration.from_level(
            self.level,
            width=self.width,
            height=self.height,
            mines=self.mines,
            mine_rate=self.mine_rate,
            first_click=self.first_click,
        )
        vars(self).update(asdict(self.config))
        super().__post_init__()


REWARDS = tuple(field.name for field in fields(Rewards))
PLAY_KEYWORDS = tuple(field.name for field in fields(PlayKeywords))
FIXED_NAMES = frozenset(
    [*(field.name for field in fields(BoardKeywords)), "observation", "config", "boards", "weights"]
)


class FixedKeywordError(InputError, AttributeError):
    """A program has tried to change what an environment was made with."""


def refuse_to_set(name: str) -> NoReturn:
    raise FixedKeywordError(
        f"{name} cannot be set: an environment keeps what it was made with. To change the board between episodes, "
        "use Minesweeper-Mixed-v0 and its set_boards. For anything else, make a new environment"
    )


def usual_max_steps(config: Configuration) -> int:
    return 2 * config.cells


def step_settings(keywords: PlayKeywords, config: Configuration, max_episode_steps: int | None = None) -> np.ndarray:
    """What the compiled step needs to know, as one record of `SETTINGS`.

    `max_episode_steps` is the outer limit of `gymnasium.make`, which truncates even a step that ends the game.
    """
    if max_episode_steps is None or max_episode_steps == -1:  # Gymnasium's two ways to say none.
        max_episode_steps = NO_LIMIT
    values = {name: getattr(keywords, name) for name in REWARDS}
    if keywords.blind_reward is None:
        values["blind_reward"] = keywords.safe_reward
    values["max_steps"] = keywords.max_steps or usual_max_steps(config)
    values["max_episode_steps"] = check_integer("max_episode_steps", max_episode_steps, 1, NO_LIMIT)
    values["mines"] = config.mines
    return np.array([tuple(values[name] for name in SETTINGS.names or ())], SETTINGS)
