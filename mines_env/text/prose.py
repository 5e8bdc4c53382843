"""The cells that a piece of prose names, and what it means to do with each.

One pass over the text meets verbs, cells and the ends of clauses. A verb sets an intent, which the next cell
takes, unless the clause ends first. No pattern looks further than a fixed distance, so the time is linear.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

Cell = tuple[int, int]  # (row, column)

ROW_LABELS, COLUMN_LABELS = ("row", "y"), ("column", "col", "x")


class Intent(Enum):
    NAME = auto()  # "(1, 1) shows a 2"
    OPEN = auto()  # "I open (1, 1)"
    CONSIDER = auto()  # "I could open (1, 1)"
    FAVOUR = auto()  # "My answer is (1, 1)": no form that counts, but it overturns an earlier choice
    UNCLEAR = auto()  # "Open the cell beside (1, 1)"
    AVOID = auto()  # "Do not open (1, 1)"
    FLAG = auto()


class Mention(NamedTuple):
    cell: Cell | None  # None for a failed try at one, such as (-1, 2).
    intent: Intent
    is_marked: bool  # By labels or brackets.
    start: int
    end: int


_MARKUP = re.compile(
    r"\\(?:text[a-z]*|math[a-z]+|operatorname|boxed|left|right|bigl?r?|q?quad)\b|\\[,;:! ()\[\]]"  # LaTeX
    r"|</\w{1,20}>|<\|\w{1,20}\|>|<parameter(?: name)?=|```\w*|[_\t\u00a0\u202f]"
)
_EMPHASIS = re.compile(r"[{}$`\r]|\*(?! )|(?<=\S)\*")
_PUNCTUATION = str.maketrans("\uff08\uff09\uff0c\uff1a\u3002\u2212\u2013\u2019", "(),:.--'")

_NUMBER = r"-?\d++(?:[-./:]\d++)*+(?:%|[a-z]++)?+"  # Wider than a whole number, so that no part passes for one.
_ROW, _COLUMN = (f"(?:{'|'.join(labels)})" for labels in (ROW_LABELS, COLUMN_LABELS))
_IS = r"""(?: (?:index|number))?(?:[\s:=#>"']|is ){0,6}+"""
_AND = r"""(?:[\s,;/&<|"']|\b(?:and|of|in|at)\b|[-*] ){0,12}+"""
_COLUMN_FIRST = rf"[(\[] ?{_COLUMN},? ?{_ROW} ?[)\]]"
_BEFORE_VERB = r"(?:(?:i|we|you|to|be|just|yet|also|even|safe|safely|want|going|then|now|likely|probably) ){0,3}"
_VERB = r"(?:open|reveal|click)(?:ing)?"
_FLAG = r"(?:flag(?:ging)?|mark(?:ing)?|right[- ]click(?:ing)?|f(?= ?[(\[]))"
_NOT = r"(?:not|never|cannot|[a-z]{2,6}n't|dont|avoid|without|instead of|rather than|unsafe|risky|dangerous)"
_WORDS = {
    "no_flag": rf"{_NOT} {_BEFORE_VERB}{_FLAG}",
    "avoid": rf"{_NOT} {_BEFORE_VERB}{_VERB}|avoid(?= (?:cell )?[(\[])|(?:a|the) mine (?:is )?(?:at|in|on)",
    # An adjective, a condition or an outcome, and so no move.
    "no_move": rf"(?:the|an|already|is|are|if|(?:which|this|that|it) (?:will|would|may|might|could|should|can)) "
    rf"{_BEFORE_VERB}{_VERB}",
    "consider": rf"(?:could|might|may|considered|tempting|tempted) {_BEFORE_VERB}{_VERB}",
    "flag": _FLAG,
    "open": _VERB,
    "favour": r"answer|choose|choice|pick|select|go with|final|instead|actually|wait",
    "relation": r"next to|near|beside|adjacent|above|below|under|around|between|neighbou?r[a-z]{0,3}|touch[a-z]{0,3}"
    r"|(?:left|right|north|south|east|west) of|diagonal[a-z]{0,2}|from|except|other than",
    "safe": r"safe(?:st|r)?",
    "stop": r"because|since|but|so|given|while|although|though",
}
_TOKEN = re.compile(
    "|".join(
        [
            rf"(?<![a-z])(?P<row_first>{_ROW}{_IS}{_NUMBER}{_AND}{_COLUMN}{_IS}{_NUMBER})",
            rf"(?<![a-z])(?P<column_first>{_COLUMN}{_IS}{_NUMBER}{_AND}{_ROW}{_IS}{_NUMBER})",
            rf"(?P<bracketed>(?:{_COLUMN_FIRST}(?:[ :=]|is){{0,5}})?"
            rf"[(\[]\s?{_NUMBER}(?:(?:[\s,;]|\] ?\[)++{_NUMBER})++\s?[)\]])",
            rf"(?P<bare>(?:{_COLUMN_FIRST}(?:[ :=]|is){{0,5}})?(?:\b(?:{_ROW}|{_COLUMN})s?{_IS}|\b[a-z]{{1,3}})?"
            rf"{_NUMBER}(?:[ ,]++{_NUMBER})*+)",
            # A verb reaches over a line break right after it, and so does a colon.
            *(rf"\b(?P<{name}>{words})\b\s?" for name, words in _WORDS.items()),
            r"(?P<emoji>\U0001f6a9)|:\s++|(?P<end>[.!?;](?!\S)|\n)",
        ]
    )
)
_INTENTS = {
    "avoid": Intent.AVOID,
    "consider": Intent.CONSIDER,
    "flag": Intent.FLAG,
    "emoji": Intent.FLAG,
    "open": Intent.OPEN,
}
_SHIFTS = {  # Words that change only some intents.
    "relation": {Intent.OPEN: Intent.UNCLEAR, Intent.CONSIDER: Intent.UNCLEAR},
    "favour": {Intent.NAME: Intent.FAVOUR},
    "safe": {Intent.FLAG: Intent.NAME},
}
_CELL_TOKENS = ("row_first", "column_first", "bracketed", "bare")

# What may follow a cell, and change its meaning.
_SWAPPED = re.compile(rf",? ?(?:(?:in|as) )?{_COLUMN_FIRST}")
_SEQUELS = {
    Intent.FLAG: re.compile(
        r"[\s,:)-]{0,4}(?:(?:to|and|should be|must be|is|gets|action:?) )?(?:(?:place|put) a )?"
        r"(?:flag(?:ged)?(?: it)?\s?(?:[.!,;)\n]|$|as )|\U0001f6a9\s?$)"
    ),
    Intent.AVOID: re.compile(
        r",? (?:which )?(?:is|must be|has|holds|contains|hides) (?:[a-z]{3,12}ly )?(?:a mine|mined|unsafe|not safe)\b"
    ),
    Intent.UNCLEAR: re.compile(
        rf"\)?(?:,? (?:or|and) (?:cell )?|, ?|/| )(?:[(\[] ?\d+[, ]+\d+ ?[)\]]|{_ROW} \d)|,? or \d"
    ),
    Intent.NAME: re.compile(r"\?| (?:would|could|might) "),
}
_DIGITS = re.compile(_NUMBER)
_MOST_DIGITS = 9


def plain(text: str) -> str:
    """Lower-case text without Markdown's, LaTeX's and XML's decoration."""
    text = _EMPHASIS.sub("", _MARKUP.sub(" ", text.lower().translate(_PUNCTUATION)))
    return re.sub("  +", " ", text).strip()


def mentions(text: str) -> Iterator[Mention]:
    """The cells of `plain` text, in order."""
    intent = Intent.NAME
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        if kind in _CELL_TOKENS:
            if mention := _mention(token, intent):
                yield mention
                intent = Intent.NAME
        elif kind in _SHIFTS:
            intent = _SHIFTS[kind].get(intent, intent)
        elif kind is not None:
            intent = _INTENTS.get(kind, Intent.NAME)


def _mention(token: re.Match[str], intent: Intent) -> Mention | None:
    text, is_bare = token[0], token.lastgroup == "bare"
    numbers = _DIGITS.findall(text)
    is_pair = len(numbers) == 2 and all(number.isdecimal() and len(number) <= _MOST_DIGITS for number in numbers)
    if is_bare and (not is_pair or text[0].isalpha() or re.search(r",\d{3}", text)):  # "rows 1, 2" and "1,000" too.
        return Mention(None, intent, False, *token.span()) if len(numbers) > 1 and intent is Intent.OPEN else None
    cell = (int(numbers[0]), int(numbers[1])) if is_pair else None
    is_headed = re.match(_COLUMN_FIRST, text)
    is_unlabelled = token.lastgroup in ("bracketed", "bare")
    if cell and (
        token.lastgroup == "column_first" or is_headed or (is_unlabelled and _SWAPPED.match(token.string, token.end()))
    ):
        cell = cell[1], cell[0]
    for changed, sequel in _SEQUELS.items():
        is_overruled = intent in (Intent.FLAG, Intent.AVOID) or (
            changed is Intent.UNCLEAR and intent is not Intent.OPEN
        )
        if not is_overruled and sequel.match(token.string, token.end(), token.end() + 60):
            intent = changed
            break
    return Mention(cell, intent, not is_bare or bool(is_headed), *token.span())
