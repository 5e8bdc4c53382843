"""Layouts as text or CSV: one row a line."""

import re

import numpy as np

from mines_env.config import MAX_SIDE
from mines_env.engine.counts import touches
from mines_env.files.lines import MOST_CELLS, Line, Row, check_size, find_separator, split_lines
from mines_env.files.rows import (
    check_counts,
    check_one_board,
    check_one_notation,
    check_rows,
    check_size_line,
    take_size_line,
    trimmed,
    without_labels,
    without_margins,
    without_titles,
)
from mines_env.plumbing.checks import InputError

_MINES = {"*", "x", "X", "m", "M", "-1"}
_SYMBOLS = _MINES | set(".012345678")
_ALLOWED = "a mine is *, x, m or -1, and a safe cell is . or a count"
_SYMBOL = re.compile(r"-1|\S")
_PLAIN_ZERO = re.compile(r'[\s"]*0(?![\d.eE])')  # As a label is written, and not as 0.0, False or 01.


def parse(lines: list[Line]) -> np.ndarray:
    check_size(lines)
    titled = split_lines(lines, find_separator(lines))
    untitled = without_titles(_side_by_side(titled), _SYMBOLS)
    kept = {row.line for row in untitled}
    rows, size = take_size_line([row for row in titled if row.line in kept])
    layout = _with_blanks_safe(rows, titled, is_sized=size is not None)
    if layout is None:
        labelled = without_margins(_side_by_side(rows))
        body = without_labels(labelled, _SYMBOLS, may_be_bits=True)
        layout = _layout(body, is_sized=size is not None)
        if size is None and body is labelled:
            _refuse_doubtful_labels(body, lines)
    check_size_line(size, layout.shape, int(layout.sum()))
    return layout


def encode(layout: np.ndarray, separator: str) -> bytes:
    return "".join(separator.join(row) + "\n" for row in np.where(layout, "*", ".").tolist()).encode()


def _side_by_side(rows: list[Row]) -> list[Row]:
    """Take a row that is one word for symbols side by side."""
    spread = []
    cells = 0
    for row in rows:
        filled = trimmed(row.cells)
        if len(filled) == 1 and filled[0] not in _SYMBOLS:
            word = filled[0][: 2 * MAX_SIDE + 2]
            symbols = _SYMBOL.findall(word) if "-1" in word or " " in word else word[: MAX_SIDE + 1]
            row = Row(row.line, [*row.cells[: row.cells.index(filled[0])], *symbols])
        spread.append(row)
        cells = cells + len(row.cells)
        if cells > MOST_CELLS:
            raise InputError(f"line {row.line}: a board has at most {MAX_SIDE} rows and columns")
    return spread


def _refuse_doubtful_labels(rows: list[Row], lines: list[Line]) -> None:
    """pandas labels one or two columns as 0 and 1, and a grid of bits could begin with the same."""
    first_line = next(line for line in lines if line.number == rows[0].line)
    are_bits = all(set(row.cells) <= {"0", "1"} for row in rows)
    if len(rows) < 2 or not are_bits or not _PLAIN_ZERO.match(first_line.text):
        return
    if list(rows[0].cells) in (["0"], ["0", "1"]):
        part = "row"
    elif [row.cells[0] for row in rows] == ["0", "1"]:
        part = "column"
    else:
        return
    raise InputError(
        f"line {first_line.number}: it is ambiguous whether the first {part} holds labels or cells. Save the board "
        "with save_layout, or with both a header and an index, or write its mines as * and its safe cells as ."
    )


def _layout(rows: list[Row], is_sized: bool) -> np.ndarray:
    check_rows(rows, _SYMBOLS, _ALLOWED)
    if not is_sized:
        check_one_board(rows)
    grid = np.array([row.cells for row in rows])
    if np.isin(grid, ["0", "1"]).all():
        return grid == "1"
    layout = np.isin(grid, list(_MINES))
    counts = np.argwhere(~np.isin(grid, [".", "0"]))
    if len(counts) and not layout.any():
        y, x = counts[0]
        raise InputError(
            f"line {rows[y].line}, cell {x + 1}: a count of {grid[y, x]}, but the grid has no mine; {_ALLOWED}. "
            "For a game in progress, use load_position"
        )
    check_counts(rows, layout)
    if not is_sized:
        check_one_notation(rows, _MINES)
    return layout


def _with_blanks_safe(rows: list[Row], titled: list[Row], is_sized: bool) -> np.ndarray | None:
    """The layout of a sheet that leaves its safe cells empty, or its zeros. None for any other."""
    filled = [index for index, row in enumerate(rows) if any(row.cells)]
    if not filled:
        return None
    body = without_labels(rows, _SYMBOLS)
    marks = {cell for row in body for cell in row.cells}
    if "" not in marks or not marks <= (_SYMBOLS | {""}) - {".", "0"}:
        return None
    has_counts = marks != {"", "1"} and not marks <= _MINES | {""}
    if has_counts and all(all(row.cells) for row in without_margins(body)):
        return None
    if len(rows) < len(titled) and not (any(rows[0].cells) and any(rows[-1].cells)):
        raise InputError(
            f"line {rows[0].line if not any(rows[0].cells) else rows[-1].line}: beside a title, an empty row could be "
            "a gap or a row of safe cells; remove the title, or mark safe cells with ."
        )
    check_rows(body, _SYMBOLS | {""}, _ALLOWED)
    if not is_sized:
        check_one_board(body)
    grid = np.array([row.cells for row in body])
    layout = np.isin(grid, list(_MINES)) if marks != {"", "1"} else grid == "1"
    if has_counts:
        wrong = np.argwhere((grid == "") & touches(layout))
        if len(wrong):
            y, x = wrong[0]
            raise InputError(f"line {body[y].line}, cell {x + 1}: empty cell beside a mine, in a grid of counts")
        check_counts(body, layout)
    return layout
