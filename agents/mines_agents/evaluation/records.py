"""Evaluations as CSV: one row a game. A file may hold several evaluations, in any order of rows and columns."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

from mines_agents.evaluation.record_rows import (
    COLUMNS,
    EXTRA_COLUMNS,
    Row,
    extra_columns,
    read_game,
    read_setup,
    setup_key,
    to_row,
)
from mines_agents.evaluation.results import Evaluation, GameRecord, Setup
from mines_env.files.decoding import decode_text
from mines_env.files.tables import split_row, split_rows
from mines_env.shared.atomic import FilePath, open_atomically
from mines_env.shared.checks import MAX_SEED, InputError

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
        rows = (to_row(setup, index, game) for index, game in enumerate(records, first_game))
        csv.writer(text, delimiter=self.separator).writerows([row.get(name) for name in self.columns] for row in rows)
        return text.getvalue().encode(errors="backslashreplace")


class NumberedGame(NamedTuple):
    index: int  # type: ignore[assignment]
    line: int
    record: GameRecord


def save_records(path: FilePath, results: Evaluation | Iterable[Evaluation]) -> None:
    """Write one evaluation, or several, to a CSV file, atomically."""
    listed = [results] if isinstance(results, Evaluation) else list(results)
    dialect = Dialect().widened(result.setup for result in listed)
    with open_atomically(path) as file:
        file.write(dialect.header())
        for result in listed:
            file.write(dialect.rows(result.setup, 0, result.records))


def load_records(path: FilePath) -> list[Evaluation]:
    """The evaluations in a CSV file, in order of first appearance."""
    try:
        return parse_records(decode_text(Path(path).read_bytes()))[1]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse_records(text: str) -> tuple[Dialect, list[Evaluation]]:
    lines = io.StringIO(text, newline="")
    dialect, header_line = read_header(lines)
    setups: dict[tuple[object, ...], Setup] = {}
    games: dict[Setup, list[NumberedGame]] = defaultdict(list)
    for line, row in read_rows(lines, dialect, header_line + 1):
        try:
            if (key := setup_key(row)) not in setups:
                setups[key] = read_setup(row)
            index, record = read_game(row, setups[key])
        except InputError as error:
            raise InputError(f"line {line}: {error}") from None
        games[setups[key]].append(NumberedGame(index, line, record))
    runs = [(setup, run) for setup, own in games.items() for run in _runs(setup, own)]
    runs.sort(key=lambda entry: min(game.line for game in entry[1]))
    return dialect, [Evaluation(setup, [game.record for game in run]) for setup, run in runs]


def with_columns(text: str, wider: Dialect) -> str:
    """Records with empty cells for the columns that `Dialect.widened` has added. Other cells stay as they are."""
    lines, out = io.StringIO(text, newline="").readlines(), io.StringIO()
    dialect, header_line = read_header(iter(lines))
    place = dialect.columns.index("agent")
    added = wider.columns[place : wider.columns.index("agent")]
    out.writelines(lines[: header_line - 1])
    writer = csv.writer(out, delimiter=dialect.separator)
    for line, cells in split_rows(lines[header_line - 1 :], dialect.separator):
        writer.writerow([*cells[:place], *(added if line == 1 else [""] * len(added)), *cells[place:]])
    return out.getvalue()


def read_header(lines: Iterator[str]) -> tuple[Dialect, int]:
    """The dialect, and the number of the header's line."""
    closest: Sequence[str] = COLUMNS
    for number, line in enumerate(islice(lines, _MOST_LINES_ABOVE + 1), 1):
        separator = max(",;\t|", key=line.count)
        cells = split_row([line], separator) if line.strip() else []
        names = ["_".join(cell.strip(' "').lower().split()) for cell in cells]
        missing = [column for column in COLUMNS if column not in names]
        if not missing:
            if twice := [column for column in COLUMNS if names.count(column) > 1]:
                raise InputError(f"line {number}: the column {twice[0]!r} is there twice")
            return Dialect(names, separator, any(cell != cell.strip() for cell in cells)), number
        closest = min(closest, missing, key=len)
    raise InputError(f"this is not a file of evaluation records: it has no column {closest[0]!r}")


def read_rows(lines: Iterable[str], dialect: Dialect, first_number: int) -> Iterator[tuple[int, Row]]:
    fewest = 1 + max(map(dialect.columns.index, COLUMNS))  # Empty cells of the user's may be left off.
    version = dialect.columns.index("format_version")
    for line, cells in split_rows(lines, dialect.separator, first_number):
        if dialect.is_spaced or any(cell != cell.strip() for cell in cells[version : version + 1]):
            cells = [cell.strip().strip('"') for cell in cells]
        if not any(map(str.strip, cells)):
            continue
        if len(cells) < fewest or any(cells[len(dialect.columns) :]):
            raise InputError(f"line {line}: cut off, or damaged: {len(cells)} of {len(dialect.columns)} cells")
        row = dict(zip(dialect.columns, cells, strict=False))
        if row["seed"].strip().lower() != "seed":  # Files that were joined repeat their header.
            yield line, row


def _runs(setup: Setup, games: list[NumberedGame]) -> list[list[NumberedGame]]:
    """The games of one setup, in order. They are several evaluations only if those follow each other whole."""
    starts = [place for place, game in enumerate(games) if game.index == 0]
    runs = [games[start:end] for start, end in zip(starts, [*starts[1:], len(games)], strict=False)]
    if starts[:1] == [0] and all(game.index == index for run in runs for index, game in enumerate(run)):
        return runs
    games = sorted(games, key=lambda game: game.index)
    for index, game in enumerate(games):
        if game.index < index:
            raise InputError(
                f"line {game.line}: {setup.agent!r} has the seed {(setup.seed + game.index) & MAX_SEED} on line "
                f"{games[index - 1].line} too: a row is repeated, a spreadsheet has rounded the seeds, or two "
                "evaluations of one name are mixed"
            )
    for index, game in enumerate(games):
        if game.index > index:
            raise InputError(
                f"line {game.line}: rows are missing, and a win rate of the rest would mislead: {setup.agent!r} has "
                f"{len(games):,} of at least {games[-1].index + 1:,} games, and the one with seed "
                f"{(setup.seed + index) & MAX_SEED} should come next"
            )
    return [games]
