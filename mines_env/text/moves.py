"""`read_move`: the cell that a reply chose, or nothing."""

import json
import re
from collections import deque
from contextlib import suppress
from typing import NamedTuple

from mines_env.shared.checks import check_boolean
from mines_env.text.guessing import cell_in_prose, only_cell
from mines_env.text.objects import cell_of_object
from mines_env.text.prose import Cell, Intent, mentions, plain
from mines_env.text.thoughts import spoken_parts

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
_OTHER_MOVE = re.compile(r"(?<![a-z])(?:chord|unflag|unmark)", re.IGNORECASE)  # Each counts as a move to flag.
_LABEL = re.compile(
    r"""[ "'#>]*(?:(?:action|move|(?:final )?answer) ?[:=]? ?)?(?P<verb>open|reveal|click|flag)?(?: cell)? ?:? ?"""
)
_HALF_A_CELL = re.compile(r"(?:row|col|column|x|y):? ?\d+\.?")
_CLOSING_MARKS = re.compile(r"</\w{1,20}>|<\|end_of_box\|>|\W|_")
_DEEPEST = 4  # Answers within answers. Deeper ones are read as prose, which keeps the time linear.
_LEAD_IN = 200  # Characters before a final answer that may make it a move to flag.


class _Answer(NamedTuple):
    kind: str
    start: int
    end: int
    content: str | None  # None if it is cut off.


class _Declared(NamedTuple):
    cell: Cell | None
    end: int


def read_move(reply: str, strict: bool = False) -> tuple[int, int] | None:
    """The (row, column) that a reply chose to open, or None. It takes linear time.

    Thoughts, such as `<think>`, are skipped, and one that never closes gives None. Then the last *declared answer*
    counts: a `\\boxed{}`, an `<answer>`, a JSON object or tool call, or a last line that holds only a cell. That line
    may have a label such as `Action:`. A move to flag is None.

    A cell is two whole numbers, row first, unless labels (`row`, `col`, `column`, `x`, `y`) say otherwise.

    Args:
        reply: The model's text.
        strict: Read only a declared answer. Otherwise a reply without one is read as English prose, and gives a cell
            only if it plainly chooses one, as "I open (2, 7)." does.
    """
    text = "\n".join(_spoken(reply))
    if check_boolean("strict", strict):
        return declared.cell if (declared := _last_declared(text, depth=0)) else None
    return _read(text, depth=0)


def read_final_move(reply: str) -> tuple[int, int] | None:
    """As the strict rule, if nothing follows the answer but punctuation, closing marks and end tokens."""
    parts = _spoken(reply)
    declared = _last_declared(text := "\n".join(parts), depth=0)
    if declared is None or _has_words(text[declared.end :]) or not _has_words(parts[-1]):
        return None
    return declared.cell


def _spoken(reply: str) -> list[str]:
    if not isinstance(reply, str):
        raise TypeError(f"reply must be a string, got {type(reply).__name__}")
    return [_OTHER_MOVE.sub("flag", part) for part in spoken_parts(reply)]


def _has_words(text: str) -> bool:
    return bool(_CLOSING_MARKS.sub("", text))


def _read(text: str, depth: int) -> Cell | None:
    if (declared := _last_declared(text, depth)) is None:
        return cell_in_prose(text, is_answer=depth > 0)
    return None if declared.end == len(text) and _takes_back_a_move(text, declared.cell) else declared.cell


def _takes_back_a_move(text: str, cell: Cell | None) -> bool:
    """Whether prose opens one cell, and then only calls another its answer."""
    named = deque(mentions(plain(text[-_LEAD_IN:])), maxlen=2)
    return [one.intent for one in named] == [Intent.OPEN, Intent.FAVOUR] and named[0].cell != cell


def _last_declared(text: str, depth: int) -> _Declared | None:
    answer = _last_answer(text) if depth < _DEEPEST else None
    if (line := _last_line(text, answer.end if answer else 0)) or answer is None:
        return line
    cell = None
    if answer.content is not None:
        content = _SHORT_LABEL.sub(lambda label: " row" if label[1] in "rR" else " col", answer.content)
        cell = _read_object(content, depth) if answer.kind == "object" else _read(content, depth + 1)
    return _Declared(_unless_flagged(cell, text, answer.start), answer.end + (answer.end == len(text)))


def _last_line(text: str, after: int) -> _Declared | None:
    """The last line, if it begins at `after` or later, and holds only a cell."""
    end = len(text.rstrip(" \t\r\n`$*\\]"))
    start = text.rfind("\n", 0, end) + 1
    if start and _HALF_A_CELL.fullmatch(plain(text[start : start + _LEAD_IN])):  # "Row: 3" may have its own line.
        start = text.rfind("\n", 0, start - 1) + 1
    if start < after or end - start > _LEAD_IN:
        return None
    line = plain(text[start:])
    label = _LABEL.match(line)
    rest = line[label.end() :] if label else line
    named = list(mentions(rest))
    if len(named) != 1 or (rest[: named[0].start] + rest[named[0].end :]).strip(" \n()[]\"'.!"):
        return None
    cell = None if label and label["verb"] == "flag" else named[0].cell
    is_bare = not (label and label["verb"])
    return _Declared(_unless_flagged(cell, text, start) if is_bare else cell, len(text))


def _last_answer(text: str) -> _Answer | None:
    """An echo of the prompt's template, such as `\\boxed{row, column}`, counts only if there is no other."""
    answer, position = None, 0
    while opening := _ANSWER_START.search(text, position):
        kind = str(opening.lastgroup)
        if kind == "tag":  # Its end may be missing, since servers cut off a stop sequence.
            closing = _TAG_END.search(text, opening.end())
            end = closing.start() if closing else len(text)
        elif (end := _closing_brace(text, opening.end(), _BRACE if kind == "boxed" else _BRACE_OR_STRING)) < 0:
            return _Answer(kind, opening.start(), len(text), None)
        content, position = text[opening.end() : end], end
        if answer is None or re.search(r"\d", content) or not _PLACEHOLDER.search(content):
            answer = _Answer(kind, opening.start(), end, content)
    return answer


def _closing_brace(text: str, start: int, tokens: re.Pattern[str]) -> int:
    depth = 1
    for token in tokens.finditer(text, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if depth == 0:
            return token.start()
    return -1


def _read_object(members: str, depth: int) -> Cell | None:
    with suppress(ValueError, RecursionError):
        return cell_of_object(json.loads(f"{{{members}}}", strict=False), lambda text: _read(text, depth + 1))
    # Nearly JSON, such as a Python dict. Its parts cannot be told apart, so any word of a flag is a doubt.
    return None if "flag" in members.lower() else only_cell(list(mentions(plain(members))), is_answer=False)


def _unless_flagged(cell: Cell | None, text: str, start: int) -> Cell | None:
    """None if the words before an answer make it a move to flag: "I flag:", or "I flag (1, 1)."."""
    lead_in = plain(f"{text[max(start - _LEAD_IN, 0) : start]} {cell}")
    last_two = deque((mention for mention in mentions(lead_in) if mention.cell == cell), maxlen=2)
    return None if any(mention.intent is Intent.FLAG for mention in last_two) else cell
