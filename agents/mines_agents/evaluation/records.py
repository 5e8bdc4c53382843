"""Evaluations as CSV: one row a game. A file may hold several evaluations, in any order of rows and columns."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from mines_agents.evaluation.record_rows import COLUMNS, EXTRA_COLUMNS, Games, RowReader, extra_columns, to_rows
from mines_agents.evaluation.results import Evaluation, GameRecord, Setup
from mines_env.files.decoding import decode_text
from mines_env.files.tables import split_row, split_rows
from mines_env.shared.atomic import FilePath, open_atomically
from mines_env.shared.checks import MAX_SEED, InputError, check_boolean
from mines_env.shared.outputs import has_content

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
        return self._replace(
            columns=[*self.columns[:place], *(name for name in EXTRA_COLUMNS if name in needed), *self.columns[place:]]
        )

    def header(self) -> bytes:
        return self.separator.join(self.columns).encode() + b"\n"

    def rows(self, setup: Setup, first_game: int, records: Sequence[GameRecord]) -> bytes:
        text = io.StringIO()
        rows = to_rows(setup, first_game, records)
        csv.writer(text, delimiter=self.separator).writerows(map(row.get, self.columns) for row in rows)
        return text.getvalue().encode(errors="backslashreplace")


def save_records(path: FilePath, results: Evaluation | Iterable[Evaluation], *, overwrite: bool = False) -> None:
    """Write one evaluation, or several, to a CSV file, atomically.

    Args:
        path: The file. If it exists, it is replaced only if `results` have all that it holds.
        results: What `evaluate` or `load_records` gave.
        overwrite: Replace the file, whatever it holds.
    """
    listed = [results] if isinstance(results, Evaluation) else list(results)
    if not check_boolean("overwrite", overwrite) and has_content(path):
        lost = _what_would_be_lost(Path(path), listed)
        if lost:
            raise InputError(f"{path} holds {lost}: give another path, or overwrite=True to replace it")
    dialect = Dialect().widened(result.setup for result in listed)
    with open_atomically(path) as file:
        file.write(dialect.header())
        for result in listed:
            file.write(dialect.rows(result.setup, 0, result.records))


def _what_would_be_lost(path: Path, results: list[Evaluation]) -> str:
    try:
        dialect, held = parse_records(decode_text(path.read_bytes()))
    except InputError:
        return "something else than whole records"
    for column in dialect.columns:
        if column and column not in (*COLUMNS, *EXTRA_COLUMNS):
            return f"the column {column!r}, which would be lost"
    for old in held:
        if not any(_includes(new, old) for new in results):
            return f"{old.games:,} games of {old.agent!r} on {old.board_name}, which would be lost"
    return ""


def _includes(new: Evaluation, old: Evaluation) -> bool:
    if new.setup.games_played != old.setup.games_played or new.games < old.games:
        return False
    if old.setup.diagnosed and not new.setup.diagnosed:
        return False
    return all(np.array_equal(one.moves, other.moves) for one, other in zip(old.records, new.records, strict=False))


def load_records(path: FilePath) -> list[Evaluation]:
    """The evaluations in a CSV file, in order of first appearance."""
    try:
        return parse_records(decode_text(Path(path).read_bytes()))[1]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse_records(text: str) -> tuple[Dialect, list[Evaluation]]:
    lines = io.StringIO(text, newline="")
    dialect, header_line = read_header(lines)
    games: dict[Setup, Games] = defaultdict(lambda: Games([], [], []))
    for setup, more in read_rows(lines, dialect, header_line + 1):
        for held, added in zip(games[setup], more, strict=True):
            held.extend(added)  # type: ignore[attr-defined]
    runs = sorted((*run, setup) for setup, own in games.items() for run in _runs(setup, own))
    return dialect, [Evaluation(setup, records) for _, records, setup in runs]


def with_columns(text: str, wider: Dialect) -> str:
    """Records with empty cells for the columns that `Dialect.widened` has added. Other cells stay as they are."""
    lines, out = io.StringIO(text, newline="").readlines(), io.StringIO()
    dialect, header_line = read_header(iter(lines))
    place = dialect.columns.index("agent")
    added = wider.columns[place : wider.columns.index("agent")]
    out.writelines(lines[: header_line - 1])
    writer = csv.writer(out, delimiter=dialect.separator)
    for numbers, rows in split_rows(lines[header_line - 1 :], dialect.separator):
        for line, cells in zip(numbers, rows, strict=True):
            if any(map(str.strip, cells)):
                writer.writerow([*cells[:place], *(added if line == 1 else [""] * len(added)), *cells[place:]])
    return out.getvalue()


def read_header(lines: Iterator[str]) -> tuple[Dialect, int]:
    """The dialect, and the number of the header's line."""
    closest: Sequence[str] = COLUMNS
    for number, line in enumerate(islice(lines, _MOST_LINES_ABOVE + 1), 1):
        separator = max(",;\t|", key=line.count)
        cells = split_row(line, separator) if line.strip() else []
        names = ["_".join(cell.strip(' "').lower().split()) for cell in cells]
        missing = [column for column in COLUMNS if column not in names]
        if not missing:
            if twice := [column for column in COLUMNS if names.count(column) > 1]:
                raise InputError(f"line {number}: the column {twice[0]!r} is there twice")
            return Dialect(names, separator, any(cell != cell.strip() for cell in cells)), number
        closest = min(closest, missing, key=len)
    raise InputError(f"this is not a file of evaluation records: it has no column {closest[0]!r}")


def read_rows(lines: Iterable[str], dialect: Dialect, first_number: int) -> Iterator[tuple[Setup, Games]]:
    width, reader = len(dialect.columns), RowReader(dialect.columns)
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
    places, lines = np.array(games.places, np.uint64)[by_line], np.array(games.lines)[by_line]
    records = list(map(games.records.__getitem__, by_line.tolist()))
    bounds = list(pairwise([*np.flatnonzero(places == 0), len(places)]))
    if places[0] == 0 and all(np.array_equal(places[start:end], np.arange(end - start)) for start, end in bounds):
        return [(lines[start], records[start:end]) for start, end in bounds]
    order = np.argsort(places, kind="stable").tolist()
    places, lines, expected = places[order], lines[order], np.arange(len(order), dtype=np.uint64)
    for index in np.flatnonzero(places < expected)[:1]:
        raise InputError(
            f"line {lines[index]}: {setup.agent!r} has the seed {(setup.seed + int(places[index])) & MAX_SEED} on line "
            f"{lines[index - 1]} too: a row is repeated, a spreadsheet has rounded the seeds, or two "
            "evaluations of one name are mixed"
        )
    for index in np.flatnonzero(places > expected)[:1].tolist():
        raise InputError(
            f"line {lines[index]}: rows are missing, and a win rate of the rest would mislead: {setup.agent!r} has "
            f"{len(places):,} of at least {int(places[-1]) + 1:,} games, and the one with seed "
            f"{(setup.seed + index) & MAX_SEED} should come next"
        )
    return [(lines.min(), [records[index] for index in order])]
