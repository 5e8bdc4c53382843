"""Positions as text: a `.mine` file, the same rows without its header, or a table of cells. Case is data."""

import re
from contextlib import suppress

import numpy as np

from mines_env.config import FLAG, MAX_SIDE, OPENED_0, OPENED_MINE, UNOPENED, SolverLimitError
from mines_env.engine.counts import impossible_counts, touches
from mines_env.files.lines import SPACES, Line, Row, check_size, find_separator, plain_cell, sample_rows, split_lines
from mines_env.files.rows import (
    check_counts,
    check_one_board,
    check_one_notation,
    check_rows,
    check_size_line,
    is_title,
    take_size_line,
    without_labels,
    without_margins,
    without_titles,
)
from mines_env.plumbing.checks import InputError, check_integer

_BLANK = 255  # Until it is known what a space or an empty cell stands for.
_HIDDEN = dict.fromkeys("Hhm?.", UNOPENED) | dict.fromkeys("FM", FLAG)
_CODES = {str(count): OPENED_0 + count for count in range(9)} | _HIDDEN | {"*": OPENED_MINE}
_TEXT_CODES = _CODES | {" ": _BLANK}
_TABLE_CODES = _CODES | {"": _BLANK, "-1": UNOPENED}
_STATE_CODES = {str(code): code for code in range(OPENED_MINE + 1)}
_SAVED_SYMBOLS = np.array(list("H012345678F*"))
_ALLOWED = "a cell is 0 to 8 or a space if opened, H, h, m, ? or . if hidden, and F or M if flagged"
_HEADER = re.compile(r'\s*"?([0-9]{1,9})[xX]([0-9]{1,9})[xX]([0-9]{1,9})"?[\s,;]*')
_RISK = re.compile(r"[(\[]?[<>]?\d{1,3}%[)\]]?")  # How our commands print an unopened cell.


def parse(lines: list[Line], mines: int | None) -> tuple[np.ndarray, int]:
    for index, line in enumerate(lines):
        header = _HEADER.fullmatch(line.text[:256])
        if header:
            width, height, stated = map(int, header.groups())
            if mines is not None and mines != stated:
                raise InputError(f"line {line.number}: the header says {stated} mines, but mines={mines} was given")
            return _checked(_under_header(line, lines[index + 1 :], width, height, stated), stated)
        if not line.text.isspace() and set(line.text[:256]) <= _TEXT_CODES.keys():
            break
    check_size(lines)
    separator = _separator(lines)
    if separator:
        rows, size = take_size_line(_table_rows(lines, separator))
        if mines is None and size and len(size.cells) == 3:
            mines = int(size.cells[2])
        state, board_rows = _table(rows, mines)
        if size is None:
            _check_one_position(board_rows, state)
        check_size_line(size, state.shape, mines)
    else:
        state = _text(lines)
    if mines is None:
        raise InputError("there is no WIDTHxHEIGHTxMINES header, so the mine count must be given (mines=, or --mines)")
    return _checked(state, mines)


def encode(state: np.ndarray, mines: int, separator: str) -> bytes:
    _checked(state, mines)
    rows = (separator.join(row) + "\n" for row in _SAVED_SYMBOLS[state].tolist())
    return "".join([f"{state.shape[1]}x{state.shape[0]}x{mines}\n", *rows]).encode()


def _separator(lines: list[Line]) -> str | None:
    """What stands between cells, or None if they are side by side, where a space is a zero."""
    separator = find_separator(lines)
    if separator != SPACES:
        return separator
    rows = [row.split() for row in sample_rows(lines)]
    if rows and rows[0][0].startswith("[["):
        return SPACES
    words = set()
    for row in rows:
        whole = row[:-1] if len(row) > 8 else row  # The sample may have cut a long row's last word.
        words |= {plain_cell(word.strip("[]")) for word in whole}
    if any(len(word) > 1 and not _HIDDEN.keys().isdisjoint(word) for word in words):
        return None
    spaced_rows = sum(len(row) > 1 for row in rows)
    return SPACES if 2 * spaced_rows > len(rows) else None


