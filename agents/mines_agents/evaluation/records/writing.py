"""Writing whole evaluations to a file of records, and adding the games of a running one."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import filelock
import numpy as np

from mines_agents.evaluation.records.reading import Dialect, parse_records, read_rows, with_columns
from mines_agents.evaluation.records.rows import COLUMNS, EXTRA_COLUMNS
from mines_agents.evaluation.results import Evaluation, GameRecord, Setup
from mines_agents.plumbing.messages import counted
from mines_env.files.text import decode_text, encoding_of
from mines_env.plumbing.checks import InputError, check_boolean
from mines_env.plumbing.files import (
    FilePath,
    check_writable,
    has_content,
    is_stream,
    lock_beside,
    naming,
    open_atomically,
    write_atomically,
)

_SET_BY_THE_RELEASE = ("package_version", "has_risks", "has_excess_risk")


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
            return f"{counted(old.games, 'game')} of {old.agent!r} on {old.board_name}, which would be lost"
    return ""


def _includes(new: Evaluation, old: Evaluation) -> bool:
    if new.setup.games_played != old.setup.games_played or new.games < old.games:
        return False
    if old.setup.diagnosed and not new.setup.diagnosed:
        return False
    return all(np.array_equal(one.moves, other.moves) for one, other in zip(old.records, new.records, strict=False))


class RecordsFile:
    """One evaluation's view of the file. Others may add theirs meanwhile, but not the same agent on the same games."""

    def __init__(self, path: FilePath, setup: Setup) -> None:
        check_writable(path)
        self._path = Path(path)
        self._setup = setup
        self._dialect = Dialect().widened([setup])
        self._stream: BinaryIO | None = None
        self._content_due: bytes | None = None  # What the file must become before rows can be added.
        self._seen: os.stat_result | None = None  # The file as we left it,
        self._tail = b""  # its last bytes,
        self._games_held = 0  # and our games in it.

    def to_go_on_from(self, resume: bool) -> Evaluation:
        """The games that the file holds. If they are another release's, the rows that are added take its setup."""
        held = None
        if not is_stream(self._path) and self._path.exists():
            with self._locked():
                held = self._read()
        if held is None:
            return Evaluation(self._setup, [])
        if not resume:
            raise InputError(
                f"{self._path} already holds games of {held.agent!r} on these boards: resume, or use another file"
            )
        ours = self._setup
        if not ours.by_replies:  # Whether a model plays as it did would be dear to find out.
            ours = ours._replace(**{name: getattr(held.setup, name) for name in _SET_BY_THE_RELEASE})
        changed = [name for name in Setup._fields if getattr(held.setup, name) != getattr(ours, name)]
        if changed:
            raise InputError(
                f"cannot go on from {self._path}: its games differ in {' and '.join(changed)}. Use another file"
            )
        if ours != self._setup:
            self._setup = ours
            self._seen = None
        return held

    def append(self, first_game: int, records: Sequence[GameRecord]) -> None:
        if is_stream(self._path):
            self._write_to_stream(first_game, records)
            return
        with self._locked():
            if not self._is_as_we_left_it():
                self._read()
            if self._games_held != first_game:
                raise InputError(
                    f"{self._path} has changed: it holds {counted(self._games_held, 'game')} "
                    f"of {self._setup.agent!r} on these "
                    f"boards, and not our {first_game:,}. Is the same evaluation running twice?"
                )
            if self._content_due is not None:
                write_atomically(self._path, self._content_due)
            rows = self._dialect.rows(self._setup, first_game, records)
            _append_whole(self._path, rows)
            self._content_due = None
            self._seen = self._path.stat()
            self._tail = rows[-256:]
            self._games_held += len(records)

    def close(self) -> None:
        if self._stream is not None:
            self._stream.close()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with naming(self._path), filelock.FileLock(lock_beside(self._path.resolve())):
            yield

    def _is_as_we_left_it(self) -> bool:
        """Whether the file is unchanged, but for whole rows of other evaluations at its end."""
        if self._seen is None or not self._path.exists():
            return False
        now = self._path.stat()
        if now.st_size == self._seen.st_size:
            return (now.st_ino, now.st_mtime_ns) == (self._seen.st_ino, self._seen.st_mtime_ns)
        if self._content_due is not None or now.st_ino != self._seen.st_ino:
            return False
        with self._path.open("rb") as file:
            file.seek(self._seen.st_size - len(self._tail))
            tail = file.read(len(self._tail))
            added = file.read()
        if tail != self._tail or not added.endswith(b"\n"):
            return False
        try:
            rows = read_rows(io.StringIO(added.decode(errors="replace"), newline=""), self._dialect, 1)
            return not any(setup.games_played == self._setup.games_played for setup, _ in rows)
        except InputError:
            return False  # Reading it whole names the line.

    def _read(self) -> Evaluation | None:
        """Take in the whole file, and return the evaluation in it that has our agent and games."""
        content = self._path.read_bytes() if self._path.exists() else b""
        try:
            encoding = encoding_of(content)
            text = content.decode(encoding, errors="replace") or self._dialect.header().decode()
            text, self._dialect, results = _without_a_cut_row(text)
        except InputError as error:
            raise InputError(f"{self._path}: {error}") from None
        wider = self._dialect.widened([self._setup])
        if len(wider.columns) > len(self._dialect.columns):
            text = with_columns(text, wider)
            self._dialect = wider
        # Rows are added in UTF-8. Text that was in another encoding gets the mark by which Excel knows it.
        due = text.encode("utf-8" if encoding == "utf-8" else "utf-8-sig")
        self._content_due = None if due == content else due
        self._seen = self._path.stat() if content else None
        self._tail = content[-256:]
        held = next((result for result in results if result.setup.games_played == self._setup.games_played), None)
        self._games_held = held.games if held else 0
        return held

    def _write_to_stream(self, first_game: int, records: Sequence[GameRecord]) -> None:
        with naming(self._path):
            if self._stream is None:
                self._stream = self._path.open("wb")
                self._stream.write(self._dialect.header())
            self._stream.write(self._dialect.rows(self._setup, first_game, records))
            self._stream.flush()


def _append_whole(path: Path, rows: bytes) -> None:
    """If the disk fills, the file is left as it was, so that it still loads."""
    size = path.stat().st_size
    try:
        with path.open("ab") as file:
            file.write(rows)
    except OSError:
        os.truncate(path, size)
        raise


def _without_a_cut_row(text: str) -> tuple[str, Dialect, list[Evaluation]]:
    """Whole lines, and what they hold. A last line that a kill has cut off is dropped."""
    if text.endswith(("\n", "\r")):
        return text, *parse_records(text)
    try:
        return text + "\n", *parse_records(text)
    except InputError:
        whole = text[: text.rfind("\n") + 1] or text
        return whole, *parse_records(whole)
