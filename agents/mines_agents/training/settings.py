"""What a method's learner must offer, and its settings with a user's changes."""

import pkgutil
from collections.abc import Callable
from typing import Any, ClassVar, Protocol

from mines_agents.networks.base import Network
from mines_agents.networks.names import GRAPH
from mines_agents.run_folders.methods import LARGEST_COUNT, METHODS
from mines_agents.run_folders.recipe import Recipe
from mines_env.config import Configuration
from mines_env.plumbing.checks import InputError, check_choice, check_finite, check_integer
from mines_env.task.keywords import REWARDS

MOST_BOARDS = 32
_LEAST = {"n_envs": MOST_BOARDS, "batch_size": MOST_BOARDS, "learning_starts": 0}

# A learner calls it before each update, with its steps and its finished games since the last call, and what it has
# measured. It returns whether to go on.
Report = Callable[[int, int, dict[str, float]], bool]


class Learner(Protocol):
    settings: ClassVar[dict[str, Any]]
    shares: ClassVar[tuple[str, ...]]  # The settings that run from 0 to 1.
    for_other_networks: ClassVar[dict[str, Any]]  # Settings that differ for any network but the graph network.

    network: Network
    optimizer: Any

    def __init__(self, network: Network, recipe: Recipe, boards: list[Configuration], seed: int) -> None: ...

    def learn(self, report: Report) -> None:
        """Learn until `report` says to stop. It keeps the recipe's `steps_done` and `progress` up to date."""
        ...


def linear_decay(progress: float, cool_down: float) -> float:
    """A factor on the learning rate. It falls from 1 to 0 over the last share `cool_down` of the budget."""
    return min(1.0, (1 - progress) / cool_down) if cool_down else 1.0


def learner_of(method: str) -> type[Learner]:
    return pkgutil.resolve_name(METHODS[check_choice("method", method, METHODS)].learner)


def default_settings(method: str, network: str) -> dict[str, Any]:
    learner = learner_of(method)
    return learner.settings | ({} if network == GRAPH else learner.for_other_networks)


def changed_settings(method: str, settings: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """All of a method's settings, with the user's changes. A changed one is held, and loses its schedule.

    A reward is named alone, or in a dict as `rewards`.
    """
    learner = learner_of(method)
    numbers = [name for name in learner.settings if name not in ("rewards", "schedules")]
    rewards = list(REWARDS) if "rewards" in learner.settings else []
    changes = dict(changes)
    settings = dict(settings)
    if rewards:
        changes = changes.pop("rewards", {}) | changes
        unchanged = {name: points for name, points in settings["schedules"].items() if name not in changes}
        settings["schedules"] = changes.pop("schedules", unchanged)
    for name, value in changes.items():
        if check_choice("a setting", name, [*numbers, *rewards]) in rewards:
            amount = None if name == "blind_reward" and value is None else check_finite(name, value)
            settings["rewards"] = settings["rewards"] | {name: amount}
            continue
        if isinstance(learner.settings[name], int):
            if isinstance(value, float):
                raise InputError(f"{name} must be a whole number, got {value}")
            check_integer(name, value, _LEAST.get(name, 1), LARGEST_COUNT)
        elif check_finite(name, value) < 0:
            raise InputError(f"{name} must be at least 0, got {value}")
        elif name in learner.shares and value > 1:
            raise InputError(f"{name} must be from 0 to 1, got {value}")
        settings[name] = value
    return settings
