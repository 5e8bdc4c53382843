"""Requests to an OpenAI-compatible server, and the waits between their tries."""

import json
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from threading import Event
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from mines_agents.language.agent import ModelError
from mines_agents.language.replies import KEY_VARIABLE, Reply, Unparsed, Usage, reply_in, status_in, usage_in
from mines_env.plumbing.checks import InputError, needs_extra

with needs_extra("openai", "a model behind a server"):
    import openai
    import tenacity


# Each wait is twice the last. The retries of a rate limit so outlast the minute that it is usually counted over.
_RETRIES = 4
_RETRIES_OF_A_LIMIT = 8
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 32.0
_LONGEST_ASKED_WAIT = 900.0
_LONGEST_DETAIL = 300
_STATUSES = {
    401: f"refused the key, which comes from {KEY_VARIABLE}",
    404: "knows no such model or path; a base URL usually ends in /v1",
    429: "keeps to a rate limit or quota; wait, or lower the concurrency",
}
# What llama.cpp says, with HTTP 500, of one reply that it cannot parse. That must not end the whole run.
_UNPARSED = ("Failed to parse input at pos", "output that does not match the expected")


class _FailedTryError(Exception):
    def __init__(self, what: str, detail: object = None, retries: int = 0, headers: Any = None) -> None:
        self.what = what
        self.detail = detail
        self.retries = retries
        self.first_wait = _asked_wait(headers or {}) or _FIRST_WAIT


def _is_hopeless(tries: Any) -> bool:
    failure = tries.outcome.exception()
    return tries.attempt_number > failure.retries or failure.first_wait > _LONGEST_ASKED_WAIT


def _next_wait(tries: Any) -> float:
    first = tries.outcome.exception().first_wait
    return tenacity.wait_exponential(multiplier=first, min=first, max=_LONGEST_WAIT)(tries)


class _Client(openai.OpenAI):
    @property
    def default_headers(self) -> dict[str, Any]:
        """The stock ones hold an organisation, a project and more from the environment, which are for OpenAI alone."""
        json_type = "application/json"
        return {"Accept": json_type, "Content-Type": json_type, "Authorization": f"Bearer {self.api_key}"}


class Connection:
    """`count_usage` hears of every token that the server reports, those of failures too."""

    def __init__(self, base_url: str, timeout: float, count_usage: Callable[[Usage], None]) -> None:
        self._address = _checked_address(base_url)
        self._timeout = timeout
        self._count_usage = count_usage
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds a character that no key has")
        parts = urlsplit(base_url)
        self._client = _Client(
            base_url=parts._replace(query="", fragment="").geturl(),
            default_query=dict(parse_qsl(parts.query, keep_blank_values=True)),
            api_key=self._key or "none",
            max_retries=0,
            timeout=timeout,
        )
        self._limit_field = "max_tokens"

    def ask(self, request: dict[str, Any], stopped: Event) -> Reply | None:
        """The reply. None for a refusal, or once `stopped` is set."""
        # The client's own retries would repeat a request that timed out, and miss a failure inside HTTP 200.
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_FailedTryError),
            stop=_is_hopeless,
            wait=_next_wait,
            sleep=tenacity.sleep_using_event(stopped),
            reraise=True,
        )
        try:
            return retrying(lambda: None if stopped.is_set() else self._try(request))
        except _FailedTryError as failure:
            if any(words in str(failure.detail) for words in _UNPARSED):
                return Unparsed("")
            message = f"the server at {self._address} {failure.what}"
            if failure.detail:
                message += f": {self.without_key(str(failure.detail))[:_LONGEST_DETAIL]}"
            raise ModelError(message) from None

    def without_key(self, text: str) -> str:
        # A placeholder such as "1" is no secret, and could be part of a move.
        return text.replace(self._key, "[the key]") if len(self._key) >= 8 else text

    def _try(self, request: dict[str, Any]) -> Reply | None:
        content, headers = self._post(request)
        if not content.strip():  # A server that has kept the request alive may give up so.
            raise _FailedTryError("closed the connection without an answer", None, _RETRIES, headers)
        try:
            body = json.loads(content)
        except ValueError:
            raise _FailedTryError("did not answer in JSON; a base URL usually ends in /v1") from None
        self._count_usage(usage_in(body))
        try:
            reply = reply_in(body)
        except ValueError:
            if status_in(body) == 429:
                raise _failure_of(429, body, headers) from None
            raise _FailedTryError("answered without a finished reply", body, _RETRIES, headers) from None
        if reply is None:
            return None
        return Reply(self.without_key(reply), is_cut_off=reply.is_cut_off, thought=self.without_key(reply.thought))

    def _post(self, request: dict[str, Any]) -> tuple[bytes, Mapping[str, str]]:
        fields = {self._limit_field if name == "max_tokens" else name: value for name, value in request.items()}
        try:
            return self._whole_response(fields)
        except (TimeoutError, openai.APITimeoutError):  # Not tried again: the server may go on, and charge for it.
            raise _FailedTryError(f"timed out after {self._timeout:g} seconds: raise the timeout") from None
        except openai.APIConnectionError as error:
            raise _FailedTryError("cannot be reached, or dropped the connection", error.__cause__, _RETRIES) from None
        except openai.APIStatusError as error:
            status = error.status_code
            said = str(error.body)
            if status == 400 and "max_tokens" in fields and "max_completion_tokens" in said and "too large" not in said:
                self._limit_field = "max_completion_tokens"  # As OpenAI's reasoning models ask.
                return self._post(request)
            raise _failure_of(status, error.body, error.response.headers) from None

    def _whole_response(self, fields: dict[str, Any]) -> tuple[bytes, Mapping[str, str]]:
        """The client's own timeout is for each read, so a server that sends blank lines would never meet it."""
        deadline = time.monotonic() + self._timeout
        create = self._client.chat.completions.with_streaming_response.create
        content = b""
        with create(model=fields["model"], messages=[], extra_body=fields) as response:
            try:
                for piece in response.iter_bytes():
                    content += piece
                    if time.monotonic() > deadline:
                        break
            except Exception as error:  # They are of the client's own library for HTTP, which differs by version.
                if time.monotonic() < deadline:
                    raise openai.APIConnectionError(request=response.http_request) from error
        if time.monotonic() >= deadline:
            raise TimeoutError
        return content, response.headers


def _failure_of(status: int, body: object, headers: Mapping[str, str]) -> _FailedTryError:
    retries = 0
    if status == 429 and "insufficient_quota" not in str(body):
        retries = _RETRIES_OF_A_LIMIT
    elif status >= 500 or status in (408, 409):
        retries = _RETRIES
    what = _STATUSES.get(status, "failed" if status >= 500 else "refused a request")
    return _FailedTryError(f"{what} (HTTP {status})", body, retries, headers)


def _asked_wait(headers: Mapping[str, str]) -> float:
    """In seconds, or 0. `Retry-After` holds either those or a date."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0.0


def _checked_address(base_url: str) -> str:
    """The URL without any password or query, for messages."""
    try:
        parts = urlsplit(base_url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and base_url.isprintable():
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    except ValueError:
        pass
    raise InputError("base_url must be an address that starts with http:// or https://, as http://localhost:8000/v1")
