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
from numba.core import event

from mines_env.plumbing.compile_notice import CompileNotice
from mines_env.plumbing.numba_internals import compile_within_callers, enable_cache, without_reference_counts

Function = TypeVar("Function", bound=Callable[..., Any])

# Casts for compiled code. Numba tests each signed index for wrap-around, and not an unsigned one: `array[at(i)]`.
# It also compiles a function anew for each integer type and each constant that it is given: `f(int64(i))`.
# With NUMBA_DISABLE_JIT they give Python's integers, which do not overflow as NumPy's small ones do.
_IS_COMPILING = not numba.config.DISABLE_JIT
at: Callable[[Any], int] = np.uint64 if _IS_COMPILING else int  # type: ignore[assignment]
int64: Callable[[Any], int] = np.int64 if _IS_COMPILING else int  # type: ignore[assignment]

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}
_OWN_IMPORT = re.compile(rb"^from (mines_[\w.]+) import", re.MULTILINE)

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
