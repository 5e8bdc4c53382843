"""How kernels are compiled: on first use, without the GIL, and cached on disk where that is possible."""

import functools
import hashlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Casts for compiled code. Numba tests each signed index for wrap-around, and not an unsigned one: `array[at(i)]`.
# It also compiles a function anew for each integer type and each constant that it is given: `f(int64(i))`.
at: Callable[[Any], int] = np.uint64  # type: ignore[assignment]
int64: Callable[[Any], int] = np.int64  # type: ignore[assignment]

_OWN_IMPORT = re.compile(rb"^from (mines_[\w.]+) import", re.MULTILINE)


def compiled(function: Function) -> Function:
    """Compile a function that may create arrays."""
    return _compile(function)


def kernel(function: Function) -> Function:
    """Compile a function without reference counts, so that views are free. It must not create or return arrays."""
    return _compile(function, _nrt=False)


def inlined(function: Function) -> Function:
    """Compile a small kernel into each of its compiled callers."""
    return numba.njit(_nrt=False, forceinline=True, error_model="numpy")(function)


class _ForgivingCache(FunctionCache):
    """A cache that is only ever a shortcut: a damaged file or a full disk means compiling again."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise nearly anything.
            self._attempt(self.flush)
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        self._attempt(super().save_overload, signature, result)

    @staticmethod
    def _attempt(write: Callable[..., None], *arguments: Any) -> None:
        try:
            write(*arguments)
        except OSError:
            return


def _compile(function: Any, **options: bool) -> Any:
    # Numba names cache files after the function, and misses edits to the files that it imports.
    function.__qualname__ += "_" + _fingerprint(function.__module__)
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    try:
        dispatcher._cache = _ForgivingCache(function)
    except RuntimeError:  # No folder is writable.
        return dispatcher
    return dispatcher


@functools.cache
def _fingerprint(module: str) -> str:
    """A hash of a module's source, and of our other modules that it imports from."""
    path = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    source = path.read_bytes() if path.is_file() else b""
    imported = "".join(_fingerprint(name.decode()) for name in _OWN_IMPORT.findall(source))
    return hashlib.sha256(source + imported.encode()).hexdigest()[:8]
