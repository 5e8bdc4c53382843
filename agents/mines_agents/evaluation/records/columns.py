"""The columns of records. Each is declared here once, with how it is written, read and checked."""

from collections.abc import Callable, Sequence
from itertools import compress, repeat
from typing import Any, NamedTuple

from mines_agents.evaluation.records import cells
from mines_agents.evaluation.results import LOST_AT_KNOWN_RISK, Setup
from mines_env.config import MAX_SIDE
from mines_env.plumbing.checks import InputError

CellReader = Callable[[str], Any]
Values = dict[str, list[Any]]  # Of some games, by the name of their column.


class Column(NamedTuple):
    """A column of a file. Its cells are empty for an evaluation that it does not apply to.

    Attributes:
        name: In the header.
        field: The field of `GameRecord` or `Setup` that it holds. `record_rows` works out those that have none.
        read: From a cell's text to the value. It raises `InputError`.
        write: From the value to what `csv` writes.
        needs: The field of `Setup` that must be true for it to apply.
        since: The format version that brought it. After version 1, a file has it only if some row needs it,
            and a value in it is what makes `needs` true.
        read_all: In place of `read`, from many texts and the number of the board's cells to their values.
        check: It raises `InputError` if any of some games is wrong. Those are then checked again one by one.
    """

    name: str
    field: str
    read: CellReader = str
    write: Callable[[Any], Any] = str
    needs: str = ""
    since: int = 1
    read_all: Callable[[Sequence[str], int], list[Any]] | None = None
    check: Callable[[Values, Setup], None] | None = None

    def applies_to(self, setup: Setup) -> bool:
        return not self.needs or bool(getattr(setup, self.needs))

    def values_of(self, texts: Sequence[str], setup: Setup) -> list[Any]:
        if self.read_all is None:
            return list(map(self.read, texts))
        return self.read_all(texts, setup.config.cells if setup.config else MAX_SIDE**2)


def _check_won(games: Values, _: Setup) -> None:
    is_truncated = any(compress(games["truncated"], games["won"]))
    least_cleared = min(compress(games["cleared"], games["won"]), default=1)
    if is_truncated or least_cleared < 1:
        raise InputError("column 'won': a game that is won must be cleared, and not truncated")


def _check_class(games: Values, setup: Setup) -> None:
    has_no_class = [not loss_class for loss_class in games["class"]]
    if setup.diagnosed and games["won"] != has_no_class:
        raise InputError("column 'class': in a diagnosed evaluation, the lost games have a class and no others do")


def _check_move_count(games: Values, _: Setup) -> None:
    counts = games["move_count"]
    listed = list(map(len, games["moves"]))
    if counts != listed:
        raise InputError(f"column 'moves': move_count is {counts[0]}, but {listed[0]} moves are listed")


def _check_risks(games: Values, _: Setup) -> None:
    guesses = games.get("guesses", repeat(0))
    for loss_class, listed, made in set(zip(games["class"], map(len, games["risks"]), guesses, strict=False)):
        lacks_the_losing_guess = loss_class in LOST_AT_KNOWN_RISK and listed == 0
        has_too_many = listed > made
        if lacks_the_losing_guess or has_too_many:
            raise InputError(f"column 'risks': it lists {listed} guesses, which does not fit the game")


def _check_reasons(games: Values, _: Setup) -> None:
    totals = [sum(count for _, count in reasons) for reasons in games["invalid_reasons"]]
    if totals != games.get("invalid_replies"):
        raise InputError("column 'invalid_reasons': they must add up to invalid_replies")


GAME_COLUMNS = (
    Column("seed", "", read_all=cells.seeds),
    Column("won", "won", read=cells.boolean, write=int, check=_check_won),
    Column("truncated", "truncated", read=cells.boolean, write=int),
    Column("cleared", "cleared", read=cells.share),
    Column("guesses", "guesses", read=cells.whole, needs="diagnosed"),
    Column("class", "loss_class", read=cells.loss_class, check=_check_class),
    Column("layout", "layout", read=cells.name, write=cells.as_name, needs="layouts_hash"),
    Column("move_count", "", read=cells.whole, check=_check_move_count),
    Column("moves", "moves", write=cells.as_actions, read_all=cells.actions),
    Column(
        "risks", "risks", write=cells.as_guesses, read_all=cells.guesses, needs="has_risks", since=2, check=_check_risks
    ),
    Column("excess_risk", "excess_risk", read=cells.amount, needs="has_excess_risk", since=3),
    Column("invalid_replies", "invalid_replies", read=cells.whole, needs="by_replies", since=2),
    Column(
        "invalid_reasons",
        "invalid_reasons",
        read=cells.reasons,
        write=cells.as_reasons,
        needs="has_invalid_reasons",
        since=3,
        check=_check_reasons,
    ),
    Column("mine_cells", "mine_cells", write=cells.as_actions, read_all=cells.actions, needs="start", since=2),
)
SETUP_COLUMNS = (
    Column("start", "start", needs="start", since=2),
    Column("agent", "agent", read=cells.name, write=cells.as_name),
    Column("width", "", read=cells.whole, needs="config"),
    Column("height", "", read=cells.whole, needs="config"),
    Column("mines", "", read=cells.whole, needs="config"),
    Column("first_click", "", read=lambda text: text.strip().lower(), needs="config"),
    Column("first_seed", "seed", read=cells.seed),
    Column("layouts_hash", "layouts_hash", read=lambda text: cells.optional(text).lower()),
    Column("diagnosed", "diagnosed", read=cells.boolean, write=int),
    Column("package_version", "package_version", read=str.strip),
    Column("weights_hash", "weights_hash", read=lambda text: cells.name(cells.optional(text)), write=cells.as_name),
    Column("format_version", "", read=cells.whole),  # Last, so that a row that was cut off cannot pass for a whole one.
)
ALL_COLUMNS = GAME_COLUMNS + SETUP_COLUMNS
