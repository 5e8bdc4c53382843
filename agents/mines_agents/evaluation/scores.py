"""What comparisons, tables and plots know of the benchmark's cards."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from mines_agents.evaluation.intervals import Interval
from mines_env.plumbing.checks import InputError

Curve = list[tuple[int, float]]


class TaskScore(NamedTuple):
    """A learner's metrics on one task.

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


AnyCard = Any  # `benchmark.Card` lies in a higher layer, since the benchmark trains and scores.
Cards = AnyCard | Iterable[AnyCard] | Mapping[str, AnyCard]


def is_card(candidate: object) -> bool:
    return hasattr(candidate, "benchmark_version")


def named_cards(cards: Cards) -> list[tuple[str, AnyCard]]:
    """Cards that may stand side by side, each with its key in a mapping or else its own name."""
    given: Any = [cards] if is_card(cards) else cards
    listed = list(given.values() if isinstance(given, Mapping) else given)
    require_same_games(listed)
    names = list(given) if isinstance(given, Mapping) else [card.name for card in listed]
    return list(zip(names, listed, strict=True))


def require_same_games(cards: Sequence[AnyCard]) -> None:
    """Refuse what is no card, and cards whose scores do not compare."""
    for card in cards:
        if not is_card(card):
            raise TypeError(f"expected a card of the benchmark, got {card!r}")
    for card, other in combinations(cards, 2):
        both = f"{card.name!r} and {other.name!r}"
        if card.benchmark_version != other.benchmark_version:
            versions = f"{card.benchmark_version} and {other.benchmark_version}"
            raise InputError(f"{both} are of the benchmark's versions {versions}, whose scores do not compare")
        if card.tuning != other.tuning:
            raise InputError(f"{both} were scored on different games, since only one was run with tuning=True")
        for task in card.tasks:
            if task.name in other.task_names and task not in other.tasks:
                raise InputError(f"{both} have different tasks under the name {task.name!r}")


def task_names(cards: Iterable[AnyCard]) -> list[str]:
    """The tasks that any of the cards was run on, in the order of the card that has the most."""
    by_card = sorted((card.task_names for card in cards), key=len, reverse=True)
    return list(dict.fromkeys(name for names in by_card for name in names))


def score_text(score: float, interval: Interval | None) -> str:
    if interval is None:
        return f"{score:.2f}"
    return f"{score:.2f} ({interval[0]:.2f} to {interval[1]:.2f})"