def _under_header(header: Line, below: list[Line], width: int, height: int, mines: int) -> np.ndarray:
    promise = f"the header on line {header.number} says {width}x{height}"
    if not (1 <= width <= MAX_SIDE and 1 <= height <= MAX_SIDE):
        raise InputError(f"{promise}, and sides must be from 1 to {MAX_SIDE}")
    first_rows = below[: height + 1]
    fits_as_text = all(len(row.rstrip()) <= width for row in sample_rows(first_rows)[:height]) and width < 256
    separator = _separator(first_rows)
    if separator and not (separator == SPACES and fits_as_text):
        check_size(below)
        state, _ = _table(_table_rows(below, separator), mines)
        if state.shape != (height, width):
            raise InputError(f"{promise}, but the grid is {state.shape[1]}x{state.shape[0]}")
        return state
    rows = [Row(number, text[:width] + text[width:].rstrip()) for number, text in _without_blanks(below, width)]
    if len(rows) > height and is_title(rows[0], _TEXT_CODES, width):
        rows = rows[1:]
    after = rows[height : height + 1]
    rows = rows[:height]
    for row in rows:
        if len(row.cells) != width:
            raise InputError(f"line {row.line} has {len(row.cells)} cells, but {promise}")
    if len(rows) < height:
        raise InputError(f"{promise}, but the file ends after {len(rows)} rows")
    if after and len(after[0].cells) == width:
        symbols = set(after[0].cells)
        if symbols <= _TEXT_CODES.keys() and symbols != {" "}:
            raise InputError(f"line {after[0].line} is one row too many: {promise}")
    return _blanks_as(_grid(rows, _TEXT_CODES), OPENED_0)


def _text(lines: list[Line]) -> np.ndarray:
    """Cells side by side, with no header to give the size."""
    filled = without_titles([Row(*line) for line in lines if not line.text.isspace()], _TEXT_CODES)
    if len({len(row.cells) for row in filled}) > 1:  # Spaces after only some rows are no column of zeros.
        stripped = [Row(line, str(cells).rstrip()) for line, cells in filled]
        if len({len(row.cells) for row in stripped}) == 1:
            filled = stripped
    width = len(filled[-1].cells) if filled else 0
    zeros = [Row(*line) for line in lines if line.text == " " * width]
    rows = sorted(filled + zeros)
    grid = _grid(rows, _TEXT_CODES)
    if filled:
        _check_one_position([row for row in rows if filled[0].line <= row.line <= filled[-1].line], grid)
    return _blanks_as(_without_false_zeros(grid), OPENED_0)


def _check_one_position(rows: list[Row], state: np.ndarray) -> None:
    """A lost game has a * too. It is taken for a solution's mine only beside a zero that no game could show."""
    check_one_board(rows)
    has_stopped_zero = ((state == OPENED_0) & touches(state == UNOPENED)).any()
    check_one_notation(rows, ("-1", "*") if has_stopped_zero else ("-1",))


def _without_blanks(lines: list[Line], width: int) -> list[Line]:
    """A line of spaces as long as a row is a row of zeros. Any other is blank."""
    return [line for line in lines if not line.text.isspace() or line.text == " " * width]


def _without_false_zeros(grid: np.ndarray) -> np.ndarray:
    """Drop a blank margin that touches an unopened cell, since a zero would have opened that."""
    for _ in range(4):
        first = int((grid != _BLANK).any(axis=1).argmax())
        if np.isin(grid[first], (UNOPENED, FLAG)).any():
            grid = grid[first:]
        grid = np.rot90(grid)
    return np.ascontiguousarray(grid)


def _table_rows(lines: list[Line], separator: str) -> list[Row]:
    rows = split_lines(lines, separator)
    symbols = {cell for row in rows for cell in row.cells}
    risks = {cell: "." for cell in symbols if _RISK.fullmatch(cell)}
    if risks:
        rows = [Row(line, [risks.get(cell, cell) for cell in cells]) for line, cells in rows]
    return without_titles(rows, _TABLE_CODES.keys() | _STATE_CODES.keys())


