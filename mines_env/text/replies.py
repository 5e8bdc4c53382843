"""The rule by which `Minesweeper-Text-v0` reads a reply."""

import re

# Matched against the reply reversed, so only its end is read. A minus is a sign unless it follows a digit.
_REVERSED_INTEGER = re.compile(r"(\d++)([-\u2212](?!\d))?")
_LONGEST_NUMBER = 9
_HUGE = 10**_LONGEST_NUMBER


def parse_reply(reply: str) -> tuple[int, int] | None:
    """The last two integers of a reply, as (row, column), in linear time. None if it has fewer.

    This is the rule of `Minesweeper-Text-v0`. It misreads many ordinary replies: use `read_move`.
    """
    found = []
    for match in _REVERSED_INTEGER.finditer(reply[::-1]):
        digits = match[1][::-1].lstrip("0") or "0"
        size = int(digits) if len(digits) <= _LONGEST_NUMBER else _HUGE
        found.append(-size if match[2] else size)
        if len(found) == 2:
            return found[1], found[0]
    return None
