"""A model behind an OpenAI-compatible server. Its replies are kept as they arrive, so that none is paid for twice."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict, dataclass
from pathlib import Path
from threading import Event, Lock
from typing import Any, Literal

from mines_agents.language.prompts import as_chat
from mines_agents.language.replies import Reply, Unparsed, Usage, as_plain
from mines_agents.plumbing.json_checks import checked
from mines_agents.plumbing.signals import uninterrupted
from mines_env.plumbing.checks import InputError, check_finite, check_integer
from mines_env.plumbing.files import FilePath, check_writable, naming

REPLIES_FORMAT: Literal[2] = 2

_LINE_START = b'{"format_version": '


@dataclass(kw_only=True)
class _Line:
    format_version: Literal[1, 2] = REPLIES_FORMAT
    request: dict[str, Any]
    seed: str
    text: str
    thought: str = ""
    is_cut_off: bool  # Last, so that a whole line is known by its end.


def key_of(request: dict[str, Any], seed: object) -> bytes:
    return hashlib.sha256(json.dumps([request, str(seed)], sort_keys=True).encode()).digest()


class ReplyLog:
    """Replies by the key of their request."""

    def __init__(self, path: FilePath) -> None:
        check_writable(path)
        self._path = Path(path)
        self.held: dict[bytes, Reply] = {}
        content = self._path.read_bytes() if self._path.is_file() else b""
        self._has_open_line = not content.endswith(b"\n") and bool(content)
        for number, text in enumerate(map(bytes.strip, content.splitlines()), 1):
            try:
                line = checked(_Line, json.loads(text))
            except ValueError:
                # A kill may cut a line short. Its request is then made again.
                if not text.startswith(_LINE_START[: len(text)]) or text.endswith((b"true}", b"false}")):
                    raise InputError(f"{path}: line {number} is not a reply in format 1 to {REPLIES_FORMAT}") from None
                continue
            # Version 1 kept some failures of the server as empty replies, so those are asked again.
            if line.text or line.is_cut_off or line.format_version > 1:
                self.held[key_of(line.request, line.seed)] = Reply(line.text, line.is_cut_off, line.thought)

    def add(self, request: dict[str, Any], seed: int, reply: Reply) -> None:
        line = _Line(request=request, seed=str(seed), text=reply, thought=reply.thought, is_cut_off=reply.is_cut_off)
        self.held[key_of(request, seed)] = reply
        with naming(self._path), self._path.open("ab") as file:
            if self._has_open_line:
                file.write(b"\n")
            file.write(json.dumps(asdict(line)).encode() + b"\n")
            self._has_open_line = False


class ServedModel:
    """A function from prompts to replies, for `LanguageAgent` and `score_puzzles`. It needs the extra `openai`.

    The key, if the server wants one, comes from `OPENAI_API_KEY`.

    Args:
        model: The model's name on the server.
        base_url: Such as `"http://localhost:8000/v1"`.
        replies: A JSON Lines file that keeps each reply as it arrives. A request that it holds is not made again.
        concurrency: Requests at a time.
        temperature: The server's own by default.
        max_tokens: The most in a reply; the server's own limit by default. It is sent as `max_completion_tokens` to
            a server that asks for that.
        timeout: Seconds to wait for one whole reply.
        system: A system message to put before each prompt.
        options: Any other fields of the request, such as `{"reasoning_effort": "low"}`.
        progress: Called with the number of replies so far.

    Attributes:
        name: The model's name, with any `temperature` and `max_tokens`.
        weights_hash: Identifies `system` and `options`.
        usage: The `input_tokens` and `output_tokens` that the server has reported. Reused replies add none.
        received: Replies from the server so far.
        reused: Replies that came from the file instead.
        cut_off: Those of both that the limit on tokens ended.
        only_thought: Those whose text was all in the server's field for reasoning.
        unparsed: Replies that the server itself could not parse, at any try. They are empty, and are not kept.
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
        timeout: float = 600,
        system: str | None = None,
        options: Mapping[str, Any] | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> None:
        from mines_agents.language.connection import Connection  # Late, since it needs the extra.

        if check_finite("timeout", timeout) <= 0:
            raise InputError(f"timeout must be above 0 seconds, got {timeout}")
        if not isinstance(system, str | None):
            raise TypeError(f"system must be a string, got {system!r}")
        self._connection = Connection(base_url, timeout, self._count_usage)
        self._concurrency = check_integer("concurrency", concurrency, 1, 1000)
        settings: dict[str, Any] = {}
        if temperature is not None:
            settings["temperature"] = check_finite("temperature", temperature)
        if max_tokens is not None:
            settings["max_tokens"] = check_integer("max_tokens", max_tokens, 1)
        options = _checked_options({} if options is None else options, settings)
        self._request = {"model": model, **settings, **options}
        self._system = [{"role": "system", "content": system}] if system else []
        self.name = model
        if settings:
            self.name += f" ({', '.join(f'{name} {value}' for name, value in settings.items())})"
        self.weights_hash = ""
        if options or system:
            self.weights_hash = key_of(self._as_kept(options), system or "").hex()
        self.usage = Usage()
        self.progress = progress
        self._keeping = Lock()
        self.received = 0
        self.reused = 0
        self.cut_off = 0
        self.only_thought = 0
        self.unparsed = 0
        self._log = None if replies is None else ReplyLog(replies)

    def __call__(self, prompts: Sequence[Any], seeds: Sequence[int] | None = None) -> list[str | None]:
        """A reply to each prompt, which is a string or chat messages, or None for a refusal.

        `seeds` keep equal prompts of different games apart in the file. The server does not get them.

        Raises:
            ModelError: The server is down, limits the rate, or rejects a request.
        """
        chats = [self._system + as_chat(as_plain(prompt)) for prompt in prompts]
        requests = [self._request | {"messages": chat} for chat in chats]
        asks = list(zip(requests, _repeats(chats) if seeds is None else seeds, strict=True))
        keys = [key_of(self._as_kept(request), seed) for request, seed in asks]
        held = self._log.held if self._log else {}
        replies: dict[bytes, Reply | None] = {key: held[key] for key in keys if key in held}
        self.reused += len(replies)
        wanted = {key: ask for key, ask in zip(keys, asks, strict=True) if key not in replies}
        # On the way out, the pool waits for the requests that are under way, which are paid for.
        with uninterrupted() as stopped, ThreadPoolExecutor(self._concurrency) as pool:
            try:
                futures = {pool.submit(self._fetch, *ask, stopped): key for key, ask in wanted.items()}
                for future in as_completed(futures):
                    replies[futures[future]] = future.result()
                    if self.progress:
                        self.progress(self.received + self.reused)
                if stopped.is_set():  # Even if a user's own handler lets the signal pass, replies are missing.
                    raise KeyboardInterrupt
            finally:
                stopped.set()
        self.cut_off += sum(reply.is_cut_off for reply in replies.values() if reply is not None)
        self.only_thought += sum(reply.is_only_a_thought for reply in replies.values() if reply is not None)
        return [replies[key] for key in keys]

    def _fetch(self, request: dict[str, Any], seed: int, stopped: Event) -> Reply | None:
        try:
            reply = self._connection.ask(request, stopped)
            if reply is None:
                return None
            with self._keeping:
                if isinstance(reply, Unparsed):
                    self.unparsed += 1
                    return reply
                if self._log:
                    self._log.add(self._as_kept(request), seed, reply)
                self.received += 1
        except BaseException:
            stopped.set()
            raise
        return reply

    def _as_kept(self, request: dict[str, Any]) -> dict[str, Any]:
        """Some gateways take the key in a field of the request."""
        return json.loads(self._connection.without_key(json.dumps(request)))

    def _count_usage(self, more: Usage) -> None:
        with self._keeping:
            self.usage = Usage(
                input_tokens=self.usage.input_tokens + more.input_tokens,
                output_tokens=self.usage.output_tokens + more.output_tokens,
            )


def _checked_options(options: Any, settings: dict[str, Any]) -> dict[str, Any]:
    try:
        fields = dict(json.loads(json.dumps(dict(**options), allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise TypeError(f"options must be a dict of the request's fields, with values that fit JSON: {error}") from None
    taken = fields.keys() & {"model", "messages", *settings}
    if taken:
        raise InputError(f"options cannot hold {min(taken)!r}, which another argument sets")
    if fields.get("stream") or fields.get("n", 1) != 1:
        raise InputError("options cannot turn on 'stream', or ask for an 'n' above 1: one whole reply is read")
    return fields


def _repeats(chats: list[Any]) -> list[int]:
    """For each chat, how many equal ones came before it."""
    seen: Counter[str] = Counter()
    repeats = []
    for chat in map(str, chats):
        repeats.append(seen[chat])
        seen[chat] += 1
    return repeats
