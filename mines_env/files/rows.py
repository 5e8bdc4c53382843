"""Finding the board among rows of cells: without titles, a size line, margins or labels."""

import re
from collections.abc import Collection, Sequence
from itertools import count, pairwise

import numpy as np

from mines_env.config import MAX_SIDE
from mines_env.engine.counts import neighbours_among, touches
from mines_env.files.lines import Row
from mines_env.plumbing.checks import InputError

_SIZE = re.compile(r"\d{1,9}(?:[x, ]\d{1,9}){1,2}", re.IGNORECASE)
_NUMBERED = re.compile(r"(\D*)(\d{1,9})")


def is_title(row: Row, symbols: Collection[str], width: int) -> bool:
    """Whether a line beside a grid of `width` cells is surely text. One that could be a mistyped row is not."""
    marks = [cell for cell in row.cells[:256] if cell.strip()]
    has_labels_after_a_corner = len(marks) > 2 and are_labels(marks[1:])
    if len(row.cells) == width and (are_labels(marks) or has_labels_after_a_corner):
        return False
    strange = [cell for cell in marks if cell not in symbols]
    characters = set("".join(strange)[:256])
    letters = sum(character.isalpha() and character not in symbols for character in characters)
    if abs(len(row.cells) - width) <= 1 and len(marks) > 1:
        return letters >= 3 and 2 * len(strange) > len(marks)
    return letters >= 2 and 3 * len(strange) >= len(marks)


def without_titles(rows: list[Row], symbols: Collection[str]) -> list[Row]:
    """The rows without the text above and below them, and without blank rows among that text."""
    clean = (row for row in reversed(rows) if _has_only(symbols, row))
    width = len(next(clean, rows[-1]).cells) if rows else 0

    def leading_titles(ordered: list[Row]) -> int:
        titles = 0
        for index, row in enumerate(ordered):
            if is_title(row, symbols, width):
                titles = index + 1
            elif any(row.cells):
                return titles
        return 0  # Text alone is no board, and is reported as its first unknown symbol.

    return rows[leading_titles(rows) : len(rows) - leading_titles(rows[::-1])]


def _has_only(symbols: Collection[str], row: Row) -> bool:
    return any(row.cells) and all(cell in symbols for cell in row.cells if cell)


def take_size_line(rows: list[Row]) -> tuple[list[Row], Row | None]:
    """Split off a first line that holds two sides, and perhaps the mines."""
    first, *others = [row for row in rows if any(row.cells)] or [Row(0, "")]
    words = trimmed(first.cells)
    text = " ".join(words) if others else ""
    numbers = re.findall(r"\d+", text) if _SIZE.fullmatch(text) else []
    if not numbers or "0" in numbers[:2]:
        return rows, None
    below = trimmed(others[0].cells)
    is_side_by_side = len(below) == 1 and not all(map(str.isdecimal, words + below))
    is_as_long_as_a_row = len(first.cells) == len(others[0].cells) > 1
    have_empty_cells = not all(all(row.cells) for row in others)
    if is_as_long_as_a_row and have_empty_cells:
        return rows, None  # Among rows with empty cells, a short one is nothing special.
    width = len(below[0]) if is_side_by_side else len(below)
    length = len(text) if len(words) == 1 else len(words)
    could_be_labels = are_labels(words) and width == len(words) + 1
    could_be_a_row = length == width or could_be_labels
    # Of the sizes that fit their grid, only these two can be true counts along an edge.
    fits = sorted(map(int, numbers[:2])) == sorted((width, len(others))) and text not in ("2 2", "2 3 2")
    if could_be_a_row and not fits:
        return rows, None
    return rows[rows.index(first) + 1 :], Row(first.line, numbers)


def check_size_line(size: Row | None, shape: tuple[int, ...], mines: int | None = None) -> None:
    if size is None:
        return
    numbers = list(map(int, size.cells))
    has_other_sides = sorted(numbers[:2]) != sorted(shape)
    has_other_mines = mines is not None and numbers[2:] not in ([], [mines])
    if has_other_sides or has_other_mines:
        found = f"{shape[1]} wide and {shape[0]} high" + ("" if mines is None else f", with {mines} mines")
        raise InputError(f"line {size.line} is too short for a row, and is not the size of the grid, which is {found}")


def trimmed(cells: Sequence[str]) -> list[str]:
    """Cells without the empty ones at either end."""
    filled = [index for index, cell in enumerate(cells) if cell]
    return list(cells[filled[0] : filled[-1] + 1]) if filled else []


def without_margins(rows: list[Row]) -> list[Row]:
    """The rows without those that are blank, or the empty columns on either side."""
    rows = [row for row in rows if any(row.cells)]
    margin = min((next(index for index, cell in enumerate(row.cells) if cell) for row in rows), default=0)
    return [Row(line, _without_tail(cells[margin:])) for line, cells in rows]


def _without_tail(cells: Sequence[str]) -> Sequence[str]:
    end = len(cells)
    while not cells[end - 1]:
        end -= 1
    return cells[:end]


