"""How one file of records is laid out: its columns, their order, and what separates them."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, Self

from mines_agents.evaluation.results import GameRecord, Setup
from mines_agents.records.rows import COLUMNS, EXTRA_COLUMNS, extra_columns, to_rows
from mines_env.files.tables import split_row, split_rows
from mines_env.plumbing.checks import InputError

_MOST_LINES_ABOVE = 20  # Titles, and Excel's "sep=".


class Dialect(NamedTuple):
    """How a file's rows are written. `columns` may have some of the user's among ours."""

    columns: Sequence[str] = COLUMNS
    separator: str = ","
    is_spaced: bool = False

    def widened(self, setups: Iterable[Setup]) -> Self:
        """With the columns that these evaluations need, before the agent's."""
        needed = {column for setup in setups for column in extra_columns(setup)} - set(self.columns)
        place = self.columns.index("agent")
        added = [name for name in EXTRA_COLUMNS if name in needed]
        return self._replace(columns=[*self.columns[:place], *added, *self.columns[place:]])

    def header(self) -> bytes:
        return self.separator.join(self.columns).encode() + b"\n"

    def rows(self, setup: Setup, first_game: int, records: Sequence[GameRecord]) -> bytes:
        text = io.StringIO()
        rows = to_rows(setup, first_game, records)
        csv.writer(text, delimiter=self.separator).writerows(map(row.get, self.columns) for row in rows)
        return text.getvalue().encode(errors="backslashreplace")


def read_header(lines: Iterator[str]) -> tuple[Dialect, int]:
    """The dialect, and the number of the header's line."""
    closest: Sequence[str] = COLUMNS
    for number, line in enumerate(islice(lines, _MOST_LINES_ABOVE + 1), 1):
        separator = max(",;\t|", key=line.count)
        cells = split_row(line, separator) if line.strip() else []
        names = ["_".join(cell.strip(' "').lower().split()) for cell in cells]
        missing = [column for column in COLUMNS if column not in names]
        if not missing:
            twice = [column for column in COLUMNS if names.count(column) > 1]
            if twice:
                raise InputError(f"line {number}: the column {twice[0]!r} is there twice")
            is_spaced = any(cell != cell.strip() for cell in cells)
            return Dialect(columns=names, separator=separator, is_spaced=is_spaced), number
        closest = min(closest, missing, key=len)
    raise InputError(f"this is not a file of evaluation records: it has no column {closest[0]!r}")


def with_columns(text: str, wider: Dialect) -> str:
    """Records with empty cells for the columns that `Dialect.widened` has added. Other cells stay as they are."""
    lines = io.StringIO(text, newline="").readlines()
    out = io.StringIO()
    dialect, header_line = read_header(iter(lines))
    place = dialect.columns.index("agent")
    added = wider.columns[place : wider.columns.index("agent")]
    out.writelines(lines[: header_line - 1])
    writer = csv.writer(out, delimiter=dialect.separator)
    for numbers, rows in split_rows(lines[header_line - 1 :], dialect.separator):
        for line, cells in zip(numbers, rows, strict=True):
            if any(map(str.strip, cells)):
                new_cells = added if line == 1 else [""] * len(added)
                writer.writerow([*cells[:place], *new_cells, *cells[place:]])
    return out.getvalue()
