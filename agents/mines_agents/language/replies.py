"""A reply, the body of the server's answer that holds it, and the move that it makes."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from mines_agents.plumbing.json_checks import checked
from mines_env.plumbing.checks import InputError
from mines_env.text.cells import Cell
from mines_env.text.moves import Reader, read_final_move, read_with
from mines_env.text.prompts import fault_of

_OTHER_ROLES = ("user", "system", "developer", "tool")


KEY_VARIABLE = "OPENAI_API_KEY"

# Any other ending is a failure, since servers keep inventing words for those.
_FINISHED = ("stop", "tool_calls", "function_call", "end_turn", "stop_sequence", "eos", "eos_token", "complete")
_CUT_OFF = ("length", "max_tokens", "model_length")
_REFUSED = ("content_filter", "refusal", "safety", "recitation", "prohibited_content")


class Reply(str):
    """A model's words.

    Attributes:
        is_cut_off: Whether the limit on tokens ended them.
        thought: What the server gave as the model's reasoning.
    """

    is_cut_off: bool
    thought: str

    def __new__(cls, text: str, is_cut_off: bool = False, thought: str = "") -> Self:
        reply = super().__new__(cls, text)
        reply.is_cut_off = is_cut_off
        reply.thought = thought
        return reply

    @property
    def is_only_a_thought(self) -> bool:
        return bool(self.thought.strip()) and not self.strip() and not self.is_cut_off


class Unparsed(Reply):
    """A reply that the server could not parse, and so did not pass on. It names no cell."""


def understand(reply: str, state: np.ndarray, reader: Reader | None) -> tuple[Cell | None, str]:
    """The cell that a reply names, and why that is no legal move: one of `INVALID_REASONS`, or nothing."""
    if isinstance(reply, Reply) and reply.is_cut_off:
        return None, "cut_off"
    if isinstance(reply, Reply) and reply.is_only_a_thought:
        # A server's parser may miss where a thought ends. A user's reader is never given one.
        cell = read_final_move(reply.thought) if reader is None else None
        return cell, "only_thought" if cell is None else fault_of(cell, state)
    cell = read_with(reader, reply)
    return cell, fault_of(cell, state)


def checked_replies(replies: Any, count: int) -> list[str | None]:
    if isinstance(replies, str) or not hasattr(replies, "__iter__"):
        raise TypeError(f"reply_to must return a list with a reply for each prompt, got {type(replies).__name__}")
    listed = list(replies)
    stray = [reply for reply in listed if not isinstance(reply, str | None)]
    if stray:
        raise TypeError(f"reply_to must return strings, or None for a refusal, got {type(stray[0]).__name__}")
    if len(listed) != count:
        raise InputError(f"reply_to must return one reply for each of {count} prompts, got {len(listed)}")
    return listed


def text_of(completion: Any) -> str:
    """A completion's words, followed by its tool calls as JSON."""
    if isinstance(completion, str):
        return completion
    completion = as_plain(completion)
    if not (isinstance(completion, Sequence) and all(isinstance(message, Mapping) for message in completion)):
        raise TypeError(f"completions must each be a string or a list of messages, got {type(completion).__name__}")
    message: Any = next((one for one in reversed(completion) if one.get("role") not in _OTHER_ROLES), {})
    content = message.get("content") or ""
    if isinstance(content, str):
        words = content
    else:
        words = "".join(part.get("text") or "" for part in content)
    return "\n".join([words, *map(json.dumps, message.get("tool_calls") or [])])


def as_plain(value: Any) -> Any:
    """Lists, dicts and numbers, from the arrays that Parquet and pandas make of them, without the nulls they add."""
    if hasattr(value, "items"):
        return {key: as_plain(part) for key, part in value.items() if part is not None}
    value = value.tolist() if hasattr(value, "tolist") else value
    return [as_plain(part) for part in value] if isinstance(value, list | tuple) else value


class Usage(NamedTuple):
    """Tokens that a server has reported. The output includes thoughts."""

    input_tokens: int = 0
    output_tokens: int = 0


@dataclass
class _Choice:
    message: dict[str, Any] | None = None
    finish_reason: str | None = None
    error: Any = None


@dataclass
class _Tokens:
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None


def reply_in(body: Any) -> Reply | None:
    """None for a refusal. A failure raises `ValueError`."""
    with suppress(LookupError, TypeError, AttributeError):
        choice = checked(_Choice, body["choices"][0])
        message = choice.message or {}
        ending = (choice.finish_reason or "").lower()
        if message.get("refusal") or ending.startswith(_REFUSED):
            return None
        text = text_of([message])
        thought = str(message.get("reasoning_content") or message.get("reasoning") or "")
        is_whole = ending in _FINISHED + _CUT_OFF or (not ending and text.strip())
        if is_whole and message and not (choice.error or body.get("error")):
            return Reply(text, ending in _CUT_OFF, thought)
    raise ValueError


def usage_in(body: Any) -> Usage:
    with suppress(LookupError, TypeError, ValueError):
        tokens = checked(_Tokens, body["usage"])
        asked = tokens.prompt_tokens or 0
        beyond_the_prompt = (tokens.total_tokens or 0) - asked  # xAI counts thoughts only in the total.
        return Usage(asked, max(tokens.completion_tokens or 0, beyond_the_prompt))
    return Usage()


def status_in(body: Any) -> int | None:
    """The HTTP status of an error that came inside an answer of HTTP 200, if it names one."""
    with suppress(LookupError, TypeError, ValueError, AttributeError):
        error = body.get("error") or body["choices"][0]["error"]
        return int(error["code"])
    return None
