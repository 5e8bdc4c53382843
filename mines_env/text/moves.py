"""`read_move`: the cell that a reply declares as its answer, or nothing. Thoughts and prose are never read."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from numbers import Integral
from typing import Any, NamedTuple

from mines_env.text.cells import FLAG_WORDS, LONGEST_TEXT, Cell, cell_of_object, move_in, plain

_NAMES = r"(?:seed:)?(?:think(?:ing)?|thought|reasoning)"
_MARK = re.compile(
    # Tags; the channels of gpt-oss and of Gemma; and what is left of the former once a server strips its tokens.
    rf"(?P<opens>(?i:<{_NAMES}>|\[think\])|<\|channel\|>analysis|<\|channel>thought|\Aanalysis(?=[A-Z(]))"
    rf"|(?P<closes>(?i:</{_NAMES}>|\[/think\])|<channel\|>)"
    r"|(?P<speaks><\|channel\|>(?:final|commentary)|assistant(?:final|commentary))"
)
_SPECIAL_TOKEN = re.compile(
    r"<[|\uff5c](?!(?:begin|end)_of_box)[^<>\s]{1,30}[|\uff5c]>|<(?:/s|eos|pad|end_of_turn|turn\||seed:eos)>"
)


Reader = Callable[[str], Any]  # From a reply without its thoughts to (row, column), or None.

_ANSWER_START = re.compile(
    r"(?P<boxed>\\(?:boxed|fbox) ?\{)|(?P<tag><answer>|<\|begin_of_box\|>|<function=)"
    r"""|(?P<object>\{(?=\s*+["'][^"'\n]{0,80}["']\s?:))""",
    re.IGNORECASE,
)
_TAG_END = re.compile(r"</?answer>|<\|(?:begin|end)_of_box\|>|</function>|<function=", re.IGNORECASE)
_BRACE = re.compile(r"[{}]")
_BRACE_OR_STRING = re.compile(r'[{}]|"(?:[^"\\]++|\\.?)*+"?', re.DOTALL)
_PLACEHOLDER = re.compile(r"\b(?:row|col|column|[rcxy])\b|\.\.\.|\u2026|\A[\s,]*\Z", re.IGNORECASE)
_SHORT_LABEL = re.compile(r"""(?<![a-z])([rc])(?=["']?[ :=]{0,3}\d)""", re.IGNORECASE)
_HALF_A_CELL = re.compile(r"(?:row|col|column|x|y):? ?\d+\.?")
_CLOSING_MARKS = re.compile(r"</\w{1,20}>|<\|end_of_box\|>|\W|_")
_TRAILING_COMMA = re.compile(r",\s*\Z")
_DEEPEST = 4  # Answers within answers. The limit keeps the time linear.

# The words before an answer are not read for a move. They can only take one away, as "I flag:" does.
_FLAGS_WHAT_FOLLOWS = re.compile(
    rf"(?<![a-z])(?<!not )(?<!n't )(?<!never ){FLAG_WORDS}(?![a-z])\s?"
    r"(?:(?!\b(?:open|reveal|click|safe|so|but|because|since))(?::\s*+|[^.!?;\n\d]))*+"
    r"(?:(?P<first>\d++)\D{1,12}+(?P<second>\d++)|\Z)"
)


def spoken_parts(reply: str) -> list[str]:
    """The text before, between and after the thoughts. There is none if a thought never closes."""
    parts: list[str] = []
    depth = 0
    start = 0
    for mark in _MARK.finditer(reply):
        if mark.lastgroup == "opens":
            if depth == 0:
                parts.append(reply[start : mark.start()])
            depth += 1
        elif mark.lastgroup == "closes" and depth:
            depth -= 1
        else:
            # Some chat templates open the thought in the prompt.
            parts = []
            depth = 0
        start = mark.end()
    if depth:
        return []
    parts.append(reply[start:])
    return [_SPECIAL_TOKEN.sub(" ", part) for part in parts]


class _Answer(NamedTuple):
    kind: str
    start: int
    end: int
    content: str | None  # None if it is cut off.


class _Declared(NamedTuple):
    cell: Cell | None
    end: int


def read_move(reply: str) -> tuple[int, int] | None:
    """The (row, column) that a reply declares as its move, or None. It takes linear time.

    Thoughts, such as `<think>`, are skipped, and one that never closes gives None. Then the last *declared answer*
    counts: a `\\boxed{}`, an `<answer>`, a JSON object or tool call, or a last line that holds only a cell. A cell may
    have a label such as `Action:`. Prose is never read, not even inside an answer, and a move to flag is None.

    A cell is two whole numbers, row first, unless labels (`row`, `col`, `column`, `x`, `y`) say otherwise.
    """
    return _declared_cell("\n".join(_spoken(reply)), depth=0)


def read_final_move(reply: str) -> tuple[int, int] | None:
    """As `read_move`, if nothing follows the answer but punctuation, closing marks and end tokens."""
    parts = _spoken(reply)
    text = "\n".join(parts)
    declared = _last_declared(text, depth=0)
    if declared is None or _has_words(text[declared.end :]) or not _has_words(parts[-1]):
        return None
    return declared.cell


def check_reader(reader: Any) -> Reader | None:
    if not (reader is None or callable(reader)):
        raise TypeError(f"reader must be a function from a reply to (row, column) or None, got {reader!r}")
    return reader


def read_with(reader: Reader | None, reply: str) -> Cell | None:
    """The move by a user's `reader`, which gets the reply without its thoughts, or else by `read_move`."""
    if reader is None:
        return read_move(reply)
    spoken = "\n".join(_spoken(reply)).strip()
    cell = reader(spoken) if spoken else None
    if cell is None:
        return None
    is_pair = hasattr(cell, "__len__") and len(cell) == 2
    if not is_pair or not all(isinstance(number, Integral) and not isinstance(number, bool) for number in cell):
        raise TypeError(f"reader must return (row, column) as two integers, or None, got {cell!r:.80}")
    row, column = cell
    return int(row), int(column)


def _spoken(reply: str) -> list[str]:
    if not isinstance(reply, str):
        raise TypeError(f"reply must be a string, got {type(reply).__name__}")
    return spoken_parts(reply)


def _has_words(text: str) -> bool:
    return bool(_CLOSING_MARKS.sub("", text))


def _declared_cell(text: str, depth: int) -> Cell | None:
    declared = _last_declared(text, depth)
    return None if declared is None else declared.cell


def _last_declared(text: str, depth: int) -> _Declared | None:
    answer = _last_answer(text) if depth < _DEEPEST else None
    line = _last_line(text, after=0 if answer is None else answer.end)
    if line is not None or answer is None:
        return line
    cell = None
    if answer.content is not None:
        content = _SHORT_LABEL.sub(lambda label: " row" if label[1] in "rR" else " col", answer.content)
        cell = _read_object(content, depth) if answer.kind == "object" else _read_content(content, depth + 1)
    return _Declared(_unless_flagged(cell, text, answer.start), answer.end)


def _read_content(text: str, depth: int) -> Cell | None:
    """What an answer holds: a cell, or another declared answer."""
    move = move_in(plain(text))
    return _declared_cell(text, depth) if move is None else move.cell


def _last_line(text: str, after: int) -> _Declared | None:
    """The last line, if it begins at `after` or later, and holds only a cell."""
    end = len(text.rstrip(" \t\r\n`$*\\]"))
    start = text.rfind("\n", 0, end) + 1
    if start and _HALF_A_CELL.fullmatch(plain(text[start : start + LONGEST_TEXT])):  # "Row: 3" may have its own line.
        start = text.rfind("\n", 0, start - 1) + 1
    if start < after or end - start > LONGEST_TEXT:
        return None
    move = move_in(plain(text[start:]))
    if move is None:
        return None
    cell = move.cell if move.has_verb else _unless_flagged(move.cell, text, start)
    return _Declared(cell, len(text))


def _last_answer(text: str) -> _Answer | None:
    """An echo of the prompt's template, such as `\\boxed{row, column}`, counts only if there is no other."""
    answer = None
    opening = _ANSWER_START.search(text)
    while opening is not None:
        kind = str(opening.lastgroup)
        end = _end_of(kind, text, opening.end())
        if end is None:
            return _Answer(kind=kind, start=opening.start(), end=len(text), content=None)
        content = text[opening.end() : end]
        is_echo = _PLACEHOLDER.search(content) and not re.search(r"\d", content)
        if answer is None or not is_echo:
            answer = _Answer(kind=kind, start=opening.start(), end=end, content=content)
        opening = _ANSWER_START.search(text, end)
    return answer


def _end_of(kind: str, text: str, start: int) -> int | None:
    """Where the content of an answer ends. None if it is cut off."""
    if kind == "tag":  # Its end may be missing, since servers cut off a stop sequence.
        closing = _TAG_END.search(text, start)
        return len(text) if closing is None else closing.start()
    tokens = _BRACE if kind == "boxed" else _BRACE_OR_STRING
    depth = 1
    for token in tokens.finditer(text, start):
        if token[0] == "{":
            depth += 1
        elif token[0] == "}":
            depth -= 1
        if depth == 0:
            return token.start()
    return None


def _read_object(members: str, depth: int) -> Cell | None:
    members = _TRAILING_COMMA.sub("", members)
    as_python_writes_it = members.replace("'", '"').replace("True", "true").replace("False", "false")
    for spelling in (members, as_python_writes_it):
        with suppress(ValueError, RecursionError):
            fields = json.loads(f"{{{spelling}}}", strict=False)
            return cell_of_object(fields, lambda text: _read_content(text, depth + 1))
    return None


def _unless_flagged(cell: Cell | None, text: str, start: int) -> Cell | None:
    """None if the words before an answer make it a move to flag: "I flag:", or "I flag (1, 1)."."""
    lead_in = plain(text[max(start - LONGEST_TEXT, 0) : start] + "|").removesuffix("|")  # The mark keeps a line's end.
    for found in _FLAGS_WHAT_FOLLOWS.finditer(lead_in):
        if found["first"] is None or cell == (int(found["first"]), int(found["second"])):
            return None
    return cell
