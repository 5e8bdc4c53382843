"""A language model as an agent."""

import hashlib
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mines_agents.agent import check_states, takes, weights_hash_of
from mines_agents.language.prompts import PromptFunction, check_prompt, identity_of, prompt_of
from mines_agents.language.replies import checked_replies, understand
from mines_env.config import Configuration, config_of
from mines_env.engine.boards import NO_MOVE
from mines_env.engine.randomness import derive_seeds
from mines_env.plumbing.checks import check_integer
from mines_env.text.moves import Reader, check_reader
from mines_env.text.prompts import complaint_about

_NO_NAME = "language model"
_TRIES = 3


class ModelError(OSError):
    """A model gave no reply: it refused, or its server failed. That is never scored as a wrong answer."""


class LanguageAgent:
    """Plays by the prompts and the `read_move` of `Minesweeper-Text-v1`. No move is ever made up for the model.

    A reply that is cut off, or has no legal move, is *invalid*: it opens nothing, and the next prompt says why.

    Args:
        reply_to: From a list of prompts to a list of replies. If it has an argument `seeds`, it gets an int for
            each prompt, fixed by the game, the move and the try.
        name: For tables and records. By default that of `reply_to`, if it has a `name`.
        tries: The invalid replies in a row after which a game is truncated.
        batch_size: The games that `evaluate` plays side by side, and so the most prompts in one call.
        prompt: Your own, as a function of `(state, mines)` that gives a string or chat messages. It should say how
            to declare an answer. `picture_prompt` is one, for vision models.
        reader: In place of `read_move`, if your prompt asks for another form: a function from a reply without its
            thoughts to (row, column), or None.
    """

    may_pass = True

    def __init__(
        self,
        reply_to: Callable[..., Sequence[str | None]],
        name: str | None = None,
        *,
        tries: int = _TRIES,
        batch_size: int = 100,
        prompt: PromptFunction | None = None,
        reader: Reader | None = None,
    ) -> None:
        if not callable(reply_to):
            raise TypeError(f"reply_to must be a function from a list of prompts to their replies, got {reply_to!r}")
        self.name = name or getattr(reply_to, "name", _NO_NAME)
        self.tries = check_integer("tries", tries, 1)
        self.batch_size = check_integer("batch_size", batch_size, 1)
        self._reply_to = reply_to
        self._prompt = check_prompt(prompt)
        self._reader = check_reader(reader)

    @property
    def is_named(self) -> bool:
        """Whether a name or a `weights_hash` says which model this is."""
        return self.name != _NO_NAME or bool(weights_hash_of(self._reply_to))

    @property
    def weights_hash(self) -> str:
        """Identifies what the name leaves out, so that an evaluation resumes only with the same model and options."""
        model = getattr(self._reply_to, "name", self.name)
        identity: tuple[Any, ...] = (str(model), self.tries, weights_hash_of(self._reply_to))
        if self._prompt is not None:
            identity += (identity_of(self._prompt),)
        if self._reader is not None:
            identity += (_source_of(self._reader),)
        return "" if identity == (self.name, _TRIES, "") else hashlib.sha256(repr(identity).encode()).hexdigest()

    def act(self, states: np.ndarray, config: Configuration | str, seeds: np.ndarray | None = None) -> np.ndarray:
        """One action for each state layer of uint8 (n, height, width), or -1 where every try was invalid."""
        if seeds is None:
            seeds = np.zeros(len(states), np.uint64)
        actions, _ = self.act_and_explain(states, config, seeds)
        return actions

    def act_and_explain(
        self, states: np.ndarray, config: Configuration | str, seeds: np.ndarray
    ) -> tuple[np.ndarray, list[list[str]]]:
        """The actions, and why each reply before them was invalid."""
        config = config_of(config)
        states = check_states(states, config)
        actions = np.full(len(states), NO_MOVE)
        complaints = dict.fromkeys(range(len(states)), "")  # For the games that still lack a move.
        reasons: list[list[str]] = [[] for _ in states]
        for attempt in range(self.tries):
            asked = list(complaints)
            if not asked:
                break
            prompts = [
                prompt_of(self._prompt, states[game], config.mines, config.first_click, complaint)
                for game, complaint in complaints.items()
            ]
            replies = self._ask(prompts, derive_seeds(seeds[asked], attempt))
            for game, reply in zip(asked, replies, strict=True):
                cell, why = understand(reply, states[game], self._reader)
                if cell is None or why:
                    complaints[game] = complaint_about(cell, states[game])
                    reasons[game].append(why)
                else:
                    actions[game] = cell[0] * config.width + cell[1]
                    del complaints[game]
        return actions, reasons

    def _ask(self, prompts: list[Any], seeds: np.ndarray) -> list[str]:
        extra = {"seeds": seeds.tolist()} if takes(self._reply_to, "seeds") else {}
        replies = [one for one in checked_replies(self._reply_to(prompts, **extra), len(prompts)) if one is not None]
        refused = len(prompts) - len(replies)
        if refused:
            raise ModelError(f"{self.name} refused {refused} of {len(prompts)} prompts, so those games cannot go on")
        return replies


def _source_of(reader: Reader) -> str:
    try:
        return inspect.getsource(reader)
    except (OSError, TypeError):  # It was typed at a prompt, or is no plain function.
        return getattr(reader, "__qualname__", type(reader).__name__)
