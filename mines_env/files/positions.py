"""Positions as text: a `.mine` file, or the same rows without its header. Case and spaces are data."""

import re

import numpy as np

from mines_env._support.checks import InputError, check_integer
from mines_env.config import FLAG, MAX_SIDE, OPENED_0, UNOPENED
from mines_env.files.rows import Row, check_rows, is_title, without_titles

_CODES = (
    {str(count): OPENED_0 + count for count in range(9)}
    | dict.fromkeys("Hhm?.", UNOPENED)
    | dict.fromkeys("FM", FLAG)
    | {" ": OPENED_0}
)
_ALLOWED = "a cell is 0 to 8 or a space if opened, H, h, m, ? or . if hidden, and F or M if flagged"
_HEADER = re.compile(r"\s*([0-9]{1,9})[xX]([0-9]{1,9})[xX]([0-9]{1,9})\s*")


def parse(lines: list[tuple[int, str]], mines: int | None) -> tuple[np.ndarray, int]:
    rows = [Row(*line) for line in lines]
    for index, row in enumerate(rows):
        if header := _HEADER.fullmatch(str(row.cells)):
            width, height, stated = map(int, header.groups())
            if mines is not None and mines != stated:
                raise InputError(f"line {row.line}: the header says {stated} mines, but mines={mines} was given")
            return _state(_rows_under_header(row, rows[index + 1 :], width, height), stated)
        if not _is_blank(row) and _is_clean(row):
            break
    width = next((len(row.cells) for row in reversed(rows) if not _is_blank(row)), 0)
    rows = without_titles(_without_blanks(rows, width), _CODES)
    check_rows(rows, _CODES, _ALLOWED)
    if mines is None:
        raise InputError("there is no WIDTHxHEIGHTxMINES header, so the mine count must be given (mines=, or --mines)")
    return _state(rows, mines)


def _rows_under_header(header: Row, below: list[Row], width: int, height: int) -> list[Row]:
    promise = f"the header on line {header.line} says {width}x{height}"
    if not (1 <= width <= MAX_SIDE and 1 <= height <= MAX_SIDE):
        raise InputError(f"{promise}, and sides must be from 1 to {MAX_SIDE}")
    below = [
        Row(line, str(cells[:width]) + str(cells[width:]).rstrip()) for line, cells in _without_blanks(below, width)
    ]
    if len(below) > height and is_title(below[0], _CODES, width):
        below = below[1:]
    rows, after = below[:height], below[height : height + 1]
    for row in rows:
        if len(row.cells) != width:
            raise InputError(f"line {row.line} has {len(row.cells)} cells, but {promise}")
    if len(rows) < height:
        raise InputError(f"{promise}, but the file ends after {len(rows)} rows")
    if after and len(after[0].cells) == width and _is_clean(after[0]) and not _is_blank(after[0]):
        raise InputError(f"line {after[0].line} is one row too many: {promise}")
    check_rows(rows, _CODES, _ALLOWED)
    return rows


def _without_blanks(rows: list[Row], width: int) -> list[Row]:
    """A line of spaces as long as a row is a row of zeros. Any other is blank."""
    return [row for row in rows if not _is_blank(row) or row.cells == " " * width]


def _is_blank(row: Row) -> bool:
    return str(row.cells).isspace()


def _is_clean(row: Row) -> bool:
    return set(row.cells) <= _CODES.keys()


def _state(rows: list[Row], mines: int) -> tuple[np.ndarray, int]:
    state = np.array([[_CODES[cell] for cell in row.cells] for row in rows], np.uint8)
    hidden = int(np.isin(state, (UNOPENED, FLAG)).sum())
    return state, check_integer(f"mines, with {hidden} unopened cells,", mines, 0, min(hidden, state.size - 1))
