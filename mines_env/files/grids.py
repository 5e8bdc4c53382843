"""Layouts as text or CSV: one row a line."""

import re

import numpy as np

from mines_env._support.checks import InputError
from mines_env.config import MAX_SIDE
from mines_env.files.rows import Row, check_rows, without_titles

_MINES = {"*", "x", "X", "m", "M", "-1"}
_SYMBOLS = _MINES | set(".012345678")
_ALLOWED = "a mine is *, x, m or -1, and a safe cell is . or a count"
_MOST_LINES = 4 * MAX_SIDE

_SEPARATOR = re.compile(r"[,;\t]")
_EXCEL_HINT = re.compile(r"sep=.", re.IGNORECASE)
_SYMBOL = re.compile(r"-1|\S")
_WHOLE_FLOAT = re.compile(r"(-?\d)(?:\.0+)?(?:[eE]\+00)?")  # As NumPy and pandas write whole numbers.


def parse(lines: list[tuple[int, str]]) -> np.ndarray:
    if len(lines) > _MOST_LINES:
        raise InputError(f"line {lines[_MOST_LINES][0]}: a board has at most {MAX_SIDE} rows")
    rows = [Row(number, _cells(line)) for number, line in lines if not _EXCEL_HINT.fullmatch(line.strip())]
    rows = without_titles([row for row in rows if row.cells], _SYMBOLS)
    if rows and all(row.cells[0] == "" for row in rows):  # A sheet whose first columns are empty.
        margin = min(next(index for index, cell in enumerate(row.cells) if cell) for row in rows)
        rows = [Row(row.line, row.cells[margin:]) for row in rows]
    check_rows(rows, _SYMBOLS, _ALLOWED)
    grid = np.array([row.cells for row in rows])
    if np.isin(grid, ["0", "1"]).all():
        return grid == "1"
    layout = np.isin(grid, list(_MINES))
    if not layout.any() and len(counts := np.argwhere(~np.isin(grid, [".", "0"]))):
        y, x = counts[0]
        raise InputError(
            f"line {rows[y].line}, cell {x + 1}: a count of {grid[y, x]}, but the grid has no mine; {_ALLOWED}. "
            "For a game in progress, use load_position"
        )
    return layout


def _cells(line: str) -> list[str]:
    """A line's cells, without the empty ones that spreadsheets add at the end."""
    if _SEPARATOR.search(line.strip()):
        cells = [_unquoted(cell) for cell in _SEPARATOR.split(line)]
    else:
        cells = [_unquoted(cell) for cell in line.split()]
    while cells and not cells[-1]:
        cells.pop()
    if sum(map(bool, cells)) == 1:  # Symbols side by side.
        return cells[:-1] + _SYMBOL.findall(cells[-1])
    return [_as_whole(cell) for cell in cells]


def _unquoted(cell: str) -> str:
    return cell.strip().strip("\"'").strip()


def _as_whole(cell: str) -> str:
    return whole[1] if (whole := _WHOLE_FLOAT.fullmatch(cell)) else cell


def encode(layout: np.ndarray, separator: str) -> bytes:
    return "".join(separator.join(row) + "\n" for row in np.where(layout, "*", ".").tolist()).encode()
