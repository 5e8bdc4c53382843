"""Splitting CSV, for boards and records alike."""

import csv
import re
import threading
from collections.abc import Iterable, Iterator
from itertools import islice

SEPARATOR_HINT = re.compile(r'\s*"?sep=(.)"?[,;\s]*', re.IGNORECASE)  # Excel's first line.

_LONGEST_CELL = 2**31 - 1
_ROWS_AT_ONCE = 256
_LIMIT_IS_LIFTED = threading.Lock()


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
