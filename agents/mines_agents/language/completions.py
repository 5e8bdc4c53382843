"""What the body of a server's answer holds: a reply, a refusal or a failure. HTTP 200 does not tell."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from mines_agents.language.replies import Reply, text_of
from mines_env.plumbing.json_checks import checked

KEY_VARIABLE = "OPENAI_API_KEY"

# Any other ending is a failure, since servers keep inventing words for those.
_FINISHED = ("stop", "tool_calls", "function_call", "end_turn", "stop_sequence", "eos", "eos_token", "complete")
_CUT_OFF = ("length", "max_tokens", "model_length")
_REFUSED = ("content_filter", "refusal", "safety", "recitation", "prohibited_content")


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
