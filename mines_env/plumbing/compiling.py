"""How kernels are compiled: on first use, without the GIL, and cached on disk where that is possible."""

import functools
import hashlib
import math
import multiprocessing
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event

from mines_env.plumbing.numba_internals import compile_within_callers, enable_cache, without_reference_counts
from mines_env.plumbing.process import NotebookLine, kernel_shell

NOTICE = (
    "mines-env is compiling for this machine. That can take a minute or more, and later runs skip it. "
    "The command `mines compile` does it all ahead."
)
_SECONDS_UNNOTICED = 0.3
_SECONDS_BETWEEN_WAITS = 10


Function = TypeVar("Function", bound=Callable[..., Any])

# Casts for compiled code. Numba tests each signed index for wrap-around, and not an unsigned one: `array[at(i)]`.
# It also compiles a function anew for each integer type and each constant that it is given: `f(int64(i))`.
# With NUMBA_DISABLE_JIT they give Python's integers, which do not overflow as NumPy's small ones do.
_IS_COMPILING = not numba.config.DISABLE_JIT
at: Callable[[Any], int] = np.uint64 if _IS_COMPILING else int  # type: ignore[assignment]
int64: Callable[[Any], int] = np.int64 if _IS_COMPILING else int  # type: ignore[assignment]

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}
_OWN_IMPORT = re.compile(rb"^from (mines_[\w.]+) import", re.MULTILINE)


class CompileNotice(event.Listener):
    """Numba tells it of each function that it did not find in the cache. Those close in time are one wait."""

    def __init__(self) -> None:
        self._speak_at = math.inf
        self._last_seen = -math.inf
        self._depth = 0
        self._line = NotebookLine()
        self._is_shown = False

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
            self._line = NotebookLine()
        self._last_seen = now
        self._depth = self._depth + deeper
        is_waiting = self._depth > 0 and now >= self._speak_at
        if kernel_shell() is not None:  # A notebook would keep the notice, so there it goes when the wait ends.
            if is_waiting != self._is_shown:
                self._is_shown = is_waiting
                self._line.say(NOTICE if is_waiting else "")
        elif is_waiting:
            self._speak_at = math.inf
            if _speaks_for_all() and sys.stderr:
                print(NOTICE, file=sys.stderr, flush=True)


def _speaks_for_all() -> bool:
    """Workers compile side by side, so only the first says so. Those of `mines compile` say nothing."""
    name = multiprocessing.current_process().name
    return name == "MainProcess" or name.endswith("-1")


event.register("numba:compile", CompileNotice())


def compiled(function: Function) -> Function:
    """Compile a function that may create arrays. Ctrl-C breaks their return to Python, so fill the caller's."""
    return _compile(function)


def kernel(function: Function) -> Function:
    """Compile a function without reference counts, so that views are free. It must not create or return arrays."""
    return _compile(function, **without_reference_counts())


def inlined(function: Function) -> Function:
    """A small `kernel`, which is copied into each of its callers."""
    return _compile(function, forceinline=True, **without_reference_counts())


def fixed_types(function: Function) -> Function:
    """A compiled function for Python to call at every step. It must always get the types of its first call.

    Numba would look up the types at each call, which takes longer than a move.
    """
    if not _IS_COMPILING:
        return function
    dispatcher: Any = function
    machine_code = None

    def call(*arguments: Any) -> Any:
        nonlocal machine_code
        if machine_code is None:
            machine_code = dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return machine_code(*arguments)

    return call  # type: ignore[return-value]


def _compile(function: Any, **options: bool) -> Any:
    if not _IS_COMPILING:
        return np.errstate(all="ignore")(function)  # Hashes wrap round on purpose.
    # Numba names cache files after the function, and misses edits to the files that it imports.
    function.__qualname__ += "_" + _fingerprint(function.__module__)
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    enable_cache(dispatcher)
    compile_within_callers(dispatcher)
    return dispatcher


@functools.cache
def _fingerprint(module: str) -> str:
    """A hash of a module's source, and of our other modules that it imports from."""
    path = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    source = path.read_bytes() if path.is_file() else b""
    imported = "".join(_fingerprint(name.decode()) for name in _OWN_IMPORT.findall(source))
    return hashlib.sha256(source + imported.encode()).hexdigest()[:8]
