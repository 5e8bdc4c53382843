"""A position as a prompt, and what a prompt says of a reply that opened nothing."""

import base64
from typing import Any

import numpy as np

from mines_env.config import FIRST_CLICKS, FLAG, OPENED_MINE, UNOPENED, GameStatus
from mines_env.engine.counts import refuse_padding
from mines_env.game import Minesweeper
from mines_env.plumbing.checks import check_choice, check_grid, check_integer
from mines_env.rendering.display import labelled_board_text

_RULES = """You are playing Minesweeper on a board of {height} rows and {width} columns with {mines} hidden mines.
A digit is an opened cell, and says how many of its eight neighbours are mines. {symbols}
You win when every cell without a mine is open, and you lose if you open a mine.{promise}
Column numbers are above the board and row numbers are to its left. Both start at 0."""
_SYMBOLS = 'A "." is an unopened cell.'
_PICTURED = "A blank, light cell is an opened 0. A raised, dark cell is unopened, and a flag on it may be wrong."
_TOOL_REQUEST = "Call open_cell with the row and the column of the safest unopened cell, until the game ends."
_PROMISES = {"any": "", "safe": " Your first move is safe."}
_ZERO_PROMISE = " Your first move is safe, and so are its neighbours."
_FLAGS = ' An "F" is an unopened cell with a flag, which may be wrong.'
_REQUEST = r"Which unopened cell do you open? Choose the safest, and end your reply with \boxed{row, column}."
_ENDINGS = {GameStatus.WON: "You have won.", GameStatus.LOST: "You opened a mine (*), and have lost."}


def position_prompt(state: Any, mines: int, *, first_click: str = "safe", complaint: str = "") -> str:
    """The prompt that `Minesweeper-Text-v1` gives for a position: the rules, the labelled board, and a request.

    Args:
        state: A state layer, (height, width). For a finished game, the prompt says how it ended.
        mines: The mines on the whole board.
        first_click: The rule, which the prompt tells while nothing is open.
        complaint: A line before the request, such as why the last reply opened nothing.
    """
    grid = check_grid("state", state, OPENED_MINE)
    return _prompt(grid, *_facts(grid, mines, first_click), f"{complaint}\n{_REQUEST}")


def picture_prompt(state: Any, mines: int, *, first_click: str = "safe") -> list[dict[str, Any]]:
    """As `position_prompt`, for a vision model: chat messages in which the board is a picture with labels."""
    from mines_env.rendering.image import labelled_board_image, png_bytes

    grid = check_grid("state", state, OPENED_MINE)
    mines, notes, status = _facts(grid, mines, first_click)
    rules = _rules(grid, mines, notes.replace(_FLAGS, "")).replace(_SYMBOLS, _PICTURED)
    url = "data:image/png;base64," + base64.b64encode(png_bytes(labelled_board_image(grid))).decode()
    parts = [{"type": "text", "text": rules}, {"type": "image_url", "image_url": {"url": url}}]
    return [{"role": "user", "content": [*parts, {"type": "text", "text": _ENDINGS.get(status, _REQUEST)}]}]


def tool_prompt(game: Minesweeper) -> str:
    """The rules and the board, for a model that moves by the tool `open_cell`."""
    state = game.state_layer
    return _prompt(state, *_facts(state, game.config.mines, game.config.first_click), _TOOL_REQUEST)


def _facts(grid: np.ndarray, mines: int, first_click: str) -> tuple[int, str, GameStatus]:
    """The mines, what the rules must add for this position, and its status."""
    refuse_padding(grid[None], "give the board alone, as state[:height, :width]")
    mines = check_integer("mines", mines, 0, grid.size)
    unopened = np.isin(grid, (UNOPENED, FLAG)).sum()
    promise = _PROMISES.get(check_choice("first_click", first_click, FIRST_CLICKS), _ZERO_PROMISE)
    notes = promise if unopened == grid.size else ""
    if FLAG in grid:
        notes += _FLAGS
    if OPENED_MINE in grid:
        status = GameStatus.LOST
    elif unopened == mines:
        status = GameStatus.WON
    else:
        status = GameStatus.PLAYING
    return mines, notes, status


def _prompt(state: np.ndarray, mines: int, promise: str, status: GameStatus, request: str) -> str:
    return f"{_rules(state, mines, promise)}\n\n{board_and_request(state, status, request)}"


def board_and_request(state: np.ndarray, status: GameStatus, request: str) -> str:
    return f"{labelled_board_text(state)}\n\n{_ENDINGS.get(status) or request.strip()}"


def _rules(state: np.ndarray, mines: int, promise: str) -> str:
    return _RULES.format(height=state.shape[0], width=state.shape[1], mines=mines, symbols=_SYMBOLS, promise=promise)


def is_on_board(cell: tuple[int, int] | None, state: np.ndarray) -> bool:
    return cell is not None and 0 <= cell[0] < state.shape[0] and 0 <= cell[1] < state.shape[1]


def fault_of(cell: tuple[int, int] | None, state: np.ndarray) -> str:
    """Why a (row, column) is no legal move: `"no_cell"`, `"off_board"` or `"open"`. Nothing, if it is one."""
    if cell is None:
        return "no_cell"
    if not is_on_board(cell, state):
        return "off_board"
    return "" if state[cell] == UNOPENED else "open"


def complaint_about(
    cell: tuple[int, int] | None, state: np.ndarray, unread: str = "it named no one cell to open", what: str = "reply"
) -> str:
    """The same fault, in words for the model."""
    fault = fault_of(cell, state)
    if not fault:
        return ""
    if cell is None:
        why = unread
    elif fault == "off_board":
        height, width = state.shape
        why = f"its cell is off the board. Rows run from 0 to {height - 1} and columns from 0 to {width - 1}"
    else:
        why = f"row {cell[0]}, column {cell[1]} is not unopened"
    return f"Your last {what} opened nothing: {why}."
