"""What a card keeps of one trial, and the scores and intervals that follow from several."""

import base64
import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mines_agents.benchmark.tasks import Task
from mines_agents.evaluation.intervals import Interval, Run, arms_radius, runs_interval
from mines_agents.evaluation.scores import Curve, ScoreDifference
from mines_env.config import Configuration
from mines_env.plumbing.checks import InputError, check_integer


@dataclass
class Outcome:
    """Of one trial. It has exactly one of `won`, `cannot_do` and `failure`.

    Attributes:
        won: For each scored board, a bit for each game, in base 64.
        curve: Steps and win rates. The last point is that of the player that was scored.
        truncated: The scored games that reached the step limit.
        cannot_do: The learner's reason.
        failure: The error.
        cleared: The mean share of the safe cells that were opened. None in version 1.
        seconds: The CPU seconds, without the scoring. None in version 1.
        never_updated: Whether a model of Stable-Baselines3 ended with no update of its weights.
        was_pretrained: Whether such a model had taken steps before the trial had any.
    """

    won: list[str] = field(default_factory=list)
    curve: Curve = field(default_factory=list)
    truncated: int = 0
    cannot_do: str = ""
    failure: str = ""
    cleared: float | None = None
    seconds: float | None = None
    never_updated: bool = False
    was_pretrained: bool = False


def packed(won: np.ndarray) -> str:
    return base64.b64encode(np.packbits(won).tobytes()).decode()


def wins_of(outcome: Outcome, task: Task) -> np.ndarray:
    """bool (boards, games). A trial that could not do the task won nothing."""
    if not outcome.won:
        return np.zeros((len(task.scored_on), task.games), bool)
    if len(outcome.won) != len(task.scored_on):
        raise InputError(f"it has the games of {len(outcome.won)} boards, and its task has {len(task.scored_on)}")
    return np.array([_unpacked(text, task.games) for text in outcome.won])


def _unpacked(text: str, games: int) -> np.ndarray:
    data = base64.b64decode(text, validate=True)
    bits = np.unpackbits(np.frombuffer(data, np.uint8))
    if len(data) != math.ceil(games / 8) or bits[games:].any():
        raise InputError(f"its bits are not those of {games:,} games")
    return bits[:games].astype(bool)


def check_outcome(outcome: Outcome, task: Task) -> None:
    """Refuse what no trial of this task can have given."""
    if [bool(outcome.won), bool(outcome.cannot_do), bool(outcome.failure)].count(True) != 1:
        raise InputError("it must have exactly one of won, cannot_do and failure")
    if not outcome.won:
        return
    losses = np.count_nonzero(~wins_of(outcome, task))
    check_integer("truncated", outcome.truncated, 0, int(losses))
    if not outcome.curve:
        raise InputError("it has no curve")
    for steps, win_rate in outcome.curve:
        _require_within("the steps of its curve", steps, task.steps)
        _require_within("the win rates of its curve", win_rate, 1)
    _require_within("cleared", outcome.cleared or 0, 1)
    _require_within("seconds", outcome.seconds or 0, math.inf)


def _require_within(name: str, value: float, highest: float) -> None:
    if not 0 <= value <= highest:
        raise InputError(f"{name} must be from 0 to {highest}, got {value}")


class TaskGames(NamedTuple):
    """A learner's games on one task."""

    task: Task
    won: np.ndarray  # bool (seeds, boards, games)
    fewest_for_interval: int = 2  # Seeds. Version 1 gave one seed an interval, of its games alone.

    @property
    def worths(self) -> np.ndarray:
        """What each game adds to a score, which is their mean. A win on a harder board counts for more."""
        return self.won / self._ceilings[:, None]

    @property
    def highest_worth(self) -> float:
        return float(1 / self._ceilings.min())

    @property
    def score(self) -> float:
        return float(self.worths.mean())

    @property
    def interval(self) -> Interval | None:
        return self._interval_of(self.worths, self.highest_worth)

    @property
    def win_rate_interval(self) -> Interval | None:
        return self._interval_of(self.won, 1.0)

    @property
    def win_rates(self) -> dict[str, float]:
        rates = self.won.mean(axis=(0, 2)).tolist()
        return dict(zip(map(str, self.task.scored_on), rates, strict=True))

    @property
    def _ceilings(self) -> np.ndarray:
        return np.array(self.task.solver_wins) / self.task.games

    def _interval_of(self, worths: np.ndarray, highest: float) -> Interval | None:
        if len(worths) < self.fewest_for_interval:
            return None
        return _interval(_runs(worths / highest), highest)


def difference(first: TaskGames, second: TaskGames) -> ScoreDifference:
    value = first.score - second.score
    if min(len(first.won), len(second.won)) < 2:
        return ScoreDifference(value, None)
    scale = first.highest_worth
    radius = scale * arms_radius(_runs(first.worths / scale), _runs(second.worths / scale))
    return ScoreDifference(value, (value - radius, value + radius))


def overall_interval(tasks: list[TaskGames]) -> Interval | None:
    """For the mean of the tasks' scores. One seed's trials of all the tasks count as one run."""
    if len(tasks[0].won) < 2:
        return None
    all_games = sum(played.won[0].size for played in tasks)
    weights = [all_games / len(tasks) / played.won[0].size for played in tasks]
    scale = max(weight * played.highest_worth for weight, played in zip(weights, tasks, strict=True))
    mean = np.mean([played.score for played in tasks])
    deviations = []
    for weight, played in zip(weights, tasks, strict=True):
        # That one board is harder than another is no luck.
        within_boards = played.worths - played.worths.mean(axis=(0, 2), keepdims=True)
        deviations.append(weight * within_boards.reshape(len(played.won), -1))
    worths = np.concatenate(deviations, axis=1)
    worths += mean
    worths /= scale
    games = _game_numbers([played.task for played in tasks])
    return _interval([Run(games, own) for own in worths], scale)


def _game_numbers(tasks: list[Task]) -> np.ndarray:
    """Tasks that are scored on one board play the same games there, and so they share that luck."""
    most_games = max(task.games for task in tasks)
    firsts: dict[Configuration | str, int] = {}
    numbers = []
    for task in tasks:
        for board in task.scored_on:
            first = firsts.setdefault(board, len(firsts) * most_games)
            numbers.append(first + np.arange(task.games))
    return np.concatenate(numbers)


def _runs(worths: np.ndarray) -> list[Run]:
    games = np.arange(worths[0].size)
    return [Run(games, own.ravel()) for own in worths]


def _interval(runs: list[Run], scale: float) -> Interval:
    """The runs' worths were divided by `scale`, since an interval is that of a rate from 0 to 1."""
    low, high = runs_interval(runs)
    return float(low * scale), float(high * scale)
