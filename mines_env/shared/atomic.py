"""Writing files so that a crash or a full disk leaves the old content or the new, never a mixture."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from boltons.fileutils import atomic_save

from mines_env.shared.checks import InputError

PARTIAL_SUFFIX = ".partial"

FilePath = str | os.PathLike[str]


@contextmanager
def open_atomically(path: FilePath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, with its mode, once the block ends. A pipe is written directly."""
    with naming(path):
        if is_stream(path):
            with Path(path).open("wb") as stream:
                yield stream
            return
        target = Path(path).resolve()  # Writes through a symbolic link, and keeps it.
        partial = partial_beside(target)
        try:
            with atomic_save(str(target), part_file=partial.name) as file:
                yield file
        finally:
            if partial.exists():
                partial.unlink()


def write_atomically(path: FilePath, content: bytes) -> None:
    with open_atomically(path) as file:
        file.write(content)


def check_writable(path: FilePath) -> None:
    """Raise now what writing `path` would raise later, so that no work is done in vain."""
    if Path(path).is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    with naming(path):
        if not is_stream(path):
            probe = partial_beside(Path(path).resolve())
            write_atomically(probe, b"\n")
            probe.unlink()
        elif not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))


def is_stream(path: FilePath) -> bool:
    return Path(path).exists() and not Path(path).is_file()


def partial_beside(target: Path) -> Path:
    return target.with_name(f".{secrets.token_hex(6)}{PARTIAL_SUFFIX}")


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Make an error name the user's file, and not a temporary one or none."""
    try:
        yield
    except OSError as error:
        number = error.errno or errno.EACCES  # On Windows, boltons gives none for a file that is held open.
        raise OSError(number, error.strerror or os.strerror(number), os.fspath(path)) from None
