"""95% confidence intervals, as pure functions."""

import math
from collections.abc import Iterator
from itertools import groupby
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

Interval = tuple[float, float]

_Z = NormalDist().inv_cdf(0.975)
_ROUNDING = 1e-12


class Run(NamedTuple):
    games: np.ndarray  # A number for each game, by which the same game is known in other runs.
    scores: np.ndarray


def wilson_interval(wins: int, games: int) -> Interval:
    """SciPy has it too, but every printed result needs it, and `scipy.stats` takes over a second to import."""
    centre = (wins + _Z**2 / 2) / (games + _Z**2)
    radius = _Z * math.sqrt(wins * (games - wins) / games + _Z**2 / 4) / (games + _Z**2)
    return (0.0 if wins == 0 else centre - radius), (1.0 if wins == games else centre + radius)


def paired_interval(only_first: int, only_second: int, games: int) -> Interval:
    """Bonett and Price's interval for a difference of paired rates, from the games that only one side won."""
    first = (only_first + 1) / (games + 2)
    second = (only_second + 1) / (games + 2)
    radius = _Z * math.sqrt((first + second - (first - second) ** 2) / (games + 2))
    return max(first - second - radius, -1.0), min(first - second + radius, 1.0)


def mean_interval(rates: np.ndarray, shared_games: float = math.inf) -> Interval:
    """Student's interval for the mean of two or more rates. Games that they share add their whole luck to it."""
    radius = math.hypot(welch_radius(rates), _Z * math.sqrt(max(rates.mean() * (1 - rates.mean()), 0) / shared_games))
    return max(float(rates.mean() - radius), 0.0), min(float(rates.mean() + radius), 1.0)


def scores_radius(scores: np.ndarray) -> float:
    """Half of Student's interval for a mean. Like Wilson's, it allows for an outcome that no game has shown."""
    return math.hypot(welch_radius(scores), _Z**2 / 2 / len(scores))


def welch_radius(*samples: np.ndarray) -> float:
    """Half of Welch's interval for a difference of means, or of Student's for one. A sample of one counts as exact."""
    from scipy.stats import ttest_1samp, ttest_ind

    varied = [sample.astype(float) for sample in samples if np.ptp(sample.astype(float)) > _ROUNDING]
    if not varied:
        return 0.0
    test = ttest_1samp(*varied, 0) if len(varied) == 1 else ttest_ind(*varied, equal_var=False)
    return float(np.ptp(test.confidence_interval())) / 2


def runs_interval(runs: list[Run]) -> Interval:
    """For the mean win rate of training runs. It allows for the spread of the runs, and for the luck of their games."""
    rates = np.array([run.scores.mean() for run in runs])
    mean = float(rates.mean())
    of_games, unseen = _luck_of_games([runs])
    # Wilson's, for as many independent games as these are worth. Where few were won or lost, that is the distinct ones.
    prior = 1 / _distinct_games(runs)
    games = round(min((mean * (1 - mean) + prior) / (of_games + prior**2), sum(len(run.scores) for run in runs)))
    wins = round(mean * games, 6)
    low = wilson_interval(math.floor(wins), games)[0]
    high = wilson_interval(math.ceil(wins), games)[1]
    radius = math.hypot(welch_radius(rates), _Z * math.sqrt(unseen)) if len(runs) > 1 else 0.0
    return max(min(low, mean - radius), 0.0), min(max(high, mean + radius), 1.0)


def arms_radius(first: list[Run], second: list[Run]) -> float:
    """Half of the same kind of interval, for the difference of two such means."""
    of_games, unseen = _luck_of_games([first, second])
    first_rates = np.array([run.scores.mean() for run in first])
    second_rates = np.array([run.scores.mean() for run in second])
    by_runs = welch_radius(first_rates, second_rates)
    unshown = 2 / min(map(_distinct_games, (first, second))) ** 2  # Never zero, as in `paired_interval`.
    return max(math.hypot(by_runs, _Z * math.sqrt(unseen)), _Z * math.sqrt(of_games + unshown))


def _luck_of_games(arms: list[list[Run]]) -> tuple[float, float]:
    """The variance that the choice of games gives to an arm's mean, or to the first arm's less the second's.

    And the part of it that is unseen in the spread of the runs: an easy game raises every run that played it.
    """
    sums = []
    seen = 0.0
    for arm, sign in zip(arms, (1, -1), strict=False):
        own = []
        if_independent = 0.0
        for games, alike in _by_games(arm):
            distinct, places = np.unique(games, return_inverse=True)
            total = np.zeros(len(distinct))
            for _, scores in alike:
                deviations = np.bincount(places, sign * (scores - scores.mean()) / len(scores) / len(arm))
                if_independent += float(np.square(deviations).sum())
                total += deviations
            own.append(Run(distinct, total))
        if len(arm) > 1:
            seen += if_independent - (_variance(own) - if_independent) / (len(arm) - 1)
        sums += own
    return _variance(sums), max(_variance(sums) - seen, 0.0)


def _by_games(runs: list[Run]) -> Iterator[tuple[np.ndarray, list[Run]]]:
    """Runs that share one array of games, which then needs sorting only once."""
    for _, group in groupby(runs, key=lambda run: id(run.games)):
        alike = list(group)
        yield alike[0].games, alike


def _variance(shares: list[Run]) -> float:
    """Of a sum of deviations, in which those of one game go together."""
    games, deviations = map(np.concatenate, zip(*shares, strict=True))
    return float(np.square(np.bincount(np.unique(games, return_inverse=True)[1], deviations)).sum())


def _distinct_games(runs: list[Run]) -> int:
    return len(np.unique(np.concatenate([games for games, _ in _by_games(runs)])))
