"""Puzzles as JSON Lines."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from mines_agents.language.prompting import is_chat
from mines_agents.language.puzzles import PUZZLES_FORMAT, Puzzle
from mines_agents.language.replies import as_plain
from mines_env.config import OPENED_MINE, UNOPENED
from mines_env.files.decoding import decode_text
from mines_env.plumbing.atomic import FilePath, open_atomically
from mines_env.plumbing.checks import InputError, check_grid, check_integer
from mines_env.plumbing.outputs import Kind, check_output, opened_by
from mines_env.solver.grades import GRADES
from mines_env.text.prompts import complaint_about


def save_puzzles(path: FilePath, puzzles: Iterable[Puzzle]) -> None:
    """Write one JSON object a line, atomically, as Hugging Face `datasets` reads them.

    It replaces a file of other puzzles, and no file of another kind.
    """
    check_output(path, PUZZLES)
    with open_atomically(path) as file:
        file.writelines(json.dumps(row, separators=(",", ":")).encode() + b"\n" for row in rows_of(puzzles))


def load_puzzles(path: FilePath) -> list[Puzzle]:
    """The puzzles in a JSON Lines file, checked. Their prompts may be your own, as messages or as a string."""
    puzzles = []
    where = str(path)
    try:
        for number, line in enumerate(io.StringIO(decode_text(Path(path).read_bytes()), newline=None), 1):
            where = f"{path}: line {number}"
            puzzles += [checked_puzzle(json.loads(line))] if line.strip() else []
    except (json.JSONDecodeError, RecursionError):
        raise InputError(f"{where}: expected one whole JSON object; the file is cut off, or not JSON Lines") from None
    except (ValueError, TypeError) as error:
        raise InputError(f"{where}: {error}") from None
    if not puzzles:
        raise InputError(f"{path} holds no puzzles")
    return puzzles


PUZZLES = Kind("a file of puzzles", opened_by(load_puzzles))


def rows_of(puzzles: Any) -> Iterator[Any]:
    """Puzzles as plain dicts, also from a table of pandas or Arrow, whose own iteration gives columns."""
    if hasattr(puzzles, "iterrows"):
        puzzles = puzzles.to_dict("records")
    return map(as_plain, puzzles.to_pylist() if hasattr(puzzles, "to_pylist") else puzzles)


def checked_puzzle(puzzle: Any) -> Puzzle:
    """A puzzle whose parts fit together, with `chance` worked out anew."""
    if not isinstance(puzzle, Mapping):
        raise TypeError(f"a puzzle must be a dict, or a JSON object on a line of its own, got {type(puzzle).__name__}")
    version = puzzle.get("format_version", PUZZLES_FORMAT)
    if version != PUZZLES_FORMAT:
        raise InputError(f"format version {version!r}, and this release reads {PUZZLES_FORMAT}")
    missing = [key for key in ("prompt", "state", "grade", "answers") if puzzle.get(key) is None]
    if missing:
        raise InputError(f"a puzzle needs {missing[0]!r}")
    prompt = puzzle["prompt"]
    if not (prompt and (isinstance(prompt, str) or is_chat(prompt))):
        raise InputError("prompt must be a string, or a list of messages that each have a role and a content")
    check_integer("grade", puzzle["grade"], min(GRADES), max(GRADES))
    state = check_grid("state", puzzle["state"], OPENED_MINE)
    cells = puzzle["answers"]
    are_pairs = isinstance(cells, list) and all(isinstance(cell, list) and len(cell) == 2 for cell in cells)
    if not (are_pairs and cells):
        raise InputError("answers must be a list of one or more [row, column]")
    answers = {(check_integer("a row", row, 0), check_integer("a column", column, 0)) for row, column in cells}
    stray = [cell for cell in answers if complaint_about(cell, state)]
    if stray:
        raise InputError(f"the answer {list(stray[0])} is not an unopened cell of the state")
    return dict(puzzle) | {"chance": len(answers) / int((state == UNOPENED).sum())}
