"""What an agent is: anything that turns visible boards into moves."""

import inspect
from collections.abc import Callable
from itertools import dropwhile
from typing import Any, NoReturn, Protocol

import numpy as np

from mines_env.config import OPENED_MINE, Configuration, config_of
from mines_env.engine.randomness import derive_seeds
from mines_env.plumbing.checks import InputError, check_grid

_STOCK_PACKAGES = ("mines_agents.", "sb3_contrib.", "stable_baselines3.")
_AGENT_STREAM = 2**63  # Far from the game numbers, whose streams lay the mines.


class Agent(Protocol):
    """An agent keeps no memory of a game: it may be handed any positions, in any order.

    One that needs chance takes a third argument, `seeds`: a uint64 for each position, fixed by the
    game and the move number. They are as good as random beside the mines, but they are made from the game's seed,
    and are no secret.

    Two attributes are optional. `name` is what tables and records call the agent. `weights_hash` is a string that
    changes whenever its play may change, so that an evaluation can resume without playing any game again.

    A method `act_several`, with the arguments of `act`, is optional too. It returns a list of one or more actions for
    each position. An evaluation then plays those in order, but for any that have opened meanwhile, and asks again.
    """

    def act(self, states: np.ndarray, config: Configuration) -> np.ndarray:
        """One action, `y * width + x`, for each state layer of uint8 (n, height, width)."""
        ...


class Model(Protocol):
    """Anything with the `predict` of Stable-Baselines3, which `evaluate` takes in place of an agent."""

    def predict(self, observation: Any, *arguments: Any, **keywords: Any) -> Any:
        """Actions for a batch of observations, and the model's memory."""
        ...


def check_states(states: Any, config: Configuration | str) -> np.ndarray:
    config = config_of(config)
    checked = check_grid("states", states, OPENED_MINE, ndim=3)
    if checked.shape[1:] != config.shape:
        raise InputError(f"states must have the shape (n, {config.height}, {config.width}), got {checked.shape}")
    return checked


class WithoutNetwork:
    """The base of our agents that have no network."""

    def save(self, folder: Any, *, overwrite: bool = False) -> NoReturn:
        """Refuse, since only one of our networks or a module can become a run folder."""
        raise InputError(f"{agent_name(self)} has no network of ours and no module, so it cannot become a run folder")


class FunctionAgent(WithoutNetwork):
    """A plain function, taken as `act`."""

    def __init__(self, function: Callable[..., np.ndarray]) -> None:
        self.act = function
        self.name = getattr(function, "name", None) or getattr(function, "__name__", type(function).__name__)
        self.weights_hash = weights_hash_of(function)


def as_agent(agent: Any) -> Agent:
    if has_method(agent, "act"):
        return agent
    if isinstance(agent, type) or not can_call(agent, "states", "config"):
        raise TypeError(
            f"agent must be a name, a function of (states, config), or an object with such a method act, got {agent!r}"
        )
    return FunctionAgent(agent)


def is_sb3(model: object) -> bool:
    return any(kind.__module__.startswith("stable_baselines3.") for kind in type(model).__mro__)


def has_method(holder: Any, name: str) -> bool:
    return callable(getattr(holder, name, None))


def _holders_of(thing: object, method: str) -> list[object]:
    """The object itself and its classes, from the one whose method of this name is called."""
    holders = [thing, *type(thing).__mro__]
    return list(dropwhile(lambda holder: method not in getattr(holder, "__dict__", {}), holders))


def stands_in_for_act(agent: object, method: str) -> bool:
    """Whether an agent has this other way to choose, and did not inherit it and then change `act`."""
    return has_method(agent, method) and len(_holders_of(agent, method)) >= len(_holders_of(agent, "act"))


def is_overridden(thing: object, *methods: str) -> bool:
    """Whether a user's subclass, or the object itself, has replaced one of these methods of ours or of SB3."""
    holders = [_holders_of(thing, method)[0] for method in methods]
    return any(holder is thing or not holder.__module__.startswith(_STOCK_PACKAGES) for holder in holders)


def takes(function: Callable[..., Any], argument: str) -> bool:
    return argument in inspect.signature(function).parameters


def can_call(function: Any, *arguments: Any) -> bool:
    """Whether the arguments fit its signature, with `seeds` beside them if it takes those."""
    try:
        inspect.signature(function).bind(*arguments, **{"seeds": None} if takes(function, "seeds") else {})
    except (TypeError, ValueError):
        return False
    return True


def move_seeds(game_seeds: np.ndarray, move: int) -> np.ndarray:
    """The `seeds` that an agent gets for one move of these games."""
    return derive_seeds(game_seeds, _AGENT_STREAM + move)


def agent_name(agent: object) -> str:
    name = getattr(agent, "name", None)
    return name if isinstance(name, str) else type(agent).__name__


def weights_hash_of(agent: object) -> str:
    declared = getattr(agent, "weights_hash", None)
    return "" if declared is None else str(declared).strip()
