"""One game as a row of records, and back, by the table of `columns`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import repeat
from typing import Any, NamedTuple

from mines_agents.evaluation.records import cells
from mines_agents.evaluation.records.columns import ALL_COLUMNS, GAME_COLUMNS, SETUP_COLUMNS, CellReader
from mines_agents.evaluation.results import GameRecord, Setup
from mines_env.config import Configuration
from mines_env.plumbing.checks import MAX_SEED, InputError

RECORDS_FORMAT = max(column.since for column in ALL_COLUMNS)
COLUMNS = tuple(column.name for column in ALL_COLUMNS if column.since == 1)
EXTRA_COLUMNS = tuple(column.name for column in ALL_COLUMNS if column.since > 1)

# For each field of `Setup` that a later column stands for, that column. A setup's own comes last, and so counts.
_SIGNS = {column.needs: column for column in ALL_COLUMNS if column.since > 1}

Texts = Sequence[str]


def extra_columns(setup: Setup) -> tuple[str, ...]:
    """Those that only some evaluations have."""
    return tuple(column.name for column in ALL_COLUMNS if column.since > 1 and column.applies_to(setup))


def as_kept(setup: Setup, records: list[GameRecord]) -> list[GameRecord]:
    """Games without what their evaluation has no column for, as when it goes on from an older release's."""
    dropped = {one.field: GameRecord._field_defaults[one.field] for one in GAME_COLUMNS if not one.applies_to(setup)}
    return [record._replace(**dropped) for record in records]


def to_rows(setup: Setup, first_game: int, records: Sequence[GameRecord]) -> Iterator[dict[str, Any]]:
    own = [column for column in GAME_COLUMNS if column.field and column.applies_to(setup)]
    common = [column for column in SETUP_COLUMNS if column.field and column.applies_to(setup)]
    shared = {column.name: column.write(getattr(setup, column.field)) for column in common}
    if setup.config:
        shared |= asdict(setup.config)
    shared["format_version"] = RECORDS_FORMAT
    for index, game in enumerate(records, first_game):
        worked_out = {"seed": (setup.seed + index) & MAX_SEED, "move_count": len(game.moves)}
        yield shared | worked_out | {column.name: column.write(getattr(game, column.field)) for column in own}


class Games(NamedTuple):
    """Games of one evaluation, in the order of their rows."""

    places: list[int]  # In the evaluation.
    lines: list[int]
    records: list[GameRecord]


class RowReader:
    """Reads the rows under one header, a column at a time. Each row has a cell for each column of the header."""

    def __init__(self, header: Sequence[str]) -> None:
        self._places = {name: place for place, name in enumerate(header)}
        self._shared = [self._places[one.name] for one in SETUP_COLUMNS if one.name in self._places]
        self._extras = [self._places[name] for name in EXTRA_COLUMNS if name in self._places]

    def read(self, lines: list[int], rows: list[Texts]) -> list[tuple[Setup, Games]]:
        """An error names the first line that is wrong."""
        if not rows:
            return []
        try:
            return [self._read_alike(*alike) for alike in self._by_evaluation(lines, rows)]
        except InputError as error:
            if len(rows) == 1:
                raise InputError(f"line {lines[0]}: {error}") from None
        return [games for line, row in zip(lines, rows, strict=True) for games in self.read([line], [row])]

    def _by_evaluation(self, lines: list[int], rows: list[Texts]) -> Iterator[tuple[list[int], list[Texts]]]:
        """The lines of each evaluation's rows, and their cells as columns."""
        columns: list[Texts] = list(zip(*rows, strict=True))
        keys: list[Sequence[Any]] = [columns[place] for place in self._shared]
        keys += [list(map(bool, map(cells.optional, columns[place]))) for place in self._extras]
        if all(key.count(key[0]) == len(key) for key in keys):
            yield lines, columns
            return
        members = defaultdict(list)
        for index, key in enumerate(zip(*keys, strict=True)):
            members[key].append(index)
        for own in members.values():
            own_lines = [lines[index] for index in own]
            own_rows = [rows[index] for index in own]
            yield own_lines, list(zip(*own_rows, strict=True))

    def _read_alike(self, lines: list[int], texts: list[Texts]) -> tuple[Setup, Games]:
        setup = self._setup([column[0] for column in texts])
        values = {}
        columns = [column for column in GAME_COLUMNS if column.applies_to(setup)]
        for column in columns:
            own = texts[self._place(column.name)]
            with _naming(column.name, own[0]):
                values[column.name] = column.values_of(own, setup)
        for column in columns:
            if column.check is not None:
                column.check(values, setup)
        held = {column.field: values[column.name] for column in columns}
        fields = (held.get(field) or repeat(GameRecord._field_defaults[field]) for field in GameRecord._fields)
        records = list(map(tuple.__new__, repeat(GameRecord), zip(*fields, strict=False)))  # As `_make`, but quicker.
        places = [(seed - setup.seed) & MAX_SEED for seed in values["seed"]]
        return setup, Games(places=places, lines=lines, records=records)

    def _setup(self, row: Texts) -> Setup:
        version = self._cell(row, "format_version", cells.whole)
        if version not in range(1, RECORDS_FORMAT + 1):
            written = row[self._places["format_version"]]
            raise InputError(f"format version {written!r}, and this release reads 1 to {RECORDS_FORMAT}")
        # Under an older version, a column of a later name is the user's own.
        signs = [column for column in _SIGNS.values() if column.since <= version and self._has(row, column.name)]
        if version > 1 and self._has(row, "mine_cells") and not self._has(row, "start"):
            raise InputError("a row with mine_cells needs a value in the column 'start'")
        fields: dict[str, Any] = {column.needs: True for column in signs} | {"config": None}
        if self._has(row, "width"):
            board = {one.name: self._cell(row, one.name, one.read) for one in SETUP_COLUMNS if one.needs == "config"}
            fields["config"] = Configuration(**board)
        if "start" in fields:
            fields["start"] = self._cell(row, "start", lambda text: cells.start(text, fields["config"]))
        plain = [column for column in SETUP_COLUMNS if column.field and not column.needs]
        return Setup(**fields, **{column.field: self._cell(row, column.name, column.read) for column in plain})

    def _place(self, column: str) -> int:
        if column not in self._places:
            raise InputError(f"the column {column!r} is missing")
        return self._places[column]

    def _cell(self, row: Texts, column: str, read: CellReader) -> Any:
        text = row[self._place(column)]
        with _naming(column, text):
            return read(text)

    def _has(self, row: Texts, column: str) -> bool:
        return column in self._places and bool(cells.optional(row[self._places[column]]))


@contextmanager
def _naming(column: str, text: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"column {column!r}: {error}, got {text[:40]!r}") from None
