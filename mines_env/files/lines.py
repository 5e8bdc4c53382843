"""From a board file's text to rows of cells, whatever separates them."""

import re
import sys
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from mines_env.config import MAX_SIDE
from mines_env.files.text import SEPARATOR_HINT, split_row
from mines_env.plumbing.checks import InputError

# Past these a file is refused before its cells are looked at, so that junk costs little.
MOST_LINES = 4 * MAX_SIDE
_LONGEST_LINE = 64 * MAX_SIDE
_MOST_CELLS_A_LINE = MAX_SIDE + 16
MOST_CELLS = _MOST_CELLS_A_LINE**2
_MOST_SPELLINGS = 4 * MOST_LINES

SPACES = " "  # As a separator: any run of white space.

_LINE = re.compile(r"[^\n]+")
_FLOAT = re.compile(r"-?\d{1,4}(?:[.,]\d*(?:[eE][+-]0\d)?|[eE][+-]0\d)")
_SYMBOLS_SIDE_BY_SIDE = re.compile(r"(?!\d+\.?\d*$|\d+x\d+x\d+$)[\d.*xXmM]{2,}")
_DECIMAL_COMMA = re.compile(r"(?<![\d,])\d,0+(?![\d,])")
_WORDS = {"true": "1", "false": "0", "nan": ""}
_PROSE = re.compile(r"[a-dg-ln-wyz=:#]|[a-z]e", re.IGNORECASE)  # No cell has these, once the words above are gone.
_WORDS_OF_CELLS = re.compile(r"true|false|nan|h", re.IGNORECASE)
_RULINGS = str.maketrans("[]|", "   ")  # Around NumPy's printed rows, and after the row numbers of ours.


class Line(NamedTuple):
    number: int
    text: str


class Row(NamedTuple):
    line: int
    cells: Sequence[str]


def numbered_lines(text: str) -> list[Line]:
    """The lines that are not empty, up to one more than `MOST_LINES`."""
    text = text.rstrip("\x1a").replace("\u00a0", " ")  # DOS's end mark; a space from a web page.
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = []
    number = 1
    counted = 0
    for match in islice(_LINE.finditer(text), MOST_LINES + 1):
        number = number + text.count("\n", counted, match.start())
        counted = match.start()
        lines.append(Line(number, match[0]))
    # Fences stand around a board that was pasted from a chat.
    if len(lines) > MOST_LINES:
        return lines
    return [line for line in lines if not line.text.startswith("```")]


def check_size(lines: list[Line]) -> None:
    if len(lines) > MOST_LINES:
        raise InputError(f"line {lines[MOST_LINES].number}: a board has at most {MAX_SIDE} rows")
    for line in lines:
        if len(line.text) > _LONGEST_LINE:
            raise _too_wide(line)


def sample_rows(lines: list[Line]) -> list[str]:
    """The starts of some lines that hold no words, and so show how cells are separated."""
    starts = (line.text[:256] for line in lines if not line.text.isspace())
    return list(islice((text for text in starts if not _PROSE.search(_WORDS_OF_CELLS.sub("", text))), 64))


def find_separator(lines: list[Line]) -> str:
    """The mark that most rows have, decimal commas aside."""
    hint = SEPARATOR_HINT.fullmatch(lines[0].text[:256]) if lines else None
    if hint and hint[1] != '"':
        return hint[1]
    rows = [_DECIMAL_COMMA.sub("", row) if re.search(r"\t|\d +-?\d", row) else row for row in sample_rows(lines)]
    usual = (mark for mark in ";,\t" if 2 * sum(mark in row for row in rows) >= max(len(rows), 1))
    return next(usual, SPACES)


def split_lines(lines: list[Line], separator: str) -> list[Row]:
    """Each line's cells, in their plainest spelling. Empty cells are kept."""
    rows = []
    count = 0
    spellings: dict[str, str] = {}
    for line in lines:
        if SEPARATOR_HINT.fullmatch(line.text[:256]) or not line.text.strip(" "):
            continue
        cells = _split(line, separator)
        spellings |= {cell: plain_cell(cell) for cell in set(cells).difference(spellings)}
        count += len(cells)
        if count > MOST_CELLS or len(spellings) > _MOST_SPELLINGS:
            raise InputError(f"line {line.number}: more cells, or kinds of cell, than any board of {MAX_SIDE} rows has")
        rows.append(Row(line.number, list(map(sys.intern, cells))))
    if any(map(_SYMBOLS_SIDE_BY_SIDE.fullmatch, map(_unquoted, spellings))):
        # Beside a word such as "*..", "1." and "0.0" are symbols side by side too, and not numbers.
        spellings |= {cell: _unquoted(cell) for cell in spellings if "." in cell}
    return [Row(line, list(map(spellings.__getitem__, cells))) for line, cells in rows]


def _split(line: Line, separator: str) -> list[str]:
    text = line.text.translate(_RULINGS)
    if separator == SPACES:
        cells = text.split(maxsplit=_MOST_CELLS_A_LINE)
    else:
        if text.count(separator) > _MOST_CELLS_A_LINE:  # A spreadsheet may pad a row with thousands.
            text = text.rstrip(separator + " ") or separator
        cells = split_row(text, separator)
    if len(cells) > _MOST_CELLS_A_LINE:
        raise _too_wide(line)
    return cells


def plain_cell(cell: str) -> str:
    """A cell without quotes, with a whole number as an integer, True as 1 and False as 0."""
    cell = _unquoted(cell)
    if _FLOAT.fullmatch(cell):
        number = float(cell.replace(",", "."))
        if number.is_integer():
            return str(int(number))
    return _WORDS.get(cell.lower(), cell)


def _unquoted(cell: str) -> str:
    return cell.strip().strip("\"'").strip()


def _too_wide(line: Line) -> InputError:
    return InputError(f"line {line.number}: a row has at most {MAX_SIDE} cells")
