"""All that we take from Numba's private parts. Without them code runs slower, or compiles in every process."""

import pickle
import zlib
from contextlib import suppress
from typing import Any


def without_reference_counts() -> dict[str, bool]:
    """The option that turns them off, if Numba has it."""
    with suppress(ImportError, AttributeError):
        from numba.core.registry import cpu_target

        if hasattr(cpu_target.options, "_nrt"):
            return {"_nrt": False}
    return {}


def enable_cache(dispatcher: Any) -> None:
    """Cache a function's code on disk. Unlike `cache=True`, this is only ever a shortcut."""
    with suppress(ImportError, AttributeError, TypeError, RuntimeError):  # The last: no folder is writable.
        from numba.core.caching import FunctionCache

        cache = FunctionCache(dispatcher.py_func)
        cache._cache_file = _CheckedFile(cache._cache_file)
        dispatcher._cache = cache


class _CheckedFile:
    """Numba's cache file, with a checksum. Numba itself would run damaged machine code."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def load(self, key: Any) -> Any:
        try:
            if (entry := self._file.load(key)) is None:
                return None
            checksum, content = entry
            if zlib.crc32(content) == checksum:
                return pickle.loads(content)
        except Exception:  # Unpickling a damaged file can raise nearly anything.
            self.flush()
        return None

    def save(self, key: Any, compiled: Any) -> None:
        with suppress(Exception):  # A full disk, say.
            from numba.core.serialize import dumps

            content = dumps(compiled)
            self._file.save(key, (zlib.crc32(content), content))

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()
