"""Scores and their intervals, from the games that each trial won."""

from typing import NamedTuple

import numpy as np

from mines_agents.benchmark.tasks import Task
from mines_agents.evaluation.intervals import Interval, Run, arms_radius, runs_interval
from mines_agents.evaluation.scores import ScoreDifference
from mines_env.config import Configuration


class Played(NamedTuple):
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


def difference(first: Played, second: Played) -> ScoreDifference:
    value = first.score - second.score
    if min(len(first.won), len(second.won)) < 2:
        return ScoreDifference(value, None)
    scale = first.highest_worth
    radius = scale * arms_radius(_runs(first.worths / scale), _runs(second.worths / scale))
    return ScoreDifference(value, (value - radius, value + radius))


def overall_interval(tasks: list[Played]) -> Interval | None:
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
