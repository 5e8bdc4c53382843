"""A language model as an agent."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mines_agents.agent import check_states, takes, weights_hash_of
from mines_env.config import Configuration
from mines_env.engine.boards import NO_MOVE
from mines_env.engine.randomness import derive_seeds
from mines_env.shared.checks import InputError, check_integer
from mines_env.text.moves import read_move
from mines_env.text.prompts import complaint_about, position_prompt

_NO_NAME, _TRIES = "language model", 3


class ModelError(OSError):
    """A model gave no reply: it refused, or its server failed. That is never scored as a wrong answer."""


class LanguageAgent:
    """Plays by the prompts and the `read_move` of `Minesweeper-Text-v1`. No move is ever made up for the model.

    A reply with no legal move is *invalid*: it opens nothing, and the next prompt says why.

    Args:
        reply_to: From a list of prompts to a list of replies. If it has an argument `seeds`, it gets an int for
            each prompt, fixed by the game, the move and the try.
        name: For tables and records. By default that of `reply_to`, if it has a `name`.
        tries: The invalid replies in a row after which a game is truncated.
        batch_size: The games that `evaluate` plays side by side, and so the most prompts in one call.
    """

    may_pass = True

    def __init__(
        self,
        reply_to: Callable[..., Sequence[str | None]],
        name: str | None = None,
        *,
        tries: int = _TRIES,
        batch_size: int = 100,
    ) -> None:
        if not callable(reply_to):
            raise TypeError(f"reply_to must be a function from a list of prompts to their replies, got {reply_to!r}")
        self.name = name or getattr(reply_to, "name", _NO_NAME)
        self.tries, self.batch_size = check_integer("tries", tries, 1), check_integer("batch_size", batch_size, 1)
        self._reply_to = reply_to

    @property
    def is_named(self) -> bool:
        """Whether the name says which model this is."""
        return self.name != _NO_NAME

    @property
    def weights_hash(self) -> str:
        """Identifies what the name leaves out, so that an evaluation resumes only with the same model and options."""
        model = getattr(self._reply_to, "name", self.name)
        identity = (str(model), self.tries, weights_hash_of(self._reply_to))
        return "" if identity == (self.name, _TRIES, "") else hashlib.sha256(repr(identity).encode()).hexdigest()

    def act(self, states: np.ndarray, config: Configuration, seeds: np.ndarray | None = None) -> np.ndarray:
        """One action for each state layer of uint8 (n, height, width), or -1 where every try was invalid."""
        return self.act_and_count(states, config, np.zeros(len(states), np.uint64) if seeds is None else seeds)[0]

    def act_and_count(
        self, states: np.ndarray, config: Configuration, seeds: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The actions, and the invalid replies before each."""
        states = check_states(states, config)
        actions, invalid = np.full(len(states), NO_MOVE), np.zeros(len(states), int)
        complaints = dict.fromkeys(range(len(states)), "")
        for attempt in range(self.tries):
            if not (asked := list(complaints)):
                break
            prompts = [
                position_prompt(states[game], config.mines, first_click=config.first_click, complaint=complaint)
                for game, complaint in complaints.items()
            ]
            for game, reply in zip(asked, self._ask(prompts, derive_seeds(seeds[asked], attempt)), strict=True):
                cell = read_move(reply)
                complaints[game] = complaint_about(cell, states[game])
                if cell is None or complaints[game]:
                    invalid[game] += 1
                else:
                    actions[game] = cell[0] * config.width + cell[1]
                    del complaints[game]
        return actions, invalid

    def _ask(self, prompts: list[str], seeds: np.ndarray) -> list[str]:
        extra = {"seeds": seeds.tolist()} if takes(self._reply_to, "seeds") else {}
        replies = [one for one in checked_replies(self._reply_to(prompts, **extra), len(prompts)) if one is not None]
        if refused := len(prompts) - len(replies):
            raise ModelError(f"{self.name} refused {refused} of {len(prompts)} prompts, so those games cannot go on")
        return replies


def checked_replies(replies: Any, count: int) -> list[str | None]:
    if isinstance(replies, str) or not hasattr(replies, "__iter__"):
        raise TypeError(f"reply_to must return a list with a reply for each prompt, got {type(replies).__name__}")
    listed = list(replies)
    if stray := [reply for reply in listed if not isinstance(reply, str | None)]:
        raise TypeError(f"reply_to must return strings, or None for a refusal, got {type(stray[0]).__name__}")
    if len(listed) != count:
        raise InputError(f"reply_to must return one reply for each of {count} prompts, got {len(listed)}")
    return listed
