"""One line on standard error, while a person waits for the compiler."""

import math
import multiprocessing
import sys
import time
from typing import Any

from numba.core import event

NOTICE = (
    "mines-env is compiling for this machine. That can take a minute or more, and later runs skip it. "
    "The command `mines compile` does it all ahead."
)
_SECONDS_UNNOTICED = 0.3
_SECONDS_BETWEEN_WAITS = 10


class CompileNotice(event.Listener):
    """Numba tells it of each function that it did not find in the cache. Those close in time are one wait."""

    def __init__(self) -> None:
        self._speak_at = math.inf
        self._last_seen = -math.inf
        self._depth = 0

    def on_start(self, compilation: Any) -> None:
        self._see(compilation, 1)

    def on_end(self, compilation: Any) -> None:
        self._see(compilation, -1)

    def _see(self, compilation: Any, deeper: int) -> None:
        if not str(compilation.data["dispatcher"].py_func.__module__).startswith(("mines_env.", "mines_agents.")):
            return
        now = time.monotonic()
        if self._depth == 0 and now - self._last_seen > _SECONDS_BETWEEN_WAITS:
            self._speak_at = now + _SECONDS_UNNOTICED
        self._last_seen = now
        self._depth = self._depth + deeper
        if self._depth and now >= self._speak_at:
            self._speak_at = math.inf
            if _speaks_for_all() and sys.stderr:
                print(NOTICE, file=sys.stderr, flush=True)


def _speaks_for_all() -> bool:
    """Workers compile side by side, so only the first says so. Those of `mines compile` say nothing."""
    process = multiprocessing.current_process()
    return getattr(process, "_identity", ()) in ((), (1,)) and not getattr(process, "compiles_on_purpose", False)
