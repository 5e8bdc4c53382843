"""The two ways to learn, and their settings."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from mines_agents.network.module import MinesweeperNetwork
from mines_agents.training import imitation, ppo
from mines_env.config import Configuration
from mines_env.shared.checks import InputError, check_choice, check_finite, check_integer

MOST_BOARDS = 32
FEW_STEPS = 100_000

_LARGEST_COUNT = 2**20
_SHARES = ("gamma", "gae_lambda", "skip_obvious", "kept_share")
# What trains from scratch would wreck what a network knows, so fine-tuning scales these settings.
_FOR_FINE_TUNING = {"learning_rate": 0.1, "early_ent_coef": 0.0}


class Learner(Protocol):
    network: MinesweeperNetwork
    optimizer: Any

    @property
    def figures(self) -> dict[str, float]:
        """What the last update measured, such as its losses."""
        ...

    def update(self, learning_rate: float, progress: float) -> int:
        """Learn a little, with this share of the budget spent, and return the steps that it took."""
        ...


class Method(NamedTuple):
    learner: Callable[[MinesweeperNetwork, list[Configuration], dict[str, Any], int], Learner]
    settings: dict[str, Any]
    for_few_steps: dict[str, Any]


METHODS = {
    "ppo": Method(ppo.PpoLearner, ppo.SETTINGS, ppo.FOR_FEW_STEPS),
    "imitation": Method(imitation.ImitationLearner, imitation.SETTINGS, {}),
}


def checked_settings(method: str, changes: dict[str, float], fine_tuning: bool, steps: int | None) -> dict[str, Any]:
    """All of a method's settings, with the user's changes."""
    defaults = dict(METHODS[check_choice("method", method, METHODS)].settings)
    if steps is not None and check_integer("steps", steps, 1) <= FEW_STEPS:
        defaults |= METHODS[method].for_few_steps
    if fine_tuning:
        defaults |= {
            name: round(defaults[name] * scale, 12) for name, scale in _FOR_FINE_TUNING.items() if name in defaults
        }
    numbers = [name for name, value in defaults.items() if isinstance(value, int | float)]
    rewards = defaults.get("rewards", {})
    for name, value in changes.items():
        if check_choice("a setting", name, [*numbers, *rewards]) in rewards:
            defaults["rewards"] = defaults["rewards"] | {name: check_finite(name, value)}
        elif isinstance(defaults[name], int):
            if isinstance(value, float):
                raise InputError(f"{name} must be a whole number, got {value}")
            check_integer(name, value, MOST_BOARDS if name in ("n_envs", "batch_size") else 1, _LARGEST_COUNT)
        elif check_finite(name, value) < 0:
            raise InputError(f"{name} must be at least 0, got {value}")
        elif name in _SHARES and value > 1:
            raise InputError(f"{name} must be from 0 to 1, got {value}")
    return defaults | {name: value for name, value in changes.items() if name not in rewards}
