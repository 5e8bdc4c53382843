"""What the text formats share: telling a title from a row, and checking the rows."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from mines_env._support.checks import InputError
from mines_env.config import MAX_SIDE


class Row(NamedTuple):
    line: int
    cells: Sequence[str]


def is_title(row: Row, symbols: Collection[str], width: int) -> bool:
    """Whether a line above a grid of `width` cells is surely text. One that could be a mistyped row is not."""
    marks = [cell for cell in row.cells if cell.strip()]
    strange = [cell for cell in marks if cell not in symbols]
    letters = len({letter for cell in strange for letter in cell if letter.isalpha() and letter not in symbols})
    if abs(len(row.cells) - width) <= 1:
        return letters >= 3 and 2 * len(strange) > len(marks)
    return letters >= 2 and 3 * len(strange) >= len(marks)


def without_titles(rows: list[Row], symbols: Collection[str]) -> list[Row]:
    """The rows from the first that is not a title."""
    width = len(rows[-1].cells) if rows else 0
    for index, row in enumerate(rows):
        if not is_title(row, symbols, width):
            return rows[index:]
    return rows


def check_rows(rows: list[Row], symbols: Collection[str], allowed: str) -> None:
    """Refuse an empty or oversized grid, an unknown symbol and ragged rows."""
    if not rows:
        raise InputError("the file holds no rows")
    if len(rows) > MAX_SIDE:
        raise InputError(f"line {rows[MAX_SIDE].line}: a board has at most {MAX_SIDE} rows")
    for row in rows:
        if len(row.cells) > MAX_SIDE:
            raise InputError(f"line {row.line}: a row has at most {MAX_SIDE} cells, got {len(row.cells)}")
        for column, cell in enumerate(row.cells, 1):
            if cell not in symbols:
                hint = "; this could be a mistyped row, so if it is a title, remove it" if row is rows[0] else ""
                what = f"unknown symbol {cell[:20]!r}" if cell else "empty cell"
                raise InputError(f"line {row.line}, cell {column}: {what}; {allowed}{hint}")
        if len(row.cells) != len(rows[0].cells):
            raise InputError(
                f"line {row.line} has {len(row.cells)} cells, but line {rows[0].line} has {len(rows[0].cells)}"
            )
