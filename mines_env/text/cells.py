"""A text that is a cell and nothing else, such as `(2, 7)`, `col 7, row 2` or `Action: open 2 7`."""

import re
from typing import NamedTuple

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
