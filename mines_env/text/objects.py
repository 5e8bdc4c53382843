"""The cell that a JSON object or a tool call chooses."""

import re
from collections.abc import Callable
from typing import Any

from mines_env.text.cells import COLUMN_LABELS, ROW_LABELS, Cell

ReadText = Callable[[str], Cell | None]

_ACTION_KEY = re.compile(r"(?:action|name|type|tool|function|command|move|op|operation|kind)$")
_FLAG = re.compile(r"(?<![a-z])(?:un)?(?:flag|mark|chord|right.?click)|^f$|Flag", re.ASCII)
_MOVE_KEY = re.compile(
    r"(?:move|cell|answer|action|open|reveal|click|pos|position|coord|coords|coordinates?|location|target|square|tile"
    r"|choice|guess|arguments|args|parameters|input)$"
)
_ASIDE_KEY = re.compile(
    r"flag|mark|chord|mine(?!sweeper)|avoid|alternat|reject|previous|last|candidate|reason|analysis"
)


def cell_of_object(value: dict[str, Any], read_text: ReadText) -> Cell | None:
    """The one cell that it names as its move. `read_text` reads the strings that hold a move."""
    cells = _cells(value, read_text)
    return cells.pop() if len(cells) == 1 else None


def _cells(value: Any, read_text: ReadText) -> set[Cell | None]:
    """The moves in a value. None stands for one that is no cell to open."""
    if isinstance(value, str):
        return {read_text(value)} if re.search(r"\d", value) else set()
    if isinstance(value, list):
        if any(isinstance(part, dict | list) for part in value):
            return set().union(*(_cells(part, read_text) for part in value))
        if len(value) == 2:
            return {_pair(*value)}
        return {read_text(" ".join(map(str, value)))} if value else set()
    if not isinstance(value, dict):
        return set()

    fields = {re.sub(r"[_ ]?(?:index|idx|number)$", "", key.lower().strip()): part for key, part in value.items()}
    if any(_is_flag(key, part) for key, part in fields.items()):
        return {None}
    rows, columns = ([fields[key] for key in labels if key in fields] for labels in (ROW_LABELS, COLUMN_LABELS))
    if rows or columns:
        return {_pair(row, column) for row in rows for column in columns} or {None}
    fields = {key: part for key, part in fields.items() if not _ASIDE_KEY.search(key)}
    moves = [part for key, part in fields.items() if _MOVE_KEY.search(key)]
    wrapped = [part for key, part in fields.items() if not _MOVE_KEY.search(key) and _holds_objects(part)]
    named = {cell for part in moves for cell in _cells(part, read_text)}
    return named or _cells(wrapped, read_text)


def _is_flag(key: str, value: Any) -> bool:
    if value is True:
        return key in ("flag", "is_flag", "mark", "chord", "unflag", "unmark")
    if not isinstance(value, str) or not _ACTION_KEY.search(key):
        return False
    return bool(_FLAG.search(value) or _FLAG.search(value.lower()))


def _holds_objects(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(isinstance(part, dict) for part in value))


def _pair(row: Any, column: Any) -> Cell | None:
    found = [re.fullmatch(r" ?(\d{1,9})(?:\.0)? ?", str(number)) for number in (row, column)]
    return (int(found[0][1]), int(found[1][1])) if found[0] and found[1] else None
