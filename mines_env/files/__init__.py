"""Layouts and positions on disk, in the formats that other Minesweeper programs use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from mines_env.config import MAX_SIDE, OPENED_MINE
from mines_env.files import grids, mbf, positions
from mines_env.files.lines import Line, numbered_lines
from mines_env.files.text import decode_text
from mines_env.plumbing.checks import InputError, check_grid, check_layout
from mines_env.plumbing.files import FilePath, FileType, check_output, opened_by, write_atomically

_MOST_BYTES = 16 * 2**20
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_BINARY_SUFFIXES = (".mbf", ".abf")
_LAYOUT_SUFFIXES = (*_BINARY_SUFFIXES, ".txt", ".csv", ".tsv")


def load_layout(path: FilePath) -> np.ndarray:
    """The mines in a `.mbf` or `.abf` file, or in a text or CSV grid, as bool (height, width)."""
    with _blaming(path):
        if _suffix(path) == ".mine":
            raise InputError("a .mine file holds a position and not a layout: use load_position")
        if _suffix(path) in _BINARY_SUFFIXES:
            return _checked(mbf.parse(_read(path)))
        return _checked(grids.parse(_lines(path)))


def load_layouts(folder: FilePath) -> dict[str, np.ndarray]:
    """Every `.mbf`, `.abf`, `.txt`, `.csv` and `.tsv` layout in a folder, by file name, in name order."""
    files = [path for path in Path(folder).iterdir() if _suffix(path) in _LAYOUT_SUFFIXES and path.is_file()]
    layouts = {path.name: load_layout(path) for path in sorted(files, key=str) if not path.name.startswith((".", "~$"))}
    if not layouts:
        raise InputError(f"{folder} holds no layout files ({', '.join(_LAYOUT_SUFFIXES)})")
    return layouts


def save_layout(path: FilePath, layout: Any) -> None:
    """Write a layout, bool (height, width), atomically.

    The format is `.mbf`, `.abf`, `.csv` or `.tsv` by the extension, and otherwise text. It replaces another board, and
    no file of another kind.
    """
    with _blaming(path):
        mines = _checked(layout)
        suffix = _suffix(path)
        if suffix == ".mine":
            raise InputError("a .mine file holds a position and not a layout: use .txt, .csv or .mbf")
        content = mbf.encode(mines) if suffix in _BINARY_SUFFIXES else grids.encode(mines, _SEPARATORS.get(suffix, ""))
    check_output(path, _BOARD)
    write_atomically(path, content)


def load_position(path: FilePath, mines: int | None = None) -> tuple[np.ndarray, int]:
    """The position in a `.mine` file, or in a text or CSV grid.

    Args:
        path: The file.
        mines: The board's mine count, for a file that does not give it.

    Returns:
        The state layer, uint8 (height, width), and the mine count.
    """
    with _blaming(path):
        _refuse_binary(path)
        return positions.parse(_lines(path), mines)


def save_position(path: FilePath, state: Any, mines: int) -> None:
    """Write a position atomically, as in a `.mine` file. In a `.csv` or `.tsv` file its cells are separated.

    It replaces another board, and no file of another kind.

    Args:
        path: The file.
        state: A state layer, (height, width).
        mines: The board's mine count.
    """
    with _blaming(path):
        _refuse_binary(path)
        codes = _within_limits(check_grid("state", state, OPENED_MINE))
        content = positions.encode(codes, mines, _SEPARATORS.get(_suffix(path), ""))
    check_output(path, _BOARD)
    write_atomically(path, content)


def _is_a_board(path: Path) -> bool:
    loaders = (load_layout, load_position, lambda path: load_position(path, mines=1))  # A grid may lack its count.
    return any(opened_by(load)(path) for load in loaders)


_BOARD = FileType("a board", _is_a_board)


def _read(path: FilePath) -> bytes:
    with Path(path).open("rb") as file:
        content = file.read(_MOST_BYTES + 1)
    if len(content) > _MOST_BYTES:
        raise InputError("the file is over 16 MB, and no board needs that much")
    return content


def _lines(path: FilePath) -> list[Line]:
    return numbered_lines(decode_text(_read(path)))


def _refuse_binary(path: FilePath) -> None:
    if _suffix(path) in _BINARY_SUFFIXES:
        raise InputError("this format holds a layout and not a position: use load_layout or save_layout")


def _checked(layout: Any) -> np.ndarray:
    return _within_limits(check_layout(layout))


def _within_limits(grid: np.ndarray) -> np.ndarray:
    if max(grid.shape) > MAX_SIDE:
        raise InputError(f"a board's sides must be from 1 to {MAX_SIDE}, got {grid.shape[1]}x{grid.shape[0]}")
    return grid


def _suffix(path: FilePath) -> str:
    return Path(path).suffix.lower()


@contextmanager
def _blaming(path: FilePath) -> Iterator[None]:
    """Make errors name the file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{os.fspath(path)}: {error}") from None