def are_labels(cells: Sequence[str]) -> bool:
    """Whether cells count up: as 0, 1, 2, as 1, 2, 3, as c0, c1, c2, or as a spreadsheet's A, B, C."""
    if len(cells) < 2:
        return False
    first = _NUMBERED.fullmatch(cells[0])
    if first and first[2] in ("0", "1"):
        return all(cell == f"{first[1]}{number}" for cell, number in zip(cells, count(int(first[2]))))
    return all(cell.upper() == _column_letters(index) for index, cell in enumerate(cells))


def _column_letters(index: int) -> str:
    return (_column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def without_labels(rows: list[Row], symbols: Collection[str], may_be_bits: bool = False) -> list[Row]:
    """The rows without a first row or column of labels.

    Those that count up cannot be true counts: along an edge, the last cell's neighbours are among those of the
    cell before it. Only 0, 1 is in doubt, if the grid `may_be_bits`: it is then kept, for the caller to judge.
    """
    if not rows:
        return rows
    head = list(rows[0].cells)
    body = rows[1:]
    index = [row.cells[0] if row.cells else "" for row in body]
    if body and (are_labels(index) or index in (["0"], ["1"])):
        width = max(len(row.cells) for row in body) - 1
        has_corner = bool(head) and head[0] not in symbols
        columns = head[1:] if has_corner and len(head) > width else head
        is_one_label = columns in (["0"], ["1"]) and (has_corner or len(index) > 1)
        if len(columns) == width and (are_labels(columns) or is_one_label):
            return [Row(line, cells[1:]) for line, cells in body]
    has_head = bool(body) and are_labels(head) and len(head) == max(len(row.cells) for row in body)
    has_index = are_labels([*head[:1], *index]) and len(head) > 1
    if may_be_bits and all(set(row.cells) <= {"0", "1"} for row in rows):
        return rows
    if has_head:
        return body
    return [Row(line, cells[1:]) for line, cells in rows] if has_index else rows


def check_rows(rows: list[Row], symbols: Collection[str], allowed: str) -> None:
    """Refuse an empty or oversized grid, an unknown symbol and ragged rows."""
    if not rows or not rows[0].cells:
        raise InputError("the file holds no rows")
    if len(rows) > MAX_SIDE:
        raise InputError(f"line {rows[MAX_SIDE].line}: a board has at most {MAX_SIDE} rows")
    for row in rows:
        if len(row.cells) > MAX_SIDE:
            raise InputError(f"line {row.line}: a row has at most {MAX_SIDE} cells")
        strange = set(row.cells).difference(symbols)
        if strange:
            column, cell = next((column, cell) for column, cell in enumerate(row.cells, 1) if cell in strange)
            hint = "; this could be a mistyped row, so if it is a title, remove it" if row is rows[0] else ""
            what = f"unknown symbol {cell[:20]!r}" if cell else "empty cell"
            raise InputError(f"line {row.line}, cell {column}: {what}; {allowed}{hint}")
        if len(row.cells) != len(rows[0].cells):
            raise InputError(
                f"line {row.line} has {len(row.cells)} cells, but line {rows[0].line} has {len(rows[0].cells)}"
            )


def check_one_board(rows: list[Row]) -> None:
    """Refuse a blank line between rows, unless every row has one. Only a size could tell that it parts no boards."""
    gaps = [below.line - above.line for above, below in pairwise(rows)]
    usual = min(gaps, default=0)
    for row, gap in zip(rows, gaps, strict=False):
        if gap > usual:
            raise InputError(
                f"line {row.line + 1} is blank, so the rows above and below it could be two boards: "
                "save each in its own file, or remove that line"
            )


def check_one_notation(rows: list[Row], mine_symbols: Collection[str]) -> None:
    """Refuse a position above or below its solution: one half has the unopened cells, and the other has the mines."""
    if len(rows) % 2:
        return
    grid = np.array([list(row.cells) for row in rows])
    mines = np.isin(grid, list(mine_symbols))
    dots = np.isin(grid, list(".Hh?"))
    is_count = np.char.isdecimal(grid)
    halves = {
        (dots_of.any(), mines_of.any()) for dots_of, mines_of in zip(np.split(dots, 2), np.split(mines, 2), strict=True)
    }
    could_dots_be_zeros = "0" not in grid and not (dots & touches(mines)).any()
    if halves == {(True, False), (False, True)} and is_count.any() and not could_dots_be_zeros:
        raise InputError(
            f"line {rows[len(rows) // 2].line}: safe cells are written in another way from here on. If the file holds "
            "two boards, such as a position and its solution, save each in its own file"
        )


def check_counts(rows: list[Row], mines: np.ndarray) -> None:
    """Refuse the first count that the mines contradict. Zeros alone only mark safe cells."""
    grid = np.array([row.cells for row in rows])
    around = neighbours_among(mines)
    is_count = np.char.isdecimal(grid)
    wrong = np.argwhere(is_count & (grid != around.astype("U1")))
    if (is_count & (grid != "0")).any() and len(wrong):
        y, x = wrong[0]
        raise InputError(
            f"line {rows[y].line}, cell {x + 1}: the count {grid[y, x]} contradicts the mines, of which {around[y, x]} "
            "touch it. If the file holds two boards, such as a position and its solution, save each in its own file"
        )
