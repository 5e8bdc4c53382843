"""Writing whole evaluations to a file of records."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from mines_agents.evaluation.results import Evaluation
from mines_agents.records.dialect import Dialect
from mines_agents.records.reading import parse_records
from mines_agents.records.rows import COLUMNS, EXTRA_COLUMNS
from mines_env.files.decoding import decode_text
from mines_env.plumbing.atomic import FilePath, open_atomically
from mines_env.plumbing.checks import InputError, check_boolean
from mines_env.plumbing.outputs import has_content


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
