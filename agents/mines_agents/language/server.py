"""A model behind an OpenAI-compatible server."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Event, Lock
from typing import Any
from urllib.parse import urlsplit

from mines_agents.language.agent import ModelError
from mines_agents.language.reply_log import Reply, ReplyLog, key_of
from mines_agents.language.rewards import text_of
from mines_env.shared.atomic import FilePath
from mines_env.shared.checks import InputError, check_finite, check_integer
from mines_env.shared.extras import needs_extra

KEY_VARIABLE = "OPENAI_API_KEY"

_RETRIES = 4  # By the client, which backs off and heeds Retry-After.
_LONGEST_DETAIL = 300


class ServedModel:
    """A function from prompts to replies, for `LanguageAgent` and `score_puzzles`. It needs the extra `openai`.

    The key, if the server wants one, comes from `OPENAI_API_KEY`.

    Args:
        model: The model's name on the server.
        base_url: Such as `"http://localhost:8000/v1"`.
        replies: A JSON Lines file that keeps each reply as it arrives. A request that it holds is not made again.
        concurrency: Requests at a time.
        temperature: The server's own by default.
        max_tokens: The most in a reply; the server's own limit by default.
        progress: Called with the number of replies so far.

    Attributes:
        name: The model's name, with any settings.
        received: Replies from the server so far.
        reused: Replies that came from the file instead.
        cut_off: Those of both that the limit on tokens ended. They are read as they stand.
    """

    def __init__(
        self,
        model: str,
        base_url: str,
        *,
        replies: FilePath | None = None,
        concurrency: int = 8,
        temperature: float | None = None,
        max_tokens: int | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> None:
        with needs_extra("openai", "a model behind a server"):
            from openai import OpenAI
        self._address = _checked_address(base_url)
        self._concurrency = check_integer("concurrency", concurrency, 1, 1000)
        settings: dict[str, Any] = {}
        if temperature is not None:
            settings["temperature"] = check_finite("temperature", temperature)
        if max_tokens is not None:
            settings["max_tokens"] = check_integer("max_tokens", max_tokens, 1)
        self._request = {"model": model, **settings}
        self.name = model + (f" ({', '.join(f'{name} {value}' for name, value in settings.items())})" * bool(settings))
        self.received = self.reused = self.cut_off = 0
        self.progress, self._keeping = progress, Lock()
        self._log = None if replies is None else ReplyLog(replies)
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds a character that no key has")
        self._client = OpenAI(base_url=base_url, api_key=self._key or "none", max_retries=_RETRIES)

    def __call__(self, prompts: Sequence[Any], seeds: Sequence[int] | None = None) -> list[str | None]:
        """A reply to each prompt, which is a string or chat messages, or None for a refusal.

        `seeds` keep equal prompts of different games apart in the file. The server does not get them.

        Raises:
            ModelError: The server is down, limits the rate, or rejects a request.
        """
        chats = [[{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt for prompt in prompts]
        asks = [
            (self._request | {"messages": chat}, seed)
            for chat, seed in zip(chats, seeds or _repeats(chats), strict=True)
        ]
        earlier = self._log.earlier if self._log else {}
        replies = [earlier.get(key_of(*ask)) for ask in asks]
        self.reused += sum(reply is not None for reply in replies)
        stopped = Event()
        # On the way out, the pool waits for the requests that are under way, which are paid for.
        with ThreadPoolExecutor(self._concurrency) as pool:
            try:
                places = {
                    pool.submit(self._fetch, *ask, stopped): place
                    for place, ask in enumerate(asks)
                    if not replies[place]
                }
                for future in as_completed(places):
                    replies[places[future]] = future.result()
                    if self.progress:
                        self.progress(self.received + self.reused)
            finally:
                stopped.set()
        self.cut_off += sum(reply.is_cut_off for reply in replies if reply)
        return [reply.text if reply else None for reply in replies]

    def _fetch(self, request: dict[str, Any], seed: int, stopped: Event) -> Reply | None:
        if stopped.is_set():
            return None
        try:
            reply = self._reply_in(self._complete(request))
            with self._keeping:
                if reply and self._log:
                    self._log.add(request, seed, reply)
                self.received += reply is not None
        except BaseException:
            stopped.set()
            raise
        return reply

    def _complete(self, request: dict[str, Any]) -> Any:
        import openai

        try:
            return self._client.chat.completions.with_raw_response.create(**request).http_response.json()
        except openai.APITimeoutError:
            raise self._failure("timed out") from None
        except openai.APIConnectionError as error:
            raise self._failure("cannot be reached, or dropped the connection", error.__cause__) from None
        except openai.APIStatusError as error:
            what = {
                401: f"refused the key, which comes from {KEY_VARIABLE}",
                404: "knows no such model or path; a base URL usually ends in /v1",
                429: "keeps to a rate limit or quota; wait, or lower the concurrency",
            }.get(error.status_code, "failed" if error.status_code >= 500 else "refused a request")
            raise self._failure(f"{what} (HTTP {error.status_code})", error.body) from None
        except ValueError:
            raise self._failure("did not answer in JSON; a base URL usually ends in /v1") from None

    def _reply_in(self, completion: Any) -> Reply | None:
        try:
            choice = completion["choices"][0]
            message, ending = choice["message"], choice.get("finish_reason")
            if message.get("refusal") or ending == "content_filter":
                return None
            if ending not in ("error", "abort"):
                return Reply(self._without_key(text_of([message])), ending == "length")
        except (LookupError, TypeError, AttributeError):
            pass
        raise self._failure("answered without a finished reply", completion)

    def _failure(self, what: str, detail: object = None) -> ModelError:
        said = f": {self._without_key(str(detail))[:_LONGEST_DETAIL]}" if detail else ""
        return ModelError(f"the server at {self._address} {what}{said}")

    def _without_key(self, text: str) -> str:
        # A placeholder such as "1" is no secret, and could be part of a move.
        return text.replace(self._key, "[the key]") if len(self._key) >= 8 else text


def _repeats(chats: list[Any]) -> list[int]:
    """For each chat, how many equal ones came before it."""
    seen: Counter[str] = Counter()
    repeats = []
    for chat in map(str, chats):
        repeats.append(seen[chat])
        seen[chat] += 1
    return repeats


def _checked_address(base_url: str) -> str:
    """The URL without any password or query, for messages."""
    try:
        parts = urlsplit(base_url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and base_url.isprintable():
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    except ValueError:
        pass
    raise InputError("base_url must be an address that starts with http:// or https://, as http://localhost:8000/v1")
