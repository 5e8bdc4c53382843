"""A model's replies as JSON Lines, kept as they arrive, so that none is paid for twice."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from mines_agents.language.replies import Reply
from mines_env.plumbing.atomic import FilePath, check_writable, naming
from mines_env.plumbing.checks import InputError
from mines_env.plumbing.json_checks import checked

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
