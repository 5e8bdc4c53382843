"""Writing files so that a crash or a full disk leaves the old content or the new, never a mixture."""

import os
import secrets
from pathlib import Path

from mines_env._support.checks import InputError

PARTIAL_SUFFIX = ".partial"


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    target = Path(path).resolve()  # Writes through a symbolic link, and keeps it.
    partial = target.with_name(f".{secrets.token_hex(6)}{PARTIAL_SUFFIX}")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if partial.exists():
            partial.unlink()


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise now what writing `path` would raise later, so that no work is done in vain."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"cannot write {target}: it is a folder")
    probe = target.with_name(f".{secrets.token_hex(6)}{PARTIAL_SUFFIX}")
    try:
        write_atomically(probe, b"\n")
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    probe.unlink()
