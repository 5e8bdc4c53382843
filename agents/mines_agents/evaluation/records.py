"""Evaluations as CSV: one row a game. A file may hold several evaluations, and grows as games finish."""

import csv
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from mines_agents.evaluation.results import LOSS_CLASSES, Evaluation, GameRecord, Setup
from mines_env._support.atomic import check_writable, write_atomically
from mines_env._support.checks import MAX_SEED, InputError
from mines_env.config import Configuration
from mines_env.files.decoding import decode_text

RECORDS_FORMAT = 1
_GAME_COLUMNS = ("seed", "won", "truncated", "cleared", "guesses", "class", "layout", "move_count", "moves")
_SETUP_COLUMNS = (
    "agent",
    "width",
    "height",
    "mines",
    "first_click",
    "first_seed",
    "layouts_hash",
    "diagnosed",
    "package_version",
    "weights_hash",
    "format_version",  # Last, so that a row that was cut off cannot pass for a whole one.
)
COLUMNS = _GAME_COLUMNS + _SETUP_COLUMNS
_HEADER = ",".join(COLUMNS).encode() + b"\n"

# A spreadsheet would run a name that starts with one of these. An apostrophe before it makes it text.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
_BOOLEANS = {"1": True, "0": False, "true": True, "false": False}


def save_records(path: str | os.PathLike[str], results: Evaluation | Iterable[Evaluation]) -> None:
    """Write one evaluation, or several, atomically."""
    listed = [results] if isinstance(results, Evaluation) else list(results)
    write_atomically(path, _HEADER + b"".join(_rows(result.setup, 0, result.records) for result in listed))


def load_records(path: str | os.PathLike[str]) -> list[Evaluation]:
    """The evaluations in a file, in order of first appearance."""
    return _parse(Path(path).read_bytes(), path)


class RecordsFile:
    """A file that a running evaluation adds to."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        check_writable(path)
        self._path = Path(path)
        content = self._path.read_bytes() if self._path.exists() else b""
        self._results = _parse(content, path, forgive_cut=True) if content else []
        # A row that a kill cut off, or a spreadsheet's own dialect, is mended before rows are added.
        self._is_tidy = content.startswith(_HEADER) and content.endswith(b"\n")

    def games_to_go_on_from(self, setup: Setup, resume: bool) -> list[GameRecord]:
        for result in self._results:
            if result.setup[:4] != setup[:4]:
                continue
            if not resume:
                raise InputError(
                    f"{self._path} already holds games of {setup.agent!r} on these boards: resume, or use another file"
                )
            if changed := [
                name for name, old, new in zip(Setup._fields, result.setup, setup, strict=True) if old != new
            ]:
                raise InputError(f"cannot go on from {self._path}: its games differ in {' and '.join(changed)}")
            return list(result.records)
        return []

    def append(self, setup: Setup, first_game: int, records: Sequence[GameRecord]) -> None:
        if not self._is_tidy:
            save_records(self._path, self._results)
            self._is_tidy = True
        try:
            with self._path.open("ab") as file:
                file.write(_rows(setup, first_game, records))
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from None


def _rows(setup: Setup, first_game: int, records: Sequence[GameRecord]) -> bytes:
    config = setup.config
    board = ("",) * 4 if config is None else (config.width, config.height, config.mines, config.first_click)
    provenance = (setup.layouts_hash, int(setup.diagnosed), setup.package_version, _as_text(setup.weights_hash))
    shared = (_as_text(setup.agent), *board, setup.seed, *provenance, RECORDS_FORMAT)
    text = io.StringIO()
    writer = csv.writer(text)
    for index, game in enumerate(records, first_game):
        outcome = (int(game.won), int(game.truncated), game.cleared, game.guesses if setup.diagnosed else "")
        moves = (len(game.moves), " ".join(map(str, game.moves.tolist())))
        writer.writerow(
            ((setup.seed + index) & MAX_SEED, *outcome, game.loss_class, _as_text(game.layout), *moves, *shared)
        )
    return text.getvalue().encode(errors="backslashreplace")


def _as_text(name: str) -> str:
    return "'" + name if name.startswith(_FORMULA_STARTS) else name


def _parse(content: bytes, path: str | os.PathLike[str], forgive_cut: bool = False) -> list[Evaluation]:
    if forgive_cut and content.startswith(_HEADER) and not content.endswith(b"\n"):
        content = content[: content.rindex(b"\n") + 1]
    runs: dict[tuple[str, ...], tuple[Setup, list[GameRecord]]] = {}
    results = []
    for line, row in _table(decode_text(content), path):
        try:
            key = tuple(row[column] for column in _SETUP_COLUMNS)
            if key not in runs or row["seed"] == row["first_seed"]:
                runs[key] = _setup(row), []
                results.append(Evaluation(*runs[key]))
            setup, records = runs[key]
            if int(row["seed"]) != (due := (setup.seed + len(records)) & MAX_SEED):
                raise InputError(f"the game with seed {due} should come next, got {row['seed']}")
            records.append(_game(row))
        except (ValueError, KeyError, OverflowError) as error:
            reason = f"unexpected value {error}" if isinstance(error, KeyError) else error
            raise InputError(f"{path}, line {line}: {reason}") from None
    return results


def _table(text: str, path: str | os.PathLike[str]) -> Iterator[tuple[int, dict[str, str]]]:
    text = text.lstrip()
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))  # A long game's moves are one field.
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    header = [name.strip() for name in next(reader, [])]
    if missing := [column for column in COLUMNS if column not in header]:
        raise InputError(f"{path} is not a file of evaluation records: it has no column {missing[0]!r}")
    for cells in reader:
        if any(cells):
            if len(cells) != len(header):
                raise InputError(
                    f"{path}, line {reader.line_num}: cut off, or damaged: {len(cells)} of {len(header)} cells"
                )
            yield reader.line_num, dict(zip(header, cells, strict=True))


def _setup(row: dict[str, str]) -> Setup:
    if row["format_version"] != str(RECORDS_FORMAT):
        raise InputError(f"format version {row['format_version']!r}, and this release reads {RECORDS_FORMAT}")
    config = None
    if row["width"]:
        width, height, mines = (int(row[column]) for column in ("width", "height", "mines"))
        config = Configuration(width=width, height=height, mines=mines, first_click=row["first_click"])
    agent, weights_hash = row["agent"].removeprefix("'"), row["weights_hash"].removeprefix("'")
    diagnosed = _BOOLEANS[row["diagnosed"].lower()]
    return Setup(
        agent, config, int(row["first_seed"]), row["layouts_hash"], diagnosed, row["package_version"], weights_hash
    )


def _game(row: dict[str, str]) -> GameRecord:
    moves = np.array(row["moves"].split(), np.int32)
    if len(moves) != int(row["move_count"]):
        raise InputError(f"move_count is {row['move_count']}, but {len(moves)} moves are listed")
    if row["class"] not in ("", *LOSS_CLASSES):
        raise KeyError(row["class"])
    won, truncated = _BOOLEANS[row["won"].lower()], _BOOLEANS[row["truncated"].lower()]
    cleared = float(row["cleared"].replace(",", "."))
    return GameRecord(
        won, truncated, moves, cleared, int(row["guesses"] or 0), row["class"], row["layout"].removeprefix("'")
    )
