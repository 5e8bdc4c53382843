"""The one check on every file that a user names as an output."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from mines_env.plumbing.atomic import FilePath, check_writable
from mines_env.plumbing.checks import InputError

_BYTES_THAT_TELL = 256


class Kind(NamedTuple):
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


GIF = Kind("a GIF picture", beginning_with(rb"GIF8[79]a"))
HTML = Kind("an HTML page", beginning_with(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html)"))
ONNX = Kind("an ONNX model", beginning_with(rb"(?s)\x08.\x12"))  # Its format's version, and then its producer.
PNG = Kind("a PNG picture", beginning_with(rb"\x89PNG"))


def check_output(path: FilePath, kind: Kind, inputs: Iterable[FilePath | None] = ()) -> None:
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
