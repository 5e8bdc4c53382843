"""One game as a row of records, and back. Reading forgives what pandas and spreadsheets do to values."""

import re
from collections.abc import Callable
from decimal import Decimal
from itertools import compress
from typing import Any, TypeVar

import numpy as np

from mines_agents.evaluation.luck import Guess
from mines_agents.evaluation.results import LOSS_CLASSES, LOST_AT_KNOWN_RISK, START_SYMBOLS, GameRecord, Setup
from mines_env.config import MAX_SIDE, Configuration
from mines_env.shared.checks import MAX_SEED, InputError

RECORDS_FORMAT = 2  # Rows without `extra_columns` are written as version 1, which older releases read.
GAME_COLUMNS = ("seed", "won", "truncated", "cleared", "guesses", "class", "layout", "move_count", "moves")
SETUP_COLUMNS = (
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
COLUMNS = GAME_COLUMNS + SETUP_COLUMNS
EXTRA_COLUMNS = ("risks", "invalid_replies", "mine_cells", "start")

# A spreadsheet would run a name that starts with one of these. An apostrophe before it makes it text.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
_BOOLEANS = {"1": True, "0": False, "true": True, "false": False}
_MISSING = ("", "nan", "na", "<na>")
_GROUPED = re.compile(r"\d{1,3}([,.' \u00a0\u202f])\d{3}(?:\1\d{3})+")  # As 1,000,000.
_DECIMAL = re.compile(r"\d{1,30}(?:[.,]\d{0,30})?(?:[eE]\+?\d{1,3})?")

Row = dict[str, str]
Value = TypeVar("Value")


def extra_columns(setup: Setup) -> tuple[str, ...]:
    """Those that only some evaluations have."""
    is_needed = (setup.has_risks, setup.by_replies, setup.start, setup.start)
    return tuple(compress(EXTRA_COLUMNS, is_needed))


def setup_key(row: Row) -> tuple[object, ...]:
    """Equal for rows that `read_setup` reads alike."""
    return *(row.get(column) for column in (*SETUP_COLUMNS, "start")), _has(row, "invalid_replies"), _has(row, "risks")


def to_row(setup: Setup, index: int, game: GameRecord) -> dict[str, Any]:
    config = setup.config
    board = ("",) * 4 if config is None else (config.width, config.height, config.mines, config.first_click)
    outcome = (int(game.won), int(game.truncated), game.cleared, game.guesses if setup.diagnosed else "")
    moves = (len(game.moves), " ".join(map(str, game.moves.tolist())))
    provenance = (setup.layouts_hash, int(setup.diagnosed), setup.package_version, _as_text(setup.weights_hash))
    own = ((setup.seed + index) & MAX_SEED, *outcome, game.loss_class, _as_text(game.layout), *moves)
    shared = (_as_text(setup.agent), *board, setup.seed, *provenance, RECORDS_FORMAT if extra_columns(setup) else 1)
    mines = "" if game.mine_cells is None else " ".join(map(str, game.mine_cells.tolist()))
    risks = " ".join(f"{left} {risk:.7g}" for left, risk in game.risks) or 0
    extra = (risks if setup.has_risks else "", game.invalid_replies if setup.by_replies else "", mines, setup.start)
    return dict(zip(COLUMNS + EXTRA_COLUMNS, own + shared + extra, strict=True))


def read_setup(row: Row) -> Setup:
    if (version := _read(row, "format_version", _whole)) not in range(1, RECORDS_FORMAT + 1):
        raise InputError(f"format version {row['format_version']!r}, and this release reads 1 to {RECORDS_FORMAT}")
    if version > 1 and not any(_has(row, column) for column in ("risks", "start", "invalid_replies")):
        raise InputError("a row of format version 2 needs a value in the column 'risks', 'start' or 'invalid_replies'")
    config = None
    if _optional(row["width"]):
        width, height, mines = (_read(row, column, _whole) for column in ("width", "height", "mines"))
        config = Configuration(width=width, height=height, mines=mines, first_click=row["first_click"].strip().lower())
    return Setup(
        row["agent"].removeprefix("'"),
        config,
        _read(row, "first_seed", _seed),
        _optional(row["layouts_hash"]).lower(),
        _read(row, "diagnosed", _boolean),
        row["package_version"].strip(),
        _optional(row["weights_hash"]).removeprefix("'"),
        _read(row, "start", lambda text: _start(text, config)) if version > 1 and _has(row, "start") else "",
        version > 1 and _has(row, "invalid_replies"),
        version > 1 and _has(row, "risks"),
    )


def read_game(row: Row, setup: Setup) -> tuple[int, GameRecord]:
    """The game's place in its evaluation, and its record."""
    cells = MAX_SIDE**2 if setup.config is None else setup.config.cells
    game = GameRecord(
        _read(row, "won", _boolean),
        _read(row, "truncated", _boolean),
        _read(row, "moves", lambda text: _moves(text, cells)),
        _read(row, "cleared", _share),
        _read(row, "guesses", _whole) if setup.diagnosed else 0,
        _read(row, "class", _loss_class),
        row["layout"].removeprefix("'") if setup.layouts_hash else "",
        _read(row, "mine_cells", lambda text: _moves(text, cells)) if setup.start else None,
        _read(row, "invalid_replies", _whole) if setup.by_replies else 0,
        _read(row, "risks", lambda text: _risks(text, cells)) if setup.has_risks else (),
    )
    if setup.has_risks and not (game.loss_class in LOST_AT_KNOWN_RISK) <= len(game.risks) <= game.guesses:
        raise InputError(f"column 'risks': it lists {len(game.risks)} guesses, which does not fit the game")
    if len(game.moves) != _read(row, "move_count", _whole):
        raise InputError(f"column 'moves': move_count is {row['move_count']}, but {len(game.moves)} moves are listed")
    if game.won and (game.truncated or game.cleared < 1):
        raise InputError("column 'won': a game that is won must be cleared, and not truncated")
    if setup.diagnosed and game.won == bool(game.loss_class):
        raise InputError("column 'class': in a diagnosed evaluation, the lost games have a class and no others do")
    return (_read(row, "seed", _seed) - setup.seed) & MAX_SEED, game


def _read(row: Row, column: str, convert: Callable[[str], Value]) -> Value:
    if column not in row:
        raise InputError(f"the column {column!r} is missing")
    try:
        return convert(row[column].strip())
    except InputError as error:
        raise InputError(f"column {column!r}: {error}, got {row[column][:40]!r}") from None


def _has(row: Row, column: str) -> bool:
    return bool(_optional(row.get(column, "")))


def _as_text(name: str) -> str:
    return "'" + name if name.startswith(_FORMULA_STARTS) else name


def _optional(text: str) -> str:
    return "" if text.strip().lower() in _MISSING else text.strip()


def _whole(text: str) -> int:
    if text.isdecimal() and len(text) < 30:
        return int(text)
    if _GROUPED.fullmatch(text):
        return int(re.sub(r"\D", "", text))
    if _DECIMAL.fullmatch(text) and (number := Decimal(text.replace(",", "."))) == int(number):
        return int(number)
    raise InputError("expected a whole number")


def _seed(text: str) -> int:
    # A spreadsheet keeps 15 digits. With an exponent it may write fewer, and two games then share a seed.
    seed = _whole(text)
    if not text.isdecimal() and seed >= 10**15:
        raise InputError(
            "a spreadsheet or a float has rounded this seed; use the original, or import the column as text"
        )
    if seed > MAX_SEED:
        raise InputError("expected a seed below 2**64")
    return seed


def _boolean(text: str) -> bool:
    if (value := _BOOLEANS.get(re.sub(r"[.,]0*$", "", text.lower()))) is None:
        raise InputError("expected 1 or 0")
    return value


def _share(text: str) -> float:
    try:
        share = float(text.replace(",", ".").removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise InputError("expected a number from 0 to 1")
    return share


def _risks(text: str, cells: int) -> tuple[Guess, ...]:
    words = text.split()
    if len(words) == 1 and _whole(text) == 0:
        return ()
    guesses = tuple(zip(map(_whole, words[::2]), map(_share, words[1::2]), strict=False))
    if len(words) % 2 or not all(0 < left <= cells for left, _ in guesses):
        raise InputError("expected 0, or the safe cells left and the risk for each guess, separated by spaces")
    return guesses


def _start(text: str, config: Configuration | None) -> str:
    rows = text.upper().split("/")
    if (
        config is None
        or list(map(len, rows)) != [config.width] * config.height
        or set("".join(rows)) - set(START_SYMBOLS)
    ):
        raise InputError("expected the board's rows, of H and counts, with / between them")
    return "/".join(rows)


def _loss_class(text: str) -> str:
    if (name := _optional(text).lower()) not in ("", *LOSS_CLASSES):
        raise InputError(f"expected nothing, or one of {', '.join(LOSS_CLASSES)}")
    return name


def _moves(text: str, cells: int) -> np.ndarray:
    words = _optional(text).split()
    try:
        moves = np.array([_whole(text)] if len(words) == 1 else words, np.int32)  # One move may have become a float.
    except (ValueError, OverflowError):
        moves = np.array([-1])
    if len(moves) and not 0 <= moves.min() <= moves.max() < cells:
        raise InputError(f"expected actions from 0 to {cells - 1}, separated by spaces")
    return moves
