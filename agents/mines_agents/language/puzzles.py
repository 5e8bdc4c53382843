"""Positions with exact answers, from the games of `greedy`, and their files of JSON Lines."""

import hashlib
import io
import json
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count, islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from mines_agents.language.prompts import PromptFunction, as_chat, check_prompt, is_chat, prompt_of
from mines_agents.language.replies import as_plain
from mines_agents.search.agents import GreedyAgent
from mines_agents.search.obvious import open_obvious
from mines_agents.search.safest import SAME_CHANCE
from mines_env.config import OPENED_MINE, PLAYING, UNOPENED, Configuration, config_of
from mines_env.engine.boards import NO_MOVE, consecutive_seeds
from mines_env.engine.randomness import derive_seeds
from mines_env.files.text import decode_text
from mines_env.game import new_boards
from mines_env.plumbing.checks import InputError, check_choice, check_grid, check_integer, check_seed
from mines_env.plumbing.files import FilePath, FileType, check_output, open_atomically, opened_by
from mines_env.solver.deduction import GRADES, ONE_NUMBER, grade_positions
from mines_env.solver.probabilities import mine_probabilities
from mines_env.text.prompts import complaint_about

PUZZLES_FORMAT = 1
MOST_PUZZLES = 10**6
MOST_CELLS = 64 * 64
SPLITS = ("train", "test")
_ONE_TEST_POSITION_IN = 5

Puzzle = dict[str, Any]

# A game costs about the square of its cells. These limits are in that unit, and then in games.
_WORK_A_BATCH = 10**7
_GAMES_A_BATCH = (4, 500)
_WORK_IN_VAIN = 2 * 10**8
_GAMES_IN_VAIN = (100, 20_000)


def make_puzzles(
    config: Configuration | str,
    n: int = 1000,
    seed: int = 0,
    grade: int | None = None,
    *,
    split: str | None = None,
    prompt: PromptFunction | None = None,
    progress: Callable[[int], None] | None = None,
) -> list[Puzzle]:
    """Different positions, after the first click, from games that `greedy` plays: one of each grade a game at most.

    Args:
        config: The board, of at most 4,096 cells, or a level's name.
        n: How many to make.
        seed: Fixes the puzzles, within one package version. Different seeds play unrelated games.
        grade: From 1 to 5. By default the grades that the board can give take turns, in equal shares.
        split: `"train"` or `"test"`, or None for both. A position belongs to one of them whatever the seed, and so
            do its turns and mirror images.
        prompt: Your own, as in `LanguageAgent`.
        progress: Called with the number found so far.

    Returns:
        JSON-ready dicts of `prompt` (chat messages), `state` (rows of codes), `mines`, `grade`, `answers` (every
        `[row, column]` of lowest risk), `chance` (the share of unopened cells that are answers) and `format_version`.

    Raises:
        ValueError: The board does not give that many.
    """
    config = config_of(config)
    check_integer("the cells of a puzzle's board", config.cells, 1, MOST_CELLS)
    n = check_integer("n", n, 1, MOST_PUZZLES)
    seed = check_seed(seed)
    prompt = check_prompt(prompt)
    grades = GRADES if grade is None else (check_integer("grade", grade, min(GRADES), max(GRADES)),)
    if split is not None:
        check_choice("split", split, SPLITS)
    found = _find(config, n, seed, grades, split, progress or (lambda _: None))
    by_grade = [[(own, state) for state in states] for own, states in found.items()]
    turns = zip_longest(*by_grade)
    chosen = list(islice((entry for turn in turns for entry in turn if entry), n))
    kind = "puzzles" if grade is None else f"puzzles of grade {grade}"
    if not chosen:
        raise InputError(f"{config} gives no {kind}, or hardly ever: use another board")
    if len(chosen) < n:
        raise InputError(f"only {len(chosen):,} different {kind} turned up on {config}: use fewer, or a larger board")
    share = n // sum(map(bool, found.values()))
    for own, states in found.items():
        if 0 < len(states) < share:
            warnings.warn(
                f"{config} gave only {len(states):,} puzzles of grade {own}; the other grades make up the rest",
                stacklevel=2,
            )
    layers = ((own, np.frombuffer(state, np.uint8).reshape(config.shape)) for own, state in chosen)
    return [_puzzle(state, config.mines, own, prompt) for own, state in layers]


