"""What a method's learner must offer, and its settings with a user's changes."""

import pkgutil
from collections.abc import Callable
from typing import Any, ClassVar, Protocol

from mines_agents.network.base import Network
from mines_agents.network.names import GRAPH, NetworkChoice
from mines_agents.run_folders.methods import METHODS
from mines_agents.run_folders.recipe import Recipe
from mines_env.config import Configuration
from mines_env.plumbing.checks import InputError, check_choice, check_finite, check_integer
from mines_env.task.keywords import RewardKeywords

MOST_BOARDS = 32

_LARGEST_COUNT = 2**20

# A learner calls it before each update, with its steps since the last call and what it has measured. It returns
# whether to go on.
Report = Callable[[int, dict[str, float]], bool]


class Learner(Protocol):
    settings: ClassVar[dict[str, Any]]
    shares: ClassVar[tuple[str, ...]]  # The settings that run from 0 to 1.
    # What trains from scratch would wreck what a network knows, so fine-tuning scales some settings.
    for_fine_tuning: ClassVar[dict[str, float]]
    for_other_networks: ClassVar[dict[str, Any]]  # Settings that differ for any network but the graph network.

    network: Network
    optimizer: Any

    def __init__(self, network: Network, recipe: Recipe, boards: list[Configuration], seed: int) -> None: ...

    def learn(self, report: Report) -> None:
        """Learn until `report` says to stop. It keeps the recipe's `steps_done` and `progress` up to date."""
        ...


def cooled(progress: float, cool_down: float) -> float:
    """A factor on the learning rate. It falls from 1 to 0 over the last share `cool_down` of the budget."""
    return min(1.0, (1 - progress) / cool_down) if cool_down else 1.0


def learner_of(method: str) -> type[Learner]:
    return pkgutil.resolve_name(METHODS[check_choice("method", method, METHODS)].learner)


def checked_settings(
    method: str, network: NetworkChoice, changes: dict[str, float], fine_tuning: bool
) -> dict[str, Any]:
    """All of a method's settings, with the user's changes."""
    learner = learner_of(method)
    defaults = dict(learner.settings)
    if network != GRAPH:
        defaults |= learner.for_other_networks
    if fine_tuning:
        defaults |= {name: round(defaults[name] * scale, 12) for name, scale in learner.for_fine_tuning.items()}
    numbers = [name for name, value in defaults.items() if isinstance(value, int | float)]
    rewards = list(RewardKeywords.__annotations__) if "rewards" in defaults else []
    for name, value in changes.items():
        if check_choice("a setting", name, [*numbers, *rewards]) in rewards:
            defaults["rewards"] = defaults["rewards"] | {name: check_finite(name, value)}
        elif isinstance(defaults[name], int):
            if isinstance(value, float):
                raise InputError(f"{name} must be a whole number, got {value}")
            check_integer(name, value, MOST_BOARDS if name in ("n_envs", "batch_size") else 1, _LARGEST_COUNT)
        elif check_finite(name, value) < 0:
            raise InputError(f"{name} must be at least 0, got {value}")
        elif name in learner.shares and value > 1:
            raise InputError(f"{name} must be from 0 to 1, got {value}")
    return defaults | {name: value for name, value in changes.items() if name not in rewards}
