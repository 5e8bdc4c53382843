"""A model's replies as JSON Lines, kept as they arrive, so that none is paid for twice."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

from mines_env.shared.atomic import FilePath, check_writable, naming
from mines_env.shared.checks import InputError

REPLIES_FORMAT = 1

_LINE_START = b'{"format_version": '


class Reply(NamedTuple):
    text: str
    is_cut_off: bool  # By the limit on tokens.


def key_of(request: dict[str, Any], seed: int) -> bytes:
    return hashlib.sha256(json.dumps([request, str(seed)], sort_keys=True).encode()).digest()


class ReplyLog:
    """Replies by the key of their request."""

    def __init__(self, path: FilePath) -> None:
        check_writable(path)
        self._path = Path(path)
        self.earlier: dict[bytes, Reply] = {}
        content = self._path.read_bytes() if self._path.is_file() else b""
        self._has_open_line = not content.endswith(b"\n") and bool(content)
        for number, line in enumerate(map(bytes.strip, content.splitlines()), 1):
            try:
                self._take(json.loads(line))
            except (ValueError, TypeError, KeyError):
                # A kill may cut a line short. Its request is then made again.
                if not line.startswith(_LINE_START[: len(line)]) or line.endswith((b"true}", b"false}")):
                    raise InputError(f"{path}: line {number} is not a reply in format {REPLIES_FORMAT}") from None

    def add(self, request: dict[str, Any], seed: int, reply: Reply) -> None:
        row = {"format_version": REPLIES_FORMAT, "request": request, "seed": str(seed), **reply._asdict()}
        with naming(self._path), self._path.open("ab") as file:
            file.write(b"\n" * self._has_open_line + json.dumps(row).encode() + b"\n")
            self._has_open_line = False

    def _take(self, row: Any) -> None:
        if row["format_version"] != REPLIES_FORMAT or not isinstance(row["text"], str):
            raise InputError
        self.earlier[key_of(row["request"], row["seed"])] = Reply(row["text"], row["is_cut_off"])
