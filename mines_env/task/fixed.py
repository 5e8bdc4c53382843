"""An environment keeps what it was made with. Setting a keyword afterwards would change only what it says."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NoReturn

from mines_env.config import Configuration
from mines_env.plumbing.checks import InputError
from mines_env.task.keywords import KEYWORDS

FIXED_NAMES = (*KEYWORDS, "config", "boards", "weights")


class FixedKeywordError(InputError, AttributeError):
    """A program has tried to change what an environment was made with."""


def refuse_to_set(name: str) -> NoReturn:
    raise FixedKeywordError(
        f"{name} cannot be set: an environment keeps what it was made with. To change the board between episodes, "
        "use Minesweeper-Mixed-v0 and its set_boards. For anything else, make a new environment"
    )


def made_with(keywords: Mapping[str, Any], config: Configuration) -> dict[str, Any]:
    """The values of `FixedKeywords` for an environment of one board."""
    return {**keywords, **asdict(config), "config": config}


class FixedKeywords:
    """Makes each keyword an attribute that can be read and not set. A subclass puts their values in `_made_with`."""

    _made_with: Mapping[str, Any]
    boards: list[Configuration]
    config: Configuration
    num_layouts: int | None


def _read_only(name: str) -> property:
    def read(env: FixedKeywords) -> Any:
        try:
            return env._made_with[name]
        except KeyError:
            raise AttributeError(f"{type(env).__name__} has no {name}") from None

    return property(read, lambda _env, _value: refuse_to_set(name), doc="It cannot be set.")


# Properties, because a `__setattr__` would slow every reset down.
for _name in FIXED_NAMES:
    setattr(FixedKeywords, _name, _read_only(_name))
