"""Layouts and positions on disk, in the formats that other Minesweeper programs use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from mines_env._support.atomic import write_atomically
from mines_env._support.checks import InputError, check_layout
from mines_env.config import MAX_SIDE
from mines_env.files import grids, mbf, positions
from mines_env.files.decoding import numbered_lines, read_limited

FilePath = str | os.PathLike[str]

_BINARY_SUFFIXES = (".mbf", ".abf")
_LAYOUT_SUFFIXES = (*_BINARY_SUFFIXES, ".txt", ".csv", ".tsv")


def load_layout(path: FilePath) -> np.ndarray:
    """The mines in a `.mbf` or `.abf` file, or in a text or CSV grid, as bool (height, width)."""
    with _blaming(path):
        if _suffix(path) == ".mine":
            raise InputError("a .mine file holds a position and not a layout: use load_position")
        content = read_limited(path)
        return _checked(
            mbf.parse(content) if _suffix(path) in _BINARY_SUFFIXES else grids.parse(numbered_lines(content))
        )


def load_layouts(folder: FilePath) -> dict[str, np.ndarray]:
    """Every `.mbf`, `.abf`, `.txt`, `.csv` and `.tsv` layout in a folder, by file name, in name order."""
    files = [path for path in Path(folder).iterdir() if _suffix(path) in _LAYOUT_SUFFIXES and path.is_file()]
    layouts = {path.name: load_layout(path) for path in sorted(files) if not path.name.startswith((".", "~$"))}
    if not layouts:
        raise InputError(f"{folder} holds no layout files ({', '.join(_LAYOUT_SUFFIXES)})")
    return layouts


def save_layout(path: FilePath, layout: Any) -> None:
    """Write a layout atomically: as `.mbf`, `.abf`, `.csv` or `.tsv` by the extension, and otherwise as text."""
    with _blaming(path):
        mines, suffix = _checked(layout), _suffix(path)
        if suffix == ".mine":
            raise InputError("a .mine file holds a position and not a layout: use .txt, .csv or .mbf")
        separator = {".csv": ",", ".tsv": "\t"}.get(suffix, "")
        content = mbf.encode(mines) if suffix in _BINARY_SUFFIXES else grids.encode(mines, separator)
    write_atomically(path, content)


def load_position(path: FilePath, mines: int | None = None) -> tuple[np.ndarray, int]:
    """The state layer and the mine count in a `.mine` file or a text grid. A grid needs `mines`."""
    with _blaming(path):
        if _suffix(path) in _BINARY_SUFFIXES:
            raise InputError("this format holds a layout and not a position: use load_layout")
        return positions.parse(numbered_lines(read_limited(path)), mines)


def _checked(layout: Any) -> np.ndarray:
    mines = check_layout(layout)
    if max(mines.shape) > MAX_SIDE:
        raise InputError(f"a board's sides must be from 1 to {MAX_SIDE}, got {mines.shape[1]}x{mines.shape[0]}")
    return mines


def _suffix(path: FilePath) -> str:
    return Path(path).suffix.lower()


@contextmanager
def _blaming(path: FilePath) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{os.fspath(path)}: {error}") from None
