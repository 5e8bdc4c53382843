"""The text of one cell of records, as a value. Reading forgives what pandas and spreadsheets do to values."""

import functools
import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise, repeat

import numpy as np

from mines_agents.evaluation.luck import Guess
from mines_agents.evaluation.results import INVALID_REASONS, LOSS_CLASSES, START_SYMBOLS
from mines_env.config import Configuration
from mines_env.plumbing.checks import MAX_SEED, InputError

# A spreadsheet would run a name that starts with one of these. An apostrophe before it makes it text.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
_BOOLEANS = {"1": True, "0": False, "true": True, "false": False}
_MISSING = ("", "nan", "na", "<na>")
_GROUPED = re.compile(r"\d{1,3}([,.' \u00a0\u202f])\d{3}(?:\1\d{3})+")  # As 1,000,000.
_DECIMAL = re.compile(r"\d{1,30}(?:[.,]\d{0,30})?(?:[eE]\+?\d{1,3})?")

# Most columns hold few different texts, so each is read once.
_remembered = functools.lru_cache(maxsize=4096)


def as_name(name: str) -> str:
    return "'" + name if name.startswith(_FORMULA_STARTS) else name


def name(text: str) -> str:
    return text.removeprefix("'")


@_remembered
def optional(text: str) -> str:
    return "" if text.strip().lower() in _MISSING else text.strip()


@_remembered
def whole(text: str) -> int:
    text = text.strip()
    if text.isdecimal() and len(text) < 30:
        return int(text)
    if _GROUPED.fullmatch(text):
        return int(re.sub(r"\D", "", text))
    if _DECIMAL.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        if number == int(number):
            return int(number)
    raise InputError("expected a whole number")


def seeds(texts: Sequence[str], _: int) -> list[int]:
    are_plain = all(map(str.isdecimal, texts)) and max(map(len, texts)) < 20
    return list(map(int if are_plain else seed, texts))


def seed(text: str) -> int:
    # A spreadsheet keeps 15 digits. With an exponent it may write fewer, and two games then share a seed.
    number = whole(text)
    if number >= 10**15 and not text.strip().isdecimal():
        raise InputError(
            "a spreadsheet or a float has rounded this seed; use the original, or import the column as text"
        )
    if number > MAX_SEED:
        raise InputError("expected a seed below 2**64")
    return number


@_remembered
def boolean(text: str) -> bool:
    value = _BOOLEANS.get(re.sub(r"[.,]0*$", "", text.strip().lower()))
    if value is None:
        raise InputError("expected 1 or 0")
    return value


@_remembered
def share(text: str) -> float:
    value = _number(text)
    if not 0 <= value <= 1:
        raise InputError("expected a number from 0 to 1")
    return value


@_remembered
def amount(text: str) -> float:
    value = _number(text)
    if not 0 <= value < np.inf:
        raise InputError("expected a number of at least 0")
    return value


def _number(text: str) -> float:
    text = text.strip()
    try:
        return float(text.replace(",", ".").removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return -1


@_remembered
def loss_class(text: str) -> str:
    found = optional(text).lower()
    if found not in ("", *LOSS_CLASSES):
        raise InputError(f"expected nothing, or one of {', '.join(LOSS_CLASSES)}")
    return found


def as_actions(actions: np.ndarray) -> str:
    return " ".join(map(str, actions.tolist()))


def actions(texts: Sequence[str], cells: int) -> list[np.ndarray]:
    """A whole column at once, since one array for each row would take most of the time of loading."""
    if "".join(texts).encode(errors="replace").translate(None, b"0123456789 "):
        texts = [_plain_actions(text) for text in texts]
    listed = np.fromstring(" -1 ".join([*texts, ""]), np.int64, sep=" ")
    ends = np.flatnonzero(listed == -1).tolist()
    if listed.max() >= cells or len(ends) != len(texts) or listed.min() < -1:
        raise InputError(f"expected actions from 0 to {cells - 1}, separated by spaces")
    listed = listed.astype(np.int32)
    return [listed[before + 1 : end] for before, end in pairwise([-1, *ends])]


def _plain_actions(text: str) -> str:
    words = optional(text).split()
    try:
        if len(words) == 1:  # It may have become a float.
            return str(whole(text))
        return " ".join(str(int(word)) for word in words)
    except ValueError:
        return "-2"


def as_guesses(guesses: tuple[Guess, ...]) -> str:
    return " ".join(f"{left} {risk:.7g}" for left, risk in guesses) or "0"


def guesses(texts: Sequence[str], cells: int) -> list[tuple[Guess, ...]]:
    return list(map(_guesses, texts, repeat(cells)))


@_remembered
def _guesses(text: str, cells: int) -> tuple[Guess, ...]:
    words = text.split()
    if len(words) == 1 and whole(text) == 0:
        return ()
    lefts = list(map(whole, words[::2]))
    listed = tuple(zip(lefts, map(share, words[1::2]), strict=False))
    if len(words) % 2 or (lefts and not 0 < min(lefts) <= max(lefts) <= cells):
        raise InputError("expected 0, or the safe cells left and the risk for each guess, separated by spaces")
    return listed


def as_reasons(counts: tuple[tuple[str, int], ...]) -> str:
    return " ".join(f"{why} {count}" for why, count in counts) or "0"


@_remembered
def reasons(text: str) -> tuple[tuple[str, int], ...]:
    words = text.lower().split()
    if len(words) == 1 and whole(text) == 0:
        return ()
    if len(words) % 2 or not set(words[::2]) <= set(INVALID_REASONS):
        raise InputError(f"expected 0, or some of {', '.join(INVALID_REASONS)}, each with its count")
    return tuple(zip(words[::2], map(whole, words[1::2]), strict=True))


def start(text: str, config: Configuration | None) -> str:
    rows = text.strip().upper().split("/")
    fits_the_board = config is not None and list(map(len, rows)) == [config.width] * config.height
    has_only_our_symbols = set("".join(rows)) <= set(START_SYMBOLS)
    if not (fits_the_board and has_only_our_symbols):
        raise InputError("expected the board's rows, of H and counts, with / between them")
    return "/".join(rows)
