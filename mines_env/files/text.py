"""Text and CSV as editors and spreadsheets save them, for boards and records alike."""

import csv
import re
import threading
from collections.abc import Iterable, Iterator
from itertools import islice

import chardet

from mines_env.plumbing.checks import InputError

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


SEPARATOR_HINT = re.compile(r'\s*"?sep=(.)"?[,;\s]*', re.IGNORECASE)  # Excel's first line.

_LONGEST_CELL = 2**31 - 1
_ROWS_AT_ONCE = 256
_LIMIT_IS_LIFTED = threading.Lock()


def encoding_of(content: bytes) -> str:
    found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)["encoding"]
    if found is None:
        raise InputError("this is not text in UTF-8, UTF-16 or Windows-1252")
    return found


def decode_text(content: bytes) -> str:
    return content.decode(encoding_of(content), errors="replace")


def split_row(line: str, separator: str) -> list[str]:
    """The cells of one line."""
    return next(split_rows([line], separator))[1][0]


def split_rows(lines: Iterable[str], separator: str, first: int = 1) -> Iterator[tuple[list[int], list[list[str]]]]:
    """Some hundred rows at a time: the number of each one's first line, and its cells. A quoted cell may span lines."""
    reader = csv.reader(lines, delimiter=separator)
    while True:
        numbers = [first + reader.line_num]
        rows = []
        # A long game's moves pass the module's limit on a cell. That limit is global, so it is put back.
        with _LIMIT_IS_LIFTED:
            limit = csv.field_size_limit(_LONGEST_CELL)
            try:
                for cells in islice(reader, _ROWS_AT_ONCE):
                    rows.append(cells)
                    numbers.append(first + reader.line_num)
            finally:
                csv.field_size_limit(limit)
        if not rows:
            return
        yield numbers[:-1], rows