def _table(rows: list[Row], mines: int | None) -> tuple[np.ndarray, list[Row]]:
    """The state layer, and the rows that hold it."""
    full = without_labels(without_margins(rows), _CODES)
    marks = set().union(*(row.cells for row in full))
    if "" not in marks and len({len(row.cells) for row in full}) == 1:
        if {".", "-1"} <= marks:  # Where dots are the unopened cells, -1 is a mine of some solution.
            check_counts(full, np.array([row.cells for row in full]) == "-1")
        if "0" in marks and UNOPENED in map(_TABLE_CODES.get, marks):
            return _grid(full, _TABLE_CODES), full
        if marks <= _STATE_CODES.keys() and not marks.isdisjoint({"0", "10", "11"}) and mines != 0:
            try:
                return _state_layer(full), full
            except InputError:
                if all(all(row.cells) for row in without_labels(rows, _CODES)):
                    raise
    # Either the zeros or the unopened cells have no symbol, so empty cells stand for them.
    body = without_labels(rows, _CODES)
    grid = _grid(body, _TABLE_CODES)
    if (grid == UNOPENED).any():
        grid = _without_false_zeros(grid)
        blank = OPENED_0
        never_beside = UNOPENED
    else:
        blank = UNOPENED
        never_beside = OPENED_0
    is_clear = (
        (grid == never_beside).any()
        and not (grid == blank).any()
        and not ((grid == _BLANK) & touches(grid == never_beside)).any()
    )
    if is_clear or not (grid == _BLANK).any():
        return _blanks_as(grid, blank), body
    raise InputError("it is not clear whether empty cells are opened zeros or unopened: write 0 or H in each")


def _state_layer(rows: list[Row]) -> np.ndarray:
    """Numbers alone leave no cell unopened for the mines, unless they are the codes of an observation."""
    state = _grid(rows, _STATE_CODES)
    wrong = impossible_counts(state)
    if wrong.any():
        y, x = np.argwhere(wrong)[0]
        raise InputError(
            f"line {rows[y].line}, cell {x + 1}: a grid of numbers alone must be a state layer, in which 0 is unopened "
            f"and a number is its count plus one, and {state[y, x]} cannot stand there; write H for unopened cells"
        )
    return state


def _grid(rows: list[Row], codes: dict[str, int]) -> np.ndarray:
    check_rows(rows, codes, _ALLOWED)
    return np.array([list(map(codes.__getitem__, row.cells)) for row in rows], np.uint8)


def _blanks_as(grid: np.ndarray, code: int) -> np.ndarray:
    grid[grid == _BLANK] = code
    return grid


def _checked(state: np.ndarray, mines: int) -> tuple[np.ndarray, int]:
    hit = int((state == OPENED_MINE).sum())
    hidden = int(np.isin(state, (UNOPENED, FLAG)).sum())
    if hit > 1:
        raise InputError(f"a position has at most one opened mine (*), got {hit}: for a layout, use load_layout")
    mines = check_integer(f"mines, with {hidden} unopened cells,", mines, hit, min(hidden + hit, state.size - 1))
    if hit:
        _check_opened_mine(state, mines)
    return state, mines


def _check_opened_mine(state: np.ndarray, mines: int) -> None:
    """Other programs write * for an unopened cell. The counts can show that it is no mine."""
    from mines_env.solver.probabilities import mine_probabilities  # Late, since other positions need no solver.

    try:
        with suppress(SolverLimitError):
            mine_probabilities(state, mines)
    except InputError:
        ((y, x),) = np.argwhere(state == OPENED_MINE)
        raise InputError(
            f"row {y + 1}, cell {x + 1} (x={x}, y={y}): * is the mine that was hit, but with mines={mines} the counts "
            "rule out a mine there. If the cell is unopened, write H"
        ) from None
