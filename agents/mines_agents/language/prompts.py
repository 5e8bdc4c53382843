"""A user's own prompt."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mines_agents.agent import takes
from mines_env.text.prompts import position_prompt

PromptFunction = Callable[..., Any]  # From a state layer and its mines to a string, or to chat messages.


def check_prompt(prompt: Any) -> PromptFunction | None:
    if not (prompt is None or callable(prompt)):
        raise TypeError(f"prompt must be a function of (state, mines) that gives a string or messages, got {prompt!r}")
    return prompt


def prompt_of(
    prompt: PromptFunction | None, state: np.ndarray, mines: int, first_click: str = "safe", complaint: str = ""
) -> Any:
    """What to ask. A user's function gets `first_click` if it takes that, and the complaint is added at its end."""
    if prompt is None:
        return position_prompt(state, mines, first_click=first_click, complaint=complaint)
    asked = prompt(state.copy(), mines, **{"first_click": first_click} if takes(prompt, "first_click") else {})
    if not (isinstance(asked, str) or is_chat(asked)):
        raise TypeError(
            f"prompt must give a string, or a list of messages with a role and a content, got {asked!r:.80}"
        )
    if not complaint:
        return asked
    if isinstance(asked, str):
        return f"{asked}\n\n{complaint}"
    # A last message of the assistant's is the start of its reply, so the user's last gets it.
    last = max((place for place, message in enumerate(asked) if message["role"] == "user"), default=0)
    content = asked[last]["content"]
    content = (
        f"{content}\n\n{complaint}" if isinstance(content, str) else [*content, {"type": "text", "text": complaint}]
    )
    return [*asked[:last], asked[last] | {"content": content}, *asked[last + 1 :]]


def is_chat(prompt: Any) -> bool:
    is_list = isinstance(prompt, list) and bool(prompt)
    return is_list and all(isinstance(one, dict) and {"role", "content"} <= set(one) for one in prompt)


def as_chat(prompt: Any) -> list[dict[str, Any]]:
    return [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt


def identity_of(prompt: PromptFunction) -> str:
    """A prompt is known by what it says of a sample position, since its name need not change when it does."""
    sample = np.zeros((9, 9), np.uint8)
    sample[0, :2] = 2
    try:
        return repr(prompt_of(prompt, sample, 10))
    except Exception:  # It may be written for one other board.
        return getattr(prompt, "__qualname__", type(prompt).__name__)
