"""From a file of records to its evaluations. A file may hold several, in any order of rows and columns."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from mines_agents.evaluation.records.rows import COLUMNS, EXTRA_COLUMNS, Games, RowReader, extra_columns, to_rows
from mines_agents.evaluation.results import Evaluation, GameRecord, Setup
from mines_env.files.text import decode_text, split_row, split_rows
from mines_env.plumbing.checks import MAX_SEED, InputError
from mines_env.plumbing.files import FilePath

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


def load_records(path: FilePath) -> list[Evaluation]:
    """The evaluations in a CSV file, in order of first appearance."""
    try:
        return parse_records(decode_text(Path(path).read_bytes()))[1]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse_records(text: str) -> tuple[Dialect, list[Evaluation]]:
    lines = io.StringIO(text, newline="")
    dialect, header_line = read_header(lines)
    games: dict[Setup, Games] = defaultdict(lambda: Games(places=[], lines=[], records=[]))
    for setup, more in read_rows(lines, dialect, header_line + 1):
        games[setup].places.extend(more.places)
        games[setup].lines.extend(more.lines)
        games[setup].records.extend(more.records)
    runs = []
    for setup, own in games.items():
        runs += [(first_line, Evaluation(setup, records)) for first_line, records in _runs(setup, own)]
    runs.sort(key=itemgetter(0))
    return dialect, [result for _, result in runs]


def read_rows(lines: Iterable[str], dialect: Dialect, first_number: int) -> Iterator[tuple[Setup, Games]]:
    width = len(dialect.columns)
    reader = RowReader(dialect.columns)
    fewest = 1 + max(map(dialect.columns.index, COLUMNS))  # Empty cells of the user's may be left off.
    version, seed = map(dialect.columns.index, ("format_version", "seed"))
    for numbers, rows in split_rows(lines, dialect.separator, first_number):
        whole_lines: list[int] = []
        whole: list[Any] = []
        for line, cells in zip(numbers, rows, strict=True):
            if dialect.is_spaced or len(cells) != width or not cells[version].isdecimal():
                if dialect.is_spaced or any(cell != cell.strip() for cell in cells[version : version + 1]):
                    cells = [cell.strip().strip('"') for cell in cells]
                if not any(map(str.strip, cells)):
                    continue
                if len(cells) < fewest or any(cells[width:]):
                    yield from reader.read(whole_lines, whole)  # One of those may be the first that is wrong.
                    raise InputError(f"line {line}: cut off, or damaged: {len(cells)} of {width} cells")
                if cells[seed].strip().lower() == "seed":  # Files that were joined repeat their header.
                    continue
                cells = (cells + [""] * width)[:width]
            whole_lines.append(line)
            whole.append(cells)
        yield from reader.read(whole_lines, whole)


def _runs(setup: Setup, games: Games) -> list[tuple[int, list[GameRecord]]]:
    """The games of one setup in order, after their first line. Whole runs in a row are several evaluations."""
    by_line = np.argsort(games.lines, kind="stable")
    places = np.array(games.places, np.uint64)[by_line]
    lines = np.array(games.lines)[by_line]
    records = list(map(games.records.__getitem__, by_line.tolist()))
    bounds = list(pairwise([*np.flatnonzero(places == 0), len(places)]))
    each_counts_up = all(np.array_equal(places[start:end], np.arange(end - start)) for start, end in bounds)
    if places[0] == 0 and each_counts_up:
        return [(lines[start], records[start:end]) for start, end in bounds]
    order = np.argsort(places, kind="stable").tolist()
    places = places[order]
    lines = lines[order]
    expected = np.arange(len(order), dtype=np.uint64)
    if (places < expected).any():
        index = int(np.argmax(places < expected))
        raise InputError(
            f"line {lines[index]}: {setup.agent!r} has the seed {(setup.seed + int(places[index])) & MAX_SEED} on line "
            f"{lines[index - 1]} too: a row is repeated, a spreadsheet has rounded the seeds, or two "
            "evaluations of one name are mixed"
        )
    if (places > expected).any():
        index = int(np.argmax(places > expected))
        raise InputError(
            f"line {lines[index]}: rows are missing, and a win rate of the rest would mislead: {setup.agent!r} has "
            f"{len(places):,} of at least {int(places[-1]) + 1:,} games, and the one with seed "
            f"{(setup.seed + index) & MAX_SEED} should come next"
        )
    return [(lines.min(), [records[index] for index in order])]
