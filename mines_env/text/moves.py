"""`read_move`: the cell that a reply chose, or nothing."""

import json
import re
from collections import deque
from contextlib import suppress
from typing import NamedTuple

from mines_env.text.objects import cell_of_object
from mines_env.text.prose import Cell, Intent, Mention, mentions, plain

_THINK_TAG = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)
_ANSWER_START = re.compile(
    r"""(?P<boxed>\\boxed ?\{)|(?P<tag><answer>)|(?P<object>\{(?=\s*+["'][^"'\n]{0,80}["']\s?:))""", re.IGNORECASE
)
_ANSWER_TAG = re.compile(r"</?answer>", re.IGNORECASE)
_BRACE = re.compile(r"[{}]")
_BRACE_OR_STRING = re.compile(r'[{}]|"(?:[^"\\]++|\\.?)*+"?', re.DOTALL)
_DEEPEST = 4  # Answers within answers. Deeper ones are read as prose, which keeps the time linear.
_LEAD_IN = 200  # Characters before a final answer that may make it a move to flag.


class _Answer(NamedTuple):
    kind: str
    start: int
    content: str | None  # None if it is cut off.


def read_move(reply: str) -> tuple[int, int] | None:
    """The (row, column) that a reply chose to open, or None if there is any doubt. It takes linear time.

    Whatever is inside `<think>` is skipped. The first of these that the rest has decides:

    1. A final answer: the last `\\boxed{}`, `<answer>` or JSON object, a tool call included.
    2. A last line that is nothing but a cell.
    3. The last cell that follows `open`, `reveal` or `click`.
    4. A cell with labels or in brackets, if the reply names no other.

    A cell is two whole numbers, row first, unless labels (`row`, `col`, `column`, `x`, `y`) say otherwise.
    A move to flag, and a `<think>` that never closes, are None.
    """
    if not isinstance(reply, str):
        raise TypeError(f"reply must be a string, got {type(reply).__name__}")
    return _read(_without_thoughts(reply), depth=0)


def _without_thoughts(reply: str) -> str:
    kept: list[str] = []
    depth = start = 0
    for tag in _THINK_TAG.finditer(reply):
        if not tag[1]:
            kept += [reply[start : tag.start()]] * (depth == 0)
            depth += 1
        elif depth:
            depth -= 1
        else:
            kept.clear()  # Some chat templates open the thought in the prompt.
        start = tag.end()
    return "" if depth else "\n".join([*kept, reply[start:]])


def _read(text: str, depth: int) -> Cell | None:
    answer = _last_answer(text) if depth < _DEEPEST else None
    if answer is None:
        return _read_prose(text, is_answer=depth > 0)
    if answer.content is None:
        return None
    cell = _read_object(answer.content, depth) if answer.kind == "object" else _read(answer.content, depth + 1)
    return None if cell is None or _is_flagged(cell, text[max(answer.start - _LEAD_IN, 0) : answer.start]) else cell


def _last_answer(text: str) -> _Answer | None:
    answer, position = None, 0
    while opening := _ANSWER_START.search(text, position):
        kind = str(opening.lastgroup)
        if kind == "tag":  # Its end may be missing, since servers cut off a stop sequence.
            closing = _ANSWER_TAG.search(text, opening.end())
            end = closing.start() if closing else len(text)
        elif (end := _closing_brace(text, opening.end(), _BRACE if kind == "boxed" else _BRACE_OR_STRING)) < 0:
            return _Answer(kind, opening.start(), None)
        answer, position = _Answer(kind, opening.start(), text[opening.end() : end]), end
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
    return None if "flag" in members.lower() else _only_cell(list(mentions(plain(members))), is_answer=False)


def _is_flagged(cell: Cell, lead_in: str) -> bool:
    """Whether the words before an answer make it a move to flag: "I flag:", or "I flag (1, 1)."."""
    text = plain(f"{lead_in} {cell}")
    last_two = deque((mention for mention in mentions(text) if mention.cell == cell), maxlen=2)
    return any(mention.intent is Intent.FLAG for mention in last_two)


def _read_prose(text: str, is_answer: bool) -> Cell | None:
    text = plain(text)
    named = list(mentions(text))
    if not named:
        return None
    last = named[-1]
    before, after = text[text.rfind("\n", 0, last.start) + 1 : last.start], text[last.end :]
    if not before.strip(" ([\"'#>") and not after.strip(" \n)]\"'.!"):
        is_flag = last.cell and _is_flagged(last.cell, text[max(last.start - _LEAD_IN, 0) : last.start])
        return None if is_flag else last.cell
    for intents in ((Intent.OPEN, Intent.UNCLEAR), (Intent.CONSIDER,)):
        if places := [place for place, mention in enumerate(named) if mention.intent in intents]:
            return _unless_overturned(named[places[-1]], named[places[-1] + 1 :])
    return _only_cell(named, is_answer)


def _unless_overturned(chosen: Mention, later: list[Mention]) -> Cell | None:
    for mention in later:
        if mention.cell == chosen.cell:
            if mention.intent in (Intent.AVOID, Intent.FLAG):
                return None
        elif mention.intent is Intent.FAVOUR or chosen.intent is Intent.CONSIDER:
            return None
    return None if chosen.intent is Intent.UNCLEAR else chosen.cell


def _only_cell(named: list[Mention], is_answer: bool) -> Cell | None:
    if len({mention.cell for mention in named}) != 1:
        return None
    if any(mention.intent in (Intent.AVOID, Intent.FLAG, Intent.UNCLEAR) for mention in named):
        return None
    return named[0].cell if is_answer or any(mention.is_marked for mention in named) else None
