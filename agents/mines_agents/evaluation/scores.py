"""What comparisons, tables and plots know of the benchmark's cards."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple, Self, TypeVar

from mines_agents.evaluation.intervals import Interval

Curve = list[tuple[int, float]]


class TaskScore(NamedTuple):
    """A learner's figures on one task.

    Attributes:
        score: The win rate divided by the solver's on the same games, averaged over the boards and the seeds.
        interval: Its 95% interval, over both seeds and games. It is None for one seed, which shows no spread.
        win_rate: The mean over the boards and the seeds.
        win_rates: The same for each board.
        seeds: The trials that it is from.
        is_standard: Whether it is within the standard. The printed card says why not.
        win_rate_interval: The 95% interval of `win_rate`, or None for one seed.
        cleared: Partial credit: the mean share of the safe cells that were opened. None in a card of version 1.
        seconds: The CPU seconds of a trial, without its scoring. None in a card of version 1.
        learner: The card's name.
        task: The task's name.
    """

    score: float
    interval: Interval | None
    win_rate: float
    win_rates: dict[str, float]
    seeds: int
    is_standard: bool
    win_rate_interval: Interval | None
    cleared: float | None
    seconds: float | None
    learner: str
    task: str


class ScoreDifference(NamedTuple):
    """One card's score on a task, minus another's on the same games.

    Attributes:
        difference: Above 0 if the first card is the better.
        interval: Its 95% interval, over both seeds and games. It is None if either card has only one seed.
    """

    difference: float
    interval: Interval | None

    def __str__(self) -> str:
        if self.interval is None:
            return f"{self.difference:+.3f} (one seed gives no interval)"
        low, high = self.interval
        return f"{self.difference:+.3f} ({low:+.3f} to {high:+.3f})"


class ScoreCard(ABC):
    """`benchmark.Card` is the only one. It lies in a higher layer, since the benchmark trains and scores."""

    name: str

    @property
    @abstractmethod
    def task_names(self) -> list[str]: ...

    @property
    @abstractmethod
    def scores(self) -> dict[str, TaskScore]: ...

    @property
    @abstractmethod
    def score(self) -> float | None: ...

    @property
    @abstractmethod
    def interval(self) -> Interval | None: ...

    @property
    @abstractmethod
    def curves(self) -> dict[str, list[Curve]]: ...

    @property
    @abstractmethod
    def curve_games(self) -> dict[str, int]: ...

    @property
    @abstractmethod
    def gaps(self) -> dict[str, str]: ...

    @abstractmethod
    def _require_same_games(self, other: Self) -> None: ...

    @abstractmethod
    def _minus(self, other: Self) -> dict[str, ScoreDifference]: ...


AnyCard = TypeVar("AnyCard", bound=ScoreCard)


def named_cards(cards: AnyCard | Iterable[AnyCard] | Mapping[str, AnyCard]) -> list[tuple[str, AnyCard]]:
    """Cards that may stand side by side, each with its key in a mapping or else its own name."""
    given: Any = [cards] if isinstance(cards, ScoreCard) else cards
    listed = list(given.values() if isinstance(given, Mapping) else given)
    require_same_games(listed)
    names = list(given) if isinstance(given, Mapping) else [card.name for card in listed]
    return list(zip(names, listed, strict=True))


def require_same_games(cards: Sequence[ScoreCard]) -> None:
    """Refuse what is no card, and cards whose scores do not compare."""
    for card in cards:
        if not isinstance(card, ScoreCard):
            raise TypeError(f"expected a card of the benchmark, got {card!r}")
    for card, other in combinations(cards, 2):
        card._require_same_games(other)


def task_names(cards: Iterable[ScoreCard]) -> list[str]:
    """The tasks that any of the cards was run on, in the order of the card that has the most."""
    by_card = sorted((card.task_names for card in cards), key=len, reverse=True)
    return list(dict.fromkeys(name for names in by_card for name in names))


def score_text(score: float, interval: Interval | None) -> str:
    if interval is None:
        return f"{score:.2f}"
    return f"{score:.2f} ({interval[0]:.2f} to {interval[1]:.2f})"
