"""A text that is a cell and nothing else, such as `(2, 7)`, `col 7, row 2`, a JSON object or a tool call."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

Cell = tuple[int, int]  # (row, column)

ROW_LABELS = ("row", "y")
COLUMN_LABELS = ("column", "col", "x")
FLAG_WORDS = r"(?:(?:un)?(?:flag|mark)(?:ging|ing)?|chord|right[- ]click(?:ing)?|\U0001f6a9)"
LONGEST_TEXT = 200

_MARKUP = re.compile(
    r"\\(?:text[a-z]*|math[a-z]+|operatorname|boxed|left|right|bigl?r?|q?quad)\b|\\[,;:! ()\[\]]"  # LaTeX
    r"|</\w{1,20}>|<\|\w{1,20}\|>|<parameter(?: name)?=|```\w*|[_\t\u00a0\u202f]"
)
_EMPHASIS = re.compile(r"[{}$`\r]|\*(?! )|(?<=\S)\*")
_PUNCTUATION = str.maketrans("\uff08\uff09\uff0c\uff1a\u3002\u2212\u2013\u2019", "(),:.--'")

_LABEL = r"(?:action|move|(?:final )?answer) ?[:=]?\s?"
_VERB = rf"(?P<opens>open|reveal|click)|(?P<flags>{FLAG_WORDS})"
_HEADING = re.compile(rf"""[\s"'#>]*+(?:{_LABEL})?(?:{_VERB})?(?: ?cell)? ?[:>]?\s?""")
_NUMBER = r"\d{1,9}+"
_ROW = rf"(?:{'|'.join(ROW_LABELS)})"
_COLUMN = rf"(?:{'|'.join(COLUMN_LABELS)})"
_IS = r"""(?: (?:index|number))?(?:[\s:=#>"']|is ){0,6}+"""
_AND = r"""(?:[\s,;/&<|"']|(?:and|of|in|at)\b|[-*] ){0,12}+"""
_APART = r"(?:[\s,;]|\] ?\[)++"
_FORMS = [
    re.compile(rf"""[\s(\["'<]*+{form}[\s)\]"'>.!,]*+""")
    for form in (
        rf"{_ROW}{_IS}(?P<row>{_NUMBER}){_AND}{_COLUMN}{_IS}(?P<column>{_NUMBER})",
        rf"{_COLUMN}{_IS}(?P<column>{_NUMBER}){_AND}{_ROW}{_IS}(?P<row>{_NUMBER})",
        rf"(?<=[(\[])(?P<row>{_NUMBER}){_APART}(?P<column>{_NUMBER})",
        rf"(?!{_NUMBER},\d{{3}})(?P<row>{_NUMBER})[\s,]++(?P<column>{_NUMBER})",  # But not 1,000.
        rf"(?P<column>{_NUMBER}){_APART}(?P<row>{_NUMBER})[)\]] ?[(\[]{_COLUMN},? ?{_ROW}",
        rf"{_COLUMN},? ?{_ROW} ?[)\]][ :=(\[]*+(?P<column>{_NUMBER}){_APART}(?P<row>{_NUMBER})",
        rf"{_ROW},? ?{_COLUMN} ?[)\]][ :=(\[]*+(?P<row>{_NUMBER}){_APART}(?P<column>{_NUMBER})",
    )
]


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


class Move(NamedTuple):
    cell: Cell | None  # None for a move to flag or chord.
    has_verb: bool


def plain(text: str) -> str:
    """Lower-case text without Markdown's, LaTeX's and XML's decoration."""
    text = text.lower().translate(_PUNCTUATION)
    text = _EMPHASIS.sub("", _MARKUP.sub(" ", text))
    return re.sub("  +", " ", text).strip()


def move_in(text: str) -> Move | None:
    """The move of a `plain` text that holds a cell, perhaps after a label and a verb. None for any other text."""
    heading = _HEADING.match(text)
    if heading is None or len(text) > LONGEST_TEXT:
        return None
    for form in _FORMS:
        found = form.fullmatch(text, heading.end())
        if found is None:
            continue
        if heading["flags"]:
            return Move(cell=None, has_verb=True)
        return Move(cell=(int(found["row"]), int(found["column"])), has_verb=bool(heading["opens"]))
    return None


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
