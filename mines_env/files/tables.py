"""Splitting CSV, for boards and records alike. NumPy does it, since the `csv` module limits a field's length."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

SEPARATOR_HINT = re.compile(r'\s*"?sep=(.)"?[,;\s]*', re.IGNORECASE)  # Excel's first line.


def split_row(lines: Iterable[str], separator: str) -> list[str]:
    """The cells of the first row, whose line must not be empty. A quoted cell may take more lines."""
    return np.loadtxt(lines, object, comments=None, delimiter=separator, quotechar='"', max_rows=1, ndmin=1).tolist()


def split_rows(lines: Iterable[str], separator: str, first_number: int = 1) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the number of its first line."""
    numbered = enumerate(lines, first_number)
    for number, line in numbered:
        if line.strip():
            yield number, split_row(_starting_with(line, numbered), separator)


def _starting_with(line: str, numbered: Iterator[tuple[int, str]]) -> Iterator[str]:
    yield line
    for _, later in numbered:
        yield later