def split_of(state: np.ndarray) -> str:
    """Stored puzzles were split by this, so it must never change."""
    images = [np.rot90(side, turns) for side in (state, state.T) for turns in range(4)]
    first = min(f"{image.shape[0]}:".encode() + image.tobytes() for image in images)
    number = int.from_bytes(hashlib.sha256(first).digest())
    return "test" if number % _ONE_TEST_POSITION_IN == 0 else "train"


def _find(
    config: Configuration,
    n: int,
    seed: int,
    grades: tuple[int, ...],
    split: str | None,
    progress: Callable[[int], None],
) -> dict[int, dict[bytes, None]]:
    """Each grade's states, in order. A grade is given up once many games in a row have brought it nothing new."""
    batch_size = int(np.clip(_WORK_A_BATCH // config.cells**2, *_GAMES_A_BATCH))
    patience = int(np.clip(_WORK_IN_VAIN // config.cells**2, *_GAMES_IN_VAIN))
    found: dict[int, dict[bytes, None]] = {grade: {} for grade in grades}
    in_vain = dict.fromkeys(grades, 0)
    for batch in count():
        alive = [grade for grade in grades if in_vain[grade] < patience]
        from_others = sum(len(found[grade]) for grade in grades if grade not in alive)
        share = math.ceil((n - from_others) / max(len(alive), 1))
        from_alive = sum(min(len(found[grade]), share) for grade in alive)
        progress(min(n, from_others + from_alive))
        wanting = [grade for grade in alive if len(found[grade]) < share]
        if not wanting:
            break
        for grade in wanting:
            in_vain[grade] += batch_size
        for grade, state in _positions(config, int(derive_seeds(seed, batch)[0]), batch_size, wanting):
            if split is not None and split_of(np.frombuffer(state, np.uint8).reshape(config.shape)) != split:
                continue
            if state not in found[grade]:
                found[grade][state] = None
                in_vain[grade] = 0
    return found


def _positions(config: Configuration, seed: int, games: int, wanted: list[int]) -> Iterator[tuple[int, bytes]]:
    """For each game and each wanted grade that it meets, one of those positions, drawn evenly."""
    boards = new_boards(config, games)
    agent = GreedyAgent()
    seeds = consecutive_seeds(seed, games)
    boards.seed(seeds)
    boards.start()
    kept = np.zeros((games, max(GRADES) + 1, *config.shape), np.uint8)
    met = np.zeros(kept.shape[:2], np.uint64)
    playing = np.arange(games)
    states = boards.state_layers()
    for move in count(1):
        cells = np.full(games, NO_MOVE)
        cells[playing] = agent.act(states, config)
        boards.open(cells)
        if ONE_NUMBER not in wanted:
            open_obvious(boards, cells != NO_MOVE)  # In any order, `greedy` ends up with the same cells open.
        playing = np.flatnonzero(boards.games["status"] == PLAYING)
        if not len(playing):
            break
        states = boards.state_layers()[playing]
        grades = np.empty(len(playing), np.int64)
        grade_positions(states, config.mines, grades)
        met[playing, grades] += np.uint64(1)
        is_kept = derive_seeds(seeds[playing], move) % met[playing, grades] == 0
        kept[playing[is_kept], grades[is_kept]] = states[is_kept]
    return ((grade, kept[game, grade].tobytes()) for grade in wanted for game in np.flatnonzero(met[:, grade]))


def _puzzle(state: np.ndarray, mines: int, grade: int, prompt: PromptFunction | None) -> Puzzle:
    unopened = state == UNOPENED
    risks = np.where(unopened, mine_probabilities(state, mines), np.inf)
    answers = np.argwhere(risks <= risks.min() * (1 + SAME_CHANCE))
    return {
        "prompt": as_chat(prompt_of(prompt, state, mines)),
        "state": state.tolist(),
        "mines": mines,
        "grade": grade,
        "answers": answers.tolist(),
        "chance": len(answers) / int(unopened.sum()),
        "format_version": PUZZLES_FORMAT,
    }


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


PUZZLES = FileType("a file of puzzles", opened_by(load_puzzles))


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
