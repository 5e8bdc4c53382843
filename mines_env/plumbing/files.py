"""Writing a user's files safely. None of another kind is replaced, and a crash leaves the old content or the new."""

import errno
import glob
import os
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from boltons.fileutils import atomic_save

from mines_env.plumbing.checks import InputError

# Each file that we make for our own use has our name, so that none can be a user's.
PARTIAL_SUFFIX = ".mines-env.partial"
LOCK_SUFFIX = ".mines-env.lock"
_LONGEST_STEM = 50  # A file's name may have 255 bytes, and a character up to four.

FilePath = str | os.PathLike[str]


_BYTES_THAT_TELL = 256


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
            try:
                probe.write_bytes(b"\n")
            finally:
                probe.unlink(missing_ok=True)
        elif not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))


def is_stream(path: FilePath) -> bool:
    return Path(path).exists() and not Path(path).is_file()


def partial_beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:_LONGEST_STEM]}.{secrets.token_hex(6)}{PARTIAL_SUFFIX}")


def delete_partials_of(target: Path) -> None:
    """Delete what a kill has left of our own tries to write this file."""
    for leftover in target.parent.glob(f".{glob.escape(target.name[:_LONGEST_STEM])}.*{PARTIAL_SUFFIX}"):
        leftover.unlink()


def lock_beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:_LONGEST_STEM]}{LOCK_SUFFIX}")


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Make an error name the user's file, and not a temporary one or none."""
    try:
        yield
    except OSError as error:
        number = error.errno or errno.EACCES  # On Windows, boltons gives none for a file that is held open.
        raise OSError(number, error.strerror or os.strerror(number), os.fspath(path)) from None


class FileType(NamedTuple):
    """A kind of file: what a message calls it, and whether a file that exists is one."""

    name: str
    recognises: Callable[[Path], bool]


def beginning_with(pattern: bytes) -> Callable[[Path], bool]:
    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            return re.match(pattern, file.read(_BYTES_THAT_TELL)) is not None

    return recognises


def opened_by(load: Callable[[Path], object]) -> Callable[[Path], bool]:
    def recognises(path: Path) -> bool:
        try:
            load(path)
        except InputError:
            return False
        return True

    return recognises


GIF = FileType("a GIF picture", beginning_with(rb"GIF8[79]a"))
HTML = FileType("an HTML page", beginning_with(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html)"))
ONNX = FileType("an ONNX model", beginning_with(rb"(?s)\x08.\x12"))  # Its format's version, and then its producer.
PNG = FileType("a PNG picture", beginning_with(rb"\x89PNG"))


def check_output(path: FilePath, kind: FileType, inputs: Iterable[FilePath | None] = ()) -> None:
    """Refuse, before any work is done, a path that cannot be written, is an input, or holds a file of another kind."""
    for other in inputs:
        if other is not None and is_same_file(path, other):
            raise InputError(f"cannot write {path}: it is the same file as {other}. Give another name")
    check_writable(path)
    if has_content(path) and not kind.recognises(Path(path)):
        raise InputError(f"cannot write {path}: it exists, and is not {kind.name}. Give another name, or delete it")


def has_content(path: FilePath) -> bool:
    return Path(path).is_file() and Path(path).stat().st_size > 0


def is_same_file(path: FilePath, other: FilePath) -> bool:
    """By any spelling or link, and also if neither exists yet. A pipe or a device holds nothing to lose."""
    if not (Path(path).exists() and Path(other).exists()):
        return Path(path).resolve() == Path(other).resolve()
    return Path(path).samefile(other) and (Path(path).is_file() or Path(path).is_dir())
